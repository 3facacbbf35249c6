"""A die gets the same bits beside others, in any lane, as it does alone."""

import numpy as np
import pytest

from tests.devices.test_capacitor import CAPACITOR, COST
from tests.engine.bench import SEED, flat, study
from tests.engine.random_studies import (
    RULES,
    circuit_study,
    modern_study,
    random_study,
    sequence_study,
)
from vlsi_sim.devices.effects import EFFECTS, is_per_layer
from vlsi_sim.engine import widths
from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.replicas import Replicas
from vlsi_sim.runs.shares import share_out
from vlsi_sim.runs.training import train
from vlsi_sim.support.resources import Resources

CHECKPOINTS = np.array([1, 7, 7, 40, 90])
RANDOM_CHIPS, CIRCUITS = 80, 20
UNSUITED = ("input_offset", "output_offset", "bit_mismatch", "storage_bits", "update.pulse")
LEAKY = CAPACITOR | {"leakage_spread": 0.5, "injected_charge": "0.01fC"}
RETENTION = {"exponent": {"mean": 0.05, "mismatch": 0.01}, "onset": 1}
AGEING = (
    {"chip.synapse": {"range": 2, "capacitor": LEAKY}, "chip.cost": COST, "run.hold": 0.01},
    {"chip.synapse": {"range": 2, "retention": RETENTION, "stuck": 0.1}, "run.hold": 100},
    {"task": {"teacher_drift": 0.01, "output_weights": [1, 0.5]}},
)


def fitted_to_lanes(described):
    """The study without whatever would have each die run alone."""
    changes = {"learner.schedule": "parallel", "chip.driver.bit_mismatch": 0}
    if described.learner.distribution not in ("gaussian", "binary"):
        changes["learner.distribution"] = "gaussian"
    for layer in range(described.chip.depth):
        changes[f"chip.layers.{layer}.array"] = {}
        for name in UNSUITED:
            changes[f"chip.layers.{layer}.synapse.{name}"] = EFFECTS[f"synapse.{name}"].default
    plain, unshared = described.replace(changes), {}
    for each in plain.effects():
        if getattr(each.value, "shared_noise", None):
            place = f"layers.{each.layer}." * is_per_layer(each.field.name)
            unshared[f"chip.{place}{each.field.name}.shared_noise"] = None
    return plain.replace(unshared)


def random_chip(number):
    seed, chance = 1000 * SEED + number, (0.15, 0.5, 0.9)[number % 3]
    if number >= RANDOM_CHIPS - CIRCUITS:
        return fitted_to_lanes(circuit_study(seed, chance))
    if number % 2:
        return fitted_to_lanes(modern_study(seed, chance))
    return fitted_to_lanes(random_study(seed, chance, data=number % 4 == 0))


def history(described, dies):
    lot = Lot(described, dies)
    lot.watch_for_divergence(lot.train_to(0).errors[:, 0])
    parts = [np.hstack(lot.train_and_hold(each)) for each in np.split(CHECKPOINTS, [2])]
    return np.column_stack(
        [lot.diverged_at, lot.steps, *parts, flat(lot.weights), *lot.tallies().values()]
    )


def assert_as_alone(described, dies):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(widths, "LAYER_OVERHEAD", 10**6)  # So that lanes pay for any dies.
        assert widths.dies_abreast(described, len(dies)) > 1
        together = history(described, dies)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(widths, "MOST_CELLS", 0)
        np.testing.assert_array_equal(together, history(described, dies))
    np.testing.assert_array_equal(together[-1], history(described, dies[-1:])[0])
    return together


@pytest.mark.sampled
@pytest.mark.parametrize("number", range(RANDOM_CHIPS))
def test_random_chips(number, monkeypatch):
    monkeypatch.setattr(widths, "MOST_CELLS", 1499)
    assert_as_alone(random_chip(number), range(3, 8 + number % (RANDOM_CHIPS - CIRCUITS)))


@pytest.mark.parametrize("number", range(16))
def test_random_chips_with_masks_and_on_sequences(number, monkeypatch):
    monkeypatch.setattr(widths, "MOST_CELLS", 1499)
    described = sequence_study(1000 * SEED + number, (0.15, 0.5)[number % 2], convolutions=0)
    assert_as_alone(fitted_to_lanes(described), range(3, 8 + number))


@pytest.mark.parametrize("changes", AGEING, ids=["capacitor", "retention", "teacher"])
@pytest.mark.parametrize("rule", RULES[:3])
def test_chips_that_age(rule, changes):
    assert_as_alone(study(3, 2, rule).replace(changes), range(37))


