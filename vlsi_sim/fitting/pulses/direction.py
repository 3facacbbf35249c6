"""The fit of one direction: its curve, its parameters and how well the data fix them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Literal, Self

import numpy as np

from vlsi_sim.fitting.intervals import UNKNOWN, FittedValue, student
from vlsi_sim.fitting.pulses.curves import SoftBoundsCurve, TableCurve, slopes_of
from vlsi_sim.fitting.pulses.noise import RandomWalk
from vlsi_sim.fitting.pulses.spreads import FEWEST_DEVICES, Spreads, influence
from vlsi_sim.fitting.pulses.traces import Ramps
from vlsi_sim.fitting.pulses.window import ReadingWindow
from vlsi_sim.runs.result import plain
from vlsi_sim.support.progress import Progress
from vlsi_sim.support.statistics import Array, mean_of

Form = Literal["soft-bounds", "table"]

MOST_ROUNDS, SETTLED = 4, 2e-3
CENTRAL = 0.5
"""A table's step is its mean within so much of w = 0, so that no narrow dip or peak sets it."""
NOTICEABLE = 0.005
"""The gain in R² for which a table is advised, if it also halves what is left unexplained."""


@dataclass(frozen=True, eq=False)
class Curves:
    """Both curves of one direction, so that each can be judged against the other."""

    ramps: Ramps
    form: Form
    soft: SoftBoundsCurve
    table: TableCurve
    soft_spreads: Spreads
    spreads: Spreads

    @classmethod
    def fitted(cls, ramps: Ramps, progress: Progress) -> Self:
        soft, table = SoftBoundsCurve.fitted(ramps), TableCurve.fitted(ramps)
        spreads = own = Spreads.of(ramps, soft, progress)
        # The mean curve depends on the device spread, which is measured against the curve.
        for _ in range(MOST_ROUNDS):
            is_settled = abs(own.device.value**2 - soft.spread**2) < SETTLED
            if is_settled or not (own.device.determined and soft.rate):
                break
            soft = SoftBoundsCurve.fitted(ramps, own.device.value)
            spreads = own = Spreads.of(ramps, soft, progress)
        if _needs_table(ramps, soft, table):
            spreads = Spreads.of(ramps, table, progress)
        return cls(ramps, "soft-bounds", soft, table, own, spreads)

    @property
    def needs_table(self) -> bool:
        return _needs_table(self.ramps, self.soft, self.table)

    @property
    def readings(self) -> Array:
        """The chosen form's curve, at the ramps' pulses."""
        curve = self.table if self.form == "table" else self.soft
        return self.ramps.sign * curve.mean_at(self.ramps.pulses)


def _needs_table(ramps: Ramps, soft: SoftBoundsCurve, table: TableCurve) -> bool:
    by_soft, by_table = (1 - ramps.r_squared(each.mean_at(ramps.pulses)) for each in (soft, table))
    return by_soft - by_table > max(NOTICEABLE, by_table)


