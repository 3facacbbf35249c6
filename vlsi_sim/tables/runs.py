"""Chooses among the runs of a table, and among the times within them."""

import math
from dataclasses import replace
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables.cells import NumberCells
from vlsi_sim.tables.headings import matching_key
from vlsi_sim.tables.messages import about, choices
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.quantity import parse_quantity
from vlsi_sim.tables.table import Column, Table

ALL = "all"
NEVER_RANDOM = ("corner", "temp", "temper", "temperature", "alter#", "channel", "var2")


def chosen_rows(table: Table, options: TableOptions) -> Table:
    """The rows that the options `where` and `at` leave."""
    for condition in options.where.split(",") if options.where else ():
        name, equals, value = condition.partition("=")
        if not equals:
            example = options.spell("where", "temp=27")
            raise InputError(f"{options.spell('where', condition)}: must be like {example}")
        table = rows_where(table, table.column(name.strip()), value.strip())
    return table if options.at is None else _at(table, str(options.at), options)


def rows_where(table: Table, column: Column, value: str) -> Table:
    found = {cell for cell in set(column.cells) if _same(cell, value, column.options)}
    if not found and value.lower() == ALL:
        pooled = replace(column, role="index")
        return replace(table, columns=tuple(pooled if c is column else c for c in table.columns))
    if not found:
        problem = f"is never {brief(value)}. It is {choices(column.cells)}"
        raise InputError(f"{table.source}: {column.label} {problem}")
    return table.rows(np.flatnonzero([cell in found for cell in column.cells]))


def _same(cell: str, value: str, options: TableOptions) -> bool:
    try:
        one, other = (parse_quantity(text, options.suffixes or "si")[0] for text in (cell, value))
        return math.isclose(one, other)
    except InputError:
        return matching_key(cell) == matching_key(value)


def run_starts(table: Table) -> NDArray[np.intp]:
    """The first row of each run. A table that marks none is one run."""
    run = table.with_role("run")
    return np.flatnonzero(np.diff(run.numbers().values, prepend=-1) if run else [1])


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


def settings_of_runs(table: Table) -> list[Column]:
    """What was stepped, with one row for each run."""
    starts = run_starts(table)
    settings = (column for column in table.columns if column.role == "setting")
    return [column.rows(starts) if len(starts) > 1 else column for column in settings]


def refuse_mixed_settings(table: Table) -> None:
    """Refuse runs at several corners: a setting that many share, unlike one drawn for each."""
    mixed: list[tuple[int, Column]] = []
    for column in settings_of_runs(table):
        count = len(set(column.cells))
        if count > 1 and (2 * count <= len(column.cells) or column.name.lower() in NEVER_RANDOM):
            mixed.append((count, column))
    if mixed:
        # A counter of runs repeats too, once for each corner.
        _, column = min(mixed, key=lambda m: (m[1].name.lower() not in NEVER_RANDOM, m[0]))
        raise InputError(
            f"{table.source}: holds runs at {column.name} = {choices(column.cells)}, whose "
            f"differences would count as spread. Choose one, as in "
            f"{where_option(column, column.cells[0])}, or pool them with {column.name}={ALL}"
        )


def where_option(column: Column, value: str) -> str:
    """The option that narrows the present choice of rows to this value."""
    options = column.options
    conditions = filter(None, [options.where, f"{column.name or column.number}={value}"])
    return options.spell("where", ",".join(conditions))


def one_row_a_run(table: Table, column: Column) -> Column:
    """The column with one row for each run. Where a run has several, they must agree."""
    starts = run_starts(table)
    if len(starts) == 1:
        return column
    values = column.numbers(si=False).values
    if np.array_equal(values, at_run_starts(values, starts), equal_nan=True):
        return column.rows(starts)
    run, scale = table.with_role("run"), table.with_role("scale")
    assert run is not None
    advice = (
        f"Choose a run, as in {where_option(run, run.cells[0])}, or pool them with {run.name}={ALL}"
    )
    if scale:
        axis = scale.numbers().values
        low = np.minimum.reduceat(axis, starts).max()
        high = np.maximum.reduceat(axis, starts).min()
        example = column.options.spell("at", f"{high:g}")
        advice = f"Choose a {scale.name} from {low:g} to {high:g}, as in {example}"
    raise InputError(
        f"{table.source}: {column.label} varies within each of {len(starts):,} runs, and a sample "
        f"is a run. {advice}"
    )
