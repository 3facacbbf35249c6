"""Dies that are solved together, against each of them solved alone."""

import numpy as np
import pytest

from tests.theory.studies import LEARNERS, random_study, seeded
from vlsi_sim.theory.alike import are_alike, stand_ins
from vlsi_sim.theory.coverage import cover
from vlsi_sim.theory.general import GeneralSolver
from vlsi_sim.theory.translation import dies_of, start_of

DIES, STEPS = 30, np.array([0, 3, 50])
LEAKY = {"chip.synapse.leak": 1e-3, "chip.synapse.range": 50, "task.shared_teacher": True}
ADDED = {
    "offsets": {"chip.neuron.offset.mismatch": 0.1, "chip.readout.offset.mismatch": 1e-3},
    "cells": {"chip.synapse.output_offset.mismatch": 0.1, "chip.bias": False},
    "shared": {"chip.synapse.offset": {"mismatch": 0.1, "shared_mismatch": "die"}},
    "writes": {"chip.synapse.update.offset.mismatch": 1e-9, "chip.neuron.offset.mismatch": 0.1},
    "drift": {"chip.synapse.drift.mismatch": 1e-4} | LEAKY,
    "teachers": {"chip.synapse.gain.mean": 0.9},
}


def dies_and_start(kind, changes):
    study = random_study(seeded(kind), kind, 2, 2).replace(changes)
    assert not cover(study).left_out
    return list(dies_of(study, cover(study), DIES)), start_of(study, cover(study))


def assert_as_alone(dies, start):
    together = GeneralSolver(dies)
    for index in (0, DIES - 1):
        alone = GeneralSolver([dies[index]])
        assert together.eta_max_per_die[index] == pytest.approx(alone.eta_max_per_die[0], rel=1e-9)
        for eta in np.array([0.3, 1.1]) * alone.eta_max_per_die[0]:
            for name in ("rate", "bias", "fluctuation"):
                expected = getattr(alone.at(eta), name)[0]
                assert getattr(together.at(eta), name)[index] == pytest.approx(expected, rel=1e-8)
            curves = (each.curve(start, eta, STEPS) for each in (together, alone))
            np.testing.assert_allclose(next(curves)[index], next(curves)[0], rtol=1e-8)


@pytest.mark.sampled
@pytest.mark.parametrize("name", ADDED)
@pytest.mark.parametrize("kind", [LEARNERS[0], LEARNERS[2], LEARNERS[-1]], ids="-".join)
def test_a_few_stand_ins_give_the_errors_of_all_dies(kind, name):
    dies, start = dies_and_start(kind, ADDED[name])
    assert are_alike(dies)
    assert len(stand_ins(dies).dies) < DIES
    assert_as_alone(dies, start)


@pytest.mark.slow
@pytest.mark.parametrize("name", ["synapse.gain", "driver.offset", "perturbation.error"])
def test_dies_that_differ_in_what_multiplies_have_their_own_bounds(name):
    dies, start = dies_and_start(LEARNERS[2], {f"chip.{name}.mismatch": 0.01})
    assert not are_alike(dies)
    assert_as_alone(dies, start)
