"""What each part of the report says. All of it is plain text, which the template escapes."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from vlsi_sim.analysis.evaluation.evaluation import Evaluation
from vlsi_sim.analysis.signoff.review import Review
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.cost import cost_rows, layer_rows
from vlsi_sim.reporting.common.diagnostics import diagnostic_rows
from vlsi_sim.reporting.common.layout import Row, number, percent, with_error
from vlsi_sim.reporting.common.settings import both_forms
from vlsi_sim.reporting.common.volts import error_text
from vlsi_sim.reporting.dispatch import data_uri, image_of
from vlsi_sim.reporting.evaluation import evaluation, prediction, simulation
from vlsi_sim.reporting.signal_path import signal_path
from vlsi_sim.reporting.signoff import budget, die_yield
from vlsi_sim.reporting.tuning import sigma
from vlsi_sim.runs.result import Result
from vlsi_sim.study.costs import cost_text, run_costs


@dataclass(frozen=True)
class Section:
    title: str
    paragraphs: list[str]
    headings: Row = ()
    rows: list[Row] = field(default_factory=list)
    image: str | None = None
    """As a data URI."""


def verdict(review: Review) -> str:
    if (counted := review.die_yield) is None:
        where = f" At corner {review.corner}:" * (review.corner is not None)
        return f"There is no specification to judge by.{where} {review.evaluation.verdict}"
    return die_yield.summary(counted, review)


def key_figures(review: Review) -> Iterator[Row]:
    """The figures that the command prints under its verdict."""
    measured, study = review.evaluation.measured, review.evaluation.study
    best = review.optimal_sigma
    if measured.diverged < measured.dies:
        error = error_text(measured.study, measured.residual, measured.residual_sem)
        yield simulation.residual_name(measured), f"{error}, after {plural(measured.steps, 'step')}"
    if measured.accuracy is not None:
        yield "accuracy", f"{percent(measured.accuracy)}, on the {study.task.judged_on} set"
    if 0 < review.eta_max < math.inf:
        yield "η", f"{number(measured.eta, 3)}, {_share_of_bound(review)} of its bound"
    if best is not None and best.sigma is not None:
        found, now = (
            both_forms(study, "learner.sigma", s, 3) for s in (best.sigma, study.learner.sigma)
        )
        is_subset = not best.found and best.dies_solved < measured.dies
        note = f"; by theory for {plural(best.dies_solved, 'die')}" * is_subset
        note += f"; for corner {review.corner} alone" * (len(review.by_corner) > 1)
        yield "best σ", f"{found}, now {now}{note}"
    shares = review.budget
    dies = f", on the first {shares.dies:,} dies" * (shares.dies < review.study.run.dies)
    if culprit := budget.hidden_culprit(shares):
        gain = percent(1 - culprit.left / shares.total)
        yield "largest gain", f"{gain}, from an ideal {culprit.path}, retuned{dies}"
    elif first := shares.largest_gain:
        yield "largest gain", f"{percent(first.share)}, from removing {first.path}{dies}"


def sections(review: Review) -> list[Section]:
    """The answers at the worst corner, the most wanted first, without those that do not apply."""
    learning = (_margin, _sigma) if review.evaluation.measured.steps else ()
    parts = (_curves, _budget, _cost, _dies, *learning, _layers, _signal_path)
    return [section for part in parts if (section := part(review))]


def _signal_path(review: Review) -> Section:
    note = "The imperfections that are on in any layer are filled in, each where it acts."
    drawing = signal_path(review.evaluation.study).encode()
    return Section("Signal path", [note], image=data_uri(drawing))


def _curves(review: Review) -> Section:
    result = review.evaluation
    paragraphs = [" ".join([result.verdict, *result.advice]), evaluation.agreement(result)]
    title = "Learning against theory" if result.measured.steps else "The untrained dies"
    if result.checks:
        paragraphs += _about_paired_errors(result)
        compared = [*evaluation.comparison_rows(result), *diagnostic_rows(result.measured)]
        return _tabled(title, paragraphs, compared, result)
    rows = [*simulation.measured_rows(result.measured), *diagnostic_rows(result.measured)]
    return Section(title, paragraphs, rows=rows, image=image_of(result))


def _about_paired_errors(result: Evaluation) -> Iterator[str]:
    """Why the table's residual may not read as that of `simulate` does."""
    check, measured, solved = result.checks[0], result.measured, result.predicted.dies_solved
    overall = with_error(measured.residual, measured.residual_sem)
    if with_error(check.measured, check.sem) != overall:
        yield (
            "The table sets each die against its own prediction, so its standard errors leave out "
            "the spread between dies."
            + f" With it, the residual is {overall}."
            * (solved == measured.dies)
        )


