"""A sweep's residual over two axes, as a map."""

from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import ListedColormap, LogNorm, Normalize
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.patheffects import withStroke

from vlsi_sim.analysis.sweeping.result import SweepResult
from vlsi_sim.reporting.common.style import BLACK, RED
from vlsi_sim.reporting.sweeping.axes import SETTLED, Positions, instability
from vlsi_sim.reporting.sweeping.curves import Keys, crossings, shown_range, spec_limit
from vlsi_sim.support.statistics import Array

FAILED, UNKNOWN = "#F6DCCB", "#DDDDDD"
_HALO = [withStroke(linewidth=3.5, foreground="white")]


def colour_scale(data: SweepResult) -> Normalize:
    """The one colour scale of all panels."""
    low, high = shown_range(data)
    return LogNorm(low / 1.01, high * 1.01) if low > 0 else Normalize(low, high)


def draw_map(axes: Axes, data: SweepResult, norm: Normalize) -> Keys:
    data = data.transpose(*reversed(data.dimensions))
    y, x = (Positions(data[name]) for name in data.dimensions)
    x.apply(axes, "x")
    y.apply(axes, "y")
    axes.grid(visible=False)
    residual = data["residual"].to_numpy()
    keys: Keys = {}
    shown = np.ma.masked_invalid(np.maximum(residual, norm.vmin or 0))
    edges = x.edges(), y.edges()
    axes.pcolormesh(*edges, shown, norm=norm, cmap=colormaps["viridis"], rasterized=True)
    if data.theory_only:
        blanks = {"unstable": (np.isinf(residual), FAILED)}
        blanks["no exact theory"] = (np.isnan(residual), UNKNOWN)
    else:
        blanks = {"dies diverged": (data["diverged"].to_numpy() > 0, FAILED)}
        keys |= _mark_unsettled(axes, x, y, data)
    for meaning, (flags, colour) in blanks.items():
        if flags.any():
            cells = np.ma.masked_equal(flags.astype(float), 0)
            axes.pcolormesh(*edges, cells, cmap=ListedColormap([colour]), rasterized=True)
            keys[meaning] = Patch(color=colour)
    keys |= _draw_boundary(axes, x, y, data)
    if (limit := spec_limit(data)) is not None:
        is_log = isinstance(norm, LogNorm) and limit > 0
        excess = np.log(np.clip(residual, 1e-300, 1e300) / limit) if is_log else residual - limit
        excess[~np.isfinite(residual)] = np.nan
        keys |= _contour(axes, x, y, excess, "specification", BLACK, "-.")
    axes.set(xlim=edges[0][[0, -1]], ylim=edges[1][[0, -1]])
    return keys


def _mark_unsettled(axes: Axes, x: Positions, y: Positions, data: SweepResult) -> Keys:
    rows, columns = np.nonzero(~data["status"].isin([*SETTLED, "diverged"]).to_numpy())
    if not len(rows):
        return {}
    look: dict[str, Any] = {"color": BLACK, "markerfacecolor": "white", "markersize": 4}
    (marks,) = axes.plot(x.positions[columns], y.positions[rows], "o", **look)
    return {"not settled, or did not learn": marks}


def _draw_boundary(axes: Axes, x: Positions, y: Positions, data: SweepResult) -> Keys:
    meaning, excess = "stability boundary, by theory", instability(data)
    is_crossed = (excess >= 0).any() and (excess < 0).any()
    if not ("learner.eta" in data.dimensions and is_crossed and x.is_numeric and y.is_numeric):
        return _contour(axes, x, y, excess, meaning, RED, "--")
    # Along η the bound is known exactly, and needs no interpolation.
    bound = data["eta_max"].isel({"learner.eta": 0}).to_numpy()
    line = (bound, y.positions) if x.name == "learner.eta" else (x.positions, bound)
    return {meaning: axes.plot(*line, "--", color=RED, path_effects=_HALO)[0]}


def _contour(
    axes: Axes, x: Positions, y: Positions, excess: Array, meaning: str, colour: str, dashes: Any
) -> Keys:
    """Where `excess` passes 0, interpolated in the measure in which the axes are even."""
    if not ((excess > 0).any() and (excess < 0).any()):
        return {}
    if not x.is_numeric:
        return _by_column(axes, x, y, excess, meaning, colour, dashes)
    frame = axes.transLimits + axes.transAxes
    look: dict[str, Any] = {"colors": colour, "linestyles": dashes, "transform": frame}
    lines = axes.contour(x.even, y.even, np.ma.masked_invalid(excess), [0.0], **look)
    lines.set_path_effects(list(_HALO))
    return {meaning: Line2D([], [], color=colour, linestyle=dashes)}


def _by_column(
    axes: Axes, x: Positions, y: Positions, excess: Array, meaning: str, colour: str, dashes: Any
) -> Keys:
    """Mark the boundary in each column, since nothing lies between two names such as corners."""
    if not y.is_numeric:
        rows, columns = np.nonzero(excess > 0)
        (marks,) = axes.plot(columns, rows, "x", color=colour, path_effects=_HALO)
        return {f"beyond the {meaning}": marks}
    for column, own in zip(x.positions, excess.T, strict=True):
        for _, where in crossings(y, own):
            ends = [column - 0.45, column + 0.45]
            axes.plot(ends, [where, where], color=colour, linestyle=dashes, path_effects=_HALO)
    return {meaning: Line2D([], [], color=colour, linestyle=dashes)}
