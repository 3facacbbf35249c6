"""Nothing is chosen on test data, and no verdict rests on patterns that were learnt."""

import os
import warnings

import numpy as np
import pytest

import vlsi_sim as vs
from vlsi_sim.analysis.sizing.search import Search
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.search.trials import for_choosing

RANDOM = np.random.default_rng(0)
X, CHANCE = RANDOM.normal(size=(200, 4)), RANDOM.integers(0, 2, 200)
SIGNS = np.sign(X[:, 0])
X[:, 0] += 2 * SIGNS


def study(task, changes=None):
    return vs.Study(
        chip=vs.Chip(inputs=4, outputs=1),
        learner=vs.GradientDescent(eta=0.02),
        task=task,
        run=vs.Run(steps=300, dies=40),
    ).replace(changes or {})


def codes(described):
    return {each.code: each.bearing for each in findings_of(described)}


@pytest.mark.parametrize("limit", [{"accuracy": 0.9}, {"error": 0.01}, {"rms": 0.1}])
def test_random_labels_that_are_learnt_by_heart_do_not_pass(limit):
    data = (np.random.default_rng(1).normal(size=(30, 40)), CHANCE[:30])
    described = study({"data": data}, {"chip.inputs": 40, "run.steps": 4000, "spec": limit})
    for question in (vs.die_yield, vs.simulate, vs.evaluate, vs.tune):
        if "accuracy" in limit:
            with pytest.raises(vs.InputError, match=r"task\.test_fraction"):
                question(described)
        elif question is not vs.tune:
            assert question(described).decision == "undecided"
    assert vs.die_yield(described.replace({"task.test_fraction": 0.4})).decision == "fail"
    assert vs.die_yield(described.replace({"task.test_fraction": 0})).decision == "pass"


@pytest.mark.parametrize("name", ["xor", "parity"])
def test_a_list_of_every_pattern_needs_no_test_set(name):
    changes = {"chip.inputs": 2, "spec.accuracy": 1}
    assert not codes(study({"data": name}, changes))


def _chosen(described):
    """Everything that is chosen by trial runs."""
    open_ended = described.replace({"learner.eta": None, "run.steps": None})
    default, tuned = vs.simulate(open_ended), vs.tune(described)
    sigma = vs.optimal_sigma(described.replace({"learner.eta": 0.01}))
    with warnings.catch_warnings(action="ignore"):
        retuned = vs.budget(described, retune=True)
    limit = vs.stability(described, effort=0.01)
    choices = default.eta, default.steps, tuned.eta, tuned.sigma, sigma.found.trials
    return (*choices, tuned.trials, retuned.eta, limit.eta_max), tuned.residual


def test_the_test_labels_move_no_choice():
    y = X @ [0.2, -0.3, 0.1, 0.4] + 0.3 * CHANCE
    changes = {"learner": vs.NodePerturbation(eta=0.002), "chip.neuron.range": 9}
    changes |= {"run.dies": 5, "run.steps": 200}
    (chosen, error), (chosen_again, other_error) = (
        _chosen(study({"data": (X[:40], y[:40]), "test_data": (X[-15:], sign * y[-15:])}, changes))
        for sign in (1, -1)
    )
    assert chosen == chosen_again
    assert other_error > 3 * error


def test_the_test_labels_do_not_move_the_design_that_is_first_put_to_them(monkeypatch):
    first, check = [], Search.check

    def noting(search, plan, lot):
        if not search.checked:
            first.append(plan.study.chip.driver.bits)
        return check(search, plan, lot)

    monkeypatch.setattr(Search, "check", noting)
    y = X @ [0.2, -0.3, 0.1, 0.4]
    changes = {"chip.driver.range": 6, "spec.error": 0.003, "run.dies": 10, "run.steps": 400}
    changes |= {"size.vary": {"chip.driver.bits": [2, 10]}}
    right, wrong = (
        study({"data": (X[:160], y[:160]), "test_data": (X[160:], sign * y[160:])}, changes)
        for sign in (1, -1)
    )
    with warnings.catch_warnings(action="ignore"):
        passed, failed = (vs.size(each, "bits", 0.5) for each in (right, wrong))
    assert 2 < first[0] == first[1] < 10
    assert (passed.decision, failed.decision) == ("pass", "fail")


@pytest.mark.parametrize(("eta", "found"), [(0.02, []), (1e-5, ["chosen-on-test-set"])])
def test_a_tolerance_does_not_pass_an_eta_that_the_test_set_chose(eta, found):
    task = {"data": (X, X @ [0.2, -0.3, 0.1, 0.4]), "test_fraction": 0.2, "split_seed": 0}
    described = study(task, {"learner.eta": eta, "spec.error": 0.01})
    limit = vs.tolerance(described, "learner.eta", 0.8, worse="down")
    assert [each.code for each in limit.findings if each.bearing != "note"] == found


