"""A gain of the readout or of the write circuit is a factor on η."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from tests.engine.bench import SEED, assert_mean
from tests.theory.formulas import Formulas
from tests.theory.studies import study_of
from vlsi_sim.engine.lot import Lot
from vlsi_sim.theory import best_sigma, solve

READOUT, UPDATE = "chip.readout.gain", "chip.synapse.update.gain"
GAINS = {READOUT: 5, UPDATE: 4}
NODE = ("node", "parallel", "gaussian")


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
@pytest.mark.parametrize("f", [0, 0.2], ids=["white", "mean of f"])
def test_the_curve_is_that_of_the_simulation(rule, f):
    study = study_of(rule, 3, 4, d={"mean": 0.1, "mismatch": 0.1, "noise": 0.5}, f=f)
    study = study.replace(GAINS | {"chip.synapse.update.offset.noise": 0.01, "run.seed": SEED})
    theory = solve(study.replace({"run.dies": 4}))
    assert theory.exact
    eta = theory.eta_max / 10
    steps = (np.array([0.5, 1, *range(10, 2000, 2)]) / theory.at(eta).rate.min()).astype(int)
    errors = Lot(study.replace({"learner.eta": eta}), range(4)).train_to(steps).errors[:, 2:]
    ratios = errors / theory.at(eta).residual[:, None]
    assert_mean(ratios[:, :980].reshape(-1, 20).mean(axis=1), 1, resolves=0.1)

    alike = study.replace({"chip.readout.offset.mismatch": 0, "learner.eta": eta})
    early = Lot(alike, range(2000)).train_to(steps[:2]).errors
    assert_mean(early, solve(alike).curve(eta, steps[:2])[0], resolves=0.1)


@pytest.mark.parametrize(("rule", "factor"), [("gradient", 4), ("node", 20)])
def test_the_bound_falls_by_the_gains_that_the_rule_uses(rule, factor):
    theory = solve(study_of(rule, 4, 6).replace(GAINS))
    bound = 2 / (8 * (6 if rule == "node" else 1)) / factor
    assert_allclose([theory.eta_max, theory.eta_fastest], [bound, bound / 2])


@pytest.mark.parametrize("eta", [None, 1e-4])
@pytest.mark.parametrize("g", [0, {"noise": 1e-7}], ids=["formula", "search"])
def test_the_best_sigma_is_that_for_d_over_the_readout_gain(eta, g):
    study = study_of("node", 4, 3, d={"noise": 1e-3}, g=g).replace(GAINS | {"learner.eta": eta})
    best = best_sigma(study)
    formulas = Formulas(NODE, 4, 3, best.sigma, d_noise=1e-3 / 5)
    assert_allclose(best.sigma, formulas.sigma_optimal, rtol=1e-4)
    assert_allclose(best.eta, eta or formulas.eta_max / 2 / 20)
    assert_allclose(best.residual, formulas.residual(20 * best.eta), rtol=1e-6)


@pytest.mark.parametrize("size", [4, 600], ids=["same chip", "ideal chip"])
def test_a_reference_keeps_the_mean_gain(size):
    study = study_of("node", size, size, f=1e-9 * (size > 4))
    theory = solve(study.replace({READOUT: {"mean": 100, "mismatch": 1}}))
    assert f"{READOUT}.mismatch" in theory.reason
    assert_allclose(theory.eta_max, 2 / (size + 2) ** 2 / 100)


@pytest.mark.parametrize("gain", [0, [[1, 0]]])
def test_a_gain_of_nothing_is_not_covered(gain):
    assert UPDATE in solve(study_of("node", 1, 2).replace({UPDATE: gain})).reason
