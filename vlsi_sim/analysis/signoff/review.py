"""Everything that a design review asks about one study."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any, Literal

from vlsi_sim.analysis.evaluation.evaluation import Evaluation, evaluation_of
from vlsi_sim.analysis.provenance import Provenance, provenance_of
from vlsi_sim.analysis.signoff.budget import Budget, budget_of
from vlsi_sim.analysis.signoff.die_yield import DieYield, count_of
from vlsi_sim.analysis.signoff.judging import signoff_plan, target_of
from vlsi_sim.analysis.stability import Stability
from vlsi_sim.analysis.stability.measured_bound import ABOVE_THE_BOUND, held_to_bounds
from vlsi_sim.analysis.stability.question import stability_of
from vlsi_sim.analysis.tuning.sigma import OptimalSigma, sigma_of
from vlsi_sim.checks.concerns import corner_findings
from vlsi_sim.findings import CornerName, Finding, messages, over_corners
from vlsi_sim.runs.cost import CostToTarget, cost_of
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.search.planning import LEAST, resolve
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts.rules import FEW_SOLVED

Outcome = Literal["passes", "passes with reservations", "undecided", "fails", "no specification"]

BUDGET_DIES = 1000
"""Up to this many dies, a review's budget is the very one that `budget` gives."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class CornerReview(StudyResult):
    """The answers at one corner. One that does not apply is None."""

    evaluation: Evaluation
    """The result of `evaluate`."""
    stability: Stability | None
    """Measured only where theory is not exact."""
    die_yield: DieYield | None
    """The result of `yield`. None without a `[spec]`."""

    judges = True

    @property
    def cost(self) -> CostToTarget:
        """The cost of the whole run that gave the yield."""
        measured = self.evaluation.measured
        return cost_of(measured.study, measured.steps, has_target=False)

    @property
    def eta_max(self) -> float:
        """The bound on η, by exact theory or else as measured."""
        bound = self.stability or self.evaluation.predicted
        return bound.eta_max if self.evaluation.measured.steps else math.nan

    def _grounds(self) -> Iterator[Finding]:
        counted = self.die_yield.grounds if self.die_yield else ()
        yield from counted
        if all(each.code != ABOVE_THE_BOUND.code for each in counted):
            yield from self._on_the_measured_bound()

    def _on_the_measured_bound(self) -> Iterator[Finding]:
        if self.stability is not None and 0 < self.stability.high < self.evaluation.measured.eta:
            yield ABOVE_THE_BOUND

    @property
    def outcome(self) -> Outcome:
        """One of passes, passes with reservations, undecided, fails and no specification."""
        if self.decision is None:
            return "no specification"
        if self.decision == "pass":
            return "passes with reservations" if self.reservations else "passes"
        return "fails" if self.decision == "fail" else "undecided"

    @property
    def reservations(self) -> tuple[str, ...]:
        """What a reader should know beside the decision, though it does not change it."""
        return tuple(f"{text[0].upper()}{text[1:]}." for text in messages(self._reservations()))

    def _reservations(self) -> Iterator[Finding]:
        measured, bound = self.evaluation.measured, self.stability
        if bound is not None and bound.low <= measured.eta <= bound.high:
            yield Finding("near-bound", "learner.eta", "the run's η is not clearly below its bound")
        if measured.status in ("still falling", "did not learn"):
            yield Finding("not-settled", "run.steps", f"the run's status is: {measured.status}")
        if self.evaluation.agrees is False:
            yield Finding("disagreement", "", "simulation disagrees with theory")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Review(CornerReview):
    """The answers, at one η and steps. The yield is over all corners, and the rest at the worst."""

    optimal_sigma: OptimalSigma | None
    """The result of `optimal-sigma`. None for a rule without a σ."""
    budget: Budget
    """The result of `budget`, on at most 1,000 dies."""
    provenance: Provenance
    """Where each value comes from."""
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

    def _on_the_measured_bound(self) -> Iterator[Finding]:
        each_corner = (self.by_corner or {None: self}).items()
        return over_corners({k: CornerReview._on_the_measured_bound(e) for k, e in each_corner})

    def _reservations(self) -> Iterator[Finding]:
        each_corner = (self.by_corner or {None: self}).items()
        yield from over_corners({k: CornerReview._reservations(e) for k, e in each_corner})
        if assumed := self.provenance.assumed:
            total, verb = len(self.provenance.values), "is" if assumed == 1 else "are"
            yield Finding("assumed", "", f"{assumed} of the design's {total} values {verb} assumed")


def review_plan(study: Study, target_yield: float | None) -> Plan:
    """The plan of a review with its findings, not yet resolved. Refuses what cannot be judged."""
    if study.is_specified or target_yield is not None:
        return signoff_plan(study, target_of(study, target_yield))
    plan = Plan.at_corners(study)
    return replace(plan, findings=corner_findings(plan))


def review_of(given: Plan, target_yield: float | None, resources: Resources) -> Review:
    """Ask every question of a plan that is not yet resolved. Each finding is held once."""
    plan, counted = resolve(given, resources), None
    if plan.study.is_specified:
        counted = count_of(plan, target_of(plan.study, target_yield), resources)
    evaluation = evaluation_of(plan, resources, counted.runs if counted else None)
    corner = counted.corner if counted else evaluation.corner
    evaluations = {name: evaluation.by_corner.get(name, evaluation) for name in given.studies}
    bounds = {
        name: stability_of(Plan(each), 1.0, resources)
        for name, each in given.studies.items()
        if each.run.trains and not evaluations[name].predicted.exact
    }
    if counted:
        # Through several corners, a `Stability` is only that of the least bound.
        places = {name: counted.count.corners[name].study.learning_at for name in bounds}
        known = {at[0]: bounds[name].bound for name, at in places.items() if len(at) == 1}
        counted = held_to_bounds(counted, resources, counted.count, known=known)
    found = {
        name: CornerReview(
            study=each.study,
            evaluation=each,
            stability=bounds.get(name),
            die_yield=counted and counted.by_corner.get(name, counted),
        )
        for name, each in evaluations.items()
    }
    worst, best = found[corner], None
    if worst.study.learner.perturbs and worst.study.run.trains:
        # The corners share an η, which this one alone might not have chosen.
        is_shared = len(found) > 1 or plan.eta_source == LEAST
        at_eta = {"learner.eta": worst.study.learner.eta} if is_shared else {}
        best = sigma_of(given.studies[corner].replace(at_eta), resources, briefly=True)
    fewer = with_run(worst.study, dies=min(plan.study.run.dies, BUDGET_DIES))
    shares = budget_of(Plan(fewer), resources)
    # That σ is found on few dies is the review's own choice, and is said beside it.
    of_sigma = (each for each in (best.noted if best else ()) if each.code != FEW_SOLVED)
    return Review(
        study=plan.study,
        noted=tuple(dict.fromkeys((*plan.findings, *of_sigma, *shares.noted))),
        evaluation=worst.evaluation,
        stability=worst.stability,
        optimal_sigma=best,
        die_yield=counted,
        budget=shares,
        provenance=provenance_of(given.studies[corner]),
        corner=corner,
        by_corner=found if plan.corners else {},
    )
