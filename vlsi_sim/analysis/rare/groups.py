"""Takes the dies that have some rare draw apart from those that do not, each with its exact law."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.support.statistics import Array


@dataclass(frozen=True)
class Event:
    """The event that some element of one kind of draw lies far out, on one side."""

    name: str
    """What such a die has, as "a stuck cell"."""
    columns: range
    """Where those elements lie among a die's normals."""
    side: int
    """1 for above, and −1 for below."""
    chance: float
    """The chance that any one element does."""
    together: bool = False
    """Whether it is the elements' sum that lies far out."""

    @property
    def elements(self) -> int:
        return 1 if self.together else len(self.columns)

    @property
    def share(self) -> float:
        """The share of all dies on which it happens."""
        return -math.expm1(-self.elements * self._hazard)

    @property
    def _hazard(self) -> float:
        return -math.log1p(-self.chance)

    def distances(self, normals: Array) -> Array:
        """How far out each element of each die lies, in deviations."""
        own = self.side * normals[:, self.columns]
        return own.sum(axis=1, keepdims=True) / math.sqrt(own.shape[1]) if self.together else own

    def placed(self, normals: Array, distances: Array) -> Array:
        """The dies' `normals`, moved so that they lie at these `distances`."""
        change = self.side * (distances - self.distances(normals))
        normals = normals.copy()
        normals[:, self.columns] += change / math.sqrt(len(self.columns) / self.elements)
        return normals

    def happens(self, normals: Array) -> NDArray[np.bool_]:
        return np.asarray(self._times(normals).min(axis=1) < 1)

    def given(self, normals: Array, happens: bool) -> Array:
        """Maps standard normals to those of the dies on which it happens, or does not.

        Times have no memory, so moving all of a die's alike changes only the earliest's law.
        """
        from scipy.special import ndtri_exp

        times, total = self._times(normals), self.elements * self._hazard
        if happens:
            first = times.min(axis=1, keepdims=True)
            times = times - first - np.log1p(self.share * np.expm1(-total * first)) / total
        else:
            times = times + 1
        return self.placed(normals, ndtri_exp(-self._hazard * times))

    def _times(self, normals: Array) -> Array:
        """Each element as an exponential time, which is under 1 if it lies far out."""
        from scipy.special import log_ndtr

        return np.asarray(-log_ndtr(self.distances(normals)) / self._hazard)


@dataclass(frozen=True)
class Group:
    """The dies on which one event happens, if there is one, and some others do not."""

    event: Event | None = None
    without: tuple[Event, ...] = ()
    """Each on other draws."""

    @property
    def share(self) -> float:
        own = self.event.share if self.event else 1.0
        return own * math.prod(1 - each.share for each in self.without)

    def drawn(self, normals: Array) -> Array:
        """Maps standard normals to those of this group's dies."""
        for each in self.without:
            normals = each.given(normals, happens=False)
        return self.event.given(normals, happens=True) if self.event else normals
