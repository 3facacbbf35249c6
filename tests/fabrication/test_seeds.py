"""Dies that are seeded together get what NumPy gives each of them alone."""

import zlib

import numpy as np
import pytest

from vlsi_sim.fabrication.seeds import generators, noise_words

DIES = [0, 1, 2, 7, 3, 3, 10**6, 2**32 - 1]


@pytest.mark.parametrize("seed", [0, 1, 2**32 + 5, 2**128 - 1, 2**128, 3**200])
@pytest.mark.parametrize("dies", [DIES, [4], [*DIES, 2**32]])
def test_a_die_has_the_generator_of_its_seed_sequence(seed, dies):
    for die, source in zip(dies, generators(seed, dies, "teacher", 2), strict=True):
        key = die, zlib.crc32(b"teacher"), 2
        alone = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=key))
        for method in ("standard_normal", "random"):
            np.testing.assert_array_equal(getattr(source, method)(9), getattr(alone, method)(9))


def test_the_words_of_a_die_do_not_depend_on_the_others():
    together = noise_words(3, DIES, "inputs", 0, 64)
    alone = [noise_words(3, [die], "inputs", 0, 64)[0] for die in DIES]
    np.testing.assert_array_equal(together, alone)
    assert len(np.unique(together)) == 64 * len(set(DIES))
