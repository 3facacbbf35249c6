"""The valley of the error over η and σ: the best η at each σ, and the best σ along those."""

import math
from collections.abc import Callable
from functools import partial
from typing import Literal

from vlsi_sim.search.trials import ALIKE, CLEARLY_WORSE, DECADE, LEGAL, TrialResult, Trials, clamp
from vlsi_sim.support.log_search import (
    GRID,
    bracket_boundary,
    bracket_minimum,
    narrow_boundary,
    narrow_minimum,
)

Edge = Literal["low", "high", "both"]
Indices = tuple[int | None, int | None]
"""Of η and of σ. None is a value that is not searched."""

ETA_REACH = [round(DECADE * decades) for decades in (0.5, 1.5, 3.5, 7.5, 15.5, 20)]
"""How far from its start η is tried, until one learns."""
COARSE = DECADE // 8
KNEE = DECADE // 4
"""How finely the σ is found at which the error turns level."""
FAR = 3 * DECADE
"""How far within its limits σ is tried before an edge is declared, clear of rounding error."""
BETTER = 0.002
"""A smaller gain does not move the search, which would otherwise creep along a plateau."""
PATIENCE = 3
HALVINGS = 2
"""Of the stride that bracketed a minimum."""
CLEARANCE = DECADE // 8
"""How far a choice keeps from a cliff: a factor of 1.33."""
CLIFF = 2.0
"""A cliff is where the worst die's error has grown by this factor."""


class NestedSearch:
    """Searching η anew at each σ follows a valley that runs diagonally, as a comparator's does."""

    def __init__(self, trials: Trials) -> None:
        self.trials = trials
        self.etas: dict[int | None, int | None] = {}
        """The best η at each σ so far."""

    def enter(self, eta: int | None, sigma: int | None) -> TrialResult:
        """Find the best η at this σ, from a guess that may be many decades off."""
        found = None if eta is None else self._seek_eta(eta, sigma)
        known = self.etas.get(sigma, found)
        self.etas[sigma] = min(found, known, key=lambda each: self.trials(each, sigma).score)
        return self.bottom(sigma)

    def bottom(self, sigma: int | None) -> TrialResult:
        if sigma not in self.etas:
            return self.enter(self._nearest_eta(sigma), sigma)
        return self.trials(self.etas[sigma], sigma)

    def score(self, sigma: int | None) -> float:
        return self.bottom(sigma).score

    def follow(self, start: int, limits: range, given: int) -> tuple[int, Edge | None]:
        """The best σ. Where the valley has no wall on one side, the σ at which it turns level."""
        visited = sorted(_bracket(self.score, start, DECADE, limits))
        best = min(visited, key=self.score)
        ends = (visited[0], visited[-1])
        # A level stretch may end in a wall beyond where the walk gave up.
        far = (min(ends[0], limits[FAR]), max(ends[1], limits[-1 - FAR]))
        low, high = (
            all(self.bottom(each).is_as_good_as(self.bottom(best)) for each in side)
            for side in zip(ends, far, strict=True)
        )
        if low and high:
            return clamp(given, range(ends[0], ends[1] + 1)), "both"
        if not (low or high):
            return narrow_minimum(self.score, visited, GRID, HALVINGS), None
        level = self.score(ends[high]) + ALIKE
        inward = -1 if high else 1
        knee = max((each for each in visited if self.score(each) <= level), key=inward.__mul__)
        bracket = knee, knee + inward * DECADE
        knee, _ = narrow_boundary(lambda s: self.score(s) > level, *bracket, GRID, lambda _: KNEE)
        return knee, "high" if high else "low"

    def polish(self, eta: int | None, sigma: int | None) -> float:
        """The score at the best η near a good guess, to the nearest grid point."""
        if sigma not in self.etas:
            eta = self._nearest_eta(sigma) if self.etas else eta
            if eta is not None:
                eta = minimum_near(partial(self._score_at, sigma), self._retreat(eta, sigma))
            self.etas[sigma] = eta
        return self.score(sigma)

    def _retreat(self, eta: int, sigma: int | None) -> int:
        """More dies may hold one that fails where the first few did not."""
        while math.isinf(self.trials(eta, sigma).score):
            eta -= 2 * COARSE
        return eta

    def _score_at(self, sigma: int | None, eta: int) -> float:
        return self.trials(eta, sigma).score

    def _seek_eta(self, start: int, sigma: int | None) -> int:
        def way(eta: int) -> int:
            """Toward an η that learns, and 0 at one."""
            outcome = self.trials(eta, sigma)
            return 0 if self.trials.learns(outcome) else 1 if self.trials.is_idle(outcome) else -1

        def is_past(eta: int) -> bool:
            return way(eta) != way(start)

        def resolution(eta: int) -> float:
            return 2 * COARSE if way(eta) else math.inf

        best = start = clamp(start, LEGAL)
        score, reach = partial(self._score_at, sigma), ETA_REACH[-1]
        limits = range(clamp(start - reach, LEGAL), clamp(start + reach, LEGAL) + 1)
        if way(start):
            outward = (clamp(start + way(start) * each, limits) for each in ETA_REACH)
            best, far = bracket_boundary(is_past, start, outward)
            if far is not None:
                best = min(narrow_boundary(is_past, best, far, GRID, resolution), key=score)
        if way(best):
            return best
        return narrow_minimum(score, _bracket(score, best, DECADE // 2, limits), GRID, HALVINGS)

    def _nearest_eta(self, sigma: int | None) -> int | None:
        """The η of the nearest σ which learned, if any did."""
        assert sigma is not None, "a σ that is not searched is entered with a guess"
        known = [each for each in self.etas if each is not None]
        nearest = min(
            known, key=lambda each: (not self.trials.learns(self.bottom(each)), abs(each - sigma))
        )
        return self.etas[nearest]


def minimum_near(score: Callable[[int], float], guess: int, halvings: int = HALVINGS) -> int:
    """The grid point of the least score near a guess."""
    return narrow_minimum(score, _bracket(score, guess, COARSE, LEGAL, patience=1), GRID, halvings)


def clear_of_cliffs(outcome: Callable[[int], TrialResult], best: int) -> int:
    """The point nearest the best that keeps its clearance, or else the middle between two cliffs.

    The least mean error often lies where the last of a trial's dies only just converges, or only
    just stays stable. Other dies would not.
    """
    most = CLIFF * outcome(best).worst

    def is_over(point: int) -> bool:
        return outcome(point).worst > most

    def room(way: int, wanted: int) -> int:
        if not is_over(far := best + way * wanted):
            return wanted
        return abs(narrow_boundary(is_over, best, far, GRID, lambda _: 1)[0] - best)

    below = room(-1, CLEARANCE)
    above = room(1, 2 * CLEARANCE - below)
    if above < below:
        below = room(-1, 2 * CLEARANCE - above)
    return best + (above - below) // 2


def _bracket(
    score: Callable[[int], float], start: int, stride: int, limits: range, patience: int = PATIENCE
) -> list[int]:
    ways = (
        range(start - stride, limits[0] - 1, -stride),
        range(start + stride, limits.stop, stride),
    )
    return bracket_minimum(
        score, start, ways, lambda new, least: new >= least - BETTER, patience, CLEARLY_WORSE
    )
