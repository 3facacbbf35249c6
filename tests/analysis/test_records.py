"""What `run.record` adds to a simulation."""

import numpy as np
import pytest

import vlsi_sim as vs

RNG = np.random.default_rng(0)


def study(inputs=3, outputs=2, changes=None):
    data = (RNG.normal(size=(70, inputs)), RNG.normal(size=(70, outputs)))
    return vs.Study(
        chip=vs.Chip(inputs=inputs, outputs=outputs),
        learner=vs.GradientDescent(eta=0.001),
        task=vs.Task(data=data, test_fraction=0.5, split_seed=0),
        run=vs.Run(steps=10, dies=3, record=["outputs"]),
    ).replace(changes or {})


@pytest.mark.parametrize("size", [(3, 2), (128, 64)], ids=["pass by pass", "matrix products"])
def test_the_outputs_are_those_of_the_held_weights_on_each_dies_own_chip(size):
    leaky = {"chip.synapse.leak": 0.01, "chip.cost.step_time": 1.0, "run.hold": 5.0}
    described = study(*size, leaky | {"chip.neuron.offset.mismatch": 0.1})
    result, test = vs.simulate(described), described.task.dataset(described.chip).test
    offsets = vs.fabricate(described).drawn["chip.neuron.offset"]
    expected = test.x @ result.weights[0].to_numpy().mT + offsets[:, None]
    assert np.allclose(result.outputs, expected, rtol=0, atol=1e-12)
    assert np.all(result.data.targets == test.y)


def test_each_die_has_its_own_steps_to_the_target():
    # On one pattern the error shrinks by (1 − η)² in each step.
    changes = {"task": {"data": ([[1.0]], [0.3]), "test_fraction": 0}}
    changes |= {"learner.eta": 0.1, "spec.error": 0.01}
    asked = {"run.record": "steps_to_target", "run.dies": 12, "run.steps": 20}
    result = vs.simulate(study(1, 1, changes | asked))
    exact = np.ceil(np.log(0.01 / result.curves[:, 0].to_numpy()) / np.log(0.9**2)).clip(0)
    assert np.all(result.data.steps_to_target == np.where(exact <= 20, exact, np.inf))
    assert len(np.unique(result.steps_to_target)) > 3
    assert "steps to the target" in str(result)


def test_recording_changes_nothing_and_keeps_the_noise_that_was_measured():
    noisy = study(changes={"chip.neuron.offset.noise": 0.3})
    kept, plain = vs.simulate(noisy), vs.simulate(noisy.replace({"run.record": []}))
    assert np.all(kept.curves == plain.curves)
    assert plain.outputs is None
    errors = ((kept.outputs - kept.data.targets) ** 2).sum("output").mean("pattern") / 2
    assert np.allclose(errors, kept.curves[:, -1], rtol=1e-12)
    assert np.isnan(vs.simulate(noisy.replace({"learner.eta": 1e4})).outputs).all()
