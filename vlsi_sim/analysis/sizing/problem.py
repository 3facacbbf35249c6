"""What the optimisers see: some axes, a cost, and limits that a design must keep."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple, Protocol

import numpy as np

from vlsi_sim.devices.units.quantities import rounded
from vlsi_sim.support.statistics import Array

Design = tuple[float, ...]
"""One setting for each axis."""

DIGITS = 4
WALL = 50.0
"""The shortfall of a design that diverges, or that no study allows."""
MOST_STEPS = 32


@dataclass(frozen=True)
class DesignAxis:
    low: float
    high: float
    is_whole: bool = False
    better: int = 0
    """1 if more never harms the yield, −1 if less never does, and 0 if either may."""

    @property
    def is_stepped(self) -> bool:
        """Whether its values are tried one by one, as bits are."""
        return self.is_whole and self.better != 0 and self.high - self.low <= MOST_STEPS

    @property
    def best(self) -> float | None:
        return {1: self.high, -1: self.low}.get(self.better)

    def snap(self, setting: float) -> float:
        """A setting within the bounds, in few digits, so that what is judged is what is written."""
        setting = round(setting) if self.is_whole else rounded(setting, DIGITS)
        return min(max(setting, self.low), self.high)

    def at(self, share: float) -> float:
        """This share of the way from low to high, by ratios."""
        return self.snap(self.low * (self.high / self.low) ** share)

    def moved(self, setting: float, step: float) -> float:
        """A setting moved by a factor of exp(step), and by at least one if it is whole."""
        if self.is_stepped or (self.is_whole and abs(setting * math.expm1(step)) < 1):
            return self.snap(setting + math.copysign(1, step))
        return self.snap(setting * math.exp(step))


class Problem(Protocol):
    """What optimisers see of a sizing. A design passes if no shortfall or overrun is above 0."""

    @property
    def axes(self) -> Sequence[DesignAxis]: ...

    @property
    def is_spent(self) -> bool:
        """Whether the search has had all the runs that it may."""

    def cost(self, design: Design) -> float: ...

    def overruns(self, design: Design) -> Array:
        """By how much it misses each limit on a cost, which needs no run."""

    def shortfalls(self, designs: Sequence[Design]) -> Array:
        """By how much each design (a row) misses the yield. They run together, and only once."""


class Standing(NamedTuple):
    """Orders designs: passing comes first, then cost, and then room to spare."""

    violation: float
    cost: float
    shortfall: float


def standing(problem: Problem, design: Design) -> Standing:
    shortfall = float(problem.shortfalls([design]).max())
    violation = np.max(problem.overruns(design), initial=max(shortfall, 0.0))
    return Standing(float(violation), problem.cost(design), shortfall)


def is_over_cost(problem: Problem, design: Design) -> bool:
    return bool(np.any(problem.overruns(design) > 0))


def best_of(problem: Problem, designs: Sequence[Design]) -> Design:
    problem.shortfalls(designs)
    return min(designs, key=lambda design: standing(problem, design))


def changed(design: Design, index: int, setting: float) -> Design:
    return (*design[:index], setting, *design[index + 1 :])


def is_priced(problem: Problem, design: Design, index: int) -> bool:
    """Whether this axis changes the cost, or any cost that has a limit."""
    axis = problem.axes[index]
    low, high = (changed(design, index, end) for end in (axis.low, axis.high))
    is_limited = not np.array_equal(problem.overruns(low), problem.overruns(high))
    return is_limited or len({problem.cost(each) for each in (low, design, high)}) > 1
