"""Each point is what the study gives alone, and no figure passes for more than it is."""

import json
import subprocess
import sys

import numpy as np
import pytest
import xarray as xr

import vlsi_sim as vs
from tests.sweeping.studies import grid, small
from vlsi_sim.analysis.sweeping import grid as grids
from vlsi_sim.analysis.sweeping import scheduling
from vlsi_sim.support.resources import Resources

VOLTS = {
    "chip.neuron.full_scale": "0.5V",
    "chip.synapse.full_scale": "0.2V",
    "chip.perturbation.error": {"noise": "1mV"},
    "chip.cost": {"step_time": "1us", "cell_area": 20},
    "learner.sigma": "10mV",
}


def each_point(study, result):
    positions = np.ndindex(study.sweep.shape)
    for changes, position in zip(study.sweep.points(), positions, strict=True):
        yield (
            study.replace(changes),
            result.isel(dict(zip(result.dimensions, position, strict=True))),
        )


def test_each_point_equals_simulate_and_predict_alone():
    corners = {"typical": {}, "leaky": {"chip.synapse.leak": 1e-4, "run.seed": 9}}
    axes = {"learner.rule": ["node", "weight"], "chip.inputs": [2, 5]}
    study = small({"corners": corners, **axes}, VOLTS | {"run.steps": None})
    result = vs.sweep(study)
    assert result["residual"].dims == ("corner", "learner.rule", "chip.inputs")
    assert len(np.unique(result["eta"])) >= 4
    for alone, point in each_point(study, result):
        both = vs.evaluate(alone.replace({"learner.eta": point["eta"].item()}))
        for name in ("residual", "residual_sem", "eta", "steps", "status", "diverged"):
            assert point[name].item() == getattr(both.measured, name)
        kind = "predicted" if both.predicted.exact else "reference"
        theory = both.predicted.reference_chip or both.predicted
        assert point[f"{kind}_residual"].item() == theory.residual
        assert point["time"].item() == pytest.approx(both.measured.steps * 1e-6)
        assert point["area"].item() == 20 * 3 * alone.chip.inputs


def test_theory_only_follows_the_closed_form():
    sigmas = {"from": 1e-3, "to": 0.1, "points": 20, "scale": "log"}
    axes = {"learner.sigma": sigmas, "learner.eta": [0.01, 0.06, 0.07], "chip.outputs": [1, 3]}
    result = vs.sweep(small(axes), theory_only=True)
    sigma, eta, m = (result[path] for path in axes)
    room = 2 - (m + 2) * 6 * eta
    beta = eta * m * 4 * ((m + 2) * (m + 4) * sigma**4 + 4e-6) / (8 * sigma**2 * room)
    expected = beta.where(room > 0, np.inf).transpose(*axes)
    np.testing.assert_allclose(result["residual"], expected, rtol=1e-12)
    np.testing.assert_array_equal(result["stable"], np.isfinite(expected))
    assert "diverged" not in result


@pytest.mark.parametrize("kept", [1, 256])
def test_transistor_widths_and_volts_are_derived_again_at_each_point(monkeypatch, kept):
    monkeypatch.setattr(grids, "TABLES_KEPT", kept)
    pair = {"process": "sky130", "device": "nmos", "width": 1, "length": 1}
    changes = VOLTS | {"chip.readout": {"full_scale": "0.5V", "offset": {"mismatch": pair}}}
    axes = {
        "chip.readout.offset.mismatch.width": [1, 4],
        "learner.sigma": ["5mV", "20mV"],
        "learner.rule": ["node", "weight"],
    }
    study = small(axes, changes)
    result = vs.sweep(study, theory_only=True)
    assert result["learner.sigma"].to_numpy().tolist() == [0.005, 0.02]
    assert result["learner.sigma"].attrs["units"] == "V"
    assert len(np.unique(result["residual"])) == 8
    for alone, point in each_point(study, result):
        assert point["residual"].item() == vs.predict(alone).residual


def test_a_reference_is_never_given_as_the_residual():
    study = small({"chip.synapse.stuck": [0, 1e-3]}, {"spec.error": 1.0})
    result = vs.sweep(study, theory_only=True)
    ideal, faulty = (result.isel({"chip.synapse.stuck": index}) for index in (0, 1))
    for name in ("residual", "predicted_residual", "eta_max", "stable", "within_spec"):
        assert np.isfinite(ideal[name])
        assert np.isnan(faulty[name])
    assert faulty["reference_residual"].item() == ideal["residual"].item()
    assert "chip.synapse.stuck" in faulty["reason"].item()
    assert result.meets_spec is None


