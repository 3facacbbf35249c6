"""An answer is short, and hides nothing that bears on its verdict."""

import base64
import contextlib
import re
from pathlib import Path

import pytest
import typer.main

import vlsi_sim as vs
from manual.reference import FOLDER
from tests.quoting import on_one_line, run_command
from vlsi_sim.cli.app import app
from vlsi_sim.runs.result import Result

TUTORIAL = Path(__file__).parents[2] / "examples" / "tutorial" / "first_guess.toml"
MOST_LINES = 24
OPTIONS = {
    "tolerance": "--vary chip.neuron.offset.mismatch.width --set learner.sigma=3.7mV",
    "size": "--set learner.sigma=3.7mV",
    "report": "--out review.html",
    "stability": "--effort 0.05",
    "trace": "--steps 20",
    "compare": "--passes 400",
}
NAMED_BY_THE_STUDY = {
    "study",
    "physical",
    "signals",
    "value",
    "values",
    "written",
    "units",
    "coordinates",
    "best",
}
NEEDS_NGSPICE = {"verify"}


def commands(group=None, prefix=""):
    for name, command in (group or typer.main.get_command(app)).commands.items():
        yield prefix + name, command
        if hasattr(command, "commands"):
            yield from commands(command, f"{name} ")


def takes_a_study(command):
    return any(each.metavar == "STUDY" for each in command.params)


def keys_in(value):
    """Every key of a result's JSON, but for those that the study or its chip name."""
    for each in value if isinstance(value, list) else ():
        yield from keys_in(each)
    for key, each in value.items() if isinstance(value, dict) else ():
        yield key
        yield from () if key in NAMED_BY_THE_STUDY else keys_in(each)


def small(**changes):
    chip = vs.Chip(inputs=3, outputs=2)
    study = vs.Study(
        chip=chip, learner=vs.GradientDescent(eta=0.05), run=vs.Run(steps=200, dies=40)
    )
    return study.replace({"spec.error": 10.0} | changes)


@pytest.mark.sampled
@pytest.mark.parametrize(
    "name", [name for name, each in commands() if takes_a_study(each) and name not in NEEDS_NGSPICE]
)
def test_an_answer_about_the_tutorials_study_fits_a_screen(name, tmp_path, monkeypatch):
    """Its keys are also held against the reference here, since each answer takes a while."""
    printed, describe = [], Result.describe
    monkeypatch.setattr(Result, "describe", lambda r, v: printed.append(r) or describe(r, v))
    with contextlib.chdir(tmp_path):
        result = run_command(f"vlsi-sim {name} '{TUTORIAL}' {OPTIONS.get(name, '')}")
    assert result.exit_code in (0, 1), result.stderr
    assert 3 < len(result.stdout.splitlines()) <= MOST_LINES
    explained = set(re.findall(r"`(\w+)`", (FOLDER / "python-results.md").read_text("utf-8")))
    assert set(keys_in(printed[0].to_dict())) <= explained


def test_verbose_adds_to_the_answer_as_python_does():
    brief, whole = (run_command(f"vlsi-sim predict '{TUTORIAL}' {o}") for o in ("", "--verbose"))
    result = vs.predict(vs.load(TUTORIAL))
    assert brief.stdout == f"{result}\n"
    assert whole.stdout == f"{result.describe(verbose=True)}\n"
    assert set(brief.stdout.splitlines()) < set(whole.stdout.splitlines())
    assert ["chip.readout.unit" in each.stdout for each in (brief, whole)] == [False, True]


def test_what_was_left_out_of_a_study_is_shown_and_what_was_given_is_not():
    chosen = vs.Study(chip=vs.Chip(inputs=3, outputs=2), learner=vs.NodePerturbation())
    values = {"learner.eta": 0.01, "learner.sigma": 0.01, "run.steps": 50, "run.dies": 3}
    for ask in (vs.simulate, vs.evaluate):
        texts = str(ask(chosen)), str(ask(chosen.replace(values)))
        for path in values:
            assert [f"\n  {path} " in text for text in texts] == [True, False], path


