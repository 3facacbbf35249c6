"""Theory and simulation, side by side."""

import math
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from vlsi_sim.analysis.evaluation.advice import advice, verdict
from vlsi_sim.analysis.evaluation.comparison import (
    Check,
    check_residual,
    check_speed,
    check_untrained,
)
from vlsi_sim.analysis.prediction import Prediction, prediction_of
from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.checks.concerns import corner_findings
from vlsi_sim.findings import CornerName, Finding, announce, doubt, over_corners
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.rules import on_the_mean


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(StudyResult):
    """What theory predicted, what the dies did, and whether the two agree.

    With a `[spec]` and corners, all corners are judged, and the figures are the worst one's.
    """

    predicted: Prediction
    """The result of `predict`."""
    measured: Simulation
    """The result of `simulate`."""
    count: Count
    corner: CornerName = None
    by_corner: dict[CornerName, "Evaluation"] = field(default_factory=dict)
    """The evaluation at each corner. Empty without corners."""

    judges = True
    reporter = "evaluation.evaluation"
    keys = ("verdict", "advice", "agrees", "checks", "predicted", "measured", "corner")

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The residual and the speed. There is nothing to check without exact theory."""
        if not self.predicted.exact:
            return ()
        if not self.measured.steps:
            return (check_untrained(self.predicted, self.measured),)
        return tuple(
            check(self.predicted, self.measured) for check in (check_residual, check_speed)
        )

    @property
    def agrees(self) -> bool | None:
        """Whether simulation agrees with theory. None without exact theory, or if it is open."""
        if any(check.agrees is False for check in self.checks):
            return False
        if not self.checks or self.checks[0].agrees is None:
            return None
        return True

    @property
    def verdict(self) -> str:
        """What happened, in a sentence."""
        return verdict(self.measured, self.predicted)

    @property
    def advice(self) -> tuple[str, ...]:
        """What to try next."""
        return advice(self.measured, self.predicted)

    def _grounds(self) -> Iterator[Finding]:
        each_corner = self.by_corner or {None: self}
        message = "these dies meet the limit, but the mean error by exact theory does not"
        lucky = doubt("mean-missed", "spec", message)
        yield from over_corners({k: [lucky] * e.misses_by_theory for k, e in each_corner.items()})
        yield from on_the_mean(self.count)

    @property
    def misses_by_theory(self) -> bool:
        """Whether the sample's mean met the limit only by luck."""
        predicted, limit = self.predicted, self.measured.study.error_limit
        if limit is None or predicted.dies_solved < self.measured.dies:
            return False
        return predicted.final_error > limit and self.measured.meets_on_average


def evaluate(
    study: Study, *, threads: int | None = None, progress: Progress = silent
) -> Evaluation:
    """Predict and simulate a study, and compare the two. A `[spec]` is judged at every corner.

    Parameters
    ----------
    study
        The chip, its learner, its task and its run.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Evaluation
        The `predicted` and the `measured` results, whether each `agrees` with the other, and a
        `verdict` in words.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> result = vs.evaluate(study)
    >>> result.predicted.exact, result.decision
    (True, 'pass')
    """
    resources = Resources(threads, progress)
    plan = Plan.at_corners(study) if study.is_specified else Plan(study)
    plan = resolve(replace(plan, findings=announce(corner_findings(plan))), resources)
    result = evaluation_of(plan, resources)
    return held_to_bounds(result, resources, result.count)


def evaluation_of(
    plan: Plan, resources: Resources, runs: Mapping[CornerName, Simulation] | None = None
) -> Evaluation:
    """Set theory beside a plan's dies at each corner. They are trained, unless `runs` has them."""
    found = {
        name: _at_a_corner(plan.at(name), resources, runs[name] if runs else None)
        for name in plan.studies
    }
    if not plan.corners:
        return found[None]
    results = {name: each.count.corners[None] for name, each in found.items()}
    count = Count(results, next(iter(found.values())).count.numbers)
    corner = count.corner if plan.study.is_specified else max(found, key=lambda k: _error(found[k]))
    return replace(found[corner], study=plan.study, count=count, corner=corner, by_corner=found)


def _at_a_corner(plan: Plan, resources: Resources, run: Simulation | None) -> Evaluation:
    predicted = prediction_of(plan, resources.progress)
    measured = replace(run or simulation_of(plan, resources), theory=predicted.solved)
    return Evaluation(
        study=plan.study,
        noted=plan.findings,
        predicted=predicted,
        measured=measured,
        count=measured.count,
    )


def _error(result: Evaluation) -> float:
    return math.inf if result.measured.diverged else result.measured.residual
