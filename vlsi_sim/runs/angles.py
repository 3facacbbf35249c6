"""The angle between a rule's update and the chip's own gradient. Importing this loads Numba."""

from collections.abc import Sequence

import numpy as np

from vlsi_sim.engine.controlled import NO_FACTORS, Factors, Layers
from vlsi_sim.engine.kernels.operations import UNCHOSEN
from vlsi_sim.engine.kernels.training import ALIVE
from vlsi_sim.engine.lot import Lot, Measurements, joined
from vlsi_sim.engine.machine.blocks import Integers
from vlsi_sim.learners.updates import added
from vlsi_sim.runs.dies import Dies
from vlsi_sim.runs.stepping import SteppedLot
from vlsi_sim.support.statistics import Array

WARM_UP = 3
"""In time constants of a running baseline, which is stale when the weights have moved on."""


class AngleProbe(SteppedLot):
    """A second copy of a lot's dies, on which a step is tried but never written."""

    def __init__(self, lot: Lot) -> None:
        self._corner = lot.study
        super().__init__(
            self._corner.replace({"learner.momentum": 0, "learner.weight_decay": 0}), lot.wafer.dies
        )
        self.angles: list[Array] = []
        """In degrees, at each checkpoint so far. NaN where a die has diverged or made no update."""
        self._followed = lot
        self._gradient: list[Array] = []
        self._update: list[Array] = []

    def accompany(self, checkpoints: Integers) -> Measurements:
        """The lot's own `train_and_hold`, with an angle at each checkpoint."""
        measured = []
        for checkpoint in checkpoints[:, None]:
            measured.append(self._followed.train_and_hold(checkpoint))
            self.angles.append(self._angles(self._followed))
        return joined(measured)

    def _angles(self, lot: Lot) -> Array:
        if lot.study is not self._corner:
            self._corner = lot.study
            learner = self._corner.learner.model_copy(update={"momentum": 0, "weight_decay": 0})
            self.move_to(self._corner.model_copy(update={"learner": learner}))
        self.wiring.set_weights(lot.weights)
        for own, theirs in zip(self.wiring.teacher, lot.wiring.teacher, strict=True):
            own[:] = theirs
        self.steps[:] = lot.steps
        if self.world and isinstance(lot, SteppedLot) and lot.world:
            self.world.follow(lot.world)
        self.forget_readings()
        learner = self.study.learner
        is_running = learner.baseline == "running" and learner.uses("learner.baseline")
        with np.errstate(all="ignore"):
            for _ in range(1 + is_running * min(round(WARM_UP / learner.baseline_rate), 100)):
                self._gradient, self._update = [], []
                learner.step(Dies(self), self._state)
            if not (self._gradient and self._update):
                return np.full(len(self.steps), np.nan)
            downhill, update = -_direction(self._gradient), _direction(self._update)
            # Unlike the arccosine, this is exact near 0.
            apart, along = (np.linalg.norm(update + sign * downhill, axis=1) for sign in (-1, 1))
        return np.where(lot.diverged_at == ALIVE, np.degrees(2 * np.arctan2(apart, along)), np.nan)

    def next_pattern(self) -> None:
        super().next_pattern()
        self.forward(self.x.copy(), None, None, baseline=False)
        self._gradient = added(self._gradient, self._backpropagated())

    def write(self, changes: Layers, factors: Factors = NO_FACTORS) -> None:
        wanted = [change * active for change, active in zip(changes, self.active(), strict=True)]
        self._update = added(self._update, wanted)
        self._controls.site[:] = UNCHOSEN

    def _backpropagated(self) -> list[Array]:
        """∂E/∂w of the latest pass, through the gains and offsets that each die was given."""
        static, layers = self.wafer.static, range(len(self.weights))
        loss_gradient, inputs = self.loss_gradient(), [each.copy() for each in self.inputs]
        stored, gains = [each.copy() for each in self.weights], []
        for k in layers:
            # φ′ follows from what φ itself gave.
            outputs = _with_uses(self.outputs[k])
            outputs -= static("neuron.output_offset", k)[:, None]
            outputs /= static("neuron.output_gain", k)[:, None]
            # The backward pass knows only weights, so the gains are folded into those.
            gains.append((static("neuron.output_gain", k) * static("neuron.gain", k))[:, :, None])
            read = static("synapse.gain", k) * stored[k] + static("synapse.offset", k)
            self.weights[k][:] = gains[k] * read
        deltas = self.backward(loss_gradient, exactly=True)
        self.wiring.set_weights(stored)
        gradients = []
        for k in layers:
            delta = _with_uses(deltas[k]).transpose(0, 2, 1)
            offsets = delta.sum(axis=2, keepdims=True) * static("synapse.input_offset", k)
            seen = delta @ _with_uses(inputs[k]) + offsets
            gradients.append(gains[k] * static("synapse.gain", k) * seen)
        return gradients


def _with_uses(signal: Array) -> Array:
    return signal if signal.ndim == 3 else signal[:, None]


def _direction(layers: Sequence[Array]) -> Array:
    flat = np.hstack([each.reshape(len(each), -1) for each in layers])
    return np.asarray(flat / np.linalg.norm(flat, axis=1, keepdims=True))
