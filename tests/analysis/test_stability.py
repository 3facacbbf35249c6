"""The measured η bound, against values worked out by hand, by brute force and by plain runs."""

import json
import math

import numpy as np
import pytest
from typer.testing import CliRunner

from tests.theory.studies import study_of
from tests.theory.test_reference import CASES
from vlsi_sim import InputError, Study, predict, simulate
from vlsi_sim.analysis.stability import stability
from vlsi_sim.analysis.stability.interval import Measurement
from vlsi_sim.analysis.stability.population import Growth, Population
from vlsi_sim.analysis.stability.settling import (
    BURN_IN,
    ROUNDS,
    TWIN,
    GenerationPace,
    Rounds,
    settle,
)
from vlsi_sim.analysis.stability.structure import nonlinearity
from vlsi_sim.cli.app import app
from vlsi_sim.fabrication import Wafer
from vlsi_sim.support.statistics import allowance, mean_of

NODE = study_of("node", 3, 4, sigma=0.01)
SECOND_STIMULUS = NODE.replace({"chip.stimulus.baseline_error.noise": 0.01, "run.steps": 500})
EXTENSIONS = "vlsi_sim.analysis.stability.sharing.MOST_EXTENSIONS"
"""Fewer save time, and a run that is cut short must be just as honest."""


def sheared(f):
    """The mean update is I + a·f·11ᵀ, whose slowest rate, 1 + 2f, is small."""
    means = {"chip.stimulus.error.mean": 0.5, "chip.eligibility.input.mean": f}
    return study_of("gradient", 3, 4).replace(means)


def quickly(study, effort=0.02, **options):
    return stability(study, effort=effort, **({"threads": 1} | options))


def assert_finds(result, exact, within=0.2):
    """Three times the interval's reach is seven standard errors or more, and must be narrow."""
    below, above = result.eta_max - result.low, result.high - result.eta_max
    assert result.eta_max - 3 * below <= exact <= result.eta_max + 3 * above
    assert 0 < above < within * exact


@pytest.mark.parametrize(
    ("kind", "tensors", "k"),
    [
        (("gradient", "serial", "gaussian"), {}, 1),
        (("node", "parallel", "gaussian"), {"g": {"noise": 0.2}}, 3 + 2 + 3 * 4),
        (("weight", "parallel", "binary"), {"d": {"noise": 100.0}}, 12),
    ],
)
def test_it_finds_the_closed_form_bound(kind, tensors, k):
    result = quickly(study_of(kind, 3, 4, **tensors))
    assert_finds(result, 2 / (k * 6))
    assert result.predicted == pytest.approx(2 / (k * 6))
    assert result.measures == "mean-error bound"


def test_it_finds_the_bound_with_every_tensor_on():
    case = next(case for case in CASES if set(case["tensors"]) >= set("abdefg"))
    assert_finds(quickly(Study.model_validate(case["study"]), 0.05), case["eta_max"])


def test_the_least_stable_row_sets_the_bound_and_not_the_average():
    study = study_of("gradient", 3, 4).replace(
        {"chip.synapse.update.gain": [[1] * 4] * 2 + [[2] * 4]}
    )
    result = quickly(study)
    assert_finds(result, 2 / (2 * 6), within=0.1)
    assert result.predicted == pytest.approx(2 / (2 * 6))


def test_a_strong_input_is_not_lost_among_nearly_dead_ones():
    powers = np.array([100, 1, 1e-2, 1e-4])
    result = quickly(study_of("gradient", 2, 4).replace({"task.input_std": powers**0.5}), 0.1)
    # The variances obey P ← P − 2ηΛP + η²(2Λ²P + λλᵀP).
    scatter = 2 * np.diag(powers) + np.outer(np.ones(4), powers)
    assert_finds(result, 2 / np.linalg.eigvals(scatter).real.max())


def test_a_slowly_turning_population_does_not_overstate_the_bound(monkeypatch):
    """The quadratic of each η has its root near that η here, so plain iteration stops at 0.048."""
    monkeypatch.setattr(EXTENSIONS, 1)
    exact = 0.035869  # By Gauss–Hermite quadrature of the second-moment recursion.
    result = quickly(sheared(-0.48), 0.02)
    assert result.predicted == pytest.approx(exact, rel=1e-4)
    assert result.low < exact < 1.3 * result.high
    assert not result.eta_max > 1.25 * exact


