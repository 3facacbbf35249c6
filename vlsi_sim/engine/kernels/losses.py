"""The error E of one pattern, and its slope ∂E/∂y."""

import math

from vlsi_sim.engine.kernels.arithmetic.abreast import half_squared_distance
from vlsi_sim.engine.kernels.arithmetic.algebra import combine
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Vector, block
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import of_die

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


@apart
def _cross_entropy(errors: Vector, outputs: Vector, targets: Vector) -> None:
    """−log softmax(y)[class], where the target is 1 for the class and 0 elsewhere."""
    for die in range(len(errors)):
        y, target = of_die(outputs, die, len(errors)), of_die(targets, die, len(errors))
        right = 0.0
        for k in range(len(y)):
            right += target[k] * y[k]
        errors[die] = _log_sum_exp(y) - right


@apart
def _softmax_less_target(slopes: Vector, outputs: Vector, target: Vector, dies: int) -> None:
    for die in range(dies):
        shift = _log_sum_exp(of_die(outputs, die, dies))
        for k in range(die, len(outputs), dies):
            slopes[k] = math.exp(outputs[k] - shift) - target[k]


@inlined
def loss(function: LossFunction, errors: Vector, outputs: Vector, target: Vector) -> None:
    """Put each die's E in `errors`."""
    if function.kind == CROSS_ENTROPY:
        _cross_entropy(errors, outputs, target)
    else:
        half_squared_distance(errors, outputs, target)


@inlined
def loss_gradient(
    function: LossFunction, slopes: Vector, outputs: Vector, target: Vector, dies: int
) -> None:
    if function.kind == CROSS_ENTROPY:
        _softmax_less_target(slopes, outputs, target, dies)
    else:
        combine(slopes, outputs, -1.0, target)
