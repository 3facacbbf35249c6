"""Presents an evaluation."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from vlsi_sim.analysis.evaluation.comparison import Check
from vlsi_sim.analysis.evaluation.evaluation import Evaluation
from vlsi_sim.reporting.common.cost import describe_cost
from vlsi_sim.reporting.common.curves import draw_run
from vlsi_sim.reporting.common.layout import (
    Row,
    detail,
    number,
    page,
    paragraph,
    section,
    table,
    with_error,
)
from vlsi_sim.reporting.common.verdict import spec_line
from vlsi_sim.reporting.common.volts import in_volts
from vlsi_sim.reporting.evaluation.prediction import eta_row, title
from vlsi_sim.reporting.evaluation.simulation import footer, measured_rows, residual_name

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe(result: Evaluation) -> str:
    where = f"At the worst corner, {result.corner}: " * (len(result.by_corner) > 1)
    return page(
        paragraph(where + " ".join([result.verdict, *result.advice])),
        spec_line(result, result.measured.study),
        paragraph(agreement(result)),
        _side_by_side(result) if result.checks else _measured_and_reference(result),
        footer(result.measured, detail(describe_cost(result.measured.cost))),
    )


def agreement(result: Evaluation) -> str:
    """A sentence or two on whether simulation and theory agree."""
    if not result.predicted.exact:
        return f"No exact theory covers this chip. {result.predicted.reason}"
    note = f" {result.predicted.note}" if result.predicted.note else ""
    where = f" on the {some}" if (some := _some_dies(result)) else ""
    if result.agrees is None:
        return f"The comparison with theory{where} is inconclusive: {result.checks[0].note}.{note}"
    return f"Simulation {'agrees' if result.agrees else 'DISAGREES'} with theory{where}.{note}"


def _some_dies(result: Evaluation) -> str:
    """The dies that are compared, unless all are."""
    solved, dies = result.predicted.dies_solved, result.measured.dies
    return f"first {solved:,} of {dies:,} dies" * (solved < dies)


def comparison_rows(result: Evaluation) -> Iterator[Row]:
    """The table of theory beside simulation, with a row of headings."""
    run, some = result.measured, _some_dies(result)
    yield some, "predicted", "measured", ""
    for check in result.checks:
        is_residual = check.name == "residual" and run.survivors_only
        name = residual_name(run) if is_residual else check.name
        volts = in_volts(run.study, check.measured) if check.name == "residual" else ""
        measured = with_error(check.measured, check.sem) + volts
        yield name, number(check.predicted), measured, _judgement(check)
    if some and run.diverged < run.dies:
        overall = with_error(run.residual, run.residual_sem) + in_volts(run.study, run.residual)
        yield f"all dies' {residual_name(run)}", "", overall, ""


def _judgement(check: Check) -> str:
    if check.agrees is None:
        return "inconclusive"
    word = "agrees" if check.agrees else "disagrees"
    is_statistical = check.predicted > 0 and abs(check.deviation) < 1e6
    return f"{word} ({check.deviation:+z.1f} standard errors)" if is_statistical else word


def _side_by_side(result: Evaluation) -> str:
    predicted = result.predicted
    rows = [eta_row(predicted)] if result.measured.steps else []
    if predicted.stable:
        rows.append(("time constant", f"{number(predicted.time_constant)} steps"))
        split = f"bias {number(predicted.bias)} + fluctuation {number(predicted.fluctuation)}"
        rows.append(("residual", split))
    moved = section("Measured, ± one standard error", measured_rows(result.measured))
    return page(
        table(comparison_rows(result)),
        moved if result.count.state == "moved" else "",
        detail(section(title(predicted), rows)),
    )


def _measured_and_reference(result: Evaluation) -> str:
    predicted = result.predicted.reference_chip
    measured = section("Measured, ± one standard error", measured_rows(result.measured))
    if not (predicted and result.measured.steps):
        return measured
    rows = [
        eta_row(predicted),
        ("time constant", f"{number(predicted.time_constant)} steps"),
        ("residual", number(predicted.residual)),
    ]
    return page(measured, detail(section(title(predicted), rows)))


def draw(result: Evaluation, figure: "Figure") -> None:
    draw_run(figure, result.measured, result.predicted)
