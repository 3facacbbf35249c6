"""Weighted outputs and inputs in a subspace, in theory and in the engine."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

import vlsi_sim as vs
from tests.studies import study
from tests.theory.brute_force import BruteForce
from tests.theory.studies import LEARNERS, random_study, seeded, with_random
from vlsi_sim.theory import solve, subspace

STEPS = [0, 1, 2, 7, 100, 3001]
LINE = np.outer([1, -2, 0.5], [1, -2, 0.5]) / 4
PLANE = LINE + np.outer([1, 1, 0], [1, 1, 0]) / 2


def assert_exact(design, random):
    """The curve, and the bound, rate and residual that it shows in the long run."""
    teacher = random.normal(size=(design.chip.outputs, design.chip.inputs))
    design = design.replace({"task.teacher_weights": teacher, "run.initial_std": 0.5})
    theory, exact = solve(design), BruteForce(design, decay=design.learner.weight_decay)
    assert theory.exact, theory.reason
    eta = 0.4 * theory.eta_max
    assert_allclose(theory.curve(eta, STEPS)[0], exact.curve(eta, 0.0, 0.25, STEPS), rtol=1e-6)
    (rate,), (residual,) = theory.at(eta).rate, theory.at(eta).residual
    assert_allclose(exact.curve(eta, 0.0, 0.25, [int(80 / rate)]), residual, rtol=1e-5)
    late = [int(800 / rate), int(1600 / rate)]
    with np.errstate(over="ignore", invalid="ignore"):
        under, over = (exact.curve(e * theory.eta_max, 0.0, 0.25, late) for e in (0.99, 1.01))
    assert under[1] < 1.1 * under[0]
    assert over[1] > 3 * over[0] or not np.isfinite(over[1])


@pytest.mark.parametrize("kind", LEARNERS, ids="-".join)
@pytest.mark.parametrize("weights", [(0.3, 2.0), (1.5, 0.0)], ids=str)
def test_weighted_outputs(kind, weights):
    random = seeded(kind, weights)
    design = random_study(random, kind, 2, 2)
    assert_exact(design.replace({"task.output_weights": weights}), random)


@pytest.mark.parametrize("kind", LEARNERS[::2], ids="-".join)
@pytest.mark.parametrize("baseline", ["clean", "two-sided"])
def test_weighted_outputs_in_a_batch(kind, baseline):
    random = seeded(kind, "batch")
    changes = {"task.output_weights": (0.3, 2.0), "learner.batch": 2}
    changes |= {"learner.baseline": baseline} if kind[0] != "gradient" else {}
    assert_exact(random_study(random, kind, 2, 1).replace(changes), random)


@pytest.mark.parametrize("kind", LEARNERS[::2], ids="-".join)
@pytest.mark.parametrize(
    "inputs", [{"input_covariance": PLANE}, {"input_std": [1, 0, 0.5]}], ids=str
)
@pytest.mark.parametrize("whole_space", [0, 100])
def test_inputs_in_a_subspace(kind, inputs, whole_space, monkeypatch):
    monkeypatch.setattr(subspace, "WHOLE_SPACE", whole_space)
    random = seeded(kind, "subspace")
    design = random_study(random, kind, 2, 3, "dg").replace({"task": inputs | {"label_noise": 0.1}})
    design = with_random(design, random, "synapse.update.offset", noise=1e-3)
    gains = random.uniform(0.7, 1.3, (2, 3))
    assert_exact(design.replace({"chip.synapse.gain": gains}), random)


@pytest.mark.parametrize("kind", LEARNERS[::3], ids="-".join)
@pytest.mark.parametrize("path", ["learner.weight_decay", "chip.synapse.leak"])
def test_a_subspace_with_weights_that_shrink(kind, path):
    random = seeded(kind, path)
    design = random_study(random, kind, 2, 3, "bdf")
    assert_exact(design.replace({"task.input_covariance": PLANE, path: 0.01}), random)


def test_the_bound_is_that_of_the_inputs_that_are_there():
    wide = study({"task.input_std": [1, 0, 1, 0, 0]}, inputs=5)
    assert vs.predict(wide).eta_max == pytest.approx(vs.predict(study(inputs=2)).eta_max)
    assert vs.predict(wide).alpha == pytest.approx(vs.predict(study(inputs=2)).alpha)


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["gradient", "node"])
def test_a_weight_that_is_felt_but_never_moved_is_not_called_unstable(rule):
    """The stimulus's noise reaches the weight of an absent input, and the eligibility does not."""
    design = study({"task.input_std": [1, 0, 1, 1], "chip.stimulus.error.noise": 0.1}, rule=rule)
    assert not vs.predict(design).exact
    assert vs.simulate(design.replace({"spec.error": 0.1})).decision == "pass"


