"""The paper's results at reduced size, against formulas written out here."""

import dataclasses
import json
import math
from functools import cache

import numpy as np
import pytest
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.analysis.paper import contents, errata
from vlsi_sim.analysis.paper.conclusions import all_hold
from vlsi_sim.analysis.paper.rows import MeasuredValue, paired_ratio, ratio
from vlsi_sim.cli.app import app

SEED = 0
M, N = 6, 8
SMALL = {"chip.outputs": M, "chip.inputs": N}
TINY = {"chip.outputs": 2, "chip.inputs": 3, "run.dies": 3, "run.steps": 40}
REDUCED = {
    "figure-2": SMALL | {"run.dies": 60},
    "scaling": SMALL | {"run.dies": 100},
    "equal-rates": SMALL | {"run.dies": 60},
    "serial": SMALL | {"run.dies": 40},
    "offset": SMALL | {"run.dies": 30},
    "eligibility": {"chip.outputs": 4, "chip.inputs": 6, "run.dies": 30},
    "errata": {"run.dies": 200},
    "figure-3": {"run.dies": 24, "run.steps": 10_000},
}


@cache
def reduced(name):
    return vs.reproduce(name, REDUCED[name] | {"run.seed": SEED})


def row(result, name):
    return next(each for each in result.table if each.name == name)


def assert_measures(found, expected):
    """The exact column is the formula, and the dies would have rejected half as much again."""
    assert found.exact == pytest.approx(expected, rel=1e-9)
    assert abs(found.measured - expected) <= found.margin < expected / 2


def command(*arguments):
    return CliRunner().invoke(app, ["reproduce", *arguments])


def sets(changes):
    return [part for path, value in changes.items() for part in ("--set", f"{path}={value}")]


def test_every_reproduction_is_tested():
    assert [each["name"] for each in contents().reproductions] == list(REDUCED)


@pytest.mark.sampled
@pytest.mark.parametrize("name", REDUCED)
def test_no_claim_is_refuted_and_the_result_presents_itself(name, tmp_path):
    result = reduced(name)
    assert result.holds is not False, result
    assert all(claim.statement[:40] in str(result) for claim in result.claims)
    document = json.loads(result.to_json())
    assert (document["seed"], document["version"]) == (SEED, vs.__version__)
    assert {study["run"]["dies"] for study in document["studies"].values()} == {
        REDUCED[name]["run.dies"]
    }
    if name in ("figure-2", "scaling", "errata"):  # One of each kind of figure.
        assert result.plot(tmp_path / "figure.svg").axes


def test_figure_2():
    result = reduced("figure-2")
    for rule, k in {"gradient": 1, "node": M + 2, "weight": M * N + 2}.items():
        assert result.studies[rule].learner.eta == pytest.approx(1 / (k * (N + 2)))
        assert_measures(row(result, f"{rule}: decay per step"), 1 / (k * (N + 2)))
    assert_measures(row(result, "node: residual"), 1e-6 * M * N * (M + 4) / (8 * (N + 2)))
    assert [claim.holds for claim in result.claims[1:]] == [True] * 3


def test_scaling_is_one_to_m_to_mn():
    result = reduced("scaling")
    assert_measures(row(result, "node, 12×8: times slower than gradient"), 12 + 2)
    assert_measures(row(result, "weight, 6×16: times slower than gradient"), 6 * 16 + 2)
    assert_measures(row(result, "weight: power of D + 2 in the slowdown"), 1)


def test_equal_rates():
    result = reduced("equal-rates")
    eta = 0.02 / ((M * N + 2) * (N + 2))
    assert_measures(row(result, "weight, small η: decay per step"), 2 * eta * 0.99)
    assert [claim.holds for claim in result.claims[1:]] == [True] * 3


def test_serial_against_parallel():
    result = reduced("serial")
    assert_measures(row(result, "node, serial at equal σ: speed over parallel"), (M + 2) / (3 * M))
    assert_measures(row(result, "node, serial at equal σ: residual over parallel"), 5 / (M + 4))
    power = result.studies["weight, serial at equal power"].learner.sigma ** 2
    assert power == pytest.approx(M * N * 1e-6)


