"""The engine against the equations in plain NumPy, step by step on the same random numbers."""

from unittest.mock import patch

import numpy as np
import pytest

from tests.engine.bench import SEED, study
from tests.engine.plain.die import PlainDie
from tests.engine.plain.sequences import PlainDieInTime
from tests.engine.random_studies import (
    ACTIVATIONS,
    BASELINES,
    RULES,
    circuit_study,
    late_study,
    layered_study,
    modern_study,
    random_study,
    sequence_study,
)
from vlsi_sim.engine.assembly import crossbars, signals
from vlsi_sim.engine.lot import Lot

DIE, DIVERGED = 5, 1e6
SCHEDULES = ("parallel", "serial")


def assert_same_steps(described, steps=5):
    """Returns how far the weights moved."""
    with patch.object(crossbars, "TOLERANCE", 1e-14):  # Wires are solved down to rounding.
        lot = Lot(described, [0, DIE])
    plain = (PlainDieInTime if described.task.length else PlainDie)(described, DIE)
    start = plain.cells[-1].weights
    for step in range(1, steps + 1):
        plain.step()
        error = lot.train_to(step).errors[1, 0]
        for weights, cells in zip(lot.weights, plain.cells, strict=True):
            np.testing.assert_allclose(weights[1], cells.weights, rtol=1e-10, atol=1e-11)
        assert error == pytest.approx(plain.error(), rel=1e-9, abs=1e-12)
        if error > DIVERGED:
            break
    for name, counts in plain.silicon.tallies.items():
        # Where a second pass would give the same sums, the engine drives the inputs only once.
        repeats = (1, 2) if name.startswith("driver") and described.learner.rule == "node" else (1,)
        found = sum(each[1] for key, each in lot.tallies().items() if key.rstrip(" 012") == name)
        assert counts.tolist() in [(n * found).tolist() for n in repeats]
    return np.abs(plain.cells[-1].weights - start).max()


def every_tensor(inputs, outputs, rule, **learner):
    def tensor(size):
        return {"mean": size, "mismatch": 0.7 * size, "noise": 1.3 * size}

    return study(
        inputs,
        outputs,
        rule,
        eta=1e-3,
        learner={"sigma": 0.05} | learner,
        task={"label_noise": 0.1},
        stimulus={"error": tensor(0.02), "baseline_error": tensor(0.03)},
        perturbation={"error": tensor(0.01), "leak": tensor(0.015)},
        readout={"offset": tensor(0.004)},
        eligibility={"input": tensor(0.1), "perturbation": tensor(0.012)},
    )


@pytest.mark.sampled
@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("distribution", ["gaussian", "binary"])
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("rule", ["node", "weight"])
def test_perturbing_rules_with_all_seven_tensors(rule, schedule, distribution, baseline, batch):
    learner = {"schedule": schedule, "distribution": distribution, "baseline": baseline}
    assert assert_same_steps(every_tensor(9, 3, rule, batch=batch, **learner)) > 0


@pytest.mark.sampled
@pytest.mark.parametrize("activation", ACTIVATIONS, ids=lambda each: str(each)[:7])
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("rule", ["gradient", "hebbian", "perceptron", "delta"])
def test_direct_rules_with_every_activation(rule, schedule, activation):
    described = every_tensor(7, 9, rule, schedule=schedule, batch=2, decay=0.5)
    assert_same_steps(described.replace({"chip.neuron.activation": activation}))


@pytest.mark.parametrize(("activation", "limit"), [("tanh", 1.2), ("sigmoid", 1.1)])
def test_levels_beyond_the_asymptote_of_an_activation(activation, limit):
    neuron = {"activation": activation, "bits": 2, "range": limit}
    assert_same_steps(study(7, 9, hidden=[8], neuron=neuron, eta=0.1))


@pytest.mark.parametrize("inputs", [1, 3, 7, 8, 9, 15, 16, 17, 33])
@pytest.mark.parametrize("rule", RULES[:3])
def test_ideal_chips_of_sizes_that_leave_a_tail_of_lanes(rule, inputs):
    ideal = study(inputs, 34 - inputs, rule, eta=1e-4, learner={"sigma": 0.05})
    assert assert_same_steps(ideal, steps=3) > 0


