"""Files open anywhere, load back whole, and are never mixed or replaced unasked."""

import csv
import json
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vlsi_sim as vs
from tests.sweeping.studies import grid, small
from vlsi_sim.analysis.sweeping import files
from vlsi_sim.analysis.sweeping import grid as grids

STORED = Path(__file__).parent / "format_1"
NAMES = ["=1+1", "+cmd", "-x", "@SUM(A1)", "\t=2", "'quoted", 'a,"b";=c\nd', "NA", "007", "σ"]


def theory(study, out, **options):
    return vs.sweep(study, out=out, theory_only=True, **options)


def test_a_compressed_file_loads_back_identical(tmp_path, monkeypatch):
    monkeypatch.setattr(files, "COMPRESSED_FROM", 0)
    study = vs.Study(chip={"inputs": 2, "outputs": 2}, learner={"rule": "node"})
    swept = theory(study.replace({"sweep": {"learner.eta": [0.01, 5.0]}}), tmp_path / "out.nc")
    xr.testing.assert_identical(vs.load_sweep(tmp_path / "out.nc"), swept)
    assert xr.load_dataset(tmp_path / "out.nc")["residual"].encoding["zlib"]


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.nc", "out.csv"])
def test_a_file_loads_back_identical_and_is_not_computed_again(tmp_path, name):
    axes = {
        "corners": {"typical": {}, "wide": {"chip.inputs": 6}},
        "learner.eta": [0.01, 0.5],
        "chip.bias": [False, True],
        "chip.neuron.range": ["none", [-2, 3]],
    }
    study, out = small(axes, {"run.steps": 100, "run.seed": 2**70}), tmp_path / name
    result, loaded = vs.sweep(study, out=out), vs.load_sweep(out)
    xr.testing.assert_identical(result, loaded)
    assert loaded.study == study
    assert loaded.seed == str(2**70)
    assert (result.computed, vs.sweep(study, out=out).computed) == (16, 0)
    assert vs.sweep(study, out=out, force=True).computed == 16
    assert list(tmp_path.iterdir()) == [out]


def test_files_open_in_plain_xarray_and_pandas(tmp_path):
    expected = theory(grid(), tmp_path / "out.nc")["residual"]
    data = xr.load_dataset(tmp_path / "out.nc")
    xr.testing.assert_identical(data["residual"], expected)
    assert (data.seed, data.version, data.format_version) == (3, vs.__version__, 3)
    assert json.loads(data.study)["chip"]["inputs"] == 4
    theory(grid(), tmp_path / "out.csv")
    table = pd.read_csv(tmp_path / "out.csv")
    np.testing.assert_allclose(table["residual"], expected.to_numpy().ravel(), rtol=1e-12)
    assert tuple(table.columns[:2]) == expected.dims
    assert set(table["seed"]) == {3}


def test_names_stay_text_in_csv(tmp_path):
    out = tmp_path / "out.csv"
    theory(small({"corners": {name: {} for name in NAMES}}), out)
    with out.open(newline="", encoding="utf-8") as file:
        rows = list(csv.reader(file))
    assert len(rows) == len(NAMES) + 1
    assert not any(cell.lstrip().startswith(tuple("=+-@")) for row in rows for cell in row)
    assert vs.load_sweep(out)["corner"].to_numpy().tolist() == NAMES


@pytest.mark.parametrize("ending", [".nc", ".csv"])
def test_a_file_of_format_1_opens_whole(tmp_path, ending):
    """The stored files are never to be written again: they stand for those that users keep."""
    result = vs.load_sweep(STORED.with_suffix(ending))
    with STORED.with_suffix(".csv").open(newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file))
    assert dict(result.sizes) == {"corner": 2, "learner.sigma": 2, "learner.eta": 2}
    flat = result.to_dataframe(result.dimensions).reset_index()
    for name in rows[0].keys() - {"seed", "version", "format_version", "metadata"}:
        assert flat[name].astype(object).fillna("").map(str).tolist() == [r[name] for r in rows]
    assert (result.format_version, result.seed, result.version) == (1, 3, "0.1.0")
    assert result["learner.sigma"].attrs["units"] == "V"
    assert result.study.learner.given("sigma") == "10mV"
    assert result.study.sweep.shape == (2, 2, 2)
    assert "reference chip" in str(result)
    assert json.loads(result.to_json())["points"] == 8
    result.plot(tmp_path / "plot.svg")


def test_another_study_is_refused_unless_forced(tmp_path):
    out = tmp_path / "out.nc"
    volts = {"chip.neuron.full_scale": "0.5V", "learner.sigma": "10mV"}
    study = small({"chip.neuron.full_scale": ["0.5V", "1V"]}, volts)
    # Equal as studies, but only one of them holds σ at its voltage.
    normalised = study.replace({"learner.sigma": 0.02})
    assert normalised == study
    theory(study, out)
    before = out.read_bytes()
    for other in (normalised, study.replace({"run.seed": 4})):
        with pytest.raises(vs.InputError, match=r"different study.*--force"):
            theory(other, out)
    with pytest.raises(vs.InputError, match="different study"):
        vs.sweep(study, out=out)
    assert out.read_bytes() == before
    assert list(tmp_path.iterdir()) == [out]
    assert theory(normalised, out, force=True).computed == 2


