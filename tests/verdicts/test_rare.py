"""`yield --rare` on chips that can fail in more ways than their ordinary dies show."""

import numpy as np
import pytest
from scipy import stats

import vlsi_sim as vs
from vlsi_sim.analysis.rare.groups import Event, Group

WEIGHTS = [[[0.6, -0.4]]]
OFFSET = "chip.neuron.offset"
UNTRAINED = vs.Study(
    chip={"inputs": 2, "outputs": 1, "neuron": {"offset": {"mismatch": 0.02}}},
    learner={"rule": "gradient", "eta": 0.1},
    task={"teacher_weights": WEIGHTS},
    run={"steps": 0, "initial_weights": WEIGHTS},
    spec={"error": 0.11**2 / 2},
)
"""It fails where its offset is 5.5 deviations out."""
BY_OFFSET = 2 * stats.norm.sf(5.5)
TELEGRAPH = "chip.synapse.offset.telegraph"


def rare_of(changes, target=0.999999, dies=500):
    return vs.rare_failures(UNTRAINED.replace(changes), target, dies_per_level=dies, threads=1)


def holds(rare, truth, within=3):
    """Twice the 95% interval is about four standard errors."""
    low, high = (end**2 / rare.failure for end in (rare.failure_low, rare.failure_high))
    return low < truth < high and 1 / within < rare.failure / truth < within


def codes(rare):
    return {each.code for each in rare.grounds}


def test_one_way_to_fail_passes_with_nothing_in_doubt():
    rare = rare_of({}, 0.9999)
    assert (rare.decision, rare.findings, len(rare.tails[None])) == ("pass", (), 1)


def test_a_write_gain_near_zero_fails_though_no_ordinary_die_hints_at_it():
    changes = {"chip.synapse.update.gain.mismatch": 0.2, "spec.weights": "learning"}
    rare = rare_of(changes | {"run.steps": 200, "run.initial_weights": None})
    # A weight d off leaves d²/2·exp(−2·η·gain·t), and is judged around step 175.
    off = np.abs(np.random.default_rng(0).normal(WEIGHTS[0][0], 0.5**0.5, (10_000, 2)))
    least_gain = np.maximum(np.log(off / 0.11) / (0.1 * 175), 0)
    assert holds(rare, stats.norm.cdf(least_gain, 1, 0.2).mean(axis=0).sum())
    assert rare.decision == "fail"
    assert rare.drivers[0].name == "chip.synapse.update.gain.mismatch"


@pytest.mark.parametrize("dwell", [[1e4, 1e9], [1e9, 1e4]])
def test_a_telegraph_at_its_rare_value_is_counted_apart(dwell):
    rare = rare_of({TELEGRAPH: {"amplitude": 0.5, "dwell": dwell}}, dies=200)
    assert (rare.decision, rare.failure) == ("fail", pytest.approx(2e-5, rel=0.1))


def test_a_switch_too_rare_to_come_up_is_not_excluded():
    rare = rare_of({TELEGRAPH: {"amplitude": 0.5, "dwell": [100, 1e7]}}, 0.9999, dies=100)
    assert (rare.decision, "rare-switch" in codes(rare)) == ("undecided", True)


def test_a_draw_with_more_elements_than_were_tried_leaves_it_undecided():
    weights, limit = [[[0.1]] * 500], stats.chi2.isf(1e-4, 500) * 0.02**2 / 2
    changes = {"task.teacher_weights": weights, "run.initial_weights": weights, "spec.error": limit}
    changes |= {"chip.inputs": 1, "chip.outputs": 500}
    few, enough = (rare_of(changes, 0.995, dies) for dies in (490, 500))
    assert (few.decision, "another-way" in codes(few)) == ("undecided", True)
    assert enough.decision == "pass"


def test_a_rare_stuck_cell_counts_though_no_ordinary_die_hints_at_it():
    # Only the first cell holds a weight, so only its sticking at zero fails a die.
    changes = {"chip.synapse": {"stuck": 1e-5, "stuck_at": "zero"}}
    changes |= {"task.teacher_weights": [[0.5, 0]], "run.initial_weights": [[0.5, 0]]}
    rare = rare_of(changes, dies=200)
    assert rare.failure == pytest.approx(1e-5, rel=4 / np.sqrt(200))
    assert rare.drivers[0].name == "chip.synapse.stuck"
    assert "1 die in 50,000 has a stuck cell" in " ".join(str(rare).split())


@pytest.mark.parametrize(("means", "sides"), [((0.04, -0.04), 2), ((0.04, 0.04, 0.04), 1)])
def test_a_die_counts_once_if_it_fails_at_any_corner(means, sides):
    corners = {f"c{k}": {f"{OFFSET}.mean": mean} for k, mean in enumerate(means)}
    rare = rare_of({"sweep.corners": corners}, dies=1000)
    assert holds(rare, sides * stats.norm.sf(3.5), within=1.8)
    each = np.mean([corner["failure_high"] for corner in rare.corners])
    assert rare.failure_high / each == pytest.approx(sides, rel=0.4)


