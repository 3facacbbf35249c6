"""Which η and σ are best within `run.steps`?"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, replace

from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.errors import plural
from vlsi_sim.findings import Finding, Findings, announce, failure
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult, picked
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.nested import Edge
from vlsi_sim.search.trials import VISIBLE, Trial
from vlsi_sim.search.tuning import Found, Span, search
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources

NOTHING_LEARNS = failure("nothing-learns", "learner", "no setting that was tried learns")
_NO_OPTIMUM = {
    "low": "The error keeps falling, or stays level, as σ → 0.",
    "high": "The error keeps falling, or stays level, as σ grows.",
    "both": "No σ that was tried does better than another.",
}


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tuning(StudyResult):
    """The best η and σ, which `study` holds. If nothing learns, `reason` says so."""

    found: Found
    confirmed: Simulation | None = None
    """The tuned values on `run.dies` fresh dies, which took no part in the search."""
    untuned: Simulation | None = None
    """The study's own η and σ on the same fresh dies, if it gave an η."""
    eta: float | None = None
    """The best η. None if nothing lowers the error by 1%."""
    sigma: float | None = None
    """The best σ, if the rule has one. With a `sigma_edge`, it is where the error turns level."""
    residual: float = math.nan
    """The fresh dies' mean error over the last quarter of the run."""
    residual_sem: float = math.nan
    accuracy: float | None = None
    accuracy_sem: float | None = None
    diverged: int = 0
    untuned_residual: float | None = None
    """The error with the study's own η and σ. Infinite if a die diverged."""
    sigma_edge: Edge | None
    """The side on which no σ does worse, where σ has no optimum: "low", "high" or "both"."""
    reason: str | None
    """Why σ has no optimum, or why nothing learns."""
    eta_span: Span | None
    """The least and the greatest η of the wide search that did as well as its best."""
    sigma_span: Span | None
    """The least and the greatest σ that did so."""
    steps: int | None
    steps_source: str
    complete: bool
    """False if the search was ended by its limit on trials."""
    trials: tuple[Trial, ...]
    """Every run of the search."""

    judges = True
    reporter = "tuning.tuning"
    keys = (
        *("eta", "sigma", "residual", "residual_sem", "accuracy", "accuracy_sem", "diverged"),
        *("untuned_residual", "sigma_edge", "reason", "eta_span", "sigma_span"),
        *("steps", "steps_source", "complete", "trials"),
    )

    def _grounds(self) -> Iterable[Finding]:
        return self.confirmed.grounds if self.confirmed else [NOTHING_LEARNS]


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
    result = Tuning(
        study=found.plan.study,
        noted=findings,
        found=found,
        reason=why_no_optimum(found),
        steps=found.plan.study.run.steps,
        steps_source=found.plan.steps_source,
        **picked(found, "sigma_edge", "eta_span", "sigma_span", "complete", "trials"),
    )
    if (run := found.confirmed) is None:
        return result
    if study.learner.eta is not None:
        untuned = simulation_of(Plan(found.plan.study), resources, found.fresh_dies)
        residual = math.inf if untuned.diverged else untuned.residual
        result = replace(result, untuned=untuned, untuned_residual=residual)
    names = ("study", "eta", "residual", "residual_sem", "accuracy", "accuracy_sem", "diverged")
    sigma = run.study.learner.sigma if study.learner.perturbs else None
    result = replace(result, confirmed=run, sigma=sigma, **picked(run, *names))
    return held_to_bounds(result, resources, run.count)