class DirectionFit:
    """The fit of one direction, from `traces` of so many `pulses`, in the readings' unit.

    Its `form` has an `r_squared`, which is `soft_bounds_r_squared` or `table_r_squared`, and it
    `needs_table` if soft bounds fit poorly. A table has no softness or bound. The step scatters by
    `device_spread` between cells and `cycle_spread` between pulses, and a reading by `read_noise`.
    `undetermined` names the figures on which the data set only a limit.
    """

    keys = (
        *("form", "traces", "pulses", "r_squared", "soft_bounds_r_squared", "table_r_squared"),
        *("needs_table", "step", "softness", "bound"),
        *("device_spread", "cycle_spread", "read_noise", "undetermined"),
    )

    def __init__(self, curves: Curves, window: ReadingWindow) -> None:
        ramps, soft, table = curves.ramps, curves.soft, curves.table
        self.curves, self.window, self.form, self.sign = curves, window, curves.form, ramps.sign
        self.traces, self.pulses = len(ramps), int(ramps.pulses[-1])
        self.soft_bounds_r_squared = ramps.r_squared(soft.mean_at(ramps.pulses))
        self.table_r_squared = ramps.r_squared(table.at(ramps.pulses))
        self.r_squared = ramps.r_squared(self.sign * curves.readings)
        self.needs_table = curves.needs_table
        self.device_spread, self.read_noise = curves.spreads.device, curves.spreads.read_noise

    @property
    def name(self) -> str:
        return "up" if self.sign > 0 else "down"

    @cached_property
    def step(self) -> FittedValue:
        """The size of a pulse's move in the middle of the window."""
        if self.form == "table":
            return self._table_step()
        step = self.curves.soft.step_at(self.sign * self.window.middle)
        return FittedValue.positive(step, self._margin(self._step_weights))

    @cached_property
    def softness(self) -> FittedValue | None:
        """γ: the share by which the step shrinks from the window's middle to its end."""
        if self.form == "table":
            return None
        step, rate, half = self.step.value, self.curves.soft.rate, self.window.half
        if not self.step.determined:
            return FittedValue(rate * half / step, 0.0, math.inf, False)
        weights = half / step * (self._influence[2] - rate / step * self._step_weights)
        return FittedValue.positive(rate * half / step, self._margin(weights))

    @cached_property
    def bound(self) -> FittedValue | None:
        """The reading that pulses would lead to in the end. It is infinite for a straight ramp."""
        if (softness := self.softness) is None:
            return None
        value, *ends = (
            self.window.middle + self.sign * (self.window.half / each if each else math.inf)
            for each in (softness.value, softness.low, softness.high)
        )
        return FittedValue(value, min(ends), max(ends), softness.determined)

    @cached_property
    def cycle_spread(self) -> FittedValue:
        # One trace of no known shape cannot tell its shape from its random walk.
        is_shapeless = self.traces == 1 and self.needs_table
        return UNKNOWN if is_shapeless else self.curves.spreads.noise.cycle_spread

    @property
    def undetermined(self) -> tuple[str, ...]:
        found = {key: getattr(self, key) for key in self.keys[:-1]}
        return tuple(k for k, p in found.items() if isinstance(p, FittedValue) and not p.determined)

    def to_dict(self) -> dict[str, Any]:
        return {key: plain(getattr(self, key)) for key in self.keys}

    def __repr__(self) -> str:
        return f"DirectionFit({', '.join(f'{k}={v!r}' for k, v in self.to_dict().items())})"

    def _table_step(self) -> FittedValue:
        # Averaged over the weights, since a mean over the pulses would count saturated ones.
        table, pulses = self.curves.table, self.curves.ramps.pulses
        middle, reach = self.sign * self.window.middle, CENTRAL * self.window.half
        low, high = max(middle - reach, table.values[0]), min(middle + reach, table.values[-1])
        if low >= high:
            low, high = table.values[0], table.values[-1]
        step = table.mean_step(low, high)
        # The step is as uncertain as the speed at which the ramp crosses these readings.
        first, last = np.searchsorted(table.at(pulses), (low, high))
        rows = slice(max(first - 1, 0), last + 2)
        slopes = slopes_of(table, pulses[rows])
        weights = np.zeros_like(pulses)
        weights[rows] = step * influence(np.stack([slopes, pulses[rows] * slopes], axis=1))[1]
        return FittedValue.positive(step, self._margin(weights))

    @cached_property
    def _influence(self) -> Array:
        return influence(self.curves.soft.jacobian(self.curves.ramps.pulses))

    @cached_property
    def _step_weights(self) -> Array:
        soft = self.curves.soft
        distance = self.sign * self.window.middle - soft.start
        return np.asarray(np.array([soft.rate, 1.0, -distance]) @ self._influence)

    def _margin(self, weights: Array) -> float:
        """The margin of a weighted sum over the mean ramp, from how traces differ or from noise."""
        ramps, soft = self.curves.ramps, self.curves.soft
        if self.traces >= FEWEST_DEVICES:
            return student(self.traces - 1) * mean_of(ramps.interpolated @ weights).sem
        steps = slopes_of(soft, ramps.pulses)
        margin = self.curves.soft_spreads.noise.margin(weights, RandomWalk(ramps.pulses, steps))
        return margin / math.sqrt(self.traces)
