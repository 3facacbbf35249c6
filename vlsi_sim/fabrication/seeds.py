"""One independent source of randomness for each seed, die and effect."""

import zlib
from functools import lru_cache

import numpy as np

SEEDS_KEPT = 2**14
"""A search or a sweep makes the same dies many times, and seeding is most of making a small one."""


@lru_cache(SEEDS_KEPT)
def seed_sequence(seed: int, die: int, effect: str, layer: int = 0) -> np.random.SeedSequence:
    """The seed of one effect on one die and layer.

    Effects are keyed by name, so switching one on never moves the draws of another.
    """
    return np.random.SeedSequence(seed, spawn_key=(die, zlib.crc32(effect.encode()), layer))


def generator(seed: int, die: int, effect: str, layer: int = 0) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(seed_sequence(seed, die, effect, layer)))
