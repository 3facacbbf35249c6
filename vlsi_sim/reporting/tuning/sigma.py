"""Presents the search for the best σ."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.tuning.sigma import OptimalSigma
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.layout import Row, detail, number, page, paragraph, section
from vlsi_sim.reporting.common.settings import both_forms, headline, settings
from vlsi_sim.reporting.common.style import BLACK, BLUE, RED, WIDE, limit_log_axis, show_message
from vlsi_sim.reporting.common.verdict import spec_line
from vlsi_sim.reporting.common.volts import add_rms_axis, add_sigma_axis, error_text
from vlsi_sim.reporting.tuning.tuning import caveats, effort
from vlsi_sim.runs.plan import GIVEN
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ROWS = 7


def describe(result: OptimalSigma) -> str:
    title = "Around it" if result.sigma else "The trade between residual and speed"
    found = result.found
    if found and not result.sigma:
        title = "The residual by σ"
    eta_source = f"the {'best' if found else 'fastest that is safe'} at this σ"
    if result.holds_eta:
        eta_source = f"{result.held_from}, held"
    return page(
        paragraph(" ".join([summary(result), *(caveats(found) if found else ())])),
        spec_line(result),
        section(f"{title}, {_eta_policy(result)}", _rows(result)),
        detail(paragraph(f"This chip has no exact theory. {effort(found)}")) if found else "",
        settings(result.study, eta_source, found.plan.steps_source if found else GIVEN),
    )


def summary(result: OptimalSigma) -> str:
    if result.sigma is None:
        is_too_fast = result.holds_eta and np.isinf(result.curve.residual).all()
        remedy = (
            " Lower learner.eta, or leave it out." if is_too_fast and len(result.curve.eta) else ""
        )
        return f"No optimal σ. {result.reason}{remedy}"
    residual = error_text(result.study, result.residual, digits=5)
    if result.found and (run := result.found.confirmed):
        residual = error_text(run.study, run.residual, run.residual_sem)
        residual += f" within {plural(run.steps, 'step')}"
    sigma = both_forms(result.study, "learner.sigma", result.sigma, 5)
    is_subset = not result.found and result.dies_solved < result.study.run.dies
    first = "die" if result.dies_solved == 1 else f"{result.dies_solved:,} dies"
    dies = f" on the first {first}" * is_subset
    return (
        f"The best σ{dies} is {sigma}. It leaves a "
        f"residual of {residual} at η = {number(result.eta)}, by {result.method}."
    )


def _eta_policy(result: OptimalSigma) -> str:
    if result.holds_eta:
        return "at the given η" if result.held_from == GIVEN else "at the η of all corners"
    return f"each σ at its {'best' if result.found else 'fastest safe'} η"


def _rows(result: OptimalSigma) -> Iterator[Row]:
    curve = result.curve
    if not np.isfinite(curve.residual).any():
        return
    if curve.residual_sem is not None:
        yield from _simulated_rows(result, curve.residual_sem)
        return
    yield "σ", "residual", "η", "time constant, steps"
    decades = np.log10(curve.sigma)
    wanted = np.linspace(decades[0], decades[-1], ROWS)
    if result.sigma:
        wanted = np.log10(result.sigma) + np.linspace(-1, 1, ROWS - 2)
    for index in sorted({int(np.abs(decades - each).argmin()) for each in wanted}):
        sigma = both_forms(result.study, "learner.sigma", float(curve.sigma[index]), 3)
        residual = error_text(result.study, curve.residual[index])
        yield sigma, residual, number(curve.eta[index]), number(curve.time_constant[index])


def _simulated_rows(result: OptimalSigma, sems: Array) -> Iterator[Row]:
    curve = result.curve
    yield "σ", "residual on fresh dies", "η"
    for sigma, residual, sem, eta in zip(curve.sigma, curve.residual, sems, curve.eta, strict=True):
        error = error_text(result.study, residual, sem) if np.isfinite(residual) else "diverged"
        yield both_forms(result.study, "learner.sigma", float(sigma), 3), error, number(eta)


def draw(result: OptimalSigma, figure: "Figure") -> None:
    curve = result.curve
    speeds = curve.time_constant[np.isfinite(curve.time_constant)]
    shows_speed = (
        len(speeds) > 0
        and not result.found
        and bool(result.sigma is None or speeds.max() > 1.01 * speeds.min())
    )
    axes = figure.add_subplot(1, 1 + shows_speed, 1)
    if not np.isfinite(curve.residual).any():
        show_message(axes, summary(result))
        return
    _draw_residual(axes, result)
    if shows_speed:
        figure.set_size_inches(WIDE)
        speed = figure.add_subplot(1, 2, 2, sharex=axes)
        limit_log_axis(speed, speeds)
        speed.plot(curve.sigma, curve.time_constant, color=BLACK)
        speed.set(xlabel="σ", ylabel="time constant, steps", title="Speed")
        add_sigma_axis(speed, result.study)


def _draw_residual(axes: "Axes", result: OptimalSigma) -> None:
    curve, points = result.curve, result.simulated
    limit_log_axis(axes, np.append(curve.residual, points.residual))
    if curve is not points:
        axes.plot(curve.sigma, curve.residual, color=BLACK, label=f"theory ({result.method})")
    if len(points.sigma):
        residuals = np.where(np.isfinite(points.residual), points.residual, np.nan)
        x, sems, mark = points.sigma, points.residual_sem, "o-" if curve is points else "o"
        axes.errorbar(x, residuals, sems, fmt=mark, color=BLUE, capsize=3, label="simulated")
    unstable = curve.sigma[np.isinf(curve.residual)]
    if len(unstable) and curve is points:
        top = np.full(len(unstable), 0.97)
        axes.plot(
            unstable, top, "x", color=RED, transform=axes.get_xaxis_transform(), label="diverged"
        )
    elif len(unstable):
        axes.axvspan(unstable.min(), unstable.max(), color=RED, alpha=0.12, lw=0, label="unstable")
    if result.sigma is not None:
        best = f"best σ = {both_forms(result.study, 'learner.sigma', result.sigma, 3)}"
        axes.axvline(result.sigma, color=RED, linestyle=":", label=best)
    axes.set(xscale="log", xlabel="σ", ylabel="residual")
    add_sigma_axis(axes, result.study)
    add_rms_axis(axes, result.study)
    axes.set_title(f"{headline(result.study)}\n{_eta_policy(result)}")
    axes.legend()
