"""Lays a network's signals out in rows, and decides how many patterns go through it at a time.

That goes by the study's sizes alone, so that results repeat.
"""

from ctypes import CFUNCTYPE, byref, c_double, c_int64, c_void_p
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numba.extending import get_cython_function_address

from vlsi_sim.devices import Variation
from vlsi_sim.devices.effects import block_of
from vlsi_sim.devices.shape import LayerShape, NetworkShape
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.convolutions import sliding
from vlsi_sim.engine.error_method import measures_sequences
from vlsi_sim.engine.kernels.arithmetic.rows import Blas, SignalRows
from vlsi_sim.engine.kernels.chip.activations import LINEAR
from vlsi_sim.engine.kernels.chip.forward import LayerCircuit, LayerPass, Network
from vlsi_sim.engine.machine.blocks import OFF
from vlsi_sim.study import Study

FEWEST_WEIGHTS, FEWEST_PATTERNS = 1500, 8
"""Below these, a call of `dgemm` costs more than it saves."""
MOST_PATTERNS = 128
"""At a time, so that memory does not grow with the batch."""
FEW_STEPS = 8
CACHED_VALUES = 2**16
"""In the rows of all convolutions, which take no more patterns at a time than fit in this."""

_READ_INTO_THE_WEIGHTS = frozenset(
    f"synapse.{name}" for name in ("gain", "offset", "bits", "bit_mismatch", "update.pulse.scatter")
)


