"""Tells noise that accumulates from pulse to pulse from noise that does not.

A spread c in each pulse makes a trace run early or late by a random walk. Its readings then have
the covariance s²·I + c²·step(n)·step(m)·min(n, m), where s is the read noise. Both are judged from
the means of blocks of readings, in which read noise with a short memory looks white.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vlsi_sim.fitting.intervals import UPPER, FittedValue
from vlsi_sim.support.statistics import Array

BLOCKS = 32
EVIDENCE = 3.84
"""Twice the log-likelihood by which a walk must beat no walk. Chance does so 2.5% of the time."""


class RandomWalk(NamedTuple):
    """A trace's pulse counts and its step at each, which fix how its walk shows."""

    pulses: Array
    steps: Array

    def factor(self, weights: Array) -> Array:
        """F such that the weighted sums of readings have the covariance c²·F·Fᵀ."""
        later = np.cumsum((weights * self.steps)[..., ::-1], axis=-1)[..., ::-1]
        return np.asarray(later * np.sqrt(np.diff(self.pulses, prepend=self.pulses[0])))


def contrasts(residual: Array, fitted: Array, random_walk: RandomWalk) -> tuple[Array, Array]:
    """Independent sums that the `fitted` columns cannot reach, and λ in their variance s² + c²λ."""
    from scipy.linalg import null_space

    count = min(BLOCKS, len(residual))
    members = np.arange(len(residual)) * count // len(residual) == np.arange(count)[:, None]
    blocks = members / np.sqrt(members.sum(axis=1, keepdims=True))
    columns = blocks @ fitted
    free = null_space((columns / (np.linalg.norm(columns, axis=0) + 1e-300)).T, 1e-9).T @ blocks
    factor = random_walk.factor(free)
    loads, axes = np.linalg.eigh(factor @ factor.T)
    return axes.T @ free @ residual, np.maximum(loads, 0.0)


@dataclass(frozen=True, eq=False)
class Noise:
    """Candidates for (s², c²), weighted by likelihood and the reference prior of their ratio."""

    white: Array
    walk: Array
    weights: Array
    freedom: int
    best: int
    walks: bool

    @classmethod
    def of(cls, parts: Sequence[tuple[Array, Array]], floor: float) -> Self:
        """The noise that the `contrasts` of some traces show. Under `floor` is only rounding."""
        sums, loads = (np.concatenate(each) for each in zip(*parts, strict=True))
        count, top = len(sums), max(loads.max(), 1e-150)
        bottom = max(np.quantile(loads, 0.1), 1e-8 * top)
        ratios = np.append(0.0, np.geomspace(1e-3 / top, 1e3 / bottom, 400))
        white, likelihood, prior = np.empty((3, len(ratios)))
        for rows in np.array_split(np.arange(len(ratios)), 1 + count // 2000):
            shares = 1 / (1 + ratios[rows, None] * loads)
            white[rows] = shares @ (sums**2 + floor**2) / count
            likelihood[rows] = (np.log(shares).sum(axis=1) - count * np.log(white[rows])) / 2
            prior[rows] = shares.std(axis=1) + 1e-300
        weights = prior * np.exp(likelihood - likelihood.max())
        best = int(likelihood.argmax())
        walks = bool(2 * (likelihood[best] - likelihood[0]) > EVIDENCE)
        return cls(white, white * ratios, weights / weights.sum(), count, best, walks)

    def variances(self, weights: Array, random_walk: RandomWalk) -> Array:
        """The variance of a weighted sum of one trace's readings, under each candidate."""
        return np.asarray(
            self.white * np.sum(weights**2) + self.walk * np.sum(random_walk.factor(weights) ** 2)
        )

    def margin(self, weights: Array, random_walk: RandomWalk) -> float:
        """The half-width of a weighted sum's interval, with the doubt about the noise included."""
        from scipy.special import stdtr

        errors = np.sqrt(self.variances(weights, random_walk))
        return self._quantile(lambda x: stdtr(self.freedom, x / errors), UPPER, errors)

    @property
    def cycle_spread(self) -> FittedValue:
        from scipy.special import chdtrc

        def below(spread: float) -> Array:
            return np.asarray(chdtrc(self.freedom, self.freedom * self.walk / spread**2))

        spreads = np.sqrt(self.walk[1:])
        low, high = (self._quantile(below, share, spreads) for share in (1 - UPPER, UPPER))
        value = float(np.clip(math.sqrt(self.walk[self.best]), low * self.walks, high))
        return FittedValue(value, low * self.walks, high, self.walks)

    def _quantile(self, below: Callable[[float], Array], share: float, sizes: Array) -> float:
        from scipy.optimize import brentq

        ends = math.log(sizes.min()) - 10, math.log(sizes.max()) + 10
        return math.exp(brentq(lambda x: self.weights @ below(math.exp(x)) - share, *ends))
