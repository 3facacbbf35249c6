"""Copies of one die, each with noise of its own, whose η and weights can be changed at will."""

from dataclasses import dataclass, replace

import numpy as np

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.dies import assemble
from vlsi_sim.engine.entry import compiled_engine
from vlsi_sim.engine.kernels.operations import TRAIN
from vlsi_sim.engine.machine.blocks import Integers, Packed, Vector
from vlsi_sim.fabrication import Cells, Wafer
from vlsi_sim.study import Study


@dataclass(frozen=True)
class _Copies(Wafer):
    """Copies of die `original`, so that `dies` only numbers the noise streams."""

    original: int

    def draw(self, method: str, effect: str, shape: tuple[int, ...], layer: int) -> Vector:
        drawn = Wafer(self.study, [self.original]).draw(method, effect, shape, layer)
        return np.repeat(drawn, len(self.dies), axis=0)

    def split_seeds(self) -> list[int]:
        return Wafer(self.study, [self.original]).split_seeds() * len(self.dies)


class Replicas:
    """Copies of a die of one layer. `weights` has a flat row for each, and the kernels use it."""

    def __init__(self, study: Study, die: int, streams: range, stop: Integers) -> None:
        wafer = _Copies(study, streams, die)
        assembled = assemble(Builder(wafer), [Cells(wafer, 0)])
        # The kernel measures whenever it pauses. Nobody reads that here, so it is kept short.
        self._die = replace(assembled, meter=replace(assembled.meter, patterns=1))
        self._packed = Packed(self._die, len(streams))
        self._unread = np.empty((2, len(streams), 1))
        self._engine, self._stop = compiled_engine(), stop
        self._step = np.zeros(1, np.int64)
        self.weights: Vector = self._die.layers[0].weights

    def advance(self, eta: float, steps: int) -> None:
        self._packed.set_float("eta", eta)
        self._step += steps
        errors, accuracies = self._unread
        self._engine(TRAIN, self._packed.addresses, self._step, errors, accuracies, self._stop)
