"""Presents a prediction."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.prediction import Prediction
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.cost import describe_cost
from vlsi_sim.reporting.common.curves import draw_predicted, label
from vlsi_sim.reporting.common.layout import Row, detail, number, page, paragraph, section
from vlsi_sim.reporting.common.settings import settings
from vlsi_sim.reporting.common.style import limit_log_axis, show_message
from vlsi_sim.reporting.common.verdict import spec_line
from vlsi_sim.reporting.common.volts import error_text
from vlsi_sim.runs.checkpoints import checkpoints

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe(result: Prediction) -> str:
    study = settings(result.study, result.eta_source)
    if not result.solved.available:
        lead = paragraph(f"No theory covers this chip. {result.reason} Use `simulate`.")
        return page(lead, spec_line(result), study)
    shown = result.reference_chip or result
    return page(
        paragraph(" ".join(filter(None, [_summary(result), result.note]))),
        spec_line(result),
        section(title(shown), _rows(shown)),
        detail(describe_cost(result.cost)),
        study,
    )


def title(result: Prediction) -> str:
    kind = f"Exact theory, by {result.method}" if result.exact else "Reference chip (not exact)"
    if not result.theory.varies:
        return kind
    dies = result.study.run.dies
    if dies == 1:
        return f"{kind}, for the one die"
    solved = f"the first {result.dies_solved:,} of" if result.dies_solved < dies else "all"
    return f"{kind}, for {solved} {dies:,} dies"


def eta_row(result: Prediction) -> Row:
    if not result.eta_max > 0:
        return "η", "no value is stable"
    return "η", (
        f"{number(result.eta)}, {number(100 * result.eta / result.eta_max, 3)}% of its bound "
        f"{number(result.eta_max)}; the fastest is {number(result.eta_fastest)}"
    ) + (f", and the best {number(result.eta_best)}" if result.eta_best else "")


def _summary(result: Prediction) -> str:
    if not result.exact:
        return f"No exact theory covers this chip. {result.reason}"
    if not result.study.run.trains:
        return (
            f"Untrained: the mean error is {error_text(result.study, result.residual, digits=3)}."
        )
    if result.stable is None:
        return "The moment recursion could not be solved at this η, so use `simulate`."
    where = _on_dies(result, int(np.sum(result.outcome.rate <= 0)))
    if not result.eta_max > 0:
        where = _on_dies(result, int(np.sum(result.theory.eta_max_per_die <= 0)))
        return f"Unstable at every η{where}: the mean error grows without limit."
    if not result.stable:
        return f"Unstable{where}: η is above its bound, so the mean error grows without limit."
    dies = result.study.run.dies
    where = f" on the first {result.dies_solved:,} of {dies:,} dies" * (result.dies_solved < dies)
    end = error_text(result.study, result.residual, digits=3)
    journey = f"from {number(result.initial_error, 3)} to {end}"
    return f"Stable{where}: the mean error goes {journey}."


def _on_dies(result: Prediction, count: int) -> str:
    solved = plural(result.dies_solved, "die")
    return f" on {count:,} of the {solved} solved" * result.theory.varies


def _rows(result: Prediction) -> Iterator[Row]:
    if not result.study.run.trains:
        yield "error", error_text(result.study, result.residual, digits=5)
        return
    yield eta_row(result)
    bounds = result.theory.eta_max_per_die
    if np.ptp(bounds) > 1e-3 * bounds.max():
        yield "  across dies", f"the bound is from {number(bounds.min())} to {number(bounds.max())}"
    yield "α", f"1 {'−' if result.rate > 0 else '+'} {number(abs(result.rate))}"
    if result.stable:
        yield "time constant", f"{number(result.time_constant)} steps"
        yield "residual", error_text(result.study, result.residual, digits=5)
        yield "  bias", f"{number(result.bias)}, which no smaller η removes"
        yield "  fluctuation", f"{number(result.fluctuation)}, which vanishes with η"
    if result.stable and result.study.run.steps is not None:
        when = "at the end" if result.study.spec.weights == "frozen" else "over the last quarter"
        yield "final error", f"{error_text(result.study, result.final_error)}, {when} of run.steps"
    if result.stable and result.theory.varies and result.dies_solved > 1:
        residuals = result.outcome.residual
        extremes = f"from {number(residuals.min())} to {number(residuals.max())}"
        yield "  across dies", f"standard deviation {number(result.residual_spread)}, {extremes}"


def draw(result: Prediction, figure: "Figure") -> None:
    axes, result = figure.add_subplot(), result.reference_chip or result
    if not (result.steps and result.eta > 0):
        show_message(axes, result.reason or _summary(result))
        return
    steps = checkpoints(result.steps)
    draw_predicted(axes, result, steps)
    errors = np.append(result.curve(steps), result.study.error_limit or np.nan)
    limit_log_axis(axes, errors, 1e6 * max(result.initial_error, 1))
    label(axes, result.study)
