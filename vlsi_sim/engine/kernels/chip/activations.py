"""What a neuron makes of its pre-activation, and the slope that gradient descent assumes."""

import math

from vlsi_sim.engine.kernels.arithmetic.curves import LookupTable, look_up, segment_at
from vlsi_sim.engine.kernels.arithmetic.elementary import exponential
from vlsi_sim.engine.kernels.chip.converters import clip
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import OFF, Vector, block
from vlsi_sim.engine.machine.lanes import multiply_add, use_wide_vectors
from vlsi_sim.engine.machine.options import inlined, kernel

NAMES = ("linear", "tanh", "sigmoid", "relu", "step")
LINEAR, TANH, SIGMOID, RELU, STEP, TABLE = range(len(NAMES) + 1)

SATURATED = 100.0
"""Beyond this argument the exponential no longer changes a saturating activation."""


@block
class Activation:
    """φ: one of the named kinds, or a table."""

    kind: int
    table: LookupTable = OFF


@inlined
def tanh(z: float) -> float:
    """(e²ᶻ − 1)/(e²ᶻ + 1)"""
    power, even, odd = exponential(clip(2 * abs(z), 0.0, SATURATED))
    less, more = power - 1, power + 1
    return math.copysign(
        multiply_add(less, even, more * odd) / multiply_add(more, even, less * odd), z
    )


@inlined
def sigmoid(z: float) -> float:
    """1/(1 + e⁻ᶻ)"""
    power, even, odd = exponential(clip(-z, -SATURATED, SATURATED))
    return float((even - odd) / multiply_add(power, even + odd, even - odd))


@apart
def activate(outputs: Vector, activation: Activation, sums: Vector) -> None:
    """outputs = φ(sums), with one loop for each kind, so that each vectorises."""
    use_wide_vectors()
    if activation.kind == TANH:
        for k in range(len(sums)):
            outputs[k] = tanh(sums[k])
    elif activation.kind == SIGMOID:
        for k in range(len(sums)):
            outputs[k] = sigmoid(sums[k])
    elif activation.kind == TABLE:
        for k in range(len(sums)):
            outputs[k] = look_up(activation.table, sums[k])
    else:
        for k in range(len(sums)):
            # NaN gets through a step too, which would otherwise hide a divergence.
            passed = 1.0 if activation.kind == STEP and sums[k] >= 0 else sums[k]
            outputs[k] = 0.0 if sums[k] < 0 else passed


@inlined
def _slope(kind: int, output: float) -> float:
    """φ′ from φ's output, and never negative.

    An ADC's level can lie beyond the asymptote, where the formula would reverse the update.
    """
    if kind == TANH:
        return clip(1 - output * output, 0.0, 1.0)
    if kind == SIGMOID:
        return clip(output * (1 - output), 0.0, 1.0)
    return 1.0 if kind == RELU and output > 0 else 0.0


@kernel
def scale_by_slope(errors: Vector, activation: Activation, sums: Vector, outputs: Vector) -> None:
    """errors ← errors·φ′, from the chip's own outputs, or for a table from the sums."""
    use_wide_vectors()
    if activation.kind == TABLE:
        for k in range(len(errors)):
            errors[k] *= activation.table.slopes[segment_at(activation.table, sums[k])]
    elif activation.kind != LINEAR:
        for k in range(len(errors)):
            errors[k] *= _slope(activation.kind, outputs[k])
