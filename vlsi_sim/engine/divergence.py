"""When a die counts as diverged, and when as so far gone that its numbers may overflow."""

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.engine.kernels.training import ALIVE, DieState
from vlsi_sim.engine.machine.blocks import Vector

DIVERGENCE_FACTOR = 1e6
"""A die has diverged once its error exceeds this times its initial error, or 1 if that is more."""
RUNAWAY_FACTOR = 100.0


class Runaways:
    """Tells a fault in a user's code from a divergence that no checkpoint has seen yet.

    Both give NaN. But a die that diverges first has weights far larger than it started with, or
    was given a far larger perturbation, as it is by a search that tries σ over many decades.
    """

    def __init__(self, die: DieState) -> None:
        layers = die.network.layers
        injections = [each.at_neurons or each.at_weights for each in layers]
        self._watched = [each.weights for each in layers] + [e.zeta.values for e in injections if e]
        self._diverged_at = die.diverged_at[:, 0]
        self._limits = RUNAWAY_FACTOR * np.maximum(self._largest(slice(None)), 1)

    def among(self, rows: slice, given: Vector | None = None) -> NDArray[np.bool_]:
        """Which of these dies have run away. `given` is what else the user's code was handed."""
        extra = 0.0 if given is None else np.abs(given).max()
        is_near = np.maximum(self._largest(rows), extra) <= self._limits[rows]
        return np.asarray(~is_near | (self._diverged_at[rows] != ALIVE))

    def _largest(self, rows: slice) -> Vector:
        return np.asarray(np.max([np.abs(e[rows]).max(axis=1) for e in self._watched], axis=0))
