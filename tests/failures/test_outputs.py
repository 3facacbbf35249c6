"""A failure loses nothing, and is told apart from a missed specification."""

import errno
import os

import numpy as np
import pytest

import vlsi_sim as vs
from vlsi_sim.analysis import prediction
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


@pytest.mark.sampled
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

    run(f"{SWEEP} --out a.nc", 1)
    with open("a.nc", "r+b") as file:  # noqa: PTH123
        fcntl.flock(file, fcntl.LOCK_EX)  # So that HDF5 could not have one.
        assert vs.load_sweep("a.nc").points == 2
        run(f"{SWEEP} --out a.nc --force", 1)


@pytest.fixture
def study_of_files(tmp_path):
    """A study, and the files that it reads at first or second hand."""
    files = {
        "base.toml": "[chip]\nsynapse.gain.mismatch = 0.05",
        "cell.toml": 'chip.base = "base.toml"',
        "hot.toml": "[chip]",
        "offsets.csv": "0.1,0.2\n",
        "data.csv": "a,b,y\n1,0,0.3\n0,1,0.5\n1,1,0.8\n",
        "other.csv": "a,b,y\n1,0,0.4\n0,1,0.5\n1,1,0.8\n",
        "study.toml": """
            chip.base = "cell.toml"
            chip.inputs = 2
            chip.outputs = 1
            chip.driver.offset.mean = "offsets.csv"
            learner = { rule = "gradient", eta = 0.1 }
            task = { data = "data.csv", test_fraction = 0 }
            run = { steps = 12, dies = 2, initial_weights = "net.npz" }
            spec.error = 1
            sweep."task.data" = ["data.csv", "other.csv"]
            sweep.corners.hot."chip.base" = "hot.toml"
        """,
    }
    for name, text in files.items():
        (tmp_path / name).write_text(text)
    np.savez(tmp_path / "net.npz", **{"fc.weight": np.ones((1, 2))})
    return vs.load(tmp_path / "study.toml").replace({"run.seed": 1}), sorted(tmp_path.iterdir())


def assert_spares(save, ending, inputs):
    """Through a link, since a saver may insist on its own ending."""
    for path in inputs:
        before, link = path.read_bytes(), path.with_name(f"link{ending}")
        link.symlink_to(path)
        with pytest.raises(vs.InputError, match="is an input"):
            save(link)
        assert path.read_bytes() == before
        link.unlink()


@posix
def test_no_saver_in_python_replaces_an_input(study_of_files, tmp_path):
    study, inputs = study_of_files
    result, trace = vs.simulate(study), vs.trace(study)
    swept = vs.sweep(study, theory_only=True)
    savers = [
        (result.save_weights, ".npz"),
        (result.plot, ".png"),
        (swept.plot, ".png"),
        (lambda path: result.save(path, force=True), ".nc"),
        (lambda path: trace.save(path, force=True), ".csv"),
        (lambda path: vs.report(study, path, force=True), ".html"),
        (lambda path: vs.sweep(study, out=path, force=True), ".csv"),
    ]
    for save, ending in savers:
        assert_spares(save, ending, inputs)
    own = tmp_path / "study.toml"
    assert_spares(result.study.save, ".toml", set(inputs) - {own})
    study.save(own)
    assert vs.load(own).run.seed == 1


@posix
def test_a_study_that_python_built_spares_its_files_too(study_of_files, tmp_path):
    chip = vs.Chip(base=tmp_path / "cell.toml", inputs=2, outputs=1)
    task = vs.Task(data=tmp_path / "data.csv")
    study = vs.Study(chip=chip, learner=vs.GradientDescent(), task=task)
    assert_spares(
        study.save, ".toml", [tmp_path / n for n in ("base.toml", "cell.toml", "data.csv")]
    )


@posix
def test_a_fit_spares_its_measurements_and_may_replace_a_file_that_others_read(tmp_path):
    samples, cell = tmp_path / "samples.csv", tmp_path / "cell.toml"
    np.savetxt(samples, np.random.default_rng(0).normal(1, 0.1, 50), header="gain", comments="")
    fit = vs.fit_samples(samples, into="synapse.gain")
    assert_spares(lambda path: fit.save(path, force=True), ".toml", [samples])
    assert_spares(fit.plot, ".png", [samples])
    fit.save(cell)
    vs.Chip(base=cell, inputs=1, outputs=1)
    fit.save(cell, force=True)


@posix
def test_the_draft_of_a_private_file_is_private(tmp_path, monkeypatch):
    file, modes = tmp_path / "private", []
    file.touch(0o600)
    monkeypatch.setattr(os, "fsync", lambda draft: modes.append(os.fstat(draft).st_mode & 0o777))
    write_output(file, "secret")
    assert modes == [0o600]


@pytest.mark.parametrize(
    "outputs", ["--out p.png --plot ./p.png", "--out w.npz --weights w.npz --force"]
)
def test_two_outputs_cannot_share_a_file(outputs, run, cases):
    before = contents(cases)
    assert "Name two files" in run(f"simulate {STUDY} {outputs}", 2).stderr
    assert contents(cases) == before


def test_a_file_that_a_constructor_read_is_an_input(tmp_path):
    teacher, gains = tmp_path / "teacher.npz", tmp_path / "gains.csv"
    np.savez(teacher, **{"fc.weight": np.ones((2, 3))})
    gains.write_text("1,1.1,1\n0.9,1,1\n")
    plain = vs.Study(chip=vs.Chip(inputs=3, outputs=2), learner=vs.GradientDescent())
    synapse = vs.Synapse(gain=vs.Variation(mean=gains))
    task = vs.Task(teacher_weights=teacher)
    chip = vs.Chip(inputs=3, outputs=2, layers=[{"synapse": synapse}])
    built = vs.Study(chip=chip, learner=plain.learner, task=task)
    changed = plain.replace({"task": task, "chip.synapse": synapse})
    for study in (built, built.replace({"task.input_std": 0.5}), changed):
        for path in (teacher, gains):
            before = path.read_bytes()
            with pytest.raises(vs.InputError):
                study.save(path)
            assert path.read_bytes() == before
    plain.save(gains)
