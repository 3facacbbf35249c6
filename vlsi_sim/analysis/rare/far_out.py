"""Tries each kind of draw alone, far out, on dies that otherwise pass.

Chains of ever worse dies follow whatever makes ordinary dies differ. They never come to a draw
that does no harm until it is several deviations out, such as the gain of a write.
"""

import math
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.analysis.rare.groups import Event
from vlsi_sim.analysis.rare.states import COMMON
from vlsi_sim.analysis.rare.subset import Integers
from vlsi_sim.analysis.rare.tail import Tail, TailSearch
from vlsi_sim.support.statistics import Array

FEWEST_DISTANCES, DIES_PER_DISTANCE = 32, 40
"""A draw is tried at one distance for so many dies of a level."""
LEAD = 0.7
"""Deviations by which a way to fail is taken to begin before the nearest die that showed it."""


class FailureMode(NamedTuple):
    """A way to fail that was seen with one kind of draw far out."""

    event: Event
    shares: Array
    """The share of all dies that each failed trial stands for."""


class FarOut:
    """The trials for one population, out to where only `floor` of all dies lie."""

    def __init__(self, search: TailSearch, main: Tail, floor: float) -> None:
        self._search, self._floor, self._limit = search, floor, -main.luck
        self._passing = main.first.pick(main.first.scores <= self._limit)
        self._points = max(search.size // DIES_PER_DISTANCE, FEWEST_DISTANCES)
        self.trained = 0
        self.untried: dict[str, int] = {}
        """The draws that have more elements than a level has dies."""

    def modes(self) -> list[FailureMode]:
        """The ways to fail that the trials show, the likeliest first."""
        if not len(self._passing.scores):
            return []
        found = (self._mode(event) for event in self._events())
        return sorted((each for each in found if each), key=lambda each: -each.shares.sum())

    def _events(self) -> Iterator[Event]:
        """Each normal draw on each side: any one of its elements, and all of them together."""
        population = self._search.population
        for draw, own in population.columns.items():
            if draw.method != "standard_normal":
                continue
            name, columns = population.name_of(draw), range(own.start, own.stop)
            if len(columns) > self._search.size:
                self.untried[name] = len(columns)
            for side, word in ((1, "high"), (-1, "low")):
                yield Event(f"a very {word} draw of {name}", columns, side, COMMON / len(columns))
                if len(columns) > 1:
                    yield Event(f"{word} draws of {name}", columns, side, COMMON, together=True)

    def _mode(self, event: Event) -> FailureMode | None:
        from scipy.special import ndtr, ndtri

        near, far = -ndtri(event.chance), -ndtri(self._floor / event.elements)
        grid, step = np.linspace(near, far, self._points, retstep=True)
        everyone = self._search.random.permutation(event.elements)[: self._search.size]
        # The grid finds a gap, such as a gain that passes through 0. Each element ends it once.
        distances = np.append(grid, np.full(len(everyone), far))
        elements = np.append(np.resize(everyone, len(grid)), everyone)
        fails = self._fail(event, elements, distances)
        if not fails.any():
            return None
        weak, on_grid = np.unique(elements[fails]), fails[: len(grid)]
        counts = event.elements * on_grid
        if len(weak) < event.elements:
            # Few elements may matter, and then the first grid has hardly met them.
            again = self._fail(event, np.resize(weak, len(grid)), grid)
            counts = np.where(on_grid, counts, len(weak) * again)
        shares = counts * step * np.exp(-(grid**2) / 2) / math.sqrt(2 * math.pi)
        begins = max(grid[counts > 0].min(initial=far) - LEAD, near)
        return FailureMode(replace(event, chance=float(ndtr(-begins))), shares[counts > 0])

    def _fail(self, event: Event, elements: Integers, distances: Array) -> NDArray[np.bool_]:
        """Whether each of some dies fails, once one of its elements is moved to its distance."""
        search, count = self._search, len(elements)
        dies = self._passing.pick(search.random.integers(len(self._passing.scores), size=count))
        moved = event.distances(dies.normals)
        moved[np.arange(count), elements] = distances
        self.trained += count
        trying = search.resources.stage(f"Trying dies with {event.name}")
        scores = search.population.scores(event.placed(dies.normals, moved), dies.numbers, trying)
        return np.asarray(scores > self._limit)
