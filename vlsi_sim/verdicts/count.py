"""The one count of good dies. A die is good if it meets every limit at every corner."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from vlsi_sim.findings import CornerName
from vlsi_sim.study.costs import cost_excess
from vlsi_sim.study.sections.spec import Weights
from vlsi_sim.support.statistics import Array
from vlsi_sim.verdicts import binomial, samples
from vlsi_sim.verdicts.dies import DieResults, State, gaps, states_of, weights_in

OPEN_STATES: tuple[State, ...] = ("learning", "frozen", "moved")
"""What `spec.weights` and `spec.trained_at` may say where they do not. The worst counts."""


@dataclass(frozen=True, eq=False)
class Count:
    """The same dies at each corner, held to `[spec]`."""

    corners: Mapping[CornerName, DieResults]
    numbers: Sequence[int]
    """The number of each die, which fixes its mismatch and its noise."""

    @property
    def dies(self) -> int:
        return len(self.numbers)

    @cached_property
    def by_state(self) -> dict[State, Array]:
        """The `shortfalls` for each of the `OPEN_STATES`."""
        return {
            state: np.max([each.shortfalls(_own(each, state)) for each in self.corners.values()], 0)
            for state in OPEN_STATES
        }

    @cached_property
    def _worse_state(self) -> State:
        return max(OPEN_STATES, key=lambda state: _badness(self.by_state[state]))

    @property
    def shortfalls(self) -> Array:
        """By how much each die misses its tightest limit at its worst corner. It passes at 0."""
        return self.by_state[self._worse_state]

    @property
    def ranked(self) -> Array:
        """Rising shortfalls, for searches: k dies pass exactly when the k-th is at most 0."""
        return np.asarray(np.sort(list(self.by_state.values())).max(axis=0))

    @property
    def passed(self) -> int:
        return int(np.sum(self.shortfalls <= 0))

    def passed_if(self, weights: Weights) -> int:
        """How many would pass if `spec.weights` said this."""
        if weights == "learning":
            return self.passed_in(weights)
        return min(self.passed_in("frozen"), self.passed_in("moved"))

    def passed_in(self, state: State) -> int:
        shortfalls = [each.shortfalls(state) for each in self.corners.values()]
        return int(np.sum(np.max(shortfalls, axis=0) <= 0))

    @property
    def interval(self) -> tuple[float, float]:
        """The 95% interval of the yield."""
        return self.interval_if(self.passed)

    def interval_if(self, passed: int) -> tuple[float, float]:
        """It counts how few the dies are, and how few the samples of a surface."""
        fewest, most = (
            min(max(passed + each.passed - self.passed, 0), self.dies)
            for each in (self.at_worst, self.at_best)
        )
        return binomial.interval(fewest, self.dies)[0], binomial.interval(most, self.dies)[1]

    @cached_property
    def at_worst(self) -> "Count":
        """The count if a surface's samples were lucky. Without samples it is this count."""
        return self._moved(1)

    @cached_property
    def at_best(self) -> "Count":
        """The count if a surface's samples were unlucky."""
        return self._moved(-1)

    def _moved(self, toward_worse: int) -> "Count":
        if not any(samples.reach(each.study) for each in self.corners.values()):
            return self
        corners = {name: samples.moved(each, toward_worse) for name, each in self.corners.items()}
        return replace(self, corners=corners)

    def at(self, corner: CornerName) -> "Count":
        """The count at one corner alone, with the weights that are the worse there."""
        return replace(self, corners={corner: self.corners[corner]})

    @cached_property
    def corner(self) -> CornerName:
        """The worst corner: that which the fewest dies pass, and then that of the worst error."""
        first, *others = self.corners
        return max(self.corners, key=self._badness_at) if others else first

    def _badness_at(self, corner: CornerName) -> tuple[int, int, bool, float, float]:
        """An accuracy counts only where it is missed, since its gap has no unit in common."""
        own = self.corners[corner]
        error, accuracy = own.means(_own(own, self._worse_state))
        gap = gaps(own.study, np.asarray(error), np.asarray(accuracy))
        is_over_cost = max(cost_excess(own.study).values(), default=0) > 0
        failed, lost = self.dies - self.at(corner).passed, int(own.is_lost.sum())
        lacking = max(float(gap.get("accuracy", 0)), 0)
        return failed, lost, is_over_cost, lacking, float(gap.get("error", error))

    @property
    def state(self) -> State:
        """The weights that were judged at the worst corner."""
        return _own(self.corners[self.corner], self._worse_state)

    @property
    def weights(self) -> Weights:
        return weights_in(self.state)

    def worst_dies(self, count: int) -> list[int]:
        """The numbers of those that do worst, the worst first."""
        order = np.argsort(-self.shortfalls, kind="stable")[:count]
        return [int(self.numbers[index]) for index in order]

    @cached_property
    def misjudged(self) -> float:
        """About how many dies their own noise has put on the wrong side, where that is most."""
        return max(each.misjudged(_own(each, self._worse_state)) for each in self.corners.values())

    @property
    def blurred(self) -> int:
        """The `misjudged` dies that a verdict must do without: 0 if the interval covers them."""
        low, high = self.interval
        standard_error = self.dies * (high - low) / 4
        return math.floor(self.misjudged) if self.misjudged > standard_error else 0

    @property
    def surely_ranked(self) -> Array:
        """`ranked` as sign-off has it: if a surface's samples were lucky, and less the blurred."""
        return np.append(self.at_worst.ranked[self.blurred :], np.full(self.blurred, np.inf))


def _own(results: DieResults, wanted: State) -> State:
    states = states_of(results.study)
    return next((each for each in (wanted, weights_in(wanted)) if each in states), states[0])


def _badness(shortfalls: Array) -> tuple[int, float]:
    return int(np.sum(shortfalls > 0)), float(shortfalls.max())
