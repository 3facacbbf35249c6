"""`tune`, and `optimal-sigma` by simulation, against exact theory and on awkward landscapes."""

import dataclasses
import json
import math

import numpy as np
import pytest
from scipy.optimize import minimize
from typer.testing import CliRunner

import vlsi_sim as vs
from tests.studies import study
from vlsi_sim.cli.app import app
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.search import tuning as search
from vlsi_sim.search.nested import clear_of_cliffs
from vlsi_sim.search.trials import TrialResult
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import allowance

STEPS = 800
NOISY = {"chip.readout.offset.noise": 1e-3, "run.steps": STEPS, "run.dies": 32}
BRIEF = {"run.steps": 300, "run.dies": 2}
NEVER_REACHED = {"chip.driver.range": 1e6}
"""Takes the exact theory away, and changes nothing."""
SEEDS = [0, *(pytest.param(seed, marks=pytest.mark.slow) for seed in (1, 2))]
RESOLUTION = 0.02
"""What grid points 7.5% apart can cost at the bottom of these valleys."""


def predicted(base, eta, sigma):
    """The exact mean error over the last quarter of the run."""
    prediction = vs.predict(base.replace({"learner.eta": eta, "learner.sigma": sigma}))
    return prediction.curve(np.linspace(0.75 * STEPS, STEPS, 49)[1:]).mean()


def least_predicted(base):
    def log_error(logs):
        return math.log(predicted(base, *np.exp(logs)))

    start = np.log([vs.predict(base).eta_fastest / 3, 0.02])
    return math.exp(minimize(log_error, start, method="Nelder-Mead", tol=1e-3).fun)


def assert_same_error(result, expected, sem=0.0):
    limit = allowance(result.confirmed.dies) * math.hypot(result.residual_sem, sem)
    assert abs(result.residual - expected) < limit + RESOLUTION * expected


@pytest.mark.parametrize(
    "changes",
    [
        {"learner.eta": 1e6, "learner.sigma": 1e-12},
        {"learner.rule": "weight", "learner.eta": 1e-15, "learner.sigma": 1e4},
        {"learner.rule": "gradient", "task.label_noise": 0.1},
    ],
    ids=["node", "weight", "gradient"],
)
def test_it_finds_the_optimum_of_exact_theory_from_far_away(changes):
    base = study(NOISY | changes)
    tuned = vs.tune(base, threads=1)
    achieved = predicted(base, tuned.eta, tuned.sigma or 1.0)
    chance = allowance(32) * tuned.residual_sem / tuned.residual
    assert achieved < least_predicted(base) * (1 + RESOLUTION + chance)
    assert_same_error(tuned, achieved)
    assert tuned.complete
    assert tuned.reason is None
    assert (tuned.sigma is None) == (base.learner.rule == "gradient")


def test_the_residual_is_that_of_dies_that_took_no_part():
    tuned = vs.tune(study(BRIEF | {"task.label_noise": 0.1}, rule="gradient", eta=1e-4))
    searched = max(trial.dies for trial in tuned.trials)
    fresh = simulation_of(Plan(tuned.study), dies=range(searched, searched + tuned.study.run.dies))
    assert (tuned.residual, tuned.residual_sem) == (fresh.residual, fresh.residual_sem)
    assert tuned.residual != vs.simulate(tuned.study).residual
    assert tuned.untuned.initial_error == fresh.initial_error
    assert tuned.untuned_residual > 10 * tuned.residual
    assert "own values" not in str(tuned)
    swapped = {"residual": tuned.untuned_residual, "untuned_residual": tuned.residual}
    beaten = dataclasses.replace(tuned, confirmed=tuned.untuned, untuned=tuned.confirmed, **swapped)
    assert "own values did better" in " ".join(str(beaten).split())


