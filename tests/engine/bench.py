"""What the engine's tests share: short ways to write a study, run it and judge a sample."""

import os

import numpy as np
from scipy import stats

from vlsi_sim.engine.lot import Lot
from vlsi_sim.study import Study

SEED = int(os.environ.get("VLSI_SIM_TEST_SEED", "0"))
"""Every test must pass whatever this is."""
FALSE_ALARM = 1e-6
"""The chance that one statistical check fails on a correct engine: about 4.9 standard errors."""
TEACHER = np.array([[0.5, -0.3, 0.2], [-0.1, 0.4, 0.6]])
TAUGHT = {"task": {"teacher_weights": [TEACHER]}, "run": {"initial_weights": [TEACHER]}}
"""Settings for a chip of 3 inputs and 2 outputs that starts with its teacher's weights."""


def study(inputs, outputs, rule="gradient", *, learner=None, task=None, run=None, eta=0.01, **chip):
    return Study(
        chip={"inputs": inputs, "outputs": outputs} | chip,
        learner={"rule": rule, "eta": eta} | (learner or {}),
        task=task or {},
        run={"seed": SEED} | (run or {}),
    )


def one_pattern(x, y):
    """A task that shows the same input and target in every step."""
    return {"data": (np.array([x], float), np.array([y], float)), "kind": "regression"}


def pushed(changes, *, start=0.0, **synapse):
    """One synapse for each of `changes`, which is the Δw that the first step wants of it."""
    task = one_pattern([1.0], start + np.asarray(changes))
    run = {"initial_weights": [np.full((len(changes), 1), start)]}
    return study(1, len(changes), eta=1.0, task=task, run=run, synapse=synapse)


def trained(described, steps, dies=1):
    lot = Lot(described, range(dies))
    lot.train_to(steps)
    return lot


def first_errors(described, dies=1):
    return Lot(described, range(dies)).train_to(0).errors[:, 0]


def residuals(described, time_constant, dies=100, span=60):
    """Each die's mean error over `span` time constants, once ten have passed."""
    checkpoints = time_constant * np.linspace(10, 10 + span, 4 * span)
    return Lot(described, range(dies)).train_to(checkpoints.astype(int)).errors.mean(axis=1)


def settled_weights(described, time_constant, dies=100, span=30):
    """Each die's first layer, averaged over `span` time constants, once fifteen have passed."""
    lot, total = Lot(described, range(dies)), 0
    for look in range(15, 15 + span):
        lot.train_to(int(look * time_constant))
        total += lot.weights[0]
    return total / span


def flat(layers):
    """One row for each die, with all its weights."""
    return np.hstack([weights.reshape(len(weights), -1) for weights in layers])


def mean_updates(described, steps, dies=100):
    """Each die's Δw/η per step. η must be so small that the weights as good as stand still."""
    lot = Lot(described, range(dies))
    start = flat(lot.weights)
    lot.train_to(steps)
    return (flat(lot.weights) - start) / (steps * described.learner.eta)


def assert_mean(samples, expected, resolves):
    """Independent samples, along the first axis, have the expected mean.

    The sample must be sharp enough to reject a value that is off by the share `resolves` of the
    largest one expected, or by `resolves` itself where zero is expected.
    """
    samples = np.asarray(samples, float)
    critical = stats.t.isf(FALSE_ALARM / 2 / samples[0].size, len(samples) - 1)
    tolerance = critical * stats.sem(samples)
    mean = samples.mean(axis=0)
    assert np.all(np.abs(mean - expected) <= tolerance), f"{mean} ± {tolerance} vs {expected}"
    assert np.max(tolerance) <= resolves * (np.max(np.abs(expected)) or 1), "too few samples"


def assert_count(count, trials, chance):
    low, high = stats.binom.interval(1 - FALSE_ALARM, trials, chance)
    assert low <= count <= high


def assert_distributed(samples, distribution):
    assert stats.kstest(np.ravel(samples), distribution.cdf).pvalue > FALSE_ALARM
