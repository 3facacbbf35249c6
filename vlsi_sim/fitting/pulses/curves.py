"""The two curves that are fitted to a mean ramp: soft bounds, and a table of steps."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.fitting.pulses.traces import FEWEST_READINGS, Ramps
from vlsi_sim.support.statistics import Array

FASTEST = 0.999
_NODES, _WEIGHTS = np.polynomial.hermite_e.hermegauss(15)
KNOTS = (2, 3, 4, 6, 8, 12, 16, 24)
KNOT_PRICE = 1.15
"""By what factor a knot must cut the unexplained variance. Short traces pay Schwarz's price."""
POINTS = (9, 17, 33, 65, 129, 257, 513)
SLOWEST = 1e-3
"""The least step, as a share of the usual one. At a step of 0 a cell would stay for ever."""
TOLERANCE = 1e-3
"""How far, as a share of the ramp, pulsing the table may stray from the smooth curve."""
SETTLING = 2
"""A ramp is saturated after so many times the pulses that bring it within noise of its end."""


@dataclass(frozen=True)
class SoftBoundsCurve:
    """Soft bounds: a pulse at y moves it by first − rate·(y − start), times a device's factor."""

    start: float
    first: float
    rate: float
    spread: float = 0.0
    """The spread of that factor. The mean of many devices is then a blend of exponentials."""

    @classmethod
    def fitted(cls, ramps: Ramps, spread: float = 0.0) -> Self:
        """The least-squares fit to the mean ramp itself, since read noise can swamp its steps."""
        from scipy.optimize import minimize_scalar

        centred = (ramps.mean - ramps.mean.mean()) / ramps.span

        def regressed(rate: float) -> tuple[float, float]:
            travel = cls(0.0, 1.0, rate, spread).mean_at(ramps.pulses)
            travel -= travel.mean()
            slope = float(travel @ centred / (travel @ travel))
            return slope, float(np.sum((centred - slope * travel) ** 2))

        rates = np.append(0.0, np.geomspace(0.01 / ramps.pulses[-1], FASTEST, 30))
        best = int(np.argmin([regressed(rate)[1] for rate in rates]))
        low, high = rates[max(best - 1, 0)], rates[min(best + 1, len(rates) - 1)]
        found = minimize_scalar(
            lambda rate: regressed(rate)[1], bounds=(low, high), options={"xatol": 1e-9 * high}
        )
        rate = float(found.x) if found.fun < regressed(0.0)[1] - 1e-20 else 0.0
        curve = cls(0.0, regressed(rate)[0] * ramps.span, rate, spread)
        return replace(curve, start=float(np.mean(ramps.mean - curve.mean_at(ramps.pulses))))

    def at(self, pulses: Array) -> Array:
        """The nominal device's reading after these pulses."""
        return self.start + self.first * _travel(self.rate, pulses)

    def mean_at(self, pulses: Array) -> Array:
        """The mean of many devices, drawn as the engine draws them."""
        if not self.spread:
            return self.at(pulses)
        factors = np.maximum(1 + self.spread * _NODES, 0.0)
        travels = [g * _travel(min(g * self.rate, FASTEST), pulses) for g in factors]
        return np.asarray(self.start + self.first * np.average(travels, 0, _WEIGHTS))

    def step_at(self, value: float) -> float:
        return self.first - self.rate * (value - self.start)

    def jacobian(self, pulses: Array) -> Array:
        """The derivatives of the mean curve by start, first and rate."""
        nudge = 1e-5 / pulses[-1]
        unit = replace(self, start=0.0, first=1.0)
        travel = unit.mean_at(pulses)
        slower = replace(unit, rate=self.rate - nudge).mean_at(pulses)
        return np.stack([np.ones_like(travel), travel, self.first * (travel - slower) / nudge], 1)


def _travel(rate: float, pulses: Array) -> Array:
    """The distance covered, in first steps."""
    if not rate:
        return pulses.astype(float)
    return np.asarray(-np.expm1(np.minimum(pulses * np.log1p(-rate), 50.0)) / rate)


@dataclass(frozen=True, eq=False)
class TableCurve:
    """The step against the reading, for any rising ramp. `path` is what pulsing it gives."""

    values: Array
    steps: Array
    path: Array

    @classmethod
    def fitted(cls, ramps: Ramps) -> Self:
        """The steps of a smooth rising curve through the mean ramp, at as few points as will do."""
        moving = _moving_part(ramps)
        curve = _simplest_curve(ramps, moving)
        steps = np.diff(curve)
        # Points crowd where the step changes by a large factor, since errors there cost time.
        change = np.abs(np.diff(np.log(steps)))
        effort = np.append(0.0, np.cumsum(change + steps[:-1] / moving.span + 1 / len(steps)))
        for count in POINTS:
            marks = np.searchsorted(effort, np.linspace(0, effort[-1], count))
            chosen = np.unique(np.minimum(marks, len(steps) - 1))
            if count >= len(steps):
                chosen = np.arange(len(steps))
            path = _pulsed(curve[chosen], steps[chosen], len(steps))
            if np.abs(path - curve).max() < TOLERANCE * moving.span:
                break
        values, steps = curve[chosen], steps[chosen]
        if moving is not ramps:
            values, steps = np.append(values, curve[-1]), np.append(steps, 0.0)
        return cls(values, steps, _pulsed(values, steps, int(ramps.pulses[-1])))

    def mean_step(self, low: float, high: float) -> float:
        """The mean step over the readings between these two."""
        return float(np.interp(np.linspace(low, high, 1001), self.values, self.steps).mean())

    def at(self, pulses: Array) -> Array:
        last = len(self.path) - 1
        before, beyond = np.minimum(pulses, 0), np.maximum(pulses - last, 0)
        within = np.interp(pulses, np.arange(last + 1), self.path)
        return np.asarray(within + self.steps[0] * before + self.steps[-1] * beyond)

    def mean_at(self, pulses: Array) -> Array:
        return self.at(pulses)


