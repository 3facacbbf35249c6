"""Lookup tables: straight lines between unevenly spaced points."""

import numpy as np

from vlsi_sim.engine.machine.blocks import Vector, Words, block
from vlsi_sim.engine.machine.lanes import multiply_add
from vlsi_sim.engine.machine.options import inlined


@block
class LookupTable:
    """A curve of straight segments.

    Segment s ends at `ends[s]`. The first and the last are level, and the last never ends.
    """

    ends: Vector
    intercepts: Vector
    slopes: Vector
    start: float
    density: float
    last_cell: float
    guide: Words
    """The first segment in each cell of an even grid, which spares a search."""


@inlined
def segment_at(table: LookupTable, x: float) -> np.uint64:
    cell = (x - table.start) * table.density
    cell = cell if cell > 0 else 0.0
    cell = cell if cell < table.last_cell else table.last_cell
    segment = np.uint64(table.guide[np.uint64(np.int64(cell))])
    # One cell in many holds the end of a segment, and a branch on that would be mispredicted.
    segment += np.uint64(x > table.ends[segment])
    while x > table.ends[segment]:
        segment += np.uint64(1)
    return segment


@inlined
def value_on(table: LookupTable, segment: np.uint64, x: float) -> float:
    return float(multiply_add(table.slopes[segment], x, table.intercepts[segment]))


@inlined
def look_up(table: LookupTable, x: float) -> float:
    return value_on(table, segment_at(table, x), x)
