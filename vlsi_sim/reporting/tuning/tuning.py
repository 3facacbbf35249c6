"""Presents the search for the best η and σ."""

import math
from collections import Counter
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.tuning.tuning import Tuning
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.diagnostics import weight_step
from vlsi_sim.reporting.common.layout import Row, detail, number, page, paragraph, percent, section
from vlsi_sim.reporting.common.settings import both_forms, headline, settings
from vlsi_sim.reporting.common.style import BLACK, BLUE, GREY, RED, WIDE, add_legend, limit_log_axis
from vlsi_sim.reporting.common.verdict import spec_line
from vlsi_sim.reporting.common.volts import add_rms_axis, add_sigma_axis, error_text
from vlsi_sim.runs.curves.trend import ROUNDING_LEVEL
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.tuning import Found

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

FLAT = 5.0
"""Values that do equally well are worth a mention once they span this factor."""
COLOURED_DECADES = 3
_KNEES = {
    "low": "That σ is the largest that does as well as the limit.",
    "high": "That σ is the smallest that does as well as the limit.",
    "both": "That σ is the nearest to the study's among them.",
}


def describe(result: Tuning) -> str:
    run, found = result.confirmed, result.found
    return page(
        paragraph(
            " ".join([summary(result), *_no_gain(result), *_flatness(result), *caveats(found)])
        ),
        spec_line(result),
        section(f"On {plural(run.dies, 'fresh die')}, ± one standard error", _rows(result))
        if run
        else "",
        detail(paragraph(effort(found))),
        settings(result.study, "tuned" if run else "", result.steps_source),
    )


def summary(result: Tuning) -> str:
    run = result.confirmed
    if run is None:
        return f"Nothing that was tried learns. {result.reason}"
    error = f"an error of {error_text(run.study, run.residual, run.residual_sem)}"
    if run.worst_error is not None:
        error += f", and {error_text(run.study, run.worst_error)} in a die's worst stretch"
    if step := weight_step(run):
        error += f". Each decision then moves a weight by {step}"
    within, eta = f"Within {plural(run.steps, 'step')}", number(run.eta)
    if result.sigma is None:
        return f"{within} the best η is {eta}. It leaves {error}."
    sigma = both_forms(result.study, "learner.sigma", result.sigma)
    if result.sigma_edge is None:
        return f"{within} the best are η = {eta} and σ = {sigma}. They leave {error}."
    return (
        f"{within} the best η is {eta}, and σ has no optimum. {result.reason} "
        f"σ = {sigma} leaves {error}. {_KNEES[result.sigma_edge]}"
    )


def caveats(found: Found) -> Iterator[str]:
    """What a reader must know before trusting the figures of a search."""
    run, study = found.confirmed, found.plan.study
    if not found.complete:
        yield "The search used up its trials, so there may be better values."
    if run is None:
        learner = study.learner
        yield (
            "Try more run.steps." if learner.uses_target else f"{learner.title} ignores the target."
        )
        return
    if found.retreats:
        yield "Some fresh dies diverged at the η that the search chose, so η was lowered."
    if run.diverged:
        yield f"{run.diverged:,} of {run.dies:,} dies diverged, and the error is the survivors'."
    elif run.status == "did not learn":
        yield f"The chip does not learn: its error started at {number(run.initial_error, 3)}."
    elif run.course.leaves_no_error:
        yield "Many values leave no error beyond rounding, and this η gets there soonest."
    elif run.trend == "falling":
        yield "The run ends before it settles, so more steps would lower the error."


def effort(found: Found) -> str:
    counts = Counter(trial.dies for trial in found.trials)
    runs = " and ".join(
        f"{count} trials on {plural(dies, 'die')}" for dies, count in counts.items()
    )
    text = f"The search ran {runs}, with the same random numbers in each."
    if found.plan.study.task.has_test_set:
        text += " It measured them on a part of the training set."
    return text


def _no_gain(result: Tuning) -> Iterator[str]:
    """A caveat if fresh dies do not bear out the values that the search's dies favoured."""
    given = result.untuned_residual
    if given is not None and (result.diverged or given < result.residual) and given < math.inf:
        yield "But on the fresh dies the study's own values did better, so keep those."


def _flatness(result: Tuning) -> Iterator[str]:
    spans = {"η": result.eta_span, "σ": None if result.sigma_edge else result.sigma_span}
    for name, span in spans.items():
        if span and span[1] >= FLAT * span[0]:
            low, high = (number(end, 2) for end in span)
            yield f"The optimum is flat: {name} = {low} and {high} did about as well in the search."


