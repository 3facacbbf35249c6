"""The error E of one pattern, and its slope ∂E/∂y."""

import math

from vlsi_sim.engine.kernels.arithmetic.algebra import combine, half_squared_distance
from vlsi_sim.engine.machine.blocks import Vector, block
from vlsi_sim.engine.machine.options import inlined, kernel

NAMES = ("squared", "cross-entropy")
SQUARED, CROSS_ENTROPY = range(len(NAMES))


@block
class LossFunction:
    """Which E a task has. Only `loss` and `loss_gradient` look inside."""

    kind: int


@kernel
def _log_sum_exp(outputs: Vector) -> float:
    """log Σ exp(y). A single output tells two classes apart, and so has a 0 beside it."""
    is_single = len(outputs) == 1
    highest = 0.0 if is_single else -math.inf
    for k in range(len(outputs)):
        highest = outputs[k] if outputs[k] > highest else highest
    total = math.exp(-highest) if is_single else 0.0
    for k in range(len(outputs)):
        total += math.exp(outputs[k] - highest)
    return highest + math.log(total)


@kernel
def _cross_entropy(outputs: Vector, target: Vector) -> float:
    """−log softmax(y)[class], where the target is 1 for the class and 0 elsewhere."""
    right = 0.0
    for k in range(len(outputs)):
        right += target[k] * outputs[k]
    return _log_sum_exp(outputs) - right


@kernel
def _softmax_less_target(slopes: Vector, outputs: Vector, target: Vector) -> None:
    shift = _log_sum_exp(outputs)
    for k in range(len(outputs)):
        slopes[k] = math.exp(outputs[k] - shift) - target[k]


@inlined
def loss(function: LossFunction, outputs: Vector, target: Vector) -> float:
    if function.kind == CROSS_ENTROPY:
        return _cross_entropy(outputs, target)
    return half_squared_distance(outputs, target)


@inlined
def loss_gradient(function: LossFunction, slopes: Vector, outputs: Vector, target: Vector) -> None:
    if function.kind == CROSS_ENTROPY:
        _softmax_less_target(slopes, outputs, target)
    else:
        combine(slopes, outputs, -1.0, target)