def test_the_secant_finds_a_bound_that_the_quadratic_only_creeps_toward():
    def run_round(eta):
        return [[Growth(0, 0.03 + 0.9 * (at - 0.03), 1) for at in (eta, TWIN * eta)]] * 8

    counted = settle(run_round, 0.2).only(slice(BURN_IN, None))
    assert counted.stiffness == pytest.approx(0.1)
    assert [counted.bound, *counted.etas] == pytest.approx([0.03] * (1 + len(counted.etas)))


@pytest.mark.parametrize("trend", [0, -0.003, 0.003])
def test_a_trend_that_all_populations_share_is_inconclusive(trend):
    growths = np.zeros((8, ROUNDS, 2, 3))
    growths[..., 2] = 1
    growths[..., 1] = (1 + trend * np.arange(-16, 8))[:, None]
    found = Measurement(sheared(0), Rounds(growths, np.ones(ROUNDS)), GenerationPace(1, 1, 1), 100)
    eta_max, low, high = found.interval()
    assert found.is_settled == (low > 0) == (not math.isnan(eta_max)) == (not trend)
    assert math.isinf(high) == (trend > 0)


def test_a_chip_that_is_barely_unstable_at_every_eta_gets_no_bound(monkeypatch):
    monkeypatch.setattr(EXTENSIONS, 0)
    result = quickly(sheared(-0.51), 0.05)
    assert result.low == result.predicted == 0
    assert not result.eta_max > 0
    assert not result.per_die["eta_max"][0] > 0
    assert math.isnan(result.eta_max) == str(result).startswith("Inconclusive")


def test_a_passing_swell_is_not_taken_for_a_chip_with_no_stable_eta(monkeypatch):
    """The mean update I + f·aᵀ has the rates 1 and 0.04, so a small η is stable."""
    monkeypatch.setattr(EXTENSIONS, 0)
    a, f = [2, 0, 0, 0], [-0.48, 2, 0, 0]
    result = quickly(sheared(f).replace({"chip.stimulus.error.mean": a}))
    assert result.low < result.predicted < result.high


def test_weak_inputs_count_in_full_toward_the_growth():
    """With b and g the root differs by direction, so no direction may be held down."""
    means = {"chip.perturbation.error.mean": 0.005, "chip.eligibility.perturbation.mean": 0.005}
    changes = means | {"task.input_std": [1, 0.3, 0.1, 0.01]}
    study = study_of("weight", 3, 4, sigma=0.01).replace(changes)
    exact = predict(study).eta_max
    assert exact == pytest.approx(0.06321, rel=1e-3)
    still = study.replace({"task.teacher_std": 0, "learner.eta": exact})
    population = Population(still, 0, 0, 1024, np.zeros(1, np.int64))
    population.evolve(exact, 1, 300)
    growths = [population.evolve(exact, 1, 60) for _ in range(12)]
    change = mean_of(np.array([each.at(exact) / each.movement(exact) for each in growths]))
    assert abs(change.value) < allowance(12) * change.sem


def test_leak_raises_the_bound():
    result = quickly(study_of("gradient", 3, 4).replace({"chip.synapse.leak": 0.3}))
    assert_finds(result, np.roots([6, -2, 1 - 1 / 0.7**2]).max(), within=0.1)


@pytest.mark.slow
def test_with_mismatch_it_is_the_least_over_the_dies_that_it_names():
    mismatch = {"mismatch": 0.5, "lognormal": True}
    study = NODE.replace({"chip.readout.gain": mismatch})
    result = quickly(study, 0.17)
    gains = Wafer(study, range(result.dies_measured)).static("readout.gain")
    assert result.dies_measured == len(result.per_die["eta_max"]) == 4
    assert_finds(result, 2 / 30 / gains.max())
    assert not result.covers_all_dies
    assert "first 4 dies of 100" in " ".join(str(result).split())


def test_mismatch_that_only_moves_the_fixed_point_leaves_one_bound():
    result = quickly(NODE.replace({"chip.readout.offset.mismatch": 0.1}))
    assert result.covers_all_dies
    assert_finds(result, 2 / 30)


@pytest.mark.parametrize("changes", [{"chip.readout.gain": -1}, {"learner.rule": "hebbian"}])
def test_a_chip_with_no_stable_eta_is_an_answer(changes):
    result = quickly(NODE.replace(changes))
    assert result.eta_max == result.low == result.high == 0
    assert str(result).startswith("No η is stable")


