import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import study

RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(60, 3))
Y = X @ [[1.0], [-0.5], [0.25]]


def on_data(x, y, changes=None, rule="delta", **learner):
    data = {"task.data": (x, y), "run.dies": 2} | (changes or {})
    return study(data, inputs=3, outputs=1, rule=rule, **learner)


@pytest.mark.parametrize("steps", [960, 2880, 11_040, 11_520, 11_777])
def test_in_cyclic_order_the_residual_is_the_mean_over_the_whole_epoch(steps):
    x, y = np.abs(X), np.linspace(-1, 1, 60)[:, None]
    weights, errors = np.zeros(3), []
    for step in range(1200):
        weights -= 0.1 * (x[step % 60] @ weights - y[step % 60]) * x[step % 60]
        errors.append(0.5 * np.mean((x @ weights - y[:, 0]) ** 2))
    assert errors[-1] > 1.3 * np.mean(errors[-60:])
    result = vs.simulate(on_data(x, y, {"task.order": "cyclic", "run.steps": steps}, eta=0.1))
    assert result.residual == pytest.approx(np.mean(errors[-60:]), rel=0.02)
    assert result.trend == "level"


@pytest.mark.parametrize("x", [X * 1e-6, X + 100, X * [1, 1e3, 1e-3], X / 100 + 1])
def test_badly_scaled_inputs_draw_a_warning_that_names_the_remedy(x):
    assert 'task.scale = "standard"' in vs.predict(on_data(x, Y)).warnings[0]
    assert vs.predict(on_data(x, Y, {"task.scale": "standard"})).warnings == ()


def test_ordinary_inputs_draw_none():
    for x in (X, X > 0, RANDOM.random((60, 3)), np.c_[X[:, :2], np.ones(60)]):
        assert vs.predict(on_data(x * 1.0, Y)).warnings == ()


def test_trained_weights_can_be_used_on_raw_data():
    raw, options = 1e-6 * (X + 5), {"task.scale": "standard", "task.test_fraction": 0.3}
    data = vs.simulate(
        on_data(raw, Y, options | {"chip.bias": True, "run.steps": 3000}, eta=0.05)
    ).data
    scaled = (raw - data["input_centre"].values[0]) / data["input_width"].values[0]
    outputs = np.c_[scaled, np.ones(60)] @ data["weights_0"].values[0].T
    np.testing.assert_allclose(outputs, Y, atol=1e-9)


@pytest.mark.parametrize("levels", [(0.1, 0.9), (-0.8, 0.8), (-1, 1)])
def test_a_step_neuron_learns_two_classes_however_they_are_labelled(levels):
    options = {"chip.neuron.activation": "step", "run.steps": 20_000}
    clear = np.abs(Y[:, 0]) > 0.2
    labels = np.where(Y[clear] > 0, levels[1], levels[0])
    result = vs.simulate(on_data(X[clear], labels, options, "perceptron", eta=0.1))
    assert (result.accuracy, result.residual) == (1, 0)


@pytest.mark.parametrize(
    ("changes", "warned"),
    [
        ({"chip.hidden": [2], "chip.neuron.gain": 3}, False),
        ({"chip.synapse.gain": -1}, True),
        ({"chip.neuron.gain": 3}, False),
        ({"chip.synapse.gain": -1, "learner.rule": "node"}, False),
    ],
    ids=str,
)
def test_a_mean_gain_that_turns_the_gradient_rules_update_is_warned_of(changes, warned):
    found = vs.predict(study(changes, rule="gradient")).warnings
    assert any("takes every gain to be 1" in each for each in found) == warned


@pytest.mark.parametrize(
    ("learner", "words"),
    [
        ({"rule": "hebbian", "eta": 0.01}, "learner.decay"),
        ({"baseline": "running", "eta": 1e-8}, "larger learner.sigma"),
    ],
    ids=str,
)
def test_the_advice_fits_the_rule(learner, words):
    result = vs.evaluate(study({"run.steps": 2000, "run.dies": 4}, **learner))
    assert words in result.advice[0]
