"""Turns the measured samples of each corner into surfaces on one scale, and into a chip file."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral
from typing import Any

import numpy as np

from vlsi_sim.devices.components.surface import HIGHEST_DEGREE, MEASURED, Surface, bilinear_part
from vlsi_sim.devices.units.full_scale import SIGNAL_UNITS
from vlsi_sim.devices.units.quantities import rounded
from vlsi_sim.errors import InputError, brief, plural
from vlsi_sim.fitting.chip_file import Fit, checked, chip_toml, written
from vlsi_sim.fitting.surface import series
from vlsi_sim.fitting.surface.doubts import about_the_samples, about_the_zeros
from vlsi_sim.fitting.surface.measures import Axes, CornerFit, in_words
from vlsi_sim.fitting.surface.series import Grid, UndeterminedError
from vlsi_sim.study.editing import inline_toml, with_changes
from vlsi_sim.support.statistics import Array

PATH = "chip.synapse.surface"
NOMINAL = "nominal"
"""The name of the only corner, where none is named."""
LEAST_GAIN = 0.05
"""The share of full scale that weight × input must make up, for the cell to be a multiplier."""
LEAST_STATED = 1e-6
"""The least error that is stated, as a share of full scale. Simulators are no finer."""
_LEAST_TOLERANCE = 1e-5
_GRIDS_TO_CHOOSE_ON = 20


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SurfaceFit(Fit):
    """A multiplier's surface at each corner. The first corner is the nominal one."""

    surfaces: dict[str, Surface]
    corners: tuple[CornerFit, ...]
    axes: Axes
    measured: dict[str, Sequence[Grid]]

    reporter = "fitting.surface"
    keys = ("samples", "degree", "fit_error", "worst_error", "output_scale", "corners")

    @property
    def surface(self) -> Surface:
        """The nominal corner's surface."""
        return next(iter(self.surfaces.values()))

    @property
    def samples(self) -> int:
        """The cells that were measured, at the nominal corner."""
        return sum(len(grid.samples) for grid in next(iter(self.measured.values())))

    @property
    def degree(self) -> int:
        """The degree of the fitted series."""
        return self.surface.degree

    @property
    def fit_error(self) -> float:
        """The rms error at unseen points, as a share of full scale, in the worst corner."""
        return max(corner.fit_error for corner in self.corners)

    @property
    def worst_error(self) -> float:
        """The largest error at any one point, as a share of full scale."""
        return max(corner.worst_error for corner in self.corners)

    @property
    def output_scale(self) -> float:
        """The output that a product of 1 stands for."""
        return self.surface.output_scale or 1.0

    @property
    def toml(self) -> str:
        corners = {
            inline_toml(name): with_changes({}, _settings(surface))
            for name, surface in self.surfaces.items()
        }
        return f"{super().toml}\n{chip_toml({'sweep': {'corners': corners}}, ())}"


def check_degree(degree: object) -> None:
    if degree is not None and not (
        isinstance(degree, Integral) and 1 <= int(degree) <= HIGHEST_DEGREE
    ):
        raise InputError(f"degree = {brief(degree)}: must be from 1 to {HIGHEST_DEGREE}")


def fit_corners(
    measured: Mapping[str, Sequence[Grid]],
    axes: Axes,
    source: str,
    degree: int | None,
    extra: Mapping[str, Any] | None,
    doubts: Sequence[str] = (),
    libraries: Mapping[str, str] | None = None,
) -> SurfaceFit:
    """The surfaces of all corners, with the user's `extra` settings. The caller warns."""
    swings = {name: _full_scale(grids, source, name) for name, grids in measured.items()}
    try:
        degree = degree or max(
            series.best_degree(grids[:_GRIDS_TO_CHOOSE_ON], swings[name])
            for name, grids in measured.items()
        )
        misses = {name: series.held_out_misses(grids, degree) for name, grids in measured.items()}
    except UndeterminedError:
        least = degree or 1
        raise InputError(
            f"{source}: has too few points for degree {least}. Every sample needs a grid of at "
            f"least {_lines_for(least)} weights by as many inputs, so that some can be held out"
        ) from None
    cells = {name: series.fitted(grids, degree) for name, grids in measured.items()}
    scale = _scale(next(iter(cells.values())), next(iter(swings.values())), source)
    surfaces, corners = {}, []
    for name, swing in swings.items():
        tolerance = max(series.rms(misses[name]) / 4, _LEAST_TOLERANCE * swing) / abs(scale)
        origin = source if name == NOMINAL else f"{source}, corner {name}"
        miss = round(series.rms(misses[name]) / abs(scale), 5)  # Less is a simulator's tolerance.
        labels = {"source": origin, "library": (libraries or {}).get(name, "")}
        surfaces[name] = surface_of(cells[name], scale, tolerance, fit_error=miss, **labels)
        corners.append(_judged(name, surfaces[name], cells[name], misses[name], swing))
    nominal = next(iter(surfaces.values()))
    zeros = about_the_zeros(np.array(nominal.mean), axes)
    return SurfaceFit(
        fitted=checked(_scales(axes, scale) | _settings(nominal), extra),
        remarks=tuple(_remarks(nominal, corners, axes, len(next(iter(cells.values()))))),
        warnings=(*doubts, *zeros, *about_the_samples(corners, cells)),
        surfaces=surfaces,
        corners=tuple(corners),
        axes=axes,
        measured=dict(measured),
    )