def test_offset_finds_the_best_sigma_from_the_dies():
    result = reduced("offset")
    factors = {"node": (M + 2) * (M + 4), "weight": (M + 2) * (N + 2) * (M * N + 4)}
    for rule, factor in factors.items():
        assert_measures(row(result, f"{rule}: best σ"), (4e-6 / factor) ** 0.25)
    assert [claim.holds for claim in result.claims[1:]] == [True] * 2


def test_eligibility_trades_speed_for_residual():
    result = reduced("eligibility")
    assert_measures(row(result, "node, σ = g/2: decay per step"), 1 / ((4 + 2 + 4 * 4) * (6 + 2)))
    assert [claim.holds for claim in result.claims[1:]] == [True] * 3


def test_errata_reject_the_printed_values():
    result = reduced("errata")
    printed_over_exact = {
        "weight, 2×3": 216 / 200,
        "weight, 25×20": 303_024 / 299_376,
        "serial node, 2×3": 2,
        "serial weight, 2×3": 2,
        "node with d, 2×3": (24 + 16) / (24 + 16 + 20),
        "weight with g, 2×3": 432 / 1920 * 1.8 / (2 - 36 * 0.2 / 70),
    }
    for label, factor in printed_over_exact.items():
        found = row(result, f"{label}: residual")
        assert found.printed / found.exact == pytest.approx(factor)
        assert abs(found.measured - found.exact) <= found.margin
        assert abs(factor - 1) < 0.1 or found.near(found.printed) is False
    assert [claim.holds for claim in result.claims[1:3]] == [True, True]


def test_an_erratum_is_refuted_by_dies_that_side_with_the_paper():
    runs = dict(reduced("errata").runs)
    honest = runs[errata.SERIAL_NODE]
    louder = vs.simulate(honest.study.replace({"learner.sigma": math.sqrt(2) * 1e-3}))
    runs[errata.SERIAL_NODE] = dataclasses.replace(honest, measured=louder)
    assert errata.conclusions(runs).claims[1].holds is False


def test_figure_3():
    result = reduced("figure-3")
    study = result.studies["node, η = 0.04"]
    assert (study.chip.weight_shapes, study.task.test_patterns) == ([(10, 10)] * 2, 100)
    for label, run in result.runs.items():
        fails = label in ("weight, η = 0.004", "node, η = 0.04", "weight, η = 0.04")
        assert (run.measured.residual > run.measured.initial_error / 2) == fails
    # The run at the smallest η is cut short here, while its error is still falling.
    assert [result.claims[index].holds for index in (0, 2, 3)] == [None, True, True]
    assert 1 < row(result, "widest gap of weight and gradient").measured < 1.25


@pytest.mark.parametrize(
    ("name", "changes", "statement"),
    [
        ("serial", {"learner.distribution": "binary"}, "Serial learning has a third"),
        ("figure-2", {"task.label_noise": 0.1}, "Gradient descent leaves no residual"),
        ("scaling", {"learner.distribution": "binary"}, "Node perturbation is M times"),
    ],
)
def test_a_claim_fails_on_a_chip_that_it_is_not_true_of(name, changes, statement):
    result = vs.reproduce(name, {"chip.outputs": 3, "chip.inputs": 6, "run.dies": 100} | changes)
    assert next(c for c in result.claims if c.statement.startswith(statement)).holds is False
    assert result.claims[0].holds is not False
    assert str(result).startswith("NOT reproduced")


@pytest.mark.parametrize("name", REDUCED)
def test_one_die_and_a_few_steps_confirm_nothing(name):
    result = vs.reproduce(name, {"run.dies": 1, "run.steps": 3})
    assert result.holds is not True
    assert "nan" not in result.describe(verbose=True)
    assert json.loads(result.to_json())["holds"] is not True


def test_a_reference_chip_is_not_passed_off_as_exact():
    result = vs.reproduce("figure-2", TINY | {"chip.synapse.stuck": 0.1})
    assert all(math.isnan(each.exact) for each in result.table)
    assert result.claims[0].holds is None
    assert "no exact theory" in result.claims[0].evidence


def test_a_carried_study_repeats_its_run_on_any_threads():
    result = vs.reproduce("serial", TINY | {"run.seed": 5}, threads=2)
    for label, study in result.studies.items():
        assert np.array_equal(
            vs.simulate(study, threads=1).error, result.runs[label].measured.error
        )
    assert result.seed == 5


