"""A failure loses nothing, and is told apart from a missed specification."""

import errno
import os

import pandas as pd
import pytest

import vlsi_sim as vs
from vlsi_sim.analysis.evaluation import prediction
from vlsi_sim.support.outputs import write_output

STUDY = "capacitor_leak.toml --set run.steps=20 --set spec.error=1"
SWEEP = f"sweep {STUDY} --set sweep.learner.eta=[0.01,0.02] --theory-only"
posix = pytest.mark.skipif(os.name != "posix", reason="needs links, modes and locks")


def failing(error):
    def fail(*_, **__):
        raise error

    return fail


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.suffix != ".partial"}


@pytest.mark.parametrize(
    "line",
    [
        f"simulate {STUDY} --force --out old.nc",
        f"report {STUDY} --force --out old.html",
        f"simulate {STUDY} --plot old.svg",
        f"{SWEEP} --force --out old.nc",
        f"{SWEEP} --force --out old.csv",
        "init --force old.toml",
    ],
)
def test_a_full_disk_leaves_the_old_file_whole(line, run, cases, monkeypatch):
    (cases / line.split()[-1]).write_text("precious")
    before = contents(cases)
    monkeypatch.setattr(os, "fsync", failing(OSError(errno.ENOSPC, "No space left on device")))
    assert "No space left on device. Free some space" in run(line, 3).stderr
    assert contents(cases) == before


@posix
@pytest.mark.parametrize("out", ["capacitor_leak.toml", "link.nc", "chip.toml", "data.csv"])
@pytest.mark.parametrize("command", ["simulate", "report"])
def test_no_input_is_overwritten(command, out, run, cases):
    (cases / "link.nc").symlink_to("capacitor_leak.toml")
    (cases / "chip.toml").write_text("[chip]")
    (cases / "data.csv").write_text("1,2,3,4,5,6,7\n2,1,5,3,3,1,2\n0,4,1,1,2,8,1\n")
    before, inputs = contents(cases), "--set chip.base=chip.toml --set task.data=data.csv"
    assert "is an input" in run(f"{command} {STUDY} {inputs} --out {out} --force", 2).stderr
    assert contents(cases) == before


@pytest.mark.parametrize("out", ["chip.toml", "data.csv"])
def test_a_report_from_python_overwrites_no_input(out, cases):
    (cases / "chip.toml").write_text("[chip]")
    (cases / "data.csv").write_text("1,2,3,4,5,6,7\n2,1,5,3,3,1,2\n0,4,1,1,2,8,1\n")
    study = vs.load("capacitor_leak.toml", {"chip.base": "chip.toml", "task.data": "data.csv"})
    with pytest.raises(vs.InputError, match="is an input"):
        vs.report(study, out, force=True)


@posix
def test_a_file_keeps_its_mode_and_its_links(tmp_path):
    file, link = tmp_path / ("n" * 250), tmp_path / "link"
    file.touch(0o600)
    link.symlink_to(file)
    write_output(link, "new")
    assert (file.read_text(), file.stat().st_mode & 0o777, link.is_symlink()) == (
        "new",
        0o600,
        True,
    )


@pytest.mark.parametrize(
    ("error", "words"),
    [(KeyError("x"), "itself failed (KeyError"), (MemoryError(), "out of memory. Lower")],
)
def test_a_fault_of_the_program_is_one_line_and_status_3(error, words, run, monkeypatch):
    monkeypatch.setattr(prediction, "predict", failing(error))
    (line,) = run(f"predict {STUDY}", 3).stderr.splitlines()
    assert words in line


@posix
def test_a_sweep_opens_without_the_lock_of_hdf5(run):
    import fcntl

    run(f"{SWEEP} --out a.nc")
    with open("a.nc", "r+b") as file:  # noqa: PTH123
        fcntl.flock(file, fcntl.LOCK_EX)  # So that HDF5 could not have one.
        assert vs.load_sweep("a.nc").points == 2
        run(f"{SWEEP} --out a.nc --force")


@pytest.mark.parametrize("name", ["a.nc", "a.csv"])
def test_a_changed_number_fails_the_checksum(name, run):
    run(f"{SWEEP} --out {name}")
    stored = vs.load_sweep(name)
    assert "checksum" not in stored.attrs["warnings"]
    if name == "a.nc":
        stored["residual"][0] = 1e-9
        stored.to_netcdf(name, engine="h5netcdf")
    else:
        table = pd.read_csv(name, dtype=str)
        table.loc[0, "residual"] = "1e-9"
        table.to_csv(name, index=False)
    with pytest.warns(vs.StudyWarning, match="checksum fails"):
        assert "checksum fails" in vs.load_sweep(name).to_json()
