"""Readings, codes, orders, cross-entropy, momentum and annealing against values derived by hand."""

from itertools import product

import numpy as np
import pytest

import vlsi_sim as vs
from tests.engine.bench import SEED, assert_count, flat, one_pattern, study, trained
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.engine.assembly import signals

X, Y = [0.5, -1.0, 0.8], [0.3, -0.2]
TANH = {"hidden": [2], "bias": True, "neuron": {"activation": "tanh"}}


def first_update(described):
    return flat(trained(described, 1).weights) - flat(trained(described, 0).weights)


@pytest.mark.parametrize(
    ("rule", "code", "period"),
    [
        ("node", "walsh", 8),
        ("node", "sinusoidal", 9),
        ("weight", "walsh", 16),
        ("weight", "sinusoidal", 29),
    ],
)
def test_over_one_period_of_a_code_the_update_is_the_gradient_to_first_order(rule, code, period):
    gradient = first_update(study(3, 2, task=one_pattern(X, Y), **TANH))

    def miss(sigma, batch=period):
        learner = {"distribution": code, "sigma": sigma, "batch": batch, "readings": "pattern"}
        described = study(3, 2, rule, learner=learner, task=one_pattern(X, Y), **TANH)
        assert described.learner.code_period(described.chip) == period
        return np.abs(first_update(described) - gradient).max() / np.abs(gradient).max()

    assert miss(1e-5) < max(0.011 * miss(1e-3), 1e-8) < 1e-3
    assert miss(1e-5, period - 2) > 1e-3


@pytest.mark.parametrize(("code", "period"), [("walsh", 8), ("sinusoidal", 13)])
def test_codes_have_mean_zero_and_rms_sigma_and_are_orthogonal(code, period):
    described = study(3, 2, "weight", learner={"distribution": code, "sigma": 0.1})
    dies = vs.fabricate(described, [0])
    zeta = np.array([dies.draw_perturbation()[0].ravel() for _ in range(2 * period)])
    np.testing.assert_allclose(zeta[:period], zeta[period:])
    np.testing.assert_allclose(zeta[:period].mean(axis=0), 0, atol=1e-15)
    np.testing.assert_allclose(zeta.T @ zeta / len(zeta), 0.01 * np.eye(6), atol=1e-15)
    assert vs.simulate(described.replace({"run.steps": 1, "run.dies": 1})).code_period == period


@pytest.mark.parametrize(
    ("readings", "batch", "warned"),
    [("pattern", 8, False), ("pattern", 16, False), ("pattern", 6, True), ("batch", 8, True)],
)
def test_a_batch_that_does_not_cover_the_period_draws_a_warning(readings, batch, warned):
    learner = {"distribution": "walsh", "readings": readings, "batch": batch}
    found = [each.message for each in findings_of(study(3, 2, "weight", learner=learner))]
    assert any("period of 8" in each for each in found) == warned


def test_a_reading_for_each_pattern_has_the_bound_of_the_literature():
    described = study(4, 3, "node", learner={"readings": "pattern", "batch": 8})
    bound = 2 * 8 / ((3 + 2) * (4 + 2) + 8 - 1)
    measured = vs.stability(described, effort=0.05)
    assert abs(measured.eta_max - bound) < 2.5 * (measured.high - measured.low) / 2 < 0.2 * bound


def rows_shown(count, dies=1, **task):
    data = {"data": (np.arange(5.0)[:, None], np.arange(5.0)[:, None] / 9), "kind": "regression"}
    made, rows = vs.fabricate(study(1, 1, task=data | task), range(dies)), []
    for _ in range(count):
        rows.append(made.next_pattern()[0][:, 0])
        made.error()
    return np.transpose(rows)


def test_a_shuffled_round_shows_each_row_once_in_an_order_of_its_own():
    rounds = rows_shown(10, dies=200, order="shuffled").reshape(200, 2, 5)
    assert np.all(np.sort(rounds) == np.arange(5))
    assert_count(np.sum(rounds[:, 0, 0] == 0), 200, 1 / 5)
    assert_count(np.sum(rounds[:, 0, 4] == rounds[:, 1, 4]), 200, 1 / 5)


