"""A surface from any simulator's table of run, weight, input and output."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.errors import InputError, brief, plural, printable
from vlsi_sim.fitting.surface.fit import NOMINAL, SurfaceFit, check_degree, fit_corners
from vlsi_sim.fitting.surface.measures import Axes, Span
from vlsi_sim.fitting.surface.series import Grid
from vlsi_sim.support.outputs import remembering_inputs
from vlsi_sim.support.statistics import Array
from vlsi_sim.tables import Column, Numbers, Table, TableOptions, read_table
from vlsi_sim.tables.conditions import is_named_as_a_corner
from vlsi_sim.tables.runs import at_run_starts, run_starts, where_option

ROLES = ("run", "weight", "input", "output")
LEAST_COVERED = 0.9
"""The share of each span that every run must cover, so that no series is extrapolated far."""


@remembering_inputs
def fit_surface(
    file: str | Path,
    *,
    columns: Mapping[str, str | int | None] | None = None,
    degree: int | None = None,
    changes: Mapping[str, Any] | None = None,
    **table: Any,
) -> SurfaceFit:
    """Fit a multiplier's surface to a Monte Carlo table with one point a row.

    Parameters
    ----------
    file
        With the columns run, weight, input and output, and perhaps corner. The least and the
        greatest weight become −1 and 1, and so do the inputs.
    columns
        The name or number of each of those that the file calls something else.
    degree
        Of the series. By default the lowest that is good on held-out points.
    changes
        More settings for the chip file, by dotted path.
    **table
        For a file that is ambiguous, as in `fit_samples`.

    Returns
    -------
    SurfaceFit
        Its `save` writes a file for `chip.base` and `sweep.corners`.

    Examples
    --------
    >>> import numpy as np
    >>> run, w, x = np.mgrid[1:9, -1:1:7j, -1:1:7j].reshape(3, -1)
    >>> rows = np.c_[run, w, x, (1 + run / 100) * w * np.tanh(x)]
    >>> np.savetxt("cell.csv", rows, delimiter=",", header="run,weight,input,out", comments="")
    >>> fit = vs.fit_surface("cell.csv", columns={"output": "out"})
    >>> fit.samples
    8
    """
    check_degree(degree)
    options = TableOptions(**table)
    found = _columns(read_table(file, options), columns or {}, options)
    weight, inputs, output = (found[role].numbers() for role in ROLES[1:])
    rows = _rows(found, [weight, inputs, output])
    used = [row for runs in rows.values() for each in runs.values() for row in each]
    spans = [
        _span(found[role], each, used) for role, each in (("weight", weight), ("input", inputs))
    ]
    points = np.array(
        [
            (each.values - span.at(0)) / span.half
            for each, span in zip((weight, inputs), spans, strict=True)
        ]
    )
    _check_runs(rows, points, str(file), options)
    order = list(next(iter(rows.values())))
    measured = {
        corner: _grids([runs[run] for run in order], points, output.values)
        for corner, runs in rows.items()
    }
    for grid, *others in measured.values():
        if len(order) > 1 and not others and not np.ptp(grid.output, axis=0).any():
            raise InputError(
                f"{file}: all {len(order):,} runs are equal, so mismatch is off. Switch it on, or "
                f"fit one run with {where_option(found['run'], order[0])}"
            )
    axes, doubts = Axes(spans[0], spans[1], output.unit), _failures(found["output"], output, used)
    result = fit_corners(measured, axes, Path(file).name, degree, changes, doubts)
    result._announce()
    return result


def _naming(role: str, name: str, options: TableOptions) -> str:
    """The option that names a role's column."""
    return options.either(options.spell(role, name), f"columns = { {role: name} }")


def _columns(
    table: Table, given: Mapping[str, str | int | None], options: TableOptions
) -> dict[str, Column]:
    if unknown := given.keys() - {*ROLES, "corner"}:
        raise InputError(f"columns: {brief(unknown)} is none of {', '.join(ROLES)} and corner")
    names = {column.name.lower() for column in table.columns}
    is_bare = names == {""} and len(table.columns) == len(ROLES)
    keys = {role: given.get(role) or (k if is_bare else role) for k, role in enumerate(ROLES, 1)}
    if given.get("corner") or "corner" in names:
        keys["corner"] = given.get("corner") or "corner"
    found = {}
    for role, key in keys.items():
        try:
            found[role] = table.column(key)
        except InputError as error:
            advice = f"Name the {role}'s column with {_naming(role, 'NAME', options)}"
            raise InputError(f"{error}. {advice}") from None
    if not given.get("run") and found["run"].role == "run":
        found["run"] = _sample_column(table, found, options)
    if len({column.number for column in found.values()}) < len(found):
        raise InputError(f"{table.source}: {', '.join(found)} must each be a column of its own")
    table.check_lengths(list(found.values()))
    return found


