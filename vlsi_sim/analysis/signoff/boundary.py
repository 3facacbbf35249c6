"""Finds the setting of a parameter at which too few dies pass, on one set of dies."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import partial
from itertools import islice

import numpy as np

from vlsi_sim.devices.schema.physics import Direction
from vlsi_sim.search.parameter import Parameter
from vlsi_sim.support.log_search import (
    Spacing,
    bracket_boundary,
    bracket_minimum,
    narrow_boundary,
    narrow_minimum,
)
from vlsi_sim.support.statistics import Array

OPPOSITE: dict[Direction, Direction] = {"up": "down", "down": "up"}
RESOLUTION = 0.01
"""Of a setting, or for a field that has a window, of its distance from where the search began."""
LEVEL = 0.01
"""Shortfalls this close count as equal."""
PATIENCE = 2
"""A walk among failing settings ends after this many steps that lead nowhere."""
REFINEMENTS = 3
"""Halvings of the step around the least bad setting, in case a window lies between two."""


@dataclass
class Boundary:
    """A search for the setting at which just enough dies pass.

    `needed` dies pass exactly when the shortfall of that rank is at most 0. That shortfall changes
    smoothly with the setting, since every trial has the same random numbers, so it is interpolated
    where a count could only be bisected.
    """

    parameter: Parameter
    run: Callable[[float], Array]
    """Each die's shortfall at a setting."""
    tried: dict[float, Array] = field(default_factory=dict)

    def shortfall(self, setting: float, needed: int) -> float:
        if setting not in self.tried:
            self.tried[setting] = np.sort(self.run(setting))
        return float(self.tried[setting][needed - 1])

    def passes(self, setting: float, needed: int) -> bool:
        return self.shortfall(setting, needed) <= 0

    def any_that_passes(self, needed: int) -> float | None:
        """Some setting that passes. It is looked for on both sides, since noise can help."""
        parameter, ideal = self.parameter, self.parameter.ideal
        is_sure = ideal is not None and self.passes(ideal, needed)
        if self.passes(parameter.start, needed):
            return parameter.start
        better = OPPOSITE[parameter.worse or "up"]
        found = self._walk(better, needed, math.inf if is_sure else PATIENCE)
        if found is None and not is_sure and self._may_help(needed):
            found = self._walk(OPPOSITE[better], needed, PATIENCE) or self._narrow(needed)
        return ideal if found is None and is_sure else found

    def _may_help(self, needed: int) -> bool:
        """Whether more of it may pass where the ideal part fails, as with dither or an offset."""
        parameter, ideal = self.parameter, self.parameter.ideal
        if ideal is None or parameter.is_signal:
            return True
        least = min(self.shortfall(each, needed) for each in self.tried)
        return least < self.shortfall(ideal, needed) - LEVEL

    def edge(self, good: float, worse: Direction, needed: int) -> tuple[float, bool]:
        """The last setting that passes on the way from `good`, and whether one beyond it fails."""
        if not good:
            return good, True
        shortfall = partial(self.shortfall, needed=needed)
        last, bad = bracket_boundary(shortfall, good, self.parameter.outward(good, worse))
        return (last, False) if bad is None else (self._close_in(last, bad, needed, good), True)

    def retreat(self, value: float, worse: Direction, needed: int) -> float | None:
        """The setting nearest to `value`, on its better side, at which more dies pass."""
        if self.passes(value, needed):
            return value
        sign = 1 if worse == "up" else -1
        known = sorted((s for s in self.tried if s and sign * (value - s) > 0), reverse=sign > 0)
        for candidates in (
            known,
            islice(self.parameter.outward(value, OPPOSITE[worse]), PATIENCE + 1),
        ):
            for setting in candidates if value else ():
                if self.passes(setting, needed):
                    return self._close_in(setting, value, needed, setting)
        return None

    @property
    def _axis(self) -> Spacing[float]:
        return Spacing(math.log, lambda log: self.parameter.snap(math.exp(log)))

    def _walk(self, direction: Direction, needed: int, patience: float) -> float | None:
        start, shortfall = self.parameter.start, partial(self.shortfall, needed=needed)
        way = self.parameter.outward(start, direction)
        is_futile = partial(self._is_futile, direction, needed=needed)
        last = bracket_minimum(shortfall, start, [way], is_futile, patience, goal=0)[-1]
        return last if self.passes(last, needed) else None

    def _is_futile(self, direction: Direction, shortfall: float, least: float, needed: int) -> bool:
        """A level stretch is crossed, unless the part is already as good as ideal there."""
        parameter = self.parameter
        if math.isinf(least):
            return math.isinf(shortfall) and direction == parameter.worse
        if abs(shortfall - least) > LEVEL:
            return shortfall > least
        if parameter.worse in (None, direction):
            return False
        return (
            parameter.ideal is None
            or abs(shortfall - self.shortfall(parameter.ideal, needed)) <= LEVEL
        )

    def _narrow(self, needed: int) -> float | None:
        shortfall = partial(self.shortfall, needed=needed)

        def may_reach_zero(left: float, best: float, right: float) -> bool:
            rim = max(shortfall(left), shortfall(right))
            return left < best < right and 0 < shortfall(best) <= rim / 2

        settings = sorted(filter(None, self.tried))
        best = narrow_minimum(shortfall, settings, self._axis, REFINEMENTS, may_reach_zero)
        return best if self.passes(best, needed) else None

    def _close_in(self, good: float, bad: float, needed: int, origin: float) -> float:
        def resolution(end: float) -> float:
            return RESOLUTION * (1 if self.parameter.worse else min(abs(math.log(end / origin)), 1))

        shortfall = partial(self.shortfall, needed=needed)
        known = sorted((s for s in self.tried if (s - good) * (bad - s) > 0), reverse=good > bad)
        good, nearer = bracket_boundary(shortfall, good, known)
        return narrow_boundary(shortfall, good, nearer or bad, self._axis, resolution)[0]
