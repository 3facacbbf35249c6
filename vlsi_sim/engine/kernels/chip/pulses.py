"""A pulsed synapse: whole pulses, each of which moves the weight by a step that depends on it."""

import numpy as np

from vlsi_sim.engine.kernels.arithmetic.curves import LookupTable, segment_at, value_on
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, take, take_padded
from vlsi_sim.engine.kernels.chip.converters import EVENTS, LOSSES, clip
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import OFF, Integers, Vector, Words, block
from vlsi_sim.engine.machine.lanes import multiply_add, use_wide_vectors
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part

DOWN, UP = range(2)
ROUNDS = 32
"""The most pulses that a cell gets before the cells are lined up again."""
STRIDE = 8
"""A round passes over whole multiples of so many places, since a loop's odd end is slow."""


@block
class Line:
    """The cells that are due pulses, the longest trains first, with all that a pulse needs.

    Those that fire in a round are then the front of the line, and take one vectorised loop.
    """

    cells: Words
    weights: Vector
    sizes: Vector
    softness: Vector
    has_own_rails: bool
    """Whether the cells differ in them. If not, any order of them will do."""
    lows: Vector
    highs: Vector
    responses: Vector
    """From the curves if there are any, and otherwise 1."""
    ahead: Integers
    """By round, from 0 on: the cells that get a pulse in it, and so are ahead of the others."""
    behind: Integers
    """Room to count the second half of the queue."""
    ranks: Words
    """Of each queued cell, among those with a train of its length."""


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
    line: Line
    rounding: Stream
    cycle_spread: float
    cycles: Stream
    scatter_spread: float
    scatters: Stream
    scatter: Vector
    counts: Vector
    """The pulses still due to each cell, negative for down."""
    rounds: Words
    """How many of those it gets before the cells are lined up again."""
    queue: Words
    singles: Words
    """The cells that are due just one, which are often most, and need no sorting."""
    ages: Vector
    """The storage's. A cell that gets no pulse is not written."""
    tally: Integers = OFF
    cap_tally: Integers = OFF
    """Of the trains fired, and those among them that `max_pulses` cut short."""
    gains: Vector = OFF
    asymmetries: Vector = OFF
    """The write circuit's latest, where they scale each pulse and not the wanted change."""


@inlined
def _rounds_for(count: float) -> np.int32:
    """Those that a cell fires in before the next line-up. A count of NaN has none."""
    due = abs(count) if abs(count) > 0 else 0.0
    return np.int32(due if due < ROUNDS else ROUNDS)


@kernel
def _count_pulses(pulsing: Pulsing, changes: Vector, first: int) -> None:
    """Round Δw/step stochastically."""
    use_wide_vectors()
    counts, lifts = part(pulsing.counts, first, len(changes)), take(pulsing.rounding, len(changes))
    rounds = part(pulsing.rounds, first, len(changes))
    wanted, lost, capped, per_step = 0, 0, 0, 1 / pulsing.step
    for k in range(len(changes)):
        count = np.floor(multiply_add(changes[k], per_step, np.float64(lifts[k])))
        due = clip(count, -pulsing.max_pulses, pulsing.max_pulses)
        counts[k], rounds[k] = due, _rounds_for(due)
        wanted += changes[k] != 0
        lost += (changes[k] != 0) & (count == 0)
        capped += abs(count) > pulsing.max_pulses
    pulsing.tally[EVENTS] += wanted
    pulsing.tally[LOSSES] += lost
    pulsing.cap_tally[EVENTS] += wanted - lost
    pulsing.cap_tally[LOSSES] += capped


@kernel
def _queue_cells(pulsing: Pulsing, first: int, count: int) -> tuple[int, int]:
    """Gives how many cells are due several pulses, and how many a single one."""
    trains = singles = np.uint64(0)
    for cell in range(np.uint64(first), np.uint64(first + count)):
        rounds = pulsing.rounds[cell]
        pulsing.queue[trains], pulsing.singles[singles] = cell, cell
        trains += np.uint64(rounds > 1)
        singles += np.uint64(rounds == 1)
    return np.int64(trains), np.int64(singles)  # type: ignore[return-value]


@inlined
def _rank(pulsing: Pulsing, counts: Integers, k: int) -> None:
    length = np.uint64(pulsing.rounds[np.uint64(pulsing.queue[k])])
    rank = counts[length]
    pulsing.line.ranks[k], counts[length] = rank, rank + 1


@kernel
def _line_up(pulsing: Pulsing, trains: int, singles: int) -> None:
    """Sort the queued cells by counting the trains of each length. The singles come last."""
    line, ahead = pulsing.line, 0
    half, front, back = (trains + 1) >> 1, line.ahead, line.behind
    for rounds in range(ROUNDS + 1):
        front[rounds] = back[rounds] = 0
    # Each count has to wait for the one before it, so the halves of the queue are counted in turn.
    for k in range(half):
        _rank(pulsing, front, k)
        if half + k < trains:
            _rank(pulsing, back, half + k)
    for rounds in range(ROUNDS, -1, -1):
        middle = ahead + front[rounds]
        front[rounds], back[rounds], ahead = ahead, middle, middle + back[rounds]
    for k in range(trains):
        cell, starts = np.uint64(pulsing.queue[k]), front if k < half else back
        place = np.uint64(starts[np.uint64(pulsing.rounds[cell])]) + np.uint64(line.ranks[k])
        line.cells[place] = cell
    last = part(line.cells, trains, singles)
    for k in range(singles):
        last[k] = pulsing.singles[k]
    line.ahead[0] += singles


