"""CrossSim's step tables: conductances, probabilities, and a row of ΔG for each probability."""

from itertools import dropwhile, pairwise

from vlsi_sim.errors import InputError
from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.formats.blocks import Block, Series
from vlsi_sim.tables.formats.parsing import check_numbers, worded, words
from vlsi_sim.tables.headings import named
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Row, TextLine

FEWEST_PROBABILITIES = 5


def matches(lines: list[TextLine]) -> bool:
    # Its title is free text, so it is known by its shape, which no plain table has.
    rows = _rows(lines[:12])
    if len(rows) < 3 or not _has_axes(rows):
        return False
    bins, probabilities, steps = (len(row.cells) for row in rows[:3])
    if steps == bins == probabilities:
        # A plain table has rows of one length too, but any count of them, and a name for each cell.
        has_title = rows[0].line > lines[0].number and len(words(lines[0].text)) != bins
        return has_title or len(_rows(lines[: 2 * bins + 20])) == bins + 2
    return steps == bins


def _rows(lines: list[TextLine]) -> list[Row]:
    return list(dropwhile(lambda row: not all(map(is_number, row.cells)), worded(lines)))


def _floats(row: Row) -> list[float]:
    try:
        return [float(cell.replace(",", ".")) for cell in row.cells]
    except ValueError:
        return []


def _has_axes(rows: list[Row]) -> bool:
    bins, levels = _floats(rows[0]), _floats(rows[1])
    if len(bins) < 2 or len(levels) < FEWEST_PROBABILITIES:
        return False
    is_rising = all(a < b for axis in (bins, levels) for a, b in pairwise(axis))
    return is_rising and 0 <= levels[0] < 0.2 and 0.8 < levels[-1] <= 1


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    rows = _rows(lines)
    if len(rows) < 3 or not _has_axes(rows):
        raise InputError("must start with rising conductances, then rising probabilities")
    bins, levels, *steps = rows
    for row in steps:
        check_numbers(row, len(bins.cells))
    if len(steps) != len(levels.cells):
        problem = f"ends {len(steps)} rows of steps, for {len(levels.cells)} probabilities"
        raise LineError(steps[-1].line, f"{problem}. {CUT}")
    series = [
        Series(named("conductance"), bins.cells * len(steps)),
        Series(named("probability"), [level for level in levels.cells for _ in bins.cells]),
        Series(named("step"), [cell for row in steps for cell in row.cells]),
    ]
    return [Block(series, [row.line for row in steps for _ in bins.cells])]
