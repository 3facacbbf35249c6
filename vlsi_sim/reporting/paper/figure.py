"""Draws a reproduction of the paper."""

import math
from itertools import cycle
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.paper import Reproduction
from vlsi_sim.analysis.paper.conclusions import Panel, PlotSeries
from vlsi_sim.analysis.paper.rows import MeasuredValue
from vlsi_sim.learners.rules import RULES
from vlsi_sim.reporting.common.style import (
    BLACK,
    BLUE,
    GREY,
    ORANGE,
    PURPLE,
    RED,
    RULE_COLOURS,
    WIDE,
    limit_log_axis,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

WIDTHS = {"gradient": 5.0, "node": 3.0}
"""Where curves of several rules may coincide, each is wider than the one drawn over it."""
STRIP_HEIGHT = 0.62
OUTCOMES = {True: "", False: " (NOT reproduced)", None: " (inconclusive)"}


def draw(result: Reproduction, figure: "Figure") -> None:
    if result.panels:
        figure.set_size_inches(WIDE)
        for index, panel in enumerate(result.panels, 1):
            _draw_panel(figure.add_subplot(1, len(result.panels), index), panel)
        _share_error_axis(figure, result.panels)
    else:
        figure.set_size_inches(WIDE[0], 1 + STRIP_HEIGHT * len(result.table))
        for index, row in enumerate(result.table, 1):
            _draw_strip(figure.add_subplot(len(result.table), 1, index), row)
    figure.suptitle(result.summary + OUTCOMES[result.holds], x=0.01, ha="left")
    _draw_legend(figure)


def _draw_panel(axes: "Axes", panel: Panel) -> None:
    others = cycle((BLUE, ORANGE, PURPLE))
    groups = dict.fromkeys(series.group for series in panel.series)
    colours = {group: RULE_COLOURS.get(group) or next(others) for group in groups}
    limit_log_axis(axes, _heights(panel))
    for series in panel.series:
        width = WIDTHS.get(series.group, 2.0) if len(groups) > 1 else 2.0
        _draw_series(axes, series, colours[series.group], width)
    axes.set(title=panel.title, xlabel=panel.x, ylabel=panel.y)
    if panel.log_x:
        _log_x(axes, np.concatenate([series.x for series in panel.series]))
    else:
        _step_x(axes)


def _heights(panel: Panel) -> np.ndarray:
    return np.concatenate([series.y for series in panel.series if series.kind != "deviation"])


def _step_x(axes: "Axes") -> None:
    from matplotlib.ticker import EngFormatter

    axes.margins(x=0)
    axes.locator_params(axis="x", nbins=5, integer=True)
    axes.xaxis.set_major_formatter(EngFormatter(sep=""))


def _log_x(axes: "Axes", values: np.ndarray) -> None:
    """Make x logarithmic, with labels that do not run into each other over a decade or two."""
    from matplotlib.ticker import LogLocator

    axes.set_xscale("log")
    if np.all(values == values.round()):
        axes.set_xticks(np.unique(values))
    else:
        axes.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    axes.xaxis.set_major_formatter("{x:g}")
    axes.set_xticks([], minor=True)


def _draw_series(axes: "Axes", series: PlotSeries, colour: str, width: float) -> None:
    x, y = series.x, series.y
    name = RULES[series.group].title if series.group in RULES else series.group
    if series.kind == "simulated":
        axes.plot(x, y, color=colour, linewidth=width, label=name)
    elif series.kind == "points":
        axes.errorbar(x, y, series.sem, fmt="o", color=colour, capsize=3, label=name)
    elif series.kind == "deviation":
        shown = np.where(y > 0, y, np.nan)
        axes.plot(x, shown, ":", color=GREY, linewidth=1, label="± one standard deviation")
    elif np.isfinite(y).any():
        axes.plot(x, y, "--", color=BLACK, linewidth=1, label="exact theory", zorder=3)


def _share_error_axis(figure: "Figure", panels: tuple[Panel, ...]) -> None:
    """Give one error axis to panels that set the same groups against the same quantity."""
    kinds = {(panel.y, *dict.fromkeys(each.group for each in panel.series)) for panel in panels}
    if len(kinds) == 1:
        for axes in figure.axes:
            limit_log_axis(axes, np.concatenate([_heights(panel) for panel in panels]))


def _draw_strip(axes: "Axes", row: MeasuredValue) -> None:
    """Draw one value as printed, exact and simulated.

    Each row has its own scale, since the differences run from a percent to a factor of five.
    """
    axes.axvline(1, color=BLACK, linestyle="--", linewidth=1, label="exact theory")
    axes.plot(row.printed / row.exact, 0, "X", color=RED, markersize=9, label="as printed")
    margin = row.margin / row.exact if math.isfinite(row.margin) else None
    label = "simulated, ± 4 standard errors"
    axes.errorbar(
        row.measured / row.exact, 0, xerr=margin, fmt="o", color=BLUE, capsize=4, label=label
    )
    reach = 1.15 * np.nanmax(np.abs([row.printed / row.exact - 1, margin or 0]))
    axes.update_datalim([(1 - reach, 0), (1 + reach, 0)])
    axes.margins(x=0.02)
    axes.set_yticks([0], [row.name])
    axes.spines["left"].set_visible(False)
    if axes.get_subplotspec().is_last_row():  # type: ignore[union-attr]
        axes.set_xlabel("as a multiple of the exact value")


def _draw_legend(figure: "Figure") -> None:
    entries = {}
    for axes in figure.axes:
        for handle, label in zip(*axes.get_legend_handles_labels(), strict=True):
            entries[label] = handle
    labels = sorted(entries, key=lambda label: label.startswith(("exact", "±")))
    handles = [entries[label] for label in labels]
    figure.legend(handles, labels, loc="outside lower center", ncols=max(len(labels), 1))
