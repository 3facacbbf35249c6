"""Which rows share a condition, where a column does not simply repeat its value."""

from dataclasses import replace
from itertools import pairwise

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.tables.table import Column

ABOUT = "~"
"""Stands before the middle of readings that scatter about one setting."""
FEWEST_READINGS = 4
LEAST_GAP = 0.02
"""Between two settings, as a share of the whole column's range."""
APART = 5
"""Settings lie so many times further apart than the readings of any one."""


def values_of(column: Column) -> np.ndarray:
    """A column's numbers as they are written, or none if it holds names."""
    try:
        return column.numbers(si=False).values if column.is_numeric else np.empty(0)
    except InputError:
        return np.empty(0)


def filled_down(column: Column) -> Column:
    """The column with a label in every row, if it has one only at the head of each group."""
    heads = np.flatnonzero([bool(cell) for cell in column.cells])
    sizes = np.diff(heads, append=len(column.cells))
    if len(heads) < 2 or heads[0] > 0 or sizes.min() < 2:
        return column
    labels = [column.cells[row] for row in heads.tolist()]
    if any(one == other for one, other in pairwise(labels)):  # It flags rows, and heads none.
        return column
    return replace(column, cells=np.repeat(labels, sizes).tolist())


def as_settings(column: Column) -> Column:
    """The column with one label for each tight group of readings, as of a chuck's temperature."""
    values = values_of(column)
    ordered = np.sort(values[np.isfinite(values)])
    if len(ordered) < 2 * FEWEST_READINGS:
        return column
    gaps = np.diff(ordered)
    cuts = np.flatnonzero(gaps > LEAST_GAP * np.ptp(ordered))
    groups = np.split(ordered, cuts + 1)
    are_several = sum(len(group) >= FEWEST_READINGS for group in groups) > 1
    if not are_several or not 0 < APART * max(map(np.ptp, groups)) < gaps[cuts].min():
        return column
    labels = np.array([f"{ABOUT}{np.median(group):g}" for group in groups])
    cells = np.where(np.isfinite(values), labels[np.searchsorted(ordered[cuts], values)], "")
    return replace(column, cells=cells.tolist())