def _rows(result: Tuning) -> Iterator[Row]:
    has_sigma, has_classes = result.sigma is not None, result.accuracy is not None
    patterns = result.study.task.judged_on
    yield "", "η", *["σ"] * has_sigma, "error", *[f"{patterns} accuracy"] * has_classes
    for name, run in _runs(result):
        sigma = both_forms(run.study, "learner.sigma", run.study.learner.sigma)
        error = (
            f"{run.diverged:,} diverged"
            if run.diverged
            else error_text(run.study, run.residual, run.residual_sem)
        )
        accuracy = [percent(run.accuracy, run.accuracy_sem)] * has_classes
        yield name, number(run.eta), *[sigma] * has_sigma, error, *accuracy


def _runs(result: Tuning) -> list[tuple[str, Simulation]]:
    runs = {"tuned": result.confirmed, "as given": result.untuned}
    return [(name, run) for name, run in runs.items() if run is not None]


def draw(result: Tuning, figure: "Figure") -> None:
    axes = figure.add_subplot(1, 2 if result.confirmed else 1, 1)
    (_draw_map if result.study.learner.perturbs else _draw_line)(axes, result)
    steps = plural(result.steps or 0, "step")
    axes.set_title(f"{headline(result.study)}\n{len(result.trials)} trials of {steps}")
    add_legend(axes)
    if result.confirmed:
        figure.set_size_inches(WIDE)
        _draw_curves(figure.add_subplot(1, 2, 2), result)


def _draw_map(axes: "Axes", result: Tuning) -> None:
    from matplotlib.colors import LogNorm, Normalize

    eta, sigma, error = np.array([(t.eta, t.sigma, t.residual) for t in result.trials]).T
    alive = np.isfinite(error)
    if alive.any():
        if result.study.source.loss.is_signed:
            shown = error[alive]
            norm = Normalize(shown.min(), np.percentile(shown, 75))
        else:
            shown = np.maximum(error[alive], max(ROUNDING_LEVEL * error[alive].max(), 1e-300))
            most = np.clip(shown.max(), 2 * shown.min(), 10**COLOURED_DECADES * shown.min())
            norm = LogNorm(shown.min(), most)
        points = axes.scatter(sigma[alive], eta[alive], 22, shown, cmap="viridis", norm=norm)
        axes.figure.colorbar(points, label="error", extend="max")
    if not alive.all():
        axes.plot(sigma[~alive], eta[~alive], "x", color=RED, markersize=4, label="diverged")
    if result.eta and result.sigma:
        axes.plot(result.sigma, result.eta, "o", color=RED, mfc="none", ms=13, label="tuned")
    axes.set(xscale="log", yscale="log", xlabel="σ", ylabel="η")
    add_sigma_axis(axes, result.study)


def _draw_line(axes: "Axes", result: Tuning) -> None:
    eta, error, dies = np.array(sorted((t.eta, t.residual, t.dies) for t in result.trials)).T
    alive = np.isfinite(error)
    for count, colour in zip(np.unique(dies)[::-1], (BLUE, GREY), strict=False):
        own = alive & (dies == count)
        axes.plot(eta[own], error[own], "o-", color=colour, ms=4, label=f"{count:.0f} dies")
    limit_log_axis(axes, error)
    if not alive.all():
        top, frame = np.full((~alive).sum(), 0.97), axes.get_xaxis_transform()
        axes.plot(eta[~alive], top, "x", color=RED, transform=frame, label="diverged")
    if result.eta:
        axes.axvline(result.eta, color=RED, linestyle=":", label=f"tuned, η = {number(result.eta)}")
    axes.set(xscale="log", xlabel="η", ylabel="error")
    add_rms_axis(axes, result.study)


def _draw_curves(axes: "Axes", result: Tuning) -> None:
    runs = _runs(result)
    for (name, run), colour in zip(runs, (BLUE, BLACK), strict=False):
        sigma = (
            f", σ = {both_forms(run.study, 'learner.sigma', run.study.learner.sigma, 3)}"
            if result.sigma
            else ""
        )
        lost = f" ({run.diverged:,} diverged)" if run.diverged else ""
        label = f"{name}: η = {number(run.eta, 3)}{sigma}{lost}"
        axes.plot(run.step, run.error, color=colour, label=label)
    errors = np.concatenate([run.error for _, run in runs])
    limit_log_axis(axes, errors, highest=100 * runs[0][1].initial_error or np.inf)
    axes.set(xlabel="step", ylabel="error", title=f"Mean of {plural(runs[0][1].dies, 'fresh die')}")
    axes.margins(x=0)
    add_rms_axis(axes, result.study)
    axes.legend()
