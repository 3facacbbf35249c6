"""A lot whose every part Python can drive. Nothing here checks what it is given."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.engine.assembly.controls import controls
from vlsi_sim.engine.divergence import Runaways
from vlsi_sim.engine.kernels import operations
from vlsi_sim.engine.kernels.learning.plasticity import ALL_SITES
from vlsi_sim.engine.kernels.operations import AT_NEURONS, AT_WEIGHTS
from vlsi_sim.engine.kernels.training import ALIVE
from vlsi_sim.engine.lot import Lot, Measurements
from vlsi_sim.engine.machine.blocks import Integers, Packed, Vector
from vlsi_sim.fabrication import Hold, Wafer
from vlsi_sim.study import Study

Layers = Sequence[Vector]


class ControlledLot(Lot):
    """The arrays that it gives are the kernels' own, and hold only until the next call."""

    wires_all = True

    def __init__(self, study: Study, dies: Sequence[int], stop: Integers | None = None) -> None:
        super().__init__(study, dies, stop)
        self.study = study
        self._controls = wired = controls(self._builder, self._die)
        self._packed_controls = Packed(wired, len(dies))
        self._argument, self._no_room = np.zeros(1, np.int64), np.empty((len(dies), 0))
        self.runaways = Runaways(self._die)
        self.passes = self.writes = self._waits = 0

        presentation, layers = self._die.presentation, wired.networks[-1].layers
        self.x, self.target = presentation.source.x, presentation.target
        self.x[:] = np.nan  # So that the first input is a new one, whatever it is.
        self.sums = [each.sums for each in layers]
        self.outputs = [each.outputs for each in layers]
        self._zetas = {
            AT_NEURONS: [each.at_neurons.zeta for each in layers],
            AT_WEIGHTS: self._like_weights([each.at_weights.zeta for each in layers]),
        }
        self.zeta = self._zetas[wired.own_site]

    def next_pattern(self) -> None:
        self._operate(operations.NEXT_PATTERN)

    def forward(
        self, x: Vector, at_neurons: Layers | None, at_weights: Layers | None, baseline: bool
    ) -> None:
        perturbed = 0
        for site, zeta in ((AT_NEURONS, at_neurons), (AT_WEIGHTS, at_weights)):
            if zeta is not None:
                perturbed += site
                _fill(self._zetas[site], zeta)
        self._operate(
            operations.BASELINE if baseline else operations.FORWARD, perturbed, _rows(x, self.x)
        )
        self.passes += 1

    def loss(self) -> Vector:
        """A new array, as are the next two."""
        return self._controls.loss[:, 0].copy()

    def loss_gradient(self) -> Vector:
        slopes = np.zeros(self.target.shape)
        self._operate(operations.LOSS_GRADIENT, values=slopes)
        return slopes

    def active(self) -> list[NDArray[np.bool_]]:
        site, masks = np.zeros((len(self.steps), 1)), []
        self._operate(operations.SITE, values=site)
        for layer, weights in zip(self._die.layers, self.weights, strict=True):
            sites = layer.first_site + np.arange(weights[0].size) // layer.weights_per_site
            masks.append(((site == sites) | (site == ALL_SITES)).reshape(weights.shape))
        return masks

    def draw_perturbation(self) -> Layers:
        self._operate(operations.PERTURB)
        return self.zeta

    def perturbation_copies(self, zeta: Layers) -> Layers:
        _fill(self.zeta, zeta)
        self._operate(operations.COPY_PERTURBATION)
        return self.zeta

    def input_copies(self) -> Layers:
        self._operate(operations.COPY_INPUTS)
        return [each.presynaptic for each in self._controls.layers]

    def slopes(self) -> Layers:
        slopes = [each.postsynaptic for each in self._controls.layers]
        for each in slopes:
            each[:] = 1.0
        self._operate(operations.SLOPES)
        return slopes

    def backward(self, delta: Vector) -> Layers:
        deltas = self.slopes()
        for index in reversed(range(len(deltas))):
            deltas[index][:] *= delta[..., : deltas[index].shape[1]]
            delta = np.einsum("dmn,dm->dn", self.weights[index], deltas[index])
        return deltas

    def read_out(self, difference: Vector) -> Vector:
        """A new array."""
        reading = np.empty(len(self.steps))
        reading[:] = difference
        self._operate(operations.READ_OUT, values=reading[:, None])
        return reading

    def write(self, changes: Layers) -> None:
        for index, change in enumerate(changes):
            self._operate(operations.WRITE, index, _rows(change, self.weights[index]))
        self.writes += 1

    def random(self, shape: tuple[int, ...], normal: bool) -> Vector:
        """A new array, from each die's own stream."""
        draws = np.zeros((len(self.steps), math.prod(shape)))
        self._operate(operations.NORMALS if normal else operations.UNIFORMS, values=draws)
        return draws.reshape(len(draws), *shape)

    def wait(self, held: Study) -> None:
        """Let this study's `run.hold` pass."""
        hold = Hold(Wafer(held, self.wafer.dies), self._waits)
        self._set_weights(hold.aged(self.weights, self._ages))
        for ages in self._ages.values():
            ages += held.run.hold
        self._waits += 1
        self.advance(0)  # Which forgets the weights as they were last read.

    def adopt(self, planned: Study) -> None:
        """Take on the η that was chosen for a study that left it out."""
        assert planned.learner.eta is not None
        self.study = planned
        self._packed.set_float("eta", planned.learner.eta)

    def take_steps(self, steps: int) -> None:
        self.advance(int(self.steps.max()) + steps)

    def measure(self) -> Measurements:
        return self.train_to(self.steps.max())

    def _train(self, steps: Integers, errors: Vector, accuracies: Vector) -> None:
        """Measuring borrows the memory of a pass, which a rule may still be about to read."""
        presentation = self._die.presentation
        is_idle = steps[-1] <= self.steps[self.diverged_at == ALIVE].min(initial=steps[-1])
        borrowed = [self.x, presentation.source.target, *self.sums, *self.outputs] * int(is_idle)
        kept = [each.copy() for each in borrowed]
        super()._train(steps, errors, accuracies)
        _fill(borrowed, kept)

    def _operate(self, operation: int, argument: int = 0, values: Vector | None = None) -> None:
        self._argument[0] = argument
        values = self._no_room if values is None else values
        self._run(operation, self._packed_controls, self._argument, values, self._no_room)

    def _like_weights(self, flat: Layers) -> list[Vector]:
        return [each.reshape(like.shape) for each, like in zip(flat, self.weights, strict=True)]


def _rows(values: Vector, like: Vector) -> Vector:
    """One flat row for each die, as the engine takes it. Mostly that needs no copy."""
    whole = values if values.shape == like.shape else np.broadcast_to(values, like.shape)
    if not (whole.dtype == np.float64 and whole.flags.carray):
        whole = np.array(whole, np.float64, order="C")
    return whole.reshape(len(like), -1)


def _fill(buffers: Layers, values: Layers) -> None:
    for buffer, value in zip(buffers, values, strict=True):
        buffer[:] = value
