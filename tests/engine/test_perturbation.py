"""The rules that follow the gradient: their mean update, their residual and their baselines."""

import numpy as np
import pytest

from tests.engine.bench import TAUGHT, TEACHER, assert_mean, mean_updates, residuals, study, trained
from vlsi_sim.engine.lot import Lot

M, N = TEACHER.shape
X = np.array([[1.0, -0.5], [-0.3, 1.2], [0.6, 0.8]])
Y = np.array([[0.7, 0.2], [0.1, 0.6], [0.8, 0.9]])
LAYERS = [
    np.array([[0.6, -0.4, 0.1], [0.3, 0.8, -0.2]]),
    np.array([[0.9, -0.7, 0.2], [0.5, 0.6, -0.1]]),
    np.array([[-0.8, 1.1, -0.3], [0.7, 0.9, 0.1]]),
]
TINY_ETA = 1e-10


def deep(rule, **learner):
    return study(
        2,
        2,
        rule,
        eta=TINY_ETA,
        learner=learner,
        task={"data": (X, Y), "kind": "regression", "order": "cyclic"},
        run={"initial_weights": LAYERS},
        hidden=[2, 2],
        bias=True,
        layers=[{"neuron": {"activation": name}} for name in ("tanh", "sigmoid", "linear")],
    )


def finite_difference_gradient():
    def error(weights):
        y = X
        functions = (np.tanh, lambda v: 1 / (1 + np.exp(-v)), np.positive)
        for w, function in zip(weights.reshape(3, 2, 3), functions, strict=True):
            y = function(y @ w[:, :-1].T + w[:, -1])
        return np.sum((y - Y) ** 2) / 2 / len(X)

    weights, nudges = np.ravel(LAYERS), 1e-5 * np.eye(np.size(LAYERS))
    return np.array([error(weights + nudge) - error(weights - nudge) for nudge in nudges]) / 2e-5


def test_a_full_batch_of_gradient_descent_is_the_finite_difference_gradient():
    described = deep("gradient", batch=3).replace({"learner.eta": 1})
    np.testing.assert_allclose(
        -mean_updates(described, 1, 1)[0], finite_difference_gradient(), 1e-7
    )


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("rule", "sites", "learner"),
    [
        ("gradient", 18, {"schedule": "serial", "batch": 2}),
        ("node", 1, {}),
        ("node", 1, {"batch": 3, "distribution": "binary"}),
        ("node", 1, {"baseline": "two-sided"}),
        ("node", 6, {"schedule": "serial", "batch": 2}),
        ("weight", 1, {}),
        ("weight", 1, {"batch": 3, "baseline": "two-sided", "distribution": "binary"}),
        ("weight", 18, {"schedule": "serial"}),
        ("node", 1, {"baseline": "running", "sigma": 0.03, "batch": 3}),
        ("weight", 1, {"baseline": "running", "sigma": 0.03, "batch": 3}),
    ],
)
def test_the_mean_update_of_a_deep_chip_is_the_finite_difference_gradient(rule, sites, learner):
    updates = mean_updates(deep(rule, **learner), 4500 + 600 * sites)
    assert_mean(-sites * updates, finite_difference_gradient(), 0.07)


