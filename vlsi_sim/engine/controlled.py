"""A lot whose every part Python can drive. Nothing here checks what it is given."""

import math
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from contextlib import nullcontext
from dataclasses import replace
from types import MappingProxyType

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.engine.assembly.controls import controls, own_streams
from vlsi_sim.engine.assembly.signals import passed_on
from vlsi_sim.engine.divergence import Runaways
from vlsi_sim.engine.kernels import operations
from vlsi_sim.engine.kernels.arithmetic.rows import SignalRows
from vlsi_sim.engine.kernels.learning.plasticity import ALL_SITES
from vlsi_sim.engine.kernels.operations import AT_NEURONS, AT_WEIGHTS
from vlsi_sim.engine.lot import Lot, Measurements
from vlsi_sim.engine.machine.blocks import OFF, Packed, Vector
from vlsi_sim.fabrication import Hold, Wafer
from vlsi_sim.study import Study
from vlsi_sim.study.route import route_of
from vlsi_sim.support.blas import one_blas_thread

Layers = Sequence[Vector]
Factors = Mapping[int, Vector]
"""Of each layer with coincident pulses, by die: a row's factor and a column's, for each update."""
NO_FACTORS: Factors = MappingProxyType({})


class ControlledLot(Lot):
    """A lot that does the parts of a step one at a time.

    Unless a call says otherwise, the arrays that it gives are the kernels' own, and hold only until
    the next call.
    """

    wires_all = True

    passes = backward_passes = writes = _waits = 0

    def _wire(self, wafer: Wafer, has_moved: bool) -> None:
        super()._wire(wafer, has_moved)
        dies, purposes = wafer.dies, list(vars(self).get("_drawing", ()))
        self._controls = wired = controls(self.wiring.builder, self._die)
        self._packed_controls = self.wiring.pack("rule", wired)
        self._exact_controls: Packed | None = None
        self._drawing = {"rule": self._packed_controls}
        for purpose in purposes:
            self._streams_for(purpose)
        self._argument, self._no_room = np.zeros(1, np.int64), np.empty((len(dies), 0))
        self.runaways = Runaways(self._die)

        shown, layers = wired.presentation, wired.networks[-1].layers
        self.x, self.target = map(self._by_time, (shown.x, shown.showings[0].target))
        if self._die.in_time and self._die.in_time.timing.has_last_targets:
            self.target = self.target[:, -1]
        self.x[:] = np.nan  # So that the first input is a new one, whatever it is.
        self.y = self._by_time(passed_on(layers[-1].passes[0]))
        self._error_offsets = self._by_time(shown.error_input.drawn) if shown.error_input else 0.0
        self.inputs = self._by_use(each.passes[0].inputs for each in layers)
        self.sums = self._by_use(each.passes[0].sums for each in layers)
        self.outputs = self._by_use(each.passes[0].outputs for each in layers)
        self._errors = self._by_use(each.postsynaptic for each in wired.layers)
        self._output_errors = self._by_time(
            layers[-1].pooled_errors or wired.layers[-1].postsynaptic
        )
        self._copies = self._by_use(each.presynaptic for each in wired.layers)
        self._zetas = {
            AT_NEURONS: self._by_use(each.at_neurons.zeta for each in layers),
            AT_WEIGHTS: [
                each.at_weights.zeta.first.reshape(like.shape)
                for each, like in zip(layers, self.weights, strict=True)
            ],
        }
        self.zeta = self._zetas[wired.own_site]

    def follow(self, study: Study) -> None:
        """Go on as this study says: through its conditions, or else at its own numbers."""
        self._route, self._legs, step = route_of(study), (None, None), int(self.steps.max())
        self._moves_made = bisect_right(self._route.moves, step) if self._route else 0
        self.move_to(self._route.at(step) if self._route else study)
        self.forget_readings()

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
            operations.BASELINE if baseline else operations.FORWARD, perturbed, _by_die(x, self.x)
        )
        self.passes += 1

    def loss(self) -> Vector:
        """E of the latest pass, as a new array."""
        return self._controls.loss[:, 0].copy()

    def sensed(self) -> Vector:
        """The outputs as the error circuit gets them, as a new array."""
        return self.y + self._error_offsets

    def hold(self, errors: Vector) -> None:
        """Put each die's held error in the place of a baseline pass's, where it still stands."""
        values = errors.reshape(-1, 1).copy()
        self._operate(operations.HOLD, values=values)
        errors[:] = values.reshape(errors.shape)

    def loss_gradient(self) -> Vector:
        """∂E/∂y of the latest pass, as a new array."""
        if self._die.in_time:
            self._operate(operations.LOSS_GRADIENT)
            return self._output_errors.copy()
        slopes = np.zeros(self.target.shape)
        self._operate(operations.LOSS_GRADIENT, values=slopes)
        return slopes

    def active(self) -> list[NDArray[np.bool_]]:
        site, masks = np.zeros((len(self.steps), 1)), []
        self._operate(operations.SITE, values=site)
        for layer, shape in zip(self._die.layers, self.study.chip.shapes, strict=True):
            sites = layer.first_site + np.arange(shape.cells) // layer.weights_per_site
            is_reached = (site == sites) | (site == ALL_SITES)
            masks.append(is_reached.reshape(len(site), *shape.matrix) & shape.present)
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
        return self._copies

    def slopes(self) -> Layers:
        for each in self._errors:
            each[:] = 1.0
        self._operate(operations.SLOPES)
        return self._errors

    def backward(self, delta: Vector, exactly: bool = False) -> Layers:
        """Each layer's δ, through the arrays where the chip does that, unless wanted `exactly`."""
        self._output_errors[:] = delta
        self._operate(operations.BACKWARD, packed=self._exact() if exactly else None)
        if not exactly and self.study.chip.backward_layers:
            self.passes, self.backward_passes = self.passes + 1, self.backward_passes + 1
        return self._errors

    def _exact(self) -> Packed:
        if self._exact_controls is None:
            layers = [replace(each, transposed=OFF) for each in self._controls.layers]
            self._exact_controls = Packed(replace(self._controls, layers=layers), len(self.steps))
        return self._exact_controls

    def read_out(self, difference: Vector) -> Vector:
        """The difference as read out, as a new array."""
        reading = np.empty(len(self.steps))
        reading[:] = difference
        self._operate(operations.READ_OUT, values=reading[:, None])
        return reading

    def write(self, changes: Layers, factors: Factors = NO_FACTORS) -> None:
        for index, change in enumerate(changes):
            values = factors[index] if index in factors else _by_die(change, self.weights[index])
            self._operate(operations.WRITE, index, values)
        self.writes += 1

    def drift_teacher(self) -> None:
        if self.wiring.teacher:
            self._operate(operations.DRIFT)

    def random(self, shape: tuple[int, ...], normal: bool, purpose: str) -> Vector:
        """Draws from each die's own stream for this purpose, as a new array."""
        draws = np.zeros((len(self.steps), math.prod(shape)))
        operation = operations.NORMALS if normal else operations.UNIFORMS
        self._run(operation, self._streams_for(purpose), self._argument, draws, self._no_room)
        return draws.reshape(len(draws), *shape)

    def _streams_for(self, purpose: str) -> Packed:
        if purpose not in self._drawing:
            wired = replace(self._controls, **own_streams(self.wiring.builder, purpose))
            self._drawing[purpose] = self.wiring.pack(purpose, wired)
        return self._drawing[purpose]

    def offer(self, x: Vector) -> None:
        """Make a plant's inputs the next pattern."""
        self._die.presentation.source.inputs[:] = x.reshape(len(x), -1)

    def measured_outputs(self, x: Vector) -> Vector:
        """The outputs for a plant's inputs, in a pass that leaves training alone."""
        meter, dies = self._die.meter, len(x)
        meter.presentation.source.inputs[:] = x.reshape(dies, -1)
        Lot._train(self, np.zeros(1, np.int64), *np.empty((2, dies, 1)))
        return meter.outputs.reshape(self.y.shape)

    def wait(self, held: Study) -> None:
        """Let this study's `run.hold` pass."""
        wiring, hold = self.wiring, Hold(Wafer(held, self.wafer.dies), self._waits)
        wiring.set_weights(hold.aged(self.weights, wiring.ages, wiring.elapsed))
        for clock in wiring.clocks:
            clock += hold.steps
        for ages in wiring.ages.values():
            ages += held.run.hold
        if held.run.hold:
            wiring.move_slow_noise_on(self._waits)
        self._waits += 1
        self.forget_readings()

    def forget_readings(self) -> None:
        """Have the kernels read the weights anew, after Python has changed them."""
        self.advance(0)

    def take_steps(self, steps: int) -> None:
        self.advance(int(self.steps.max()) + steps)

    def measure(self) -> Measurements:
        return self.train_to(self.steps.max())

    def _operate(
        self,
        operation: int,
        argument: int = 0,
        values: Vector | None = None,
        packed: Packed | None = None,
    ) -> None:
        self._argument[0] = argument
        values = self._no_room if values is None else values
        with one_blas_thread() if self._die.network.reuses else nullcontext():
            packed = packed or self._packed_controls
            self._run(operation, packed, self._argument, values, self._no_room)

    def _by_use(self, signals: Iterable[SignalRows]) -> list[Vector]:
        """Each layer's signal in one pass, with an axis for the uses where it has any."""
        pairs, steps = zip(signals, self.study.chip.shapes, strict=True), self.study.time_steps
        return [
            rows.front(steps * shape.uses) if shape.window else self._by_time(rows)
            for rows, shape in pairs
        ]

    def _by_time(self, rows: SignalRows) -> Vector:
        length = self.study.task.length
        return rows.front(length) if length else rows.first


def _by_die(values: Vector, like: Vector) -> Vector:
    """One flat row for each die, as the engine takes it. Mostly that needs no copy."""
    whole = values if values.shape == like.shape else np.broadcast_to(values, like.shape)
    if not (whole.dtype == np.float64 and whole.flags.carray):
        whole = np.array(whole, np.float64, order="C")
    return whole.reshape(len(like), -1)


def _fill(buffers: Layers, values: Layers) -> None:
    for buffer, value in zip(buffers, values, strict=True):
        buffer[:] = value
