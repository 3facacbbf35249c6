"""Turns the fits of the two directions into the settings of a pulsed synapse."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

import numpy as np

from vlsi_sim.devices import Synapse
from vlsi_sim.devices.schema.component import ABSENT
from vlsi_sim.devices.units.full_scale import SIGNAL_UNITS
from vlsi_sim.fitting.chip_file import DIGITS, Fit, chip_of, written
from vlsi_sim.fitting.intervals import FittedValue, Spread
from vlsi_sim.fitting.pulses.direction import DirectionFit
from vlsi_sim.fitting.pulses.spreads import FEWEST_DEVICES
from vlsi_sim.fitting.pulses.window import ReadingWindow

PULSE = "chip.synapse.update.pulse"
NEGLIGIBLE = 1e-3

Direction = TypeVar("Direction")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class SynapseFit(Fit, Generic[Direction]):
    """A fitted pulsed synapse. `up` or `down` is None if nothing was measured that way."""

    up: Direction | None
    """The fit of the pulses that raise the reading, and `down` of those that lower it."""
    down: Direction | None
    unit: str
    window: ReadingWindow
    """The readings at the weights −1 and 1."""

    @property
    def directions(self) -> list[Direction]:
        return [each for each in (self.up, self.down) if each]

    @property
    def synapse(self) -> Synapse:
        return chip_of(self.changes).synapse


def window_settings(window: ReadingWindow, unit: str, step: float) -> dict[str, Any]:
    """The settings that a window and a step give a pulsed synapse.

    Every field of the pulse is stated, so that nothing of a pulse that it replaces lives on.
    """
    settings: dict[str, Any] = {"chip.synapse.range": 1.0}
    if unit in SIGNAL_UNITS:
        digits = DIGITS + max(int(math.log10(1 + abs(window.middle) / window.half)), 0)
        settings["chip.synapse.full_scale"] = [written(end, unit, digits) for end in window]
    settings[f"{PULSE}.step"] = written(step / window.half)
    for name in ("device_spread", "cycle_spread", "scatter", "bound_spread"):
        settings[f"{PULSE}.{name}"] = 0.0
    return settings | {f"{PULSE}.max_pulses": ABSENT}


def synapse_settings(fits: Sequence[DirectionFit], unit: str, spread: Spread) -> dict[str, Any]:
    """A synapse's settings, with the window as ±1. An unmeasured direction mirrors the other."""
    step = float(np.mean([fit.step.value for fit in fits]))
    settings = window_settings(fits[0].window, unit, step)
    spreads = {
        "device_spread": [fit.device_spread for fit in fits],
        "cycle_spread": [fit.cycle_spread for fit in fits],
        "scatter": [fit.read_noise.times(1 / step) for fit in fits],
    }
    for name, found in spreads.items():
        settings[f"{PULSE}.{name}"] = _one_spread(found, spread)
    settings[f"{PULSE}.bound_spread"] = written(max(map(_bound_spread, fits)), digits=3)
    settings[f"{PULSE}.up"] = _response(fits[0], 1, step)
    settings[f"{PULSE}.down"] = _response(fits[-1], -1, step)
    return settings


def _one_spread(found: Sequence[FittedValue], spread: Spread) -> float | str:
    """One figure for both directions. Only an estimate takes an undetermined spread for 0."""
    known = [each for each in found if not math.isnan(each.value)]
    sizes = [each.high if spread == "upper" else each.value for each in known]
    size = math.hypot(*sizes) / math.sqrt(len(sizes) or 1)
    is_found = spread == "upper" or any(each.determined for each in known)
    return written(size, digits=3) if is_found and size > NEGLIGIBLE else 0.0


def _bound_spread(fit: DirectionFit) -> float:
    """The spread of the rails. Soft bounds level off at a cell's rail over the softness."""
    softness = 1.0 if fit.softness is None else fit.softness.value
    return softness * fit.curves.spreads.bounds / fit.window.half


def _response(fit: DirectionFit, sign: int, step: float) -> dict[str, Any]:
    if fit.softness is not None:
        return {"scale": written(fit.step.value / step), "softness": written(fit.softness.value)}
    table, window = fit.curves.table, fit.window
    weights = sign * (table.values - fit.sign * window.middle) / window.half
    # Of points that round to one weight the last is kept, where a saturated cell stops.
    weights, kept = np.unique(weights[::-1].round(DIGITS), return_index=True)
    sizes = table.steps[::-1][kept]
    return {"x": weights.tolist(), "y": [written(size / step) for size in sizes]}


def synapse_remarks(
    fits: Sequence[DirectionFit], settings: dict[str, Any], spread: Spread
) -> Iterator[str]:
    counts = " and ".join(f"{fit.traces} {fit.name}" for fit in fits)
    low, high = fits[0].window
    yield f"Traces fitted: {counts}. Weights -1 and 1 are readings {low:.6g} and {high:.6g}."
    if spread == "upper":
        yield "device_spread, cycle_spread and scatter are the upper ends of their 95% intervals."
    if len(fits) == 1:
        yield f"The other direction is assumed to mirror {fits[0].name}."
    if settings[f"{PULSE}.device_spread"]:
        yield "device_spread takes each trace as another device."
    if settings[f"{PULSE}.cycle_spread"] and min(fit.traces for fit in fits) < FEWEST_DEVICES:
        yield "cycle_spread rests on few traces, in which slow read noise can pass for it."
    if settings[f"{PULSE}.scatter"]:
        yield "scatter is the read noise, the instrument's included."
    for name in unmeasured(fits):
        yield f"{name} needs more traces, and is left at 0. Set it before you sign off."


def unmeasured(fits: Sequence[DirectionFit]) -> list[str]:
    """The spreads that there are too few traces for."""
    names = ("device_spread", "cycle_spread")
    return [name for name in names if all(math.isnan(getattr(fit, name).value) for fit in fits)]


def assumed_paths(names: Iterable[str], own: Mapping[str, Any] | None) -> tuple[str, ...]:
    """The paths of these fields of the pulse, unless the user's `own` settings give them."""
    return tuple(f"{PULSE}.{name}" for name in names if f"{PULSE}.{name}" not in (own or {}))
