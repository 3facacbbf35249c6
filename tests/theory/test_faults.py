"""What gains, leaks and rails do, by formula and by simulation, and what it costs to say so."""

import re

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import vlsi_sim as vs
from tests.engine.bench import SEED, assert_mean
from tests.theory.brute_force import BruteForce
from tests.theory.studies import seeded, study_of
from vlsi_sim.engine.lot import Lot
from vlsi_sim.fabrication import Wafer
from vlsi_sim.search.planning import FASTEST, SETTLING, planned
from vlsi_sim.theory import best_sigma, problem, rails, reference, solve
from vlsi_sim.theory.coverage import cover

GAIN = "chip.synapse.gain.mismatch"
each_rule = pytest.mark.parametrize("rule", ["gradient", "node", "weight"])


@each_rule
def test_the_residual_of_leak_drift_and_injection_has_the_documented_form(rule):
    ideal = study_of(rule, 3, 4, d={"noise": 0.01}).replace({"task.label_noise": 0.1})
    teacher, leak, drift, injection = seeded(rule).normal(size=(3, 4)), 2e-3, 1e-3, -5e-4
    synapse = {"leak": leak, "drift": drift, "range": 99, "update": {"offset": injection}}
    faulty = ideal.replace({"chip.synapse": synapse, "task.teacher_weights": teacher})
    c, eta = 2 / solve(ideal).eta_max, solve(ideal).eta_max / 3
    kept, u = 1 - leak, leak + (1 - leak) * eta
    bias = np.sum((kept * injection + drift - leak * teacher) ** 2) / (2 * u**2)
    own = kept**2 * eta * (2 - c * eta) * solve(ideal).at(eta).residual
    residual = (u * (2 - u) * bias + own) / (u * (2 - u) - (c - 1) * (kept * eta) ** 2)
    outcome = solve(faulty).at(eta)
    assert_allclose([outcome.bias[0], outcome.residual[0]], [bias, residual[0]])


def test_the_residual_of_gain_mismatch_has_the_documented_form():
    study = study_of("gradient", 3, 4).replace({GAIN: 0.2, "task.label_noise": 0.1, "run.dies": 1})
    steps = 0.1 * Wafer(study, [0]).static("synapse.gain")[0]
    theta = np.sum(steps / (2 - 2 * steps), axis=1)
    assert_allclose(solve(study).at(0.1).residual, 0.1**2 / 2 * np.sum(theta / (1 - theta)))


@pytest.mark.parametrize(("rule", "speed", "residual"), [("node", 1, 1), ("weight", 2, 0)])
def test_gain_mismatch_at_a_small_eta(rule, speed, residual):
    ideal = study_of(rule, 3, 4, sigma=1e-4, d={"noise": 1e-4}).replace({"run.dies": 1})
    study = ideal.replace({"chip.synapse.gain": {"mean": 1.5, "mismatch": 0.2}})
    gains = Wafer(study, [0]).static("synapse.gain")
    faulty, plain = (solve(each).at(1e-8) for each in (study, ideal))
    assert_allclose(faulty.rate / plain.rate, gains.min() ** speed, rtol=1e-4)
    assert_allclose(faulty.residual / plain.residual, gains.mean() ** residual, rtol=1e-4)


@pytest.mark.parametrize(
    "kind",
    [("gradient", "serial", "gaussian"), ("node", "parallel", "binary"), "weight"],
    ids=["gradient", "node", "weight"],
)
def test_a_chip_with_every_fault_agrees_with_simulation(kind):
    varied = {"mismatch": 0.02, "noise": 0.02}
    study = study_of(kind, 3, 4, a=varied, b=varied, d={"noise": 0.01}, f=varied, g=varied)
    gains = ("driver.gain", "synapse.gain", "neuron.gain", "synapse.update.gain")
    offsets = ("driver", "neuron", "synapse")
    offsets = [f"{name}.offset" for name in offsets] + ["synapse.input_offset"]
    capacitor = {"capacitance": "10fF", "swing": 1, "leakage": "1fA", "injected_charge": "2e-20C"}
    changes = {"chip.synapse": {"range": 30, "capacitor": capacitor, "leak": 2e-4}}
    changes |= {f"chip.{name}.mismatch": 0.1 for name in (*gains, *offsets)}
    changes |= {"chip.synapse.output_offset": varied, "chip.bias": True, "learner.batch": 2}
    changes |= {"chip.cost": {"read_time": "1us", "write_time": "1us"}, "run.hold": "2ms"}
    changes |= {"chip.synapse.capacitor.temperature": "1K", "task.test_patterns": 20}
    assert_settles_as_predicted(study.replace(changes), 1000)


