"""Gains, offsets, a bias, leaks and batches on random tiny chips, multiplied out term by term."""

from dataclasses import replace
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.theory.brute_force import BruteForce
from tests.theory.studies import LEARNERS, random_study, seeded, study_of, with_random
from vlsi_sim.theory import solve, subspace
from vlsi_sim.theory.coverage import cover
from vlsi_sim.theory.die import LinearDie, WeightMoments
from vlsi_sim.theory.general import GeneralSolver
from vlsi_sim.theory.translation import dies_of

STEPS = [0, 1, 2, 7, 100, 3001]
PRECISION = 1e-7
FAR = {"chip.synapse.range": 1e6}
GAIN = {"mismatch": 0.3}
OFFSET = {"mean": 0.2, "mismatch": 0.2}
VARIATIONS = {
    "driver.gain": GAIN,
    "driver.offset": OFFSET,
    "synapse.gain": GAIN,
    "synapse.input_offset": OFFSET,
    "synapse.output_offset": OFFSET,
    "neuron.gain": GAIN,
    "neuron.offset": OFFSET,
    "synapse.update.gain": GAIN,
    "synapse.update.offset": {"mean": 1e-3, "mismatch": 1e-3, "noise": 1e-3},
    "synapse.drift": {"mean": 1e-3, "mismatch": 1e-3, "noise": 1e-3},
}
LEAK = {"chip.synapse.leak": {"mean": 3e-3, "mismatch": 3e-3}}
SETTINGS = {
    "bias": {"chip.bias": True},
    "batch": {"learner.batch": 2},
    "leak": LEAK,
    "hold": LEAK | {"chip.cost": {"read_time": "1ms", "write_time": 0}},
    "two-sided": {"learner.baseline": "two-sided", "chip.perturbation.error.noise": 0.05},
}
EFFECTS = [*VARIATIONS, *SETTINGS]
each_learner = pytest.mark.parametrize("kind", LEARNERS, ids="-".join)


def with_effects(study, random, names):
    for name in SETTINGS:
        study = study.replace(SETTINGS[name]) if name in names else study
    if "hold" in names:
        study = study.replace({"run.hold": 20 * study.learner.write_interval(study.chip.cost)})
    if "synapse.drift" in names:
        study = study.replace(FAR)
    for name in VARIATIONS:
        if name in names:
            study = with_random(study, random, name, **VARIATIONS[name])
    return study.replace({"run.dies": 1, "run.initial_std": 0.5})


def with_everything(kind, shape, random, but):
    study = random_study(random, kind, *shape, bias=True)
    study = with_effects(study, random, {*EFFECTS} - {*but})
    study = with_random(study, random, "synapse.offset", **OFFSET)
    noisy = ["neuron.offset"] + ["synapse.offset"] * (kind[0] == "weight")
    return study.replace({f"chip.{name}.noise": 0.02 for name in noisy})


def assert_matches(eta_max, fastest, at, curve, exact):
    assert_allclose(eta_max, exact.eta_max(), rtol=PRECISION)
    rates = [eta * exact.decay(eta) for eta in fastest * np.array([0.9999, 1, 1.0001])]
    assert np.argmax(rates) == 1
    for eta in (0.4 * eta_max, 1.1 * eta_max):
        assert_allclose(at(eta).rate, eta * exact.decay(eta), rtol=PRECISION)
    assert np.isinf(at(eta).residual)
    eta = 0.4 * eta_max
    assert_allclose(at(eta).residual, exact.residual(eta), rtol=PRECISION, atol=1e-14)
    assert_allclose(at(eta).bias, exact.bias(eta), rtol=PRECISION, atol=1e-14)
    expected = exact.curve(eta, 0.0, 0.25, STEPS)
    assert_allclose(curve(eta)[0], expected, rtol=PRECISION, atol=1e-14)


def assert_exact(study, random):
    teacher = random.normal(size=(study.chip.outputs, study.chip.inputs))
    study = study.replace({"task.teacher_weights": teacher})
    theory = solve(study)
    assert theory.exact, theory.reason
    curve = partial(theory.curve, steps=STEPS)
    assert_matches(theory.eta_max, theory.eta_fastest, theory.at, curve, BruteForce(study))


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
@pytest.mark.parametrize("name", EFFECTS)
def test_each_effect_alone(rule, name):
    """Schedules and distributions take turns."""
    random, kinds = seeded(rule, name), [kind for kind in LEARNERS if kind[0] == rule]
    kind = kinds[EFFECTS.index(name) % len(kinds)]
    assert_exact(with_effects(study_of(kind, 2, 2), random, [name]), random)


