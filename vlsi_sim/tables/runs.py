"""Chooses among the runs of a table, and among the times within them."""

import re
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables.cells import NumberCells
from vlsi_sim.tables.headings import matching_key, named
from vlsi_sim.tables.levels import ABOUT, as_settings, filled_down
from vlsi_sim.tables.messages import about, choices
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.quantity import parse_quantity
from vlsi_sim.tables.table import Column, Table

ALL = "all"
POINT = "point#"
"""The column that counts the rows of each run, where there is no time or swept value."""
_BETWEEN_CONDITIONS = re.compile(r",(?=[^,=]*=)")
_RANGE = re.compile(r"(\d{1,9}):(\d{1,9})(?::([1-9]\d{0,8}))?")


def chosen_rows(table: Table, options: TableOptions) -> Table:
    """The rows that the options `where` and `at` leave."""
    for condition in _BETWEEN_CONDITIONS.split(options.where) if options.where else ():
        name, equals, value = condition.partition("=")
        if not equals:
            example = options.spell("where", "temp=27")
            raise InputError(f"{options.spell('where', condition)}: must be like {example}")
        table = rows_where(table, table.column(name.strip()), value.strip())
    return table if options.at is None else _at(table, str(options.at), options)


def rows_where(table: Table, column: Column, value: str) -> Table:
    """The rows with this value. `all`, or a range such as 1:40, pools several values."""
    cells = (as_settings(column) if value.startswith(ABOUT) else filled_down(column)).cells
    levels = {cell: level_of(cell, column.options) for cell in set(cells)}
    wanted = level_of(value, column.options)
    found = {cell for cell, level in levels.items() if level == wanted}
    if not found and wanted == ALL:
        return _pooled(table, column)
    if not found and (ends := _RANGE.fullmatch(value)):
        counts = range(int(ends[1]), int(ends[2]) + 1, int(ends[3] or 1))
        found = {c for c, level in levels.items() if level.isdecimal() and int(level) in counts}
        table = _pooled(table, column)
    if not found:
        problem = f"is never {brief(value)}. It is {choices(cells)}"
        raise InputError(f"{table.source}: {column.label} {problem}")
    return table.rows(np.flatnonzero([cell in found for cell in cells]))


def _pooled(table: Table, column: Column) -> Table:
    pooled = replace(column, role="index")
    return replace(table, columns=tuple(pooled if c is column else c for c in table.columns))


def level_of(cell: str, options: TableOptions) -> str:
    """What cells are compared by, so that 1k, 1000 and 1000,0 are one value."""
    text = cell if options.decimal == "." else re.sub(r"(?<=\d),(?=\d)", ".", cell)
    try:
        return f"{parse_quantity(text, options.suffixes or 'si')[0] + 0.0:.12g}"
    except InputError:
        return matching_key(cell)


def run_starts(table: Table) -> NDArray[np.intp]:
    """The first row of each run. A table that marks none is one run."""
    run = table.with_role("run")
    return np.flatnonzero(np.diff(run.numbers().values, prepend=-1) if run else [1])


def with_steps(table: Table, steps: list[dict[str, str]]) -> Table:
    """The table with the settings of each step, if there are as many of those as it has runs."""
    numbered, starts = table.with_role("step"), run_starts(table)
    if numbered is None or len(steps) != len(starts):
        return table
    columns = [*_pooled(table, numbered).columns]
    taken = {matching_key(column.name) for column in columns}
    sizes = np.diff(starts, append=len(numbered.cells))
    for name in steps[0]:
        setting = replace(
            numbered,
            number=len(columns) + 1,
            heading=named(f"{name}#" if matching_key(name) in taken else name),
            cells=np.repeat([step.get(name, "") for step in steps], sizes).tolist(),
            options=replace(numbered.options, suffixes="spice"),
            role="setting",
        )
        columns.append(setting)
    return replace(table, columns=tuple(columns))