def test_one_cell_that_slowly_learns_the_wrong_way_is_noticed(monkeypatch):
    monkeypatch.setattr(EXTENSIONS, 0)
    gains = [[1, 1, 1, -0.05], [1] * 4, [1] * 4]
    result = quickly(NODE.replace({"chip.synapse.update.gain": gains}), 0.05)
    assert result.low == 0
    assert not result.eta_max > 0
    assert str(result).startswith(("No η is stable", "Inconclusive"))


def test_the_measurement_does_not_depend_on_theory_threads_or_eta(monkeypatch):
    first = quickly(NODE)
    monkeypatch.setattr("vlsi_sim.theory.Theory.eta_max", 123.0)
    second = quickly(NODE.replace({"learner.eta": 5.0}), threads=3)
    assert (second.eta_max, second.low, second.high) == (first.eta_max, first.low, first.high)
    assert (second.predicted, second.agrees) == (123.0, False)
    assert "ABOVE" in str(second)


@pytest.mark.parametrize(
    "changes",
    [
        {"chip.hidden": [2]},
        {"chip.neuron.activation": "tanh"},
        {"chip.synapse.range": 2},
        {"chip.readout.range": 1},
        {"chip.synapse.gain.noise": 0.1},
        {"chip.synapse.update.asymmetry": 0.1},
        {"learner.baseline": "running"},
    ],
)
def test_a_step_that_is_not_linear_has_no_mean_error_bound(changes):
    assert nonlinearity(NODE.replace(changes))


def test_at_the_learning_limit_a_tenth_of_fresh_dies_fail(tmp_path):
    result = quickly(SECOND_STIMULUS, effort=4)
    fresh = {"learner.eta": result.eta_max, "run.dies": 1000, "run.seed": result.seed + 1}
    run = simulate(SECOND_STIMULUS.replace(fresh))
    failed = 1 - np.mean(run.die_residuals < 0.8 * run.trained.errors[:, 0])
    sem = math.sqrt(0.1 * 0.9 * (1 / result.dies_measured + 1 / 1000))
    assert failed == pytest.approx(0.1, abs=4 * sem)
    assert result.low < result.eta_max < result.high
    assert (result.measures, result.predicted, result.agrees) == ("learning limit", None, None)
    assert "different stimuli" in " ".join(str(result).split())
    result.plot(tmp_path / "limit.png")


def test_a_learning_limit_may_be_zero_or_out_of_reach():
    bounded = NODE.replace({"chip.synapse.range": 3, "run.steps": 100})
    assert quickly(bounded.replace({"chip.readout.gain": 0})).eta_max == 0
    perceptron = study_of("perceptron", 1, 3).replace({"chip.neuron.activation": "step"})
    assert quickly(perceptron.replace({"run.initial_std": 0})).to_dict()["eta_max"] is None


def test_an_interruption_stops_it():
    def interrupt(activity, fraction):
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        stability(study_of("weight", 25, 20), effort=1000, progress=interrupt)


@pytest.mark.parametrize("effort", [0, math.nan, 1e9, "high"])
def test_a_bad_effort_is_refused(effort):
    with pytest.raises(InputError, match=r"effort = .*from 0.01 to 1000"):
        stability(NODE, effort=effort)


def test_the_command_gives_json_and_a_plot(tmp_path):
    NODE.save(study := tmp_path / "study.toml")
    options = ["--json", "--effort", "0.02", "--set", "chip.inputs=2", "--plot"]
    run = CliRunner().invoke(app, ["stability", str(study), *options, str(tmp_path / "a.png")])
    answer = json.loads(run.stdout)
    assert run.exit_code == 0
    assert answer["low"] < answer["eta_max"] < answer["high"]
    assert answer["predicted"] == pytest.approx(2 / 20)
    assert (tmp_path / "a.png").stat().st_size


def test_a_limit_on_eta_that_is_unknown_at_one_corner_is_unknown(monkeypatch):
    limit = "vlsi_sim.analysis.stability.learning_limit"
    monkeypatch.setattr(f"{limit}.affordable_steps", lambda *_: 20)
    monkeypatch.setattr(f"{limit}.horizon", lambda _: 10**6)  # So every run is cut short.
    study = Study(
        chip={"inputs": 2, "outputs": 1, "neuron": {"activation": "tanh"}},
        learner={"rule": "gradient"},
        sweep={"corners": {"room": {}, "hot": {"chip.synapse.update.gain": -1}}},
    )
    assert quickly(study).low > 0
    moved = study.replace({"run.conditions": [[0, "room"], [50, "hot"]]})
    assert np.isnan(quickly(moved).eta_max)
