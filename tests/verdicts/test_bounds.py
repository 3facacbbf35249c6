"""A trace of flicker takes a chip out of exact theory, and must not take away its bound on η."""

from unittest.mock import Mock

import pytest

import vlsi_sim as vs
from vlsi_sim.analysis.stability import mean_bound
from vlsi_sim.analysis.stability.bound import Bound

BOUND = 2 / (2 + 2)
"""That of gradient descent on two Gaussian inputs."""
CODE = "above-measured-bound"


def chip_at(eta):
    return vs.Study(
        chip={"inputs": 2, "outputs": 1, "neuron": {"offset": {"noise": 1e-4, "flicker": 1e-6}}},
        learner={"rule": "gradient", "eta": eta},
        run={"steps": 400, "dies": 60},
        spec={"error": 0.01},
    )


def test_a_count_does_not_pass_above_the_bound_though_all_its_dies_do():
    below, above = (vs.die_yield(chip_at(share * BOUND)) for share in (0.8, 1.15))
    assert (below.decision, below.findings) == ("pass", ())
    assert above.low > 0.9
    assert (above.decision, [each.code for each in above.findings]) == ("undecided", [CODE])


def swept(study):
    return vs.sweep(study.replace({"sweep": {"run.seed": [0]}}))


@pytest.mark.parametrize("question", [vs.evaluate, vs.simulate, swept, vs.budget])
def test_a_mean_that_is_unbounded_does_not_meet_its_limit(question):
    below, above = (question(chip_at(share * BOUND)) for share in (0.8, 1.15))
    assert (below.decision, above.decision) == ("pass", "undecided")
    assert [each.code for each in above.findings if each.code == CODE] == [CODE]


def at_the_best_sigma(study):
    """With one output, binary node perturbation has the bound of gradient descent."""
    changes = {"learner.rule": "node", "learner.distribution": "binary", "learner.sigma": 0.01}
    return vs.optimal_sigma(study.replace(changes | {"chip.readout.offset.noise": 1e-5}))


def sized(study):
    pair = {"process": "sky130", "device": "nmos", "width": 2, "length": 1, "gm_id": 10}
    size = {"target_yield": 0.9, "vary": {"chip.neuron.offset.mismatch.width": [1, 4]}}
    changes = {"chip.neuron.unit": "1V", "chip.neuron.offset.mismatch": pair, "size": size}
    return vs.size(study.replace(changes))


def rare(study):
    return vs.rare_failures(study, dies_per_level=440)


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
@pytest.mark.parametrize(
    "question", [at_the_best_sigma, sized, pytest.param(rare, marks=pytest.mark.slow)]
)
def test_a_search_at_an_eta_above_the_bound_ends_in_no_pass(question):
    below, above = (question(chip_at(share * BOUND)) for share in (0.8, 1.15))
    assert (below.decision, above.decision) == ("pass", "undecided")
    assert [each.code for each in above.findings if each.code == CODE] == [CODE]


def test_a_report_measures_the_bound_once_and_holds_its_yield_to_it(monkeypatch):
    spy = Mock(wraps=mean_bound.measure_mean_bound)
    monkeypatch.setattr(mean_bound, "measure_mean_bound", spy)
    review = vs.report(chip_at(1.15 * BOUND))
    assert (review.decision, review.die_yield.decision) == ("undecided", "undecided")
    assert ([each.code for each in review.findings], spy.call_count) == ([CODE], 1)


def test_a_tuned_eta_is_held_to_the_bound_too(monkeypatch):
    """Tuning stays far under this chip's real bound, so a lower one stands in."""
    assert vs.tune(chip_at(BOUND / 2)).decision == "pass"
    low = Bound(eta_max=1e-6, low=1e-6, high=1e-6, dies=1, steps=1)
    monkeypatch.setattr(mean_bound, "measure_mean_bound", lambda *_: low)
    assert CODE in [each.code for each in vs.tune(chip_at(BOUND / 2)).grounds]


@pytest.mark.parametrize("question", [vs.simulate, swept])
@pytest.mark.parametrize("spec", [{}, {"error": 1e-12}])
def test_the_bound_is_measured_only_for_what_would_pass(question, spec, monkeypatch):
    monkeypatch.delattr("vlsi_sim.analysis.stability.mean_bound.measure_mean_bound")
    assert question(chip_at(0.8 * BOUND).replace({"spec": spec})).decision != "pass"


def test_an_eta_that_trial_runs_choose_is_under_the_exact_bound():
    study = vs.Study(
        chip={"inputs": 4, "outputs": 3, "synapse": {"gain": {"mismatch": 0.1}}},
        learner={"rule": "gradient"},
        task={"input_std": [3, 1, 0.3, 0.1]},
        run={"steps": 1500, "dies": 20},
    )
    run = vs.simulate(study)
    assert run.eta < vs.predict(study).eta_max
    assert run.warnings == ()


def test_the_corner_whose_eta_is_too_high_is_named():
    corners = {"slow": {}, "fast": {"chip.synapse.update.gain": 2.3}}
    counted = vs.die_yield(chip_at(BOUND / 2).replace({"sweep.corners": corners}))
    assert [(each.code, each.corner) for each in counted.findings] == [(CODE, "fast")]


@pytest.mark.parametrize("path", ["learner.eta", "chip.neuron.offset.mismatch"])
def test_a_tolerance_hands_out_no_pass_above_the_bound(path):
    limit = vs.tolerance(chip_at(1.15 * BOUND), path, 0.8, worse="up")
    assert limit.decision == "undecided"
    assert CODE in [each.code for each in limit.findings]


def test_a_long_tail_of_low_bounds_is_not_missed_by_the_first_few_dies():
    """Solved one by one, 52 of these dies are above their bound, and none of the first 16."""
    study = vs.Study(
        chip={"inputs": 4, "outputs": 2, "synapse": {"gain": {"mismatch": 0.8, "lognormal": True}}},
        learner={"rule": "node", "eta": 0.026},
        run={"seed": 7, "dies": 1000, "steps": 4000},
        spec={"error": 0.05},
    )
    counted = vs.die_yield(study, 0.99)
    assert counted.decision == "fail"
    assert counted.fraction == pytest.approx(0.948, abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize(("share", "decision"), [(0.35, "pass"), (0.6, "undecided")])
def test_a_rare_die_s_bound_counts_though_no_ordinary_die_is_near_its_own(share, decision):
    """A die's bound is BOUND/gain, and one die in 10,000 has a gain over exp(3.72·0.17) = 1.9."""
    gain = {"mean": 1, "mismatch": 0.17, "lognormal": True, "shared_mismatch": "die"}
    study = chip_at(share * BOUND).replace({"chip.synapse.update.gain": gain, "spec.error": 1e3})
    result = vs.rare_failures(study, 1 - 1e-4)
    assert result.low > result.target_yield
    assert result.decision == decision
