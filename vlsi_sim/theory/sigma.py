"""Finds the size of perturbation that gives the least residual."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vlsi_sim.progress import Progress, silent
from vlsi_sim.study import Study
from vlsi_sim.theory.closed_form import ClosedForm, coefficients
from vlsi_sim.theory.coverage import cover
from vlsi_sim.theory.die import Array, Die, Tensor, is_zero
from vlsi_sim.theory.general import GeneralSolver
from vlsi_sim.theory.solution import Plan, plan_of, solve
from vlsi_sim.theory.subspace import UnsolvedError
from vlsi_sim.theory.theory import Method

ACTIVITY = "Searching for the best σ"
MARGIN = 2
"""Decades searched on either side of the imperfections' own scales, and shown around the best."""
MOST_DECADES = 12
"""How far the search may walk past that while the residual still changes."""
LEVEL = 1e-6
"""Residuals that differ by less than this fraction count as equal."""
FAINT = 1e-3
"""A tail that changes by less than this fraction in a step has reached its plateau."""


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


class _Point(NamedTuple):
    residual: float
    eta: float
    rate: float


class _Landscape:
    """The residual against log₁₀ σ."""

    def __init__(self, plan: Plan, eta: float | None, progress: Progress) -> None:
        self.plan, self.eta, self.progress = plan, eta, progress
        self.points: dict[float, _Point] = {}

    def __call__(self, decade: float) -> float:
        if decade not in self.points:
            self.progress(ACTIVITY, None)
            self.points[decade] = self._solve(10.0**decade)
        return self.points[decade].residual

    def _solve(self, sigma: float) -> _Point:
        dies = [replace(die, sigma=sigma) for die in self.plan.dies]
        solver = ClosedForm(dies) if self.plan.is_closed else GeneralSolver(dies)
        eta = self.eta or solver.eta_fastest()
        if eta == 0:
            return _Point(math.inf, 0.0, 0.0)
        outcome = solver.at(eta)
        return _Point(float(outcome.residual.mean()), eta, float(outcome.rate.min()))


def best_sigma(study: Study, progress: Progress = silent) -> SigmaOptimum:
    """Hold `learner.eta` if it is given, and otherwise use each σ's fastest η."""
    if not study.learner.perturbs:
        return _declined(f"Rule '{study.learner.rule}' has no perturbation, so σ has no effect.")
    theory = solve(study, progress)
    plan = plan_of(study, cover(study)) if theory.exact else None
    if plan is None:
        return _declined(theory.reason)
    landscape = _Landscape(plan, study.learner.eta, progress)
    try:
        return _optimum(landscape, theory.method, math.log10(study.learner.sigma))
    except (UnsolvedError, np.linalg.LinAlgError):
        return _declined("The moment recursion is too ill-conditioned to search, so use `tune`.")
    finally:
        progress(ACTIVITY, 1.0)


def _declined(reason: str | None) -> SigmaOptimum:
    return SigmaOptimum(None, math.nan, math.nan, "none", reason, *np.empty((4, 0)))


def _optimum(landscape: _Landscape, method: Method, given: float) -> SigmaOptimum:
    plan = landscape.plan
    is_cheap = plan.is_closed and len(plan.dies) <= 100
    step = 0.125 if is_cheap else 0.5
    best = _readout_optimum(plan)
    if best is None:
        best = _refine(landscape, _scan(landscape, _scales(plan.dies[0]) or [given], step), step)
    if best is None or math.isinf(landscape(best)):
        sigma, point, reason = None, _Point(math.nan, math.nan, math.nan), _why_none(landscape)
        shown = sorted(landscape.points) if best is None else _around(best, step)
    else:
        sigma, point, reason = 10.0**best, landscape.points[best], None
        shown = sorted({best, *_around(best, step), *_around(best, step / 2, 0.5)})
    for decade in shown:
        landscape(decade)
    residuals, etas, rates = np.array([landscape.points[decade] for decade in shown]).T
    sigmas = np.array([10.0**decade for decade in shown])
    return SigmaOptimum(
        sigma, point.eta, point.residual, method, reason, sigmas, residuals, etas, rates
    )


def _around(decade: float, step: float, reach: float = MARGIN - 0.5) -> list[float]:
    """Multiples of the step, so that points of the scan are used again."""
    first, last = math.floor((decade - reach) / step), math.ceil((decade + reach) / step)
    return [index * step for index in range(first, last + 1)]