@pytest.mark.slow
@pytest.mark.parametrize(
    ("usual", "rescaled", "eta_factor", "sigma_factor"),
    [
        ({"chip.readout.bits": 1, "chip.readout.range": 1}, {"chip.readout.range": 1e-9}, 1e9, 1),
        (
            {"learner.rule": "weight", "chip.synapse.range": 2, "chip.synapse.bits": 6},
            {"chip.synapse.range": 2e-6, "chip.neuron.gain": 1e6, "run.initial_std": 5e-7},
            1e-12,
            1e-6,
        ),
    ],
    ids=["comparator", "tiny quantised weights"],
)
def test_a_change_of_units_only_rescales_the_answer(usual, rescaled, eta_factor, sigma_factor):
    first = study(NOISY | {"run.dies": 8, "learner.sigma": 1e-12} | usual)
    one, other = vs.tune(first, threads=1), vs.tune(first.replace(rescaled), threads=1)
    assert one.residual < 0.03 * one.confirmed.initial_error
    assert_same_error(other, one.residual, one.residual_sem)
    assert abs(math.log10(other.eta / eta_factor / one.eta)) < 1
    assert abs(math.log10(other.sigma / sigma_factor / one.sigma)) < 1


@pytest.mark.parametrize(
    ("changes", "edge"),
    [
        ({}, "low"),
        ({"learner.baseline": "two-sided", "chip.readout.offset.noise": 1e-3}, "high"),
        ({"learner.baseline": "two-sided"}, "both"),
    ],
)
def test_an_optimum_at_the_edge_is_called_so(changes, edge):
    base = study(BRIEF | changes)
    tuned = vs.tune(base, threads=1)
    assert tuned.sigma_edge == edge
    assert "σ has no optimum" in " ".join(str(tuned).split())
    limit = tuned.study.replace({"learner.sigma": tuned.sigma * (1e3 if edge == "high" else 1e-3)})
    assert vs.simulate(tuned.study).residual < 2 * vs.simulate(limit).residual


def test_a_wide_flat_valley_is_not_taken_for_an_edge():
    tuned = vs.tune(study(BRIEF | {"run.steps": 100, "chip.readout.offset.noise": 1e-9}), threads=1)
    assert tuned.sigma_edge is None
    assert 1e-9 < tuned.sigma_span[0] < tuned.sigma_span[1] / 100
    assert "The optimum is flat" in " ".join(str(tuned).split())


def test_among_rates_that_leave_no_error_it_takes_the_fastest():
    base = study({"run.steps": 3000, "run.dies": 32}, rule="gradient")
    tuned = vs.tune(base)
    assert 0.6 < tuned.eta / vs.predict(base).eta_fastest < 1.6
    assert "The optimum is flat" in " ".join(str(tuned).split())


@pytest.mark.parametrize("seed", SEEDS)
def test_a_comparators_step_is_not_so_small_that_fresh_dies_arrive_late(seed):
    latch = {"chip.readout.bits": 1, "chip.readout.range": 0.01, "task.loss": "absolute"}
    run = {"run": {"steps": 2000, "dies": 40, "seed": seed}}
    tuned = vs.tune(study(latch | run, outputs=2, rule="weight", distribution="binary"), threads=1)
    fresh = tuned.study.replace({"run.dies": 500, "run.seed": 99})
    errors = vs.simulate(fresh).die_residuals
    assert np.mean(errors > 2 * np.median(errors)) < 0.01
    grid = [fresh.replace({"learner.eta": tuned.eta * each}) for each in (0.6, 0.75, 0.9)]
    assert errors.mean() < 1.33 * min(vs.simulate(each).residual for each in grid)


@pytest.mark.parametrize(
    ("usable", "chosen"),
    [((-20, 20), 0), ((-1, 20), 3), ((-20, 0), -4), ((0, 4), 2), ((-2, 0), -1), ((0, 0), 0)],
)
def test_a_choice_keeps_clear_of_cliffs_or_midway_between_them(usable, chosen):
    def outcome(point):
        errors = np.array([1.0, 1.0 if point >= usable[0] else 3.0])
        return TrialResult(math.inf if point > usable[1] else 0.0, errors, errors)

    assert clear_of_cliffs(outcome, 0) == chosen


@pytest.mark.parametrize("seed", SEEDS)
def test_a_study_of_two_noisy_dies_is_tuned_as_well_as_a_grid_on_many(seed):
    xor = {"chip.hidden": [8], "chip.bias": True, "chip.neuron.activation": "tanh"}
    xor |= {"task.data": "xor", "chip.readout.offset.noise": 0.3}
    base = study(xor | {"run": {"steps": 200, "dies": 2, "seed": seed}}, inputs=2, outputs=1)
    tuned, many = vs.tune(base, threads=1), base.replace({"run.dies": 100, "run.seed": 99})

    def error(eta, sigma):
        return vs.simulate(many.replace({"learner.eta": eta, "learner.sigma": sigma})).residual

    least = min(error(eta, sigma) for eta in (0.003, 0.01, 0.03) for sigma in (0.1, 0.4))
    assert error(tuned.eta, tuned.sigma) < 1.1 * least


