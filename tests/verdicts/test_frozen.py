"""Frozen weights are judged once slow noise has moved on."""

import numpy as np
import pytest

import vlsi_sim as vs

STUCK = {"telegraph": {"amplitude": 0.4, "dwell": [1e12, 3e12]}}
"""High for a quarter of the time, and never seen to switch in training."""


def study(offset, changes=None):
    return vs.Study(
        chip=vs.Chip(
            inputs=2,
            outputs=1,
            bias=True,
            neuron={"offset": offset},
            cost={"read_time": "1us", "write_time": "1us"},
        ),
        learner=vs.GradientDescent(eta=0.05),
        run=vs.Run(steps=600, dies=200),
        spec={"error": 0.008, "weights": "frozen"},
    ).replace(changes or {})


@pytest.mark.parametrize("hold", [0, "1h"])
def test_weights_that_have_learnt_the_flicker_fail_later(hold):
    result = vs.die_yield(study({"flicker": 0.05, "flicker_decades": 8}, {"run.hold": hold}), 0.95)
    assert 0.2 < result.fraction < 0.6
    assert result.decision == "fail"


@pytest.mark.parametrize("hold", [0, "1h"])
def test_a_die_passes_if_its_telegraph_is_as_it_was_in_training(hold):
    result = vs.die_yield(study(STUCK, {"run.hold": hold, "run.dies": 600}))
    assert result.fraction == pytest.approx(0.25**2 + 0.75**2, abs=0.06)


def test_a_hold_disturbs_no_training():
    slow = {"flicker": 0.05, **STUCK}
    held, plain = (vs.simulate(study(slow, {"run.hold": each, "run.dies": 3})) for each in (1, 0))
    np.testing.assert_array_equal(held.weights[0], plain.weights[0])


def test_waiting_is_a_hold():
    described = study(STUCK, {"run.dies": 40})
    dies = vs.fabricate(described)
    dies.train(600)
    assert dies.error().max() < 1e-6
    dies.wait(1)
    held = vs.simulate(described.replace({"run.hold": 1}))
    np.testing.assert_allclose(dies.error(), held.data.error[:, -1], atol=1e-12)
    assert dies.error().max() == pytest.approx(0.4**2 / 2)


@pytest.mark.parametrize("steps", [30, 0])
def test_frozen_weights_have_an_angle_at_each_checkpoint(steps):
    changes = {"run.steps": steps, "run.dies": 4, "run.record": ["angle"]}
    result = vs.simulate(study({"noise": 1e-9}, changes))
    assert result.data.angle.shape == result.data.error.shape
    assert result.data.angle.max() < 1e-3
    assert str(result)
