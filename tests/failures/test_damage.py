"""A result file that was damaged is refused, or still gives just what was written."""

import shutil
from contextlib import suppress
from pathlib import Path

import h5py
import numpy as np
import pandas as pd
import pytest
import xarray as xr

import vlsi_sim as vs

OLDER = Path(__file__).parent / "damaged"
NAMES = ["simulation.nc", "sweep.nc", "sweep.csv", "trace.nc", "trace.csv"]


@pytest.fixture(scope="module")
def whole(tmp_path_factory):
    folder, study = tmp_path_factory.mktemp("whole"), vs.load(OLDER / "damaged_sweep.toml")
    vs.simulate(study).save(folder / "simulation.nc")
    for ending in ("nc", "csv"):
        vs.sweep(study, out=folder / f"sweep.{ending}")
        vs.trace(study).save(folder / f"trace.{ending}")
    return folder


def damaged(content, rng):
    """A flipped bit, another digit, zeros, noise, a cut, a gap or a repeat, anywhere."""
    start, size = rng.integers(len(content)), 2 ** rng.integers(13)
    head, tail = content[:start], content[start:]
    digit = next((k for k, byte in enumerate(tail) if byte in b"012345678"), 0)
    return [
        head + bytes([tail[0] ^ 1 << rng.integers(8)]) + tail[1:],
        head + tail[:digit] + b"9" + tail[digit + 1 :],
        head + bytes(len(tail[:size])) + tail[size:],
        head + rng.bytes(len(tail[:size])) + tail[size:],
        head,
        head + tail[size:],
        head + tail[:size] + tail,
    ][rng.integers(7)]


@pytest.mark.sampled
@pytest.mark.parametrize("name", NAMES)
def test_each_of_200_damaged_copies_is_refused_or_loads_equal(name, whole, tmp_path, monkeypatch):
    content, expected = (whole / name).read_bytes(), vs.load_result(whole / name)
    copy, rng, parse, parsed = tmp_path / name, np.random.default_rng(0), xr.load_dataset, set()

    def watched(file, **options):
        parsed.add(file.getvalue())
        return parse(file, **options)

    monkeypatch.setattr(xr, "load_dataset", watched)
    for _ in range(200):
        copy.write_bytes(damaged(content, rng))
        try:
            loaded = vs.load_result(copy)
        except vs.InputError:
            continue
        xr.testing.assert_identical(loaded, expected)
    # HDF5, which alone could take long, never saw damage.
    assert all(content.startswith(each) for each in parsed)


@pytest.mark.parametrize("name", ["net.npz", "net.safetensors"])
def test_damaged_weights_are_refused_or_load_equal_too(name, tmp_path):
    study = vs.load(OLDER / "damaged_sweep.toml", {"chip.bias": True, "sweep": {}})
    path, rng, result = tmp_path / name, np.random.default_rng(0), vs.simulate(study)
    result.save_weights(path)
    content, run = path.read_bytes(), vs.Run(initial_weights=path)
    for _ in range(500):
        path.write_bytes(damaged(content, rng))
        with suppress(vs.InputError):
            loaded = run.self_contained().initial_weights
            np.testing.assert_equal(loaded.tensors, result.state_dict())


@pytest.mark.parametrize("name", ["simulation.nc", "sweep.nc", "trace.nc"])
def test_other_programs_open_a_file_and_may_save_it_unchanged(name, whole, tmp_path):
    data, copy = xr.load_dataset(whole / name), tmp_path / name
    with h5py.File(whole / name) as file:
        # An older h5netcdf stores the text so that h5py gives bytes.
        assert np.asarray(file.attrs["study"], str).item() == data.attrs["study"]
    data.to_netcdf(copy)
    xr.testing.assert_identical(vs.load_result(copy), vs.load_result(whole / name))
    data.assign_attrs(study=data.attrs["study"].replace("0.01", "0.04")).to_netcdf(copy)
    with pytest.raises(vs.InputError, match="checksum"):
        vs.load_result(copy)


@pytest.mark.parametrize("name", ["sweep.csv", "trace.csv"])
def test_a_table_may_be_saved_again_but_not_rounded(name, whole, tmp_path):
    table, copy = pd.read_csv(whole / name, dtype=str, keep_default_na=False), tmp_path / name
    table.to_csv(copy, index=False, lineterminator="\r\n", encoding="utf-8-sig")
    xr.testing.assert_identical(vs.load_result(copy), vs.load_result(whole / name))
    pd.read_csv(whole / name).to_csv(copy, index=False, float_format="%.15g")
    with pytest.raises(vs.InputError, match="rounded"):
        vs.load_result(copy)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "edit",
    [
        lambda data: data.assign(residual=data["residual"] / 2),
        lambda data: data.assign(outcome=xr.full_like(data["outcome"], "pass")),
        lambda data: data.assign(every_corner_yield=xr.ones_like(data["every_corner_yield"])),
        lambda data: data.assign_coords(corner=["b", "a"]),
        lambda data: data.assign_attrs(findings="[]"),
        lambda data: data.assign_attrs(format_version=1),
    ],
)
def test_the_checksum_covers_the_verdict(edit, whole, tmp_path):
    edit(xr.load_dataset(whole / "sweep.nc")).to_netcdf(tmp_path / "edited.nc")
    with pytest.raises(vs.InputError, match="checksum"):
        vs.load_sweep(tmp_path / "edited.nc")


@pytest.mark.sampled
@pytest.mark.parametrize(
    "name", ["hangs.nc", "runtime_error.nc", "study_cut.nc", "corner_value.csv"]
)
def test_a_damaged_older_file_is_refused_and_kept_until_it_is_forced(name, run, cases):
    shutil.copytree(OLDER, cases, dirs_exist_ok=True)
    out = Path(f"damaged_{name}")
    with pytest.raises(vs.InputError, match="is damaged"):
        vs.load_sweep(out)
    assert "is damaged" in run(f"sweep damaged_sweep.toml --out {out}", 2).stderr
    assert out.read_bytes() == (OLDER / out).read_bytes()
    run(f"sweep damaged_sweep.toml --out {out} --force", 1)
    assert vs.load_sweep(out).study == vs.load_sweep("damaged_good.nc").study
