"""Showing a training pattern to the chip."""

from vlsi_sim.engine.kernels.algebra import add_scaled, copy
from vlsi_sim.engine.kernels.forward import Network, forward
from vlsi_sim.engine.kernels.patterns import Source, next_pattern
from vlsi_sim.engine.kernels.variations import Varying, add_offset, draw
from vlsi_sim.engine.machine.blocks import Vector, block
from vlsi_sim.engine.machine.options import inlined, kernel


@block
class Lesson:
    source: Source
    label_noise: Varying
    error: Varying
    has_own_baseline: bool
    baseline_error: Varying
    stimulus: Vector
    """x + a. The same memory as the source's x where the stimulus has no error."""
    target: Vector
    """The same memory as the source's target where there is no label noise."""


@kernel
def present(lesson: Lesson, error: Varying, network: Network, sign: float) -> None:
    """Run the chip on x + error, and set the target to go with it."""
    if lesson.error.on or lesson.has_own_baseline:
        copy(lesson.stimulus, lesson.source.x)
        add_offset(lesson.stimulus, error, 0)
    forward(network, lesson.source.teacher, lesson.stimulus, sign)
    if lesson.label_noise.on:
        copy(lesson.target, lesson.source.target)
        add_scaled(lesson.target, 1.0, lesson.label_noise.drawn)


@inlined
def present_next(lesson: Lesson, network: Network, sign: float) -> None:
    """Move on to a new pattern. Its label noise is drawn once, for both passes."""
    next_pattern(lesson.source)
    if lesson.label_noise.on:
        draw(lesson.label_noise, 0, len(lesson.target))
    present(lesson, lesson.error, network, sign)
