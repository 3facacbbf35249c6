"""Designs that must not pass, each against the answer that its model gives."""

import json
from pathlib import Path

import numpy as np
import pytest
from scipy import optimize, stats
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.signoff.chips import found
from vlsi_sim.cli.app import app

CASES = Path(__file__).parent / "cases"
SPREAD = "chip.neuron.offset.mismatch"
JUDGING = ["predict", "simulate", "evaluate", "tune", "optimal-sigma", "budget", "yield"]


def case(name, changes=None):
    return vs.load(CASES / f"{name}.toml", changes)


def run(command, name, *options):
    result = CliRunner().invoke(app, [command, str(CASES / f"{name}.toml"), "--json", *options])
    return result.exit_code, json.loads(result.stdout) if result.stdout else result.stderr


def holds(result, chance):
    return stats.binomtest(result.passed, result.dies, chance).pvalue > 1e-5


def at_both_corners(spread):
    """The offset must stay within the limit when shifted either way."""
    return 2 * stats.norm.cdf((0.025 - 0.011) / spread) - 1


def test_a_die_must_pass_at_every_corner():
    chip = case("corners_apart", {"run.dies": 2000})
    counted = vs.die_yield(chip, 0.9)
    assert holds(counted, at_both_corners(0.01))
    assert all(each["fraction"] > 0.89 for each in counted.corners)
    swept = vs.sweep(chip)
    assert swept["every_corner_yield"].to_numpy().tolist() == [counted.fraction] * 2
    assert counted.decision == vs.evaluate(chip).decision == swept.decision == "fail"


def test_a_tolerance_holds_at_all_corners_together_and_leads_with_the_safe_value():
    result = vs.tolerance(case("corners_apart", {"run.dies": 1000}), SPREAD)
    edge = optimize.brentq(lambda spread: at_both_corners(spread) - 0.9, 1e-3, 1)
    assert result.value == pytest.approx(edge, rel=4 / np.sqrt(1000))
    assert result.written == result.study.chip.neuron.offset.mismatch == result.safe < result.value
    text = str(result)
    assert text.index(f"{result.safe:.4g}") < text.index(f"{result.value:.4g}")
    fresh = vs.fabricate(result.fresh.measured.study, range(1000, 2000))
    assert result.fresh.worst_dies[0] == 1000 + np.abs(fresh.drawn["chip.neuron.offset"]).argmax()


def test_unstated_weights_are_judged_as_the_worse():
    status, answer = run("yield", "frozen", "--yield", "0.95", "--set", "run.steps=2000")
    assert (status, answer["weights"]) == (1, "frozen")
    assert answer["fraction"] == answer["frozen_fraction"] < answer["learning_fraction"]
    assert "spec.weights" in [each["path"] for each in answer["findings"]]
    stated = ("--set", "spec.weights=learning", "--set", "run.steps=8000")
    assert run("yield", "frozen", "--yield", "0.95", *stated)[0] == 0


@pytest.mark.parametrize("question", [vs.die_yield, vs.simulate, vs.evaluate])
def test_dies_that_are_running_away_fail(question):
    result = question(case("running_away"))
    assert (result.decision, found(result, "running-away")) == ("fail", True)


def test_theory_does_not_pass_an_error_on_its_way_beyond_the_limit():
    predicted = vs.predict(case("running_away"))
    assert predicted.final_error < 0.001 < predicted.residual
    assert (predicted.decision, found(predicted, "heading-over")) == ("undecided", True)


@pytest.mark.parametrize("question", [vs.die_yield, vs.evaluate, vs.rare_failures])
def test_a_drift_that_noise_hides_in_the_run_is_no_pass(question):
    # The weights settle 1 from the teacher's, which adds 1 to the error.
    changes = {"chip.neuron.offset.mean": 0.3, "spec.error": 0.06, "run.steps": 100}
    result = question(case("running_away", changes))
    assert [each.code for each in result.grounds if each.bearing != "note"] == ["heading-over"]
    assert question(case("running_away", changes | {"spec.error": 1.1})).decision == "pass"


def test_without_theory_a_drift_under_a_large_bias_shows_in_the_weights():
    changes = {"chip.neuron.offset": {"mean": 0.3, "flicker": 1e-6}, "spec.error": 0.048}
    counted = vs.die_yield(case("running_away", changes))
    assert (counted.fraction, counted.decision) == (1, "undecided")
    assert found(counted, "still-rising")
    assert vs.die_yield(case("running_away", changes | {"run.steps": 20_000})).fraction == 0


