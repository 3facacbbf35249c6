"""What may be concluded when theory has solved only some of the dies."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import study
from vlsi_sim.analysis.prediction import prediction_of
from vlsi_sim.runs.plan import Plan
from vlsi_sim.theory import problem, solution, solve
from vlsi_sim.verdicts.margin import margin_of


@pytest.fixture
def chip(monkeypatch):
    """Two of its eight dies are solved beside a simulation. A die's bound falls as its gain."""
    monkeypatch.setattr(solution, "BRIEF_SECONDS", 0.1)
    gain = {"mismatch": 0.2, "shared_mismatch": "die"}
    changes = {"chip.synapse.gain": gain, "chip.synapse.leak": 1e-3, "run.dies": 8}
    return study(changes, outputs=1, inputs=1, rule="gradient", eta=0.01)


def test_near_the_bound_each_die_is_held_to_its_own(chip):
    assert len(margin_of(chip).theory.dies) == 2
    bounds = solve(chip).eta_max_per_die
    eta = 1.01 * bounds[:2].min()
    margin = margin_of(chip.replace({"learner.eta": eta}))
    assert np.array_equal(margin.excess > 0, bounds < eta)
    assert not margin.is_in_doubt


def test_a_margin_says_when_unsolved_dies_may_be_unstable(chip, monkeypatch):
    monkeypatch.setattr(problem, "SECONDS", 0.15)
    chip = chip.replace({"run.dies": 40, "run.steps": 10, "spec.error": 1e9})
    assert vs.die_yield(chip).decision == "pass"
    near = vs.die_yield(chip.replace({"learner.eta": 0.9 * solve(chip).eta_max}))
    assert (near.passed, near.decision) == (40, "undecided")


def test_a_few_dies_do_not_pass_for_all(chip):
    def verdict(changes):
        return prediction_of(Plan(chip.replace(changes))).meets_spec

    error = prediction_of(Plan(chip)).residual
    verdicts = [verdict({"spec.error": error * share}) for share in (10, 0.9, 0.1)]
    assert verdicts == [None, False, False]
    assert verdict({"chip.cost.cell_area": 1, "spec.area": 2}) is None
    assert vs.predict(chip.replace({"spec.error": 10})).meets_spec