@pytest.mark.parametrize("readings", ["batch", "pattern"])
@pytest.mark.parametrize("kind", [("node", "serial", "binary"), "weight"], ids=["node", "weight"])
def test_weight_decay_and_both_kinds_of_reading_agree_with_simulation(kind, readings):
    changes = {"learner.batch": 3, "learner.readings": readings, "learner.weight_decay": 0.4}
    changes |= {"chip.readout.gain": 2, "chip.synapse.update.gain": 0.7, "task.test_patterns": 20}
    assert_settles_as_predicted(study_of(kind, 2, 2, d={"noise": 0.02}).replace(changes), 2000)


@pytest.mark.parametrize(("m", "n", "t"), [(3, 4, 5), (25, 20, 100)])
def test_the_bound_of_node_perturbation_with_a_reading_for_each_pattern(m, n, t):
    study = study_of("node", m, n).replace({"learner.batch": t, "learner.readings": "pattern"})
    result = vs.predict(study)
    assert result.exact
    assert_allclose(result.eta_max, 2 * t / ((m + 2) * (n + 2) + t - 1))


def assert_settles_as_predicted(study, looks=400):
    study = study.replace({"run.seed": SEED, "run.dies": 1})
    eta = solve(study).eta_max / 8
    study = study.replace({"learner.eta": eta})
    theory = solve(study)
    assert theory.exact, theory.reason
    outcome = theory.at(eta)
    steps = (np.arange(10, 10 + looks) / outcome.rate.min()).astype(int)
    ratios = Lot(study, [0]).train_and_hold(steps).errors / outcome.residual[:, None]
    assert_mean(ratios.reshape(-1, 20).mean(axis=1), 1, resolves=0.15)


def with_rails(rail, **changes):
    study = study_of("gradient", 1, 2).replace({"chip.synapse.range": rail, "run.initial_std": 0})
    return study.replace({"task.teacher_weights": [[0.5, 0]], "learner.eta": 1e-4} | changes)


@pytest.mark.parametrize("noise", [1e-3, [[1e-3, 1e-4]]], ids=["closed", "general"])
def test_rails_count_as_absent_from_six_deviations_on(noise):
    changes = {"chip.synapse.update.offset.noise": noise}
    reach = 0.5 + 6 * 1e-3 / np.sqrt(2e-4)
    far, near = (vs.predict(with_rails(reach * share, **changes)) for share in (1.01, 0.99))
    assert far.exact
    assert far.note == far.to_dict()["note"] == rails.CLEAR
    assert "rails" in str(far)
    assert not near.exact
    assert rails.REACHED.message in near.reason


@pytest.mark.parametrize(
    "changes",
    [
        {"run.initial_std": 0.2},
        {"learner.eta": 1.0},
        {"learner.eta": 0.25},
        {"chip.synapse.gain": 0.4},
        {"chip.synapse.drift": 1e-4},
        {"chip.synapse.drift": 1e-6, "run.hold": 1, "chip.cost.read_time": "1us"},
    ],
    ids=["start", "unstable", "on the way", "gain", "drift", "hold"],
)
def test_rails_that_a_weight_may_reach_are_not_passed_off_as_absent(changes):
    times = {"chip.cost": {"read_time": 1, "write_time": 0}}
    assert solve(with_rails(1, **times)).exact
    assert rails.REACHED.message in solve(with_rails(1, **times | changes)).reason


