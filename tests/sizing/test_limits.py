"""What `size` hands out was tried, on dies that did not choose it."""

import numpy as np
import pytest
from scipy import stats

import vlsi_sim as vs
from tests.sizing.test_sizing import LIMIT, NOISE, PAIR, STUDY, WIDTH, failure_at
from vlsi_sim.analysis.sizing import question, search, trials

DRIVER = "chip.driver.offset.mean"


def lines_of(sized):
    return {each.path: each for each in sized.specifications}


def test_an_imperfection_that_cancels_another_is_given_no_one_sided_limit():
    # Through weights of ±0.5, the driver's offset takes the neurons' away.
    offsets = {DRIVER: 0.004, "chip.neuron.offset.mean": [-0.002, 0.002], NOISE: 1e-5}
    sized = vs.size(STUDY.replace(offsets))
    lines = lines_of(sized)
    assert sized.confirmed
    assert vs.die_yield(sized.study.replace({DRIVER: 0, "run.dies": 300})).decision == "fail"
    assert {lines[DRIVER].relation, lines["chip.neuron.offset.mean"].relation} <= {
        "between",
        "set to",
    }
    assert (lines[NOISE].relation, lines[WIDTH].relation) == ("at most", "at least")
    assert lines["chip.neuron.offset.mismatch"].relation == "at most"


def test_injection_that_cancels_droop_is_given_an_interval_whose_ends_pass():
    capacitor = {"capacitance": "1pF", "swing": "1V", "leakage": "1nA", "injected_charge": "1fC"}
    changes = {"chip.synapse": {"range": 1, "capacitor": capacitor}, "chip.cost.step_time": "1us"}
    changes |= {"task.teacher_weights": [[0.5], [0.5]], "run.initial_weights": [[0.5], [0.5]]}
    changes |= {"learner.eta": 0.2, "run.steps": 100, "spec.error": 2e-5}
    sized = vs.size(STUDY.replace(changes | {"size.vary": {WIDTH: [30, 200]}}))
    path = "chip.synapse.capacitor.injected_charge"
    line = lines_of(sized)[path]
    assert (sized.confirmed, line.relation) == (True, "between")
    least, none = (
        vs.die_yield(sized.study.replace({path: charge, "run.dies": 2000})).fraction
        for charge in (line.shown.split(" and ")[0], "0C")
    )
    assert least > 0.9 > none


@pytest.mark.parametrize(
    ("changes", "path"),
    [
        ({"chip.layers.0.neuron.offset.noise": 1e-6}, NOISE),
        ({"chip.neuron.offset.mismatch.a_vt": 3}, "chip.neuron.offset.mismatch"),
    ],
)
def test_a_value_that_no_die_had_is_left_out(changes, path):
    study = STUDY.replace({NOISE: 1e-5, "sweep.corners": {"one": changes}})
    assert path not in lines_of(vs.size(study))


def test_bits_that_cost_no_area_are_refused(monkeypatch):
    wine = pytest.importorskip("sklearn.datasets").load_wine()
    monkeypatch.setattr(question, "resolve", lambda *_: pytest.fail("work began"))
    neuron = {"range": 4, "bits": 8, "full_scale": "0.4V", "offset": {"mismatch": PAIR}}
    study = vs.Study(
        chip={"inputs": 13, "outputs": 3, "neuron": neuron, "cost": {"cell_area": 20}},
        learner={"rule": "node", "eta": 0.003},
        task={"data": {"x": wine.data, "y": wine.target}, "test_fraction": 0.3},
        spec={"accuracy": 0.92},
        size={"minimise": "area", "vary": {"chip.neuron.bits": [3, 10], WIDTH: [0.22, 20]}},
    )
    with pytest.raises(vs.InputError, match=r"nothing is paid for chip\.neuron\.bits, under"):
        vs.size(study)


def test_the_answer_is_confirmed_on_dies_that_the_search_never_saw(monkeypatch):
    searched, scores_of = set(), trials.scores_of

    def noting(lots, resources):
        searched.update(number for _, dies in lots for number in dies)
        return scores_of(lots, resources)

    monkeypatch.setattr(trials, "scores_of", noting)
    sized = vs.size(STUDY)
    numbers = sized.fresh.count.numbers
    assert searched
    assert searched.isdisjoint(numbers)
    own = vs.die_yield(sized.study.replace({"run.dies": max(numbers) + 1})).die_residuals
    np.testing.assert_array_equal(sized.fresh.die_residuals, own[list(numbers)])
    assert sized.confirmation["passed"] == np.sum(own[list(numbers)] <= LIMIT)


def test_the_design_is_sized_for_the_weights_that_are_judged():
    # The weights' jitter averages out while they learn, and stays when they are frozen.
    path = "chip.synapse.update.offset.noise"
    changes = {"chip.neuron": {}, path: 1e-3, "learner.eta": 0.2, "run.steps": 400}
    study = STUDY.replace(changes | {"size.vary": {path: [1e-4, 0.1]}})
    noises = {}
    for weights in ("learning", "frozen", None):
        own = study.replace({"spec.weights": weights})
        sized = vs.size(own, lambda each: 1 / each.chip.synapse.update.offset.noise)
        assert (sized.confirmed, sized.fresh.weights) == (True, weights or "frozen")
        noises[weights] = sized.values[path]
    assert noises["learning"] > 1.2 * max(noises["frozen"], noises[None])


def test_the_search_aims_at_the_dies_that_pass_at_all_corners():
    # Each corner's offset fails other dies.
    shifts = [[0.002, 0], [-0.002, 0], [0, 0.002], [0, -0.002]]
    corners = {f"c{k}": {"chip.neuron.offset.mean": each} for k, each in enumerate(shifts)}
    sized = vs.size(STUDY.replace({"sweep.corners": corners}))
    assert sized.confirmed
    assert 1 - sized.fresh.fraction > 2 * (1 - min(each["fraction"] for each in sized.corners))


@pytest.mark.parametrize(("target", "dies"), [(0.5, 150), (0.9, 600), (0.999, 60_000)])
def test_all_lots_together_pass_a_design_at_the_target_at_most_once_in_20(target, dies):
    needed = round(dies * search.share_needed(target, dies))
    once, laxer = stats.binom.sf([needed - 1, needed - 2], dies, target)
    assert search.MOST_LOTS * once <= 0.05 < search.MOST_LOTS * laxer


def test_a_lot_that_would_pass_only_if_it_were_the_only_one_confirms_nothing():
    # The bounds hold the width where so many of the first lot pass: enough for `yield` alone.
    needed = round(600 * search.share_needed(0.9, 600))
    errors = vs.die_yield(STUDY.replace({WIDTH: 1, "run.dies": 1200})).die_residuals[600:]
    width = np.sort(errors)[needed - 2 : needed].mean() / LIMIT
    sized = vs.size(STUDY.replace({"size.vary": {WIDTH: [width / 1.0001, width]}}))
    assert 0.04 < failure_at(width) < 0.12
    assert (sized.fresh.passed, sized.fresh.decision) == (needed - 1, "pass")
    assert (sized.decision, sized.status) == ("undecided", "not confirmed")