@pytest.mark.parametrize(
    "command",
    [
        ("yield", "--set", "spec.rms=0.0005"),
        ("yield",),
        ("simulate",),
        ("sweep", "--set", "sweep.run.seed=[0, 1]"),
    ],
)
def test_a_poor_yield_fails_though_no_target_is_given(command):
    status, answer = run(command[0], "poor_yield", *command[1:])
    assert (status, answer["decision"]) == (1, "fail")
    assert {"code", "path", "corner", "message"} == set(answer["findings"][0])


def test_a_report_fails_a_poor_yield_and_theory_does_not_pass_it(tmp_path):
    assert run("report", "poor_yield", "--out", str(tmp_path / "r.html"))[0] == 1
    assert vs.predict(case("poor_yield")).decision == "undecided"


@pytest.mark.parametrize("command", JUDGING)
def test_a_good_design_passes_every_command_with_no_warning(command):
    options = ["--set", "spec.error=0.002", "--set", "run.steps=1000", "--set", "run.dies=40"]
    status, answer = run(command, "frozen", *options)
    assert (status, answer["decision"], answer["warnings"]) == (0, "pass", [])


def test_a_missed_mean_is_undecided_while_enough_dies_may_pass():
    # One die in twenty has a stuck cell, which lifts the mean far above the limit.
    chip = case("poor_yield", {SPREAD: 0, "chip.synapse": {"range": 2, "stuck": 0.05}})
    decisions = [question(chip).decision for question in (vs.simulate, vs.evaluate, vs.die_yield)]
    assert decisions == ["undecided", "undecided", "pass"]


@pytest.mark.parametrize("question", [vs.die_yield, vs.rare_failures, vs.report])
@pytest.mark.parametrize(
    "changes",
    [
        {"chip.neuron.offset": 0.01},
        {"chip.layers.0.neuron.offset": 0.01},
        {"chip.neuron.offset": 0.01, "chip.layers.0.neuron.gain": 1.1},
        {"sweep.corners.hot": {"chip.neuron.offset": 0.01}},
    ],
)
def test_sign_off_refuses_an_offset_that_is_one_bare_number(question, changes):
    with pytest.raises(vs.InputError, match="is a mean"):
        question(case("poor_yield").replace(changes), progress=pytest.fail)


def test_elsewhere_a_bare_offset_is_a_note_and_a_stated_mean_is_none():
    chip = case("poor_yield").replace({"chip.neuron.offset": 0.01})
    noted = vs.simulate(chip)
    assert (noted.decision, found(noted, "bare-mean")) == ("pass", True)
    assert vs.die_yield(chip.replace({"chip.neuron.offset": {"mean": 0.01}})).fraction == 1


def test_sign_off_refuses_a_comparator_with_a_full_scale():
    assert run("yield", "comparator")[0] == 2
    stated = {"chip.readout.full_scale": None, "chip.readout.unit": "0.5V"}
    assert vs.die_yield(case("comparator").replace(stated)).decision == "fail"


def test_one_corner_keeps_the_eta_of_all():
    chip = case("corner_eta")
    whole = vs.die_yield(chip)
    slow = chip.at_corner("slow")
    alone = vs.die_yield(slow)
    assert (alone.eta, alone.fraction) == (whole.eta, whole.by_corner["slow"].fraction)
    assert alone.fraction < 0.3
    assert vs.simulate(slow.replace({"run.dies": 2})).eta == vs.predict(slow).eta == whole.eta
    swept = vs.sweep(chip.replace({"spec": {}, "run.dies": 2}))
    assert swept["eta"].to_numpy().tolist() == [whole.eta] * 2


def test_theory_that_is_not_exact_fills_no_key_and_decides_nothing():
    status, answer = run("predict", "reference")
    assert (status, answer["decision"], answer["meets_spec"]) == (1, "undecided", None)
    assert [answer[key] for key in answer["reference"]] == [None] * len(answer["reference"])
    assert (answer["reference"]["residual"], answer["reference"]["stable"]) == (0, True)


