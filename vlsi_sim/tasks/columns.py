"""Sorts the columns of a table into inputs and targets."""

from collections.abc import Iterator, Sequence

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.support.memory import require_memory
from vlsi_sim.tables import Column, Table, is_missing
from vlsi_sim.tables.runs import run_starts
from vlsi_sim.tables.table import listed
from vlsi_sim.tasks.files import TableText
from vlsi_sim.tasks.samples import MISSING, Samples, check_values
from vlsi_sim.tasks.settings import DataSettings, TableFormat

FEWEST_COUNTED = 8
_CHOOSE = "Choose columns with task.input_columns and task.target_columns"
_DROP = "task.drop_missing = true leaves such rows out"


def table_samples(data: TableText, settings: DataSettings, inputs: int, outputs: int) -> Samples:
    table = data.table(settings.table.options())
    table.refuse_steps()
    x, y = _inputs_and_targets(table, settings, inputs)
    if len(x) != inputs or len(y) not in (1, outputs):
        raise _misfit(table, x, y, inputs, outputs)
    table.check_lengths([*x, *y])
    if not (settings.target_columns or settings.input_columns or settings.labels):
        _refuse_labels_first(x, y, outputs)
    size = 16 * len(x[0].cells) * (len(x) + len(y))
    require_memory(size, f"{table.source}: its data", "Use fewer patterns")
    has_names = len(y) == 1 and not y[0].is_numeric and settings.kind != "regression"
    warnings, doubts = [], tuple(_doubts(table, x, settings))
    if settings.drop_missing and not (whole := _whole_rows(x, y, has_names)).all():
        if not whole.any():
            raise InputError(f"{table.source}: every row lacks a number. {_CHOOSE}")
        first = f"{x[0].place} {x[0].lines[int(whole.argmin())]}"
        warnings += [f"{whole.sum():,} of {len(whole):,} rows remain. First left out: {first}"]
        x, y = ([column.rows(np.flatnonzero(whole)) for column in own] for own in (x, y))
    return Samples(
        table.source,
        _numbers(x),
        np.array(y[0].cells)[:, None] if has_names else _numbers(y),
        lambda row, column: y[column].where(row),
        tuple(warnings),
        tuple(column.name for column in (*x, *y)),
        doubts,
    )


def _inputs_and_targets(
    table: Table, settings: DataSettings, inputs: int
) -> tuple[list[Column], list[Column]]:
    if isinstance(settings.labels, TableText):
        labels = settings.labels.table(TableFormat().options())
        x = [table.column(key) for key in settings.input_columns or ()] or _usable(table)
        y = [labels.column(key) for key in settings.target_columns or ()] or _usable(labels)
        if x and y and len(x[0].cells) != len(y[0].cells):
            counts = f"{len(y[0].cells):,} labels for {len(x[0].cells):,} patterns"
            raise InputError(f"{labels.source}: has {counts} in {table.source}")
        return x, y
    if table.format == "idx":
        raise InputError(
            f"{table.source}: an idx file holds only the images, and needs the labels' file too. "
            'Name it as in task.labels = "train-labels-idx1-ubyte.gz"'
        )
    x = [table.column(key) for key in settings.input_columns or ()]
    y = [table.column(key) for key in settings.target_columns or ()]
    chosen: set[int] = set()
    for column in (*x, *y):
        if column.number in chosen:
            raise InputError(f"{table.source}: {column.label} is chosen twice. {_CHOOSE}")
        chosen.add(column.number)
    rest = [column for column in _usable(table) if column.number not in chosen]
    return (x or rest, y or rest) if chosen else (rest[:inputs], rest[inputs:])


def _usable(table: Table) -> list[Column]:
    return [column for column in table.columns if column.role in ("data", "scale")]


def _doubts(table: Table, x: list[Column], settings: DataSettings) -> Iterator[str]:
    if (runs := len(run_starts(table))) > 1 and runs < len(x[0].cells):
        name = (table.with_role("run") or x[0]).name
        yield (
            f"the rows of {runs:,} runs are pooled as patterns. Choose one as in "
            f'task.table.where = "{name}=1", or set "{name}=all"'
        )
    if settings.input_columns is None and x[0].is_numeric and len(x[0].cells) >= FEWEST_COUNTED:
        values = x[0].numbers(si=False).values
        if values[0] in (0, 1) and (np.diff(values) == 1).all():
            yield f"{x[0].label} only counts the rows, but is an input. {_CHOOSE}"


def _refuse_labels_first(x: list[Column], y: list[Column], outputs: int) -> None:
    """Ask for the target where only the first column looks like classes, as in MNIST's CSV."""
    classes = max(outputs, 2)
    if len(x[0].cells) < FEWEST_COUNTED or not all(each.is_numeric for each in (*x[:2], *y)):
        return
    first, *others = (np.unique(each.numbers(si=False).valid) for each in (*x[:2], y[-1]))
    is_classes = len(first) == classes and not np.any(first % 1)
    if is_classes and not any(2 <= len(values) <= classes for values in others):
        raise InputError(
            f"{x[0].source}: {x[0].label} has {classes} values, and may hold the classes. Set "
            f"task.target_columns = [{x[0].number}] if it does, or else "
            f"task.target_columns = {[each.number for each in y]}"
        )


def _whole_rows(x: list[Column], y: list[Column], has_names: bool) -> NDArray[np.bool_]:
    whole = np.array([not (has_names and is_missing(cell)) for cell in y[0].cells])
    for column in x if has_names else x + y:
        whole &= ~np.isnan(column.numbers(si=False).values)
    return whole


def _misfit(
    table: Table, x: list[Column], y: list[Column], inputs: int, outputs: int
) -> InputError:
    found = [f"{len(x)} for inputs ({listed(x) or 'none'})"]
    found += [f"{len(y)} for targets ({listed(y) or 'none'})"]
    used = {column.number for column in (*x, *y)}
    if unused := [column for column in table.columns if column.number not in used]:
        found += [f"{len(unused)} left out ({listed(unused)})"]
    first = table.columns[0]
    return InputError(
        f"{table.source}: {first.place} {first.lines[0]}: has {len(table.columns)} columns, but "
        f"chip.inputs = {inputs} and chip.outputs = {outputs} need {inputs + outputs}"
        + (f", or {inputs + 1} with one column of classes" if outputs > 1 else "")
        + f". Found {', '.join(found)}. {_CHOOSE}"
    )


def _numbers(columns: Sequence[Column]) -> NDArray[np.float64]:
    """The columns' numbers in the units of the header, since a user's data is used as given."""
    values = np.empty((len(columns[0].cells), len(columns)))
    for index, column in enumerate(columns):
        values[:, index] = column.numbers(si=False).values
    for row, index in np.argwhere(np.isnan(values))[:1]:
        column = columns[index]
        cell = column.cells[row]
        advice = f"Correct it, or delete the row. {_DROP}" if column.is_numeric else _CHOOSE
        problem = f"{brief(cell)} is not a number. {advice}" if cell else f"{MISSING}. {_DROP}"
        raise InputError(f"{column.where(row)}: {problem}")
    check_values(values, lambda row, index: columns[index].where(row))
    return values
