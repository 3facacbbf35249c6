"""Refuses runs that were made under several conditions, since those would pass for spread."""

import re
from collections import Counter, defaultdict

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.tables.cells import is_failure
from vlsi_sim.tables.levels import as_settings, filled_down, values_of
from vlsi_sim.tables.messages import choices
from vlsi_sim.tables.runs import ALL, level_of, run_starts, where_option
from vlsi_sim.tables.table import Column, Table

FEW = 12
"""With more values than this, shared unequally, a column is a measurement that was rounded."""
STEADY = 1e-4
"""A reading that moves by less than this share is a constant, such as a supply."""
FEWEST_NESTED = 4
"""Fewer steps cannot be several runs at each of several corners."""
_NEVER_DRAWN = re.compile(r"corner|temp\w*|alter#|channel|var2", re.IGNORECASE)
_VERDICT = re.compile(r"pass(?:ed)?|near|ok", re.IGNORECASE)


def refuse_mixed_conditions(table: Table, samples: Column | None = None) -> None:
    """Refuse a mix of what was stepped or, given `samples` with one row a run, of any column."""
    starts = run_starts(table)
    roles = ("setting", "data") if samples else ("setting",)
    columns = [c.rows(starts) if len(starts) > 1 else c for c in table.columns if c.role in roles]
    if samples:
        size = len(samples.cells)
        columns = [c for c in columns if c.number != samples.number and len(c.cells) == size]
        columns = [as_settings(filled_down(c)) if c.role == "data" else c for c in columns]
    if mixed := [column for column in columns if _is_condition(column)]:
        # A counter of runs repeats too, once for each corner.
        column = min(mixed, key=lambda c: (not is_named_as_a_corner(c), len(set(c.cells))))
        raise _which_value(column, samples)
    if (steps := table.with_role("step")) and len(starts) >= FEWEST_NESTED:
        raise _which_steps(steps, len(starts))


def is_named_as_a_corner(column: Column) -> bool:
    return _NEVER_DRAWN.fullmatch(column.name) is not None


def _is_condition(column: Column) -> bool:
    """Whether a column takes a few values over the runs, or was swept through them."""
    cells = Counter(column.cells)
    if column.role == "data" and 2 * len(cells) > len(column.cells) + 2:
        return False
    shares: Counter[str] = Counter()
    for cell, count in cells.items():
        if cell and not is_failure(cell):
            shares[level_of(cell, column.options)] += count
    if len(shares) < 2:
        return False
    is_shared = 2 * len(shares) <= shares.total()
    if column.role == "setting":
        return is_shared or is_named_as_a_corner(column) or _is_swept(column)
    is_few = len(shares) <= FEW or max(shares.values()) <= 2 * min(shares.values())
    return is_shared and is_few and not all(map(_VERDICT.fullmatch, shares)) and _moves(column)


def _moves(column: Column) -> bool:
    values = values_of(column)
    values = values[np.isfinite(values)]
    return not len(values) or bool(np.ptp(values) > STEADY * np.abs(values).max())


def _is_swept(setting: Column) -> bool:
    """Whether a setting that is new in each run is neither a random draw nor a counter."""
    values = values_of(setting)
    moves = np.diff(values[np.isfinite(values)])
    is_drawn = (moves > 0).any() and (moves < 0).any()
    is_whole = len(moves) > 0 and (moves >= 1).all() and (moves % 1 == 0).all()
    return not is_drawn and not (is_whole and np.median(moves) == 1)


def _which_value(column: Column, samples: Column | None) -> InputError:
    groups: dict[str, list[float]] = defaultdict(list)
    values = samples.numbers().values if samples else np.zeros(len(column.cells))
    for cell, value in zip(column.cells, values, strict=True):
        if cell and not np.isnan(value):
            groups[cell].append(value)
    widest = max(groups, key=lambda cell: float(np.std(groups[cell])), default=column.cells[0])
    which = "the one with the widest spread" if samples else "one"
    return InputError(
        f"{column.source}: holds runs at {column.name or column.label} = {choices(column.cells)}, "
        f"which must not be mixed if that is a condition such as a corner. Choose {which} with "
        f"{where_option(column, widest)}. If it is a seed, a die or a result, keep all runs with "
        f"{where_option(column, ALL)}"
    )


def _which_steps(steps: Column, count: int) -> InputError:
    second_half = where_option(steps, f"{count // 2 + 1}:{count}")
    return InputError(
        f"{steps.source}: has {count:,} steps, and does not say what was stepped. If each is a "
        f"Monte Carlo run, set {where_option(steps, ALL)}. If a corner was stepped too, choose its "
        f"steps: {where_option(steps, f'2:{count}:2')} is every second one, and {second_half} the "
        "second half"
    )
