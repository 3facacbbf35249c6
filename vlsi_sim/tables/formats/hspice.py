"""HSPICE's measure files: names up to `alter#`, then one value a name, wrapped at any width."""

import re
from itertools import cycle

from vlsi_sim.errors import InputError
from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.formats.blocks import Block, Series
from vlsi_sim.tables.formats.parsing import check_numbers, find, require, worded
from vlsi_sim.tables.headings import named
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Row, TextLine
from vlsi_sim.tables.table import Role

_BANNER = re.compile(r'[\s,;"]*\$DATA\d\W+SOURCE', re.IGNORECASE)
_REMARK = re.compile(r'[\s,;"]*(?:[$*#]|\.[a-z])', re.IGNORECASE)
_SWEPT = re.compile(r"PARAM_COUNT\W+(\d{1,9})", re.IGNORECASE)
_FIRST_NAME = re.compile(r"\W*index\b(?!.*alter#)", re.IGNORECASE)
_LAST_NAME = re.compile(r".*\balter#\W*$", re.IGNORECASE)
_MEGA = re.compile(r"(?<![^\s,;])([-+]?[\d.]+)x(?![^\s,;])", re.IGNORECASE)


def matches(lines: list[TextLine]) -> bool:
    # Known by its banner or, if that was cut off, by names that wrap from index to alter#.
    if find(lines[:10], _BANNER) is not None:
        return True
    return find(lines[:10], _FIRST_NAME) is not None and find(lines[:200], _LAST_NAME) is not None


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    if (top := find(lines, _BANNER)) is None:
        require(lines, _LAST_NAME, "$DATA1 line, and no names that end in alter#")
    lines = lines[(find(lines[:10], _FIRST_NAME) or 0) if top is None else top :]
    # HSPICE's own notation writes mega as x.
    rows = worded(
        TextLine(n, _MEGA.sub(r"\1meg", text)) for n, text in lines if not _REMARK.match(text)
    )
    count = next((i for i, row in enumerate(rows) if _starts_values(row)), len(rows))
    header, names = rows[:count], [name for row in rows[:count] for name in row.cells]
    if not names or count == len(rows):
        raise InputError(f"has no {'values' if names else 'names of measures'}. {CUT}")
    if any(map(is_number, names)):
        raise LineError(header[-1].line, f"ends names among which are numbers. {CUT}")
    # Files that were joined repeat the names.
    repeated = {tuple(row.cells) for row in header}
    body = [row for row in rows[count:] if tuple(row.cells) not in repeated]
    # Every run wraps as the first does, so a lost value cannot shift the rest in silence.
    for row, width in zip(body, cycle(_wrap(body, len(names)))):
        check_numbers(row, width)
    cells = [cell for row in body for cell in row.cells]
    places = [row.line for row in body for _ in row.cells]
    if left := len(cells) % len(names):
        raise LineError(places[-1], f"the last run has {left} of {len(names)} values. {CUT}")
    swept = int(match[1]) if (match := _SWEPT.search(lines[0].text)) else 0
    start = int(names[0].lower() == "index")
    series = [
        Series(
            named(name),
            cells[index :: len(names)],
            _role(name, start <= index < start + swept),
            places[index :: len(names)],
        )
        for index, name in enumerate(names)
    ]
    return [Block(series, places[:: len(names)], suffixes="spice")]


def _starts_values(row: Row) -> bool:
    return is_number(row.cells[0]) or row.cells[0].lower() in ("failed", "nan")


def _wrap(body: list[Row], total: int) -> list[int]:
    widths, left = [], total
    for row in body:
        widths.append(min(len(row.cells), left))
        if not (left := left - widths[-1]):
            break
    return widths


def _role(name: str, is_swept: bool) -> Role:
    if name.lower() == "index":
        return "index"
    return "setting" if is_swept or name.lower() in ("temper", "alter#") else "data"
