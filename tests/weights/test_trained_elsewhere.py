"""A classifier that another library trained is the same classifier on the ideal chip."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.metrics import log_loss
from sklearn.neural_network import MLPClassifier

import vlsi_sim as vs


@pytest.fixture(scope="module")
def trained():
    study = vs.Study(
        chip=vs.Chip(inputs=64, hidden=[12], outputs=10, bias=True),
        learner=vs.GradientDescent(eta=0.03, batch=16),
        task=vs.Task(data="digits", split_seed=0, loss="cross-entropy"),
        run=vs.Run(steps=0, dies=1, record=["outputs"]),
    ).replace({"chip.layers.0.neuron.activation": "relu"})
    data = study.task.dataset(study.chip)
    net = MLPClassifier([12], solver="lbfgs", alpha=0.3, tol=0.01, random_state=0)
    net.fit(data.train.x + data.centre, data.train.y.argmax(axis=1))
    weights = {f"{layer}.weight": matrix.T for layer, matrix in enumerate(net.coefs_)}
    weights |= {f"{layer}.bias": bias for layer, bias in enumerate(net.intercepts_)}
    return (
        study.replace({"run.initial_weights": weights}),
        net,
        replace(data.test, x=data.test.x + data.centre),
    )


def test_it_gives_the_same_outputs_loss_and_accuracy(trained):
    study, net, test = trained
    result, classes = vs.simulate(study), test.y.argmax(axis=1)
    logits = np.maximum(test.x @ net.coefs_[0] + net.intercepts_[0], 0) @ net.coefs_[1]
    assert np.abs(result.outputs[0] - (logits + net.intercepts_[1])).max() < 1e-9
    assert result.residual == pytest.approx(log_loss(classes, net.predict_proba(test.x)), abs=1e-9)
    assert result.accuracy == pytest.approx(net.score(test.x, classes))


def test_fine_tuning_with_its_own_loss_keeps_its_accuracy_where_squared_error_does_not(trained):
    study, _, test = trained

    def right(changes):
        outputs = vs.simulate(study.replace(changes)).outputs[0].to_numpy()
        return 1.0 * (outputs.argmax(axis=1) == test.y.argmax(axis=1))

    kept, lost = (
        right({"run.steps": 100, "task.loss": loss, "learner.eta": 0.01}) - right({})
        for loss in ("cross-entropy", "squared")
    )
    root = np.sqrt(len(test.x))
    assert kept.mean() >= -2 * kept.std() / root
    assert lost.mean() < -4 * lost.std() / root
