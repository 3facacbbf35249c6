"""A pulsed synapse: whole pulses, each of which moves the weight by a step that depends on it."""

import numpy as np

from vlsi_sim.engine.kernels.arithmetic.curves import LookupTable, segment_at, value_on
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, take
from vlsi_sim.engine.kernels.chip.converters import EVENTS, LOSSES, clip
from vlsi_sim.engine.machine.blocks import OFF, Integers, Vector, Words, block
from vlsi_sim.engine.machine.lanes import use_wide_vectors
from vlsi_sim.engine.machine.options import kernel
from vlsi_sim.engine.machine.references import part

DOWN, UP = range(2)


@block
class Pulsing:
    """Cells that are written by pulses.

    A cell's pulse is `2·cell + direction`, and moves it by size·(response − softness·w).
    """

    on: bool
    step: float
    max_pulses: float
    sizes: Vector
    softness: Vector
    tabulated: bool
    curves: list[LookupTable]
    """Down and up, on the same points, so that finding a segment need not wait for a direction."""
    responses: Vector
    """Of each queued cell: from the curves if `tabulated`, and otherwise 1."""
    rounding: Stream
    cycle_spread: float
    cycles: Stream
    scatter_spread: float
    scatters: Stream
    scatter: Vector
    counts: Vector
    """The pulses still due to each cell, negative for down."""
    queue: Words
    ages: Vector
    """The storage's. A cell that gets no pulse is not written."""
    tally: Integers = OFF
    cap_tally: Integers = OFF
    """Of the trains fired, and those among them that `max_pulses` cut short."""


@kernel
def _count_pulses(pulsing: Pulsing, changes: Vector, first: int) -> None:
    """Round Δw/step stochastically."""
    use_wide_vectors()
    counts, lifts = part(pulsing.counts, first, len(changes)), take(pulsing.rounding, len(changes))
    wanted, lost, capped, per_step = 0, 0, 0, 1 / pulsing.step
    for k in range(len(changes)):
        count = np.floor(changes[k] * per_step + lifts[k])
        counts[k] = clip(count, -pulsing.max_pulses, pulsing.max_pulses)
        wanted += changes[k] != 0
        lost += (changes[k] != 0) & (count == 0)
        capped += abs(count) > pulsing.max_pulses
    pulsing.tally[EVENTS] += wanted
    pulsing.tally[LOSSES] += lost
    pulsing.cap_tally[EVENTS] += wanted - lost
    pulsing.cap_tally[LOSSES] += capped


@kernel
def _queue_cells(pulsing: Pulsing, first: int, count: int) -> int:
    waiting = np.uint64(0)
    for cell in range(np.uint64(first), np.uint64(first + count)):
        pulsing.queue[waiting] = cell
        waiting += np.uint64(abs(pulsing.counts[cell]) > 0)
    return int(waiting)


@kernel
def _look_up_responses(pulsing: Pulsing, weights: Vector, queued: int) -> None:
    """Look up the responses in a short loop of its own, where the processor overlaps them."""
    for k in range(queued):
        cell = np.uint64(pulsing.queue[k])
        segment = segment_at(pulsing.curves[UP], weights[cell])
        curve = pulsing.curves[UP if pulsing.counts[cell] > 0 else DOWN]
        pulsing.responses[k] = value_on(curve, segment, weights[cell])


@kernel
def _fire_round(pulsing: Pulsing, weights: Vector, lows: Vector, highs: Vector, queued: int) -> int:
    """One pulse for each queued cell. Those with more to come stay in the queue.

    Going round by round, not cell by cell, leaves no branch that depends on a random count.
    """
    normals = take(pulsing.cycles, queued) if pulsing.cycle_spread else pulsing.cycles.buffer
    waiting = np.uint64(0)
    for k in range(queued):
        cell = np.uint64(pulsing.queue[k])
        count, weight = pulsing.counts[cell], weights[cell]
        pulse = np.uint64(2) * cell + np.uint64(count > 0)
        move = pulsing.sizes[pulse] * (pulsing.responses[k] - pulsing.softness[pulse] * weight)
        if pulsing.cycle_spread:
            move *= 1 + pulsing.cycle_spread * normals[k]
        weights[cell] = clip(weight + move, lows[cell], highs[cell])
        pulsing.counts[cell] = count - np.copysign(1.0, count)
        pulsing.queue[waiting] = cell
        waiting += np.uint64(abs(count) > 1)
    return int(waiting)


@kernel
def _scatter_readings(pulsing: Pulsing, queued: int) -> None:
    normals = take(pulsing.scatters, queued)
    for k in range(queued):
        pulsing.scatter[pulsing.queue[k]] = pulsing.scatter_spread * normals[k]


@kernel
def pulse_cells(
    pulsing: Pulsing, weights: Vector, lows: Vector, highs: Vector, changes: Vector, first: int
) -> None:
    """Make `changes` to the weights from `first` on."""
    _count_pulses(pulsing, changes, first)
    queued = _queue_cells(pulsing, first, len(changes))
    if pulsing.scatter_spread:
        _scatter_readings(pulsing, queued)
    for k in range(queued if len(pulsing.ages) else 0):
        pulsing.ages[pulsing.queue[k]] = 0.0
    while queued:
        if pulsing.tabulated:
            _look_up_responses(pulsing, weights, queued)
        queued = _fire_round(pulsing, weights, lows, highs, queued)