@pytest.mark.parametrize("rule", ["node", "weight"])
def test_with_no_baseline_the_mean_update_is_still_the_gradient(rule):
    updates = mean_updates(deep(rule, baseline="none", sigma=0.05), 15_000)
    assert_mean(-updates, finite_difference_gradient(), 0.12)


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("rule", "schedule", "distribution", "p", "k", "a"),
    [
        ("node", "parallel", "gaussian", 1, M + 2, (M + 2) * (M + 4)),
        ("node", "parallel", "binary", 1, M, M**2),
        ("node", "serial", "gaussian", 1 / M, 3, 15),
        ("node", "serial", "binary", 1 / M, 1, 1),
        ("weight", "parallel", "gaussian", 1, M * N + 2, (M + 2) * (N + 2) * (M * N + 4)),
        ("weight", "parallel", "binary", 1, M * N, M * N * (M * N + 2 * M + 2 * N - 2)),
        ("weight", "serial", "gaussian", 1 / (M * N), 3, 45),
        ("weight", "serial", "binary", 1 / (M * N), 1, 3),
    ],
)
def test_the_residual_with_a_readout_offset_is_the_closed_form(
    rule, schedule, distribution, p, k, a
):
    sigma, eta = 0.01, 0.2 / (k * (N + 2))
    mean = noise = sigma**2 / 2
    learner = {"sigma": sigma, "schedule": schedule, "distribution": distribution}
    readout = {"offset": {"mean": mean, "noise": noise}}
    described = study(N, M, rule, eta=eta, learner=learner, readout=readout, **TAUGHT)
    drive = a * sigma**4 + 4 * (noise**2 + mean**2 + k * mean * sigma**2)
    expected = eta * M * N * drive / (8 * sigma**2 * (2 - k * (N + 2) * eta))
    assert_mean(residuals(described, 1 / (2 * p * eta), span=350), expected, 0.07)


@pytest.mark.parametrize("rule", ["node", "weight"])
def test_a_two_sided_baseline_leaves_no_residual_on_an_ideal_linear_chip(rule):
    def errors(baseline):
        described = study(N, M, rule, learner={"baseline": baseline, "sigma": 0.1})
        return Lot(described, range(10)).train_to(8000).errors

    assert errors("two-sided").max() < 1e-26
    assert errors("clean").min() > 1e-6


@pytest.mark.parametrize("baseline", ["clean", "none"])
def test_no_baseline_is_worse_than_a_clean_one_by_the_error_that_it_fails_to_subtract(baseline):
    # With label noise n, a binary ζ and one output, the signal is ζ·(Wx − n) + σ²/2, and without
    # a baseline (Wx − n)²/2 more. Each step adds η²·N·⟨signal²⟩/σ² to ‖W‖², and takes 2η of it.
    # Here that makes the residual twenty times larger.
    eta, sigma, noise = 2e-3, 0.04, 0.2
    learner = {"baseline": baseline, "sigma": sigma, "distribution": "binary"}
    task, run = {"label_noise": noise, "teacher_std": 0}, {"initial_std": 0}
    described = study(1, 1, "node", eta=eta, learner=learner, task=task, run=run)
    square = 0.0
    for _ in range(50):
        spread = noise**2 + 3 * square
        signal = sigma**2 * spread + sigma**4 / 4
        if baseline == "none":
            fourth = 3 * noise**4 + 18 * noise**2 * square + 45 * square**2
            signal += fourth / 4 + sigma**2 * spread / 2
        square = eta * signal / (2 * sigma**2)
    assert_mean(residuals(described, 1 / (2 * eta), span=450), square / 2, 0.12)


@pytest.mark.parametrize("rule", ["node", "weight"])
def test_a_comparator_readout_moves_along_the_gradient_at_a_fixed_speed(rule):
    sigma, level, target = 1e-3, 2e-3, np.array([0.3, -0.4, 1.2])
    task = {"data": ([[1.0]], [target]), "kind": "regression"}
    settings = {"task": task, "run": {"initial_std": 0}, "readout": {"bits": 1, "range": level}}
    described = study(1, 3, rule, eta=TINY_ETA, learner={"sigma": sigma}, **settings)
    expected = level / sigma * np.sqrt(2 / np.pi) * target / np.linalg.norm(target)
    assert_mean(mean_updates(described, 3000), expected, 0.02)
    binary = described.replace({"learner.distribution": "binary"})
    np.testing.assert_allclose(np.abs(mean_updates(binary, 1)), level / sigma)


def test_a_perturbation_under_one_read_level_vanishes():
    run, synapse = {"initial_std": 0}, {"range": 1, "bits": 6}
    described = study(N, M, "weight", learner={"sigma": 1e-3}, run=run, synapse=synapse)
    assert not trained(described, 500).weights[0].any()
    assert trained(described.replace({"learner.sigma": 0.03}), 500).weights[0].all()