def _sample_column(table: Table, found: dict[str, Column], options: TableOptions) -> Column:
    """What tells the samples apart. Where the weight or input is stepped, each has many steps."""
    starts = run_starts(table)
    axes = [found[role].numbers().values for role in ("weight", "input")]
    if not any(np.array_equal(axis, at_run_starts(axis, starts)) for axis in axes):
        return found["run"]
    used = {column.number for column in found.values()}
    settings = [c for c in table.columns if c.role == "setting" and c.number not in used]
    stepped = [column for column in settings if len(set(column.cells)) > 1]
    if len(stepped) == 1 and not is_named_as_a_corner(stepped[0]):
        return stepped[0]
    name = max(stepped, key=lambda column: len(set(column.cells))).name if stepped else "NAME"
    raise InputError(
        f"{table.source}: each step holds one weight or input, so a sample is several steps. Name "
        f"the column that counts the Monte Carlo runs, as in {_naming('run', name, options)}"
    )


def _rows(found: dict[str, Column], numbers: list[Numbers]) -> dict[str, dict[str, list[int]]]:
    """The rows that have an output, by corner and run."""
    rows: dict[str, dict[str, list[int]]] = defaultdict(dict)
    labels = [found[role] for role in ("run", "corner") if role in found]
    for row, run in enumerate(found["run"].cells):
        if all(each.empty[row] for each in numbers):
            continue
        lacking = [column for column in labels if not column.cells[row]]
        lacking += [
            found[role]
            for role, each in zip(ROLES[1:3], numbers, strict=False)
            if np.isnan(each.values[row])
        ]
        if lacking:
            raise InputError(f"{lacking[0].where(row)}: has no value, and every point needs one")
        corner = printable(found["corner"].cells[row]) if "corner" in found else NOMINAL
        of_run = rows[corner].setdefault(run, [])
        if not np.isnan(numbers[2].values[row]):
            of_run.append(row)
    return rows


def _span(column: Column, numbers: Numbers, used: list[int]) -> Span:
    values = numbers.values[used]
    if not len(values) or not np.ptp(values):
        raise InputError(f"{column.source}: {column.label} must be swept, with an output at each")
    return Span(float(values.min()), float(values.max()), numbers.unit)


def _check_runs(
    rows: dict[str, dict[str, list[int]]], points: Array, source: str, options: TableOptions
) -> None:
    first, *_ = rows
    for corner, runs in rows.items():
        if odd := runs.keys() ^ rows[first].keys():
            raise InputError(
                f"{source}: run {min(odd)} is in only one of the corners '{first}' and '{corner}'. "
                "Each run must be the same transistors in every corner"
            )
        for run, own in runs.items():
            name = f"{source}: run {run}" + f" of corner '{corner}'" * (corner != NOMINAL)
            if not own or np.ptp(points[:, own], axis=1).min() < 2 * LEAST_COVERED:
                raise InputError(
                    f"{name} covers only part of the weights and inputs, with "
                    f"{plural(len(own), 'output')}. Complete it, or remove it"
                )
            if np.unique(points[:, own], axis=1).shape[1] < len(own):
                raise InputError(
                    f"{name} has the same weight and input more than once. If the table holds "
                    f"several corners, name their column with {_naming('corner', 'NAME', options)}"
                )


def _grids(runs: Sequence[list[int]], points: Array, outputs: Array) -> list[Grid]:
    """One grid for all runs with the same points, in whatever order their rows came."""
    ordered = [np.array(rows)[np.lexsort(points[:, rows])] for rows in runs]
    groups: dict[bytes, list[int]] = defaultdict(list)
    for sample, rows in enumerate(ordered):
        groups[points[:, rows].tobytes()].append(sample)
    grids = []
    for samples in groups.values():
        weight, inputs = points[:, ordered[samples[0]]]
        grids.append(
            Grid(samples, weight, inputs, outputs[np.array([ordered[k] for k in samples])])
        )
    return grids


def _failures(column: Column, output: Numbers, used: list[int]) -> list[str]:
    failed = [
        row
        for row in np.flatnonzero(np.isnan(output.values))
        if row < max(used) or output.failed[row]
    ]
    if not failed:
        return []
    return [
        f"{column.where(int(failed[0]))}: has no output. {plural(len(failed), 'point')} left out"
    ]
