"""Finds the cheapest whole numbers, such as bits, without trying most of them.

More bits never lower the yield, so a design that fails rules out all that have no more of any.
The search ends when every design cheaper than the best is ruled out.
"""

import bisect
import heapq
import math
from collections.abc import Iterator, Sequence

import numpy as np

from vlsi_sim.analysis.sizing.problem import Design, Problem, best_of, changed, is_over_cost

Point = tuple[int, ...]
"""For each axis, the steps up from its worst value."""

MOST_CANDIDATES = 5000
PER_STEP = 0.25
"""A guess, which only orders the trials: one more bit leaves a quarter of a quantiser's error."""


def cheapest_steps(problem: Problem, design: Design, free: Sequence[int]) -> Design:
    """The best design that differs from this one only on the `free` axes."""
    return _Lattice(problem, design, free).search() if free else design


class _Lattice:
    def __init__(self, problem: Problem, design: Design, free: Sequence[int]) -> None:
        self._problem, self._held, self._free = problem, design, free
        self._top = tuple(int(problem.axes[k].high - problem.axes[k].low) for k in free)
        self._tried: dict[Point, float] = {}

    def search(self) -> Design:
        if self._passes(self._top):
            least = tuple(self._least(axis) for axis in range(len(self._top)))
            candidates = list(self._by_cost(least))
            while (candidates := self._still_open(candidates)) and not self._problem.is_spent:
                self._passes(min(candidates, key=self._priority))
        return best_of(self._problem, [*map(self._design, self._tried), self._held])

    def _design(self, point: Point) -> Design:
        design = self._held
        for index, steps in zip(self._free, point, strict=True):
            axis = self._problem.axes[index]
            design = changed(
                design, index, axis.low + steps if axis.better > 0 else axis.high - steps
            )
        return design

    def _cost(self, point: Point) -> float:
        return self._problem.cost(self._design(point))

    def _passes(self, point: Point) -> bool:
        self._tried[point] = float(self._problem.shortfalls([self._design(point)]).max())
        return self._tried[point] <= 0

    def _alone(self, axis: int, steps: int) -> Point:
        return (*self._top[:axis], steps, *self._top[axis + 1 :])

    def _least(self, axis: int) -> int:
        """What this axis needs even with all the others at their best."""
        steps = range(self._top[axis])
        return bisect.bisect_left(steps, True, key=lambda k: self._passes(self._alone(axis, k)))

    def _by_cost(self, least: Point) -> Iterator[Point]:
        """The points that could beat the best so far, the cheapest first."""
        queue, seen, limit = [(self._cost(least), least)], {least}, self._best_cost()
        while queue and len(seen) < MOST_CANDIDATES:
            cost, point = heapq.heappop(queue)
            if cost < limit and not is_over_cost(self._problem, self._design(point)):
                yield point
            for axis, steps in enumerate(point):
                above = (*point[:axis], steps + 1, *point[axis + 1 :])
                if steps < self._top[axis] and above not in seen:
                    seen.add(above)
                    heapq.heappush(queue, (self._cost(above), above))

    def _best_cost(self) -> float:
        passed = (self._design(point) for point, gap in self._tried.items() if gap <= 0)
        allowed = (each for each in passed if not is_over_cost(self._problem, each))
        return min(map(self._problem.cost, allowed), default=math.inf)

    def _still_open(self, candidates: list[Point]) -> list[Point]:
        failed = np.reshape([p for p, gap in self._tried.items() if gap > 0], (-1, len(self._top)))
        limit = self._best_cost()
        return [
            point
            for point in candidates
            if self._cost(point) < limit and not (failed >= point).all(axis=1).any()
        ]

    def _priority(self, point: Point) -> tuple[float, float]:
        """The order of trials: the cheapest that should pass, and failing that the likeliest to."""
        floor = error = math.exp(self._tried[self._top])
        for axis, steps in enumerate(point):
            known = next(k for k in range(steps, -1, -1) if self._alone(axis, k) in self._tried)
            added = math.exp(self._tried[self._alone(axis, known)]) - floor
            error += added * PER_STEP ** (steps - known)
        return self._cost(point) if error <= 1 else math.inf, error
