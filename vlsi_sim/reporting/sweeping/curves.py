"""A sweep's residual along one axis, with a curve for each value of a named one."""

import json
from collections.abc import Iterator
from typing import Any

import numpy as np
import xarray as xr
from matplotlib.axes import Axes
from matplotlib.lines import Line2D

from vlsi_sim.analysis.sweeping.result import SweepResult
from vlsi_sim.devices.schema.component import ABSENT
from vlsi_sim.reporting.common import style
from vlsi_sim.reporting.common.style import BLACK, BLUE, GREY, RED, limit_log_axis
from vlsi_sim.reporting.common.volts import add_rms_axis
from vlsi_sim.reporting.sweeping.axes import SETTLED, Positions, common_study, instability, place

COLOURS = (BLUE, style.ORANGE, style.GREEN, RED, style.PURPLE, "#56B4E9", BLACK, GREY)
DECADES = 12
"""The most that a plot spans, since an ideal chip's residual is rounding, or 0."""
TOP, BOTTOM = 0.97, 0.03

Keys = dict[str, Any]
"""The legend: what each kind of mark looks like, by its meaning."""


def draw_curves(axes: Axes, data: SweepResult, whole: SweepResult) -> Keys:
    *named, along = data.dimensions
    scale, keys = Positions(data[along]), {}
    floor, limit = shown_range(whole)[0], spec_limit(whole)
    limit_log_axis(axes, np.array([*shown_range(whole), limit], float))
    scale.apply(axes, "x")
    axes.set_ylabel(whole._judged_by)
    marks: Keys = {}
    for index, value in enumerate(data[named[0]].to_numpy() if named else [None]):
        part = data.sel({named[0]: value}) if named else data
        pen = _Pen(axes, scale, COLOURS[index], index, marks)
        _draw_theory(pen, part, floor)
        if not data.theory_only:
            _draw_measured(pen, part, floor)
        if named:
            keys[place(data, {named[0]: value})] = Line2D([], [], color=pen.colour, linewidth=5)
    if limit is not None:
        marks["specification"] = axes.axhline(limit, color=GREY, linestyle="-.", linewidth=1)
    if not scale.is_numeric:
        axes.set_xlim(-0.5, len(scale.positions) - 0.5)
    if (study := common_study(whole)) is not None:
        add_rms_axis(axes, study)
    return keys | marks


def shown_range(data: SweepResult) -> tuple[float, float]:
    values = np.append(data["residual"], data["predicted_residual"])
    values = values[np.isfinite(values)]
    if (values < 0).any():  # A plant's costs.
        return values.min(), values.max()
    if not len(values := values[values > 0]):
        return 1e-3, 1.0
    return max(values.min(), min(values.max(), 1) / 10**DECADES), values.max()


def spec_limit(data: SweepResult) -> float | None:
    """The most error that `[spec]` allows, unless the sweep changes that."""
    written = json.loads(data.attrs["study_as_written"])
    sweep, spec = written.get("sweep", {}), written.get("spec", {})
    paths = [path for table in (sweep, *sweep.get("corners", {}).values()) for path in table]
    if {"spec", "spec.error", "spec.rms"} & {*paths}:
        return None
    if spec.get("rms", ABSENT) != ABSENT:
        study = common_study(data)
        return study.error_limit if study else None
    return spec["error"] if isinstance(spec.get("error"), float) else None


class _Pen:
    """A pen in one curve's colour, which notes in the legend each kind of mark that it made."""

    def __init__(self, axes: Axes, scale: Positions, colour: str, lane: int, keys: Keys) -> None:
        self.axes, self.scale, self.colour, self._lane, self._keys = axes, scale, colour, lane, keys

    def note(self, meaning: str, look: dict[str, Any]) -> None:
        self._keys[meaning] = Line2D([], [], color=BLACK, **look)

    def line(self, meaning: str, values: Any, **look: Any) -> None:
        if np.isfinite(values).any():
            self.axes.plot(self.scale.positions, values, color=self.colour, **look)
            self.note(meaning, look)

    def at_edge(self, meaning: str, flags: Any, height: float, marker: str) -> None:
        """Mark at the panel's edge the points that have no place on the scale."""
        if flags.any():
            where, look = self.scale.positions[flags], {"marker": marker, "linestyle": "none"}
            heights = np.full(len(where), height + 0.025 * self._lane * np.sign(0.5 - height))
            frame = self.axes.get_xaxis_transform()
            self.axes.plot(where, heights, color=self.colour, transform=frame, **look)  # type: ignore[arg-type]
            self.note(meaning, look)


