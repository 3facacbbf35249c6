"""Where patterns come from: a list of them, or Gaussian draws."""

import numpy as np

from vlsi_sim.engine.kernels.arithmetic.algebra import copy, copy_scaled, multiply, product
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, choose, take
from vlsi_sim.engine.machine.blocks import OFF, Integers, Vector, Words, block
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part


@block
class PatternSource:
    """Gives one clean input after another, and with it any target that is listed."""

    stream: Stream = OFF

    listed: int = OFF
    """How many patterns there are; 0 for Gaussian inputs."""
    cyclic: bool = OFF
    shuffled: Words = OFF
    """The order of the patterns, where each round through them has a new one."""
    place: Integers = OFF
    """Of the next pattern in its round."""
    inputs: Vector = OFF
    targets: Vector = OFF
    rows: Words = OFF
    """Which of those are this die's, where each has its own split."""
    centre: Vector = OFF
    width: Vector = OFF
    """The scale that the die's own training patterns give, if the inputs have yet to get it."""

    scales: Vector = OFF
    """The standard deviation of each input, unless all are 1."""
    mixing: Vector = OFF
    """L with Σ = LLᵀ, for correlated inputs."""
    white: Vector = OFF


@kernel
def _deal(source: PatternSource, place: int) -> int:
    """A pattern that this round has not had, by a step of the Fisher–Yates shuffle."""
    order, other = source.shuffled, place + choose(source.stream, source.listed - place)
    order[place], order[other] = order[other], order[place]
    return int(order[place])


@kernel
def _fetch(source: PatternSource, x: Vector, target: Vector) -> None:
    if source.cyclic:
        number = source.place[0]
        source.place[0] = number + 1 if number + 1 < source.listed else 0
        if len(source.shuffled):
            number = _deal(source, number)
    else:
        number = choose(source.stream, source.listed)
    if len(source.rows):
        number = np.int64(source.rows[number])
    copy(x, part(source.inputs, number * len(x), len(x)))
    copy(target, part(source.targets, number * len(target), len(target)))
    centre, width = source.centre, source.width
    for k in range(len(centre)):
        x[k] = (x[k] - centre[k]) / width[k]


@inlined
def next_pattern(source: PatternSource, x: Vector, target: Vector) -> None:
    """Fill x, and `target` unless that is empty, as it is where a teacher gives the targets."""
    if source.listed:
        _fetch(source, x, target)
        return
    correlated = len(source.mixing) > 0
    copy_scaled(source.white if correlated else x, 1.0, take(source.stream, len(x)))
    if correlated:
        product(x, source.mixing, source.white)
    elif len(source.scales):
        multiply(x, source.scales)
