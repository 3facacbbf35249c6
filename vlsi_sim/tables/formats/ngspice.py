"""The vectors that ngspice's `print` lists among its other output, page by page."""

import re
from dataclasses import dataclass, field, replace
from itertools import pairwise

import numpy as np

from vlsi_sim.tables.assignments import find_assignments, which_layout
from vlsi_sim.tables.formats.blocks import Block, Series, polar, signal
from vlsi_sim.tables.formats.parsing import check_numbers, filled, words
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Row, TextLine

_HEADER = re.compile(r"\W*Index\b", re.IGNORECASE)
_RULE = re.compile(r'[\s,;"]*-{6}')
_ROW = re.compile(r'[\s,;"]*\d+(?:[\s,;"|]+[-+]?(?:\d|nan|inf)|\s*$)', re.IGNORECASE)
_ANALYSIS = re.compile(r"\W*(?:Doing\W+analysis|No\.\W+of\W+Data)", re.IGNORECASE)


@dataclass
class Listing:
    names: list[str]
    is_new_run: bool
    rows: list[Row] = field(default_factory=list)


def matches(lines: list[TextLine]) -> bool:
    return any(_HEADER.match(a.text) and _RULE.match(b.text) for a, b in pairwise(filled(lines)))


def has_assignments_as_data(lines: list[TextLine], options: TableOptions) -> bool:
    """Whether `name = value` lines are the data, and not the listing. Asks if both may be."""
    longest = max(find_assignments(lines).values(), key=len, default=[])
    if len(longest) < 2 or options.layout is not None:
        return False
    rows = [line for line in lines if _ROW.match(line.text)]
    if len(rows) >= len(longest):
        raise which_layout(rows[0], longest[0], options)
    return True


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    blocks: list[Block] = []
    for listing in _listings(filled(lines)):
        series, last = _series(listing), blocks[-1] if blocks else None
        own = [each for each in series if each.role == "data"]
        # Vectors that do not fit across a page follow in a listing of their own.
        is_more = last and not listing.is_new_run and len(last.lines) == len(listing.rows)
        if last and is_more and not {s.heading for s in own} & {s.heading for s in last.series}:
            last.series.extend(own)
        else:
            blocks.append(Block(series, [row.line for row in listing.rows]))
    return blocks


def _listings(lines: list[TextLine]) -> list[Listing]:
    listings: list[Listing] = []
    names: list[str] = []
    is_new_run, is_inside = True, False
    for number, text in lines:
        if _HEADER.match(text):
            names, is_inside = words(text), True
        elif is_inside and _ROW.match(text):
            row = Row(number, words(text))
            if row.cells[0] == "0":
                listings.append(Listing(names, is_new_run))
                is_new_run = False
            if not listings or row.cells[0] != str(len(listings[-1].rows)):
                raise LineError(number, f"index {row.cells[0]} does not follow the last. {CUT}")
            listings[-1].rows.append(row)
        elif not _RULE.match(text):
            is_inside, is_new_run = False, is_new_run or bool(_ANALYSIS.match(text))
    if listings and is_inside and not re.search(r"(?i)(?:e[-+]\d\d+|nan|inf)\W*$|\t$", text):
        raise LineError(number, f"ends within a row. {CUT}")
    return listings


def _series(listing: Listing) -> list[Series]:
    # A complex vector takes two cells, and a real scale beside it one.
    names, rows = listing.names, listing.rows
    width = len(rows[0].cells)
    real = 2 * len(names) - width
    is_complex = width > len(names) and real in (1, 2) and "." in rows[0].cells[-1]
    for row in rows:
        check_numbers(row, width if is_complex else len(names))
    cells = list(zip(*(row.cells for row in rows), strict=True))
    series = [
        signal(name, cells[i]) for i, name in enumerate(names[: real if is_complex else None])
    ]
    for index, name in enumerate(names[real:] if is_complex else ()):
        try:
            pair = np.array(cells[real + 2 * index : real + 2 * index + 2], dtype=float)
        except ValueError:
            raise LineError(rows[0].line, f"starts values that are not complex. {CUT}") from None
        if (own := signal(name, cells[real + 2 * index])).role == "scale":
            series.append(own)
        else:
            series += polar(name, pair[0] + 1j * pair[1])
    places = [row.line for row in rows]
    return [replace(series[0], role="index"), *(replace(s, lines=places) for s in series[1:])]