def _draw_theory(pen: _Pen, data: xr.Dataset, floor: float) -> None:
    predicted, unstable = data["predicted_residual"].to_numpy(), (data["stable"] == 0).to_numpy()
    shown = np.where(np.isfinite(predicted) & (predicted >= floor), predicted, np.nan)
    is_line = pen.scale.is_numeric and np.isfinite(shown).sum() > 1
    look = {} if is_line else {"marker": "_", "markersize": 22, "linestyle": "none"}
    pen.line("exact theory", shown, **look)
    if "diverged" not in data:
        pen.at_edge("0, or below the scale", predicted < floor, BOTTOM, "v")
        pen.at_edge("no exact theory", ~data["exact"].to_numpy(), BOTTOM, ".")
    if not pen.scale.is_numeric:
        pen.at_edge("unstable by theory", unstable, TOP - 0.04, "^")
        return
    bounds = list(_boundaries(pen.scale, data))
    for bound in bounds:
        pen.axes.axvline(bound, color=pen.colour, linestyle="--", linewidth=1.2)
        pen.note("stability boundary", {"linestyle": "--"})
    # The shading runs from each boundary across the unstable points beside it.
    x = np.append(pen.scale.positions, bounds)
    order, flags = np.argsort(x), np.append(unstable, np.ones(len(bounds), bool))
    if unstable.any():
        frame = pen.axes.get_xaxis_transform()
        tint: dict[str, Any] = {"color": pen.colour, "alpha": 0.08, "lw": 0, "transform": frame}
        pen.axes.fill_between(x[order], 0, 1, where=flags[order].tolist(), **tint)
        pen.note("unstable by theory", {"linewidth": 8, "alpha": 0.15})


def _boundaries(scale: Positions, data: xr.Dataset) -> Iterator[float]:
    """Where stability ends: exact along η, and otherwise interpolated between two points."""
    for index, between in crossings(scale, instability(data)):
        yield float(data["eta_max"][index]) if scale.name == "learner.eta" else between


def crossings(scale: Positions, excess: Any) -> Iterator[tuple[int, float]]:
    """Each point after which `excess` passes 0, and where between it and the next."""
    for index in np.flatnonzero(np.isfinite(np.diff(excess)) & np.diff(excess >= 0)):
        share = excess[index] / (excess[index] - excess[index + 1])
        between = scale.even[index] + share * (scale.even[index + 1] - scale.even[index])
        yield int(index), float(scale.position(between))


def _draw_measured(pen: _Pen, data: xr.Dataset, floor: float) -> None:
    residual, settled = data["residual"].to_numpy(), data["status"].isin(SETTLED).to_numpy()
    shown = np.where(np.isfinite(residual) & (residual >= floor), residual, np.nan)
    errors, dot = data["residual_sem"].to_numpy(), {"marker": "o", "linestyle": "none"}
    pen.axes.errorbar(pen.scale.positions, shown, errors, fmt="none", color=pen.colour, capsize=3)
    pen.line("measured ± standard error", np.where(settled, shown, np.nan), **dot)
    hollow = dot | {"markerfacecolor": "white"}
    pen.line("not settled, or did not learn", np.where(settled, np.nan, shown), **hollow)
    pen.at_edge("0, or below the scale", residual < floor, BOTTOM, "v")
    pen.at_edge("dies diverged", data["diverged"].to_numpy() > 0, TOP, "x")
