"""The reported error against values worked out without the engine."""

import numpy as np
import pytest
from numpy.polynomial.hermite_e import hermegauss

from tests.engine.bench import SEED, TAUGHT, assert_mean, first_errors, study
from vlsi_sim.engine.error_method import ErrorMethod, error_method
from vlsi_sim.engine.lot import Lot
from vlsi_sim.fabrication import Wafer

COVARIANCE = np.array([[1.0, 0.6, -0.2], [0.6, 2.0, 0.3], [-0.2, 0.3, 0.5]])
INPUTS = [{}, {"input_std": 2.0}, {"input_std": [0.5, 1, 3]}, {"input_covariance": COVARIANCE}]
MISMATCH = {"gain": {"mismatch": 0.2}, "offset": {"mismatch": 0.1}}


def covariance_of(task):
    return task.get("input_covariance", np.eye(3) * np.square(task.get("input_std", 1.0)))


@pytest.mark.parametrize("task", INPUTS)
def test_the_formula_is_half_the_trace(task):
    described = study(3, 5, task=task)
    assert error_method(described)[0] is ErrorMethod.FORMULA
    lot = Lot(described, [2])
    error = lot.train_to(9).errors[0, 0]
    wrong = lot.weights[0][0] - Wafer(described, [2]).teacher()[0][0]
    assert error == pytest.approx(np.trace(wrong @ covariance_of(task) @ wrong.T) / 2, rel=1e-12)


@pytest.mark.parametrize("task", INPUTS)
def test_the_axes_are_exact_for_a_deep_affine_chip(task):
    devices = dict.fromkeys(("driver", "synapse", "neuron"), MISMATCH)
    described = study(3, 2, hidden=[4], bias=True, task=task, **devices)
    assert error_method(described)[0] is ErrorMethod.AXES
    lot, wafer = Lot(described, [2]), Wafer(described, [2])
    error = lot.train_to(9).errors[0, 0]

    def made(name, layer=0):
        return wafer.static(name, layer)[0]

    matrix, constant = np.diag(made("driver.gain")), made("driver.offset")
    for layer, weights in enumerate(lot.weights):
        read = made("synapse.gain", layer) * weights[0] + made("synapse.offset", layer)
        gain, offset = made("neuron.gain", layer), made("neuron.offset", layer)
        matrix = gain[:, None] * read[:, :-1] @ matrix
        constant = gain * (read[:, :-1] @ constant + read[:, -1] + offset)
    wrong = matrix - wafer.teacher()[1][0] @ wafer.teacher()[0][0]
    exact = (np.trace(wrong @ covariance_of(task) @ wrong.T) + constant @ constant) / 2
    assert error == pytest.approx(exact, rel=1e-12)


@pytest.mark.parametrize(
    ("chip", "teacher"), [("tanh", "tanh"), ("linear", "tanh"), ("tanh", "linear")]
)
def test_random_inputs_give_the_integral_over_the_inputs(chip, teacher):
    task = {"input_covariance": COVARIANCE, "teacher_activation": teacher, "label_noise": 1.0}
    described = study(3, 2, task=task | {"teacher_std": 0.3}, run={"initial_std": 0.3})
    described = described.replace({"chip.neuron.activation": chip})
    assert error_method(described)[0] is ErrorMethod.RANDOM
    lot = Lot(described, [0])
    nodes, shares = hermegauss(40)
    white = np.reshape(np.meshgrid(nodes, nodes, nodes), (3, -1))
    mass = np.prod(np.meshgrid(shares, shares, shares), axis=0).ravel() / (2 * np.pi) ** 1.5
    x, function = np.linalg.cholesky(COVARIANCE) @ white, {"tanh": np.tanh, "linear": np.positive}
    target = function[teacher](Wafer(described, [0]).teacher()[0][0] @ x)
    exact = mass @ np.sum((function[chip](lot.weights[0][0] @ x) - target) ** 2, axis=0) / 2
    assert_mean(lot.train_to([0] * 3000).errors[0], exact, 0.02)


@pytest.mark.parametrize("outputs", [1, 3])
def test_a_data_set_is_judged_on_its_held_out_patterns(outputs):
    rng = np.random.default_rng(SEED)
    data = (rng.normal(size=(90, 4)), np.arange(90) % max(outputs, 2))
    task = {"data": data, "kind": "classes", "test_fraction": 0.4, "coding": [0.1, 0.7]}
    described = study(4, outputs, task=task | {"split_seed": 0}, neuron={"activation": "tanh"})
    test, lot = described.task.dataset(described.chip).test, Lot(described, range(5))
    measured = lot.train_to([3, 20])
    y = np.tanh(test.x @ lot.weights[0].mT)
    right = (
        y.argmax(2) == test.y.argmax(1) if outputs > 1 else ((y > 0.4) == (test.y > 0.4))[..., 0]
    )
    assert len(test.x) == 36
    np.testing.assert_allclose(measured.errors[:, 1], np.sum((y - test.y) ** 2, 2).mean(1) / 2)
    np.testing.assert_allclose(measured.accuracies[:, 1], right.mean(1))


def test_equal_outputs_are_no_decision_and_regression_has_no_accuracy():
    task = {"data": (np.eye(3), np.arange(3)), "kind": "classes"}
    assert Lot(study(3, 3, task=task, run={"initial_std": 0}), [0]).train_to(0).accuracies == 0
    assert np.isnan(Lot(study(3, 2), [0]).train_to(0).accuracies).all()


@pytest.mark.parametrize("rule", ["node", "weight"])
@pytest.mark.parametrize("forward_path", [{}, {"driver": {"range": 100}}])
def test_the_learning_circuit_is_off_while_measuring(rule, forward_path):
    wrong = {"mean": 0.1, "noise": 0.1}
    circuit = {"stimulus": {"error": wrong}, "perturbation": {"error": wrong, "leak": wrong}}
    described = study(3, 2, rule, **TAUGHT, **circuit, **forward_path)
    assert first_errors(described.replace({"task.label_noise": 1})) < 1e-28
