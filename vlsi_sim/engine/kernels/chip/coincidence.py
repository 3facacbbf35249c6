"""A rank-one update r·cᵀ by coincident pulses.

In each time slot, row i fires with pᵢ = min(1, A·|rᵢ|) and column j with qⱼ = min(1, C·|cⱼ|), and
a cell gets a pulse when both do. A·C = 1/(step·slots), and A/C = max|c|/max|r|.
"""

import math

import numpy as np

from vlsi_sim.engine.kernels.arithmetic.algebra import copy, rescale
from vlsi_sim.engine.kernels.arithmetic.rows import SignalRows, row
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, take_padded
from vlsi_sim.engine.kernels.chip.converters import EVENTS, LOSSES
from vlsi_sim.engine.kernels.chip.pulses import ROUNDS, Pulsing, fire_counted
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Integers, Singles, Vector, Words, block
from vlsi_sim.engine.machine.lanes import (
    WIDE,
    bits_below,
    least,
    load_wide,
    repeat_wide,
    shared_bits,
    store,
    store_words,
    use_wide_vectors,
)
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part

WORD = 32
"""The slots that one word holds."""
HALF = WORD // 2


@block
class Coincidence:
    """The lines of an array that is written by coincident pulses: its rows, then its columns.

    An update's factors are laid out in the same way.
    """

    on: bool
    slots: int
    rows: int
    width: int
    """Rows and columns. The arrays have room beyond them, since a loop's odd end is slow."""
    pulsing: Pulsing
    """The cells', with the write circuit's gain and asymmetry on each pulse."""
    stream: Stream
    chances: Singles
    """Above 1 where a line would need more slots."""
    signs: Vector
    fired: Words
    """By word and line, with a bit for each slot."""
    kept: Integers
    """How many updates have their factors so far. Each step fills all the room for them."""
    tally: Integers
    """Of the updates after the first of each step."""


@apart
def keep_factors(
    lines: Coincidence, kept: Vector, post: SignalRows, pre: SignalRows, rows: int
) -> None:
    """Note the factors of these rows, since the updates come only after all the passes."""
    first, width = lines.kept[0] % (len(kept) // lines.width), lines.width
    for index in range(rows):
        factors = part(kept, (first + index) * width, width)
        copy(factors, row(post, index))
        copy(part(factors, lines.rows, width - lines.rows), row(pre, index))
    lines.kept[0] = first + rows


@apart
def scale_factors(lines: Coincidence, factors: Vector, scale: float) -> None:
    for first in range(0, len(factors), lines.width):
        rescale(part(factors, first, lines.rows), scale)


@inlined
def _largest(values: Vector) -> float:
    largest = 0.0
    for k in range(len(values)):
        largest = max(largest, abs(values[k]))
    return largest


@inlined
def _set_side(lines: Coincidence, factors: Vector, first: int, count: int, unit: float) -> int:
    """Gives how many of the lines may fire."""
    own, chances = part(factors, first, count), part(lines.chances, first, count)
    signs, due = part(lines.signs, first, count), 0
    for k in range(count):
        chances[k], signs[k] = unit * abs(own[k]), math.copysign(1.0, own[k])
        due += own[k] != 0
    return due


@kernel
def _set_chances(lines: Coincidence, factors: Vector) -> tuple[float, int]:
    """Gives the largest, which the rows and the columns share, and how many cells are due."""
    use_wide_vectors()
    rows, columns = lines.rows, len(factors) - lines.rows
    most_row, most_column = _largest(part(factors, 0, rows)), _largest(part(factors, rows, columns))
    peak = math.sqrt(most_row * most_column / (lines.pulsing.step * lines.slots))
    due = _set_side(lines, factors, 0, rows, peak / most_row if peak else 0.0)
    return peak, due * _set_side(lines, factors, rows, columns, peak / most_column if peak else 0.0)


@kernel
def _fire_lines(lines: Coincidence) -> None:
    """One draw u serves two slots, since drawing is the largest cost on a small array.

    The first fires if u < p, and the second in the lowest share p of either side of that.
    """
    use_wide_vectors()
    chances, stream, places = lines.chances, lines.stream, len(lines.chances)
    for first in range(0, lines.slots, WORD):
        fired = part(lines.fired, first // WORD * places, places)
        slots = min(lines.slots - first, WORD)
        pairs = (slots + 1) >> 1
        in_use = (1 << pairs) - 1 | ((1 << slots - pairs) - 1) << HALF
        for k in range(lines.width):
            draws, p = take_padded(stream, pairs, HALF), min(chances[k], np.float32(1))
            one, both = bits_below(draws, p), bits_below(draws, p * p)
            either = bits_below(draws, p * (np.float32(2) - p))
            fired[k] = (one | (both | either & ~one) << HALF) & in_use


@kernel
def _count_coincidences(lines: Coincidence, first_row: int, end_row: int) -> None:
    use_wide_vectors()
    pulsing, columns, places = lines.pulsing, lines.width - lines.rows, len(lines.chances)
    counts, rounds = pulsing.counts, pulsing.rounds
    fired, signs, rows = lines.fired, lines.signs, lines.rows
    longest, most_rounds = repeat_wide(pulsing.max_pulses), repeat_wide(ROUNDS)
    for i in range(first_row, end_row):
        own, sign = fired[i], repeat_wide(signs[i])
        # A row runs on into the next, which is then counted anew.
        for j in range(0, columns, WIDE):
            due = shared_bits(own, fired, rows + j)
            for word in range(places, len(fired), places):
                due = due + shared_bits(fired[word + i], fired, word + rows + j)
            due = least(due, longest)
            store(counts, i * columns + j, sign * load_wide(signs, rows + j) * due)
            store_words(rounds, i * columns + j, least(due, most_rounds))


@kernel
def _count_cut_trains(lines: Coincidence, first: int, count: int) -> int:
    """Those that end at `max_pulses`, or whose line would need more slots."""
    pulsing, columns, cut = lines.pulsing, lines.width - lines.rows, 0
    for k in range(first, first + count):
        chance = max(lines.chances[k // columns], lines.chances[lines.rows + k % columns])
        is_capped = abs(pulsing.counts[k]) == pulsing.max_pulses < lines.slots
        cut += pulsing.counts[k] != 0 and (chance > 1 or is_capped)
    return cut


@apart
def pulse_coincident(
    lines: Coincidence,
    weights: Vector,
    lows: Vector,
    highs: Vector,
    factors: Vector,
    first: int,
    count: int,
) -> None:
    """Make one update, in the `count` cells from `first` on."""
    pulsing, columns = lines.pulsing, lines.width - lines.rows
    peak, wanted = _set_chances(lines, factors)
    _fire_lines(lines)
    _count_coincidences(lines, first // columns, -(-(first + count) // columns))
    if count < len(weights):
        wanted = 0
        for k in range(first, first + count):
            wanted += factors[k // columns] != 0 and factors[lines.rows + k % columns] != 0
    if peak > 1 or pulsing.max_pulses < lines.slots:
        pulsing.cap_tally[LOSSES] += _count_cut_trains(lines, first, count)
    fired = fire_counted(pulsing, weights, lows, highs, first, count)
    pulsing.tally[EVENTS] += wanted
    pulsing.tally[LOSSES] += wanted - fired
    pulsing.cap_tally[EVENTS] += fired
