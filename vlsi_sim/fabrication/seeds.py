"""One independent source of randomness for each seed, die and effect."""

import zlib

import numpy as np


def seed_sequence(seed: int, die: int, effect: str, layer: int = 0) -> np.random.SeedSequence:
    """Effects are keyed by name, so switching one on never moves the draws of another."""
    return np.random.SeedSequence(seed, spawn_key=(die, zlib.crc32(effect.encode()), layer))


def generator(seed: int, die: int, effect: str, layer: int = 0) -> np.random.Generator:
    return np.random.Generator(np.random.PCG64(seed_sequence(seed, die, effect, layer)))
