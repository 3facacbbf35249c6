import warnings

import pytest

import vlsi_sim as vs
from tests.studies import study

GRADIENT, WEIGHT = {"learner.rule": "gradient"}, {"learner.rule": "weight"}


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (
            GRADIENT | {"chip.readout.offset.noise": 0.1},
            "chip.readout.offset has no effect under rule",
        ),
        (GRADIENT | {"learner.sigma": 0.1}, "learner.sigma has no effect"),
        (WEIGHT | {"chip.eligibility.input": 0.1}, "chip.eligibility.input has no effect"),
        (
            WEIGHT | {"chip.layers.0.eligibility.input": 0.1},
            "chip.layers.0.eligibility.input has no",
        ),
        ({"learner.baseline": "none", "chip.perturbation.leak": 0.1}, "under baseline 'none'"),
        ({"task.order": "cyclic"}, "task.order has no effect"),
        ({"chip.synapse.gain.mismatch": 0.4}, "wide enough to change the sign"),
        (WEIGHT | {"chip.synapse.range": 4, "chip.synapse.bits": 6}, "under one level"),
        ({"chip.neuron.range": 4, "chip.neuron.bits": 6}, "under one level of chip.neuron.bits"),
        ({"chip.synapse.range": 0.5}, "31.7% of the teacher's weights lie outside"),
        ({"chip.synapse.range": 1, "task.teacher_weights": [[0, 0, 0, 2]] * 3}, "25.0% of the"),
        (GRADIENT | {"chip.neuron.activation": "step"}, "has no slope"),
        ({"spec.accuracy": 0.9}, "the task has no classes"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_doubtful_setting_is_warned_of_once(changes, message):
    with pytest.warns(vs.StudyWarning) as caught:
        result = vs.predict(study(changes))
    assert [str(each.message) for each in caught] == list(result.warnings)
    assert len(result.warnings) == 1
    assert message in result.warnings[0]
    assert caught[0].filename == __file__


@pytest.mark.parametrize(
    "changes",
    [
        {},
        GRADIENT | {"chip.readout.offset": 0},
        {"chip.synapse.gain": {"mismatch": 0.4, "lognormal": True}},
        {"chip.synapse.range": 4, "chip.synapse.bits": 6},
        WEIGHT | {"chip.synapse.range": 4, "chip.synapse.bits": 6, "learner.sigma": 0.2},
        {"chip.synapse.range": 0.5, "chip.synapse.gain": 8},
    ],
    ids=str,
)
def test_a_sound_study_draws_no_warning(changes):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert vs.predict(study(changes)).warnings == ()