def test_each_pattern_is_repeated_whatever_is_measured_between():
    assert rows_shown(7, order="cyclic", repeat=3).tolist() == [[0, 0, 0, 1, 1, 1, 2]]


@pytest.mark.parametrize(
    ("logits", "label", "expected"),
    [([1, 2, 1000], 1, 998), ([0, 0, np.log(2)], 2, np.log(2)), ([np.log(3)], 0, np.log(4))],
)
def test_cross_entropy_is_minus_the_log_of_the_softmax(logits, label, expected):
    classes = max(len(logits), 2)
    task = {
        "data": (np.eye(classes), np.arange(classes)),
        "loss": "cross-entropy",
        "order": "cyclic",
    }
    run = {"initial_weights": [np.outer(logits, np.eye(classes)[label])]}
    dies = vs.fabricate(study(classes, len(logits), task=task, run=run), [0])
    assert dies.error()[0] == pytest.approx((expected + (classes - 1) * np.log(classes)) / classes)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"task.loss": "cross-entropy"}, "needs a data set with classes"),
        ({"task": {"data": "xor", "kind": "regression", "loss": "cross-entropy"}}, "with classes"),
        (
            {
                "task": {
                    "data": ([[0, 1], [1, 0], [1, 1]], [0.1, 0.2, 0.4]),
                    "loss": "cross-entropy",
                }
            },
            "graded",
        ),
        ({"task": {"data": "xor", "loss": "cross-entropy"}, "spec.rms": 0.1}, "Use spec.error"),
        ({"learner.decay": 1, "learner.weight_decay": 1}, "cannot be given with `decay`"),
        ({"learner.momentum": 1}, "learner.momentum"),
        ({"learner.anneal.eta": 0.1}, r"needs run.steps"),
        ({"learner.anneal.eta": [[5, 1], [2, 1]]}, "steps that rise"),
        ({"learner.anneal.sigma": [[5, 0]]}, "learner.anneal.sigma"),
        ({"learner.anneal.eta": [1, 2]}, r"\[step, factor\]"),
    ],
)
def test_bad_settings_are_refused_by_name(changes, message):
    with pytest.raises(vs.InputError, match=message):
        vs.simulate(study(2, 1).replace(changes))


def test_momentum_decay_and_annealing_on_one_weight():
    learner = {"momentum": 0.5, "weight_decay": 0.2, "anneal": {"eta": 0.25}}
    run = {"initial_weights": [[[1.0]]], "steps": 2}
    described = study(1, 1, eta=0.1, learner=learner, task=one_pattern([1], [0]), run=run)
    first = -0.1 * 1.2
    second = 0.5 * first - 0.05 * 1.2 * (1 + first)
    assert trained(described, 2).weights[0].item() == pytest.approx(1 + first + second)


def test_a_neurons_gain_and_offset_after_its_activation():
    neuron = {"activation": "tanh", "gain": 2, "output_gain": 3, "output_offset": 0.5}
    dies = vs.fabricate(study(1, 1, neuron=neuron, run={"initial_weights": [[[0.2]]]}), [0])
    assert dies.forward([1]).item() == pytest.approx(3 * np.tanh(0.4) + 0.5)


@pytest.mark.parametrize(
    ("rule", "batch"), [*product(["gradient", "node", "weight"], [150]), ("node", 1)]
)
def test_matrix_products_give_what_single_passes_do_on_any_threads(rule, batch, monkeypatch):
    chip = TANH | {"hidden": [40], "synapse": {"gain": {"mismatch": 0.1}}}
    run = {"steps": 2, "dies": 2, "seed": SEED}
    described = study(
        50, 5, rule, eta=1e-3, learner={"batch": batch, "sigma": 0.1}, run=run, **chip
    )
    assert signals.patterns_at_a_time(described, 150) > 1
    one, two = (vs.simulate(described, threads=threads).trained for threads in (1, 2))
    assert np.array_equal(flat(one.weights), flat(two.weights))
    monkeypatch.setattr(signals, "FEWEST_WEIGHTS", np.inf)
    single = vs.simulate(described).trained
    np.testing.assert_allclose(flat(one.weights), flat(single.weights), rtol=0, atol=1e-12)
    np.testing.assert_allclose(one.errors, single.errors, rtol=1e-11)
