"""What `solve` says of studies that it cannot solve exactly, or not for every die."""

import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tests.theory.studies import LEARNERS, PATHS, SCHEDULES, random_study, seeded, study_of
from vlsi_sim.theory import attempt, problem, solve, subspace


def assert_gives_nothing(theory, reason):
    assert not theory.available
    assert not theory.exact
    assert reason in theory.reason
    numbers = theory.eta_max, theory.eta_fastest, theory.initial_error
    assert np.isnan([*numbers, *theory.at(0.01).residual, *theory.curve(0.01, [0, 5])[0]]).all()


@pytest.mark.parametrize(
    ("rule", "path", "value"),
    [
        ("node", "chip.stimulus.baseline_error", {"noise": 0.1}),
        ("node", "learner.baseline", "running"),
        ("weight", "learner.baseline", "none"),
        ("node", "chip.neuron.gain", {"noise": 0.1}),
        ("node", "chip.synapse.range", 1.0),
        ("node", "chip.synapse.offset.noise", 0.1),
        ("weight", "chip.driver.offset", {"noise": 0.1}),
        ("weight", "chip.synapse.input_offset", {"noise": 0.1}),
        ("gradient", "chip.synapse.update.gain", {"noise": 0.1}),
        ("gradient", "chip.synapse.leak", {"mean": 1e-3, "noise": 1e-4}),
        ("gradient", "chip.synapse.gain", 0.0),
        ("node", "chip.synapse.stuck", 0.1),
        ("node", "learner.distribution", "walsh"),
        ("weight", "learner.distribution", "sinusoidal"),
    ],
)
def test_an_uncovered_setting_is_named_and_left_out_of_a_labelled_reference(rule, path, value):
    study = study_of(rule, 3, 4, d={"noise": 0.01})
    reference, without = solve(study.replace({path: value})), solve(study)
    assert not reference.exact
    assert reference.method == "ideal-chip reference"
    assert path in reference.reason
    assert reference.at(0.001).residual == without.at(0.001).residual


def test_noise_shared_between_elements_is_not_passed_off_as_independent():
    theory = solve(study_of("node", 3, 4, g={"noise": 0.1, "shared_noise": "die"}))
    assert not theory.exact
    assert "shared_noise" in theory.reason


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"chip.hidden": [3]}, "hidden layers"),
        ({"chip.neuron.activation": "tanh"}, "not linear"),
        ({"learner.rule": "hebbian"}, "hebbian"),
        ({"task.teacher_activation": "tanh"}, "teacher"),
        ({"task.teacher_hidden": [2]}, "teacher"),
    ],
)
def test_some_studies_have_not_even_a_reference(changes, reason):
    assert_gives_nothing(solve(study_of("node", 3, 4).replace(changes)), reason)


def test_an_attempt_solves_no_reference():
    study = study_of("node", 3, 4)
    assert attempt(study).eta_max == solve(study).eta_max
    assert_gives_nothing(attempt(study.replace({"chip.synapse.stuck": 0.1})), "chip.synapse.stuck")


@pytest.mark.parametrize("rule", ["node", "weight"])
@pytest.mark.parametrize("size", [600, 10**6])
def test_a_chip_too_large_is_declined_before_any_work(rule, size, monkeypatch):
    study = study_of(rule, size, size, b=0.01)
    monkeypatch.delattr(problem, "GeneralSolver")
    tracemalloc.start()
    theory = solve(study)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 1e6
    assert_gives_nothing(theory, f"{size}×{size} this chip is too large")


@pytest.mark.parametrize("kind", LEARNERS[::2], ids="-".join)
def test_the_limit_is_lower_with_every_tensor_on(kind):
    assert_gives_nothing(solve(random_study(seeded(kind), kind, 41, 41)), "too large")


def test_a_reference_too_large_falls_back_on_the_ideal_chip():
    theory = solve(study_of("weight", 600, 600, b=0.01).replace({"chip.synapse.range": 1.0}))
    assert "ideal chip" in theory.reason
    assert_allclose(theory.eta_max, 2 / (602 * (600**2 + 2)))


