"""A die's history depends on its study, seed and number, and on nothing else."""

from operator import attrgetter

import numpy as np
import pytest

from tests.engine.bench import SEED, TAUGHT, flat, study, trained
from tests.engine.random_studies import RULES, random_study
from vlsi_sim import Variation
from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.widths import dies_abreast
from vlsi_sim.runs.training import train
from vlsi_sim.support.resources import Resources

CHECKPOINTS = np.array([0, 1, 7, 60, 200])
STUDIES = pytest.mark.parametrize(
    "described",
    [
        random_study(100 * SEED + number, chance, data=number % 4 == 3, rule=rule)
        for number, rule in enumerate(RULES + RULES[:3])
        for chance in (0.3, 0.9)
    ],
    ids=lambda each: each.learner.rule,
)


def assert_same_dies(weights, tallies, lot):
    np.testing.assert_array_equal(flat(weights), flat(lot.weights))
    np.testing.assert_equal(tallies, lot.tallies())


def watched(described, dies):
    lot = Lot(described, dies)
    first = lot.train_to(0).errors
    lot.watch_for_divergence(first[:, 0])
    return lot, first


@pytest.mark.sampled
@STUDIES
def test_threads_lots_and_instalments_give_the_same_bits(described):
    lot, first = watched(described, range(described.run.dies))
    errors = np.hstack([first, *(lot.train_to(step).errors for step in CHECKPOINTS[1:])])
    for threads in (1, 2):
        result = train(described, CHECKPOINTS, Resources(threads))
        np.testing.assert_array_equal(result.errors, errors)
        assert_same_dies(result.weights, result.tallies, lot)
    alone = train(described.replace({"run.dies": 1}), CHECKPOINTS, numbers=[4])
    np.testing.assert_array_equal(alone.errors[0], errors[4])


@STUDIES
def test_measuring_changes_neither_weights_nor_tallies(described):
    slow = described.replace({"learner.eta": 1e-6})
    often, once = trained(slow, range(31)), trained(slow, 30)
    assert often.diverged_at == -1
    assert_same_dies(often.weights, often.tallies(), once)


@pytest.mark.sampled
@STUDIES
def test_dies_that_a_search_keeps_run_as_new_ones_do(described):
    keeping = Resources(1).keeping_dies()
    rates = {"learner.eta": described.learner.eta / 3, "learner.sigma": 0.02}
    for changes in ({"learner.eta": 1e3}, rates, {}, {"run.seed": SEED + 1}, {"learner.batch": 4}):
        each = described.replace(changes)
        kept, new = (train(each, CHECKPOINTS, given, frozen=2) for given in (keeping, Resources(1)))
        np.testing.assert_equal(vars(kept), vars(new))


@pytest.mark.sampled
@STUDIES
def test_kept_dies_take_on_the_mismatch_and_noise_of_each_design(described):
    keeping = Resources(1).keeping_dies()
    spreads = {
        f"{each.path}.{part}": np.multiply(size, 0.5).tolist()
        for each in described.effects()
        if isinstance(each.value, Variation) and attrgetter(each.path)(described) == each.value
        for part in ("mismatch", "noise")
        if np.any(size := getattr(each.value, part))
    }
    for each in (described, described.replace(spreads), described):
        kept, new = (train(each, CHECKPOINTS, given, frozen=2) for given in (keeping, Resources(1)))
        np.testing.assert_equal(vars(kept), vars(new))


def test_kept_dies_go_frozen_to_a_corner_whose_dies_would_run_alone():
    here = study(20, 25, "node", eta=1e-4).replace({"run.dies": 16})
    there = here.replace({"learner.rule": "weight", "chip.neuron.offset.mean": 0.2})
    assert dies_abreast(here, 16) > dies_abreast(there, 16)
    kept, new = (
        train(here, CHECKPOINTS, given, frozen=2, then_at=[(there, 2)])
        for given in (Resources(1).keeping_dies(), Resources(1))
    )
    np.testing.assert_equal(vars(kept), vars(new))


def test_a_search_builds_its_dies_once_for_all_sizes_of_a_mismatch():
    keeping, lots, errors = Resources(1).keeping_dies(), [], []
    for mismatch in (0.1, 0.2):
        described = study(3, 2, neuron={"offset": {"mismatch": mismatch}})
        errors.append(train(described, CHECKPOINTS, keeping).errors)
        lots += [lot for kept in keeping.kept.values() for lot in kept]
    assert lots == [lots[0]] * 2
    assert not np.array_equal(*errors)


def test_dies_and_seeds_differ():
    described = study(3, 2, task=TAUGHT["task"], run={"initial_std": 0})
    other = described.replace({"run.seed": SEED + 1})
    weights = [flat(trained(each, 3, dies=4).weights) for each in (described, other)]
    assert np.unique(weights).size == np.size(weights)


NOISY = {
    "synapse": {"offset": {"noise": 0.01}, "update": {"offset": {"noise": 1e-3}}},
    "neuron": {"offset": {"noise": 0.01, "mismatch": 0.1}},
    "readout": {"offset": {"noise": 1e-3}},
    "task": {"label_noise": 0.1},
}


@pytest.mark.parametrize("schedule", ["parallel", "serial"])
@pytest.mark.parametrize(
    "path",
    [
        "stimulus.error",
        "stimulus.baseline_error",
        "driver.gain",
        "driver.offset",
        "readout.gain",
        "synapse.gain",
        "synapse.leak",
        "synapse.update.gain",
        "synapse.update.asymmetry",
        "neuron.gain",
        "perturbation.error",
        "perturbation.leak",
        "eligibility.input",
        "eligibility.perturbation",
    ],
)
def test_a_faint_new_effect_leaves_all_other_draws_as_they_were(path, schedule):
    learner = {"sigma": 0.1, "schedule": schedule}
    before = study(3, 2, "node", eta=1e-3, learner=learner, hidden=[4], **NOISY)
    after = before.replace({f"chip.{path}": {"mismatch": 1e-10, "noise": 1e-10}})
    difference = flat(trained(after, 400).weights) - flat(trained(before, 400).weights)
    assert 0 < np.abs(difference).max() < 1e-6


@pytest.mark.parametrize("rule", RULES)
def test_effects_spelled_out_but_off_are_the_ideal_chip(rule):
    zero = {"mean": 0, "mismatch": 0, "noise": 0, "shared_noise": "die"}
    one = zero | {"mean": 1, "lognormal": True}
    amplifier = {"gain": one, "offset": zero}
    spelled = study(
        9,
        3,
        rule,
        task={"label_noise": 0},
        stimulus={"error": zero},
        driver=amplifier,
        neuron=amplifier | {"activation": "linear"},
        readout=amplifier,
        perturbation={"error": zero, "leak": zero},
        eligibility={"input": zero, "perturbation": zero},
        synapse=amplifier
        | {"leak": zero, "drift": zero, "stuck": 0, "rounding": "stochastic"}
        | {"update": amplifier | {"asymmetry": zero}},
    )
    lots = [Lot(each, range(3)) for each in (spelled, study(9, 3, rule))]
    np.testing.assert_array_equal(*(lot.train_to(CHECKPOINTS).errors for lot in lots))
    assert_same_dies(lots[0].weights, {}, lots[1])
