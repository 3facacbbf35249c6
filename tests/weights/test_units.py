"""Named weights come and go in the data's own units, whatever the chip's inputs are scaled to."""

import numpy as np
import pytest
from sklearn.datasets import load_digits

import vlsi_sim as vs

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 3)) * [1, 5, 0.2] + [3, -4, 1]
W, B = RNG.normal(size=(2, 3)), RNG.normal(size=2)
NET = {"fc.weight": W, "fc.bias": B}
SCALES = [None, "centre", "standard", "range"]


def study_of(scale, weights=None, bias=True, y=X @ W.T + B):
    return vs.Study(
        chip=vs.Chip(inputs=3, outputs=2, bias=bias),
        learner=vs.GradientDescent(eta=0.002),
        task=vs.Task(data=(X, y), scale=scale, test_fraction=0.25),
        run=vs.Run(initial_weights=weights, steps=0, dies=3),
    )


@pytest.mark.parametrize("scale", SCALES)
def test_they_go_in_and_come_back_unchanged(scale):
    study = study_of(scale, NET)
    result = vs.simulate(study)
    assert result.residual < 1e-20
    for name, tensor in result.state_dict(2).items():
        np.testing.assert_allclose(tensor, NET[name])


@pytest.mark.parametrize("bias", [False, True])
@pytest.mark.parametrize("scale", SCALES)
def test_each_dies_export_gives_its_outputs_on_the_raw_data(scale, bias):
    # With the inputs as targets, the record shows which patterns each die was tested on.
    study = study_of(scale, bias=bias, y=X[:, :2])
    result = vs.simulate(study.replace({"run.steps": 20, "run.record": ["outputs"]}))
    for die in range(3):
        tensors, tested = result.state_dict(die), np.isin(X[:, 0], result.data["targets"][die])
        outputs = X[tested] @ tensors["0.weight"].T + tensors.get("0.bias", 0)
        np.testing.assert_allclose(outputs, result.outputs[die], atol=1e-9)


def test_a_chip_without_a_bias_takes_its_own_export_back():
    study = study_of("standard", bias=False).replace({"task.split_seed": 1})
    result = vs.simulate(study)
    again = vs.simulate(study.replace({"run.initial_weights": result.state_dict(0)}))
    np.testing.assert_allclose(again.weights[0][0], result.weights[0][0])


def test_the_digits_own_units_are_sixteenths():
    weights = RNG.normal(size=(10, 64))
    study = vs.Study(
        chip=vs.Chip(inputs=64, outputs=10, bias=True),
        learner=vs.GradientDescent(),
        task=vs.Task(data="digits", test_fraction=0),
        run=vs.Run(initial_weights={"fc.weight": weights}, steps=0, dies=1, record=["outputs"]),
    )
    result = vs.simulate(study)
    np.testing.assert_allclose(result.outputs[0], load_digits().data / 16 @ weights.T, atol=1e-9)
    assert list(result.state_dict()) == ["fc.weight"]


def test_a_list_is_stored_as_it_is():
    stored = np.column_stack([W, B])
    assert np.all(vs.simulate(study_of("standard", [stored])).weights[0] == stored)


def test_a_scale_that_cannot_be_folded_in_is_refused_with_advice_that_works():
    centred = study_of("centre", {"fc.weight": W}, bias=False, y=X @ W.T)
    with pytest.raises(vs.InputError, match=r"Set chip\.bias = true"):
        vs.simulate(centred)
    assert vs.simulate(centred.replace({"chip.bias": True})).residual < 1e-20

    (stored,) = vs.simulate(study_of("range", NET)).weights[0][:1].to_numpy()
    with pytest.raises(vs.InputError, match=r"each bias apart.*list of matrices"):
        vs.simulate(study_of("range", {"weights_0": stored}))
    assert vs.simulate(study_of("range", [stored])).residual < 1e-20
