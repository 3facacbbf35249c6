"""Measures the largest stable η of a study, and sets it beside the predicted one."""

import math
from dataclasses import dataclass, field, replace
from numbers import Real
from typing import Literal

import numpy as np

from vlsi_sim.analysis.prediction import Prediction, prediction_of
from vlsi_sim.analysis.stability.bound import Bound
from vlsi_sim.analysis.stability.structure import dies_differ, nonlinearity
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.errors import InputError
from vlsi_sim.findings import announce
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import CONFIDENCE
from vlsi_sim.theory import attempt

LEAST_EFFORT, MOST_EFFORT = 0.01, 1000


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Stability(StudyResult):
    """The largest stable η as measured, between `low` and `high`, beside the predicted one."""

    bound: Bound = field(repr=False)
    prediction: Prediction = field(repr=False)
    reason: str | None
    """Why the chip has no bound on its mean error, if a learning limit was measured instead."""
    effort: float
    """The factor by which the work was multiplied."""

    confidence = CONFIDENCE
    reporter = "stability"
    keys = (
        *("eta_max", "low", "high", "confidence", "predicted", "agrees", "reference"),
        *("measures", "reason", "dies_measured", "covers_all_dies", "per_die", "steps", "effort"),
    )

    @property
    def eta_max(self) -> float:
        """The largest stable η, as measured.

        0 if no η is stable, ∞ if no η tried was too large, and NaN if the runs cannot tell.
        """
        return self.bound.eta_max

    @property
    def low(self) -> float:
        return self.bound.low

    @property
    def high(self) -> float:
        return self.bound.high

    @property
    def measures(self) -> Literal["mean-error bound", "learning limit"]:
        """ "mean-error bound" or "learning limit"."""
        return "learning limit" if self.reason else "mean-error bound"

    @property
    def predicted(self) -> float | None:
        """The exact bound of the dies measured. None where no theory gives that."""
        prediction = self.prediction
        is_comparable = prediction.exact and prediction.dies_solved >= self.dies_measured
        return prediction.eta_max if is_comparable and not self.reason else None

    @property
    def reference(self) -> float | None:
        """Theory's bound for a simpler chip or for fewer dies, where `predicted` is None."""
        eta = self.prediction.solved.eta_max
        return None if self.predicted is not None or math.isnan(eta) else eta

    @property
    def agrees(self) -> bool | None:
        """Whether the interval holds the prediction. One correct run in twenty may miss it."""
        return None if self.predicted is None else self.low <= self.predicted <= self.high

    @property
    def dies_measured(self) -> int:
        """How many dies were measured, counted from the first that the seed fabricates."""
        return self.bound.dies

    @property
    def covers_all_dies(self) -> bool:
        """Whether the bound is that of all the study's dies. If not, another's may be lower."""
        is_one_bound = not (self.reason or dies_differ(self.study))
        return is_one_bound or self.dies_measured >= self.study.run.dies

    @property
    def per_die(self) -> dict[str, object] | None:
        """Each die's own mean-error bound, or a single one where all dies are alike."""
        bounds = getattr(self.bound, "die_bounds", None)
        names = ("eta_max", "low", "high")
        return None if bounds is None else dict(zip(names, bounds.T, strict=True))

    @property
    def steps(self) -> int:
        """The steps taken: in all for a mean-error bound, and in each run for a learning limit."""
        return self.bound.steps


def stability(
    study: Study, *, effort: float = 1.0, threads: int | None = None, progress: Progress = silent
) -> Stability:
    """Measure the largest stable η by simulation alone.

    Parameters
    ----------
    study
        Its `learner.eta` plays no part.
    effort
        Multiplies the work, which narrows the interval and takes in more dies.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Stability
        `eta_max`, with its interval from `low` to `high`, and what theory `predicted`.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> bound = vs.stability(study, effort=0.25)
    >>> bound.low > study.learner.eta
    True
    """
    study.run.require_training("a bound on η")
    if not isinstance(effort, Real) or not LEAST_EFFORT <= effort <= MOST_EFFORT:
        raise InputError(f"effort = {effort!r}: must be from {LEAST_EFFORT} to {MOST_EFFORT}")
    plan = Plan(study, findings=announce(findings_of(study, is_judged=False)))
    return stability_of(plan, effort, Resources(threads, progress))


def stability_of(plan: Plan, effort: float, resources: Resources) -> Stability:
    """Measure the bound of a plan's study, which need not be resolved."""
    from vlsi_sim.analysis.stability.learning_limit import measure_learning_limit
    from vlsi_sim.analysis.stability.mean_bound import measure_mean_bound

    study = plan.study
    if study.learning_at[0] is not study:  # The bound is the least of where the dies learn.
        corners = study.learning_at
        bounds = [attempt(each, briefly=True) for each in corners]
        if all(each.exact for each in bounds):
            corners = [corners[int(np.argmin([each.eta_max for each in bounds]))]]
        each = (stability_of(replace(plan, study=e), effort, resources) for e in corners)
        # A limit that is unknown may be as low as 0.
        return min(each, key=lambda found: (np.nan_to_num(found.low), math.isnan(found.low)))
    reason = nonlinearity(study)
    bound = (measure_learning_limit if reason else measure_mean_bound)(study, effort, resources)
    prediction = prediction_of(Plan(with_run(study, dies=bound.dies)), resources.progress)
    return Stability(
        study=study,
        noted=plan.findings,
        bound=bound,
        prediction=prediction,
        reason=reason,
        effort=effort,
    )
