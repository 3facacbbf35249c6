"""A sweep keeps its learning curves when `run.record` asks."""

import numpy as np
import pytest
import xarray as xr
from matplotlib.figure import Figure

import vlsi_sim as vs

STUDY = vs.Study(
    chip=vs.Chip(inputs=2, outputs=1),
    learner=vs.NodePerturbation(eta=0.05),
    run=vs.Run(steps=30, dies=3, record=["curves", "steps_to_target"]),
    spec=vs.Spec(error=0.1),
    sweep={"run.steps": [10, 30], "learner.eta": [0.05, 1e3]},
)


def test_each_point_keeps_its_own_curve_and_the_file_keeps_them_all(tmp_path):
    result = vs.sweep(STUDY, out=tmp_path / "curves.nc")
    for steps in (10, 30):
        alone = vs.simulate(STUDY.replace({"run.steps": steps}))
        point = result.sel({"run.steps": steps, "learner.eta": 0.05}).dropna(
            "checkpoint", subset=["curve_step"]
        )
        assert np.all(point.curve_step == alone.step)
        assert np.all(point.curve_error == alone.error)
        assert point.steps_to_target == np.median(alone.steps_to_target)
    assert result.curve_error[1, 1, -1] == np.inf
    again = vs.sweep(STUDY, out=tmp_path / "curves.nc")
    xr.testing.assert_equal(again, result)
    assert (again.computed, again.points, again.attrs["format_version"]) == (0, 4, 3)
    assert str(again) != repr(again)
    assert again.plot(ax=Figure().add_subplot()).axes[0].has_data()


def test_theory_alone_gives_exact_curves():
    curve = vs.sweep(STUDY, theory_only=True).isel({"run.steps": 1, "learner.eta": 0})
    assert np.allclose(curve.curve_error, vs.predict(STUDY).curve(curve.curve_step), rtol=1e-12)


def test_a_table_has_no_room_for_curves_and_says_so_before_the_work(tmp_path):
    with pytest.raises(vs.InputError, match="Name a netCDF file"):
        vs.sweep(STUDY, out=tmp_path / "curves.csv")
    assert not list(tmp_path.iterdir())
    vs.sweep(STUDY.replace({"run.record": "steps_to_target"}), out=tmp_path / "steps.csv")
    stored = vs.load_sweep(tmp_path / "steps.csv")
    assert (stored.attrs["format_version"], stored.steps_to_target.shape) == (3, (2, 2))


def test_a_sweep_keeps_each_points_angle(tmp_path):
    sweep = {"learner.rule": ["gradient", "node"]}
    study = STUDY.replace({"run.record": ["angle"], "run.steps": 4, "sweep": sweep})
    vs.sweep(study.replace({"chip.outputs": 3}), out=tmp_path / "angles.csv")
    exact, perturbed = vs.load_sweep(tmp_path / "angles.csv").angle.values
    assert exact < 1e-6
    assert 10 < perturbed < 90
