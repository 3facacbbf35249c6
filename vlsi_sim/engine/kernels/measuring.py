"""The reported error: that of the chip in use, on clean inputs, against the noise-free target."""

import math

from vlsi_sim.engine.kernels.arithmetic.algebra import copy, half_squared_distance
from vlsi_sim.engine.kernels.arithmetic.rows import FIRST, row
from vlsi_sim.engine.kernels.chip.forward import Network
from vlsi_sim.engine.kernels.presentation import (
    Presentation,
    outputs_of,
    pass_loss,
    present_next,
    targets_of,
)
from vlsi_sim.engine.machine.blocks import OFF, Vector, block
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part


@block
class Memory:
    """What slow noise or a neuron carries from pass to pass. Measuring goes on from a copy."""

    own: Vector
    in_training: Vector


@block
class ErrorMeter:
    """What measures the error. It has its own signals and noise, and so leaves training alone."""

    network: Network
    presentation: Presentation
    patterns: int
    """Per measurement; 0 where the error has a formula."""
    classifies: bool = OFF
    threshold: float = OFF
    outputs: Vector = OFF
    """Room for every pattern's outputs, if they are to be kept."""
    memories: list[Memory] = OFF


@kernel
def _error_by_formula(weights: Vector, shown: Presentation) -> float:
    """½·tr(WΣWᵀ), for one ideal linear layer."""
    source, teacher = shown.source, shown.teacher.layers[0].weights
    inputs, squares = shown.x.width, 0.0
    if not len(source.scales) and not len(source.mixing):
        return half_squared_distance(weights, teacher)
    for first in range(0, len(weights), inputs):
        row, ideal = part(weights, first, inputs), part(teacher, first, inputs)
        for j in range(inputs):
            response = (row[j] - ideal[j]) * source.scales[j] if len(source.scales) else 0.0
            for k in range(j, inputs if len(source.mixing) else j):
                response += (row[k] - ideal[k]) * source.mixing[k * inputs + j]
            squares += response * response
    return 0.5 * squares


@inlined
def _is_right_class(outputs: Vector, target: Vector, threshold: float) -> bool:
    """Whether the outputs pick the right class. A tie is no decision."""
    if len(outputs) == 1:
        return bool((outputs[0] > threshold) == (target[0] > threshold))
    right, best_other = -math.inf, -math.inf
    for k in range(len(outputs)):
        if target[k] > threshold:
            right = outputs[k]
        else:
            best_other = max(best_other, outputs[k])
    return right > best_other


@kernel
def _mean_over_patterns(meter: ErrorMeter) -> tuple[float, float]:
    network, shown = meter.network, meter.presentation
    for index in range(len(meter.memories)):
        copy(meter.memories[index].own, meter.memories[index].in_training)
    error, right = 0.0, 0
    for done in range(0, meter.patterns, shown.capacity):
        rows = min(meter.patterns - done, shown.capacity)
        present_next(shown, network, rows)
        for index in range(rows):
            error += pass_loss(shown, network, FIRST, index)
            outputs = row(outputs_of(network, FIRST), index)
            if len(meter.outputs):
                copy(part(meter.outputs, (done + index) * len(outputs), len(outputs)), outputs)
            if meter.classifies:
                right += _is_right_class(
                    outputs, row(targets_of(shown, FIRST), index), meter.threshold
                )
    return error / meter.patterns, right / meter.patterns if meter.classifies else math.nan


@inlined
def measure(meter: ErrorMeter) -> tuple[float, float]:
    """The error, and the accuracy (NaN without classes)."""
    if meter.patterns:
        return _mean_over_patterns(meter)
    return _error_by_formula(meter.network.layers[0].weights, meter.presentation), math.nan
