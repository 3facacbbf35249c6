"""Random tiny chips, against their learning rule multiplied out term by term."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.theory.brute_force import BruteForce
from tests.theory.studies import (
    LEARNERS,
    PATHS,
    PERTURBING,
    random_study,
    seeded,
    study_of,
    with_random,
)
from vlsi_sim.theory import solve, subspace

STEPS = [0, 1, 2, 7, 100, 3001]
PRECISION = 1e-7
each_learner = pytest.mark.parametrize("kind", LEARNERS, ids="-".join)
each_perturbing = pytest.mark.parametrize("kind", PERTURBING, ids="-".join)


def assert_exact(study, random):
    """Every number of every die, from a given teacher and random initial weights."""
    teacher = random.normal(size=(study.chip.outputs, study.chip.inputs))
    study = study.replace({"task.teacher_weights": teacher, "run.initial_std": 0.5})
    theory, dies = solve(study), range(study.run.dies)
    assert theory.exact
    exact = [BruteForce(study, die) for die in (dies if theory.varies else [0])]
    assert_allclose(theory.eta_max_per_die, [die.eta_max() for die in exact], rtol=PRECISION)

    def slowest_rate(eta):
        return min(eta * die.decay(eta) for die in exact)

    def curves(eta, steps):
        return [die.curve(eta, 0.0, 0.25, steps) for die in exact]

    assert_allclose(theory.initial_error, np.mean(curves(0.1, [0])), rtol=PRECISION)
    unstable = 1.2 * theory.eta_max_per_die.max() or 0.01
    for eta in (unstable, random.uniform(0.05, 0.95) * theory.eta_max or unstable):
        assert_allclose(
            theory.at(eta).rate, [eta * die.decay(eta) for die in exact], rtol=PRECISION
        )
    assert np.isinf(theory.at(unstable).residual).all()
    assert_allclose(theory.curve(unstable, STEPS[:4]), curves(unstable, STEPS[:4]), rtol=PRECISION)
    if theory.eta_max == 0:
        return
    outcome, residuals = theory.at(eta), [die.residual(eta) for die in exact]
    assert_allclose(outcome.residual, residuals, rtol=PRECISION)
    biases = [die.bias(eta) for die in exact]
    assert_allclose(outcome.bias, biases, rtol=PRECISION, atol=1e-12 * max(residuals))
    assert_allclose(theory.curve(eta, STEPS), curves(eta, STEPS), rtol=PRECISION, atol=1e-200)
    fastest = theory.eta_fastest
    assert slowest_rate(fastest * 0.9999) < slowest_rate(fastest) > slowest_rate(fastest * 1.0001)


@pytest.mark.sampled
@each_learner
@pytest.mark.parametrize("shape", [(2, 3), (1, 3), (3, 1), (1, 1)], ids=str)
def test_all_tensors_on(kind, shape):
    random = seeded(kind, shape)
    assert_exact(random_study(random, kind, *shape), random)


@pytest.mark.sampled
@pytest.mark.parametrize("kind", [*LEARNERS[:6], LEARNERS[6], LEARNERS[9]], ids="-".join)
@pytest.mark.parametrize("inputs", ["white", "unequal", "correlated"])
@pytest.mark.parametrize("letters", ["", "af", "fg", "bd", "aeg"])
def test_some_tensors_on(kind, inputs, letters):
    """Each mix lets the solver use a different, smaller basis."""
    random = seeded(kind, inputs, letters)
    shape = (2, 2) if kind[0] == "weight" else (3, 2) if "e" in letters else (2, 3)
    study = random_study(random, kind, *shape, letters)
    if inputs != "correlated":
        spread = random.uniform(0.5, 2, study.chip.inputs if inputs == "unequal" else ())
        study = study.replace({"task.input_covariance": None, "task.input_std": spread})
    assert_exact(study, random)


@pytest.mark.parametrize("kind", PERTURBING[:4], ids="-".join)
@pytest.mark.parametrize("shape", [(5, 1), (1, 5)], ids=str)
def test_sides_long_enough_that_a_small_basis_leaves_most_matrices_out(kind, shape):
    random = seeded(kind, shape)
    study = random_study(random, kind, *shape)
    assert_exact(study.replace({"task.input_covariance": None}), random)


@pytest.mark.sampled
@each_learner
def test_the_iteration_that_large_chips_need(kind, monkeypatch):
    monkeypatch.setattr(subspace, "WHOLE_SPACE", 0)
    random = seeded(kind, "iteration")
    assert_exact(random_study(random, kind, 3, 2), random)


def test_a_chip_large_enough_to_need_the_iteration():
    random = seeded("large")
    assert_exact(random_study(random, ("node", "serial", "binary"), 4, 4), random)


@pytest.mark.parametrize("kind", LEARNERS[::3], ids="-".join)
def test_the_iteration_converges_on_nearly_singular_inputs(kind, monkeypatch):
    monkeypatch.setattr(subspace, "WHOLE_SPACE", 0)
    random = seeded(kind, "singular")
    axes = np.linalg.qr(random.normal(size=(3, 3)))[0]
    covariance = axes * [1, 1e-2, 1e-6] @ axes.T
    study = random_study(random, kind, 2, 3, "dg").replace({"task.input_covariance": covariance})
    theory, exact = solve(study), BruteForce(study)
    eta = theory.eta_fastest
    assert_allclose(theory.at(eta).rate, eta * exact.decay(eta), rtol=PRECISION)
    assert_allclose(theory.curve(eta, [10**12]), exact.residual(eta), rtol=PRECISION)


@each_learner
@pytest.mark.parametrize("letters", ["dg", "abdefg"])
def test_mismatch_is_that_of_the_dies_the_seed_fabricates(kind, letters):
    random = seeded(kind, letters, "mismatch")
    study = study_of(kind, 2, 2).replace({"run.dies": 2, "run.seed": 5, "task.label_noise": 0.1})
    for letter in letters:
        study = with_random(study, random, PATHS[letter], mismatch=0.03, noise=0.03)
    assert_exact(study, random)


@each_learner
@pytest.mark.parametrize("even", [True, False], ids=["closed", "general"])
def test_neuron_read_and_write_noise(kind, even):
    random = seeded(kind, even)
    study = study_of(kind, 2, 2) if even else random_study(random, kind, 2, 2)
    noises = {"neuron.offset": 0.05, "synapse.update.offset": 0.003}
    if kind[0] == "weight":
        noises["synapse.offset"] = 0.04
    if even:
        noises |= dict.fromkeys(PATHS.values(), 0.03)
        changes = {f"chip.{name}.noise": noise for name, noise in noises.items()}
        study = study.replace(changes | {"task.input_std": 1.3, "task.label_noise": 0.1})
        assert solve(study).method == "closed form"
    else:
        for name, noise in noises.items():
            study = with_random(study, random, name, noise=noise)
    assert_exact(study, random)


@each_learner
def test_static_offsets(kind):
    random = seeded(kind, "static")
    study = with_random(random_study(random, kind, 2, 2), random, "synapse.offset", mean=0.3)
    if kind[0] != "weight":
        study = with_random(study, random, "neuron.offset", mean=0.1, mismatch=0.1, noise=0.05)
    assert_exact(study.replace({"run.dies": 2}), random)


@each_perturbing
@pytest.mark.parametrize("even", [True, False], ids=["closed", "general"])
def test_two_sided_baseline(kind, even):
    random = seeded(kind, even, "two-sided")
    study = random_study(random, kind, 2, 3, "dg" if even else "adfg")
    if even:
        study = study.replace({"task.input_covariance": None, "chip.stimulus.error.noise": 0.3})
    assert_exact(study.replace({"learner.baseline": "two-sided"}), random)


@each_perturbing
def test_opposed_means_of_b_and_g_leave_no_stable_eta(kind):
    study = study_of(kind, 2, 2, sigma=0.1, b=0.1, g=-0.1)
    theory = solve(study)
    assert theory.eta_max == theory.eta_fastest == 0
    assert_allclose(theory.curve(0, [0, 100]), theory.initial_error)
    assert_exact(study, seeded(kind))