def patterns_at_a_time(study: Study, patterns: int) -> int:
    """The rows that each signal gets, for showing the chip this many patterns."""
    shapes = study.chip.shapes
    if shapes.convolves:
        values = sum(each.uses * (each.columns + each.neurons) for each in shapes if each.window)
        patterns = min(patterns, max(CACHED_VALUES // values, 1))
    is_large = shapes.cells >= FEWEST_WEIGHTS and patterns >= FEWEST_PATTERNS
    return min(patterns, MOST_PATTERNS) if is_large and not study.users_code and _dgemm() else 1


def time_steps_at_a_time(study: Study) -> int:
    """The rows for a stretch of a sequence. Even a small chip takes several, to spare calls."""
    rows = patterns_at_a_time(study, study.time_steps)
    return rows if study.chip.shapes.convolves else max(rows, min(study.time_steps, FEW_STEPS))


def runs_in_time(builder: Builder) -> bool:
    study = builder.wafer.study
    return measures_sequences(study) if builder.purpose else bool(study.task.length)


def training_rows(builder: Builder) -> int:
    """The rows for a step. Weights that are perturbed anew for each pattern can serve only one."""
    study, learner = builder.wafer.study, builder.wafer.study.learner
    if length := study.task.length:
        return time_steps_at_a_time(study) if learner.perturbs and not builder.wires_all else length
    renews_weights = learner.perturbs_weights and learner.readings == "pattern"
    return 1 if renews_weights else patterns_at_a_time(study, learner.batch)


def layers_row_by_row(study: Study, perturbs_weights: bool) -> set[int]:
    """The layers whose sums are not ŵ·u with one ŵ for all rows, or have an unlisted effect."""
    layers = set()
    for effect in study.effects():
        name, value = effect.field.name, effect.value
        if effect.table != "chip":
            continue
        is_noisy = isinstance(value, Variation) and value.has_noise
        if block_of(name) == "perturbation" and perturbs_weights and is_noisy:
            layers.add(effect.layer)
        is_in_the_array = block_of(name) in ("synapse", "array") and effect.field.acts("forward")
        if is_in_the_array and (is_noisy or name not in _READ_INTO_THE_WEIGHTS):
            layers.add(effect.layer)
    return layers


def with_bias(rows: SignalRows) -> SignalRows:
    """The rows as an array takes them: with the 1 behind each, if they have one."""
    return SignalRows(rows.values, rows.stride, rows.stride, rows.dies)


def connected(
    builder: Builder,
    layers: list[LayerCircuit],
    shapes: NetworkShape,
    inputs: list[SignalRows],
    signs: list[float],
    capacity: int,
    is_driven: bool = False,
) -> Network:
    """A network of these layers, with signals of its own for each pass, from that pass's inputs.

    One that `is_driven` reuses its arrays, and has a driver act on a copy of those inputs.
    """
    wired: list[LayerCircuit] = []
    biases_above = [shape.bias for shape in shapes[1:]] + [False]
    for layer, shape, bias_above in zip(layers, shapes, biases_above, strict=True):
        passes: list[LayerPass] = []
        uses = capacity * shape.uses
        for turn, given in enumerate(inputs):
            outputs = builder.rows(uses, shape.neurons, bias_above and not shape.window)
            is_linear = layer.activation.kind == LINEAR
            sums = outputs if is_linear else builder.rows(uses, shape.neurons)
            signals = LayerPass(with_bias(given) if shape.bias else given, sums, outputs)
            if shape.gathers or (is_driven and not wired):
                is_gathered = turn and given is inputs[0] and (layer.repeats_sums or not is_driven)
                signals = (
                    replace(signals, inputs=passes[0].inputs)
                    if is_gathered
                    else gathering(builder, signals, shape, given, capacity)
                )
            if shape.window:
                pooled = builder.rows(capacity, shape.output_size, bias_above)
                winners = builder.buffer(capacity * shape.output_size, np.uint32)
                signals = replace(signals, pooled=pooled, winners=winners)
            passes.append(signals)
        own: dict[str, Any] = {"sliding": sliding(builder, shape)} if shape.window else {}
        if shape.recurrent or layer.forcing:
            own = {"is_recurrent": shape.recurrent, "before": builder.buffer(shape.neurons)}
        wired.append(replace(layer, passes=passes, **own))
        inputs = [passed_on(each) for each in passes]
    if not runs_in_time(builder):
        blas = _blas(builder, capacity > 1 or shapes.convolves)
        return Network(wired, np.array([signs]), blas, reuses=shapes.convolves or OFF)
    study = builder.wafer.study
    blas = _blas(builder, patterns_at_a_time(study, study.time_steps) > 1 or shapes.convolves)
    return Network(wired, np.array([signs]), blas, reuses=True, runs_in_time=True)


def gathering(
    builder: Builder, signals: LayerPass, shape: LayerShape, incoming: SignalRows, capacity: int
) -> LayerPass:
    """The pass with inputs of its own, which are gathered from an incoming signal."""
    inputs = builder.rows(capacity * shape.uses, shape.fan_in, shape.bias)
    return replace(signals, inputs=with_bias(inputs), incoming=incoming)


def passed_on(signals: LayerPass) -> SignalRows:
    return signals.pooled or signals.outputs


def last_pass(network: Network) -> Network:
    """The network with its last pass alone, on the same memory."""
    layers = []
    for layer in network.layers:
        last = layer.passes[-1]  # It may have left the gathering to the first.
        last = replace(last, incoming=last.incoming or layer.passes[0].incoming)
        layers.append(replace(layer, passes=[last]))
    stimuli = network.stimuli and network.stimuli[-1:]
    return replace(network, layers=layers, signs=network.signs[:, -1:], stimuli=stimuli)


def _blas(builder: Builder, has_many_rows: bool) -> Blas:
    ones = builder.filled(1, 1.0)
    if not has_many_rows:
        return Blas(ones)
    return Blas(ones, _dgemm(), builder.buffer(8, np.uint32), builder.buffer(2))


@cache
def _dgemm() -> int:
    """The address of SciPy's `dgemm`, or 0 unless it takes the 32-bit integers that it is given.

    `dscal` tells: it gets a length that is 1 in its low half, and as a whole is below 0.
    """
    dscal, dgemm = (
        get_cython_function_address("scipy.linalg.cython_blas", name) for name in ("dscal", "dgemm")
    )
    length, factor, value, step = c_int64(1 - 2**32), c_double(2), c_double(1), c_int64(1)
    CFUNCTYPE(None, *[c_void_p] * 4)(dscal)(byref(length), byref(factor), byref(value), byref(step))
    return int(dgemm) if value.value == factor.value else 0
