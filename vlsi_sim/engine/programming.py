"""Program-and-verify, by the dies' own circuits for writing and reading."""

from collections.abc import Callable
from dataclasses import replace
from itertools import chain

import numpy as np

from vlsi_sim.engine.assembly.builder import Builder, Ledger
from vlsi_sim.engine.assembly.networks import reading_again
from vlsi_sim.engine.assembly.variations import steady
from vlsi_sim.engine.kernels.chip.forward import LayerCircuit
from vlsi_sim.engine.kernels.learning.plasticity import ALL_SITES, Plasticity
from vlsi_sim.engine.kernels.operations import READ, WRITE, Controls
from vlsi_sim.engine.kernels.training import ALIVE
from vlsi_sim.engine.machine.blocks import OFF, Integers, Packed, Vector
from vlsi_sim.engine.wiring import Wiring
from vlsi_sim.fabrication import Cells
from vlsi_sim.study.sections.program import WINDOW_SHARE, Program

Run = Callable[[int, Packed, Integers, Vector, Vector], None]
COUNTS = ("rounds", "readings", "writes", "outside")
NOISY, STEADY = range(2)


def program(wiring: Wiring, settings: Program, run: Run) -> dict[str, Integers]:
    """Give the dies their initial weights. Gives each of `COUNTS` by die and layer."""
    counts = [_Programmer(wiring, each, settings, run).program() for each in wiring.cells]
    for tally in chain(*wiring.builder.tallies.values()):  # They are to tell of training.
        tally[:] = 0
    return dict(zip(COUNTS, np.stack(counts, axis=-1), strict=True))


class _Programmer:
    """Programs one layer. Its readings have noise of their own, slow noise too."""

    def __init__(self, wiring: Wiring, cells: Cells, settings: Program, run: Run) -> None:
        die, wafer, index = wiring.die, cells.wafer, cells.layer
        self._cells, self._settings, self._run, dies = cells, settings, run, len(wafer.dies)
        self._layer, circuit = _without_time(die.layers[index]), die.network.layers[index]
        self._targets = wafer.initial_weights(index).reshape(-1, self._layer.weights.shape[1])
        self._present = wafer.study.chip.shapes[index].present.ravel()
        builder = Builder(wafer, "programming ", ledger=Ledger(wiring.builder.ledger.statics))
        noisy = reading_again(builder, index, circuit.reading)
        for state in builder.slow_states:
            state.draw(wafer, "programming")
        gain, offset = (each and steady(each.static) for each in (noisy.gain, noisy.offset))
        self._readings = [noisy, replace(noisy, gain=gain, offset=offset)]
        layers = [LayerCircuit(circuit.weights, OFF, reading=each) for each in self._readings]
        network = replace(die.network, layers=layers)
        self._controls = Controls(
            die=replace(
                die, network=network, meter=OFF, diverged_at=builder.filled(1, ALIVE, np.int64)
            ),
            networks=[network],
            layers=[self._layer],
            loss=builder.buffer(1),
            site=builder.buffer(1, np.int64),
            **dict.fromkeys(("own_site", "perturber", "presentation", "held_error"), OFF),
            **dict.fromkeys(("normals", "uniforms"), OFF),
        )
        self._packed = Packed(self._controls, dies)

    def program(self) -> Integers:
        weights, dies = self._layer.weights, len(self._cells.wafer.dies)
        erased = self._cells.holding(np.zeros((1, *self._cells.shape)))
        weights[:] = erased.reshape(len(erased), -1)
        rounds, readings, writes = np.zeros((3, dies), np.int64)
        misses, outside = self._targets - weights, np.tile(self._present, (dies, 1))
        for last in range(self._settings.rounds, 0, -1):
            is_due = outside.sum(axis=1) > 0
            # The engine leaves a finished die alone, so its draws do not depend on the others.
            self._controls.die.diverged_at[~is_due] = 0
            self._write(np.where(outside, misses, 0.0), outside)
            rounds += is_due
            writes += outside.sum(axis=1)
            if last == 1 or not is_due.any():
                break
            readings += is_due
            misses = self._targets - self._read(NOISY)
            outside = self._are_outside(misses) & is_due[:, None]
        self._controls.die.diverged_at[:] = ALIVE
        # No lucky reading may flatter the final count.
        left = self._are_outside(self._targets - self._read(STEADY)).sum(axis=1)
        return np.array([rounds, readings, writes, left])

    def _are_outside(self, misses: Vector) -> np.ndarray:
        window, limits = self._settings.window, self._cells.synapse.range
        whole = limits[1] - limits[0] if limits else np.abs(self._targets).max(1, keepdims=True)
        return np.asarray(~(np.abs(misses) <= (window or WINDOW_SHARE * whole)) & self._present)

    def _write(self, changes: Vector, addressed: np.ndarray) -> None:
        weights, storage = self._layer.weights, self._layer.storage
        before, self._controls.site[:] = weights.copy(), ALL_SITES
        self._operate(WRITE, 0, changes)
        if storage and storage.offset:  # A cell that is not addressed gets no charge and no noise.
            np.copyto(weights, before, where=~addressed)

    def _read(self, how: int) -> Vector:
        """The cells with their read noise: as the multipliers see them if `trim`, else as held."""
        if self._settings.trim:
            return self._as_read(how)
        noisy = self._readings[NOISY]
        held = self._layer.weights + (0.0 if noisy.scatter is OFF else noisy.scatter)
        if how == STEADY or noisy.repeatable:
            return held
        return held + self._as_read(NOISY) - self._as_read(STEADY)

    def _as_read(self, how: int) -> Vector:
        self._operate(READ, how, np.empty((len(self._layer.weights), 0)))
        return self._readings[how].weights.copy()

    def _operate(self, operation: int, argument: int, values: Vector) -> None:
        self._run(operation, self._packed, np.array([argument], np.int64), values, values)


def _without_time(layer: Plasticity) -> Plasticity:
    """The write circuit alone: no rule is behind it, and no step's time passes."""
    storage = layer.storage and replace(
        layer.storage, leak=OFF, drift=OFF, refreshing=OFF, coincidence=OFF
    )
    return replace(layer, storage=storage, momentum=OFF, delay=OFF, injector=OFF)
