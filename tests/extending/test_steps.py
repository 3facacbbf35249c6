"""Each built-in rule's `step` is its compiled step."""

from itertools import product

import numpy as np
import pytest

import vlsi_sim as vs
from tests.engine.bench import SEED, flat
from tests.engine.random_studies import (
    BASELINES,
    RULES,
    circuit_study,
    layered_study,
    modern_study,
    random_study,
    sequence_study,
)

STEPS = 25
SIGNAL = {"mean": 0.01, "mismatch": 0.01, "noise": 0.01}
GAIN = {"mismatch": 0.05, "noise": 0.01}
EVERY_TENSOR = {
    "stimulus": {"error": SIGNAL, "baseline_error": SIGNAL},
    "perturbation": {"error": SIGNAL, "leak": SIGNAL},
    "readout": {"offset": SIGNAL},
    "eligibility": {"input": SIGNAL, "perturbation": SIGNAL},
    "synapse": {
        "range": 2,
        "gain": GAIN,
        "leak": 1e-3,
        "stuck": 0.1,
        "update": {"offset": {"noise": 1e-3}, "pulse": {"step": 1e-3, "cycle_spread": 0.2}},
    },
}


class PublicCalls:
    def __init__(self, dies):
        self.__dict__["dies"] = dies

    def __getattr__(self, name):
        assert not name.startswith("_")
        return getattr(self.dies, name)


def assert_step_equals_kernel(study):
    compiled, stepped, state = vs.fabricate(study, [0, 4]), vs.fabricate(study, [0, 4]), {}
    start = flat(compiled.weights)
    compiled.train(STEPS)
    with np.errstate(over="ignore", invalid="ignore"):  # A random chip may diverge.
        for _ in range(STEPS):
            study.learner.step(PublicCalls(stepped), state)
    np.testing.assert_allclose(flat(stepped.weights), flat(compiled.weights), rtol=0, atol=1e-10)
    return np.abs(flat(compiled.weights) - start).max()


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("rule", "baseline"),
    [
        *product(["node", "weight"], BASELINES),
        *((rule, "clean") for rule in RULES[3:]),
        ("gradient", "clean"),
    ],
)
@pytest.mark.parametrize("schedule", ["parallel", "serial"])
def test_with_every_tensor_and_a_physical_synapse(rule, baseline, schedule):
    hidden = [] if rule in ("delta", "perceptron") else [4]
    chip = {"inputs": 3, "hidden": hidden, "outputs": 2, "bias": True} | EVERY_TENSOR
    chip["neuron"] = {"activation": "tanh", "offset": SIGNAL}
    learner = {"rule": rule, "schedule": schedule, "baseline": baseline, "batch": 2, "decay": 0.5}
    learner |= {"eta": 0.01, "sigma": 0.1}
    study = vs.Study(chip=chip, learner=learner, task={"label_noise": 0.1}, run={"seed": SEED})
    assert assert_step_equals_kernel(study) > 1e-3


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(40))
def test_on_a_random_chip(number):
    assert_step_equals_kernel(random_study(1000 * SEED + number, data=number % 4 == 0))


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(30))
def test_with_the_further_ways_of_learning(number):
    assert_step_equals_kernel(modern_study(1000 * SEED + number))


@pytest.mark.parametrize("number", range(20))
def test_with_convolutions_and_masks(number):
    assert_step_equals_kernel(layered_study(1000 * SEED + number))


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(20))
def test_on_sequences(number):
    assert_step_equals_kernel(sequence_study(1000 * SEED + number))


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(30))
def test_with_the_learning_circuit_as_built(number):
    kind = (layered_study, sequence_study, *[modern_study] * 3)[number % 5]
    study = circuit_study(1000 * SEED + number, (0.2, 0.6)[number % 2], kind)
    assert_step_equals_kernel(study.replace({"learner.delay": 2 * (number % 3 == 0)}))


def test_a_step_that_differs_is_noticed():
    study = random_study(SEED, rule="node", chance=0)
    compiled, stepped = vs.fabricate(study), vs.fabricate(study)
    compiled.train(1)
    study.replace({"learner.eta": 1.01 * study.learner.eta}).learner.step(stepped, {})
    assert np.abs(flat(stepped.weights) - flat(compiled.weights)).max() > 1e-9