@pytest.mark.slow
@pytest.mark.parametrize("name", ["out.nc", "out.csv"])
def test_another_build_computes_again_and_keeps_the_old_file(tmp_path, monkeypatch, caplog, name):
    out, old = tmp_path / name, []
    theory(grid(), out)
    for build in ("0.2.0+second", "0.2.0+third"):
        old.append(out.read_bytes())
        monkeypatch.setattr(grids, "build", lambda build=build: build)
        for other in ({"run.seed": 4}, {"sweep.learner.eta": [0.001]}):
            with pytest.raises(vs.InputError, match="--force"):
                theory(grid().replace(other), out)
        with pytest.raises(vs.InputError, match="--force"):
            vs.sweep(grid(), out=out)
        assert (theory(grid(), out).computed, theory(grid(), out).computed) == (9, 0)
    kept = sorted(set(tmp_path.iterdir()) - {out})
    assert [path.read_bytes() for path in kept] == old
    assert all(str(path) in caplog.text and vs.load_sweep(path).points == 9 for path in kept)


def test_a_build_that_changes_the_base_still_knows_the_study(tmp_path, monkeypatch):
    base, out = tmp_path / "chip.toml", tmp_path / "out.nc"
    for build, noise in (("first", 0.1), ("second", 0.2)):
        monkeypatch.setattr(grids, "build", lambda build=build: build)
        base.write_text(f"chip.neuron.offset.noise = {noise}")
        assert theory(small({"chip.inputs": [2, 3]}, {"chip.base": str(base)}), out).computed == 2


@pytest.mark.parametrize("edited", ["data.csv", "chip.toml"])
def test_files_count_by_content_and_not_by_folder(tmp_path, edited):
    first, second = tmp_path / "first", tmp_path / "second"
    first.mkdir()
    (first / "data.csv").write_text("a,y\n0.1,0.2\n0.3,0.7\n")
    (first / "chip.toml").write_text("[chip]\ninputs = 1\noutputs = 1\nsynapse.leak = 0.3\n")
    (first / "study.toml").write_text(
        'chip.base = "chip.toml"\nlearner.rule = "gradient"\ntask.data = "data.csv"\n'
        'sweep."learner.eta" = [0.1, 0.2]\n'
    )
    theory(vs.load(first / "study.toml"), first / "out.nc")
    shutil.move(first, second)
    assert theory(vs.load(second / "study.toml"), second / "out.nc").computed == 0
    with pytest.raises(vs.InputError, match="is an input"):
        theory(vs.load(second / "study.toml"), second / "data.csv", force=True)
    (second / edited).write_text((second / edited).read_text().replace("0.3", "0.4"))
    with pytest.raises(vs.InputError, match="different study"):
        theory(vs.load(second / "study.toml"), second / "out.nc")


def when_checked(action):
    return lambda activity, fraction: (activity, fraction) == (grids.CHECKING, 1) and action()


def test_data_edited_in_mid_run_is_not_used(tmp_path):
    path, x = tmp_path / "data.npz", np.random.default_rng(0).normal(size=(20, 4))
    np.savez(path, x=x, y=x[:, :3])
    study = small({"learner.eta": [0.01, 0.02]}, {"task.data": path})
    expected = vs.sweep(study)
    edited = vs.sweep(study, progress=when_checked(lambda: np.savez(path, x=x, y=x[:, 1:])))
    xr.testing.assert_identical(edited, expected)
    assert not vs.sweep(study)["residual"].equals(expected["residual"])


def test_a_base_edited_in_mid_run_stops_the_sweep(tmp_path, monkeypatch):
    monkeypatch.setattr(grids, "TABLES_KEPT", 1)
    base = tmp_path / "chip.toml"
    base.write_text("chip.neuron.offset.noise = 0.1")
    study = small({"chip.inputs": [2, 3, 4]}, {"chip.base": str(base)})
    edit = when_checked(lambda: base.write_text("chip.neuron.offset.noise = 0.2"))
    with pytest.raises(vs.InputError, match="changed during the sweep"):
        theory(study, None, progress=edit)


def test_a_file_that_is_not_the_whole_sweep_is_not_taken_for_it(tmp_path):
    out, table = tmp_path / "out.nc", tmp_path / "out.csv"
    theory(grid(), None).isel({"learner.eta": [0]}).to_netcdf(out)
    with pytest.raises(vs.InputError, match="was changed"):
        theory(grid(), out)
    theory(grid(), table)
    lines = table.read_text().splitlines()
    table.write_text("\n".join([lines[0], *reversed(lines[1:])]))
    with pytest.raises(vs.InputError, match="rows were sorted"):
        vs.load_sweep(table)
    for path in (out, table):
        path.write_text("my,notes\n1,2\n")
        with pytest.raises(vs.InputError, match="not a result file"):
            vs.load_sweep(path)
        with pytest.raises(vs.InputError, match="--force"):
            theory(grid(), path)


def test_a_later_format_and_bad_paths_are_refused(tmp_path):
    theory(grid(), None).assign_attrs(format_version=4).to_netcdf(tmp_path / "new.nc")
    with pytest.raises(vs.InputError, match="format version 4"):
        vs.load_sweep(tmp_path / "new.nc")
    with pytest.raises(vs.InputError, match=r"Valid: \.nc"):
        theory(grid(), tmp_path / "out.xlsx")
    with pytest.raises(vs.InputError, match="no folder"):
        theory(grid(), tmp_path / "absent" / "out.nc")