@pytest.mark.parametrize("rule", RULES[:3])
def test_a_run_long_enough_to_refill_its_streams(rule):
    assert assert_same_steps(every_tensor(17, 9, rule), steps=130) > 0


@pytest.mark.parametrize("baseline", BASELINES)
@pytest.mark.parametrize("schedule", SCHEDULES)
@pytest.mark.parametrize("rule", ["node", "weight"])
def test_deep_noisy_chips_under_every_baseline(rule, schedule, baseline):
    described = every_tensor(3, 2, rule, schedule=schedule, baseline=baseline, batch=2)
    changes = {
        "chip.hidden": [9, 7],
        "chip.bias": True,
        "chip.neuron": {"activation": "tanh", "offset": {"noise": 0.01, "shared_noise": "die"}},
        "chip.synapse.offset.noise": 0.01,
        "task.test_patterns": 2,
    }
    assert_same_steps(described.replace(changes))


@pytest.mark.parametrize("bound_spread", [0, 0.2])
def test_trains_so_long_that_the_cells_are_lined_up_again(bound_spread):
    pulse = {"step": 1e-3, "up": {"softness": 0.5}, "cycle_spread": 0.3, "scatter": 1}
    synapse = {"range": 1, "update": {"pulse": pulse | {"bound_spread": bound_spread}}}
    assert assert_same_steps(study(7, 5, eta=0.05, synapse=synapse), steps=3) > 0.1


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(40))
@pytest.mark.parametrize("chance", [0.15, 0.5, 0.9])
def test_random_chips(chance, number):
    assert_same_steps(random_study(1000 * SEED + int(100 * chance) * 10 + number, chance))


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(30))
def test_random_chips_on_data_sets(number):
    assert_same_steps(random_study(1000 * SEED + number, chance=0.4, data=True), steps=7)


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(50))
def test_random_chips_that_learn_in_further_ways(number):
    assert_same_steps(modern_study(1000 * SEED + number))


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(60))
def test_batches_through_matrix_products(number, monkeypatch):
    """Two patterns at a time, so that a batch ends with rows to spare."""
    for name, value in {"FEWEST_WEIGHTS": 1, "FEWEST_PATTERNS": 2, "MOST_PATTERNS": 2}.items():
        monkeypatch.setattr(signals, name, value)
    described = modern_study(1000 * SEED + number, (0.1, 0.3, 0.7)[number % 3], batch=3)
    assert_same_steps(described, steps=3)


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(40))
def test_random_chips_with_convolutions_and_masks(number, monkeypatch):
    if number % 2:  # Several patterns at a time.
        for name, value in {"FEWEST_WEIGHTS": 1, "FEWEST_PATTERNS": 2, "MOST_PATTERNS": 2}.items():
            monkeypatch.setattr(signals, name, value)
    assert_same_steps(layered_study(1000 * SEED + number, (0.1, 0.3, 0.6)[number % 3]), steps=3)


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(36))
def test_random_chips_on_sequences(number, monkeypatch):
    if number % 2:  # Several time steps in one product.
        for name, value in {"FEWEST_WEIGHTS": 1, "FEWEST_PATTERNS": 2, "MOST_PATTERNS": 2}.items():
            monkeypatch.setattr(signals, name, value)
    assert_same_steps(sequence_study(1000 * SEED + number, (0.1, 0.3, 0.6)[number % 3]), steps=2)


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(50))
def test_random_chips_with_the_learning_circuit_as_built(number):
    chance = (0.15, 0.4, 0.7)[number % 3]
    kind = (layered_study, sequence_study, *[modern_study] * 3)[number % 5]
    assert_same_steps(circuit_study(1000 * SEED + number, chance, kind), steps=3)


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(30))
def test_random_chips_with_a_delay_and_further_losses(number):
    chance = (0.15, 0.4, 0.7)[number % 3]
    kind = (layered_study, sequence_study, *[modern_study] * 3)[number % 5]
    assert_same_steps(late_study(1000 * SEED + number, chance, kind), steps=4)