@each_learner
def test_all_together(kind):
    random = seeded(kind)
    assert_exact(with_everything(kind, (2, 1), random, but=["two-sided"]), random)


@pytest.mark.parametrize("kind", [LEARNERS[2], LEARNERS[9]], ids="-".join)
def test_all_together_with_a_two_sided_baseline(kind):
    random = seeded(kind, "two-sided")
    assert_exact(with_everything(kind, (2, 1), random, but=["batch"]), random)


@pytest.mark.parametrize("kind", [LEARNERS[2], LEARNERS[5]], ids="-".join)
def test_a_batch_long_enough_for_four_different_patterns_to_meet(kind):
    random = seeded(kind, "batch")
    study = random_study(random, kind, 2, 1, "abdf", bias=True)
    # Means of b and g that oppose each other could leave no η stable.
    study = study.replace({"chip.eligibility.perturbation": study.chip.perturbation.error})
    assert_exact(with_effects(study, random, []).replace({"learner.batch": 4}), random)


@pytest.mark.parametrize(
    ("kind", "names"),
    [
        (LEARNERS[0], ["synapse.gain", "bias", "hold"]),
        (LEARNERS[3], ["neuron.gain", "bias", "batch"]),
        (LEARNERS[8], ["driver.gain", "leak"]),
        (LEARNERS[4], ["synapse.input_offset", "synapse.update.gain", "leak"]),
    ],
)
def test_the_iteration_that_large_chips_need(kind, names, monkeypatch):
    monkeypatch.setattr(subspace, "WHOLE_SPACE", 0)
    random = seeded(kind, "iteration")
    study = study_of(kind, 2, 3, d={"noise": 0.01}, g={"mean": 0.03})
    assert_exact(with_effects(study, random, names), random)


def test_an_offset_that_a_row_shares_is_that_of_the_very_die():
    random = seeded("shared")
    study = with_effects(random_study(random, LEARNERS[0], 1, 2), random, [])
    offset = {"mismatch": 0.5, "shared_mismatch": "row"}
    assert_exact(study.replace({"chip.synapse.offset": offset}), random)


def test_each_die_is_solved_for_its_own_teacher():
    study = study_of("node", 2, 2).replace({"chip.synapse.leak": 0.01, "run.dies": 3})
    residuals = [BruteForce(study, die).residual(0.02) for die in range(3)]
    assert np.ptp(residuals) > 0.1 * np.mean(residuals)
    assert_allclose(solve(study).at(0.02).residual, residuals, rtol=PRECISION)
    assert not solve(study.replace({"task.shared_teacher": True})).varies


def test_a_curve_that_needs_no_teacher_averages_over_them_and_a_bias_has_none():
    changes = {"chip.bias": True, "task.teacher_std": 2, "run.initial_std": 3}
    theory = solve(study_of("node", 3, 4).replace(changes))
    assert not theory.varies
    assert_allclose(theory.initial_error, (12 * 2**2 + 15 * 3**2) / 2)


@pytest.mark.parametrize(
    ("index", "reads_each_pattern"), [(1, True), (2, True), (5, True), (7, True), (4, False)]
)
def test_weight_decay_and_a_reading_for_each_pattern(index, reads_each_pattern):
    random = seeded(index, "decay")
    study = with_everything(LEARNERS[index], (2, 1), random, but=["two-sided"])
    (die,) = dies_of(study, cover(study), 1)
    solver = GeneralSolver([replace(die, decay=0.2, reads_each_pattern=reads_each_pattern)])
    curve = partial(solver.curve, WeightMoments(0.0, 0.25), steps=np.array(STEPS))
    exact = BruteForce(study, 0, 0.2, reads_each_pattern)
    assert_matches(solver.eta_max_per_die[0], solver.eta_fastest(), solver.at, curve, exact)


def test_the_bound_of_ideal_node_perturbation_with_a_reading_for_each_pattern():
    solver = GeneralSolver([LinearDie("node", 5, 4, batch=10, reads_each_pattern=True)])
    assert_allclose(solver.eta_max_per_die, 2 * 10 / (7 * 6 + 10 - 1))
