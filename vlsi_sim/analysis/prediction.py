"""What does theory say?"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.findings import Finding, announce
from vlsi_sim.runs.cost import CostToTarget, cost_of, predicted_steps_to
from vlsi_sim.runs.curves.decay import time_constant
from vlsi_sim.runs.plan import NOT_NEEDED, Plan, with_eta, with_run
from vlsi_sim.runs.result import StudyResult, picked
from vlsi_sim.search.pilot import REFERENCE, Choice, safe_eta
from vlsi_sim.search.planning import (
    late_errors,
    margin_findings,
    settling_steps,
    subset_findings,
    with_eta_of_all_corners,
)
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array
from vlsi_sim.theory import Outcome, Theory, solve
from vlsi_sim.verdicts.dies import State, states_of
from vlsi_sim.verdicts.margin import Margin
from vlsi_sim.verdicts.rules import met_by_theory, on_the_corners, on_theory

_OF_A_REFERENCE = (
    *("eta_max", "eta_fastest", "alpha", "time_constant", "stable", "initial_error", "residual"),
    *("final_error", "bias", "fluctuation"),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Prediction(StudyResult):
    """Exact theory's figures at one η. Without exact theory they are NaN, and `reason` says why.

    With mismatch, errors are means over the dies solved, and speeds are the slowest die's.
    """

    eta: float
    eta_source: str
    solved: Theory = field(repr=False)
    """Exact theory, or that of a simpler reference chip."""
    is_reference: bool = False
    """Whether the figures are to be the reference chip's."""

    judges = True
    reporter = "evaluation.prediction"
    keys = (
        *("eta", "eta_source", "eta_max", "eta_fastest", "alpha", "time_constant", "stable"),
        *("initial_error", "residual", "final_error", "bias", "fluctuation", "residual_spread"),
        *("exact", "method", "reason", "note", "dies_solved", "per_die", "steps", "cost"),
        *("reference", "eta_best"),
    )

    @cached_property
    def theory(self) -> Theory:
        """What the figures are taken from."""
        if self.solved.reason is None or self.is_reference:
            return self.solved
        return Theory.unavailable(self.solved.reason)

    @cached_property
    def reference_chip(self) -> "Prediction | None":
        """The prediction for a simpler chip, where this one has no exact theory."""
        is_offered = self.solved.available and not self.exact
        return replace(self, is_reference=True) if is_offered else None

    @property
    def reference(self) -> dict[str, Any] | None:
        """Without exact theory: a simpler chip's figures, which may be far off."""
        return picked(self.reference_chip, *_OF_A_REFERENCE) if self.reference_chip else None

    @cached_property
    def outcome(self) -> Outcome:
        if self.study.run.trains:
            return self.theory.at(self.eta)
        errors = self.theory.curve(0.0, [0])[:, 0]
        return Outcome(np.full_like(errors, math.nan), errors, np.zeros_like(errors))

    @property
    def exact(self) -> bool:
        """Whether theory covers the chip: if so by which `method`, and else for what `reason`."""
        return self.theory.exact

    @property
    def method(self) -> str:
        return self.solved.method

    @property
    def reason(self) -> str | None:
        return self.theory.reason

    @property
    def note(self) -> str | None:
        """What an exact result takes for granted, such as that the rails are never reached."""
        return self.theory.note

    @property
    def eta_max(self) -> float:
        """The η below which the mean error stays bounded, or 0. One run may survive above it."""
        return self.theory.eta_max

    @property
    def eta_fastest(self) -> float:
        """The η with the least α. With correlated inputs it can lie just under `eta_max`."""
        return self.theory.eta_fastest

    @property
    def eta_best(self) -> float | None:
        """The η that follows a drifting teacher with the least residual. None without one."""
        return self.theory.eta_best if self.study.task.teacher_drift else None

    @property
    def rate(self) -> float:
        """1 − α, without the rounding of a subtraction."""
        return float(self.outcome.rate.min())

    @property
    def alpha(self) -> float:
        """The factor by which the error above the residual shrinks in each step, in the end."""
        return 1 - self.rate

    @property
    def time_constant(self) -> float:
        return time_constant(self.rate)

    @property
    def stable(self) -> bool | None:
        """Whether η is below its bound."""
        return None if math.isnan(self.rate) else self.rate > 0

    @property
    def initial_error(self) -> float:
        return self.theory.initial_error

    @property
    def residual(self) -> float:
        """The long-run mean error: bias plus fluctuation."""
        return float(self.outcome.residual.mean())

    @property
    def bias(self) -> float:
        """The part of the residual that a smaller η does not remove. Some of it even grows."""
        return float(self.outcome.bias.mean())

    @property
    def fluctuation(self) -> float:
        """The part of the residual that vanishes with η."""
        return float(self.outcome.fluctuation.mean())

    @property
    def residual_spread(self) -> float:
        """The standard deviation of the residual across dies."""
        if not self.stable or (self.theory.varies and self.dies_solved < 2):
            return math.nan
        return float(self.outcome.residual.std(ddof=1)) if self.theory.varies else 0.0

    @property
    def dies_solved(self) -> int:
        """The figures are for this many of the study's dies, counted from the first."""
        if not self.theory.available:
            return 0
        return len(self.theory.dies) if self.theory.varies else self.study.run.dies

    @property
    def per_die(self) -> dict[str, Array]:
        """One entry for each die solved, or a single one where all dies are alike."""
        bounds, outcome = self.theory.eta_max_per_die, self.outcome
        return {"eta_max": bounds, "alpha": outcome.alpha, "residual": outcome.residual}

    def _grounds(self) -> Iterator[Finding]:
        study = self.study if self.steps is None else with_run(self.study, steps=self.steps)
        exact = self.theory if self.exact else None
        margin = Margin(self.eta, study.run.dies, exact if study.run.trains else None)
        if study.spec.has_limits:
            each = [self._final_errors(state) for state in states_of(study)]
            errors = max(each, key=lambda own: np.nan_to_num(own.mean(), nan=np.inf))
            yield from on_theory(study, exact, margin, errors)
        yield from on_the_corners(study)

    @property
    def meets_spec(self) -> bool | None:
        """Whether the decision is a pass. None without one, or where theory cannot judge."""
        return met_by_theory(self.grounds) if self.decision else None

    @cached_property
    def final_error(self) -> float:
        """The mean error over the last quarter of `run.steps`, or the residual without them.

        For frozen weights it is that after the last step.
        """
        return float(self._final_errors(self.study.spec.weights or "learning").mean())

    def _final_errors(self, weights: State) -> Array:
        if weights == "moved":
            moved = with_eta(self.study, self.eta).trained_elsewhere()
            return prediction_of(Plan(moved), briefly=False)._final_errors("frozen")
        if not self.study.run.steps:
            return self.outcome.residual
        return late_errors(self.theory, self.eta, self.study.run.steps, weights == "frozen")

    @property
    def steps(self) -> int | None:
        """The study's steps, or enough to settle. None where no η is stable."""
        if self.study.run.steps is None and self.eta_fastest > 0:
            return settling_steps(self.theory, self.eta)
        return self.study.run.steps

    @cached_property
    def cost(self) -> CostToTarget:
        """The cost of reaching the error, or of the whole run. It needs exact theory."""
        target, steps = self.study.error_limit, self.steps if self.exact else None
        if target is not None and not self.study.run.trains:
            steps = steps if self.final_error <= target else None
        elif target is not None:
            is_reached = self.exact and self.stable and self.final_error <= target
            limit = 4 * settling_steps(self.theory, self.eta) if is_reached else None
            steps = predicted_steps_to(self.curve, target, limit) if limit else None
        return cost_of(self.study, steps, has_target=target is not None)

    def curve(self, steps: ArrayLike) -> Array:
        """The mean error after each of these numbers of steps."""
        return np.asarray(self.theory.curve(self.eta, np.asarray(steps, np.int64)).mean(axis=0))