@pytest.mark.slow
def test_a_budget_advises_what_exact_theory_finds_best():
    offsets = {"chip.readout.offset.mismatch": 0.01, "chip.neuron.offset.mismatch": 0.02}
    base = study(NOISY | offsets, eta=0.02, sigma=0.02)
    (advice,) = (each for each in vs.budget(base).remedies if each.change == "retune")
    assert predicted(base, advice.eta, advice.sigma) < 1.15 * least_predicted(base)


def test_a_chip_that_cannot_learn_gets_no_values_and_misses_its_spec():
    stuck = {"chip.synapse.stuck": 1.0, "chip.synapse.range": 2, "spec.error": 0.1}
    tuned = vs.tune(study(BRIEF | stuck), threads=1)
    assert (tuned.eta, tuned.sigma, tuned.meets_spec) == (None, None, False)
    assert str(tuned).startswith("Nothing that was tried learns")


def test_eta_is_lowered_when_fresh_dies_diverge():
    base = study({"run.steps": 2000, "run.dies": 20}, rule="gradient")
    bound = vs.predict(base).eta_max
    too_high = (search.index_of(2.5 * bound, 1), None)
    run, dies, retreats = search._confirm(Plan(base), too_high, 8, Resources(1))
    assert (run.diverged, dies.start) == (0, 8 + 20 * retreats)
    assert retreats > 0


def test_the_search_keeps_to_its_limit_and_says_so(monkeypatch):
    monkeypatch.setattr(search, "WIDE_TRIALS", 9)
    monkeypatch.setattr(search, "FINE_TRIALS", 3)
    tuned = vs.tune(study(NOISY | BRIEF))
    assert (len(tuned.trials), tuned.complete) == (12, False)
    assert "used up its trials" in " ".join(str(tuned).split())


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["node", "gradient", "hebbian"])
def test_the_command_gives_the_same_answer_on_any_threads_and_plots(rule, tmp_path):
    base = study(NOISY | BRIEF, rule=rule, eta=10.0)
    base.save(tmp_path / "study.toml")
    options = ["--json", "--threads", "2", "--plot", str(tmp_path / "trials.svg")]
    outcome = CliRunner().invoke(app, ["tune", str(tmp_path / "study.toml"), *options])
    tuned = vs.tune(base, threads=1)
    assert outcome.exit_code == 0
    assert json.loads(outcome.stdout, parse_constant=pytest.fail) == tuned.to_dict()
    assert "nan" not in tuned.describe(verbose=True)
    assert "<path" in (tmp_path / "trials.svg").read_text()


def test_optimal_sigma_by_simulation_matches_theory(tmp_path):
    base = study(NOISY, eta=0.015, sigma=1e-9)
    exact, best = vs.optimal_sigma(base), vs.optimal_sigma(base.replace(NEVER_REACHED), threads=1)
    assert (exact.method, best.method, best.eta) == ("closed form", "simulation", 0.015)
    curve = best.curve
    chance = allowance(32) * curve.residual_sem[curve.sigma == best.sigma] / best.residual
    assert predicted(base, 0.015, best.sigma) < exact.residual * (1 + RESOLUTION + chance)
    near = np.abs(np.log10(curve.sigma / best.sigma)) < 1.3
    expected = [predicted(base, 0.015, sigma) for sigma in curve.sigma[near]]
    assert len(expected) >= 3
    assert np.all(
        np.abs(curve.residual[near] - expected) < allowance(32) * curve.residual_sem[near]
    )
    assert "by simulation" in " ".join(str(best).split())
    best.plot(tmp_path / "sigma.svg")


@pytest.mark.parametrize(("eta", "words"), [(None, "as σ → 0"), (1e-12, "None of")])
def test_optimal_sigma_by_simulation_can_find_no_optimum(eta, words, tmp_path):
    best = vs.optimal_sigma(study(BRIEF | NEVER_REACHED, eta=eta), threads=1)
    assert (best.sigma, best.method, best.holds_eta) == (None, "simulation", eta is not None)
    assert words in best.reason
    assert "nan" not in best.describe(verbose=True)
    best.plot(tmp_path / "sigma.svg")
