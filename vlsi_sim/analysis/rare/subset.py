"""Subset simulation: reaches a rare score through levels that are each ten times rarer.

A die is a row of standard normals and the number that seeds its noise. Chains change one or the
other, and a die that they keep is never scored again: a second look at its noise would let the
lucky ones go, and so bias the rate.
"""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.support.statistics import CONFIDENCE, Array
from vlsi_sim.verdicts import binomial

Integers = NDArray[np.int64]
Score = Callable[[Array, Integers], Array]
"""From dies' normals and numbers to how bad each is. A die fails above 0."""

CHAIN = 10
"""The dies in a chain. One in so many starts the next level."""
MOST_LEVELS = 10
FEWEST_FAMILIES = 4
"""With fewer, how unevenly they share the dies says too little of the variance."""
WANTED_ACCEPTANCE = 0.4
NOISE_MOVES = 1 / 3
FEWEST_NOISE_MOVES = 0.1
HARMLESS_NOISE = 0.85
"""Where more of the changes of noise than this are accepted, fewer are spent on it."""
FIRST_NUMBER, LAST_NUMBER = 2**40, 2**62
"""Far from the dies that any count uses."""


class Draws(NamedTuple):
    normals: Array
    numbers: Integers
    scores: Array
    families: Integers
    """The die of the first level from which each descends."""

    def pick(self, rows: NDArray[np.intp] | NDArray[np.bool_]) -> "Draws":
        return Draws(*(column[rows] for column in self))  # type: ignore[arg-type]


@dataclass(frozen=True)
class Level:
    """A sample of the dies that score above some threshold."""

    dies: Draws
    index: int = 0
    probability: float = 1.0
    """The chance that a die belongs to this level at all."""
    variance: float = 0.0
    """The relative variance that `probability` would have if the dies were independent."""
    bound: float = 1.0
    """The least upper end of this level's probability, and of the earlier levels'."""

    @property
    def size(self) -> int:
        return len(self.dies.scores)

    def share_above(self, score: float) -> float:
        return float(np.mean(self.dies.scores > score))


class Rate(NamedTuple):
    """A probability, with its 95% interval."""

    value: float
    low: float
    high: float
    families: float
    """About how many unrelated dies it rests on."""


