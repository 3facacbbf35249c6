"""The residual against log₁₀ σ, which is called the decade here, and the search for its bottom."""

import math
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from vlsi_sim.support.log_search import bracket_boundary
from vlsi_sim.support.progress import Progress
from vlsi_sim.theory.accuracy import FAILURES, UnsolvedError, strictly
from vlsi_sim.theory.closed_form import ClosedForm
from vlsi_sim.theory.die import Tensor
from vlsi_sim.theory.general import GeneralSolver
from vlsi_sim.theory.problem import MomentProblem
from vlsi_sim.theory.theory import kept_safe

ACTIVITY = "Searching for the best σ"
MARGIN = 2
"""Decades searched on either side of the imperfections' own scales."""
MOST_DECADES = 12
"""How many decades past the margin the search may walk."""
LEVEL = 1e-6
"""The fraction within which residuals count as equal."""
FAINT = 1e-3
"""The change in a decade, as a fraction, below which a residual is on a plateau."""


class SigmaPoint(NamedTuple):
    """What one σ gives: the mean residual of the dies, and 1 − α of the slowest."""

    residual: float
    eta: float
    rate: float


class SigmaSearch:
    """The search for the least residual, at the given η or, for None, at each σ's default."""

    def __init__(self, problem: MomentProblem, eta: float | None, progress: Progress) -> None:
        self.problem, self.eta, self.progress = problem, eta, progress
        self.points: dict[float, SigmaPoint] = {}
        self._unsolved = -math.inf
        is_cheap = problem.is_closed and len(problem.dies) <= 100
        self.step = 0.125 if is_cheap else 0.5

    def __call__(self, decade: float) -> float:
        if decade not in self.points:
            self.progress(ACTIVITY, None)
            with strictly():
                self.points[decade] = self._solve(10.0**decade)
        return self.points[decade].residual

    def _solve(self, sigma: float) -> SigmaPoint:
        dies = [replace(die, sigma=sigma) for die in self.problem.dies]
        method = ClosedForm if self.problem.is_closed else GeneralSolver
        solver, gain = method(dies), self.problem.gain
        eta = self.eta or kept_safe(solver.eta_fastest(), solver.eta_max_per_die.min()) / gain
        if eta == 0:
            return SigmaPoint(math.inf, 0.0, 0.0)
        outcome = solver.at(gain * eta)
        return SigmaPoint(float(outcome.residual.mean()), eta, float(outcome.rate.min()))

    def solves(self, decade: float) -> bool:
        """Whether this σ can be solved. Below one that is too ill-conditioned, none is tried."""
        if decade > self._unsolved:
            try:
                self(decade)
            except FAILURES:
                self._unsolved = decade
        return decade in self.points

    def lowest(self, default: float) -> float | None:
        """The decade of the least residual, or None if that lies at either end."""
        scales = self._scales() or [default]
        return self._deepest_dip(self._scan(min(scales), max(scales)))

    def _scales(self) -> list[float]:
        """Each decade at which an imperfection is as large as the perturbation's own effect."""
        die = self.problem.dies[0]
        input_power = die.inputs * float(np.mean(np.diag(np.atleast_2d(die.covariance))))
        per_site = input_power if die.rule == "weight" else 1.0
        powers = [*_powers(die.b), *_powers(die.e), *_powers(die.g)]
        powers += [
            float(np.mean(die.read_variance)),
            float(np.mean(die.output.variance)) / per_site,
        ]
        if self.eta is not None:  # These make a small σ unstable, the later the smaller η is.
            load = self.problem.gain * self.eta * input_power * die.sites * die.duty
            powers += [power * min(load, 1.0) for power in powers]
        else:  # These slow a small σ, so that write noise piles up.
            write = float(np.mean(die.wandering)) / die.duty
            powers += [math.sqrt(power * write) for power in powers]
        readout = math.sqrt(sum(_powers(die.d)))
        powers.append(readout / (per_site * (1 if die.serial else die.outputs)))
        return [math.log10(power) / 2 for power in powers if power > 0]

    def _scan(self, low: float, high: float) -> list[float]:
        """A grid over the scales, extended at either end until no better σ can lie beyond it."""
        low, high = low - MARGIN, high + MARGIN
        grid = [each for each in multiples(self.step, low, high)[::-1] if self.solves(each)]
        if len(grid) < 2:
            raise UnsolvedError
        upward = multiples(self.step, grid[0], high + MOST_DECADES)
        bracket_boundary(lambda end: not self._may_dip_above(end), grid[0], upward)
        downward = multiples(self.step, low - MOST_DECADES, grid[-1])[::-1]
        bracket_boundary(lambda end: not self._may_dip_below(end, low - end), grid[-1], downward)
        return sorted(self.points)

    def _falls(self, start: float, end: float) -> bool:
        return self(end) < self(start) * (1 - FAINT * self.step)

    def _may_dip_above(self, end: float) -> bool:
        """Whether a larger σ may be better. A one-sided residual rises as σ² in the end."""
        inside = end - self.step
        if self.problem.dies[0].two_sided:
            return math.isinf(self(end)) or self._falls(inside, end)
        return not self._falls(end, inside) or math.isinf(self(end))

    def _may_dip_below(self, end: float, walked: float) -> bool:
        """Whether a smaller σ may be better. Far below every scale, only d can make it so."""
        if not self.solves(end):
            return False
        if any(_powers(self.problem.dies[0].d)):
            return self(end) < min(map(self, self.points)) * (1 + FAINT)
        return walked <= 1 and self._falls(end + self.step, end)

    def _deepest_dip(self, grid: list[float]) -> float | None:
        """The decade of the lowest dip, or None unless it is truly below both ends."""
        residuals = [self(decade) for decade in grid]
        best, least = None, min(residuals[0], residuals[-1]) * (1 - LEVEL)
        for index in range(1, len(grid) - 1):
            left, middle, right = residuals[index - 1 : index + 2]
            is_dip = middle <= min(left, right) and middle < max(left, right) * (1 - LEVEL)
            # A wide valley is level between neighbours, yet still below the ends.
            if is_dip or middle == min(residuals) < least:
                decade = self._bottom(grid[index])
                if self(decade) < least:
                    best, least = decade, self(decade)
        return best

    def _bottom(self, centre: float) -> float:
        """The lowest point within a step of the centre."""
        from scipy.optimize import minimize_scalar

        scale = self(centre)
        if scale == 0:
            return centre
        # The reciprocal stays finite where a die is unstable.
        found = minimize_scalar(
            lambda offset: -scale / (self(centre + offset) + 1e-9 * scale),
            bounds=(-self.step, self.step),
            method="bounded",
            options={"xatol": 1e-8 if self.problem.is_closed else 1e-5},
        )
        return min(centre + float(found.x), centre, key=self)

    def why_no_bottom(self) -> str:
        residuals = [self(decade) for decade in sorted(self.points)]
        if math.isinf(min(residuals)):
            return "No σ is stable at this η." if self.eta else "No σ has a stable η."
        if max(residuals) <= min(residuals) * (1 + LEVEL):
            return "The residual does not depend on σ."
        if residuals[-1] < residuals[0]:
            return (
                "The residual keeps falling as σ grows, so only the chip's linear range limits σ."
            )
        if math.isfinite(self._unsolved):
            return (
                f"The residual keeps falling down to σ = {10 ** min(self.points):.2g}, below "
                "which the moment recursion is too ill-conditioned to solve."
            )
        return "The residual keeps falling as σ → 0, so there is no optimum."


def _powers(tensor: Tensor) -> tuple[float, float]:
    """The power of a tensor's mean and of its noise, apart, since means of b and e may cancel."""
    return float(np.mean(tensor.mean**2)), float(np.mean(tensor.variance))


def multiples(step: float, low: float, high: float) -> list[float]:
    """The multiples of a step that cover an interval. Grids of them share their points."""
    return [index * step for index in range(math.floor(low / step), math.ceil(high / step) + 1)]