def predict(study: Study, *, progress: Progress = silent) -> Prediction:
    """The η bound, speed and residual of a chip, without simulating it.

    Parameters
    ----------
    study
        The chip, its learner, its task and its run.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Prediction
        With `eta_max`, `time_constant` and `residual`, and whether they are `exact` for this chip.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> theory = vs.predict(study)
    >>> theory.exact, theory.stable
    (True, True)
    """
    plan = Plan(study, findings=announce(findings_of(study)))
    plan = with_eta_of_all_corners(plan, Resources(progress=progress), theory_only=True)
    result = prediction_of(plan, progress, briefly=False)
    if result.eta > 0:
        result = replace(result, study=with_eta(study, result.eta))
    if not result.stable:  # Which the result itself says.
        return result
    margin = margin_findings(result.theory, result.eta)
    doubts = (*margin, *subset_findings(result.theory, study))
    return replace(result, noted=announce(doubts, known=plan.findings)) if doubts else result


def prediction_of(plan: Plan, progress: Progress = silent, briefly: bool = True) -> Prediction:
    """Theory at the plan's η, or else at its own. Beside a simulation it is solved briefly."""
    study, eta, source = plan.study, plan.study.learner.eta, plan.eta_source
    theory = plan.theories.get(None) or solve(study, progress, briefly=briefly)
    if eta is None:
        eta, source = _own_eta(theory) if study.run.trains else (math.nan, NOT_NEEDED)
    return Prediction(study=study, noted=plan.findings, eta=eta, eta_source=source, solved=theory)


def _own_eta(theory: Theory) -> Choice:
    if not theory.eta_fastest > 0:
        return Choice(theory.eta_fastest, "none found")
    return safe_eta(theory) if theory.exact else safe_eta(theory, REFERENCE)
