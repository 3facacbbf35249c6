"""Real interruptions of the real command, each followed by the same command."""

import errno
import json
import signal
import subprocess
import sys
import threading
import time
from unittest.mock import Mock

import pytest
import xarray as xr
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.sweeping.studies import TOML, grid, small
from vlsi_sim.analysis.sweeping import grid as grids
from vlsi_sim.analysis.sweeping import scheduling
from vlsi_sim.cli.app import app

posix = pytest.mark.skipif(sys.platform == "win32", reason="sends POSIX signals")
SLOW = ["--set", "run.steps=100000", "--set", "sweep.learner.eta=[0.005, 0.01, 0.02]"]


def records(out):
    journal = out.with_name(f"{out.name}.partial")
    return journal.read_bytes().count(b"]") if journal.exists() else 0


def interrupt_after(monkeypatch, study, out, count, **options):
    calls, real = iter(range(count)), scheduling.record_of

    def record_of(*arguments):
        if next(calls, None) is None:
            raise KeyboardInterrupt
        return real(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(scheduling, "record_of", record_of)
        with pytest.raises(KeyboardInterrupt):
            vs.sweep(study, out=out, threads=1, **options)


@posix
@pytest.mark.slow
def test_ctrl_c_then_kill_9_then_the_same_command(tmp_path):
    study, out = tmp_path / "study.toml", tmp_path / "out.nc"
    study.write_text(TOML)
    command = ["sweep", str(study), *SLOW, "--threads", "1", "--json", "--out"]
    assert CliRunner().invoke(app, [*command, str(tmp_path / "whole.nc")]).exit_code == 0
    for stop, status in ((signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)):
        before = records(out)
        with subprocess.Popen(
            [sys.executable, "-m", "vlsi_sim", *command, str(out)],
            stderr=subprocess.PIPE,
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            while records(out) == before and process.poll() is None:
                time.sleep(0.002)
            process.send_signal(signal.SIGSTOP)
            rival = CliRunner().invoke(app, [*command, str(out), "--force"])
            process.send_signal(stop)
            process.send_signal(signal.SIGCONT)
            assert b"Traceback" not in process.communicate()[1]
        assert process.returncode == status
        assert rival.exit_code == 2
        assert "another sweep is writing it" in rival.stderr
        assert not out.exists()
    kept = records(out)
    answer = json.loads(CliRunner().invoke(app, [*command, str(out)]).stdout)
    assert 2 <= kept < 9
    assert (answer["points"], answer["computed"]) == (9, 9 - kept)
    xr.testing.assert_identical(vs.load_sweep(out), vs.load_sweep(tmp_path / "whole.nc"))
    assert records(out) == 0


@pytest.mark.sampled
@pytest.mark.parametrize(
    ("damage", "lost"),
    [
        (lambda kept: kept[:-1], 1),
        (lambda kept: kept[:-100] + bytes(4096), 1),
        (lambda kept: kept.replace(b" [1, 0.0", b" [1, 0.9"), 1),
        (lambda kept: kept[:30], 4),
    ],
    ids=["torn", "zero-filled", "changed", "torn heading"],
)
def test_a_damaged_record_is_computed_again(tmp_path, monkeypatch, damage, lost):
    out, journal = tmp_path / "out.csv", tmp_path / "out.csv.partial"
    interrupt_after(monkeypatch, grid(), out, 4)
    journal.write_bytes(damage(journal.read_bytes()))
    interrupt_after(monkeypatch, grid(), out, 2)
    result = vs.sweep(grid(), out=out)
    assert result.computed == 9 - 4 + lost - 2
    xr.testing.assert_identical(result, vs.sweep(grid()))


def test_unfinished_points_of_another_study_are_not_mixed_in(tmp_path, monkeypatch):
    out, other = tmp_path / "out.nc", grid().replace({"run.seed": 4})
    interrupt_after(monkeypatch, grid(), out, 4)
    with pytest.raises(vs.InputError, match="unfinished"):
        vs.load_sweep(out)
    with pytest.raises(vs.InputError, match="unfinished sweep of a different study"):
        vs.sweep(other, out=out)
    assert records(out) == 4
    xr.testing.assert_identical(vs.sweep(other, out=out, force=True), vs.sweep(other))


def test_unfinished_points_of_another_build_are_set_aside(tmp_path, monkeypatch, caplog):
    out, journal = tmp_path / "out.nc", tmp_path / "out.nc.partial"
    interrupt_after(monkeypatch, grid(), out, 4)
    old = journal.read_bytes()
    monkeypatch.setattr(grids, "build", lambda: "0.2.0+other")
    with pytest.raises(vs.InputError, match="--force"):
        vs.sweep(grid().replace({"run.seed": 4}), out=out)
    interrupt_after(monkeypatch, grid(), out, 2)
    assert vs.sweep(grid(), out=out).computed == 9 - 2
    (kept,) = set(tmp_path.iterdir()) - {out}
    assert kept.read_bytes() == old
    assert str(kept) in caplog.text


def test_an_unfinished_sweep_resumes_in_another_folder(tmp_path, monkeypatch):
    def study_in(folder):
        return small({"learner.eta": [0.01, 0.02]}, {"chip.base": folder / "chip.toml"})

    (first := tmp_path / "first").mkdir()
    (first / "chip.toml").write_text("chip.neuron.offset.noise = 0.1")
    interrupt_after(monkeypatch, study_in(first), first / "out.nc", 1)
    second = first.rename(tmp_path / "second")
    assert vs.sweep(study_in(second), out=second / "out.nc").computed == 1


@posix
@pytest.mark.parametrize("code", [errno.ENOLCK, errno.ENOSYS])
def test_a_file_system_without_locks_serves(tmp_path, monkeypatch, code):
    monkeypatch.setattr("fcntl.flock", Mock(side_effect=OSError(code, "No locks")))
    assert vs.sweep(grid(), out=tmp_path / "out.nc", theory_only=True).computed == 9
    assert list(tmp_path.iterdir()) == [tmp_path / "out.nc"]


def test_a_forced_sweep_resumes_too_and_spares_the_old_file_until_it_ends(tmp_path, monkeypatch):
    out = tmp_path / "out.nc"
    out.write_text("old")
    interrupt_after(monkeypatch, grid(), out, 4, force=True)
    assert out.read_text() == "old"
    assert vs.sweep(grid(), out=out, force=True).computed == 5


def test_a_second_sweep_in_the_same_process_is_refused(tmp_path):
    out, refusals = tmp_path / "out.nc", []

    def rival(activity, fraction):
        if activity == scheduling.SWEEPING and not refusals:
            with pytest.raises(vs.InputError, match="another sweep") as refusal:
                vs.sweep(grid(), out=out)
            refusals.append(refusal)

    assert vs.sweep(grid(), out=out, progress=rival).computed == 9
    assert refusals


def test_an_interrupt_stops_the_points_under_way():
    def interrupt(activity, fraction):
        if activity == scheduling.SWEEPING:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        vs.sweep(small({"learner.eta": [0.01, 0.02]}, {"run.steps": 10**10}), progress=interrupt)
    for thread in threading.enumerate():
        if thread.name.startswith("sweep"):
            thread.join(60)
            assert not thread.is_alive()