def test_a_teacher_too_large_to_draw_costs_only_the_curve():
    theory = solve(study_of("node", 10**8, 10**8).replace({"task.shared_teacher": True}))
    assert np.isfinite(theory.at(theory.eta_fastest).residual)
    assert np.isnan([theory.initial_error, *theory.curve(theory.eta_fastest, [1])[0]]).all()


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
def test_inputs_too_near_singular_for_six_digits_are_declined(rule):
    covariance = [[1, 1 - 1e-12], [1 - 1e-12, 1]]
    theory = solve(study_of(rule, 2, 2).replace({"task.input_covariance": covariance}))
    assert_gives_nothing(theory, "ill-conditioned")


@pytest.mark.parametrize("kind", LEARNERS, ids="-".join)
def test_the_most_extreme_values_neither_raise_nor_pass_overflow_off_as_divergence(kind):
    random = seeded(kind, "extreme")
    for _ in range(15):
        sigma, *values = random.choice([1e-30, 1e-10, 1, 1e10, 1e30], 13)
        parts = [f"chip.{path}.{part}" for path in PATHS.values() for part in ("mean", "noise")]
        changes = {path: x for path, x in zip(parts, values, strict=True) if random.random() < 0.3}
        changes["task.input_std"] = random.choice([1e-15, 1, 1e30])
        theory = solve(study_of(kind, 2, 2, sigma).replace(changes))
        if theory.eta_max > 0:
            assert not np.isinf(theory.at(theory.eta_fastest).residual).any()
            assert not np.isinf(theory.curve(theory.eta_fastest, [0, 10])).any()


@pytest.mark.parametrize("share", [0.1, 0.3])
def test_means_of_b_and_g_far_above_sigma_do_not_stall_the_iteration(share):
    means = seeded("far above").uniform(-1, 1, (2, 12, 10))
    b, g = ({"mean": mean, "noise": 1} for mean in (means[0], means[1] + share * means[0]))
    theory = solve(study_of("weight", 12, 10, sigma=0.06, b=b, g=g))
    assert theory.exact
    below, above = (theory.at(theory.eta_max * share).rate for share in (1 - 1e-6, 1 + 1e-6))
    assert below > 0 > above


@pytest.mark.parametrize("schedule", SCHEDULES)
def test_means_of_b_and_g_on_correlated_inputs_take_few_iterations(schedule, monkeypatch):
    monkeypatch.setattr(subspace, "MOST_ITERATIONS", 20)
    random = seeded(schedule, "coupled")
    study = random_study(random, ("weight", schedule, "gaussian"), 8, 6, "")
    mean = 3 * study.learner.sigma * random.uniform(-1, 1, (8, 6))
    theory = solve(study.replace({f"chip.{PATHS[letter]}.mean": mean for letter in "bg"}))
    assert theory.exact
    below, above = (theory.at(theory.eta_max * share).rate for share in (1 - 1e-6, 1 + 1e-6))
    assert below > 0 > above


def test_many_dies_are_solved_as_a_stated_subset(monkeypatch):
    monkeypatch.setattr(problem, "SECONDS", 0.05)
    study, fractions = study_of("node", 3, 4, b={"mismatch": 0.01}), []
    theory = solve(study, lambda activity, fraction: fractions.append(fraction))
    assert theory.varies
    assert 2 < len(theory.dies) < study.run.dies
    assert theory.eta_max == theory.eta_max_per_die.min() < theory.eta_max_per_die.max()
    first_two = solve(study.replace({"run.dies": 2}))
    assert_array_equal(theory.eta_max_per_die[:2], first_two.eta_max_per_die)
    assert fractions == sorted(fractions)
    assert fractions[-1] == 1


def test_a_solution_is_reused_for_another_eta_but_not_for_other_dies():
    study = study_of("node", 2, 2, b={"mismatch": 0.01}).replace({"run.dies": 2})
    assert solve(study.replace({"learner.eta": 1e-3, "run.steps": 10})) is solve(study)
    assert solve(study.replace({"run.seed": 1})).eta_max != solve(study).eta_max


def test_the_start_averages_over_teacher_weights_and_synapse_mismatch():
    changes = {"task.teacher_std": 2, "run.initial_std": 3, "chip.synapse.offset.mismatch": 0.5}
    theory = solve(study_of("node", 3, 4).replace(changes))
    assert theory.exact
    assert_allclose(theory.initial_error, 12 * (2**2 + 3**2 + 0.5**2) / 2)


def test_negative_steps_are_refused():
    with pytest.raises(ValueError, match="0 or more"):
        solve(study_of("node", 3, 4)).curve(0.01, [-1])
