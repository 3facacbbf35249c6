"""The perceptron, delta and Hebbian rules do what the textbooks say."""

import numpy as np
import pytest

from tests.engine.bench import SEED, TEACHER, assert_mean, study, trained
from vlsi_sim.engine.lot import Lot
from vlsi_sim.runs.training import train

STEP = {"activation": "step"}


def with_bias(x):
    return np.column_stack([x, np.ones(len(x))])


@pytest.mark.parametrize("order", ["cyclic", "random"])
def test_the_perceptron_stops_on_separable_data_within_novikoff_s_bound(order):
    boundary, margin = np.array([0.6, -0.64, 0.48]), 0.2
    x = np.random.default_rng(SEED).uniform(-2, 2, (60, 2))
    x = x[np.abs(with_bias(x) @ boundary) > margin]
    task = {"data": (x, 1.0 * (with_bias(x) @ boundary > 0)), "order": order}
    run = {"initial_std": 0}
    described = study(2, 1, "perceptron", eta=1, task=task, run=run, bias=True, neuron=STEP)
    most_mistakes = np.sum(with_bias(x) ** 2, axis=1).max() / margin**2
    enough = int(most_mistakes * len(x))
    lot = trained(described, enough, dies=5)
    stopped = lot.weights[0].copy()
    measured = lot.train_to(enough + np.arange(500))
    assert (measured.errors == 0).all()
    assert (measured.accuracies == 1).all()
    np.testing.assert_array_equal(lot.weights[0], stopped)


def test_the_perceptron_moves_in_every_epoch_of_xor():
    task = {"data": "xor", "order": "cyclic"}
    lot = trained(study(2, 1, "perceptron", task=task, bias=True, neuron=STEP), 10_000, dies=5)
    history = []
    for step in range(10_000, 10_041):
        assert lot.train_to(step).accuracies.max() <= 0.75
        history.append(lot.weights[0].copy())
    moved = np.diff(history, axis=0).any(axis=(2, 3))
    assert moved.reshape(10, 4, 5).any(axis=1).all()


def regression():
    rng = np.random.default_rng(SEED)
    x = rng.normal(size=(30, 3))
    return x, x @ TEACHER.T + 0.3 + 0.2 * rng.normal(size=(30, 2))


def test_the_delta_rule_in_batch_reaches_the_least_squares_weights():
    x, y = regression()
    task = {"data": (x, y), "order": "cyclic"}
    lot = trained(study(3, 2, "delta", eta=0.3, learner={"batch": 30}, task=task, bias=True), 1000)
    np.testing.assert_allclose(lot.weights[0][0], np.linalg.lstsq(with_bias(x), y)[0].T, atol=1e-12)


def test_the_delta_rule_online_reaches_them_on_average():
    x, y = regression()
    lot = trained(study(3, 2, "delta", task={"data": (x, y)}, bias=True), 5000, dies=300)
    assert_mean(lot.weights[0], np.linalg.lstsq(with_bias(x), y)[0].T, 0.02)


def test_the_delta_rule_trains_a_threshold_unit_through_a_linear_one():
    x, both = np.array([[0.0, 0], [0, 1], [1, 0], [1, 1]]), np.array([0.0, 0, 0, 1])
    task, learner = {"data": (x, both), "order": "cyclic"}, {"batch": 4}
    lot = Lot(
        study(2, 1, "delta", eta=0.5, learner=learner, task=task, bias=True, neuron=STEP), [0]
    )
    assert lot.train_to(1000).accuracies == 1
    np.testing.assert_allclose(lot.weights[0].ravel(), [0.5, 0.5, -0.75])


@pytest.mark.parametrize("decay", [0, 0.5, 1.5])
def test_hebbian_weights_change_by_one_factor_in_each_step_on_average(decay):
    run = {"initial_weights": [TEACHER]}
    lot = trained(study(3, 2, "hebbian", eta=0.002, learner={"decay": decay}, run=run), 1000, 500)
    assert_mean(lot.weights[0], TEACHER * (1 + 0.002 * (1 - decay)) ** 1000, 0.04)


def test_hebbian_weights_grow_without_bound_unless_they_decay():
    growing, checkpoints = study(3, 2, "hebbian", run={"dies": 5}), np.array([0, 4000])
    assert not train(growing, checkpoints).survived.any()
    decaying = train(growing.replace({"learner.decay": 1.5}), checkpoints)
    assert decaying.survived.all()
    assert np.abs(decaying.weights[0]).max() < 1e-5
