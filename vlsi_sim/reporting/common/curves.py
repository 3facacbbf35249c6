"""Learning curves, measured and predicted."""

from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.prediction import Prediction
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.diagnostics import draw_drops
from vlsi_sim.reporting.common.layout import number
from vlsi_sim.reporting.common.settings import both_forms, headline
from vlsi_sim.reporting.common.style import (
    BLACK,
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    RED,
    WIDE,
    add_legend,
    limit_log_axis,
    literal,
)
from vlsi_sim.reporting.common.volts import add_rms_axis
from vlsi_sim.runs.checkpoints import Steps
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.study import Study
from vlsi_sim.study.route import route_of
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_DIVERGED_CURVES = 10


def draw_run(figure: "Figure", measured: Simulation, predicted: Prediction | None = None) -> None:
    """The error, and beside it the accuracy where there are classes, and any IR drop."""
    if not measured.steps:
        _draw_untrained(figure, measured, predicted)
        return
    has_classes = measured.accuracy is not None
    axes = figure.add_subplot(1, 1 + has_classes, 1)
    _draw_measured(axes, measured)
    if predicted is not None and predicted.solved.available:
        draw_predicted(axes, predicted, measured.step)
    if measured.worst_stretch:
        axes.axvspan(*measured.worst_stretch, color=ORANGE, alpha=0.25, lw=0, label="worst stretch")
    if measured.moved is not None and (survived := measured.trained.survived).any():
        name = literal(f"frozen at {', '.join(measured.study.others)}")
        axes.axhline(measured.judged("moved")[0][survived].mean(), color=ORANGE, label=name)
    label(axes, measured.study, f": {measured.status}")
    if has_classes:
        figure.set_size_inches(WIDE)
        _draw_accuracy(figure.add_subplot(1, 2, 2), measured)
    draw_drops(figure, measured)


def draw_predicted(axes: "Axes", predicted: Prediction, steps: Steps) -> None:
    predicted = predicted.reference_chip or predicted
    name = "exact theory" if predicted.exact else "reference chip (not exact)"
    if predicted.dies_solved < predicted.study.run.dies:
        name += f", first {predicted.dies_solved:,} dies"
    colour = BLACK if predicted.exact else GREY
    axes.plot(steps, predicted.curve(steps), "--", color=colour, linewidth=1.3, label=name)


def label(axes: "Axes", study: Study, outcome: str = "") -> None:
    learner = study.learner
    if study.error_limit is not None:
        axes.axhline(study.error_limit, color=GREEN, linestyle=":", label="specification")
    sigma = (
        f", σ = {both_forms(study, 'learner.sigma', learner.sigma, 3)}" if learner.perturbs else ""
    )
    axes.set_title(f"{headline(study)}{outcome}\nη = {number(learner.eta, 3)}{sigma}")
    axes.set(xlabel="step", ylabel=study.source.loss.label)
    axes.margins(x=0)
    add_rms_axis(axes, study)
    mark_conditions(axes, study)
    add_legend(axes)


def mark_conditions(axes: "Axes", study: Study) -> None:
    """Shade each change of `run.conditions`, and name the corners at their steps."""
    if (route := route_of(study)) is None:
        return
    start, end = axes.get_xlim()
    for first, last in route.changes:
        axes.axvspan(first, last, color=GREY, alpha=0.15, lw=0, zorder=0)
    free = -np.inf
    for index, (step, name) in enumerate(zip(route.steps, route.names, strict=True)):
        if step > end or (index and name == route.names[index - 1]):
            continue
        axes.axvline(step, color=GREY, linewidth=0.7, zorder=0)
        if step >= free:  # Names that would overlap are left out.
            free, is_late = step + (end - start) / 30, step > end - (end - start) / 30
            axes.annotate(
                literal(name),
                (step, 1),
                xytext=(-2 if is_late else 3, -4),
                xycoords=axes.get_xaxis_transform(),
                textcoords="offset points",
                rotation=90,
                va="top",
                ha="right" if is_late else "left",
            )
    axes.set_xlim(start, end)


def _draw_measured(axes: "Axes", measured: Simulation) -> None:
    errors, survived = measured.trained.errors, measured.trained.survived
    levels = np.array([measured.initial_error, measured.study.error_limit], float)
    shown = [measured.error, levels]
    if measured.moved is not None:
        shown.append(measured.judged("moved")[0][survived])
    if survived.sum() > 1:
        low, high = np.percentile(errors[survived], [10, 90], axis=0)
        band = "middle 80% of dies"
        axes.fill_between(measured.step, low, high, color=BLUE, alpha=0.2, lw=0, label=band)
        shown += [low, high]
    if survived.any():
        dies = f"{survived.sum():,} {'surviving ' * measured.survivors_only}dies"
        name = f"mean of {dies}" if survived.sum() > 1 else "one die"
        axes.plot(measured.step, measured.error, color=BLUE, linewidth=1.8, label=name)
    for index, curve in enumerate(errors[~survived][:MOST_DIVERGED_CURVES]):
        name = f"{measured.diverged:,} diverged" if index == 0 else "_"
        axes.plot(measured.step, curve, color=RED, linewidth=0.7, alpha=0.7, label=name)
        shown.append(curve)
    if not survived.any():
        axes.set_xlim(0, max(measured.trained.diverged_at.max(), 1))
    limit_log_axis(axes, np.concatenate(shown))


def _draw_accuracy(axes: "Axes", measured: Simulation) -> None:
    accuracies = 100 * measured.trained.accuracies[measured.trained.survived]
    low, high = np.percentile(accuracies, [10, 90], axis=0)
    axes.fill_between(measured.step, low, high, color=BLUE, alpha=0.2, lw=0)
    axes.plot(measured.step, accuracies.mean(axis=0), color=BLUE, linewidth=1.8)
    if measured.study.spec.accuracy is not None:
        axes.axhline(100 * measured.study.spec.accuracy, color=GREEN, linestyle=":")
    patterns = measured.study.task.judged_on
    axes.set(xlabel="step", ylabel=f"accuracy on the {patterns} set, %", ylim=(0, 102))
    axes.margins(x=0)
    mark_conditions(axes, measured.study)


def _draw_untrained(figure: "Figure", measured: Simulation, predicted: Prediction | None) -> None:
    """Draw how dies that were never trained differ, since they have no curve."""
    study, has_classes = measured.study, measured.accuracy is not None
    axes = figure.add_subplot(1, 1 + has_classes, 1)
    _draw_spread(axes, measured.die_residuals, study.error_limit, "error of a die")
    if predicted is not None and predicted.exact:
        axes.axvline(predicted.residual, color=BLACK, linestyle="--", label="mean by exact theory")
    axes.set_title(f"{headline(study)}\n{plural(measured.dies, 'die')}")
    add_legend(axes)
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
