"""How the traces depart from the fitted curve: by device, by pulse and by reading."""

import math
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from vlsi_sim.fitting.intervals import UNKNOWN, FittedValue, student, variance_interval
from vlsi_sim.fitting.pulses.curves import RampCurve, SoftBoundsCurve, slopes_of
from vlsi_sim.fitting.pulses.noise import Noise, RandomWalk, contrasts
from vlsi_sim.fitting.pulses.traces import Ramps
from vlsi_sim.support.progress import Progress
from vlsi_sim.support.statistics import Array

FEWEST_DEVICES = 3
SHARED = 4.0
"""A mean residual with so many times the variance that chance gives it is systematic."""
LEVELLED = 0.5
"""A ramp whose last step is under this share of its first shows where it would level off."""
DISTINCT = 3.0
"""Bounds differ if they spread over so many of their own standard errors."""
QUARTILE = 0.6745
ROUNDING = 1e-7
"""As a share of the ramp: what is left of a noiseless trace after fitting."""


class Aligned(NamedTuple):
    """One trace as offset + curve(shift + speed·n). Its residual is NaN where it has no reading."""

    speed: float
    offset: float
    slopes: Array
    residual: Array


@dataclass(frozen=True, eq=False)
class Spreads:
    noise: Noise
    device: FittedValue
    read_noise: FittedValue
    bounds: float
    """The spread of where the traces level off, or 0 if they cannot be told apart."""

    @classmethod
    def of(cls, ramps: Ramps, curve: RampCurve, progress: Progress) -> Self:
        # Bounds that differ would pass for other spreads, so they are looked for first.
        first, last = slopes_of(curve, ramps.pulses[[0, -1]])
        if len(ramps) >= FEWEST_DEVICES and last < LEVELLED * first:
            spreads = cls._measured(ramps, curve, True, progress)
            if spreads.bounds:
                return spreads
        return cls._measured(ramps, curve, False, progress)

    @classmethod
    def _measured(
        cls, ramps: Ramps, curve: RampCurve, with_offset: bool, progress: Progress
    ) -> Self:
        traces = []
        for index, values in enumerate(ramps.values):
            traces.append(_aligned(ramps, values, curve, with_offset))
            progress("Fitting traces", (index + 1) / len(ramps))
        residuals = _own_parts(np.array([trace.residual for trace in traces]))
        parts, influences = [], []
        for trace, residual in zip(traces, residuals, strict=True):
            known = np.isfinite(residual)
            pulses, slopes = ramps.pulses[known], trace.slopes[known]
            random_walk = RandomWalk(pulses, trace.speed * slopes)
            fitted = np.stack([slopes, pulses * slopes, np.ones_like(slopes)], axis=1)
            if isinstance(curve, SoftBoundsCurve) and len(ramps) == 1:
                fitted = curve.jacobian(pulses)
            parts.append(contrasts(residual[known], fitted, random_walk))
            influences.append((influence(fitted[:, : 2 + with_offset]), random_walk))
        noise = Noise.of(parts, ROUNDING * ramps.span)

        def chance(*shares: float) -> Array:
            """Each trace's variance, from noise, in a blend of its shift, speed and offset."""
            blend = np.array(shares[: 2 + with_offset])
            return np.array([noise.variances(blend @ i, w)[noise.best] for i, w in influences])

        speeds, offsets = np.array([(trace.speed, trace.offset) for trace in traces]).T
        sensitivity = _sensitivity(ramps, curve) if with_offset else 0.0
        device = _device_spread(
            speeds * (1 + sensitivity * offsets), float(chance(0, 1, sensitivity).mean())
        )
        bounds = _bound_spread(offsets, chance(0, 0, 1), ramps.span) if with_offset else 0.0
        return cls(noise, device, _read_noise(residuals, ROUNDING * ramps.span), bounds)


def influence(jacobian: Array) -> Array:
    """How much each reading moves each least-squares parameter, whatever their units."""
    sizes = np.linalg.norm(jacobian, axis=0) + 1e-150
    return np.asarray(np.linalg.pinv(jacobian / sizes) / sizes[:, None])


def _aligned(ramps: Ramps, values: Array, curve: RampCurve, with_offset: bool) -> Aligned:
    from scipy.optimize import least_squares

    known, length = np.isfinite(values), ramps.pulses[-1]

    def placed(shift: float = 0.0, speed: float = 1.0, offset: float = 0.0) -> tuple[Array, Array]:
        times = shift * length + speed * ramps.pulses
        return times, (values - curve.at(times)) / ramps.span - offset

    best = np.array([0.0, 1.0, 0.0])
    if len(ramps) > 1:
        free = best[: 2 + with_offset]
        free[:] = least_squares(lambda guess: placed(*guess)[1][known], free, method="lm").x
    times, residual = placed(*best)
    return Aligned(best[1], best[2] * ramps.span, slopes_of(curve, times), residual * ramps.span)


def _sensitivity(ramps: Ramps, curve: RampCurve) -> float:
    """The share by which an offset of 1 raises the step halfway up, where devices are compared."""
    values, slopes = curve.at(ramps.pulses), slopes_of(curve, ramps.pulses)
    heights = values[0] + np.ptp(values) * np.array([0.4, 0.5, 0.6])
    below, middle, above = np.interp(heights, values, slopes)
    return float((below - above) / (middle * (heights[2] - heights[0])))


def _bound_spread(offsets: Array, chance: Array, span: float) -> float:
    # By medians, since a slow trace says little about where it would level off.
    gaps = np.abs(offsets - np.median(offsets)) / QUARTILE
    differ = np.median(gaps / np.sqrt(chance)) > DISTINCT and np.median(gaps) > 1e-3 * span
    return float(np.median(gaps)) if differ else 0.0


def _own_parts(residuals: Array) -> Array:
    """The residuals without what traces share beyond chance, which is a fault of the curve."""
    counts = np.isfinite(residuals).sum(axis=0)
    others = np.maximum(counts - 1, 1)
    common = np.where(counts > 1, np.nansum(residuals, axis=0) / counts, 0.0)
    own = (residuals - common) * np.sqrt(counts / others)
    is_shared = np.mean(counts * common**2) > SHARED * np.nanmean(own**2)
    return np.asarray(own if is_shared else residuals)


def _device_spread(speeds: Array, chance: float) -> FittedValue:
    """The spread of the traces' speeds, less the variance that noise alone gives them."""
    if len(speeds) < FEWEST_DEVICES:
        return UNKNOWN
    variance = float(speeds.var(ddof=1))
    value, low, high = (
        math.sqrt(max(each - chance, 0.0)) / abs(float(speeds.mean()))
        for each in (variance, *variance_interval(variance, len(speeds) - 1))
    )
    return FittedValue(value, low, high, low > 0)


def _read_noise(residuals: Array, floor: float) -> FittedValue:
    # Only noise that does not accumulate makes one difference undo the last.
    moves = [np.diff(row[np.isfinite(row)]) for row in residuals]
    products = np.concatenate([move[1:] * move[:-1] for move in moves])
    variance, power = -float(products.mean()), float(np.mean(np.concatenate(moves) ** 2))
    count = len(products) * max(len(moves) - 1, 1) / len(moves)
    # Bartlett's formula for the error of a moving average's first autocovariance.
    # The products' own spread is the larger where the steps, and so their noise, vary in size.
    each = max(math.hypot(power, math.sqrt(3) * variance), float(products.std()))
    margin = student(count) * each / math.sqrt(count)
    value, low, high = (math.sqrt(max(variance + k * margin, 0.0)) for k in (0, -1, 1))
    return FittedValue(value, low, high, low > floor)