def _readout_optimum(plan: Plan) -> float | None:
    """log₁₀ of σ = (4(s² + μ²)/A)^¼, where d is the only imperfection that σ acts on."""
    die = plan.dies[0]
    others = [die.read_variance, die.output.variance, die.write_variance]
    others += [part for each in (die.b, die.e, die.g) for part in (each.mean, each.variance)]
    if not plan.is_closed or die.two_sided or not all(map(is_zero, others)):
        return None
    power = float(np.mean([each.d.mean**2 + each.d.variance for each in plan.dies]))
    if power == 0:
        return None
    # The kick is own·σ² + constant + per_readout·(s² + μ²)/σ².
    ideal = replace(die, sigma=1.0, d=Tensor(), label_variance=0.0)
    own = coefficients(ideal).kick
    per_readout = coefficients(replace(ideal, two_sided=True, d=Tensor(0.0, 1.0))).kick
    return math.log10(per_readout * power / own) / 4


def _scales(die: Die) -> list[float]:
    """log₁₀ of each σ at which an imperfection is as large as the perturbation's own effect."""
    input_power = float(np.mean(np.diag(np.atleast_2d(die.covariance))))
    per_site = input_power * die.inputs if die.rule == "weight" else 1.0
    b, e, g, d, output = (
        float(np.mean(each.mean**2 + each.variance))
        for each in (die.b, die.e, die.g, die.d, die.output)
    )
    powers = [b, e, g, float(np.mean(die.read_variance)), output / per_site]
    powers.append(math.sqrt(d) / (per_site * (1 if die.serial else die.outputs)))
    return [math.log10(power) / 2 for power in powers if power > 0]


def _scan(landscape: _Landscape, scales: list[float], step: float) -> list[float]:
    """A grid over the scales, extended at either end until no better σ can lie beyond it."""
    low, high = min(scales), max(scales)
    grid = _around((low + high) / 2, step, (high - low) / 2 + MARGIN)
    for direction in (1, -1):
        for _ in range(int(MOST_DECADES / step)):
            inside, end = (landscape(decade) for decade in grid[::direction][-2:])
            is_stable_beyond = direction == 1 and math.isinf(end)
            if not (is_stable_beyond or end < inside * (1 - FAINT * step)):
                break
            if direction == -1 and grid[0] < low - MARGIN - 1:
                break  # Far below every scale the residual is a power of σ, and never turns.
            grid = [*grid, grid[-1] + step] if direction == 1 else [grid[0] - step, *grid]
    return grid


def _refine(landscape: _Landscape, grid: list[float], step: float) -> float | None:
    """The lowest dip of the grid, if it is truly below both ends."""
    residuals = [landscape(decade) for decade in grid]
    best, least = None, min(residuals[0], residuals[-1]) * (1 - LEVEL)
    for index in range(1, len(grid) - 1):
        left, middle, right = residuals[index - 1 : index + 2]
        if middle <= min(left, right) and middle < max(left, right) * (1 - LEVEL):
            decade = _bottom(landscape, grid[index] - step, grid[index] + step)
            if landscape(decade) < least:
                best, least = decade, landscape(decade)
    return best


def _bottom(landscape: _Landscape, low: float, high: float) -> float:
    from scipy.optimize import minimize_scalar

    centre = (low + high) / 2
    scale = landscape(centre)
    if scale == 0:
        return centre
    # The reciprocal stays finite where a die is unstable.
    found = minimize_scalar(
        lambda offset: -scale / (landscape(centre + offset) + 1e-9 * scale),
        bounds=(low - centre, high - centre),
        method="bounded",
        options={"xatol": 1e-8 if landscape.plan.is_closed else 1e-5},
    )
    return min(centre + float(found.x), centre, key=landscape)


def _why_none(landscape: _Landscape) -> str:
    residuals = [landscape(decade) for decade in sorted(landscape.points)]
    if math.isinf(min(residuals)):
        return "No σ is stable at this η." if landscape.eta else "No σ has a stable η."
    if max(residuals) <= min(residuals) * (1 + LEVEL):
        return "The residual does not depend on σ."
    if residuals[-1] < residuals[0]:
        return "The residual keeps falling as σ grows, so only the chip's linear range limits σ."
    return "The residual keeps falling as σ → 0, so there is no optimum."
