"""The search on a logarithmic axis: step outward until there is a bracket, and then narrow it.

Nothing here assumes that a function is smooth or finite. A function is asked for the same point
more than once, so one that is costly must remember its answers.
"""

import math
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Generic, TypeVar

P = TypeVar("P", int, float)


@dataclass(frozen=True)
class Spacing(Generic[P]):
    """How points map to a logarithm, in any base, and back to a point that can be tried."""

    log: Callable[[P], float]
    point: Callable[[float], P]

    def between(self, start: P, end: P, share: float = 0.5) -> P | None:
        """The point at this share of the way, or None if that is not strictly inside."""
        found = self.point(self.log(start) + share * (self.log(end) - self.log(start)))
        return found if min(start, end) < found < max(start, end) else None


GRID = Spacing[int](float, math.floor)
"""For points that are the indices of a logarithmic grid."""


def bracket_boundary(
    excess: Callable[[P], float], good: P, outward: Iterable[P]
) -> tuple[P, P | None]:
    """The last point to pass and the first to fail. An excess above 0, or True, fails."""
    for point in outward:
        if excess(point) > 0:
            return good, point
        good = point
    return good, None


def narrow_boundary(
    excess: Callable[[P], float],
    good: P,
    bad: P,
    axis: Spacing[P],
    resolution: Callable[[P], float],
) -> tuple[P, P]:
    """Narrow the gap between a point that passes and one that fails.

    It ends once the logarithms differ by at most `resolution(bad)`, or no point lies between.
    It interpolates the excess, and bisects where that is slow or the excess is only True or False.
    SciPy's root finders neither keep to whole numbers nor return the side that passes.
    """
    widths = [math.inf, math.inf]
    while (width := abs(axis.log(bad) - axis.log(good))) > resolution(bad):
        below, share = excess(good), 0.5
        if below and math.isfinite(rise := excess(bad) - below) and width <= widths[-2] / 2:
            share = -below / rise
        widths.append(width)
        # Not too near either end, so that a good guess also closes the bracket.
        least = min(0.9 * resolution(bad) / width, 0.5)
        guess = axis.between(good, bad, min(max(share, least), 1 - least))
        if guess is None and (guess := axis.between(good, bad)) is None:
            break
        good, bad = (good, guess) if excess(guess) > 0 else (guess, bad)
    return good, bad


def bracket_minimum(
    score: Callable[[P], float],
    start: P,
    ways: Iterable[Iterable[P]],
    is_futile: Callable[[float, float], bool],
    patience: float = 1,
    wall: float = math.inf,
    goal: float = -math.inf,
) -> list[P]:
    """The points tried, in order, until one scores `goal` or less.

    A way ends after `patience` points in a row for which `is_futile(score, least so far)`, or at
    one that is `wall` above the least. With a patience of 1, a fall on one way rules out the rest.
    """
    tried, least = [start], score(start)
    for way in ways:
        idle = 0
        for point in way:
            if least <= goal:
                return tried
            tried.append(point)
            idle = idle + 1 if score(point) > goal and is_futile(score(point), least) else 0
            least = least if idle else min(least, score(point))
            if idle >= patience or score(point) > least + wall:
                break
        if patience == 1 and least < score(start):
            break
    return tried


def narrow_minimum(
    score: Callable[[P], float],
    tried: Iterable[P],
    axis: Spacing[P],
    halvings: int,
    is_promising: Callable[[P, P, P], bool] = lambda *_: True,
) -> P:
    """The lowest point found by halving the gaps beside the lowest of those tried.

    It gives up unless `is_promising(left, lowest, right)`. At an end, two of these are the same.
    """
    points = list(tried)
    best = min(points, key=score)
    for _ in range(halvings):
        left = max((each for each in points if each < best), default=best)
        right = min((each for each in points if each > best), default=best)
        if not is_promising(left, best, right):
            break
        for middle in (axis.between(left, best), axis.between(best, right)):
            if middle is not None:
                points.append(middle)
                if score(middle) < score(best):
                    best = middle
                    break
    return best
