"""The factor by which η or σ has changed at a step."""

import math

from vlsi_sim.engine.machine.blocks import Vector, block
from vlsi_sim.engine.machine.options import inlined, kernel


@block
class Annealing:
    """A factor on η or σ, as a table over the steps."""

    steps: Vector
    """Empty where nothing is annealed."""
    logs: Vector
    """Of the factor at each of those steps."""


@kernel
def _factor(annealing: Annealing, step: int) -> float:
    """The factor at a step: interpolated in the logarithm, and constant beyond the ends."""
    steps, logs = annealing.steps, annealing.logs
    if step <= steps[0]:
        return math.exp(logs[0])
    for k in range(1, len(steps)):
        if step < steps[k]:
            share = (step - steps[k - 1]) / (steps[k] - steps[k - 1])
            return math.exp(logs[k - 1] + share * (logs[k] - logs[k - 1]))
    return math.exp(logs[len(logs) - 1])


@inlined
def annealed(value: float, annealing: Annealing, step: int) -> float:
    return value * _factor(annealing, step) if len(annealing.steps) else value