def test_rails_that_cut_off_a_heavy_tail_are_not_passed_off_as_absent():
    free = study_of("node", 1, 1, d={"noise": 0.01}).replace({"task.teacher_weights": [[0]]})
    eta = 0.8 * solve(free).eta_max
    free = free.replace({"learner.eta": eta, "run.initial_std": 0, "run.seed": SEED})
    (residual,) = solve(free).at(eta).residual
    railed = free.replace({"chip.synapse.range": 7 * np.sqrt(2 * residual)})
    errors = Lot(railed, range(20)).train_to(np.arange(100, 4000, 20)).errors.mean(axis=1)
    assert errors.mean() + 5 * stats.sem(errors) < residual
    assert rails.REACHED.message in solve(railed).reason


def test_rails_are_judged_on_the_start_alone_where_nothing_is_trained():
    study = with_rails(0.1)
    assert not solve(study).exact
    assert solve(study.replace({"run.steps": 0})).note == rails.CLEAR


def test_a_reference_names_what_it_drops_beside_what_is_not_covered():
    theory = solve(study_of("node", 2, 2).replace({GAIN: 0.1, "chip.synapse.stuck": 0.1}))
    assert "cover chip.synapse.stuck, so" in theory.reason
    assert "without that setting and chip.synapse.gain." in theory.reason


def test_a_reference_names_a_dropped_gain_of_which_only_the_noise_is_not_covered():
    gain = {"mismatch": 0.1, "noise": 0.1}
    theory = solve(study_of("node", 2, 2).replace({"chip.synapse.gain": gain}))
    named = re.findall(r"chip(?:\.\w+)+", theory.reason)
    assert named == ["chip.synapse.gain.noise", "chip.synapse.gain"]


def test_past_the_stated_size_only_the_reference_is_solved(monkeypatch):
    monkeypatch.delattr(problem, "GeneralSolver")
    for size in (67, 10**6):
        theory = solve(study_of("node", size, size).replace({GAIN: 0.1}))
        assert "too large" in theory.reason
        assert_allclose(theory.eta_max, 2 / (size + 2) ** 2)


def test_beside_a_simulation_a_costly_die_is_left_to_predict(monkeypatch):
    monkeypatch.delattr(problem, "GeneralSolver")
    study = study_of("gradient", 25, 20).replace({"chip.synapse.input_offset": 0.1})
    assert "`predict`" in solve(study, briefly=True).reason


def test_fewer_leaky_dies_are_solved_since_each_takes_longer():
    study = study_of("node", 25, 20).replace({GAIN: 0.1})
    counts = [
        len(problem.problem_of(each, cover(each)).dies)
        for each in (study, study.replace({"chip.synapse.leak": 1e-7}))
    ]
    assert counts == [46, 15]


def test_the_best_sigma_of_a_leaky_chip():
    changes = {"chip.synapse.gain": 2.0, "chip.synapse.leak": 1e-4, "learner.eta": 0.005}
    study = study_of("weight", 1, 2, d={"noise": 1e-3}).replace(changes | {"run.dies": 1})
    best = best_sigma(study)
    near = [study.replace({"learner.sigma": best.sigma * share}) for share in (0.99, 1, 1.01)]
    residuals = [BruteForce(each).residual(0.005) for each in near]
    assert np.argmin(residuals) == 1
    assert_allclose(best.residual, residuals[1])


@pytest.mark.parametrize(("gain", "is_fastest"), [({"mismatch": 0.2}, False), (1.2, True)])
def test_a_planned_eta_leaves_no_more_error_than_the_uniform_chips(gain, is_fastest):
    study = study_of("gradient", 2, 3).replace({"chip.synapse.gain": gain, "run.dies": 2})
    study = study.replace({"task.label_noise": 0.1, "chip.synapse.update.gain": 1 / 1.2})
    study = study if is_fastest else study.replace({"chip.synapse.gain.mean": 0.7})
    plan, theory = planned(study), solve(study)
    assert (plan.eta_source == FASTEST, plan.steps_source) == (is_fastest, SETTLING)
    chosen, before = (
        theory.at(eta) for eta in (plan.study.learner.eta, reference(study).eta_fastest)
    )
    assert chosen.residual.mean() <= before.residual.mean()