class Subsets:
    """The levels for one score, made as they are needed."""

    def __init__(
        self,
        score: Score,
        draws: int,
        size: int,
        random: np.random.Generator,
        unordered: NDArray[np.bool_] | None = None,
    ) -> None:
        """`unordered` marks the draws that are no more alike for being near."""
        self._score, self._draws, self._size, self._random = score, draws, size, random
        self._unordered = unordered
        self._stride, self._noise_moves = 0.6, NOISE_MOVES if draws else 1.0
        self.scored = 0

    def levels(self) -> Iterator[Level]:
        """The levels in turn. They end early where no die of a level is worse than the rest."""
        normals = self._random.standard_normal((self._size, self._draws))
        numbers = self._fresh_numbers(self._size)
        level = Level(
            Draws(normals, numbers, self._scores(normals, numbers), np.arange(self._size))
        )
        while True:
            yield level
            scores = level.dies.scores
            threshold = np.sort(scores)[-(self._size // CHAIN) - 1]
            if threshold == scores.max():
                threshold = scores[scores < threshold].max(initial=-np.inf)
            if level.index + 1 == MOST_LEVELS or threshold == -np.inf:
                return
            level = self._above(level, threshold)

    def _scores(self, normals: Array, numbers: Integers) -> Array:
        self.scored += len(numbers)
        return self._score(normals, numbers)

    def _fresh_numbers(self, count: int) -> Integers:
        return self._random.integers(FIRST_NUMBER, LAST_NUMBER, count)

    def _above(self, level: Level, threshold: float) -> Level:
        starts = self._random.permutation(np.flatnonzero(level.dies.scores > threshold))
        share = len(starts) / level.size
        # Ties can leave too few or too many. Each then starts as many chains as any other.
        links = [level.dies.pick(np.resize(starts, self._size // CHAIN))]
        kept_noise: list[bool] = []
        for step in range(1, CHAIN):
            links.append(self._moved(links[-1], threshold, step, kept_noise))
        acceptance = float(np.mean(kept_noise)) if kept_noise else 1.0
        if self._draws:
            self._noise_moves = FEWEST_NOISE_MOVES if acceptance > HARMLESS_NOISE else NOISE_MOVES
        return Level(
            dies=Draws(*map(np.concatenate, zip(*links, strict=True))),
            index=level.index + 1,
            probability=level.probability * share,
            variance=level.variance + (1 - share) / len(starts),
            bound=min(_estimate(level, threshold).high, level.bound),
        )

    def _moved(self, dies: Draws, threshold: float, step: int, kept_noise: list[bool]) -> Draws:
        """One Metropolis step. Both proposals keep the normal law, so only the score decides."""
        random, count = self._random, len(dies.scores)
        on_noise = random.random(count) < self._noise_moves
        stride = np.where(on_noise, 0.0, self._stride)[:, None]
        if self._unordered is not None and self._unordered.any():
            # Any step would change them all, so a few are drawn anew and the rest are kept.
            anew = random.random(dies.normals.shape) < stride**2 / 2
            stride = np.where(self._unordered, anew, stride)
        normals = np.sqrt(1 - stride**2) * dies.normals
        normals += stride * random.standard_normal(normals.shape)
        numbers = np.where(on_noise, self._fresh_numbers(count), dies.numbers)
        scores = self._scores(normals, numbers)
        accepted = scores > threshold
        kept_noise += accepted[on_noise].tolist()
        if not on_noise.all():
            surplus = accepted[~on_noise].mean() - WANTED_ACCEPTANCE
            self._stride = min(self._stride * math.exp(surplus / math.sqrt(step)), 1.0)
        return Draws(
            np.where(accepted[:, None], normals, dies.normals),
            np.where(accepted, numbers, dies.numbers),
            np.where(accepted, scores, dies.scores),
            dies.families,
        )


def rate_above(level: Level, score: float = 0.0) -> Rate:
    """The probability of a higher score.

    If few families got there, or none, all that is known is that it is rarer than the level itself.
    """
    rate = _estimate(level, score)
    is_rough = level.index and rate.families < FEWEST_FAMILIES
    return rate._replace(high=max(level.bound, rate.value)) if is_rough else rate


def _estimate(level: Level, score: float) -> Rate:
    """The rate beyond a score, from the families that got there however few they are.

    Dies of one family are alike, within a level and between levels, but families are nearly
    independent. So the variance comes from how unevenly the families share the failures.
    """
    from scipy.special import stdtrit

    families = level.dies.families[level.dies.scores > score]
    count, share = len(families), level.share_above(score)
    if not level.index:
        return Rate(share, *binomial.interval(count, level.size), count)
    if not count:
        return Rate(0.0, 0.0, level.bound, 0)
    concentration = float(np.sum((np.bincount(families) / count) ** 2))
    variance = max(concentration - 1 / level.size, level.variance + (1 - share) / count)
    # The failures' own total stands in for the true one, which hides one family's worth.
    variance /= max(1 - concentration, 0.1)
    student = stdtrit(max(1 / concentration - 1, 1), (1 + CONFIDENCE) / 2)
    value, factor = level.probability * share, math.exp(student * math.sqrt(variance))
    return Rate(value, value / factor, min(value * factor, 1.0), 1 / concentration)


def score_at(level: Level, probability: float) -> float:
    """The score that is exceeded with this probability, which must lie within the level's."""
    rank = 1 - min(probability / level.probability, 1.0)
    return float(np.quantile(level.dies.scores, rank, method="higher"))
