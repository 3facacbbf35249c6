"""Where patterns come from: a list of them, or Gaussian draws."""

import numpy as np

from vlsi_sim.engine.kernels.arithmetic.abreast import product
from vlsi_sim.engine.kernels.arithmetic.algebra import copy, copy_scaled, multiply
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, chosen, take
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import OFF, Integers, Vector, Words, block
from vlsi_sim.engine.machine.lanes import WIDE, repeat_wide, store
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
    numbers: Integers = OFF
    """Of the pattern that each die is to get."""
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


@inlined
def _deal(source: PatternSource, place: int) -> None:
    """A pattern that this round has not had, by a step of the Fisher–Yates shuffle."""
    order, dies = source.shuffled, len(source.numbers)
    draws = take(source.stream, 2 * dies)
    for die in range(dies):
        own = place * dies + die
        other = own + chosen(draws, die, source.listed - place) * dies
        order[own], order[other] = order[other], order[own]
        source.numbers[die] = order[own]


@inlined
def _choose_patterns(source: PatternSource) -> None:
    numbers, place = source.numbers, source.place[0]
    source.place[0] = place + 1 if place + 1 < source.listed else 0
    if len(source.shuffled):
        _deal(source, place)
    elif source.cyclic:
        for die in range(len(numbers)):
            numbers[die] = place
    else:
        draws = take(source.stream, 2 * len(numbers))
        for die in range(len(numbers)):
            numbers[die] = chosen(draws, die, source.listed)
    for die in range(len(numbers) if len(source.rows) else 0):
        numbers[die] = source.rows[numbers[die] * len(numbers) + die]


@kernel
def _gather(values: Vector, table: Vector, numbers: Integers) -> None:
    """Give each die the row of the table that has its number."""
    if len(numbers) == 1:
        copy(values, part(table, numbers[0] * len(values), len(values)))
        return
    size = len(values) // len(numbers)
    for k in range(size):
        element = part(values, k * len(numbers), len(numbers))
        for die in range(len(numbers)):
            element[die] = table[np.uint64(numbers[die] * size + k)]


@inlined
def _scale(x: Vector, source: PatternSource) -> None:
    centre, width = source.centre, source.width
    for k in range(len(centre)):
        x[k] = (x[k] - centre[k]) / width[k]


@apart
def _fetch(source: PatternSource, x: Vector, target: Vector) -> None:
    _choose_patterns(source)
    _gather(x, source.inputs, source.numbers)
    _gather(target, source.targets, source.numbers)
    _scale(x, source)


@apart
def choose_patterns(source: PatternSource) -> None:
    _choose_patterns(source)


@inlined
def _gather_step(
    values: Vector, table: Vector, source: PatternSource, time: int, length: int
) -> None:
    """Give each die one time step of its pattern. Where all have the same, that is quicker."""
    numbers, place, k = source.numbers, 0, 0
    size, is_common = len(values) // len(numbers), source.cyclic or source.listed == 1
    is_common &= not (len(source.rows) or (len(source.shuffled) and source.listed > 1))
    if len(numbers) == 1:
        copy(values, part(table, (numbers[0] * length + time) * size, size))
        return
    while place < len(values):
        element = part(values, place, len(numbers))
        if is_common:
            value = repeat_wide(table[np.uint64((numbers[0] * length + time) * size + k)])
            for die in range(0, len(numbers), WIDE):
                store(element, die, value)
        else:
            for die in range(len(numbers)):
                element[die] = table[np.uint64((numbers[die] * length + time) * size + k)]
        place, k = place + len(numbers), k + 1


@inlined
def fetch_step(
    source: PatternSource, x: Vector, target: Vector, time: int, length: int, has_one_target: bool
) -> None:
    """Fill in one time step of the sequences that were chosen."""
    _gather_step(x, source.inputs, source, time, length)
    _gather_step(
        target,
        source.targets,
        source,
        0 if has_one_target else time,
        1 if has_one_target else length,
    )
    _scale(x, source)


@inlined
def next_pattern(source: PatternSource, x: Vector, target: Vector) -> None:
    """Fill x, and `target` unless that is empty, as it is where a teacher gives the targets."""
    if source.listed:
        _fetch(source, x, target)
        return
    correlated = len(source.mixing) > 0
    copy_scaled(source.white if correlated else x, 1.0, take(source.stream, len(x)))
    if correlated:
        product(x, source.mixing, source.white, source.stream.dies)
    elif len(source.scales):
        multiply(x, x, source.scales)
