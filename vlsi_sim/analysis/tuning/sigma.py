"""Which σ gives the least residual?"""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from vlsi_sim.analysis.prediction import prediction_of
from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.analysis.tuning.tuning import NOTHING_LEARNS, findings_beside_sigma, why_no_optimum
from vlsi_sim.findings import Finding, announce, doubt
from vlsi_sim.runs.plan import GIVEN, Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.work import affordable_steps, step_cost
from vlsi_sim.search.planning import settling_steps, subset_findings, with_eta_of_all_corners
from vlsi_sim.search.trials import DECADE, at_indices, index_of
from vlsi_sim.search.tuning import Found, search
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import DEFAULT, Resources
from vlsi_sim.support.statistics import Array
from vlsi_sim.theory import best_sigma, solve
from vlsi_sim.verdicts.rules import NO_THEORY, met_by_theory, on_the_costs

POINTS = 5
POINT_WORK = 2e9
"""What one simulated point may cost, which sets its dies; see `work.step_cost`."""
FEWEST_DIES = 4
SIMULATION = "simulation"
SHOWN_DECADES = 2


@dataclass(frozen=True)
class SigmaCurve:
    """The residual at several σ, each with the η used there."""

    sigma: Array
    residual: Array
    eta: Array
    time_constant: Array
    residual_sem: Array | None = None
    """For simulated points."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class OptimalSigma(StudyResult):
    """The σ that leaves the least residual. If there is none, `reason` says why."""

    sigma: float | None
    """The best σ. None where the residual has no minimum, and then `reason` says why."""
    eta: float
    residual: float
    """What it leaves: in the long run by theory, or else within `run.steps`."""
    method: str
    """The theory's method, or "simulation" where no theory is exact."""
    reason: str | None
    curve: SigmaCurve
    """The residual around the best σ."""
    dies_solved: int
    """The figures are for this many of the study's dies."""
    holds_eta: bool
    """Whether the study's η was held at every σ."""
    held_from: str = GIVEN
    """Where an η that was held came from."""
    found: Found | None = None
    """The search by simulation, where there is no exact theory."""
    resources: Resources = field(default=DEFAULT)
    """For the points that are simulated when the curve is drawn."""

    judges = True
    reporter = "tuning.sigma"
    keys = ("sigma", "eta", "holds_eta", "residual", "method", "reason", "dies_solved", "curve")

    def _grounds(self) -> Iterable[Finding]:
        """The study's grounds at the best σ, as `simulate` or `predict` has them."""
        if self.sigma is not None and self.found and self.found.confirmed:
            return self.found.confirmed.grounds
        if self.sigma is not None or not self.study.learner.perturbs:
            return prediction_of(Plan(self.study), briefly=False).grounds
        if not np.isfinite(self.curve.residual).any():
            return [NOTHING_LEARNS]
        unjudged = doubt(NO_THEORY, "learner.sigma", "no σ is best. Choose one, and `evaluate` it")
        return [*on_the_costs(self.study), unjudged]

    @property
    def meets_spec(self) -> bool | None:
        """Whether the decision is a pass. None without one, or where theory cannot judge."""
        return met_by_theory(self.grounds) if self.decision else None

    @cached_property
    def simulated(self) -> SigmaCurve:
        """A few points of the curve, simulated when first asked for, as the plot does."""
        if self.curve.residual_sem is not None:
            return self.curve
        points = [self._simulate(index) for index in _spread_over(self.curve)]
        self.resources.progress(_ACTIVITY, 1.0)
        return SigmaCurve(*np.reshape([each for each in points if each], (-1, 5)).T)

    def _simulate(self, index: int) -> tuple[float, ...]:
        """Nothing for a point that would not settle in reasonable time, or that diverged."""
        sigma, eta = float(self.curve.sigma[index]), float(self.curve.eta[index])
        self.resources.progress(_ACTIVITY, index / len(self.curve.sigma))
        study = self.study.replace({"learner.sigma": sigma, "learner.eta": eta})
        theory = solve(study, briefly=True)
        steps = settling_steps(theory, eta)
        if steps > affordable_steps(study, 5 * POINT_WORK, FEWEST_DIES):
            return ()
        dies = max(int(POINT_WORK / step_cost(study) / steps), FEWEST_DIES)
        dies = min(dies, self.dies_solved)
        plan = Plan(study.replace({"run.steps": steps, "run.dies": dies}))
        run = simulation_of(plan, self.resources.quiet())
        # Few dies are a poor sample of the mismatch, so their spread is part of the error bar.
        return () if run.diverged else _point(run)


_ACTIVITY = "Simulating points on the curve"


