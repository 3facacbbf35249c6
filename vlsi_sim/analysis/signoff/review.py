"""Everything that a design review asks about one study."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, Literal

from vlsi_sim.analysis.evaluation.evaluation import Evaluation, evaluation_of
from vlsi_sim.analysis.provenance import Provenance, provenance_of
from vlsi_sim.analysis.signoff import binomial
from vlsi_sim.analysis.signoff.budget import Budget, budget_of
from vlsi_sim.analysis.signoff.die_yield import (
    bare_means,
    checked_plan,
    count_of,
    yield_findings,
)
from vlsi_sim.analysis.signoff.judging import with_one_task
from vlsi_sim.analysis.signoff.yield_count import DieYield
from vlsi_sim.analysis.stability import Stability
from vlsi_sim.analysis.stability.question import stability_of
from vlsi_sim.analysis.tuning.sigma import OptimalSigma, sigma_of
from vlsi_sim.findings import Finding, messages
from vlsi_sim.runs.cost import CostToTarget
from vlsi_sim.runs.plan import CornerName, Plan, over_corners, with_run
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.trend import ENOUGH_DIES
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources

Verdict = Literal["passes", "passes with reservations", "undecided", "fails", "no specification"]

BUDGET_DIES = 32
"""A budget trains its dies once for each imperfection, and pairing makes few of them enough."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CornerReview(StudyResult):
    """What decides the verdict at one corner. An answer that does not apply is None."""

    evaluation: Evaluation
    stability: Stability | None
    """Measured only where theory is not exact."""
    die_yield: DieYield | None

    @property
    def cost(self) -> CostToTarget:
        return self.evaluation.measured.cost

    @property
    def eta_max(self) -> float:
        bound = self.stability or self.evaluation.predicted
        return bound.eta_max if self.evaluation.measured.steps else math.nan

    @property
    def has_more_teachers(self) -> bool:
        """The evaluation gave each die its own teacher, and the yield gave all the same one."""
        counted, task = self.die_yield, self.evaluation.measured.study.task
        return counted is not None and counted.verdicts.study.task != task

    @property
    def is_above_bound(self) -> bool:
        """By exact theory for some die, or beyond the whole interval of a measured bound."""
        if self.stability is not None:
            return 0 < self.stability.high < self.evaluation.measured.eta
        return self.evaluation.predicted.stable is False

    @property
    def fails_by_bound(self) -> bool:
        """A target yield can bear a few unstable dies, where exact theory has counted them."""
        counted = self.die_yield
        if counted is None or not self.is_above_bound:
            return False
        return not (counted.target_yield and counted.unstable and not counted.is_missed)

    @property
    def meets_spec(self) -> bool | None:
        """By the target yield if there is one, and otherwise by the mean over the dies."""
        if self.fails_by_bound:
            return False
        if self.die_yield is not None and self.die_yield.target_yield is not None:
            return self.die_yield.demonstrated
        return self.evaluation.meets_spec

    @property
    def outcome(self) -> Verdict:
        if self.meets_spec is None:
            return "no specification"
        if not self.meets_spec:
            counted = self.die_yield
            is_open = counted and counted.target_yield and not counted.is_missed
            return "undecided" if is_open and not self.fails_by_bound else "fails"
        return "passes with reservations" if self.reservations else "passes"

    @property
    def reservations(self) -> tuple[str, ...]:
        """What should stop a reader from taking a pass at face value."""
        return tuple(self._reservations())

    def _reservations(self) -> Iterator[str]:
        measured, counted = self.evaluation.measured, self.die_yield
        if self.is_above_bound:
            is_few = counted is not None and 0 < counted.unstable < counted.dies
            some = (
                f" for {counted.unstable:,} of {counted.dies:,} dies" if counted and is_few else ""
            )
            yield f"η is above its bound{some}."
        elif measured.eta >= (self.stability.low if self.stability else self.eta_max):
            yield "η is not clearly below its bound."
        if counted is not None:
            yield from _doubts_of_the_count(counted)
        if counted is not None and self.has_more_teachers:
            yield from self._luck_of_the_teacher(counted)
        if measured.status == "still rising" and measured.trend == "level":
            yield "The weights' norm is still rising, which can end in divergence."
        elif not measured.settled or measured.status == "did not learn":
            yield f"The run's status is: {measured.status}."
        elif counted is not None and not counted.settled:
            yield f"At the end of the yield's run, {counted.measured.still_moving}."
        if self.evaluation.agrees is False:
            yield "Simulation disagrees with theory."

    def _luck_of_the_teacher(self, counted: DieYield) -> Iterator[str]:
        own = DieYield(study=self.evaluation.study, measured=self.evaluation.measured)
        is_surprising = counted.meets_spec and not self.evaluation.meets_spec
        if own.high < counted.low or (is_surprising and own.passed < counted.passed):
            yield (
                f"The yield depends on the task: with a random teacher each, only {own.passed:,} "
                f"of {own.dies:,} dies pass."
            )


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Review(CornerReview):
    """The answers, at one η and steps. With corners, they are the worst corner's."""

    optimal_sigma: OptimalSigma | None
    budget: Budget
    provenance: Provenance
    corner: CornerName = None
    by_corner: dict[CornerName, CornerReview] = field(default_factory=dict)
    """Empty without corners."""

    @property
    def corners(self) -> list[dict[str, Any]]:
        """The main figures at each corner, in the order written."""
        counts = self.die_yield.corners if self.die_yield else [{}] * len(self.by_corner)
        return [
            count
            | {"corner": name, "outcome": each.outcome, "meets_spec": each.meets_spec}
            | {"residual": each.evaluation.measured.residual, "eta_max": each.eta_max}
            for (name, each), count in zip(self.by_corner.items(), counts, strict=True)
        ]

    def _reservations(self) -> Iterator[str]:
        if self.by_corner:
            found = {
                name: [Finding("reservation", "", text) for text in each.reservations]
                for name, each in self.by_corner.items()
            }
            yield from messages(over_corners(found, "At"))
        else:
            yield from super()._reservations()
        if (counted := self.die_yield) and counted.only_corner_by_corner:
            yield (
                f"The corners fail different dies: only {counted.passed_everywhere:,} of "
                f"{counted.dies:,} pass at all of them."
            )
        if assumed := self.provenance.assumed:
            total, verb = len(self.provenance.values), "is" if assumed == 1 else "are"
            yield f"{assumed} of the design's {total} values {verb} assumed."