def test_the_inputs_have_their_singular_covariance():
    design = study({"task.input_covariance": PLANE, "run.dies": 1000}, inputs=3)
    x, _ = vs.fabricate(design).next_pattern()
    assert np.linalg.matrix_rank(x, 1e-9) == 2
    assert_allclose(x.T @ x / len(x), PLANE, atol=5 * np.sqrt(2 / len(x)) * PLANE.max())


@pytest.mark.slow
@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
def test_simulation_and_the_measured_bound_agree_with_theory(rule):
    task = {"input_covariance": PLANE, "output_weights": [2, 0.5, 0], "label_noise": 0.1}
    design = study({"task": task, "run.dies": 64}, inputs=3, rule=rule)
    eta_max = vs.predict(design).eta_max
    assert vs.evaluate(design.replace({"learner.eta": eta_max / 8})).agrees
    assert vs.stability(design, effort=0.05).eta_max == pytest.approx(eta_max, rel=0.1)


def test_a_limit_on_the_rms_counts_only_the_outputs_that_count():
    design = study({"task.output_weights": [1, 0, 0], "spec.rms": 0.1})
    assert design.error_limit == pytest.approx(0.1**2 / 2)


@pytest.mark.parametrize(
    "changes",
    [
        *({"output_weights": each} for each in ([1, 1], [0, 0, 0], [1, -1, 1])),
        {"input_std": 0},
        {"input_covariance": np.diag([1, 1, 1, -0.1])},
    ],
    ids=str,
)
def test_what_cannot_be_meant_is_refused_by_name(changes):
    with pytest.raises(vs.InputError, match=next(iter(changes))):
        study({"task": changes})


def test_the_floor_of_a_data_set_is_where_slow_learning_ends():
    x = np.random.default_rng(0).normal(size=(40, 4))
    task = {
        "data": (x, np.abs(x[:, :3]) + x[:, 1:]),
        "order": "cyclic",
        "output_weights": [1, 2, 0],
    }
    changes = {"task": task, "chip.bias": True, "run": {"steps": 300, "dies": 1}}
    result = vs.simulate(study(changes, rule="gradient", eta=0.2, batch=40))
    assert result.least_squares_floor == pytest.approx(result.residual, rel=1e-6)
    assert "floor" in str(result)


@pytest.mark.parametrize("judged", [slice(None), -1], ids=["each step", "last step"])
def test_the_floor_of_sequences_is_where_slow_learning_ends(judged):
    x = np.random.default_rng(0).normal(size=(12, 5, 4))
    task = {"data": (x, np.abs(x[:, judged, :3])), "order": "cyclic", "length": 5, "washout": 2}
    design = study({"task": task, "run": {"steps": 400, "dies": 1}}, rule="gradient", batch=12)
    result = vs.simulate(design.replace({"learner.eta": 0.3}))
    assert result.least_squares_floor == pytest.approx(result.residual, rel=1e-6)


def test_the_floor_under_a_teacher_that_is_not_linear():
    """relu(x) is x/2 + |x|/2, which leaves a mean square of ¼."""
    task = {"teacher_activation": "relu", "teacher_weights": [[1.0]]}
    design = study({"task": task, "run.steps": 10}, inputs=1, outputs=1, eta=0.01)
    assert vs.simulate(design).least_squares_floor == pytest.approx(1 / 8, rel=0.08)
    assert vs.simulate(design.replace({"task": {}})).least_squares_floor is None


def test_the_floor_under_a_mask_is_what_the_missing_cell_would_give():
    task = {"data": (np.eye(2), [[3.0], [4.0]]), "kind": "regression"}
    changes = {"task": task, "chip.layers.0.mask": [[1, 0]], "run.steps": 1}
    result = vs.simulate(study(changes, inputs=2, outputs=1, eta=0.01))
    assert result.least_squares_floor == pytest.approx(4**2 / 2 / 2)


@pytest.mark.parametrize("task", [{"output_weights": [3, 0.2, 0]}, {"input_std": [1, 0, 0, 1]}])
def test_the_best_sigma_is_that_of_the_exact_residual(task):
    errors = {"chip.readout.offset.noise": 1e-3, "task": task}
    best = vs.optimal_sigma(study(errors, eta=0.005))
    around = [best.study.replace({"learner.sigma": best.sigma * each}) for each in (0.9, 1, 1.1)]
    lower, at, higher = (vs.predict(each).residual for each in around)
    assert best.residual == pytest.approx(at)
    assert at < min(lower, higher)
