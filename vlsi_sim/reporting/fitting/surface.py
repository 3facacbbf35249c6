"""Presents a multiplier's surface."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from vlsi_sim.errors import plural
from vlsi_sim.fitting.surface.fit import LEAST_STATED, SurfaceFit
from vlsi_sim.fitting.surface.series import basis_of, values_of
from vlsi_sim.reporting.common.layout import Row, number, page, paragraph, table
from vlsi_sim.reporting.common.style import literal
from vlsi_sim.reporting.fitting.units import axis_unit, sized
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

SIZE = (12.5, 3.9)
CURVES = 5
MOST_GRIDS = 20


def describe(result: SurfaceFit) -> str:
    answer = (
        f"A series of degree {result.degree} fits {plural(result.samples, 'sample')} of the cell "
        f"to {_share(result.fit_error)} of full scale, at points that it did not see. Its worst "
        f"point is off by {_share(result.worst_error)}."
    )
    key = "The last three are rms values, as shares of each corner's full scale."
    return page(
        paragraph(answer), table(_rows(result)), paragraph(" ".join([key, *result.remarks[1:]]))
    )


def _share(value: float) -> str:
    if 0 < value < LEAST_STATED:
        return f"under {LEAST_STATED:.4%}"
    return f"{100 * value:.2g}%" if value < 0.1 else f"{value:.0%}"


def _rows(result: SurfaceFit) -> Iterator[Row]:
    yield "corner", "full scale", "gain", "nonlinearity", "mismatch", "fit error"
    for corner in result.corners:
        shares = map(_share, (corner.nonlinearity, corner.mismatch, corner.fit_error))
        swing = f"±{sized(corner.full_scale, result.axes.output_unit, 3)}"
        yield corner.name, swing, number(corner.gain, 3), *shares


def draw(result: SurfaceFit, figure: "Figure") -> None:
    figure.set_size_inches(SIZE)
    curves, left_over, spread = figure.subplots(1, 3)
    cells = result.surface.coefficients() * result.output_scale
    nominal, points = result.corners[0], np.linspace(-1, 1, 61)
    _draw_curves(result, curves, cells, points)

    grids = result.measured[nominal.name][:MOST_GRIDS]
    misses = []
    for grid in grids:
        own = cells[list(grid.samples)] if len(cells) > 1 else cells
        basis = basis_of(grid, result.degree)
        misses.append(np.sqrt(np.mean((own.reshape(len(own), -1) @ basis.T - grid.output) ** 2, 0)))
    at = [np.concatenate([getattr(grid, name) for grid in grids]) for name in ("weight", "input")]
    colours = 100 * np.concatenate(misses) / nominal.full_scale
    dots = left_over.scatter(
        *_physical(result, left_over, *at), c=colours, s=40, marker="s", vmin=0
    )
    left_over.set_title(f"Left over by degree {result.degree}")

    deviations = 100 * values_of(cells, points, points).std(axis=0).T / nominal.full_scale
    mesh = spread.pcolormesh(*_physical(result, spread, points, points), deviations, vmin=0)
    spread.set_title(f"Spread of {plural(result.samples, 'sample')}")
    for axes, shown in ((left_over, dots), (spread, mesh)):
        axes.grid(False)
        figure.colorbar(shown, ax=axes, label="rms, % of full scale")


def _draw_curves(result: SurfaceFit, axes: "Axes", cells: Array, points: Array) -> None:
    inputs = np.linspace(1, -1, CURVES)
    values = values_of(cells, points, inputs)
    size, label = axis_unit(values, result.axes.output_unit, "output")
    weights, _ = _physical(result, axes, points, points)
    mean, deviation = values.mean(axis=0).T / size, values.std(axis=0).T / size
    for k, each in enumerate(inputs):
        name = sized(round(result.axes.input.at(each), 15), result.axes.input.unit, 3)
        axes.plot(weights, mean[k], color=f"C{k}", label=literal(name))
        band = mean[k] - 2 * deviation[k], mean[k] + 2 * deviation[k]
        axes.fill_between(weights, *band, color=f"C{k}", alpha=0.25, linewidth=0)
    axes.legend(title="input", loc="upper center", ncols=2, fontsize=8, columnspacing=1)
    axes.margins(y=0.2)
    axes.set(ylabel=label, title=literal(f"The {result.corners[0].name} cell, ± 2σ"))


def _physical(result: SurfaceFit, axes: "Axes", weights: Array, inputs: Array) -> tuple[Any, Any]:
    """Weights and inputs in their own units, with which it labels the axes."""
    spans = {"weight": result.axes.weight, "input": result.axes.input}
    (x, x_label), (y, y_label) = (axis_unit(np.array(s[:2]), s.unit, n) for n, s in spans.items())
    axes.set(xlabel=x_label, ylabel=y_label)
    return spans["weight"].at(weights) / x, spans["input"].at(inputs) / y
