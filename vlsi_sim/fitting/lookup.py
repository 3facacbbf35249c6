"""A table of the step against the reading, for ramps of any rising shape."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vlsi_sim.analysis.statistics import Array
from vlsi_sim.fitting.ramps import Ramps

KNOTS = (2, 3, 4, 6, 8, 12, 16, 24)
KNOT_PRICE = 1.15
"""By what factor a knot must cut the unexplained variance. Short traces pay Schwarz's price."""
POINTS = (9, 17, 33, 65, 129, 257, 513)
SLOWEST = 1e-3
"""The least step, as a share of the mean one. At a step of 0 a cell would stay for ever."""
TOLERANCE = 1e-3
"""How far, as a share of the ramp, pulsing the table may stray from the smooth curve."""


@dataclass(frozen=True, eq=False)
class Lookup:
    """`path` is what pulsing the table gives, one pulse after another."""

    values: Array
    steps: Array
    path: Array

    @classmethod
    def fitted(cls, ramps: Ramps) -> Self:
        """The steps of a smooth rising curve through the mean ramp, at as few points as will do."""
        rising = (ramps.mean - ramps.mean[0]) / ramps.span
        spline = _simplest_spline(ramps.pulses, rising)
        curve = ramps.mean[0] + ramps.span * spline(np.arange(ramps.pulses[-1] + 1))
        steps = np.diff(curve)
        # Points crowd where the step changes by a large factor, since errors there cost time.
        change = np.abs(np.diff(np.log(steps)))
        effort = np.append(0.0, np.cumsum(change + steps[:-1] / ramps.span + 1 / len(steps)))
        for count in POINTS:
            marks = np.searchsorted(effort, np.linspace(0, effort[-1], count))
            chosen = np.unique(np.minimum(marks, len(steps) - 1))
            if count >= len(steps):
                chosen = np.arange(len(steps))
            path = _pulsed(curve[chosen], steps[chosen], len(steps))
            if np.abs(path - curve).max() < TOLERANCE * ramps.span:
                break
        return cls(curve[chosen], steps[chosen], path)

    def at(self, pulses: Array) -> Array:
        last = len(self.path) - 1
        before, beyond = np.minimum(pulses, 0), np.maximum(pulses - last, 0)
        within = np.interp(pulses, np.arange(last + 1), self.path)
        return np.asarray(within + self.steps[0] * before + self.steps[-1] * beyond)

    def mean_at(self, pulses: Array) -> Array:
        return self.at(pulses)


def _pulsed(values: Array, steps: Array, count: int) -> Array:
    path = np.full(count + 1, values[0])
    for pulse in range(count):
        path[pulse + 1] = path[pulse] + np.interp(path[pulse], values, steps)
    return path


def _simplest_spline(pulses: Array, rising: Array) -> Any:
    """Each further knot must earn its place, or the table would follow the noise."""
    counts = [count for count in KNOTS if count <= len(pulses) / 2]
    splines = [_rising_spline(pulses, rising, count) for count in counts]
    scores = [
        (np.mean((rising - spline(pulses)) ** 2) + (TOLERANCE / 10) ** 2)
        * max(KNOT_PRICE, len(pulses) ** (1 / len(pulses))) ** count
        for count, spline in zip(counts, splines, strict=True)
    ]
    return splines[int(np.argmin(scores))]


def _rising_spline(pulses: Array, rising: Array, count: int) -> Any:
    """A quadratic spline rises wherever its coefficients do, so their gaps are kept positive."""
    from scipy.interpolate import BSpline
    from scipy.optimize import isotonic_regression, nnls

    # Knots are shared between where the pulses are and where the movement is.
    progress = isotonic_regression(rising).x + np.linspace(0, 1, len(pulses))
    inner = np.interp(np.linspace(progress[0], progress[-1], count), progress, pulses)
    knots = np.pad(np.unique(inner.round()), 2, mode="edge")
    basis = BSpline.design_matrix(pulses, knots, 2).toarray()
    rises = np.cumsum(basis[:, ::-1], axis=1)[:, ::-1][:, 1:]
    least = SLOWEST / pulses[-1] * (knots[3:-1] - knots[1:-3]) / 2
    rest = rising - rises @ least
    gaps = least + nnls(rises - rises.mean(axis=0), rest - rest.mean(), maxiter=100 * count)[0]
    return BSpline(knots, np.mean(rising - rises @ gaps) + np.append(0.0, np.cumsum(gaps)), 2)