@pytest.mark.parametrize("split_seed", [None, 3])
def test_a_die_chooses_on_a_part_of_its_own_training_set(split_seed):
    task = {"data": (X, np.arange(200.0)), "test_fraction": 0.2, "split_seed": split_seed}
    described = study(task, {"run.dies": 5, "run.record": ["outputs"]})
    trial = for_choosing(described).replace({"run.record": ["outputs"]})
    tested, validated = (
        np.broadcast_to(vs.simulate(each).data.targets, (5, 40, 1)) for each in (described, trial)
    )
    dies = vs.fabricate(trial.replace({"task.order": "cyclic"}))
    trained = np.stack([dies.next_pattern()[1] for _ in range(120)], axis=1)
    for parts in zip(tested, validated, trained, strict=True):
        assert [len(each) for each in parts] == [40, 40, 120]
        assert len(np.unique(np.concatenate(parts))) == 200


@pytest.mark.parametrize("rows", [2, 3, 4])
def test_the_least_data_still_gets_an_eta(rows):
    task = {"data": (X[:rows], X[:rows, 1]), "test_fraction": 0.4}
    assert vs.simulate(study(task, {"learner.eta": None, "run.dies": 5})).eta > 0


SPLIT = {"data": (X, SIGNS), "test_fraction": 0.3}
ONE_CLASS = np.flatnonzero(SIGNS[60:] > 0) + 60
DOUBTFUL = {
    "repeated-patterns": {"data": (np.tile(X[:100], (2, 1)), np.tile(SIGNS[:100], 2))},
    "small-test-set": {"test_fraction": 0.1, "split_seed": 0},
    "untested-class": {"data": (X[:60], SIGNS[:60]), "test_fraction": None}
    | {"test_data": (X[ONE_CLASS], SIGNS[ONE_CLASS])},
    "not-the-test-set": {"validation_fraction": 0.3},
}


def test_a_sound_test_set_passes_without_a_finding():
    result = vs.die_yield(study(SPLIT, {"spec.accuracy": 0.95}))
    assert (result.decision, result.warnings) == ("pass", ())


@pytest.mark.parametrize("code", DOUBTFUL)
def test_a_test_set_that_shows_too_little_decides_nothing(code):
    with pytest.warns(vs.StudyWarning):
        result = vs.die_yield(study(SPLIT | DOUBTFUL[code], {"spec.accuracy": 0.95}))
    assert result.fraction == 1
    assert result.decision == "undecided"
    assert code in {each.code for each in result.findings}


@pytest.mark.parametrize(("split_seed", "fewest"), [(0, 59), (None, 14)])
def test_a_test_set_is_large_enough_where_all_right_is_no_luck(split_seed, fewest):
    """0.95⁵⁹ is just under 5%, and 0.95¹⁴ just under a half."""
    for tested in (fewest - 1, fewest):
        task = SPLIT | {"test_fraction": tested / 200, "split_seed": split_seed}
        assert bool(codes(study(task, {"spec.accuracy": 0.95}))) == (tested < fewest)


def test_given_weights_must_say_what_they_were_trained_on():
    given = study(SPLIT, {"run.initial_weights": [[[1, 0, 0, 0]]], "spec.accuracy": 0.9})
    assert codes(given) == {"trained-on-test-set": "doubt"}
    assert not codes(given.replace({"task.split_seed": 0}))


def test_a_row_counter_or_a_constant_target_leaves_a_doubt(tmp_path):
    """Sorted by class, the counter alone gives the label."""
    rows = [f"{k},{a},{b},{c},{k // 100}" for k, (a, b, c, _) in enumerate(X)]
    (tmp_path / "data.csv").write_text("\n".join(["k,a,b,c,label", *rows]))
    assert codes(study({"data": tmp_path / "data.csv", "scale": "range"})) == {
        "doubtful-table": "doubt"
    }
    constant = {"data": (X, np.zeros(200))}
    assert codes(study(constant)) == {"one-target": "doubt"}
    assert not codes(study(constant | {"kind": "regression"}))


@pytest.mark.parametrize("shift", [0, -0.42])
def test_one_still_pixel_draws_no_warning(shift):
    x = np.c_[X, np.zeros(200)] + shift
    x[0, -1] += 1e-3
    assert not codes(study({"data": (x, SIGNS)}, {"chip.inputs": 5}))


def test_a_file_that_changed_is_read_again(tmp_path):
    """Even with its size and time stamp as they were."""
    weights, data = tmp_path / "weights.npz", tmp_path / "data.npz"
    teacher = study({"teacher_weights": [[[0.0] * 4]]}, {"run.initial_weights": weights})
    listed = study({"data": data}, {"run.initial_weights": weights, "run.dies": 2})
    for size in (1.0, 2.0):
        np.savez(weights, weight=np.full((1, 4), size))
        np.savez(data, x=np.eye(4), y=size * np.arange(4))
        for path in (weights, data):
            os.utime(path, (1e9, 1e9))
        assert vs.predict(teacher).initial_error == pytest.approx(2 * size**2)
        assert vs.simulate(listed).initial_error == pytest.approx(0.75 * size**2)
