"""One independent source of randomness for each seed, die and effect.

Effects are keyed by name, so switching one on never moves the draws of another.
"""

import zlib
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

Words = NDArray[np.uint32]

FEWEST_AT_ONCE = 4
"""Fewer dies than this are quicker to seed one by one."""
KEPT_DRAWS, KEPT_VALUES = 64, 2**14
"""The latest small draws are kept, in 8 MB at most, since a search asks for them at each design."""

# The constants of NumPy's SeedSequence and PCG64, whose streams NumPy promises to keep.
_POOL = 4
_INTO_POOL, _OUT_OF_POOL = (0x43B0D7E5, 0x931E8875), (0x8B51F9DD, 0x58F38DED)
_MIX_LEFT, _MIX_RIGHT = np.uint32(0xCA01F9DD), np.uint32(0x4973F715)
_PCG_FACTOR, _PCG_MASK = 0x2360ED051FC65DA44385DF649FCCF645, 2**128 - 1


def _effect_key(effect: str, layer: int) -> tuple[int, int]:
    return zlib.crc32(effect.encode()), layer


def generator(seed: int, die: int, effect: str, layer: int = 0) -> np.random.Generator:
    sequence = np.random.SeedSequence(seed, spawn_key=(die, *_effect_key(effect, layer)))
    return np.random.Generator(np.random.PCG64(sequence))


def generators(
    seed: int, dies: Sequence[int], effect: str, layer: int = 0
) -> Iterator[np.random.Generator]:
    """Each die's `generator` in turn, which holds only until the next is taken.

    Making a generator takes ten times as long as drawing a small chip from it. So the seeds of all
    dies are hashed at once, and one generator is set to each of their states.
    """
    if len(dies) < FEWEST_AT_ONCE or max(dies) >> 32:
        yield from (generator(seed, int(die), effect, layer) for die in dies)
        return
    source = generator(seed, 0, effect, layer)
    bits, state = source.bit_generator, dict(source.bit_generator.state)
    for high, low, stream_high, stream_low in _hashed_seeds(seed, dies, effect, layer).tolist():
        increment = ((stream_high << 64 | stream_low) << 1 | 1) & _PCG_MASK
        start = ((high << 64 | low) + increment) * _PCG_FACTOR + increment & _PCG_MASK
        state["state"] = {"state": start, "inc": increment}
        bits.state = state
        yield source


def drawn(
    seed: int, dies: Sequence[int], effect: str, layer: int, method: str, count: int
) -> NDArray[np.float64]:
    """So many values for each die, by a method of its `generator`."""
    if len(dies) * count > KEPT_VALUES:
        return _drawn.__wrapped__(seed, dies, effect, layer, method, count)
    return _drawn(seed, tuple(dies), effect, layer, method, count).copy()


@lru_cache(KEPT_DRAWS)
def _drawn(
    seed: int, dies: Sequence[int], effect: str, layer: int, method: str, count: int
) -> NDArray[np.float64]:
    draws, fill = np.empty((len(dies), count)), getattr(np.random.Generator, method)
    for row, source in zip(draws, generators(seed, dies, effect, layer), strict=True):
        fill(source, out=row)
    return draws


def _hashed_seeds(seed: int, dies: Sequence[int], effect: str, layer: int) -> NDArray[np.uint64]:
    """What each die's `SeedSequence` would give to `PCG64`."""
    pool, hashes = (
        np.random.SeedSequence(seed).pool,
        _POOL * max(_POOL, -(-seed.bit_length() // 32)),
    )
    for key in (dies, *_effect_key(effect, layer)):
        hashed = _hash(np.array(key, np.uint32).reshape(-1, 1), _INTO_POOL, hashes, _POOL)
        pool, hashes = _folded(_MIX_LEFT * pool - _MIX_RIGHT * hashed), hashes + _POOL
    return _hash(np.hstack([pool, pool]), _OUT_OF_POOL, 0, 2 * _POOL).astype("<u4").view("<u8")


def _hash(words: Words, series: tuple[int, int], first: int, count: int) -> Words:
    constants = _constants(series, first, count + 1)
    return _folded((words ^ constants[:-1]) * constants[1:])


@lru_cache
def _constants(series: tuple[int, int], first: int, count: int) -> Words:
    start, factor = series
    powers = range(first, first + count)
    return np.array([start * pow(factor, power, 2**32) % 2**32 for power in powers], np.uint32)


def _folded(words: Words) -> Words:
    return words ^ words >> np.uint32(16)


def noise_words(seed: int, dies: Sequence[int], effect: str, layer: int, count: int) -> Words:
    """An even `count` of random words for each die, from which the engine starts a stream.

    The dies take them in the order of their numbers from one sequence, so that a run of
    consecutive dies is one draw.
    """
    numbers, each = np.asarray(dies), count // 2
    bits = np.random.PCG64(_noise_seed(seed, effect, layer))
    words, reached = np.empty((len(numbers), each), "<u8"), 0
    breaks = np.flatnonzero(np.diff(numbers) != 1) + 1
    for first, end in pairwise([0, *breaks.tolist(), len(numbers)]):
        bits.advance((int(numbers[first]) - reached) * each & _PCG_MASK)
        words[first:end] = bits.random_raw((end - first, each))
        reached = int(numbers[end - 1]) + 1
    return words.view("<u4")


@lru_cache(1024)
def _noise_seed(seed: int, effect: str, layer: int) -> np.random.SeedSequence:
    return np.random.SeedSequence(seed, spawn_key=_effect_key(effect, layer))