def _doubts_of_the_count(counted: DieYield) -> Iterator[str]:
    if counted.target_yield is None and counted.passed < counted.dies:
        missed = f"{counted.dies - counted.passed:,} of {counted.dies:,} dies miss it."
        yield "The one die misses it." if counted.dies == 1 else missed
    if counted.dies < ENOUGH_DIES:
        dies = "1 die is" if counted.dies == 1 else f"{counted.dies} dies are"
        yield f"{dies} too few to show how dies differ."
    if counted.is_blurred:
        yield "Each die's own noise blurs the count."
    if counted.only_while_learning:
        yield (
            "The yield is of a chip that keeps learning: with its final weights frozen it is "
            f"{counted.frozen_fraction:.1%}, and spec.weights does not say which is meant."
        )
    for path in dict.fromkeys(placed.path for placed in bare_means(counted.verdicts.study)):
        yield f"{path} is a bare mean, so the yield includes no spread of it."


def review_plan(study: Study, target_yield: float | None) -> Plan:
    """The plan of a review, not yet resolved. Refuses what cannot be judged."""
    if target_yield is not None:
        binomial.check_target(target_yield)
    plan = Plan.at_corners(study)
    if _has_spec(plan) or target_yield is not None:
        checked_plan(study, target_yield)
    return plan


def _has_spec(plan: Plan) -> bool:
    return any(each.spec.has_limits for each in plan.studies.values())


def review_of(given: Plan, target_yield: float | None, resources: Resources) -> Review:
    """Ask every question of a plan that is not yet resolved. Each finding is held once."""
    plan, counted = resolve(given, resources), None
    findings = list(plan.findings)
    if _has_spec(plan):
        counted = count_of(plan.changed(with_one_task), target_yield, resources)
        findings += (*yield_findings(given, target_yield), *counted.doubts())
    found = {
        name: _at_corner(
            each, plan.at(name), counted and counted.by_corner.get(name, counted), resources
        )
        for name, each in given.studies.items()
    }
    corner = max(found, key=lambda name: _badness(found[name], counted))
    worst, best = found[corner], None
    if worst.study.learner.perturbs and worst.study.run.trains:
        # The corners share an η, which this one alone might not have chosen.
        at_eta = {"learner.eta": worst.study.learner.eta} if len(found) > 1 else {}
        best = sigma_of(given.studies[corner].replace(at_eta), resources, briefly=True)
    fewer = with_run(worst.study, dies=min(plan.study.run.dies, BUDGET_DIES))
    shares = budget_of(Plan(fewer), resources)
    findings += (*(best.findings if best else ()), *shares.findings)
    return Review(
        study=plan.study,
        findings=tuple(dict.fromkeys(findings)),
        evaluation=worst.evaluation,
        stability=worst.stability,
        optimal_sigma=best,
        die_yield=counted and counted.seen_at(corner),
        budget=shares,
        provenance=provenance_of(given.studies[corner]),
        corner=corner,
        by_corner=found if plan.corners else {},
    )


def _at_corner(
    given: Study, plan: Plan, counted: DieYield | None, resources: Resources
) -> CornerReview:
    evaluation, bound = evaluation_of(plan, resources), None
    if given.run.trains and not evaluation.predicted.exact:
        bound = stability_of(Plan(given), 1.0, resources)
    return CornerReview(
        study=evaluation.study, evaluation=evaluation, stability=bound, die_yield=counted
    )


def _badness(review: CornerReview, counted: DieYield | None) -> tuple[float, ...]:
    """By the verdict, then by the yield, and then by the error."""
    verdict = {"fails": 2, "undecided": 1}.get(review.outcome, 0)
    measured, own = review.evaluation.measured, review.die_yield
    by_yield: tuple[float, ...] = ()
    if own and counted:
        # The yield's own choice among equal counts knows nothing of the other teachers.
        by_yield = -own.sound, own.corner == counted.corner and not review.has_more_teachers
    error = measured.residual / (measured.study.error_limit or 1)
    return verdict, *by_yield, math.inf if measured.diverged else error