def test_those_chips_have_every_effect_that_is_said_to_suit_lanes():
    studies = [*map(random_chip, range(RANDOM_CHIPS)), *map(study(3, 2).replace, AGEING)]
    assert {each.path for one in studies for each in one.effects()} == widths._SUITED


@pytest.mark.parametrize("inputs", range(1, 10))
@pytest.mark.parametrize("rule", RULES[:3])
def test_sums_of_every_length(rule, inputs):
    chip = {"hidden": [10 - inputs], "bias": inputs % 2 == 1, "neuron": {"activation": "tanh"}}
    assert_as_alone(study(inputs, inputs, rule, **chip), [9, 2, 3, 4, 30])


@pytest.mark.parametrize(
    "task", [{}, {"input_std": [1, 2, 0.5]}, {"input_covariance": np.eye(3) + 0.5}], ids=str
)
def test_errors_by_formula(task):
    assert_as_alone(study(3, 2, task=task), range(5))


def partly_diverging(rule):
    chip = {"synapse": {"gain": {"mismatch": 0.6, "shared_mismatch": "die"}}}
    chip |= {"driver": {"range": 2}, "readout": {"gain": {"mismatch": 1.5, "lognormal": True}}}
    return study(3, 2, rule, eta=0.3 if rule == "gradient" else 0.05, **chip)


@pytest.mark.parametrize("rule", RULES[:3])
def test_beside_dies_that_diverge(rule):
    diverged_at = assert_as_alone(partly_diverging(rule), range(100))[:, 0]
    assert -1 in diverged_at
    assert len(set(diverged_at)) > 2


@pytest.mark.parametrize("rule", RULES[:3])
def test_whole_runs_at_every_width_and_on_any_threads(rule, monkeypatch):
    described, steps = partly_diverging(rule).replace({"run.dies": 96}), np.array([0, 7, 40, 90])

    def run(threads):
        return vars(train(described, steps, Resources(threads), frozen=2))

    with monkeypatch.context() as patch:
        patch.setattr(widths, "MOST_CELLS", 0)
        alone = run(1)
    assert 0 < np.sum(alone["diverged_at"] < 0) < 96
    for width in (8, 16, 24, 32, 48):
        monkeypatch.setattr(widths, "MOST_DIES", width)
        assert widths.dies_abreast(described, 96) == width
        for threads in (1, 2, 5):
            np.testing.assert_equal(run(threads), alone)


@pytest.mark.parametrize("threads", [1, 2, 16])
def test_threads_do_not_cut_small_dies_into_lots_too_few_for_lanes(threads):
    described = study(4, 2).replace({"run.dies": 16, "run.steps": 10**7})
    lots = share_out(described, 50, threads).lots
    assert len(lots) == min(threads, 2)
    assert all(widths.dies_abreast(described, len(lot)) > 1 for lot in lots)


def test_larger_dies_run_alone_where_lanes_or_threads_would_idle():
    described = study(20, 25).replace({"run.dies": 16, "run.steps": 10**7})
    assert [widths.dies_abreast(described, dies) for dies in (5, 9, 16)] == [1, 1, 8]
    assert len(share_out(described, 50, 16).lots) == 16


def test_weights_that_are_set_between_instalments_and_replicas_go_by_die():
    described, stop = study(3, 2, "node"), np.zeros(1, np.int64)
    together, alone = (Replicas(described, 1, dies, stop) for dies in (range(9), range(8, 9)))
    for replicas in (together, alone):
        replicas.advance(0.01, 5)
        replicas.weights[-1] = np.arange(6)
        replicas.advance(0.02, 5)
    np.testing.assert_array_equal(together.weights[-1], alone.weights[0])


@pytest.mark.parametrize(
    "changes",
    [
        {"learner.schedule": "serial"},
        {"learner.distribution": "walsh"},
        {"chip.neuron.offset": {"noise": 0.1, "shared_noise": "die"}},
        {"chip.synapse": {"range": 1, "storage_bits": 4}},
        {"chip.synapse": {"range": 1, "update": {"pulse": {"step": 0.01}}}},
    ],
    ids=str,
)
def test_what_does_not_suit_lanes_runs_alone(changes):
    described = study(3, 2, "node").replace(changes)
    np.testing.assert_array_equal(history(described, range(9))[8], history(described, [8])[0])
