"""What an axis holds, and what is said of a point that only looks good."""

import pytest

import vlsi_sim as vs
from tests.sweeping.studies import small
from vlsi_sim.study.sections.fields import STUDY_FIELDS

NOISE = "chip.neuron.offset.noise"
OVERRIDE = {"chip.layers.0.neuron.offset.noise": 1e-3}


def test_a_point_above_its_bound_misses_though_its_dies_pass():
    study = small({"learner.eta": [0.06, 0.07]}, {"run.steps": 20, "spec.error": 1e5})
    result = vs.sweep(study)
    assert (result["residual"] < 1e5).all()
    assert result["within_spec"].values.tolist() == result["stable"].values.tolist() == [1, 0]


def test_theory_judges_a_short_run_where_it_ends():
    study = small({"run.steps": [10, 100, 2000]}, {"learner.eta": 0.01, "spec.error": 0.004})
    assert vs.sweep(study, theory_only=True)["within_spec"].values.tolist() == [0, 0, 1]


@pytest.mark.parametrize(
    ("sweep", "changes", "is_idle"),
    [
        ({NOISE: [0, 0.01], "chip.inputs": [2, 3]}, OVERRIDE, True),
        ({"corners": {"typical": {}, "hot": {NOISE: 0.01}}}, OVERRIDE, True),
        ({"corners": {"typical": {"chip.neuron.offset.noise": 0}}}, {}, False),
        ({NOISE: [0, 0.01]}, {}, False),
        ({"chip.neuron.offset.mean": [0, 0.01]}, OVERRIDE, False),
        ({"chip.hidden": [[], [2]], NOISE: [0, 0.01]}, OVERRIDE | {"chip.hidden": [2]}, False),
    ],
)
def test_a_field_that_every_layer_overrides_is_flagged(sweep, changes, is_idle):
    result = vs.sweep(small(sweep, changes), theory_only=True)
    assert sum("every layer overrides" in each for each in result.warnings) == is_idle
    if is_idle:  # A verdict would be on a chip that never met the change.
        judged = small(sweep, changes | {"spec.error": 0.01})
        for question in (vs.sweep, *([vs.die_yield, vs.evaluate] * ("corners" in sweep))):
            with pytest.raises(vs.InputError, match="every layer overrides"):
                question(judged)


@pytest.mark.parametrize(
    ("path", "ends", "scale", "values"),
    [
        ("chip.inputs", (2, 100), "log", (2, 5, 14, 38, 100)),
        ("chip.hidden.0", (1, 3), "log", (1, 2, 3)),
        ("run.steps", (10.0, 1e2), "linear", (10, 33, 55, 78, 100)),
        ("chip.neuron.gain", (1, 2), "linear", (1, 1.25, 1.5, 1.75, 2)),
    ],
)
def test_a_range_of_counts_is_rounded(path, ends, scale, values):
    table = {"from": ends[0], "to": ends[1], "points": 5, "scale": scale}
    assert small({path: table}).sweep.axes[0].values == values


def test_every_whole_field_is_known_to_be_one():
    whole = {path.rpartition(".")[2] for path, field in STUDY_FIELDS.items() if field.is_whole}
    assert whole >= {"inputs", "outputs", "hidden", "teacher_hidden", "bits", "storage_bits"}
    assert whole >= {"max_pulses", "batch", "test_patterns", "steps", "dies", "seed", "skip"}
    assert whole.isdisjoint({"width", "eta", "mean", "input_columns", "bias"})


@pytest.mark.parametrize(
    ("widths", "unit"), [([1, 2], "µm"), ([0.5, 2], "µm"), (["1um", "2um"], "m")]
)
def test_a_width_has_its_unit(widths, unit):
    pair = {"process": "sky130", "device": "nmos", "width": 1, "length": 1}
    readout = {"chip.readout": {"full_scale": "0.5V", "offset": {"mismatch": pair}}}
    path = "chip.readout.offset.mismatch.width"
    result = vs.sweep(small({path: widths}, readout), theory_only=True)
    assert result[path].attrs["units"] == unit
    assert f"{path} = 2 µm" in " ".join(str(result).split())