def _margin(review: Review) -> Section:
    measured, predicted, paragraphs = review.stability, review.evaluation.predicted, []
    if 0 < review.eta_max < math.inf:
        eta = number(review.evaluation.measured.eta)
        paragraphs.append(f"η is {eta}, which is {_share_of_bound(review)} of its bound.")
    if measured is None:
        paragraphs.append(f"{prediction.title(predicted)}.")
        if not review.eta_max > 0:
            return Section("η margin", [*paragraphs, "No η is stable on this chip."])
        rows: list[Row] = [
            ("bound on the mean error", number(predicted.eta_max)),
            ("fastest η", number(predicted.eta_fastest)),
            ("time constant at this η", f"{number(predicted.time_constant)} steps"),
        ]
        return Section("η margin", paragraphs, rows=rows)

    from vlsi_sim.reporting import stability  # Late, since it loads Numba.

    paragraphs.append(
        f"With no exact theory, the bound was measured. {stability.summary(measured)}"
    )
    ends = f"{number(measured.low)} to {number(measured.high)}"
    rows = [
        (f"{measured.confidence:.0%} interval", ends),
        ("dies measured", f"{measured.dies_measured:,}"),
    ]
    return Section("η margin", paragraphs, rows=rows, image=image_of(measured))


def _sigma(review: Review) -> Section | None:
    best, learner = review.optimal_sigma, review.evaluation.study.learner
    if best is None:
        return None
    present = both_forms(review.evaluation.study, "learner.sigma", learner.sigma)
    paragraphs = [sigma.summary(best), f"The rest of this report is for σ = {present}."]
    has_curve = any(map(math.isfinite, best.curve.residual))
    return Section("Optimal σ", paragraphs, image=image_of(best) if has_curve else None)


def _dies(review: Review) -> Section | None:
    if (counted := review.die_yield) is None:
        return None
    return _tabled(
        "The dies", [], die_yield.rows(counted), counted.by_corner.get(review.corner, counted)
    )


def _budget(review: Review) -> Section:
    result = review.budget
    paragraphs = [budget.summary(result)]
    paragraphs += [f"{path} is not removed on its own: {why}." for path, why in result.kept.items()]
    if not result.sources:
        return Section("Largest costs", paragraphs)
    paragraphs.append(
        f"Each was removed in turn from the first {plural(result.dies, 'die')}, with the same "
        "random numbers, η and steps. Errors are one standard error."
    )
    blocks = [(f"all of {path}", *rest) for path, *rest in budget.block_rows(result) if path]
    return _tabled("Largest costs", paragraphs, [*budget.rows(result), *blocks], None)


def _cost(review: Review) -> Section:
    paragraphs = [
        "Of the whole run that gave the yield." if review.die_yield else "Of the whole run."
    ]
    if review.evaluation.study.chip.cost == type(review.evaluation.study.chip.cost)():
        paragraphs.append("Time and energy are unknown, since the study gives no chip.cost.")
    study = review.evaluation.measured.study
    for name, limit in study.spec.cost_limits.items():
        whole = cost_text(name, run_costs(study)[name] or 0.0, 4)
        whose = "The area" if name == "area" else f"The {name} of all the steps"
        paragraphs.append(f"{whose} is {whole}, against a limit of {cost_text(name, limit, 4)}.")
    return Section("Time, energy and area", paragraphs, rows=list(cost_rows(review.cost)))


def _layers(review: Review) -> Section | None:
    if len(review.cost.layers) == 1 and review.cost.layers[0].uses == 1:
        return None
    note = "In one pass. The layers work at once, so the slowest sets the time of an inference."
    return _tabled("Layers", [note], layer_rows(review.cost), None)


def _share_of_bound(review: Review) -> str:
    return f"{number(100 * review.evaluation.measured.eta / review.eta_max, 3)}%"


def _tabled(
    title: str, paragraphs: list[str], rows: Iterable[Row], plotted: Result | None
) -> Section:
    """A section from rows that start with their headings. With no rows it has no plot either."""
    headings, *body = list(rows) or [()]
    return Section(
        title, paragraphs, headings, body, image_of(plotted) if plotted and body else None
    )
