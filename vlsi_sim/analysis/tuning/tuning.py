"""Which η and σ are best within `run.steps`?"""

import math
from dataclasses import dataclass

from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.errors import plural
from vlsi_sim.findings import Findings, announce
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.nested import Edge
from vlsi_sim.search.trials import VISIBLE, Trial
from vlsi_sim.search.tuning import Found, Span, search
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources

_NO_OPTIMUM = {
    "low": "The error keeps falling, or stays level, as σ → 0.",
    "high": "The error keeps falling, or stays level, as σ grows.",
    "both": "No σ that was tried does better than another.",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tuning(StudyResult):
    """`study` holds the tuned values. If nothing learns, `eta` is None and `reason` says so."""

    found: Found
    untuned: Simulation | None
    """The study's own η and σ on the same fresh dies, if it gave an η."""

    reporter = "tuning.tuning"
    keys = (
        *("eta", "sigma", "residual", "residual_sem", "accuracy", "accuracy_sem", "diverged"),
        *("untuned_residual", "sigma_edge", "reason", "eta_span", "sigma_span"),
        *("steps", "steps_source", "complete", "trials"),
    )

    @property
    def confirmed(self) -> Simulation | None:
        """The tuned values on `run.dies` fresh dies, which took no part in the search."""
        return self.found.confirmed

    @property
    def eta(self) -> float | None:
        return self.confirmed.eta if self.confirmed else None

    @property
    def sigma(self) -> float | None:
        """None for a rule without one. With a `sigma_edge`, it is where the error turns level."""
        learner = self.study.learner
        return learner.sigma if self.confirmed and learner.perturbs else None

    @property
    def residual(self) -> float:
        """The fresh dies' mean error over the last quarter of the run."""
        return self.confirmed.residual if self.confirmed else math.nan

    @property
    def residual_sem(self) -> float:
        return self.confirmed.residual_sem if self.confirmed else math.nan

    @property
    def accuracy(self) -> float | None:
        return self.confirmed.accuracy if self.confirmed else None

    @property
    def accuracy_sem(self) -> float | None:
        return self.confirmed.accuracy_sem if self.confirmed else None

    @property
    def diverged(self) -> int:
        return self.confirmed.diverged if self.confirmed else 0

    @property
    def untuned_residual(self) -> float | None:
        """Infinite if a die diverged."""
        if self.untuned is None:
            return None
        return math.inf if self.untuned.diverged else self.untuned.residual

    @property
    def sigma_edge(self) -> Edge | None:
        """The side on which no σ does worse, where σ has no optimum."""
        return self.found.sigma_edge

    @property
    def reason(self) -> str | None:
        return why_no_optimum(self.found)

    @property
    def eta_span(self) -> Span | None:
        """The least and the greatest η of the wide search that did as well as its best."""
        return self.found.eta_span

    @property
    def sigma_span(self) -> Span | None:
        return self.found.sigma_span

    @property
    def steps(self) -> int | None:
        return self.study.run.steps

    @property
    def steps_source(self) -> str:
        return self.found.plan.steps_source

    @property
    def complete(self) -> bool:
        """False if the search was ended by its limit on trials."""
        return self.found.complete

    @property
    def trials(self) -> tuple[Trial, ...]:
        return self.found.trials

    @property
    def meets_spec(self) -> bool | None:
        if self.confirmed:
            return self.confirmed.meets_spec
        return False if self.study.spec.has_limits else None


def why_no_optimum(found: Found) -> str | None:
    if found.confirmed is None:
        return (
            f"None of {len(found.trials)} trials lowered the error by {VISIBLE:.0%} "
            f"within {plural(found.plan.study.run.steps or 0, 'step')}."
        )
    return _NO_OPTIMUM[found.sigma_edge] if found.sigma_edge else None


def findings_beside_sigma(study: Study) -> Findings:
    """A σ that is about to be replaced is no concern."""
    return tuple(each for each in findings_of(study) if each.code != "faint-perturbation")


def tune(study: Study, *, threads: int | None = None, progress: Progress = silent) -> Tuning:
    """Search by simulation for the η and σ that leave the least error in the run's last quarter.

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
    Tuning
        The best `eta` and `sigma`, with their `residual` beside the `untuned_residual`.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> best = vs.tune(study)
    >>> study.replace({"learner.eta": best.eta, "learner.sigma": best.sigma}).save("tuned.toml")
    """
    study.run.require_training("the best η")
    findings, resources = announce(findings_beside_sigma(study)), Resources(threads, progress)
    found = search(study, False, resources)
    if found.confirmed is None:
        return Tuning(study=found.plan.study, findings=findings, found=found, untuned=None)
    untuned = None
    if study.learner.eta is not None:
        untuned = simulation_of(Plan(found.plan.study), resources, found.fresh_dies)
    return Tuning(study=found.confirmed.study, findings=findings, found=found, untuned=untuned)
