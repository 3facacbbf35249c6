"""Fifty small studies whose exact values were found elsewhere, by a brute-force expansion."""

import json
from pathlib import Path

import pytest

from tests.theory.brute_force import BruteForce
from vlsi_sim.study import Study
from vlsi_sim.theory import solve

CASES = json.loads(Path(__file__).with_name("linear-moments.json").read_text(encoding="utf-8"))
each_case = pytest.mark.parametrize("case", CASES)


def expected(case):
    values = (case[name] for name in ("eta_max", "alpha", "residual"))
    return [pytest.approx(value, rel=1e-6, abs=0 if value else 1e-12) for value in values]


def test_no_case_is_missing():
    assert len(CASES) == 50


@each_case
def test_theory_gives_the_reference_values(case):
    study = Study.model_validate(case["study"])
    theory = solve(study)
    outcome = theory.at(study.learner.eta)
    assert theory.exact
    assert [theory.eta_max, *outcome.alpha, *outcome.residual] == expected(case)
    # α is so near 1 that it could pass with the wrong speed.
    assert outcome.rate[0] == pytest.approx(1 - case["alpha"], rel=1e-6)


@pytest.mark.sampled
@each_case
def test_the_brute_force_of_the_other_tests_gives_them_too(case):
    study = Study.model_validate(case["study"])
    exact, eta = BruteForce(study), study.learner.eta
    assert [exact.eta_max(), 1 - eta * exact.decay(eta), exact.residual(eta)] == expected(case)
