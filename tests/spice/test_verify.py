"""The netlist in the loop, and models that are wrong on purpose."""

import json

import numpy as np
import pytest
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.cli.app import app
from vlsi_sim.spice.populations import cells_needed, compare

PATH = "chip.synapse.surface"


def verified(study, folder, **options):
    return vs.verify(study, folder / "bench.toml", state_cost=lambda text: None, **options)


def test_the_right_model_agrees_at_its_corner_and_the_cost_comes_first(study, folder):
    said = []
    result = vs.verify(
        study,
        folder / "bench.toml",
        corner="hot 3.0V",
        state_cost=said.append,
        progress=lambda activity, fraction: said.append(activity),
    )
    assert result.agrees
    assert 0 < result.weight_difference < 1e-4
    assert result.netlist_residual == pytest.approx(result.residual, rel=1e-3)
    assert said[0].startswith(f"Verifying 2 dies of 8 cells over 20 steps takes {result.passes} ")
    assert np.ptp(result.pairs[0].weights[1], axis=0).min() > 0
    assert not np.allclose(result.pairs[0].cells[0], result.pairs[1].cells[0])


def test_layers_a_bias_and_another_rule_agree(study, folder):
    changes = {"chip.hidden": [2], "chip.bias": True, "learner": {"rule": "gradient", "eta": 0.1}}
    result = verified(study.replace(changes | {"run.steps": 5}), folder, dies=1)
    assert result.agrees
    assert sum(map(len, result.pairs[0].cells)) == 16


def test_a_model_from_another_temperature_fails(study, folder):
    arguments = [str(folder / "study.toml"), "--bench", str(folder / "bench.toml"), "--json"]
    arguments += ["--set", "corners.typical.temperature=85°C", "--set", "run.steps=2"]
    result = CliRunner().invoke(app, ["verify", *arguments])
    printed = json.loads(result.stdout)
    assert (result.exit_code, printed["agrees"], printed["pairs_match"]) == (1, False, True)
    assert printed["mean"]["cells"] / printed["mean"]["samples"] == pytest.approx(300 / 358, 0.03)


@pytest.mark.parametrize("factor", [1.3, 1 / 1.3])
def test_a_mismatch_that_is_a_little_off_fails(study, folder, factor):
    result = verified(study.replace({f"{PATH}.mismatch": factor, "run.steps": 1}), folder, dies=1)
    assert (result.decision, result.meets_spec, result.pairs_match) == ("fail", None, True)
    assert result.mismatch_ratio.value == pytest.approx(1 / factor, rel=1e-3)


def test_a_file_from_other_random_numbers_is_compared_with_fresh_cells(study, folder):
    short, other = study.replace({"run.steps": 1}), {"cell.seed": 1}
    result = verified(short, folder, dies=1, changes=other)
    assert result.cells >= cells_needed(60)
    assert result.decision != "fail"
    assert result.mismatch_ratio.value == pytest.approx(1, abs=4 * (1 / 240 + 1 / 1000) ** 0.5)
    wider = verified(short, folder, dies=1, changes=other | {"cell.parameters.spread": 0.04})
    assert wider.decision == "fail"


def test_too_few_samples_leave_it_undecided_until_the_file_is_made_again(study, folder):
    few = {"cell.samples": 4}
    cell = vs.characterise(folder / "bench.toml", changes=few)
    short = study.replace({PATH: cell.surface, "sweep": {}, "run.steps": 1})
    assert verified(short, folder, dies=1, changes={"cell.seed": 1}).decision == "undecided"
    assert verified(short, folder, dies=1, changes=few).agrees


@pytest.mark.parametrize(
    "offset",
    [{"mean": 0.2}, {"mismatch": 0.3}, {"mismatch": 0.3, "noise": 0.1}, {"noise": 0.3}],
    ids=str,
)
def test_input_offsets_are_kept(study, folder, offset):
    plain = study.replace({"run.steps": 4, "chip.hidden": [2], "chip.bias": True, "run.dies": 1})
    result = verified(plain.replace({"chip.synapse.input_offset": offset}), folder)
    assert result.agrees
    assert np.abs(result.pairs[0].weights - verified(plain, folder).pairs[0].weights).max() > 0.01


def test_the_netlist_has_the_error_that_a_simulation_of_its_offsets_gives(study, folder):
    changes = {"chip.synapse.input_offset.mismatch": 0.5, "run.steps": 4, "run.dies": 1}
    changes |= {"task.teacher_std": 0, "task.input_std": 0.01, "learner.eta": 1e-6}
    offset = study.replace(changes | {"run.initial_std": 1.0})
    assert verified(offset, folder).netlist_residual == pytest.approx(
        vs.simulate(offset).residual, rel=0.3
    )


def test_too_low_a_degree_fails_in_the_pairs(study, folder):
    flat = vs.characterise(folder / "bench.toml", degree=1)
    result = verified(study.replace({PATH: flat.surface, "sweep": {}}), folder)
    assert result.cells_match
    assert not result.pairs_match


def test_cells_of_one_population_hardly_ever_fail_even_with_heavy_tails():
    rng = np.random.default_rng(0)
    scores = [
        max(each.score for each in compare(*np.split(rng.laplace(size=(232, 4, 4)), [32]))[1:3])
        for _ in range(100)
    ]
    # 32 tests at four standard errors fail 0.2% of trials, and three of 100 once in a thousand.
    assert np.sum(np.array(scores) > 4) <= 2
    assert np.median(scores) > 1.5


def share_that_passes(samples, ratio, draw):
    """Of 200 trials, with cells that differ in their gain alone, which is the hardest case."""
    rng, gain = np.random.default_rng(0), np.array([[0, 0], [0, 0.02]])

    def passes():
        cells = ratio * getattr(rng, draw)(size=(cells_needed(samples), 1, 1)) * gain
        return compare(cells, getattr(rng, draw)(size=(samples, 1, 1)) * gain).ratio.is_near_one

    return np.mean([passes() for _ in range(200)])


@pytest.mark.parametrize(
    ("samples", "draw"), [(20, "normal"), (100, "normal"), (1000, "normal"), (200, "laplace")]
)
@pytest.mark.parametrize("ratio", [1.3, 1 / 1.3])
def test_fresh_cells_tell_a_wrong_mismatch_in_nine_seeds_of_ten(samples, draw, ratio):
    assert share_that_passes(samples, ratio, draw) <= 0.1


@pytest.mark.parametrize(("samples", "least"), [(100, 0.8), (200, 0.97), (1000, 0.97)])
def test_fresh_cells_are_enough_to_pass_a_right_mismatch(samples, least):
    assert share_that_passes(samples, 1, "normal") >= least


@pytest.mark.parametrize(
    ("changes", "options", "words"),
    [
        ({PATH: None}, {}, "has no synapse.surface"),
        ({f"{PATH}.output_scale": None}, {}, "output_scale: is needed"),
        ({"chip.inputs": 5000}, {}, "at most 2,000"),
        ({}, {"corner": "cold"}, "no corner 'cold'"),
    ],
)
def test_what_cannot_be_verified_is_refused(study, folder, changes, options, words):
    with pytest.raises(vs.InputError, match=words):
        verified(study.replace(changes), folder, **options)
