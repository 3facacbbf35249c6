"""A hold in which the weights are refreshed, for any number of refreshes.

Between two refreshes a weight goes to kept·w + moved. While its nearest level stays the same and
out of reach, a refresh adds a constant, so that many of them together have a closed form.
"""

import math
from dataclasses import dataclass

import numpy as np

from vlsi_sim.devices.components.converter import level_spacing
from vlsi_sim.devices.components.refresh import SLACK, Refresh
from vlsi_sim.fabrication.cells import Cells, nearest_level
from vlsi_sim.support.statistics import Array


def geometric_sum(log_ratio: Array, terms: float | Array) -> Array:
    """1 + r + r² + …, accurate for a ratio as near 1 as a slow leak's."""
    total = np.array(np.broadcast_arrays(terms, log_ratio)[0], float)
    with np.errstate(invalid="ignore"):  # No terms of a ratio of 0.
        sums = np.expm1(terms * log_ratio)
    np.divide(sums, np.expm1(log_ratio), out=total, where=(log_ratio != 0) & (total != 0))
    return total


@dataclass(frozen=True)
class RefreshedCells:
    """Cells under a steady leak and drift, with their refresh. Times are in steps."""

    cells: Cells
    refresh: Refresh
    limits: tuple[float, float]
    log_kept: Array
    drift: Array

    def held(self, weights: Array, start: float, steps: float) -> Array:
        """The weights after a hold that begins so long after the die was made."""
        before, after = self._refreshes_by(start), self._refreshes_by(start + steps)
        if after == before:
            return self._leaked(weights, steps)
        fresh = self._refreshed(self._ahead_of(after, weights, start))
        return self._leaked(fresh, start + steps - after * self.refresh.every)

    def extremes(self, weights: Array, start: float, steps: float) -> list[Array]:
        """The weights at the three turning points of the cycle in which a hold ends.

        These lie either side of its last refresh, and just ahead of the next. If it has none, they
        are at its end, and either side of the next.
        """
        before, after = self._refreshes_by(start), self._refreshes_by(start + steps)
        drooped = self._ahead_of(max(after, before + 1), weights, start)
        fresh = self._refreshed(drooped)
        if after == before:
            return [self._leaked(weights, steps), drooped, fresh]
        return [drooped, fresh, self._leaked(fresh, self.refresh.every)]

    def _refreshes_by(self, time: float) -> int:
        return math.floor(time / self.refresh.every + SLACK)

    def _ahead_of(self, number: int, weights: Array, start: float) -> Array:
        """The weights just before the die's refresh of this number."""
        period, first = self.refresh.every, self._refreshes_by(start) + 1
        weights = self._leaked(weights, first * period - start)
        if number == first:
            return weights
        return self._leaked(self._cycled(self._refreshed(weights), number - first - 1), period)

    def _leaked(self, weights: Array, steps: float) -> Array:
        """The weights after so many steps without a refresh."""
        if steps <= 0:
            return weights
        moved = weights * np.exp(steps * self.log_kept)
        moved += self.drift * geometric_sum(self.log_kept, steps)
        return self.cells.within_rails(weights, moved)

    def _refreshed(self, weights: Array) -> Array:
        within = np.clip(self._level(weights), weights - self._reach, weights + self._reach)
        return np.asarray(np.clip(within, *self.cells.rails))

    def _cycled(self, weights: Array, times: int) -> Array:
        """The weights after so many periods, each with its refresh at the end."""
        period, left = self.refresh.every, np.where(np.isfinite(weights), float(times), 0.0)
        rounding = 4 * float(np.spacing(max(map(abs, self.limits))))
        while left.any():
            leaked = self._leaked(weights, period)
            following = self._refreshed(leaked)
            pace = following - weights
            cycles = np.minimum(self._alike(leaked, pace), left)
            ahead = weights + pace * geometric_sum(period * self.log_kept, cycles)
            ahead = np.where(cycles > 1, np.clip(ahead, *self.cells.rails), following)
            weights = np.where(cycles > 0, ahead, weights)
            left = np.where(np.abs(pace) > rounding, left - cycles, 0.0)
        return weights

    def _alike(self, leaked: Array, pace: Array) -> Array:
        """For how many periods from now on the refresh is sure to give the same push."""
        (low, high), away = self.cells.rails, self._level(leaked) - leaked
        half = level_spacing(self.refresh.bits, self.limits) / 2
        room = np.where(pace * away > 0, np.abs(away) - self._reach, half - np.abs(away))
        room = np.minimum(room, np.where(pace > 0, high - leaked, leaked - low))
        log_kept = self.refresh.every * self.log_kept
        with np.errstate(divide="ignore", invalid="ignore"):
            paces = room / np.abs(pace)
            lost = np.maximum(np.expm1(log_kept) * paces, -1)
            cycles = np.where(log_kept, np.log1p(lost) / log_kept, paces)
        is_free = (np.abs(away) > self._reach) & (low < leaked) & (leaked < high)
        return np.asarray(np.where(is_free & (cycles > 1), np.floor(cycles), 1.0))

    def _level(self, weights: Array) -> Array:
        return nearest_level(weights, self.refresh.bits, self.limits)

    @property
    def _reach(self) -> float:
        return self.refresh.step or math.inf