RampCurve = SoftBoundsCurve | TableCurve


def slopes_of(curve: RampCurve, pulses: Array) -> Array:
    """How far one pulse moves the reading, around each of these counts of pulses."""
    return curve.at(pulses + 0.5) - curve.at(pulses - 0.5)


def _pulsed(values: Array, steps: Array, count: int) -> Array:
    path = np.full(count + 1, values[0])
    for pulse in range(count):
        path[pulse + 1] = path[pulse] + np.interp(path[pulse], values, steps)
    return path


def _moving_part(ramps: Ramps) -> Ramps:
    """The ramps without their saturated readings, whose number must not matter."""
    from scipy.optimize import isotonic_regression

    tail = ramps.mean[-max(len(ramps.pulses) // 10, 3) :]
    # The median size of a second difference of white noise is 1.65 deviations.
    noise = np.median(np.abs(np.diff(ramps.mean[len(ramps.pulses) // 2 :], 2))) / 1.65
    near = np.median(tail) - max(noise, TOLERANCE * ramps.span)
    arrival = ramps.pulses[np.argmax(isotonic_regression(ramps.mean).x >= near)]
    count = max(int(np.searchsorted(ramps.pulses, SETTLING * arrival)) + 1, FEWEST_READINGS)
    if count >= len(ramps.pulses) or not arrival:
        return ramps
    return replace(ramps, pulses=ramps.pulses[:count], values=ramps.interpolated[:, :count])


def _simplest_curve(ramps: Ramps, moving: Ramps) -> Array:
    """A smooth curve's reading at each pulse, with only knots that fit more than noise."""
    rows, last = len(moving.pulses), int(moving.pulses[-1])
    rising = (ramps.mean - ramps.mean[0]) / moving.span
    pulses = np.minimum(ramps.pulses, last).astype(int)
    price = max(KNOT_PRICE, rows ** (1 / rows))
    scored = []
    for abscissa in _abscissae(moving):
        for count in (count for count in KNOTS if count <= rows / 2):
            curve = _rising_spline(abscissa, pulses, rising, count)
            misfit = np.mean((rising - curve[pulses])[:rows] ** 2) + (TOLERANCE / 10) ** 2
            scored.append((misfit * price**count, curve))
    return np.asarray(ramps.mean[0] + moving.span * min(scored, key=lambda each: each[0])[1])


def _abscissae(ramps: Ramps) -> list[Array]:
    """What a spline can run along, from 0 to 1.

    Along the second, soft bounds are a straight line, which a spline follows with no ripple.
    """
    pulses = np.arange(ramps.pulses[-1] + 1)
    even, travel = pulses / pulses[-1], _travel(SoftBoundsCurve.fitted(ramps).rate, pulses)
    slowing = travel / travel[-1] + TOLERANCE / 10 * even
    return [even, slowing / slowing[-1]]


def _rising_spline(abscissa: Array, pulses: NDArray[np.int_], rising: Array, count: int) -> Array:
    """A quadratic spline that rises, since the gaps between its coefficients are positive."""
    from scipy.interpolate import BSpline
    from scipy.optimize import isotonic_regression, nnls

    # Knots are shared between where the abscissa runs and where the movement is.
    rows = int(pulses.argmax()) + 1
    progress = isotonic_regression(rising[:rows]).x + abscissa[pulses[:rows]]
    inner = np.interp(np.linspace(progress[0], progress[-1], count), progress, pulses[:rows])
    knots = np.pad(abscissa[np.unique(inner.round()).astype(int)], 2, mode="edge")
    basis = BSpline.design_matrix(abscissa[pulses], knots, 2).toarray()
    rises = np.cumsum(basis[:, ::-1], axis=1)[:, ::-1][:, 1:]
    least = SLOWEST * (knots[3:-1] - knots[1:-3]) / 2
    rest = rising - rises @ least
    gaps = least + nnls(rises - rises.mean(axis=0), rest - rest.mean(), maxiter=100 * count)[0]
    heights = np.mean(rising - rises @ gaps) + np.append(0.0, np.cumsum(gaps))
    return np.asarray(BSpline(knots, heights, 2)(abscissa))
