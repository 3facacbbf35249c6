"""The storage cells of one layer as fabricated: rails, faults, pulse steps and first contents."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.devices import Synapse
from vlsi_sim.devices.components.converter import level_origin, level_spacing
from vlsi_sim.fabrication.wafer import Wafer
from vlsi_sim.support.statistics import Array

# A bound that spread would carry through zero is held just short of it.
NARROWEST_BOUND = 0.01
RAIL_TOLERANCE = 1e-9


@dataclass(frozen=True)
class Cells:
    """The storage cells of one layer. Arrays have the shape (dies or 1, neurons, inputs)."""

    wafer: Wafer
    layer: int

    @property
    def synapse(self) -> Synapse:
        return self.wafer.study.chip.layer(self.layer).synapse

    @property
    def shape(self) -> tuple[int, int]:
        return self.wafer.study.chip.shapes[self.layer].matrix

    @cached_property
    def design(self) -> object:
        """Equal where the same dies have the same rails, faults, pulses and first contents."""
        own = self.synapse
        return own.range, own.storage_bits, own.update.pulse, own.stuck, own.stuck_at

    @cached_property
    def rails(self) -> tuple[Array, Array]:
        """The lowest and the highest weight of each cell."""
        low, high = self.synapse.range or (-np.inf, np.inf)
        spread = self.synapse.update.pulse.bound_spread if self.synapse.update.pulse else 0.0
        lows = low * np.maximum(self._scale("low bound", spread), NARROWEST_BOUND)
        highs = high * np.maximum(self._scale("high bound", spread), NARROWEST_BOUND)
        return np.minimum(lows, highs), np.maximum(lows, highs)

    def pulse_steps(self) -> Array:
        """The step of each pulsed cell. One that spread would reverse is dead instead."""
        pulse = self.synapse.update.pulse
        assert pulse is not None
        return pulse.step * np.maximum(self._scale("pulse step", pulse.device_spread), 0.0)

    @property
    def has_stuck(self) -> bool:
        """Whether some cells never move. One that a mask leaves out counts as stuck at 0."""
        return bool(self.synapse.stuck or self.wafer.study.chip.shapes[self.layer].mask)

    @cached_property
    def stuck_weights(self) -> Array:
        """The weight at which each cell is stuck, and NaN for a cell that works.

        Where the rails do not enclose 0, a cell that is stuck at zero sits at the nearer one.
        """
        present = self.wafer.study.chip.shapes[self.layer].present
        return np.where(present, self._faults() if self.synapse.stuck else np.nan, [[[0.0]]])

    def _faults(self) -> Array:
        stuck_at, (low, high) = self.synapse.stuck_at, self.rails
        if stuck_at == "rail":
            weights = np.where(self._uniforms("stuck side") < 0.5, low, high)
        else:
            weights = {"zero": np.clip(0.0, low, high), "low": low, "high": high}[stuck_at]
        return np.where(self._uniforms("stuck") < self.synapse.stuck, weights, np.nan)

    def first_weights(self) -> Array:
        return self.holding(self.wafer.initial_weights(self.layer))

    def holding(self, weights: Array) -> Array:
        """Weights as the cells hold them, if they are put there without error."""
        synapse = self.synapse
        if synapse.range is not None:
            weights = np.clip(weights, *self.rails)
            if synapse.storage_bits is not None:
                weights = nearest_level(weights, synapse.storage_bits, synapse.range)
        return self.with_faults(weights)

    def taking_over(self, before: "Cells", weights: Array) -> Array:
        """The weights of the same cells at another corner, within these rails and faults."""
        if not all(map(np.array_equal, self.rails, before.rails)):
            weights = np.clip(weights, *self.rails)
        return self.with_faults(weights)

    def with_faults(self, weights: Array) -> Array:
        if not self.has_stuck:
            return weights
        return np.where(np.isnan(self.stuck_weights), weights, self.stuck_weights)

    def within_rails(self, before: Array, moved: Array) -> Array:
        """Weights that have moved one way, as far as a rail. None is pulled back from past one."""
        low, high = self.rails
        return np.asarray(np.clip(moved, np.minimum(low, before), np.maximum(high, before)))

    def at_rails(self, weights: Array) -> NDArray[np.bool_]:
        """Which of the cells that are there lie at a rail, or have left it for only one step."""
        low, high = self.rails
        leak = np.clip(self.wafer.static("synapse.leak", self.layer), 0, 1)
        drift = self.wafer.static("synapse.drift", self.layer)
        margin = RAIL_TOLERANCE * (high - low)
        railed = weights <= np.maximum(low, low * (1 - leak) + drift) + margin
        railed |= weights >= np.minimum(high, high * (1 - leak) + drift) - margin
        return np.asarray(railed[:, self.wafer.study.chip.shapes[self.layer].present])

    def _scale(self, effect: str, spread: float) -> Array:
        if not spread:
            return np.ones((1, *self.shape))
        return 1 + spread * self.wafer.normals(effect, self.shape, self.layer)

    def _uniforms(self, effect: str) -> Array:
        return self.wafer.uniforms(effect, self.shape, self.layer)


def nearest_level(weights: Array, bits: int, limits: tuple[float, float]) -> Array:
    spacing, origin = level_spacing(bits, limits), level_origin(bits, limits)
    levels = np.floor(weights / spacing - origin + 0.5) + origin
    return np.clip(spacing * levels, *limits)
