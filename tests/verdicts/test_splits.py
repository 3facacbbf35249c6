"""Each die is tested on a split of its own, unless the study fixes one."""

import numpy as np
import pytest

import vlsi_sim as vs
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.running import simulation_of

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(3, [1, 5, 0.2], (40, 3))
Y = X @ [0.1, 0.02, -0.3] + RANDOM.normal(0, 0.1, 40)


def study(**task):
    return vs.Study(
        chip=vs.Chip(inputs=3, outputs=1, bias=True),
        learner=vs.GradientDescent(eta=0.005),
        task=vs.Task(**{"data": (X, Y), "test_fraction": 0.25} | task),
        run=vs.Run(steps=100, dies=4, record=["outputs"]),
    )


@pytest.mark.parametrize("scale", [None, "centre", "standard", "range"])
@pytest.mark.parametrize("order", ["random", "shuffled"])
def test_a_die_runs_as_it_would_with_its_split_fixed(scale, order):
    own = vs.simulate(study(scale=scale, order=order)).data
    assert len(set(own.split_seed.values)) == 4
    own = own.sel(die=2)
    fixed = vs.simulate(study(scale=scale, order=order, split_seed=int(own.split_seed))).data
    for name in ("error", "weights_0", "outputs", "targets", "input_centre", "input_width"):
        np.testing.assert_allclose(own[name], fixed.sel(die=2)[name], rtol=1e-10, atol=1e-13)


def test_the_scale_comes_from_the_dies_own_training_rows():
    data = vs.simulate(study(scale="standard")).data
    for die in range(4):
        trained = ~np.isin(Y, data.targets[die])
        assert trained.sum() == 30
        np.testing.assert_allclose(data.input_centre[die], X[trained].mean(axis=0))
        np.testing.assert_allclose(data.input_width[die], X[trained].std(axis=0))


def test_a_split_goes_by_the_seed_and_the_dies_number_alone():
    seeds = vs.simulate(study()).data.split_seed.values
    other = study().replace({"learner.eta": 0.001, "chip.neuron.offset.mismatch": 0.1})
    assert simulation_of(Plan(other), dies=[3, 1]).data.split_seed.values.tolist() == [
        seeds[3],
        seeds[1],
    ]
    assert not set(seeds) & set(
        vs.simulate(study().replace({"run.seed": 1})).data.split_seed.values
    )


def test_given_weights_are_not_tested_on_what_they_have_learnt():
    """They know random labels by heart, and so can only guess at others."""
    x, labels = RANDOM.normal(size=(80, 100)), RANDOM.integers(0, 2, 80)
    changes = {"chip.inputs": 100, "chip.bias": False, "run.steps": 0}
    described = study(data=(x, labels), test_fraction=0.5).replace(changes)
    train = described.task.dataset(described.chip).train
    weights = np.linalg.lstsq(train.x, train.y, rcond=None)[0].T
    with pytest.warns(vs.StudyWarning):
        data = vs.simulate(described.replace({"run.initial_weights": [weights]})).data
    errors = np.abs(data.outputs - data.targets)
    assert errors.min() > 1e-9


def test_the_yield_is_one_over_splits():
    wine = pytest.importorskip("sklearn.datasets").load_wine()
    described = vs.Study(
        chip=vs.Chip(inputs=13, outputs=3, bias=True),
        learner=vs.GradientDescent(eta=0.005),
        task=vs.Task(data=(wine.data, wine.target), test_fraction=0.3, scale="standard"),
        run=vs.Run(steps=1000, dies=300),
        spec={"accuracy": 0.97, "weights": "frozen"},
    )
    by_split = [
        vs.die_yield(described.replace({"task.split_seed": seed, "run.dies": 10})).fraction
        for seed in range(30)
    ]
    assert np.ptp(by_split) > 0.6
    error = np.std(by_split, ddof=1) / np.sqrt(30)
    assert vs.die_yield(described).fraction == pytest.approx(np.mean(by_split), abs=3 * error)