@pytest.mark.parametrize("is_passed_through", [False, True])
def test_dies_above_their_bound_count_at_any_corner_however_few_run_dies_are(is_passed_through):
    gain = "chip.synapse.update.gain"
    changes = {gain: {"mismatch": 0.2, "shared_mismatch": "die"}}
    changes |= {"run.steps": 400, "run.dies": 1, "learner.eta": 0.3}
    changes |= {"spec.weights": "learning", "spec.error": 0.05}
    if is_passed_through:
        changes["sweep.corners"] = {"hot": {}, "room": {f"{gain}.mismatch": 0.01}}
        changes["run.conditions"] = [[0, "hot"], [200, "room"]]
    rare = rare_of(changes, 0.9997)
    # With two inputs, η times the gain must stay under 1/2. No ordinary die shows that.
    assert rare.failure_high > stats.norm.sf(0.5 / 0.3, 1, 0.2) > 1 - rare.target_yield
    assert (rare.decision, rare.unstable, "near-bound" in codes(rare)) == ("undecided", 0, True)


def test_a_random_teacher_and_random_first_weights_are_draws_too():
    changes = {"task.teacher_weights": None, "run.initial_weights": None, f"{OFFSET}.mismatch": 0}
    # Each of the two weights is off by a normal of variance 1/2 + 1/2.
    assert holds(rare_of(changes | {"spec.error": stats.chi2.isf(1e-4, 2) / 2}), 1e-4)


def test_frozen_weights_count_unless_the_study_says_that_they_learn():
    x = np.array([[1.0], [-1.0]])
    study = vs.Study(
        chip={"inputs": 1, "outputs": 1, "synapse": {"update": {"offset": {"noise": 0.01}}}},
        learner={"rule": "gradient", "eta": 1.0},
        task={"data": (x, 0.5 * x), "kind": "regression", "test_fraction": 0},
        run={"steps": 64, "initial_weights": [[0.5]]},
        spec={"rms": 0.025},
    )
    unstated, learning = (
        vs.rare_failures(each, 0.995, dies_per_level=1000)
        for each in (study, study.replace({"spec.weights": "learning"}))
    )
    assert holds(unstated, 2 * stats.norm.sf(2.5))
    assert (unstated.decision, learning.decision) == ("fail", "pass")


def test_a_surface_fails_beyond_its_samples_and_asks_for_more():
    gains = np.random.default_rng(0).normal(size=(200, 1))
    surface = {"mean": [[0, 0], [0, 1]], "components": [[[0, 0], [0, 0.05]]], "samples": gains}
    x = np.array([[1.0], [-1.0]])
    study = vs.Study(
        chip={"inputs": 1, "outputs": 1, "synapse": {"surface": surface}},
        learner={"rule": "gradient"},
        task={"data": (x, 0.5 * x), "kind": "regression", "test_fraction": 0},
        run={"steps": 0, "initial_weights": [[0.5]]},
        spec={"rms": 0.5 * 0.05 * 3.5},
    )
    truth = 2 * stats.norm.sf(3.5)
    rare = vs.rare_failures(study, 1 - 2 * truth, dies_per_level=1000)
    assert rare.failure_low < truth < rare.failure_high
    assert "chip.synapse.surface.samples" in [each.path for each in rare.grounds]


@pytest.mark.parametrize("side", [1, -1])
@pytest.mark.parametrize("happens", [True, False])
def test_the_dies_with_a_rare_draw_and_those_without_keep_their_exact_laws(happens, side):
    event, count = Event("", range(2), side, 0.3), 20_000
    group = Group(event) if happens else Group(without=(event,))
    normals = group.drawn(np.random.default_rng(0).standard_normal((count, 2)))
    states = np.bincount((stats.norm.sf(side * normals) < 0.3) @ [1, 2], minlength=4) / count
    law = np.array([0, 0.21, 0.21, 0.09] if happens else [0.49, 0, 0, 0])
    assert group.share == pytest.approx(law.sum())
    np.testing.assert_allclose(states, law / law.sum(), atol=5 * 0.5 / np.sqrt(count))


def test_the_dies_whose_sum_lies_far_out_keep_their_exact_law():
    group = Group(Event("", range(4), -1, 1e-4, together=True))
    normals = group.drawn(np.random.default_rng(0).standard_normal((5000, 4)))
    assert stats.kstest(stats.norm.cdf(normals.sum(axis=1) / 2) / 1e-4, "uniform").pvalue > 1e-4
    assert stats.kstest((normals[:, 0] - normals[:, 1]) / np.sqrt(2), "norm").pvalue > 1e-4
