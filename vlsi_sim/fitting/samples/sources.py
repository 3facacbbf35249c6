"""Finds the samples in a file or an array, one for each run."""

import os
import re
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.fitting.readings import Readings, as_array
from vlsi_sim.tables import Column, Table, TableOptions, read_table
from vlsi_sim.tables.conditions import refuse_mixed_conditions
from vlsi_sim.tables.headings import matching_key
from vlsi_sim.tables.levels import filled_down
from vlsi_sim.tables.runs import ALL, level_of, one_row_a_run, rows_where, run_starts, where_option

FEWEST_IN_A_ROW = 3
FEWEST_IN_A_WAVEFORM = 8
MOST_LOST = 0.01
PILED = 3
"""An extreme, or 0, that comes so many times as often as any other value was not measured."""
FEWEST_DISTINCT = 10
_DIE = re.compile(r"(?:die|chip) ?(?:id|no\.?|number|#)?")


def read_samples(
    samples: Any,
    column: str | int | None,
    corner: str | None,
    die: str | int | None,
    unit: str | None,
    part: str,
    options: TableOptions,
) -> Readings:
    """One reading for each run or, for a noise, for each point of one run."""
    if not isinstance(samples, str | os.PathLike):
        values = as_array(samples, "samples")
        if (column, corner, die) != (None,) * 3 or values.squeeze().ndim > 1:
            problem = "must be one series. Only a file has columns and corners to choose from"
            raise InputError(f"samples: an array of shape {values.shape} {problem}")
        return Readings.of_array(values.ravel(), "samples").in_unit(unit, options)
    table = read_table(Path(samples), options)
    table.refuse_steps()
    if corner is not None:
        table = rows_where(table, table.column("corner"), corner)
    table, dies = _without_dies(table, die, column, part)
    if column is None:
        table = _row_as_column(table)
    chosen = one_row_a_run(table, table.column(column))
    refuse_mixed_conditions(table, chosen)
    if part == "mismatch":
        _refuse_one_waveform(table, chosen, options)
    labels = None if dies is None else _labels(table, dies, chosen)
    return replace(Readings.of_column(chosen, unit), dies=labels)


def _without_dies(
    table: Table, die: str | int | None, column: str | int | None, part: str
) -> tuple[Table, Column | None]:
    """The table with its column of dies as no condition and no measurement, and that column."""
    if part != "mismatch":
        if die is not None:
            raise InputError(f"die = {die!r}: parts a mismatch, and not a noise")
        return table, None
    named = (each for each in table.columns if _DIE.fullmatch(matching_key(each.name)))
    dies = next(named, None) if die is None else table.column(die)
    if dies is None or (column is not None and table.column(column) is dies):
        return table, None
    return rows_where(table, dies, ALL), dies


def _labels(table: Table, dies: Column, chosen: Column) -> Any:
    starts = run_starts(table)
    dies = filled_down(dies.rows(starts) if len(starts) > 1 else dies)
    table.check_lengths([dies, chosen])
    labels = np.array([level_of(cell, dies.options) if cell else "" for cell in dies.cells])
    if (lacking := (labels == "") & ~np.isnan(chosen.numbers().values)).any():
        raise InputError(f"{dies.where(int(lacking.argmax()))}: names no die for this sample")
    return labels


def _row_as_column(table: Table) -> Table:
    """The table, with a lone row of values without names turned into a column."""
    columns = table.columns
    if len(columns) < FEWEST_IN_A_ROW or any(c.name or len(c.cells) > 1 for c in columns):
        return table
    cells, lines = [c.cells[0] for c in columns], [c.lines[0] for c in columns]
    return replace(table, columns=(replace(columns[0], cells=cells, lines=lines),))


def _refuse_one_waveform(table: Table, chosen: Column, options: TableOptions) -> None:
    if options.at is not None or len(run_starts(table)) > 1:
        return
    for axis in table.columns:
        if axis.number != chosen.number and _is_axis(axis):
            raise InputError(
                f"{table.source}: holds the points of one run along {axis.name}, which show no "
                f"mismatch. Set {options.spell('part', 'noise')} to fit their noise, or "
                f"{where_option(axis, ALL)} if each row is another circuit"
            )


def _is_axis(column: Column) -> bool:
    """Whether a column is a simulator's scale, or a time that only rises."""
    if column.role != "data" or column.heading is None:
        return column.role == "scale" and bool(column.name)
    is_time = column.heading.unit.endswith("s") or column.name.lower() in ("t", "time")
    if not is_time or not column.is_numeric or len(column.cells) < FEWEST_IN_A_WAVEFORM:
        return False
    return bool((np.diff(column.numbers().valid) > 0).all())


def without_limited(readings: Readings) -> Readings:
    """The readings, with those that pile up at a rail, a source's limit or 0 marked as failed."""
    levels, counts = np.unique(readings.values[readings.present], return_counts=True)
    if len(levels) < FEWEST_DISTINCT:
        return readings
    is_suspect = np.isin(levels, [levels[0], levels[-1], 0])
    limits = levels[is_suspect & (counts > PILED * counts[~is_suspect].max())]
    is_limited = np.isin(readings.values, limits)
    return replace(readings, values=np.where(is_limited, np.nan, readings.values))


def refuse_losses(readings: Readings, options: TableOptions) -> None:
    """Refuse to leave out many runs, since those that fail are often the extreme ones."""
    lost = ~readings.present
    if lost.sum() > MOST_LOST * len(lost):
        raise InputError(
            f"{readings.label}: {lost.sum():,} of {len(lost):,} samples failed, are missing or hit "
            f"a limit ({readings.places(lost)}). They are often the extreme ones, so the rest "
            "would give too small a spread. Measure them again or, if their loss has nothing to do "
            f"with their values, set {options.either('--drop-missing', 'drop_missing = True')}"
        )