def at_run_starts(values: NDArray[np.float64], starts: NDArray[np.intp]) -> NDArray[np.float64]:
    """For each row, the value in the first row of its run."""
    return np.repeat(values[starts], np.diff(starts, append=len(values)))


def _at(table: Table, at: str, options: TableOptions) -> Table:
    """One row a run, on a straight line between the two points around `at`."""
    shown, scale = options.spell("at", at), table.with_role("scale")
    if scale is None:
        raise InputError(f"{table.source}: has no time or swept value for {shown} to choose")
    with about(shown):
        wanted, unit = parse_quantity(at, options.suffixes)
    axis = scale.numbers()
    if unit and axis.unit and unit != axis.unit:
        raise InputError(f"{table.source}: {scale.label} is in {axis.unit}, unlike {shown}")
    places = []
    for start, stop in pairwise([*run_starts(table), len(axis.values)]):
        own = axis.values[start:stop]
        crossings = _crossings(own, wanted)
        if len(crossings) != 1:
            problem = "passes it more than once" if crossings else "does not reach it"
            raise InputError(
                f"{scale.where(start)}: runs from {own.min():g} to {own.max():g} here, and "
                f"{problem}: {shown}"
            )
        places.append(start + crossings[0])
    low, high = np.floor(places).astype(np.intp), np.ceil(places).astype(np.intp)
    share = np.array(places) - low

    def sampled(column: Column) -> Column:
        if column.role not in ("data", "scale") or not column.is_numeric:
            return column.rows(low)
        values = column.numbers(si=False).values
        move = values[high] - values[low]
        if column.heading and column.heading.unit == "deg":
            move = (move + 180) % 360 - 180
        return replace(column.rows(low), cells=NumberCells(values[low] + share * move))

    return replace(table, columns=tuple(map(sampled, table.columns)))


def _crossings(axis: NDArray[np.float64], wanted: float) -> list[float]:
    """The rows, with their fractions, at which the axis has this value."""
    # Messages show six digits, and what they show must be found.
    gap = np.where(np.isclose(axis, wanted, rtol=5e-6, atol=0), 0.0, axis - wanted)
    before = np.flatnonzero(gap[:-1] * gap[1:] < 0)
    hits = np.flatnonzero(gap == 0)
    stretches = np.split(hits, np.flatnonzero(np.diff(hits) > 1) + 1) if len(hits) else []
    nearest = [rows[np.abs(axis[rows] - wanted).argmin()] for rows in stretches]
    return [*nearest, *(before + gap[before] / (gap[before] - gap[before + 1]))]


def where_option(column: Column, value: str) -> str:
    """The option that narrows the present choice of rows to this value."""
    name = column.name if re.fullmatch("[^,=]+", column.name) else column.number
    conditions = filter(None, [column.options.where, f"{name}={value}"])
    return column.options.spell("where", ",".join(conditions))


def one_row_a_run(table: Table, column: Column) -> Column:
    """The column with one row for each run. Where a run fills several, they must agree."""
    starts = run_starts(table)
    if len(starts) == 1:
        return column
    numbers = column.numbers(si=False)
    values, filled = at_run_starts(numbers.values, starts), ~numbers.empty
    if np.array_equal(numbers.values[filled], values[filled], equal_nan=True):
        return column.rows(starts)
    points = (each for each in table.columns if each.name == POINT)
    if (scale := table.with_role("scale") or next(points, None)) is None:
        raise InputError(
            f"{table.source}: {column.label} varies within runs whose times are pooled"
        )
    axis = scale.numbers().values
    low = np.minimum.reduceat(axis, starts).max()
    high = np.maximum.reduceat(axis, starts).min()
    is_swept = scale.role == "scale"
    example = (
        column.options.spell("at", f"{high:g}") if is_swept else where_option(scale, f"{high:g}")
    )
    raise InputError(
        f"{table.source}: {column.label} varies within each of {len(starts):,} runs, and a sample "
        f"is a run. Choose a {scale.name} from {low:g} to {high:g}, as in {example}"
    )
