import json
import signal
import subprocess
import sys
import tomllib

import pytest
import xarray as xr
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.cli.app import app

STUDY = """
[chip]
inputs = 4
outputs = 3

[chip.readout]
offset = { noise = 1e-3 }

[learner]
rule = "node"
sigma = 0.02

[run]
dies = 20
"""
KEYS = {
    "predict": {"eta", "eta_max", "eta_fastest", "alpha", "residual", "stable", "exact"},
    "simulate": {"residual", "residual_sem", "settled", "diverged", "step", "error", "accuracy"},
    "evaluate": {"predicted", "measured", "agrees"},
    "optimal-sigma": {"sigma", "residual", "method"},
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "study.toml").write_text(STUDY)
    return tmp_path


def run(*arguments):
    return CliRunner().invoke(app, arguments, catch_exceptions=False)


@pytest.mark.parametrize("command", KEYS)
def test_a_command_gives_the_json_of_the_function_of_its_name(command):
    outcome = run(command, "study.toml", "--json", "--set", "learner.sigma=.03")
    document = json.loads(outcome.stdout, parse_constant=pytest.fail)
    assert outcome.exit_code == 0
    assert KEYS[command] | {"study", "seed", "version"} <= document.keys()
    question = getattr(vs, command.replace("-", "_"))
    assert document == question(vs.load("study.toml", {"learner.sigma": 0.03})).to_dict()


@pytest.mark.parametrize("command", ["predict", "simulate", "evaluate"])
@pytest.mark.parametrize(
    ("setting", "status"), [("spec.error=1", 0), ("spec.error=1e-9", 1), ("learner.eta=5", 0)]
)
def test_the_exit_status_is_1_only_for_a_missed_specification(command, setting, status):
    assert run(command, "study.toml", "--set", setting).exit_code == status


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("learner.sigm=1", "Did you mean 'sigma'?"),
        ("chip.readout.offset.noise=-1", "chip.readout.offset.noise = -1"),
        ("learner.sigma=0", "must be above 0"),
        ("learner.sigma=nan", "must be finite"),
        ("chip.stimulus.error=[1, 2]", "shape (4,)"),
        ("chip.inputs=1e9", "GB of memory"),
        ("run.dies=1e12", "GB of memory"),
        ("learner.sigma", "must be PATH=VALUE"),
        ("task.data=absent.csv", "absent.csv"),
    ],
)
def test_bad_input_gets_one_message_and_status_2(setting, words):
    outcome = run("evaluate", "study.toml", "--json", "--set", setting)
    assert (outcome.exit_code, outcome.stdout) == (2, "")
    assert words in outcome.stderr
    assert len(outcome.stderr.splitlines()) == 1


@pytest.mark.parametrize("plot", ["plot.docx", "nowhere/plot.png"])
def test_a_plot_that_cannot_be_saved_is_refused_before_the_run(plot):
    outcome = run("simulate", "study.toml", "--plot", plot, "--set", "run.steps=1e14")
    assert outcome.exit_code == 2
    assert plot in outcome.stderr


def test_warnings_go_to_standard_error():
    outcome = run("predict", "study.toml", "--json", "--set", "learner.rule=gradient")
    assert "warning: chip.readout.offset has no effect under rule 'gradient'" in outcome.stderr
    assert json.loads(outcome.stdout)["residual"] == 0


def test_simulate_saves_its_data_and_overwrites_only_when_told():
    assert run("simulate", "study.toml", "--out", "run.nc").exit_code == 0
    assert run("simulate", "study.toml", "--out", "run.nc", "--set", "run.dies=3").exit_code == 2
    assert xr.load_dataset("run.nc").sizes["die"] == 20
    run("simulate", "study.toml", "--out", "run.nc", "--set", "run.dies=3", "--force")
    assert xr.load_dataset("run.nc").sizes["die"] == 3


@pytest.mark.parametrize("name", ["new.toml", "new.json"])
def test_init_writes_a_study_with_its_changes(name):
    assert run("init", name, "--set", "chip.inputs=7").exit_code == 0
    assert vs.load(name).chip.inputs == 7
    assert run("init", name).exit_code == 2
    assert vs.load(name).chip.inputs == 7


def test_every_commented_line_of_the_starter_is_valid():
    header, body = run("init").stdout.split("\n\n", 1)
    switched_on = "\n".join(line.removeprefix("# ") for line in body.splitlines())
    assert vs.Study.model_validate(tomllib.loads(switched_on)).chip.hidden
    assert all(line.startswith("#") for line in header.splitlines())


def test_predict_loads_no_heavy_library():
    heavy = {"numba", "scipy", "matplotlib", "xarray", "pandas", "jinja2", "sklearn", "dask"}
    heavy |= {"torch", "onnx"}
    code = (
        "import sys; from vlsi_sim.cli.app import app; "
        "app(['predict', 'study.toml'], standalone_mode=False); print(*sys.modules)"
    )
    printed = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout
    assert "Stable" in printed
    assert heavy.isdisjoint(printed.split())


@pytest.mark.slow
def test_ctrl_c_ends_a_run_that_would_never_finish():
    command = [
        sys.executable,
        "-m",
        "vlsi_sim",
        "simulate",
        "study.toml",
        "--set",
        "run.steps=1e14",
    ]
    with subprocess.Popen(
        command,
        stderr=subprocess.PIPE,
        text=True,
        # A suite that a shell runs in the background would pass on that it ignores Ctrl-C.
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        try:
            next(line for line in process.stderr if line.startswith("Training"))
            process.send_signal(signal.SIGINT)
            assert process.wait(60) == 130
            assert process.stderr.read() == "Interrupted.\n"
        finally:
            process.kill()
