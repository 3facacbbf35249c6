"""A teacher whose weights wander."""

import numpy as np
import pytest

import vlsi_sim as vs
from tests.studies import study

Q = 0.003


def drifting(changes=None, **learner):
    given = {"task.teacher_drift": Q, "task.label_noise": 0.1, "run.dies": 200, "run.steps": 3000}
    return study(given | (changes or {}), **({"rule": "gradient", "eta": 0.02} | learner))


def test_drift_adds_what_was_derived_by_hand_and_the_best_eta_is_the_least():
    """For M = 3 and N = 4, 1 − α = η·(2 − 6η), and the labels add η²·MN·s² a step."""

    def residual(eta):
        return 12 * (Q**2 + eta**2 * 0.1**2) / (2 * eta * (2 - 6 * eta))

    theory, etas = vs.predict(drifting()), np.linspace(1e-3, 0.3, 100_000)
    assert theory.method == "closed form"
    assert theory.residual == pytest.approx(residual(0.02), rel=1e-12)
    assert theory.eta_best == pytest.approx(etas[residual(etas).argmin()], rel=1e-3)


@pytest.mark.parametrize(
    ("changes", "learner"),
    [
        ({}, {}),
        ({"task.input_std": [1, 0.7, 1.2, 1]}, {"rule": "node", "eta": 0.01, "sigma": 0.05}),
        ({}, {"rule": "weight", "schedule": "serial", "eta": 0.05, "sigma": 0.05}),
        (
            {
                "chip.bias": True,
                "chip.synapse.gain": {"mean": 1.5, "mismatch": 0.2},
                "run.dies": 30,
            },
            {},
        ),
    ],
)
def test_theory_agrees_with_simulation(changes, learner):
    given = drifting(changes, **learner)
    theory, run = vs.predict(given), vs.simulate(given)
    misses = run.die_residuals - theory.outcome.residual
    assert abs(misses.mean()) < 4 * misses.std() / np.sqrt(run.dies) < 0.2 * run.residual
    best = theory.eta_best
    near = [theory.theory.at(factor * best).residual.mean() for factor in (0.98, 1, 1.02)]
    assert np.argmin(near) == 1


def test_weights_that_follow_are_not_called_unsettled():
    run = vs.simulate(drifting({"task.teacher_drift": 0.03, "task.teacher_std": 5.0}))
    assert run.weight_norm[-1] > run.weight_norm[len(run.weight_norm) // 2]
    assert not run.weights_growing


@pytest.mark.filterwarnings("ignore::vlsi_sim.StudyWarning")
def test_frozen_weights_do_not_pass_under_a_drifting_teacher():
    given = drifting({"spec.error": 1.0, "run.steps": 300})
    for weights, decision in {"learning": "pass", "frozen": "undecided", None: "undecided"}.items():
        judged = given.replace({"spec.weights": weights})
        assert (vs.die_yield(judged).decision, vs.predict(judged).decision) == (decision,) * 2


def test_no_theory_is_claimed_where_the_error_grows_with_the_teacher():
    for changes in ({"chip.synapse.leak": 1e-4}, {"chip.driver.offset.mismatch": 0.1}):
        assert not vs.predict(drifting(changes)).exact


def test_tune_finds_the_best_eta():
    given = drifting({"run.steps": None, "run.dies": 16})
    theory = vs.predict(given)
    found, best = (theory.theory.at(e).residual[0] for e in (vs.tune(given).eta, theory.eta_best))
    assert found < 1.1 * best
