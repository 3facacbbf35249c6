"""The readings that stand for a synapse's range."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple, Self

import numpy as np

from vlsi_sim.errors import InputError, brief
from vlsi_sim.fitting.readings import Readings
from vlsi_sim.support.statistics import Array
from vlsi_sim.tables import TableOptions

BEYOND, SLIVER = 1.05, 0.1


class ReadingWindow(NamedTuple):
    """The readings that stand for the weights −1 and 1."""

    low: float
    high: float

    @classmethod
    def given(
        cls, window: Sequence[float | str], traces: Sequence[Readings], options: TableOptions
    ) -> Self:
        """The window that a user gave, which must suit the traces however each was written."""
        found = {
            tuple(trace.level(end, "window", options) for end in np.ravel(window).tolist())
            for trace in traces
        }
        ends, *others = found
        if others:
            problem = "needs a unit, since only some of the traces are resistances"
            raise InputError(f"window = {brief(window)}: {problem}")
        if any(trace.inverted for trace in traces):
            ends = tuple(sorted(ends))
        if len(ends) != 2 or ends[0] >= ends[1]:
            raise InputError(f"window = {brief(window)}: must be a low reading and then a high one")
        values = np.concatenate([trace.values for trace in traces])
        low, high = np.nanmin(values), np.nanmax(values)
        if ends[1] <= low or ends[0] >= high:
            unit = f" {traces[0].unit}".rstrip()
            raise InputError(
                f"window = {brief(window)}: runs from {ends[0]:.4g} to {ends[1]:.4g}{unit}, and "
                f"must overlap the readings, from {low:.4g} to {high:.4g}{unit}"
            )
        return cls(*ends)

    @property
    def middle(self) -> float:
        return (self.low + self.high) / 2

    @property
    def half(self) -> float:
        return (self.high - self.low) / 2

    def concerns(self, name: str, readings: Array) -> Iterator[str]:
        if np.abs(readings - self.middle).max() > BEYOND * self.half:
            yield f"the {name} traces go beyond the window, at whose ends the synapse stops"
        if (share := np.ptp(readings) / (2 * self.half)) < SLIVER:
            yield f"the {name} traces cover only {100 * share:.2g}% of the window"
