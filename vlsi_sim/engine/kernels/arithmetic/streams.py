"""Random numbers: 128 interleaved xoshiro128++ generators, which LLVM runs side by side.

The algorithm is Blackman and Vigna's. Normals come from it by Box–Muller in single precision,
and reach to 6.6 standard deviations.
"""

import math

import numpy as np

from vlsi_sim.engine.kernels.arithmetic.elementary import log32, sine_cosine32
from vlsi_sim.engine.machine.blocks import Integers, Singles, Words, block
from vlsi_sim.engine.machine.lanes import use_wide_vectors
from vlsi_sim.engine.machine.options import inlined, kernel, view
from vlsi_sim.engine.machine.references import part

NORMAL, UNIFORM, SIGN = range(3)
GENERATORS = 128
ROUND = 2 * GENERATORS
"""The values that one turn of all generators gives."""


@block
class Stream:
    """A fixed sequence of values, whatever the portions in which it is taken."""

    distribution: int
    state: Words
    headroom: int
    """The front of the buffer, where what is left over moves before the rest is refilled."""
    buffer: Singles
    cursor: Integers


@inlined
def _rotated(word: np.uint32, bits: int) -> np.uint32:
    return np.uint32(np.uint32(word << bits) | np.uint32(word >> (32 - bits)))


@inlined
def _next_word(state: Words, lane: int) -> np.uint32:
    s0, s1 = state[lane], state[GENERATORS + lane]
    s2, s3 = np.uint32(state[2 * GENERATORS + lane] ^ s0), state[3 * GENERATORS + lane]
    state[lane] = s0 ^ s3 ^ s1
    state[GENERATORS + lane] = s1 ^ s2
    state[2 * GENERATORS + lane] = s2 ^ (s1 << 9)
    state[3 * GENERATORS + lane] = _rotated(np.uint32(s3 ^ s1), 11)
    return np.uint32(_rotated(np.uint32(s0 + s3), 7) + s0)


@inlined
def _centred_fraction(word: np.uint32, bits: int) -> np.float32:
    """The middle of one of 2^bits equal parts of the unit interval."""
    index = np.float32(np.int32(word >> (32 - bits)))
    return (index + np.float32(0.5)) * np.float32(1 / (1 << bits))


@kernel
def _fill_normal(values: Singles, state: Words) -> None:
    """Draw normals in three short loops, whose constants fit in registers and turns overlap."""
    use_wide_vectors()
    for lane in range(GENERATORS):
        values[lane] = _centred_fraction(_next_word(state, lane), 31)
        values[GENERATORS + lane] = np.uint32(_next_word(state, lane)).view(np.float32)
    for lane in range(GENERATORS):
        values[lane] = np.float32(-2) * log32(values[lane])
    for lane in range(GENERATORS):
        radius, word = np.sqrt(values[lane]), np.float32(values[GENERATORS + lane]).view(np.int32)
        sine, cosine = sine_cosine32(np.float32(np.int32(word)) * np.float32(math.pi / 2**32))
        # The angle covers half the circle, and the lowest bit chooses which half.
        values[lane] = -radius * cosine if word & 1 else radius * cosine
        values[GENERATORS + lane] = radius * sine


@kernel
def _fill_uniform(values: Singles, state: Words, as_signs: bool) -> None:
    use_wide_vectors()
    for lane in range(GENERATORS):
        fraction = _centred_fraction(_next_word(state, lane), 23)
        sign = np.float32(1) if fraction > np.float32(0.5) else np.float32(-1)
        values[lane] = sign if as_signs else fraction


@kernel
def _refill(stream: Stream) -> None:
    buffer, cursor = stream.buffer, stream.cursor[0]
    left = len(buffer) - cursor
    leftover, front = part(buffer, cursor, left), part(buffer, stream.headroom - left, left)
    for k in range(left):
        front[k] = leftover[k]
    stream.cursor[0] = stream.headroom - left
    if stream.distribution == NORMAL:
        for first in range(stream.headroom, len(buffer), ROUND):
            _fill_normal(part(buffer, first, ROUND), stream.state)
    else:
        for first in range(stream.headroom, len(buffer), GENERATORS):
            _fill_uniform(
                part(buffer, first, GENERATORS), stream.state, stream.distribution == SIGN
            )


@inlined
def _advance(stream: Stream, count: int) -> int:
    if stream.cursor[0] + count > len(stream.buffer):
        _refill(stream)
    first = stream.cursor[0]
    stream.cursor[0] = first + count
    return int(first)


@view
def take(stream: Stream, count: int) -> Singles:
    """The next `count` values, at most `headroom` of them, valid until the next call."""
    values: Singles = part(stream.buffer, _advance(stream, count), count)
    return values


@inlined
def fine_uniform(coarse: np.float32, fine: np.float32) -> float:
    """Two uniform draws make one of 46 bits."""
    return float(np.float64(coarse) + (np.float64(fine) - 0.5) * 2.0**-23)


@kernel
def choose(stream: Stream, options: int) -> int:
    """A uniform index, from so many bits that no option is favoured."""
    draws = take(stream, 2)
    return int(fine_uniform(draws[0], draws[1]) * options)