@kernel
def _gather(pulsing: Pulsing, weights: Vector, lows: Vector, highs: Vector) -> None:
    line = pulsing.line
    for place in range(line.ahead[0]):
        cell = np.uint64(line.cells[place])
        direction = np.uint64(pulsing.counts[cell] > 0)
        pulse = cell + cell + direction
        line.sizes[place], line.weights[place] = pulsing.sizes[pulse], weights[cell]
        # With common rails the first cell's serves all, which keeps the rest out of the cache.
        line.softness[place] = pulsing.softness[pulse if line.has_own_rails else direction]
        if line.has_own_rails:
            line.lows[place], line.highs[place] = lows[cell], highs[cell]
    for place in range(line.ahead[0] if len(pulsing.gains) else 0):
        line.sizes[place] *= pulsing.gains[line.cells[place]]
    for place in range(line.ahead[0] if len(pulsing.asymmetries) else 0):
        cell = np.uint64(line.cells[place])
        line.sizes[place] *= 1 + np.sign(pulsing.counts[cell]) * pulsing.asymmetries[cell]


@kernel
def _look_up_responses(pulsing: Pulsing, firing: int) -> None:
    """Look up the responses in a short loop of its own, where the processor overlaps them."""
    line = pulsing.line
    for k in range(firing):
        segment = segment_at(pulsing.curves[UP], line.weights[k])
        curve = pulsing.curves[UP if pulsing.counts[np.uint64(line.cells[k])] > 0 else DOWN]
        line.responses[k] = value_on(curve, segment, line.weights[k])


@kernel
def _fire_round(pulsing: Pulsing, firing: int) -> None:
    """One pulse for each cell at the front of the line."""
    use_wide_vectors()
    line, spread = pulsing.line, pulsing.cycle_spread
    places = (firing + STRIDE - 1) & -STRIDE
    normals = take_padded(pulsing.cycles, firing, places) if spread else pulsing.cycles.buffer
    # What all cells share stays in a register, since the loop waits on its loads.
    is_plain, low, high = not (line.has_own_rails or pulsing.tabulated), line.lows[0], line.highs[0]
    for k in range(places):
        weight, size = line.weights[k], line.sizes[k]
        if spread:
            size *= multiply_add(spread, np.float64(normals[k]), 1.0)
        response = multiply_add(-line.softness[k], weight, 1.0 if is_plain else line.responses[k])
        pulsed = multiply_add(size, response, weight)
        pulsed = clip(pulsed, low, high) if is_plain else clip(pulsed, line.lows[k], line.highs[k])
        line.weights[k] = pulsed if k < firing else weight


@kernel
def _leave_line(pulsing: Pulsing, weights: Vector) -> int:
    """Put the weights back. Gives how many cells are queued again, with pulses still to come."""
    line, waiting = pulsing.line, 0
    for k in range(line.ahead[0]):
        weights[np.uint64(line.cells[k])] = line.weights[k]
    for k in range(line.ahead[ROUNDS - 1]):
        cell = np.uint64(line.cells[k])
        pulsing.counts[cell] -= np.copysign(ROUNDS, pulsing.counts[cell])
        pulsing.queue[waiting], pulsing.rounds[cell] = cell, _rounds_for(pulsing.counts[cell])
        waiting += pulsing.counts[cell] != 0
    return waiting


@kernel
def _scatter_readings(pulsing: Pulsing, queued: int) -> None:
    normals = take(pulsing.scatters, queued)
    for k in range(queued):
        pulsing.scatter[pulsing.line.cells[k]] = pulsing.scatter_spread * normals[k]


@inlined
def fire_counted(
    pulsing: Pulsing, weights: Vector, lows: Vector, highs: Vector, first: int, count: int
) -> int:
    """Give these cells the pulses that they are due. Gives how many get any."""
    trains, singles = _queue_cells(pulsing, first, count)
    _line_up(pulsing, trains, singles)
    line, fired = pulsing.line, trains + singles
    if pulsing.scatter_spread:
        _scatter_readings(pulsing, line.ahead[0])
    for k in range(line.ahead[0] if len(pulsing.ages) else 0):
        pulsing.ages[line.cells[k]] = 0.0
    while line.ahead[0]:
        _gather(pulsing, weights, lows, highs)
        for turn in range(ROUNDS):
            if not line.ahead[turn]:
                break
            if pulsing.tabulated:
                _look_up_responses(pulsing, line.ahead[turn])
            _fire_round(pulsing, line.ahead[turn])
        trains = _leave_line(pulsing, weights)
        if not trains:
            break
        _line_up(pulsing, trains, np.int64(0))  # type: ignore[arg-type]
    return fired


@apart
def pulse_cells(
    pulsing: Pulsing, weights: Vector, lows: Vector, highs: Vector, changes: Vector, first: int
) -> None:
    """Make `changes` to the weights from `first` on."""
    _count_pulses(pulsing, changes, first)
    fire_counted(pulsing, weights, lows, highs, first, len(changes))