def _spread_over(curve: SigmaCurve) -> list[int]:
    """The indices of evenly spaced stable points, within the stretch that the dies can show."""
    usable = np.flatnonzero(curve.residual < 1e4)
    if not len(usable):
        return []
    decades = np.log10(curve.sigma[usable])
    wanted = np.linspace(decades[0], decades[-1], POINTS + 2)[1:-1]
    return sorted({int(usable[np.abs(decades - each).argmin()]) for each in wanted})


def optimal_sigma(
    study: Study, *, threads: int | None = None, progress: Progress = silent
) -> OptimalSigma:
    """Find the perturbation size σ that leaves the least residual error.

    Parameters
    ----------
    study
        Its `learner.eta` is held if it is given. Otherwise theory uses each σ's default η, and
        simulation its best η within `run.steps`.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    OptimalSigma
        The best `sigma`, with its `eta` and `residual`, and the `curve` around it.

    Examples
    --------
    >>> study = vs.load("examples/noisy_readout.toml")
    >>> print(f"{vs.optimal_sigma(study).sigma:.2g}")
    0.0085
    """
    study.run.require_training("the best σ")
    findings = announce(findings_beside_sigma(study))
    resources = Resources(threads, progress)
    plan = with_eta_of_all_corners(Plan(study), resources)
    result = sigma_of(plan.study, resources)
    noted = announce(result.noted, known=findings)
    result = replace(result, held_from=plan.eta_source, noted=noted)
    run = result.found and result.found.confirmed
    return held_to_bounds(result, resources, run.count) if run else result


def sigma_of(study: Study, resources: Resources, briefly: bool = False) -> OptimalSigma:
    """The best σ. As one part of a larger job, it solves theory only `briefly`."""
    best = best_sigma(study, resources.progress, briefly=briefly)
    if best.method == "none" and study.learner.perturbs:
        return _by_simulation(study, resources)
    theory = best.theory
    subset = tuple(subset_findings(theory, study, " for the best σ")) if theory else ()
    chosen = {"learner.sigma": best.sigma, "learner.eta": best.eta}
    with np.errstate(divide="ignore", invalid="ignore"):
        time_constants = np.where(best.rates > 0, -1 / np.log1p(-best.rates), math.inf)
    return OptimalSigma(
        study=study if best.sigma is None else study.replace(chosen),
        noted=subset,
        dies_solved=len(theory.dies) if theory and subset else study.run.dies,
        sigma=best.sigma,
        eta=best.eta,
        residual=best.residual,
        method=best.method,
        reason=best.reason,
        curve=SigmaCurve(best.sigmas, best.residuals, best.etas, time_constants),
        holds_eta=study.learner.eta is not None,
        resources=resources,
    )


def _by_simulation(study: Study, resources: Resources) -> OptimalSigma:
    holds_eta = study.learner.eta is not None
    found = search(study, holds_eta, resources)
    run, reason = found.confirmed, why_no_optimum(found)
    if run is not None and run.diverged:
        reason = f"At the best σ found, {run.diverged:,} of {run.dies:,} fresh dies diverged."
    best = None if reason else run
    return OptimalSigma(
        study=best.study if best else found.plan.study,
        sigma=best.study.learner.sigma if best else None,
        eta=best.eta if best else math.nan,
        residual=best.residual if best else math.nan,
        method=SIMULATION,
        reason=reason,
        curve=_fresh_curve(found, resources),
        dies_solved=run.dies if run else 0,
        holds_eta=holds_eta,
        found=found,
    )


def _fresh_curve(found: Found, resources: Resources) -> SigmaCurve:
    """The confirming run, and other points of the search's valley on the first of its dies."""
    if found.confirmed is None:
        return SigmaCurve(*np.empty((5, 0)))
    centre = index_of(found.confirmed.study.learner.sigma, 1)
    # On a level stretch the confirming run, with its finer η, would look like an optimum.
    runs, shown = ([], []) if found.sigma_edge else ([found.confirmed], [centre])
    study, dies = found.plan.study, found.fresh_dies[: max(each.dies for each in found.trials)]
    reach = DECADE * SHOWN_DECADES * (2 if found.sigma_edge else 1)
    for index, (eta, sigma) in enumerate(found.valley):
        assert sigma is not None
        if abs(sigma - centre) <= reach and all(abs(sigma - k) >= DECADE / 6 for k in shown):
            resources.progress(_ACTIVITY, index / len(found.valley))
            plan = Plan(at_indices(study, eta, sigma))
            runs.append(simulation_of(plan, resources.quiet(), dies))
            shown.append(sigma)
    resources.progress(_ACTIVITY, 1.0)
    return SigmaCurve(*np.transpose(sorted(map(_point, runs))))


def _point(run: Simulation) -> tuple[float, ...]:
    residual, sem = (math.inf, math.nan) if run.diverged else (run.residual, run.residual_sem)
    return run.study.learner.sigma, residual, run.eta, run.time_constant, sem
