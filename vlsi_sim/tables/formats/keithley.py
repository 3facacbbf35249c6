"""A Keithley's saved buffer, in which a column of units follows each column of values."""

import re

from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.formats.blocks import Block, Series
from vlsi_sim.tables.formats.parsing import (
    check_width,
    delimited,
    find,
    header_with,
    require,
    words,
)
from vlsi_sim.tables.headings import matching_key, named, parse_heading
from vlsi_sim.tables.layout import SUMMARY
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.quantity import is_unit
from vlsi_sim.tables.rows import Row, TextLine, comment_text
from vlsi_sim.tables.table import Role

_HEADER = header_with("Reading", "Unit")
_UNITS = {"volt": "V", "amp": "A", "ohm": "Ohm", "watt": "W", "farad": "F", "hertz": "Hz"}
_UNITS |= {"second": "s", "kelvin": "K", "celsius": "°C", "percent": "%", "decibel": "dB"}
_TRUE = ("t", "true", "1")
_RECORD = re.compile(
    r"index|unit|math|start group|terminal|questionable|origin|output|sense|overtemp|date|ch label"
    r"|.*(?:digits|limit|time|seconds).*"
)
"""Digits, flags and clocks are the instrument's own record, and no measurements."""


def matches(lines: list[TextLine]) -> bool:
    return find(lines[:50], _HEADER) is not None


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    top = require(lines, _HEADER, "header with Reading and Unit")
    body = [line for line in lines[top + 1 :] if comment_text(line.text) is None]
    header, *rows = delimited([lines[top], *body], lines[top])
    if rows and is_number(rows[0].cells[0]):
        rows = [row for row in rows if not SUMMARY.fullmatch(row.cells[0])]
    names = header.cells[: header.extent]
    keys = [matching_key(name) for name in names]
    for line in lines[:top]:
        label, count, *_ = [*words(line.text), "", ""]
        if label.lower() == "count" and count.isdecimal() and count != str(len(rows)):
            raise LineError(line.number, f"counts {count} readings, but {len(rows)} follow. {CUT}")
    kinds: dict[tuple[str, ...], list[Row]] = {}
    for row in rows:
        check_width(row, names)
        units = (cell for cell, key in zip(row.cells, keys, strict=False) if key == "unit")
        kinds.setdefault(tuple(units), []).append(row)
    return [_block(names, keys, own, " and ".join(units)) for units, own in kinds.items()]


def _block(names: list[str], keys: list[str], rows: list[Row], title: str) -> Block:
    flags = [index for index, key in enumerate(keys) if key == "source limit"]
    limited = {row.line for row in rows for i in flags if row.cells[i].lower() in _TRUE}
    series = []
    for index, name in enumerate(names):
        heading = parse_heading(name)
        if keys[index] in ("reading", "value") and not heading.unit:
            heading = named(name, _unit(_written_unit(keys, index, rows[0])))
        cells = [row.cells[index] for row in rows]
        if keys[index] in ("reading", "value"):
            cells = ["compliance" if row.line in limited else row.cells[index] for row in rows]
        series.append(Series(heading, cells, _role(keys[index])))
    return Block(series, [row.line for row in rows], title)


def _written_unit(keys: list[str], index: int, row: Row) -> str:
    """The unit that follows a value, or the only one if there is only one value."""
    if keys[index + 1 : index + 2] == ["unit"]:
        return row.cells[index + 1]
    is_alone = keys.count("unit") == 1 and not {"reading", "value"} <= set(keys)
    return row.cells[keys.index("unit")] if is_alone else ""


def _role(key: str) -> Role:
    return "setting" if key == "channel" else "index" if _RECORD.fullmatch(key) else "data"


def _unit(written: str) -> str:
    word = re.sub(r"(?i)\s*[AD]C$", "", written)
    return word if is_unit(word) else _UNITS.get(word.lower().removesuffix("s"), written)
