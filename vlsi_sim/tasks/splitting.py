"""Splits patterns into those to train and to test on, and fits the scale to the former."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.support.statistics import Array

Scaling = Literal["centre", "standard", "range"]
Rows = NDArray[np.uint32]

VALUES_AT_A_TIME = 2**20
"""Each die fits its own scale, and must not copy a large data set for that."""


@dataclass(frozen=True)
class Patterns:
    """Inputs and their targets, one pattern a row, already scaled and coded.

    Sequences have time as their second axis, as their targets do unless only the last step has any.
    """

    x: NDArray[np.float64]
    y: NDArray[np.float64]


class Split(NamedTuple):
    """Rows of a pool, in its order. The chip's inputs are (raw − centre)/width."""

    train: Rows
    test: Rows
    centre: Array | float
    width: Array | float


@dataclass(frozen=True, eq=False)
class PatternPool:
    """Patterns that are coded, but not yet split or scaled."""

    x: Array
    y: Array
    rows: Rows
    """Those that take part."""
    held: int
    """How many of them are kept to measure on."""
    scale: Scaling | None
    unseen: int = 0
    """How many more are neither trained nor measured on."""
    channels: int | None = None
    """Each has one scale for all its positions, since one kernel serves them all."""

    def split(self, seed: int) -> Split:
        """The split that this `split_seed` gives."""
        shuffled = self.rows[np.random.default_rng(seed).permutation(len(self.rows))]
        _, test, train = np.split(shuffled, [self.unseen, self.unseen + self.held])
        return self._scaled(np.sort(train), np.sort(test))

    def split_at_end(self) -> Split:
        """The split that tests on the last rows."""
        return self._scaled(self.rows[: -self.held], self.rows[-self.held :])

    def validating(self, fraction: float, fixed: Split | None) -> "PatternPool":
        """The pool whose splits measure on this share of their training rows, and never test."""
        trained = len(self.rows) - self.held
        held = min(max(round(fraction * trained), 1), trained - 1)
        if fixed is None:
            return replace(self, held=held, unseen=self.held)
        return replace(self, rows=fixed.train, held=held)

    def patterns(self, split: Split, rows: Rows) -> Patterns:
        """Some rows on a split's scale. They are read-only, since a cache hands them to all."""
        x, y = self.x[rows], self.y[rows]
        x -= split.centre
        x /= split.width
        x.flags.writeable = y.flags.writeable = False
        return Patterns(x, y)

    def _scaled(self, train: Rows, test: Rows) -> Split:
        if not self.scale:
            return Split(train, test, 0.0, 1.0)
        centre, width = (
            np.repeat(each, self._positions) if np.ndim(each) else each
            for each in self._statistics(train)
        )
        return Split(train, test, centre, width)

    @property
    def _positions(self) -> int:
        return int(self.x.shape[-1] // self.channels if self.channels else 1)

    def _statistics(self, rows: Rows) -> tuple[Array, Array | float]:
        """What to subtract from each input or channel, and what to divide it by."""
        count = len(rows) * self.x[0, ..., 0].size * self._positions
        mean = np.sum([x.sum(axis=0) for x in self._parts(rows)], axis=0) / count
        if self.scale == "centre":
            return mean, 1.0
        low = np.min([x.min(axis=0) for x in self._parts(rows)], axis=0)
        high = np.max([x.max(axis=0) for x in self._parts(rows)], axis=0)
        if self.scale == "standard":
            squares = [np.square(x - mean).sum(axis=0) for x in self._parts(rows)]
            centre, width = mean, np.sqrt(np.sum(squares, axis=0) / count)
        else:
            centre, width = (high + low) / 2, (high - low) / 2
        # Rounding gives a constant input a tiny deviation, which must not be magnified.
        return centre, np.where(high > low, width, 1.0)

    def _parts(self, rows: Rows) -> Iterator[Array]:
        size = max(VALUES_AT_A_TIME // self.x[0].size, 1)
        for first in range(0, len(rows), size):
            x = self.x[rows[first : first + size]].reshape(-1, self.x.shape[-1])
            by_position = x.reshape(len(x), -1, self._positions).swapaxes(1, 2)
            yield by_position.reshape(len(x) * self._positions, -1)
