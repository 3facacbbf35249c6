"""Each start that `init` offers is valid, as are the commands that it suggests, and it passes."""

import re
import tomllib
from pathlib import Path

import pytest
import typer.main
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.quoting import run_command
from vlsi_sim.cli.app import app
from vlsi_sim.reporting.starter import USES, starter
from vlsi_sim.spice.bench import Bench

COMMANDS = typer.main.get_command(app).commands
GILBERT = Path(__file__).parents[2] / "examples" / "gilbert"
MEANT_FOR = {
    None: "evaluate",
    "signoff": "yield",
    "capacitor": "tolerance",
    "sizing": "size",
    "crossbar": "sweep",
    "data": "simulate",
}


@pytest.fixture(autouse=True)
def users_files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("cell.cir").touch()
    Path("models.lib").touch()
    cell = '[chip]\nsynapse.full_scale = "0.2V"\n[sweep.corners]\ntypical = {}\n'
    Path("cell.toml").write_text(cell)


@pytest.mark.parametrize("use", USES)
def test_a_start_is_valid_with_its_comments_off_and_on(use):
    text, tables = starter({}, use)
    header, body = text.split("\n\n", 1)
    kind = Bench if use == "bench" else vs.Study
    assert kind.model_validate(tables) == kind.model_validate(tomllib.loads(text))
    kind.model_validate(tomllib.loads(re.sub(r"(?m)^# ", "", body)))
    suggested = re.findall(r"(?m)^#   vlsi-sim (.*)", header)
    assert suggested
    for name, *arguments in map(str.split, suggested):
        COMMANDS[name].make_context(name, arguments)


@pytest.mark.sampled
@pytest.mark.parametrize("use", [None, *sorted(USES.keys() - {"bench", "netlist"})])
def test_a_start_passes_its_command_without_a_warning(use):
    text, _ = starter({}, use)
    Path("study.toml").write_text(text, "utf-8")
    command = re.search(rf"(?m)^#   (vlsi-sim {MEANT_FOR[use]} .*)", text)[1]
    result = run_command(re.sub(r" --plot \S+", "", command))
    assert result.exit_code == 0, result.output
    assert "warning:" not in result.stderr


def test_the_start_for_data_has_the_dies_to_pass_a_yield():
    assert vs.die_yield(vs.Study.model_validate(starter({}, "data")[1])).decision == "pass"


def test_the_start_for_a_netlist_is_the_study_that_its_tutorial_signs_off():
    assert starter({}, "netlist")[1] == tomllib.loads((GILBERT / "study.toml").read_text("utf-8"))


def test_init_writes_the_chosen_start_with_changes_and_names_the_next_command():
    result = CliRunner().invoke(app, ["init", "a.toml", "--for", "signoff", "--set", "run.dies=7"])
    study = vs.load("a.toml")
    assert (study.run.dies, len(study.sweep.corners)) == (7, 3)
    assert "Next: vlsi-sim optimal-sigma a.toml" in result.output


@pytest.mark.parametrize("arguments", [["--for", "sizng"], ["--for", "data", "--set", "run.x=1"]])
def test_a_bad_start_is_refused_and_nothing_is_written(arguments):
    assert CliRunner().invoke(app, ["init", "a.toml", *arguments]).exit_code == 2
    assert not Path("a.toml").exists()
