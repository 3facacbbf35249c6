"""Waveforms that Cadence's ViVA exports as CSV or VCSV: a column of X and one of Y for each."""

import re
from collections import Counter
from typing import NamedTuple

from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.formats.blocks import Block, Series
from vlsi_sim.tables.formats.parsing import (
    check_numbers,
    delimited,
    filled,
    find,
    header_with,
    require,
    settings_in,
)
from vlsi_sim.tables.headings import Heading, named
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.quantity import is_unit, plain
from vlsi_sim.tables.rows import Row, TextLine, comment_text

_VERSION = re.compile(r'[\s,"]*;Version\W+1\W', re.IGNORECASE)
_PAIR = header_with(".{1,300} X", ".{1,300} Y")
_SIGNAL = re.compile(r"(?i)[^/(]{0,20}(?:/\w|\([^()]*=).{0,300} [XY]\b")
"""A net's path or a stepped value, which a plain table of `pos X` and `pos Y` lacks."""
_SETTINGS = re.compile(r"\s*\([^()=]*=[^()]*\)")


class Waveform(NamedTuple):
    title: str
    """Its name, with what was stepped in brackets."""
    x: Heading = named("X")
    unit: str = ""


def matches(lines: list[TextLine]) -> bool:
    has_signals = any(_SIGNAL.match(text) and _PAIR.match(text) for _, text in lines[:10])
    return has_signals or find(lines[:10], _VERSION) is not None


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    lines = [line for line in filled(lines) if comment_text(line.text) is None]
    top = find(lines, _VERSION)
    waveforms, rows = _csv(lines) if top is None else _vcsv(lines[top:])
    width = 2 * len(waveforms)
    for row in rows:
        if len(row.cells) < width or row.extent > width:
            raise LineError(row.line, f"has {row.extent} values where {width} belong. {CUT}")
    runs: dict[object, Block] = {}
    seen: Counter[str] = Counter()
    for index, waveform in enumerate(waveforms):
        points = _points(rows, index)
        xs, ys = ([point.cells[axis] for point in points] for axis in (0, 1))
        name = _SETTINGS.sub("", waveform.title)
        settings = settings_in(" ".join(_SETTINGS.findall(waveform.title)))
        # Waveforms at the same settings and points are one run, unless a name comes again.
        seen[waveform.title] += 1
        key = (*settings.items(), seen[waveform.title], *xs)
        places = [point.line for point in points]
        run = Block([_axis(waveform.x, xs)], places, name, settings, suffixes="cadence")
        heading = named(name, waveform.unit)._replace(text=named(f"{name} Y").text)
        runs.setdefault(key, run).series.append(Series(heading, ys))
    return list(runs.values())


def _csv(lines: list[TextLine]) -> tuple[list[Waveform], list[Row]]:
    top = require(lines, _PAIR, "header of X and Y")
    header, *rows = delimited(lines[top:], lines[top])
    names = header.cells[: header.extent]
    pairs = [f"{name[:-2]} {axis}".lower() for name in names[::2] for axis in "xy"]
    if [name.lower() for name in names] != pairs:
        problem = "must have an X and then a Y for each waveform, and no other columns"
        raise LineError(header.line, f"{problem}. Of a complex one, export the magnitude")
    return [Waveform(plain(name[:-2])) for name in names[::2]], rows


def _vcsv(lines: list[TextLine]) -> tuple[list[Waveform], list[Row]]:
    """A VCSV file's waveforms and rows."""
    # Below the version are the names, the axes, their types, their quantities and their units.
    if len(lines) < 7:
        raise LineError(lines[-1].number, f"has no values below it. {CUT}")
    titles, quantities, units = (_entries(lines[index]) for index in (1, 4, 5))
    if not len(titles) == len(quantities) == len(units) or "complex" in lines[3].text.lower():
        problem = "must give the X and Y of each waveform, parted by commas as ViVA wrote them"
        raise LineError(lines[4].number, f"{problem}. Of a complex one, export the magnitude")
    waveforms = []
    for title, quantity, unit in zip(titles, quantities, units, strict=True):
        x_unit, y_unit, *_ = (own.strip(' "') for own in re.split("[,\t]", f"{unit},"))
        x = named(re.split('[,\t"]', quantity)[0], x_unit if is_unit(x_unit) else "")
        waveforms.append(Waveform(title.strip(' ,\t"'), x, y_unit))
    return waveforms, delimited(lines[6:], lines[6])


def _entries(line: TextLine) -> list[str]:
    return line.text.split(";")[1:]


def _points(rows: list[Row], index: int) -> list[Row]:
    """A waveform's own rows, since one may be shorter than another."""
    pairs = [Row(row.line, row.cells[2 * index : 2 * index + 2]) for row in rows]
    points = [pair for pair in pairs if pair.filled]
    for point in points:
        check_numbers(Row(point.line, [cell or "nan" for cell in point.cells]), 2)
        if not is_number(point.cells[0]):
            raise LineError(point.line, f"has a Y without an X. {CUT}")
    return points


def _axis(heading: Heading, cells: list[str]) -> Series:
    """X is the time or what was swept, unless it counts the runs from 1."""
    counts = [str(number) for number in range(1, len(cells) + 1)]
    return Series(heading, cells, "index" if cells == counts and not heading.unit else "scale")
