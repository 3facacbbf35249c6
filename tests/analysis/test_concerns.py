import warnings

import pytest

import vlsi_sim as vs
from tests.studies import study
from vlsi_sim.checks.concerns import findings_of

GRADIENT, WEIGHT = {"learner.rule": "gradient"}, {"learner.rule": "weight"}
PULSE, DEEP = "chip.synapse.update.pulse", {"chip.hidden": [4]}
PULSED = {"chip.synapse.range": 2, f"{PULSE}.step": 0.01}
ADC = {"chip.neuron.range": 7, "chip.neuron.bits": 4}  # Levels are 1 apart.


def behind(activation, bits, limits):
    return {"chip.neuron": {"activation": activation, "bits": bits, "range": limits}}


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
        ({"chip.synapse.range": 0.5}, "31.7% of the teacher's weights lie outside"),
        ({"chip.synapse.range": 1, "task.teacher_weights": [[0, 0, 0, 2]] * 3}, "25.0% of the"),
        (GRADIENT | {"chip.neuron.activation": "step"}, "has no slope"),
        (GRADIENT | behind("tanh", 1, 1), "chip.neuron.bits: tanh has a slope of 0 at every"),
        ({"learner.rule": "delta"} | behind("sigmoid", 2, 1), "sigmoid has a slope of 0"),
        (DEEP | {"chip.layers.1.synapse.range": 0.5}, "what chip.layers.1.synapse.range can"),
        ({"chip.synapse.range": 1.5, "chip.synapse.offset": 2}, "84.1% of the teacher's"),
        ({"chip.synapse.range": 1.3, "chip.synapse.offset.mismatch": 1.2}, "31.7% of the"),
        ({"chip.synapse.range": 2, "chip.neuron.gain": [1, 1, 0.25]}, "10.6% of the"),
        (PULSED | {f"{PULSE}.step": 5}, "step = 5 makes a pulse larger than chip.synapse.range"),
        (PULSED | {f"{PULSE}.up": {"x": [1e-6, 2e-6], "y": [1, 0]}}, "up: its x runs from 1e-06"),
        (PULSED | {f"{PULSE}.down": {"x": [-1, 1], "y": [0, 1]}}, "50% of chip.synapse.range"),
        ({"chip.synapse.update.asymmetry": -2}, "its mean is large enough to reverse"),
        ({"chip.synapse.update.asymmetry.mismatch": 0.3}, "its mismatch is large enough"),
        ({"chip.synapse.leak.mismatch": 0.01, "run.dies": 3}, "give the median leak as the mean"),
        ({"chip.synapse.leak": {"mean": 0, "mismatch": 1, "lognormal": True}}, "the mean is 0"),
        ({"chip.synapse.rounding": "stochastic"}, "rounding has no effect without `storage_bits`"),
        (PULSED | {"chip.synapse.stuck_at": "high"}, "stuck_at has no effect without `stuck`"),
        ({"chip.synapse.gain": {"mismatch": 0.1, "shared_noise": "row"}}, "without `noise`"),
        ({"chip.layers.0.neuron.offset.shared_mismatch": "die"}, "layers.0.neuron.offset.shared"),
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
        {"chip.synapse.gain": {"mismatch": 0.4, "lognormal": True}, "learner.eta": 0.01},
        {"chip.synapse.range": 4, "chip.synapse.bits": 6},
        WEIGHT | {"chip.synapse.range": 4, "chip.synapse.bits": 6, "learner.sigma": 0.04},
        {"chip.synapse.range": 0.5, "chip.synapse.gain": 8},
        {"chip.synapse.range": [0, 4], "chip.synapse.offset": -2},
        GRADIENT | behind("tanh", 1, 0.9),
        GRADIENT | behind("sigmoid", 2, [0, 1]),
        GRADIENT | behind("relu", 1, [0, 1]),
        {"learner.rule": "perceptron"} | behind("tanh", 1, 1),
        ADC,
        PULSED | {f"{PULSE}.up": {"x": [0, 1], "y": [2, 2]}},
        PULSED | {f"{PULSE}.down": {"x": [0.5, 1.9], "y": [0.1, 1]}},
        {"chip.synapse.update.asymmetry": {"mean": 0.5, "mismatch": 0.1}},
        DEEP
        | {"chip.synapse": {"range": 2, "rounding": "stochastic"}}
        | {"chip.layers.1.synapse.storage_bits": 8},
    ],
    ids=str,
)
def test_a_sound_study_draws_no_warning(changes):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        assert vs.predict(study(changes)).warnings == ()


def test_a_finding_is_known_by_its_code_and_path_whatever_numbers_it_quotes():
    def found(size):
        changes = {"learner.sigma": size / 100, "chip.synapse.range": size, "chip.synapse.bits": 4}
        return findings_of(study(WEIGHT | ADC | changes | {"task.order": "cyclic"}))

    first, second = found(0.5), found(0.7)
    assert first != second
    for findings in (first, second):
        assert sorted((each.code, each.path) for each in findings) == [
            ("faint-perturbation", "chip.synapse.bits"),
            ("no-effect", "task.order"),
            ("teacher-out-of-range", "chip.synapse.range"),
        ]
