"""A late write, the absolute error and row-column perturbation."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.linalg import solve_discrete_lyapunov
from scipy.optimize import brentq

import vlsi_sim as vs
from tests.engine.test_lanes import assert_as_alone
from tests.studies import study

X, CURVATURE = [1.0, -1.0, 1.0, 1.0], 4.0


def one_pattern(delay, eta=None):
    task = {"data": ([X], [[0.5, 1.0, -2.0]]), "kind": "regression"}
    return study({"task": task}, rule="gradient", eta=eta, delay=delay)


def bound(delay):
    return 2 * np.sin(np.pi / (4 * delay + 2)) / CURVATURE


@pytest.mark.parametrize("delay", [0, 1, 3, 20])
def test_the_bound_with_a_delay(delay):
    measured = vs.stability(one_pattern(delay).replace({"run.steps": None}))
    assert measured.low < bound(delay) < measured.high < 1.025 * measured.low


def bound_of_the_mean_error(delay, rate, undelayed):
    """Where the noise of Δw = −η·(rate + noise)·w(t − D) feeds itself with a gain of 1."""
    variance, first = 2 * rate / undelayed - rate**2, np.eye(delay + 1)[0]

    def gain(eta):
        shift = np.eye(delay + 1, k=-1)
        shift[0] = first - eta * rate * first[::-1]
        return eta**2 * variance * solve_discrete_lyapunov(shift, np.outer(first, first))[0, 0]

    return brentq(lambda eta: gain(eta) - 1, 1e-9, 0.999 * CURVATURE * bound(delay) / rate)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("rule", "schedule", "rate", "delay"),
    [
        ("gradient", "parallel", 1, 4),
        ("node", "parallel", 1, 30),
        ("gradient", "serial", 1 / 12, 20),
    ],
)
def test_the_bound_on_the_mean_error_with_a_delay(rule, schedule, rate, delay):
    undelayed = vs.predict(study(rule=rule, schedule=schedule)).eta_max
    exact = bound_of_the_mean_error(delay, rate, undelayed)
    measured = vs.stability(study(rule=rule, schedule=schedule, delay=delay), effort=0.02)
    assert 0 < measured.low < measured.high < undelayed
    assert measured.eta_max == pytest.approx(exact, abs=measured.high - measured.low)


def test_a_delay_does_not_hide_an_eta_above_the_bound():
    """Every die ends within the limit, while rare bursts make the mean error grow."""
    eta = 1.1 * bound_of_the_mean_error(1, 1, vs.predict(study(rule="gradient")).eta_max)
    changes = {"spec.error": 1e3, "run": {"steps": 200, "dies": 100}}
    result = vs.die_yield(study(changes, rule="gradient", eta=eta, delay=1))
    assert result.low > 0.9
    assert result.decision == "undecided"


@pytest.mark.parametrize(("margin", "steps"), [(6, 4000), (40, 80_000)])
def test_the_delay_margin(margin, steps):
    design = one_pattern(0, eta=(bound(margin) + bound(margin + 1)) / 2)
    design = design.replace({"run": {"steps": steps, "dies": 40}, "spec.error": 1e-3})
    assert vs.tolerance(design, "learner.delay").value == margin


@pytest.mark.parametrize("steps", [20, 100])
def test_the_delay_margin_of_a_brief_run_is_decided_and_within_the_bound(steps):
    """In so few steps, a loop far over its bound still ends within the limit."""
    design = one_pattern(1, eta=(bound(6) + bound(7)) / 2)
    run = {"steps": steps, "dies": 40}
    design = design.replace({"run": run, "spec.error": 30, "task.test_fraction": 0})
    limit = vs.tolerance(design, "learner.delay")
    assert (limit.decision, limit.safe, limit.steps) == ("pass", 6, steps)
    assert vs.die_yield(limit.study).passed == 40
    assert vs.die_yield(limit.study.replace({"run.steps": limit.longer_steps})).decision == "pass"


@pytest.mark.parametrize("delays", [0.5, 3, 8, 17, 49])
def test_a_loop_over_its_bound_passes_in_no_run_however_short(delays):
    near = np.outer([0.5, 1.0, -2.0], X) / CURVATURE + 1e-4
    run = {"steps": int(30 * delays), "dies": 40, "initial_weights": [near]}
    design = one_pattern(30).replace({"run": run, "spec.error": 1e3, "task.test_fraction": 0})
    over, under = (design.replace({"learner.eta": e * bound(30)}) for e in (1.1, 0.5))
    assert vs.die_yield(over).decision != "pass"
    assert vs.die_yield(under).decision == ("pass" if delays == 49 else "undecided")


@pytest.mark.parametrize("slow", [{"learner.delay": 4}, {"chip.cost.step_time": "0.3us"}], ids=str)
def test_conditions_that_would_drop_the_changes_on_their_way_are_refused(slow):
    late = {"chip.cost.step_time": "1us", "learner.delay": "2us", "run.steps": 10}
    moving = {"sweep.corners": {"a": {}, "b": slow}, "run.conditions": [[0, "a"], [5, "b"]]}
    with pytest.raises(vs.InputError, match=r"learner\.delay"):
        vs.simulate(study(late | moving, eta=0.01))


@pytest.mark.parametrize(("time", "steps"), [("0us", 0), ("0.9us", 3), ("1us", 4)])
def test_a_delay_in_seconds_is_rounded_up_to_steps(time, steps, tmp_path):
    study({"chip.cost.step_time": "0.3us", "learner.delay": time}).save(tmp_path / "late.toml")
    late = vs.load(tmp_path / "late.toml")
    assert late.learner.delay == steps
    assert late.replace({"chip.cost.step_time": "0.1us"}).learner.delay == round(
        10 * float(time[:-2])
    )


@pytest.mark.parametrize("delay", [-1, 1.5, True, 10**7, "1us", "-1us", "1V", [1]])
def test_what_is_no_delay_is_refused_by_name(delay):
    with pytest.raises(vs.InputError, match="delay"):
        study({"learner.delay": delay})


def test_a_rule_that_writes_twice_a_step_would_halve_its_delay():
    class Twice(vs.GradientDescent):
        def step(self, dies, state):
            for _ in range(2):
                super().step(dies, state)

    with pytest.raises(vs.InputError, match=r"learner\.delay"):
        vs.fabricate(study().replace({"learner": Twice(eta=0.01, delay=2)})).train(1)


@pytest.mark.parametrize("schedule", ["parallel", "serial"])
def test_each_change_reaches_its_own_cells_late(schedule):
    dies = vs.fabricate(study({"run.dies": 3}, schedule=schedule, delay=2))
    history, asked = [dies.weights[0]], []
    for _ in range(7):
        change = dies.normal(3, 4)
        asked.append(change * dies.active[0])
        dies.write([change])
        history.append(dies.weights[0])
    assert_allclose(np.diff(history, axis=0), [0 * change] * 2 + asked[:-2], atol=1e-12)


def test_a_row_column_perturbation_has_one_sign_for_each_line():
    design = study({"run.dies": 600}, rule="weight", sigma=0.5, distribution="row-column")
    (zeta,) = vs.fabricate(design).draw_perturbation()
    assert_allclose(np.abs(zeta), 0.5)
    assert (np.linalg.matrix_rank(zeta) == 1).all()
    flat = zeta.reshape(len(zeta), -1) / 0.5
    assert_allclose(flat.T @ flat / len(flat), np.eye(12), atol=5 / np.sqrt(len(flat)))


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_weighted_loss_and_its_slope(loss):
    weights = np.array([2, 0, 0.5])
    dies = vs.fabricate(study({"task": {"loss": loss, "output_weights": weights}}))
    x, target = dies.next_pattern()
    miss = dies.forward(x) - target
    shares, slopes = (miss**2 / 2, miss) if loss == "squared" else (np.abs(miss), np.sign(miss))
    assert_allclose(dies.loss, shares @ weights)
    assert_allclose(dies.loss_gradient, slopes * weights)


@pytest.mark.parametrize("rule", ["gradient", "node", "weight"])
def test_all_of_them_in_lanes_and_by_the_rules_own_step(rule):
    changes = {"task": {"loss": "absolute", "output_weights": [2, 0, 0.5]}, "run.dies": 9}
    changes |= {"learner.distribution": "row-column"} if rule != "gradient" else {}
    design = study(changes, rule=rule, eta=0.01, delay=3, momentum=0.5)
    assert_as_alone(design, range(9))
    compiled, by_hand, state = vs.fabricate(design), vs.fabricate(design), {}
    compiled.train(10)
    for _ in range(10):
        design.learner.step(by_hand, state)
    assert_allclose(compiled.weights, by_hand.weights, atol=1e-9)


@pytest.mark.parametrize("loss", ["squared", "absolute"])
def test_the_reported_error_is_the_weighted_loss(loss):
    """From weights of 0, output i misses by a normal number of deviation |wᵢ|."""
    sizes, weights = np.array([1.0, 5.0, 2.0]), np.array([2, 0, 0.5])
    task = {"loss": loss, "output_weights": weights, "teacher_weights": sizes[:, None]}
    errors = vs.fabricate(study({"task": task, "run": {"dies": 200, "initial_std": 0}}, inputs=1))
    errors = errors.error()
    shares = sizes**2 / 2 if loss == "squared" else sizes * np.sqrt(2 / np.pi)
    assert errors.mean() == pytest.approx(weights @ shares, abs=5 * errors.std() / 14 + 1e-12)