def surface_of(cells: Array, scale: float, tolerance: float, **fields: Any) -> Surface:
    """A surface from coefficients in the output's unit. `tolerance` is normalised."""
    mean, components, scores = series.compressed(cells / scale, tolerance)
    return Surface(
        mean=mean.tolist(),
        components=components.tolist(),
        samples=scores.tolist() if len(components) else (),
        output_scale=scale,
        **fields,
    )


def _lines_for(degree: int) -> int:
    enough = range(degree + series.SPARE_LINES, 99)
    return next(n for n in enough if n + (2 - n) // series.FOLDS > degree)


def _full_scale(grids: Sequence[Grid], source: str, corner: str) -> float:
    swings = [np.ptp(grid.output.mean(axis=0)) / 2 for grid in grids]
    swing = float(np.average(swings, weights=[len(grid.samples) for grid in grids]))
    if not swing > 1e-9 * max(np.abs(grid.output).max() for grid in grids):
        raise InputError(
            f"{source}: the output is the same at every point of corner '{corner}'. Check the "
            "cell's bias, and that the weight, input and output are the right ones, in that order"
        )
    return swing


def _scale(cells: Array, full_scale: float, source: str) -> float:
    """The best bilinear gain of the mean cell, as the chip file spells it."""
    gain = rounded(float(bilinear_part(cells.mean(axis=0))[1, 1]), 6)
    if abs(gain) < LEAST_GAIN * full_scale:
        raise InputError(
            f"{source}: the output hardly follows weight × input, which makes up only "
            f"{abs(gain) / full_scale:.2%} of its swing. Check the cell's bias, and that the "
            "weight, input and output are the right ones, in that order"
        )
    return gain


def _judged(name: str, surface: Surface, cells: Array, misses: Array, swing: float) -> CornerFit:
    scale, mean = surface.output_scale or 1.0, cells.mean(axis=0)
    lost = surface.coefficients() * scale - cells
    points = np.linspace(-1, 1, 2 * surface.degree + 1)
    worst = np.abs(misses).max() + np.abs(series.values_of(lost, points, points)).max()
    return CornerFit(
        name=name,
        full_scale=swing,
        gain=float(bilinear_part(mean)[1, 1] / scale),
        nonlinearity=series.surface_rms(mean - bilinear_part(mean)) / swing,
        mismatch=series.surface_rms(cells - mean) / swing if surface.samples else 0.0,
        fit_error=float(np.hypot(series.rms(misses), series.surface_rms(lost)) / swing),
        worst_error=float(worst / swing),
        components=len(surface.components),
    )


def _settings(surface: Surface) -> dict[str, Any]:
    fields = surface.model_dump(mode="json")
    return {f"{PATH}.{name}": fields[name] for name in MEASURED if fields[name] != ""}


def _scales(axes: Axes, scale: float) -> dict[str, Any]:
    sizes = {
        "driver": (axes.input.half, axes.input.unit),
        "neuron": (abs(scale), axes.output_unit),
        "synapse": (axes.weight.half, axes.weight.unit),
    }
    units = {
        f"chip.{block}.unit": written(size, unit)
        for block, (size, unit) in sizes.items()
        if unit in SIGNAL_UNITS
    }
    return units | {"chip.synapse.range": 1}


def _remarks(surface: Surface, corners: list[CornerFit], axes: Axes, count: int) -> Iterator[str]:
    scale, unit = surface.output_scale or 1.0, axes.output_unit
    error = max(corners[0].fit_error, LEAST_STATED)
    yield (
        f"A synapse from {plural(count, 'sample')} of {surface.source}. Its series has degree "
        f"{surface.degree}, and misses unseen points by {error:.4%} of full scale."
    )
    yield (
        f"Weights from −1 to 1 stand for {axes.weight}, and inputs from −1 to 1 for {axes.input}. "
        f"A product of 1 is an output of {in_words(scale, unit)}."
    )
    if surface.samples:
        yield (
            "Each cell of a die is drawn from these samples, with tails that go on beyond them. A "
            f"yield's interval counts that there are only {count:,}."
        )
