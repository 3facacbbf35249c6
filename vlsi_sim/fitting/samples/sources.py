"""Finds the samples in a file or an array, one for each run."""

import os
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.errors import InputError, suggest
from vlsi_sim.fitting.readings import Readings, as_array
from vlsi_sim.tables import Column, Table, TableOptions, read_table
from vlsi_sim.tables.messages import printable
from vlsi_sim.tables.runs import (
    NEVER_RANDOM,
    one_row_a_run,
    refuse_mixed_settings,
    rows_where,
    run_starts,
    settings_of_runs,
    where_option,
)

FEWEST_IN_A_ROW = 3
_GROUPS = ("output", "measure", "measurement", "parameter", "signal", "time", "freq", "frequency")


def read_samples(
    samples: Any,
    column: str | int | None,
    corner: str | None,
    unit: str | None,
    options: TableOptions,
) -> tuple[Readings, list[str]]:
    """The readings, and warnings about how they were read."""
    if not isinstance(samples, str | os.PathLike):
        values = as_array(samples, "samples")
        if column is not None or corner is not None or values.squeeze().ndim > 1:
            problem = "must be one series. Only a file has columns and corners to choose from"
            raise InputError(f"samples: an array of shape {values.shape} {problem}")
        return Readings.of_array(values.ravel(), "samples").in_unit(unit, options), []
    table = read_table(Path(samples), options)
    table.refuse_steps()
    if corner is not None:
        corners = table.column("corner")
        if corner not in corners.cells:
            valid = suggest(corner, [*map(printable, dict.fromkeys(corners.cells))][:20])
            raise InputError(f"{table.source}: has no {options.spell('corner', corner)}. {valid}")
        table = rows_where(table, corners, corner)
    if column is None:
        table = _row_as_column(table)
    chosen = table.column(column)
    refuse_mixed_settings(table)
    readings = Readings.of_column(one_row_a_run(table, chosen), unit)
    pooled = *_pooled(table, chosen), *_swept(table), *_one_waveform(table, options)
    return readings, [*map(printable, pooled)]


def _row_as_column(table: Table) -> Table:
    """The table, with a lone row of values without names turned into a column."""
    columns = table.columns
    if len(columns) < FEWEST_IN_A_ROW or any(c.name or len(c.cells) > 1 for c in columns):
        return table
    cells, lines = [c.cells[0] for c in columns], [c.lines[0] for c in columns]
    return replace(table, columns=(replace(columns[0], cells=cells, lines=lines),))


def _pooled(table: Table, chosen: Column) -> Iterator[str]:
    """Warnings of columns whose name or first place suggests that they mark groups of samples."""
    starts = run_starts(table)
    for column in table.columns:
        name = column.name.lower()
        is_group = name in (*NEVER_RANDOM, *_GROUPS) or (not name and column.number == 1)
        if not is_group or column is chosen or column.role not in ("data", "scale"):
            continue
        cells = column.rows(starts).cells if len(starts) > 1 else column.cells
        names = list(dict.fromkeys(filter(None, cells)))
        if 1 < len(names) <= len(cells) / 2:
            what, advice = f"values of {column.label}", where_option(column, names[0])
            if name == "corner":
                what, advice = "corners", column.options.spell("corner", names[0])
            yield (
                f"the samples pool {len(names)} {what}, whose differences count as spread. "
                f"Choose one, as in {advice}"
            )


def _swept(table: Table) -> Iterator[str]:
    """Warnings of settings that move one way through the runs, and do more than count them."""
    for column in settings_of_runs(table):
        if len(set(column.cells)) < 2:
            continue
        try:
            moves = np.diff(column.numbers().values)
        except InputError:
            moves = np.full(1, np.nan)
        is_drawn = (moves > 0).any() and (moves < 0).any()
        is_counter = (moves >= 1).all() and (moves % 1 == 0).all() and np.median(moves) == 1
        if not is_drawn and not is_counter:
            yield (
                f"{column.name} was stepped from {column.cells[0]} to {column.cells[-1]}. Unless "
                "it is a seed or a random draw, the spread is its effect, and not mismatch"
            )


def _one_waveform(table: Table, options: TableOptions) -> Iterator[str]:
    scale = table.with_role("scale")
    if scale and scale.name and options.at is None and len(run_starts(table)) == 1:
        yield (
            f"the samples are the points of one run along {scale.name}. Their spread is noise or "
            "signal, and not the mismatch between runs"
        )
