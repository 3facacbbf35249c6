"""The best σ, and the cases that have none."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.theory.brute_force import BruteForce
from tests.theory.formulas import Formulas
from tests.theory.studies import PERTURBING, random_study, seeded, study_of
from vlsi_sim.theory import best_sigma, sigma_search, solve
from vlsi_sim.theory.accuracy import UnsolvedError
from vlsi_sim.theory.closed_form import ClosedForm

PARALLEL = [(rule, "parallel", "gaussian") for rule in ("node", "weight")]
each_parallel = pytest.mark.parametrize("kind", PARALLEL, ids="-".join)
each_perturbing = pytest.mark.parametrize("kind", PERTURBING, ids="-".join)


def least_by_formula(kind, eta, g_noise, d_noise=0.0):
    """The best σ of a fine grid, and its residual, on a 25×20 chip."""
    sigmas, g_power = np.geomspace(1e-7, 1, 200_001), Formulas(kind, 25, 20, 1).sites * g_noise**2
    formulas = Formulas(kind, 25, 20, sigmas, d_noise=d_noise, g_power=g_power)
    eta = eta or formulas.eta_max / 2
    residuals = np.where(eta < formulas.eta_max, formulas.residual(eta), np.inf)
    return sigmas[residuals.argmin()], residuals.min()


def residual_at(study, sigma):
    theory = solve(study.replace({"learner.sigma": sigma}))
    return theory.at(study.learner.eta or theory.eta_fastest).residual.mean()


@pytest.mark.parametrize(
    ("rule", "sigma", "residual"), [("node", 8.4542e-3, 0.011777), ("weight", 1.9119e-3, 0.012386)]
)
def test_the_chip_of_the_paper_with_readout_noise(rule, sigma, residual):
    best = best_sigma(study_of(rule, 25, 20, d={"noise": 1e-3}))
    assert best.method == "closed form"
    assert best.sigma == pytest.approx(sigma, abs=5e-8)
    assert best.residual == pytest.approx(residual, abs=5e-7)


@each_perturbing
@pytest.mark.parametrize("eta", [None, 1e-4])
def test_with_d_it_is_the_formula_at_any_eta(kind, eta):
    study = study_of(kind, 4, 3, d={"mean": -2e-3, "noise": 1e-3})
    best = best_sigma(study.replace({"learner.eta": eta}))
    formulas = Formulas(kind, 4, 3, best.sigmas, -2e-3, 1e-3)
    assert_allclose(best.sigma, formulas.sigma_optimal, rtol=1e-12)
    assert_allclose(best.eta, eta or formulas.eta_max / 2)
    assert_allclose(best.residuals, formulas.residual(best.eta))
    assert_allclose(best.rates, formulas.rate(best.eta))
    assert best.residual == best.residuals.min()


@each_parallel
@pytest.mark.parametrize("eta", [1e-5, 1e-13])
def test_with_g_at_a_given_eta_it_stays_clear_of_the_bound(kind, eta):
    best = best_sigma(study_of(kind, 25, 20, g={"noise": 0.01}).replace({"learner.eta": eta}))
    sigma, residual = least_by_formula(kind, eta, 0.01)
    assert_allclose(best.sigma, sigma, rtol=1e-4)
    assert_allclose(best.residual, residual, rtol=1e-8)


@each_parallel
def test_with_d_and_g_at_the_fastest_eta(kind):
    best = best_sigma(study_of(kind, 25, 20, d={"noise": 1e-3}, g={"noise": 0.003}))
    sigma, residual = least_by_formula(kind, None, 0.003, d_noise=1e-3)
    assert_allclose(best.sigma, sigma, rtol=1e-4)
    assert_allclose(best.residual, residual, rtol=1e-8)


@pytest.mark.sampled
@each_perturbing
@pytest.mark.parametrize("eta", [None, 1e-3])
def test_with_all_tensors_on_the_brute_force_finds_no_better_neighbour(kind, eta):
    study = random_study(seeded(kind), kind, 1, 2).replace({"learner.eta": eta})
    # Enough readout noise that a small σ is bad at any η.
    study = study.replace({"chip.readout.offset.noise": 100 * study.learner.sigma**2})
    best = best_sigma(study)
    assert best.method == "moment recursion"

    def exact(sigma):
        changed = study.replace({"learner.sigma": sigma})
        return BruteForce(changed).residual(eta or solve(changed).eta_safe)

    assert_allclose(best.residual, exact(best.sigma), rtol=1e-7)
    assert exact(best.sigma * 0.99) > best.residual < exact(best.sigma * 1.01)


@pytest.mark.parametrize("g", [0, {"mismatch": 0.01}], ids=["formula", "search"])
def test_with_mismatch_it_minimises_the_mean_over_dies(g):
    study = study_of("node", 3, 4, d={"mismatch": 1e-2}, g=g).replace({"run.dies": 5})
    best = best_sigma(study)
    assert_allclose(best.residual, residual_at(study, best.sigma))
    assert min(residual_at(study, best.sigma * factor) for factor in (0.99, 1.01)) > best.residual


@pytest.mark.parametrize(
    "changes",
    [
        {"learner.eta": 1e-3, "task.label_noise": 100},
        {"learner.eta": 1e-9, "chip.synapse.update.offset.noise": 1e-3},
        {"chip.synapse.update.offset.noise": 1e-15},
        {
            "learner.eta": 1e-12,
            "chip.synapse.update.offset.noise": 1e-3,
            "chip.readout.offset.noise": 1e-3,
            "chip.eligibility.perturbation.noise": 0,
        },
    ],
    ids=["long plateau", "level valley", "far below every noise", "plateau below"],
)
def test_a_bottom_that_is_easy_to_miss(changes):
    study = study_of("node", 3, 4, g={"noise": 1e-5}).replace(changes)
    least = min(residual_at(study, sigma) for sigma in np.geomspace(1e-14, 1e3, 100))
    assert best_sigma(study).residual <= least * (1 + 1e-9)


@each_perturbing
def test_an_ideal_chip_has_no_optimum(kind):
    best = best_sigma(study_of(kind, 3, 4))
    assert best.sigma is None
    assert "falling as σ → 0" in best.reason
    assert_allclose(best.residuals, Formulas(kind, 3, 4, best.sigmas).residual(best.etas))


@each_parallel
def test_g_at_the_fastest_eta_trades_residual_for_speed(kind):
    best = best_sigma(study_of(kind, 25, 20, g={"noise": 0.01}))
    assert best.sigma is None
    assert "falling as σ → 0" in best.reason
    assert np.all(np.diff([best.residuals, best.rates, best.etas]) > 0)


def test_it_claims_nothing_of_a_sigma_too_small_to_solve(monkeypatch):
    def fragile(dies):
        if dies[0].sigma < 0.9e-3:
            raise UnsolvedError
        return ClosedForm(dies)

    monkeypatch.setattr(sigma_search, "ClosedForm", fragile)
    best = best_sigma(study_of("node", 3, 4, g={"noise": 0.01}))
    assert best.sigma is None
    assert "falling down to σ = 0.001," in best.reason


@pytest.mark.parametrize(
    ("changes", "reason"),
    [
        ({"learner.rule": "gradient"}, "σ has no effect"),
        ({"learner.eta": 1}, "No σ is stable"),
        ({"learner.eta": 1, "chip.eligibility.perturbation.noise": 0.1}, "No σ is stable"),
        ({"learner.baseline": "two-sided"}, "falling as σ grows"),
        ({"learner.baseline": "two-sided", "chip.readout.offset": 0}, "does not depend on σ"),
        ({"chip.neuron.gain.noise": 0.1}, "does not cover chip.neuron.gain"),
        ({"chip.hidden": [3]}, "hidden layers"),
    ],
)
def test_it_says_why_there_is_no_optimum(changes, reason):
    best = best_sigma(study_of("node", 3, 4, d={"noise": 1e-3}).replace(changes))
    assert best.sigma is None
    assert np.isnan(best.residual)
    assert re.search(reason, best.reason)
