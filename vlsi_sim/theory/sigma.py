"""Finds the size of perturbation that gives the least residual."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.theory.accuracy import FAILURES
from vlsi_sim.theory.closed_form import coefficients
from vlsi_sim.theory.coverage import cover, is_uniform, obstacle, uncovered
from vlsi_sim.theory.die import Array, Tensor, is_zero
from vlsi_sim.theory.landscape import ACTIVITY, Landscape, Point, multiples
from vlsi_sim.theory.problem import Problem, solved
from vlsi_sim.theory.solution import RAILS_REACHED, minding_rails, starts_near_rails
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
    """None when there is no optimum; `reason` then says why, and `eta` and `residual` are NaN."""
    eta: float
    residual: float
    method: Method
    reason: str | None
    sigmas: Array
    residuals: Array
    """inf where a die is unstable."""
    etas: Array
    rates: Array
    """1 − α of the slowest die."""
    theory: Theory | None = None
    """At the study's own σ, for the same dies."""


def best_sigma(study: Study, progress: Progress = silent, *, briefly: bool = False) -> SigmaOptimum:
    """Hold `learner.eta` if it is given, and otherwise use each σ's fastest η.

    `briefly` solves fewer dies of a chip that is not uniform, and none unless that is quick.
    """
    if not study.learner.perturbs:
        return _declined(f"Rule '{study.learner.rule}' has no perturbation, so σ has no effect.")
    if (reason := obstacle(study)) is not None:
        return _declined(f"{reason}, so use `simulate`.")
    coverage = cover(study)
    if coverage.left_out:
        return _declined(f"{uncovered(coverage.left_out)}.")
    if starts_near_rails(study, coverage):
        return _declined(f"{RAILS_REACHED}.")
    budget: tuple[float, ...] = ()
    if not is_uniform(study):
        budget = (BRIEF_SECONDS, LONGEST_BRIEF) if briefly else (SECONDS,)
    found = solved(study, coverage, progress, *budget)
    if isinstance(found, str):
        return _declined(f"{found}, so use `simulate`.")
    landscape = Landscape(found.problem, study.learner.eta, progress)
    try:
        best = _optimum(landscape, found.theory.method, math.log10(study.learner.sigma))
    except FAILURES:
        return _declined("The moment recursion is too ill-conditioned to search.")
    finally:
        progress(ACTIVITY, 1.0)
    if coverage.rails:  # Whether they are reached depends on σ.
        chosen = study.replace({"learner.sigma": best.sigma or study.learner.sigma})
        there = solved(chosen, coverage, progress, *budget)
        if isinstance(there, str) or not minding_rails(chosen, coverage, there).exact:
            return _declined(f"{RAILS_REACHED}.")
    return replace(best, theory=found.theory)


def _declined(reason: str | None) -> SigmaOptimum:
    return SigmaOptimum(None, math.nan, math.nan, "none", reason, *np.empty((4, 0)))


def _optimum(landscape: Landscape, method: Method, given: float) -> SigmaOptimum:
    best = _readout_optimum(landscape.problem)
    if best is None:
        best = landscape.lowest(given)
    shown = sorted(landscape.points) if best is None else _around(best, landscape)
    if best is None or math.isinf(landscape(best)):
        sigma, point, reason = None, Point(math.nan, math.nan, math.nan), landscape.why_no_bottom()
    else:
        sigma, point, reason = 10.0**best, landscape.points[best], None
    residuals, etas, rates = np.array([landscape.points[decade] for decade in shown]).T
    sigmas = np.array([10.0**decade for decade in shown])
    return SigmaOptimum(
        sigma, point.eta, point.residual, method, reason, sigmas, residuals, etas, rates
    )


def _around(best: float, landscape: Landscape) -> list[float]:
    wide = multiples(landscape.step, best - SHOWN, best + SHOWN)
    fine = multiples(landscape.step / 2, best - SHOWN_FINELY, best + SHOWN_FINELY)
    return [decade for decade in sorted({best, *wide, *fine}) if landscape.solves(decade)]


def _readout_optimum(problem: Problem) -> float | None:
    """log₁₀ of σ = (4(s² + μ²)/A)^¼, where d is the only imperfection that σ acts on."""
    die = problem.dies[0]
    others = [die.read_variance, die.output.variance, die.write_variance]
    others += [part for each in (die.b, die.e, die.g) for part in (each.mean, each.variance)]
    if not problem.is_closed or die.two_sided or not all(map(is_zero, others)):
        return None
    power = float(np.array([each.d.mean**2 + each.d.variance for each in problem.dies]).mean())
    if power == 0:
        return None
    # The kick is own·σ² + constant + per_readout·(s² + μ²)/σ².
    ideal = replace(die, sigma=1.0, d=Tensor(), label_variance=0.0)
    own = coefficients(ideal).kick
    per_readout = coefficients(replace(ideal, two_sided=True, d=Tensor(0.0, 1.0))).kick
    return math.log10(per_readout * power / own) / 4
