"""What holding a trained die for `run.hold` seconds does to its weights."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vlsi_sim.fabrication.cells import Cells
from vlsi_sim.fabrication.refreshing import RefreshedCells, geometric_sum
from vlsi_sim.fabrication.wafer import Wafer, draw_shape, draw_source
from vlsi_sim.study.costs import write_interval
from vlsi_sim.support.statistics import Array


class Hold:
    """One hold of a wafer's dies. It is drawn once, however many sets of weights it ages.

    A hold that follows `earlier` ones has noise of its own.
    """

    def __init__(self, wafer: Wafer, earlier: int = 0) -> None:
        seconds = write_interval(wafer.study)
        # A study is held without a step time only if nothing in it leaks or drifts.
        steps = self.steps = wafer.study.run.hold / seconds if seconds else 0.0
        effect = f"hold {earlier}" if earlier else "hold"
        layers = range(wafer.study.chip.depth)
        self._layers = [_HeldLayer(Cells(wafer, k), steps, effect) for k in layers]

    def aged(
        self, weights: Sequence[Array], ages: Mapping[int, Array] | None = None, start: float = 0
    ) -> list[Array]:
        """New arrays for these weights, one a layer and each (dies, neurons, inputs).

        `ages` says, by layer, for how long each cell has been held since its last write. A refresh
        keeps its rhythm from `start`, the steps that have passed before the hold.
        """
        with np.errstate(invalid="ignore"):  # A diverged die's weights may be infinite.
            return [
                self._layers[layer].aged(each, (ages or {}).get(layer, 0.0), start)
                for layer, each in enumerate(weights)
            ]

    def states(
        self, weights: Sequence[Array], ages: Mapping[int, Array], start: float
    ) -> list[list[Array]]:
        """Each set of `aged` weights on which a die must work: several, through a refresh cycle."""
        with np.errstate(invalid="ignore"):
            found = [
                self._layers[layer].states(each, ages.get(layer, 0.0), start)
                for layer, each in enumerate(weights)
            ]
        return [[each[k % len(each)] for each in found] for k in range(max(map(len, found)))]


@dataclass(frozen=True)
class _HeldLayer:
    cells: Cells
    steps: float
    effect: str

    def aged(self, weights: Array, ages: Array | float, start: float) -> Array:
        held = self._decayed(self._leaked(weights, start), ages)
        return self.cells.with_faults(held) if self.steps or self.cells.synapse.decays else held

    def states(self, weights: Array, ages: Array | float, start: float) -> list[Array]:
        if self._refreshed is None:
            return [self.aged(weights, ages, start)]
        extremes = self._refreshed.extremes(np.array(weights, np.float64), start, self.steps)
        return list(map(self.cells.with_faults, extremes))

    def _decayed(self, weights: Array, ages: Array | float) -> Array:
        """The weights after their power-law decay.

        G − G₀ goes on along (1 + t/onset)^−ν, from where each cell's age has brought it.
        """
        study, synapse = self.cells.wafer.study, self.cells.synapse
        if synapse.retention is None or not synapse.decays:
            return weights
        elapsed = np.log1p(study.run.hold / (synapse.retention.onset + ages))
        lost = -np.expm1(-self._exponents * elapsed)
        is_offset = study.chip.layer(self.cells.layer).array.mapping == "offset"
        end = synapse.range[0] if is_offset and synapse.range else 0.0
        return np.asarray(weights + lost * (end - weights))

    def _leaked(self, weights: Array, start: float) -> Array:
        """The weights after their leak, drift and refresh.

        w ← (1 − leak)·w + drift, repeated `steps` times, which need not be a whole number.
        """
        if not self.steps:
            return np.array(weights, np.float64)
        if self._refreshed:
            return self._refreshed.held(np.array(weights, np.float64), start, self.steps)
        kept, moves = self._kept_and_moves
        return self.cells.within_rails(weights, weights * kept + moves)

    @cached_property
    def _refreshed(self) -> RefreshedCells | None:
        cells, synapse = self.cells, self.cells.synapse
        if not (synapse.refresh and synapse.range):
            return None
        drift = cells.wafer.static("synapse.drift", cells.layer)
        return RefreshedCells(cells, synapse.refresh, synapse.range, self._log_kept, drift)

    @cached_property
    def _exponents(self) -> Array:
        drawn = self.cells.wafer.static("synapse.retention.exponent", self.cells.layer)
        return np.asarray(np.maximum(drawn, 0))

    @cached_property
    def _log_kept(self) -> Array:
        leak = self.cells.wafer.static("synapse.leak", self.cells.layer)
        with np.errstate(divide="ignore"):
            return np.asarray(np.log1p(-np.clip(leak, 0, 1)))

    @cached_property
    def _kept_and_moves(self) -> tuple[Array, Array]:
        cells, steps, log_kept = self.cells, self.steps, self._log_kept
        wafer, layer, drift = cells.wafer, cells.layer, cells.synapse.drift
        moves = wafer.static("synapse.drift", layer) * geometric_sum(log_kept, steps)
        if drift.has_noise:
            effect, source = draw_source(self.effect, layer, drift.shared_noise)
            draws = wafer.normals(effect, draw_shape(cells.shape, drift.shared_noise), source)
            moves = moves + draws * drift.noise * np.sqrt(geometric_sum(2 * log_kept, steps))
        return np.exp(steps * log_kept), moves
