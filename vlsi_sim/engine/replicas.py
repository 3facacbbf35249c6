"""Copies of one die, each with noise of its own, whose η and weights can be changed at will."""

from dataclasses import dataclass, replace
from typing import cast

import numpy as np

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.entry import compiled_engine
from vlsi_sim.engine.kernels.operations import TRAIN
from vlsi_sim.engine.machine.blocks import Adjustable, Integers, Packed, Vector
from vlsi_sim.engine.widths import dies_abreast
from vlsi_sim.engine.wiring import Wiring
from vlsi_sim.fabrication import Wafer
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
        builder = Builder(wafer, abreast=dies_abreast(study, len(streams)))
        wiring = Wiring(builder, stop)
        assembled, self.weights = wiring.die, wiring.weights[0].reshape(len(streams), -1)
        self._delay = assembled.layers[0].delay
        self._is_serial = study.learner.is_serial
        self.queued: Vector = (
            builder.by_die(self._delay.changes) if self._delay else self.weights[:, :0]
        )
        """The changes that `learner.delay` holds back, which may be changed as the weights may."""
        # The kernel measures whenever it pauses. Nobody reads that here, so it is kept short.
        meter = replace(assembled.meter, patterns=1)
        self._eta = cast(Adjustable, assembled.eta)
        self._packed = Packed(replace(assembled, meter=meter), builder.groups)
        self._unread = np.empty((2, builder.groups, builder.abreast))
        self._engine, self._stop = compiled_engine(), stop
        self._step = np.zeros(1, np.int64)
        if self._delay:  # Until the queue has filled, nothing is written.
            self.advance(0.0, study.learner.delay)

    def advance(self, eta: float, steps: int) -> None:
        self._eta.set(eta)
        self._step += steps
        errors, accuracies = self._unread
        self._engine(TRAIN, self._packed.addresses, self._step, errors, accuracies, self._stop)
        if self._delay and self._is_serial:
            self._queue_for_all_cells()

    def _queue_for_all_cells(self) -> None:
        """Each change was for one site. Those of different copies can now be added."""
        firsts, counts, cells = self._delay.firsts, self._delay.counts, self.weights.shape[1]
        places = np.arange(cells) - firsts[..., None]
        self.queued[((places < 0) | (places >= counts[..., None])).reshape(self.queued.shape)] = 0
        firsts[:], counts[:] = 0, cells