@pytest.mark.sampled
@pytest.mark.filterwarnings("ignore::vlsi_sim.errors.StudyWarning")
@pytest.mark.parametrize("ask", [vs.simulate, vs.evaluate, vs.die_yield, vs.budget])
def test_nothing_that_bears_on_a_verdict_needs_verbose(ask):
    deep = ask(small(**{"chip.hidden": [2], "run.hold": "1s"}))
    assert "exact arithmetic" in str(deep)
    assert deep.grounds
    for ground in deep.grounds:
        assert ground.message[1:] in on_one_line(str(deep))

    weights = [[[0.3, -0.2, 0.1], [0.1, 0.2, -0.4]]]
    noisy = {"chip.synapse.update.offset.noise": 0.1, "run.program.rounds": 2}
    programmed = str(ask(small(**noisy, **{"run.initial_weights": weights})))
    assert "cells left outside its window" in programmed
    assert re.search(r"assumed +\d+ of the design's", programmed)


@pytest.mark.parametrize(("loss", "is_shown"), [("squared", True), ("cross-entropy", False)])
def test_the_levels_of_classes_are_shown_only_where_they_are_targets(loss, is_shown):
    xor = {"chip.inputs": 2, "task": {"data": "xor", "loss": loss}, "run.dies": 1}
    assert ("classes coded" in str(vs.simulate(small(**xor)))) == is_shown


def test_only_theory_alone_advises_simulating():
    xor = small(**{"chip.inputs": 2, "task.data": "xor", "run.dies": 1})
    assert ["`simulate`" in str(ask(xor)) for ask in (vs.predict, vs.evaluate)] == [True, False]


@pytest.mark.parametrize("name", ["", *dict(commands())])
def test_help_shows_no_type_for_a_flag(name):
    shown = run_command(f"vlsi-sim {name} --help").stdout
    assert "--help" in shown
    assert "<bool>" not in shown


@pytest.mark.parametrize("ask", [vs.simulate, vs.sweep])
def test_a_notebook_shows_the_text_and_the_plot(ask):
    result = ask(small(sweep={"learner.eta": [0.01, 0.05]}))
    shown = result._repr_html_()
    assert str(result).splitlines()[0] in shown
    assert b"<svg" in base64.b64decode(re.search('base64,([^"]*)', shown)[1])


def test_a_sweep_counts_passes_and_its_frame_can_be_queried():
    study = small(**{"spec.error": 1e-3, "learner": {"rule": "node", "eta": 0.03}})
    swept = vs.sweep(study.replace({"sweep": {"run.steps": [100, 140]}}))
    frame = swept.to_frame()
    assert all(name.isidentifier() for name in frame.columns)
    (point,) = frame.query("run_steps == 140 and yield_ > 0").itertuples()
    assert 0 < point.passed == vs.die_yield(study.replace({"run.steps": 140})).passed < 40
    assert point.passes == 2 * 140  # A baseline and a perturbed pass in each step.
    assert len(swept.sel({"run.steps": 100}).to_frame()) == 1


def test_an_eta_that_the_corners_chose_is_not_called_given():
    corners = {"room": {}, "hot": {"chip.readout.offset.noise": 2e-3}}
    changes = {"learner": {"rule": "node"}, "chip.readout.offset.noise": 1e-3}
    study = small(**changes, sweep={"corners": corners})
    text = str(vs.optimal_sigma(study.at_corner("hot")))
    assert "learner.eta" in text
    assert "given" not in text


def test_a_signed_cost_is_not_said_to_fall_by_a_share_of_itself():
    class Bowl(vs.Plant):
        def cost(self, dies, state, outputs):
            return ((outputs - 1) ** 2).sum(axis=1) - 100

    task = vs.Task(plant=Bowl(), test_patterns=1)
    study = small(learner={"rule": "weight"}, task=task, spec={}, run={"steps": 20})
    assert "initial error" not in vs.stability(study).describe(verbose=True)


def test_init_keeps_an_empty_table_that_was_set_and_quotes_the_name(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    made = run_command("vlsi-sim init 'my study.toml' --set chip.backward={}")
    assert "evaluate 'my study.toml'" in made.stderr
    assert vs.load("my study.toml").chip.backward == vs.Backward()


@pytest.mark.parametrize("value", ["9" * 5000, "[" * 3000], ids=["long", "deep"])
def test_a_value_that_toml_cannot_take_is_bad_input(value):
    assert run_command(f"vlsi-sim init --set run.seed={value}").exit_code == 2


def test_a_date_does_not_stop_init_from_printing_json():
    made = run_command("vlsi-sim init --for bench --set cell.netlist=2020-01-01 --json")
    assert '"netlist": "2020-01-01"' in made.stdout
