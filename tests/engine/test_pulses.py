"""Pulsed synapses against their statistics and their curves."""

import numpy as np
import pytest
from scipy import stats

from tests.engine.bench import assert_count, assert_distributed, assert_mean, pushed, trained
from vlsi_sim.engine.lot import Lot

STEP, CELLS = 0.01, 10_000


def pulsed(changes, limits=1, stuck=0, **pulse):
    return pushed(changes, range=limits, stuck=stuck, update={"pulse": {"step": STEP} | pulse})


def after(described, steps=1):
    return trained(described, steps).weights[0].ravel()


@pytest.mark.parametrize("wanted", [0.02, 0.5, -0.25, 3.7, -6.1])
def test_the_count_is_one_of_the_two_nearest_and_right_on_average(wanted):
    counts = np.round(after(pulsed([wanted * STEP] * CELLS)) / STEP - np.floor(wanted), 9)
    assert np.unique(counts).tolist() == [0, 1]
    assert_count(counts.sum(), CELLS, wanted % 1)


def test_a_train_is_capped():
    np.testing.assert_allclose(after(pulsed([50, -50], max_pulses=7)), [7 * STEP, -7 * STEP])
    feeble = {"scale": 0.01}
    np.testing.assert_allclose(after(pulsed([50], up=feeble)), 0.01 * 4 * 2)


@pytest.mark.parametrize("pulses", [1, 10, 150])
@pytest.mark.parametrize("in_one_train", [False, True])
def test_soft_bounds_are_approached_geometrically(pulses, in_one_train):
    up, down = {"scale": 1.5, "softness": 1}, {"scale": 0.5, "softness": 0.6}
    longest, steps = (pulses, 1) if in_one_train else (1, pulses)
    described = pulsed([50, -50], [-0.8, 2], up=up, down=down, max_pulses=longest)
    asymptotes, moves = np.array([2, -0.8 / 0.6]), STEP * np.array([1.5, -0.5])
    expected = asymptotes * (1 - (1 - moves / asymptotes) ** pulses)
    np.testing.assert_allclose(after(described, steps), expected, rtol=1e-12)


def test_alternating_pulses_settle_at_the_symmetry_point():
    rise, fall = 1.5 * STEP, 0.5 * STEP
    responses = {"up": {"scale": 1.5, "softness": 1}, "down": {"scale": 0.5, "softness": 1}}
    task = {"data": ([[1.0], [1.0]], [[50.0], [-50.0]]), "kind": "regression", "order": "cyclic"}
    described = pulsed([0], max_pulses=1, **responses).replace({"task": task})
    fixed_point = (rise * (1 - fall) - fall) / (1 - (1 - rise) * (1 - fall))
    assert after(described, 4000) == pytest.approx(fixed_point)


def test_a_function_or_a_table_gives_the_size_of_each_pulse():
    table = {"x": [-0.2, -0.1], "y": [0.5, 2.0]}
    described = pulsed([50, -50], up=lambda w: np.exp(-3 * w), down=table, max_pulses=40)
    rising = falling = 0.0
    for _ in range(40):
        rising += STEP * np.exp(-3 * rising)
        falling -= STEP * min(max(2 + 15 * (falling + 0.1), 0.5), 2)
    np.testing.assert_allclose(after(described), [rising, falling], rtol=1e-6)


@pytest.mark.parametrize(("spread", "growth"), [("device_spread", 16), ("cycle_spread", 4)])
@pytest.mark.parametrize(("longest", "steps"), [(16, 1), (1, 16)])
def test_device_spread_grows_with_the_count_and_cycle_spread_with_its_root(
    spread, growth, longest, steps
):
    weights = after(pulsed([50] * CELLS, max_pulses=longest, **{spread: 0.2}), steps)
    assert_distributed(weights, stats.norm(16 * STEP, growth * 0.2 * STEP))


def test_each_cell_saturates_at_bounds_of_its_own():
    weights = after(pulsed([50, -50] * 2000, [-0.5, 1], bound_spread=0.1)).reshape(-1, 2)
    assert_distributed(weights[:, 0], stats.norm(1, 0.1))
    assert_distributed(weights[:, 1], stats.norm(-0.5, 0.05))


@pytest.mark.parametrize("steps", [1, 30])
def test_scatter_adds_its_variance_once_and_leaves_the_stored_weight_alone(steps):
    cells, scatter = 200, 40
    described = pulsed([steps * STEP] * cells, scatter=scatter, max_pulses=1)
    lot = Lot(described.replace({"learner.eta": 1e9}), range(100))
    errors = lot.train_to(steps).errors[:, 0]
    stored = np.sum((lot.weights[0] - steps * STEP) ** 2, axis=(1, 2)) / 2
    assert_mean(errors - stored, cells * (scatter * STEP) ** 2 / 2, 0.1)
    np.testing.assert_allclose(lot.weights[0], np.round(lot.weights[0], 2), atol=1e-12)


def test_a_stuck_cell_does_not_scatter():
    errors = Lot(pulsed([0.5] * 9, stuck=1, scatter=3), [0]).train_to(range(4)).errors
    np.testing.assert_allclose(errors, 9 * 0.5**2 / 2)
