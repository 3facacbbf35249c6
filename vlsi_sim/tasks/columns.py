"""Sorts the columns of a table into inputs and targets."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables import Column, Table, parse_table
from vlsi_sim.tables.table import listed
from vlsi_sim.tasks.files import TableText
from vlsi_sim.tasks.samples import MISSING, Samples, check_values
from vlsi_sim.tasks.settings import DataSettings

_CHOOSE = "Choose columns with task.input_columns and task.target_columns"


def table_samples(data: TableText, settings: DataSettings, inputs: int, outputs: int) -> Samples:
    table = parse_table(data.text, settings.table.options(), data.source)
    x, y = _sorted_columns(table, settings, inputs)
    has_names = len(y) == 1 and not y[0].is_numeric and settings.kind != "regression"
    if len(x) != inputs or len(y) not in (1, outputs):
        raise _misfit(table, x, y, inputs, outputs)
    if len({len(column.cells) for column in (*x, *y)}) > 1:
        raise InputError(f"{table.source}: {listed([*x, *y])} differ in length")
    return Samples(
        table.source,
        _numbers(x),
        np.array(y[0].cells)[:, None] if has_names else _numbers(y),
        lambda row, column: y[column].where(row),
    )


def _sorted_columns(
    table: Table, settings: DataSettings, inputs: int
) -> tuple[list[Column], list[Column]]:
    x = [table.column(key) for key in settings.input_columns or ()]
    y = [table.column(key) for key in settings.target_columns or ()]
    chosen: set[int] = set()
    for column in (*x, *y):
        if column.number in chosen:
            raise InputError(f"{table.source}: {column.label} is chosen twice. {_CHOOSE}")
        chosen.add(column.number)
    rest = [c for c in table.columns if c.role in ("data", "scale") and c.number not in chosen]
    return (x or rest, y or rest) if chosen else (rest[:inputs], rest[inputs:])


def _misfit(
    table: Table, x: list[Column], y: list[Column], inputs: int, outputs: int
) -> InputError:
    found = [f"{len(x)} for inputs ({listed(x) or 'none'})"]
    found += [f"{len(y)} for targets ({listed(y) or 'none'})"]
    used = {column.number for column in (*x, *y)}
    if unused := [column for column in table.columns if column.number not in used]:
        found += [f"{len(unused)} left out ({listed(unused)})"]
    return InputError(
        f"{table.source}: line {table.columns[0].lines[0]}: has {len(table.columns)} columns, but "
        f"chip.inputs = {inputs} and chip.outputs = {outputs} need {inputs + outputs}"
        + (f", or {inputs + 1} with one column of classes" if outputs > 1 else "")
        + f". Found {', '.join(found)}. {_CHOOSE}"
    )


def _numbers(columns: Sequence[Column]) -> NDArray[np.float64]:
    """In the units of the header, since a user's data is used as given."""
    values = np.column_stack([column.numbers(si=False).values for column in columns])
    for row, index in np.argwhere(np.isnan(values))[:1]:
        column = columns[index]
        cell = column.cells[row]
        advice = "Correct it, or delete the row" if column.is_numeric else _CHOOSE
        problem = f"{brief(cell)} is not a number. {advice}" if cell else MISSING
        raise InputError(f"{column.where(row)}: {problem}")
    check_values(values, lambda row, index: columns[index].where(row))
    return values