def test_a_limit_that_cannot_be_judged_is_refused():
    study = small({"spec.error": [1e-9, 1.0]}, {"spec.accuracy": 0.9})
    with pytest.raises(vs.InputError, match="no classes"):
        vs.sweep(study, theory_only=True)


def test_a_mean_of_survivors_is_never_given_as_the_residual():
    gain = {"chip.readout.gain": {"mean": 1, "mismatch": 1}, "run.dies": 100}
    study = small({"learner.eta": [0.02]}, gain)
    point, alone = vs.sweep(study).squeeze(), vs.simulate(study.replace({"learner.eta": 0.02}))
    assert 0 < point["diverged"] == alone.diverged < 100
    assert point["residual"] == np.inf
    assert point["survivors_residual"].item() == alone.residual
    assert point.best is None


def test_the_result_is_a_dataset_with_the_json_keys_as_attributes():
    result = vs.sweep(grid())
    assert isinstance(result, xr.Dataset)
    answer = json.loads(result.to_json())
    assert all(hasattr(result, key) for key in answer)
    assert (answer["points"], answer["computed"]) == (9, 9)
    assert [row[-1] for row in answer["residual"]] == [None] * 3
    assert answer["best"]["residual"] == result["residual"].min()
    assert result.sel({"learner.sigma": 0.02}).points == 3
    assert "Dies diverged at 3 points" in str(result)
    assert "xarray" in str(result[["residual"]])


@pytest.mark.parametrize(
    ("axes", "words"),
    [
        ({"learner.sigma": [0.01, 0.02, -1]}, "point 3 of 3.*learner.sigma = -1"),
        ({"learner.sgima": [0.01]}, "Did you mean 'sigma'"),
        ({"chip.inputs": [4, 10**9]}, "point 2 of 2.*GB of memory"),
        ({"task.data": ["parity", "xor"], "chip.outputs": [1]}, "point 2 of 2.*has 2 inputs"),
        ({"corners": {"a": {}, "b": {"task.data": "gone.csv"}}}, "corner 'b'.*cannot be read"),
        ({}, "nothing to vary"),
    ],
)
def test_an_invalid_point_is_reported_before_any_work(tmp_path, monkeypatch, axes, words):
    monkeypatch.setattr(scheduling, "record_of", lambda *_: pytest.fail("work began"))
    with pytest.raises(vs.InputError, match=words):
        vs.sweep(small(axes), out=tmp_path / "out.nc")
    assert not list(tmp_path.iterdir())


def test_tables_that_fit_at_earlier_points_are_refused_where_they_meet(monkeypatch):
    monkeypatch.setattr(scheduling, "record_of", None)
    study = small({"chip.inputs": [4, 5], "task.input_std": [1, [1] * 4]})
    with pytest.raises(vs.InputError) as alone:
        study.replace({"chip.inputs": 5, "task.input_std": [1] * 4})
    with pytest.raises(vs.InputError, match="point 4 of 4") as swept:
        vs.sweep(study, theory_only=True)
    assert str(swept.value).endswith(str(alone.value))


def test_shared_tables_are_resolved_for_each_point():
    axes = {"chip.neuron.full_scale": ["0.5V", "1V"], "learner.sigma": ["10mV", "20mV"]}
    study = small(axes | {"spec.rms": ["5mV", "8mV"]}, VOLTS)
    alone = [study.replace(changes | {"sweep": {}}) for changes in study.sweep.points()]
    points = grids.SweepGrid(study, theory_only=True)
    assert [points.point(index) for index in range(8)] == alone
    points.check(Resources())
    assert [points.point(index) for index in range(8)] == alone


def test_a_warning_is_given_once_with_its_points():
    coarse = {"chip.synapse": {"bits": 4, "range": 4}, "learner.rule": "weight"}
    with pytest.warns(vs.StudyWarning) as caught:
        result = vs.sweep(small({"learner.sigma": [0.01, 0.02, 0.5]}, coarse), theory_only=True)
    assert [str(each.message) for each in caught] == list(result.warnings)
    (warning,) = result.warnings
    assert "under one level" in warning
    assert "at 2 of 3 points" in warning


@pytest.mark.slow
def test_heavy_libraries_wait_until_they_are_needed():
    script = (
        "import sys, vlsi_sim.cli.improving, vlsi_sim as vs\n"
        "from tests.sweeping.studies import grid\n"
        "assert not {'xarray', 'pandas', 'numba'} & {*sys.modules}\n"
        "vs.sweep(grid(), theory_only=True)\n"
        "assert not {'numba', 'matplotlib.pyplot', 'distributed'} & {*sys.modules}\n"
    )
    subprocess.run([sys.executable, "-c", script], check=True, cwd=__file__.rsplit("tests", 1)[0])
