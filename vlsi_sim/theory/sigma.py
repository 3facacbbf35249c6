"""Finds the size of perturbation that gives the least residual."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.theory import rails
from vlsi_sim.theory.accuracy import FAILURES
from vlsi_sim.theory.closed_form import coefficients
from vlsi_sim.theory.coverage import Obstacle, cover, is_uniform, obstacle
from vlsi_sim.theory.die import Array, Tensor, is_zero
from vlsi_sim.theory.problem import MomentProblem, solved
from vlsi_sim.theory.sigma_search import ACTIVITY, SigmaPoint, SigmaSearch, multiples
from vlsi_sim.theory.solution import checked_for_rails, solved_in_full
from vlsi_sim.theory.theory import Method, Theory

SECONDS = 0.5
"""The nominal cost of the dies at each σ, on a chip that is not uniform."""
BRIEF_SECONDS, LONGEST_BRIEF = 0.03, 0.1
SHOWN, SHOWN_FINELY = 1.5, 0.5
"""Decades of σ on either side of the best."""


@dataclass(frozen=True, eq=False)
class SigmaOptimum:
    """The best σ, with the mean residual over the solved dies on a grid of others."""

    sigma: float | None
    """The best σ, or None. `reason` then says why, and `eta` and `residual` are NaN."""
    eta: float
    residual: float
    method: Method
    reason: str | None
    sigmas: Array
    residuals: Array
    """The mean residual at each σ, which is inf where a die is unstable."""
    etas: Array
    rates: Array
    """1 − α of the slowest die."""
    theory: Theory | None = None
    """The theory at the study's own σ, for the same dies."""


def best_sigma(study: Study, progress: Progress = silent, *, briefly: bool = False) -> SigmaOptimum:
    """The σ with the least residual, at `learner.eta` if given, or else at each σ's `eta_safe`.

    `briefly` solves fewer dies of a chip that is not uniform, and none unless that is quick.
    """
    if not study.learner.perturbs:
        return _declined(f"Rule '{study.learner.rule}' has no perturbation, so σ has no effect.")
    if (no_theory := obstacle(study)) is not None:
        return _declined_for(no_theory)
    coverage = cover(study)
    budget: tuple[float, ...] = ()
    if not is_uniform(study):
        budget = (BRIEF_SECONDS, LONGEST_BRIEF) if briefly else (SECONDS,)
    found = solved_in_full(study, coverage, progress, *budget)
    if isinstance(found, Obstacle):
        return _declined_for(found)
    search = SigmaSearch(found.problem, study.learner.eta, progress)
    try:
        best = _optimum(search, found.theory.method, math.log10(study.learner.sigma))
    except FAILURES:
        return _declined("The moment recursion is too ill-conditioned to search.")
    finally:
        progress(ACTIVITY, 1.0)
    if coverage.rails:  # Whether they are reached depends on σ.
        chosen = study.replace({"learner.sigma": best.sigma or study.learner.sigma})
        there = solved(chosen, coverage, progress, *budget)
        if isinstance(there, Obstacle) or not checked_for_rails(chosen, coverage, there).exact:
            return _declined_for(rails.REACHED)
    return replace(best, theory=found.theory)


def _declined_for(cause: Obstacle) -> SigmaOptimum:
    advice = "" if cause.code in ("not-covered", "rails") else ", so use `simulate`"
    return _declined(f"{cause.message}{advice}.")


def _declined(reason: str) -> SigmaOptimum:
    return SigmaOptimum(None, math.nan, math.nan, "none", reason, *np.empty((4, 0)))


def _optimum(search: SigmaSearch, method: Method, given: float) -> SigmaOptimum:
    best = _readout_optimum(search.problem)
    if best is None:
        best = search.lowest(given)
    shown = sorted(search.points) if best is None else _around(best, search)
    if best is None or math.isinf(search(best)):
        sigma, point, reason = (
            None,
            SigmaPoint(math.nan, math.nan, math.nan),
            search.why_no_bottom(),
        )
    else:
        sigma, point, reason = 10.0**best, search.points[best], None
    residuals, etas, rates = np.array([search.points[decade] for decade in shown]).T
    sigmas = np.array([10.0**decade for decade in shown])
    return SigmaOptimum(
        sigma, point.eta, point.residual, method, reason, sigmas, residuals, etas, rates
    )


def _around(best: float, search: SigmaSearch) -> list[float]:
    wide = multiples(search.step, best - SHOWN, best + SHOWN)
    fine = multiples(search.step / 2, best - SHOWN_FINELY, best + SHOWN_FINELY)
    return [decade for decade in sorted({best, *wide, *fine}) if search.solves(decade)]


def _readout_optimum(problem: MomentProblem) -> float | None:
    """log₁₀ of σ = (4(s² + μ²)/A)^¼, where d is the only imperfection that σ acts on."""
    die = problem.dies[0]
    others = [die.read_variance, die.output.variance, die.wandering]
    others += [part for each in (die.b, die.e, die.g) for part in (each.mean, each.variance)]
    if not problem.is_closed or die.two_sided or not all(map(is_zero, others)):
        return None
    power = float(np.array([each.d.mean**2 + each.d.variance for each in problem.dies]).mean())
    if power == 0:
        return None
    # The update's second moment is own·σ² + constant + per_readout·(s² + μ²)/σ².
    ideal = replace(die, sigma=1.0, d=Tensor(), label_variance=0.0)
    own = coefficients(ideal).moment
    per_readout = coefficients(replace(ideal, two_sided=True, d=Tensor(0.0, 1.0))).moment
    return math.log10(per_readout * power / own) / 4