def test_a_cost_beside_a_yield_is_that_of_the_whole_run():
    changes = {"chip.cost.step_time": "1us", "spec.error": 0.01, "run.dies": 4, "run.steps": 1000}
    chip = case("frozen", changes)
    assert vs.simulate(chip).cost.steps < 500
    swept = vs.sweep(chip.replace({"sweep.run.seed": [0]}))
    assert vs.report(chip).cost.time == swept["time"].item() == pytest.approx(1e-3)
    annealed = chip.replace({"learner.anneal.eta": [[0, 1], [1000, 0.5]]})
    assert vs.simulate(annealed).cost.steps == 1000


def test_a_tolerance_of_what_every_corner_overrides_is_refused():
    corners = {name: {"chip.layers.0.neuron.offset.mismatch": 0.001} for name in ("cold", "hot")}
    with pytest.raises(vs.InputError, match="overrides"):
        vs.tolerance(case("poor_yield", {"sweep.corners": corners}), SPREAD, progress=pytest.fail)


def test_a_tolerance_stops_at_once_where_the_ideal_part_fails_too():
    array = {"conductance": ["1uS", "100uS"], "wire_resistance": 1.0}
    chip = case("poor_yield", {"chip.array": array, "chip.synapse.range": 2, "run.dies": 100})
    result = vs.tolerance(chip, "chip.array.wire_resistance")
    assert (result.decision, max(each.value for each in result.trials)) == ("fail", 1.0)
    assert len(result.trials) <= 4


def test_a_part_that_helps_is_given_an_interval():
    # The array's offset cancels the neuron's, so none at all is as bad as too much.
    cancelling = {SPREAD: 0.002, "chip.neuron.offset.mean": -0.02, "run.dies": 100}
    path = "chip.neuron.output_offset.mean"
    result = vs.tolerance(case("poor_yield", cancelling | {path: 0.02}), path)
    assert 0.02 - 0.0105 < result.other_safe < 0.02 < result.safe < 0.02 + 0.0105
    assert result.decision == "pass"


def test_a_yield_passes_what_a_tolerance_hands_out_though_the_dies_are_noisy():
    brief = {"run.steps": 400, "spec.weights": "learning", "spec.error": 0.001}
    result = vs.tolerance(case("frozen", brief), "chip.readout.offset.noise")
    assert result.fresh.count.blurred
    assert result.decision == vs.die_yield(result.study).decision == "pass"


def test_a_sweeps_worst_corner_is_never_one_that_passes_beside_one_that_does_not():
    corners = {"wide": {SPREAD: 0.005}, "held": {SPREAD: 0.001, "run.hold": 1}}
    swept = vs.sweep(case("poor_yield", {"sweep.corners": corners}))
    assert swept["outcome"].to_numpy().tolist() == ["pass", "undecided"]
    assert swept["yield"].sel(corner="wide") < swept["yield"].sel(corner="held")
    assert (swept.worst_corner, swept.at_worst_corner().decision) == ("held", "undecided")
    assert swept.isel(corner=[]).meets_spec is None


def test_a_report_does_not_warn_of_its_own_brief_search_for_sigma():
    changes = {"chip.inputs": 8, "chip.outputs": 4, "chip.driver.offset.mismatch": 0.007}
    changes |= {"learner.eta": 0.004, "run.steps": 2000, "run.dies": 40, "spec.error": 1}
    review = vs.report(case("frozen", changes))
    assert review.optimal_sigma.dies_solved < 40
    assert not found(review, "few-dies-solved")


@pytest.mark.parametrize(("sized_for", "target"), [(0.99, 0.99), (0.5, 0.9)])
def test_a_design_is_held_to_the_yield_that_it_is_sized_for(sized_for, target):
    study = vs.Study(
        chip={"inputs": 2, "outputs": 1, "neuron": {"offset": {"mismatch": 1e-3}}},
        learner={"rule": "gradient", "eta": 0.1},
        run={"steps": 200, "dies": 100},
        spec={"error": 0.01},
        size={"target_yield": sized_for},
    )
    counted = vs.die_yield(study)
    assert (counted.fraction, counted.target_yield) == (1, target)
    assert counted.decision == ("undecided" if target > 0.9 else "pass")
    assert vs.report(study).decision == counted.decision
    assert vs.tolerance(study, "chip.neuron.offset.mismatch").target_yield == target
    assert vs.die_yield(study, 0.9).decision == "pass"