def test_progress_rises_once_over_all_studies():
    seen = []
    vs.reproduce("figure-2", TINY, progress=lambda *report: seen.append(report))
    fractions = [fraction for activity, fraction in seen if activity == "Reproducing figure-2"]
    assert fractions == sorted(fractions)
    assert fractions.count(1) == 1 < len(fractions)


@pytest.mark.parametrize("spelling", ["figure2", "fig2", "Fig. 2", "FIGURE_2"])
def test_obvious_spellings(spelling):
    assert vs.reproduce(spelling, TINY).name == "figure-2"


def test_a_change_without_effect_is_warned_about():
    with pytest.warns(vs.StudyWarning, match="learner.decay has no effect"):
        assert vs.reproduce("figure-2", TINY | {"learner.decay": 0.1}).warnings


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["eratta"], "Did you mean 'errata'?"),
        (["figure-2", "--set", "learner.eta=0.1"], "'figure-2' sets this itself"),
        (["figure-3", "--set", "learner={rule='node'}"], "sets this itself"),
        (["offset", "--set", "learner.sigma=0.1"], "sets this itself"),
        (["serial", "--set", "learner.schedule=serial"], "sets this itself"),
        (["errata", "--set", "chip.inputs=9"], "sets this itself"),
        (["scaling", "--set", "spec.error=1"], "does not read [spec]"),
        (["scaling", "--set", "run.dise=1"], "Did you mean 'dies'?"),
        (["scaling", "--set", "chip.neuron.activation=tanh"], "takes its η from theory"),
        (["figure-2", "--set", "chip.inputs=2000"], "too long to start unasked"),
        (["offset", "--set", "chip.readout.offset=0"], "finds none"),
        (["eligibility", "--set", "chip.eligibility.perturbation=0"], "must not be 0"),
        (["--plot", "figure.png"], "need a NAME"),
    ],
)
def test_refusals(arguments, message):
    outcome = command(*arguments)
    assert outcome.exit_code == 2
    assert message in outcome.stderr


def test_the_command_lists_answers_and_plots(tmp_path):
    assert all(name in command().stdout for name in REDUCED)
    assert len(json.loads(command("--json").stdout)["reproductions"]) == len(REDUCED)
    outcome = command("fig2", *sets(TINY), "--json", "--plot", str(tmp_path / "figure.png"))
    assert outcome.exit_code == 0
    assert json.loads(outcome.stdout) == vs.reproduce("figure-2", TINY).to_dict()
    assert (tmp_path / "figure.png").stat().st_size


def test_judgements_stay_open_within_the_margin():
    value = MeasuredValue(name="", measured=1.0, sem=0.02, margin=0.08)
    assert (value.near(1.05), value.near(1.1)) == (True, False)
    assert (value.below(1.1), value.below(1.05), value.below(0.9)) == (True, None, False)
    assert MeasuredValue(name="", measured=1.0, sem=0.2, margin=0.8).near(1.0) is None
    assert ratio("", value, value).sem == pytest.approx(0.02 * math.sqrt(2))
    assert [all_hold(each) for each in ([True], [True, None], [None, False])] == [True, None, False]


def test_a_paired_ratio_has_the_scatter_of_repeated_samples():
    rng = np.random.default_rng(SEED)
    bottoms = rng.uniform(1, 3, (1000, 50))
    tops = 2 * bottoms + rng.normal(0, 0.3, bottoms.shape)
    rows = [paired_ratio("", top, bottom) for top, bottom in zip(tops, bottoms, strict=True)]
    scatter = np.std([each.measured for each in rows])
    assert np.mean([each.sem for each in rows]) == pytest.approx(scatter, rel=4.5 / math.sqrt(2000))


def test_the_rules_of_figure_3_are_measured_on_the_same_test_inputs():
    """With η too small to move a weight, any gap between curves would be the inputs' doing."""
    study = reduced("figure-3").studies["node, η = 0.0002"]
    still = study.replace({"learner.eta": 1e-30, "run.steps": 64_000, "run.dies": 2})
    node, gradient = (
        vs.simulate(still.replace({"learner.rule": rule})) for rule in ("node", "gradient")
    )
    assert list(gradient.error) == pytest.approx(list(node.error), rel=1e-12)
