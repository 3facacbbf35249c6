"""How dies that were never trained differ, since they have no curve to show."""

from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.prediction import Prediction
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.settings import headline
from vlsi_sim.reporting.common.style import BLACK, BLUE, GREEN, WIDE
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw_untrained(figure: "Figure", measured: Simulation, predicted: Prediction | None) -> None:
    study, has_classes = measured.study, measured.accuracy is not None
    axes = figure.add_subplot(1, 1 + has_classes, 1)
    _draw_spread(axes, measured.die_residuals, study.error_limit, "error of a die")
    if predicted is not None and predicted.exact:
        axes.axvline(predicted.residual, color=BLACK, linestyle="--", label="mean by exact theory")
    axes.set_title(f"{headline(study)}\n{plural(measured.dies, 'die')}")
    if axes.get_legend_handles_labels()[0]:
        axes.legend()
    if has_classes:
        figure.set_size_inches(WIDE)
        least = study.spec.accuracy and 100 * study.spec.accuracy
        right = figure.add_subplot(1, 2, 2)
        _draw_spread(right, 100 * measured.die_accuracies, least, "accuracy of a die, %")


def _draw_spread(axes: "Axes", values: Array, limit: float | None, name: str) -> None:
    """Draw the dies' values as a cumulative share, which needs no bins and suits any number."""
    if len(finite := values[np.isfinite(values)]):
        shares = np.arange(len(finite) + 1) / len(values) * 100
        axes.step(np.sort([finite.min(), *finite]), shares, where="post", color=BLUE, linewidth=1.8)
    if limit is not None:
        axes.axvline(limit, color=GREEN, linestyle=":", label="specification")
    axes.set(xlabel=name, ylabel="dies at or below, %", ylim=(0, 102))
