"""A pulsed synapse from tables of the quantiles of its step, as CrossSim keeps them."""

import math
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.fitting.chip_file import checked, written
from vlsi_sim.fitting.pulses.direction import Form
from vlsi_sim.fitting.pulses.synapses import PULSE, SynapseFit, assumed_paths, window_settings
from vlsi_sim.fitting.pulses.window import ReadingWindow
from vlsi_sim.fitting.readings import Readings
from vlsi_sim.support.statistics import Array
from vlsi_sim.tables import Table, TableOptions

POOR = 0.1
"""The misfit, as a share of the usual step, beyond which soft bounds give way to a table."""
_GRID = 20_000


@dataclass(frozen=True, eq=False)
class StepStatistics:
    """The step table of one `direction`: the `mean` and `std` of a step at each `conductance`.

    Its `cycle_spread` is the scatter from pulse to pulse, as a share of the step.
    """

    direction: str
    conductance: Array
    mean: Array
    std: Array
    cycle_spread: float

    @classmethod
    def of(cls, table: Table, unit: str) -> Self:
        bins, steps = (Readings.of_column(table.column(key), unit).values for key in (1, 3))
        if np.isnan(steps).any():
            raise InputError(f"{table.column(3).where(int(np.isnan(steps).argmax()))}: is missing")
        count = len(np.unique(bins))
        levels = table.column(2).numbers().values[::count]
        mean, std = np.transpose([_moments(levels, own) for own in steps.reshape(-1, count).T])
        if not (sign := np.sign(mean.sum())):
            raise InputError(f"{table.source}: its steps go neither up nor down")
        spread = math.sqrt(np.sum(std**2) / np.sum(mean**2))
        return cls("up" if sign > 0 else "down", bins[:count], sign * mean, std, spread)

    def line(self, window: ReadingWindow) -> tuple[float, float]:
        """Soft bounds: the step in the middle of the window, and the softness."""
        slope, middle = np.polyfit(self.ahead(window), self.mean, 1)
        return (float(middle), float(-slope / middle)) if slope < 0 else (self.mean.mean(), 0.0)

    def ahead(self, window: ReadingWindow) -> Array:
        """The weight at each conductance, counted in the direction of the pulses."""
        weights = (self.conductance - window.middle) / window.half
        return weights if self.direction == "up" else -weights

    def soft_bounds(self, window: ReadingWindow) -> Array:
        step, softness = self.line(window)
        return step * (1 - softness * self.ahead(window))

    def misfit(self, window: ReadingWindow) -> float:
        misses = self.soft_bounds(window) - self.mean
        return float(np.linalg.norm(misses) / np.linalg.norm(self.mean))


def _moments(levels: Array, quantiles: Array) -> tuple[float, float]:
    """A step's mean and deviation from its quantiles, with normal tails beyond the table."""
    from scipy.special import ndtri

    shares = (np.arange(_GRID) + 0.5) / _GRID
    scores, known = ndtri(shares), ndtri(np.clip(levels, shares[0], shares[-1]))
    beyond = scores - np.clip(scores, known[0], known[-1])
    steps = np.interp(scores, known, quantiles) + np.polyfit(known, quantiles, 1)[0] * beyond
    return float(steps.mean()), float(steps.std())


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class StepTableFit(SynapseFit[StepStatistics]):
    """A pulsed synapse from step tables, which hold no counts and so give no intervals."""

    form: Form
    """"soft-bounds" or "table": how the response is written."""

    reporter = "fitting.step_tables"
    keys = ("up", "down", "form", "unit", "window")


def fit_step_tables(
    tables: Sequence[Table],
    form: Form | None,
    unit: str | None,
    ends: Sequence[float | str] | None,
    changes: Mapping[str, Any] | None,
    options: TableOptions,
) -> StepTableFit:
    found = {
        steps.direction: steps
        for steps in (StepStatistics.of(each, unit or "S") for each in tables)
    }
    if len(found) < len(tables):
        raise InputError("give one step table that goes up, one that goes down, or one of each")
    bins = [Readings.of_column(table.column(1), unit or "S") for table in tables]
    values = np.concatenate([each.values for each in bins])
    window = ReadingWindow(float(values.min()), float(values.max()))
    window = window if ends is None else ReadingWindow.given(ends, bins, options)
    is_poor = any(steps.misfit(window) > POOR for steps in found.values())
    form = form or ("table" if is_poor else "soft-bounds")
    step = float(np.mean([steps.line(window)[0] for steps in found.values()]))
    spread = math.sqrt(np.mean([steps.cycle_spread**2 for steps in found.values()]))
    settings = window_settings(window, bins[0].unit, step)
    settings[f"{PULSE}.cycle_spread"] = written(spread, digits=3)
    for name, sign in (("up", 1), ("down", -1)):
        steps = found.get(name) or next(iter(found.values()))
        settings[f"{PULSE}.{name}"] = _response(steps, sign, form, window, step)
    return StepTableFit(
        up=found.get("up"),
        down=found.get("down"),
        form=form,
        unit=bins[0].unit,
        window=window,
        fitted=checked(settings, changes),
        assumed=assumed_paths(["device_spread"], changes),
        remarks=(
            f"From step tables. Weights -1 and 1 are {window.low:.6g} and {window.high:.6g}.",
        ),
        warnings=tuple(_concerns(list(found.values()), form, window, options)),
    )


def _response(
    steps: StepStatistics, sign: int, form: Form, window: ReadingWindow, step: float
) -> dict[str, Any]:
    if form == "soft-bounds":
        middle, softness = steps.line(window)
        return {"scale": written(middle / step), "softness": written(softness)}
    weights = sign * steps.ahead(window)
    order = np.argsort(weights)
    sizes = np.maximum(steps.mean[order], 0.0) / step
    return {"x": weights[order].round(6).tolist(), "y": [written(size) for size in sizes.tolist()]}


def _concerns(
    found: list[StepStatistics], form: Form, window: ReadingWindow, options: TableOptions
) -> Iterator[str]:
    if len(found) == 1:
        yield f"the table goes {found[0].direction}, so the other direction is assumed to mirror it"
    for steps in found:
        misfit = steps.misfit(window)
        if form != "table" and misfit > POOR:
            yield (
                f"soft bounds miss the {steps.direction} steps by {misfit:.0%}. "
                f"Set {options.spell('form', 'table')}"
            )
        if form == "table" and steps.mean.min() < 0:
            yield f"some mean steps {steps.direction} go the wrong way, and are taken as 0"
