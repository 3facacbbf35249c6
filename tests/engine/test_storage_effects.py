"""Each imperfection of writing and holding a weight against a value derived by hand."""

import numpy as np
import pytest
from scipy import optimize, stats

from tests.engine.bench import (
    TAUGHT,
    TEACHER,
    assert_count,
    assert_distributed,
    assert_mean,
    flat,
    one_pattern,
    pushed,
    residuals,
    settled_weights,
    study,
    trained,
)
from vlsi_sim.engine.lot import Lot

M, N = TEACHER.shape


@pytest.mark.parametrize("eta", [0.02, 0.1])
def test_write_noise_leaves_its_residual(eta):
    described = study(N, M, eta=eta, synapse={"update": {"offset": {"noise": 0.01}}}, **TAUGHT)
    expected = M * N * 0.01**2 / (2 * eta * (2 - (N + 2) * eta))
    assert_mean(residuals(described, 0.7 / eta, span=900), expected, 0.03)


@pytest.mark.parametrize("synapse", [{"update": {"offset": 1e-3}}, {"drift": 1e-3, "range": 2}])
def test_charge_injection_and_drift_shift_each_weight_by_their_size_over_eta(synapse):
    described = study(N, M, eta=0.02, synapse=synapse, **TAUGHT)
    shifts = settled_weights(described, 50, span=150) - TEACHER
    assert_mean(shifts, 1e-3 / 0.02, 0.03)


@pytest.mark.parametrize(
    ("synapse", "share"), [({"update": {"offset": 1e-3}}, 1), ({"drift": 1e-3, "range": 2}, M * N)]
)
def test_a_serial_step_injects_charge_into_one_cell_but_all_cells_drift(synapse, share):
    described = study(N, M, eta=1e-15, learner={"schedule": "serial"}, synapse=synapse, **TAUGHT)
    assert np.sum(trained(described, 100).weights[0] - TEACHER) == pytest.approx(0.1 * share)


def test_leak_pulls_the_weights_to_its_fixed_point():
    eta, leak = 0.05, 0.04
    weights = settled_weights(study(N, M, eta=eta, synapse={"leak": leak}, **TAUGHT), 15, span=150)
    assert_mean(weights, TEACHER * (1 - leak) * eta / (1 - (1 - leak) * (1 - eta)), 0.015)


def idle(cells, start, **synapse):
    """No input, so that nothing is learnt."""
    return pushed([0] * cells, start=start, **synapse).replace(
        {"task": one_pattern([0], [0] * cells)}
    )


def test_each_cell_leaks_at_a_rate_of_its_own():
    leak = {"mean": 0.01, "mismatch": 0.5, "lognormal": True}
    rates = 1 - trained(idle(5000, 1.0, leak=leak), 40).weights[0] ** (1 / 40)
    assert_distributed(rates, stats.lognorm(0.5, scale=0.01))


def test_drift_is_constant_until_a_rail_stops_it():
    described = idle(3, 0.2, range=[-0.5, 1], drift=[[0.01], [0.1], [-0.1]])
    np.testing.assert_allclose(trained(described, 20).weights[0].ravel(), [0.4, 1, -0.5])


def test_stuck_cells_leave_their_share_of_the_teacher_and_make_the_others_jitter():
    eta, dies = 0.1, 300
    described = study(N, M, eta=eta, synapse={"stuck": 0.3}, **TAUGHT)
    stuck = trained(described, 200, dies).weights[0] == 0
    assert_count(stuck.sum(), stuck.size, 0.3)
    missing, free = np.sum(stuck * TEACHER**2, axis=2), np.sum(~stuck, axis=2)
    jitter = np.sum(missing * eta * free / (2 - (free + 2) * eta), axis=1) / 2
    excess = residuals(described, 10, dies, span=200) - missing.sum(axis=1) / 2
    assert_mean(excess[jitter > 0] / jitter[jitter > 0], 1, 0.05)


@pytest.mark.parametrize(
    ("where", "values"), [("zero", [0]), ("low", [-1]), ("high", [2]), ("rail", [-1, 2])]
)
def test_stuck_cells_never_change(where, values):
    ageing = {"leak": 0.1, "drift": 0.01, "update": {"offset": {"noise": 0.1}}}
    described = pushed([0.3] * 200, range=[-1, 2], stuck=1, stuck_at=where, **ageing)
    assert np.unique(trained(described, 10).weights[0]).tolist() == values


def test_update_gain_scales_each_cell_s_change():
    described = pushed([0.1] * 5000, update={"gain": {"mean": 0.8, "mismatch": 0.2}})
    assert_distributed(trained(described, 1).weights[0], stats.norm(0.08, 0.02))


def test_asymmetry_makes_rises_larger_and_falls_smaller():
    weights = trained(pushed([0.1, -0.1], update={"asymmetry": 0.3}), 1).weights[0]
    np.testing.assert_allclose(weights.ravel(), [0.13, -0.07])


def test_asymmetry_rectifies_label_noise_into_a_shift():
    # On average w = asymmetry·|w − noise|. The jitter of w itself adds η/2 to the variance.
    eta, asymmetry = 0.005, 0.3
    spread = np.sqrt(1 + eta / 2)
    shift = optimize.brentq(
        lambda w: w - asymmetry * stats.foldnorm.mean(w / spread, scale=spread), 0, 1
    )
    task = one_pattern([1], [0] * 8) | {"label_noise": 1.0}
    described = study(1, 8, eta=eta, task=task, synapse={"update": {"asymmetry": asymmetry}})
    assert_mean(settled_weights(described, 1 / eta).ravel(), shift, 0.015)


def test_six_storage_bits_stall_where_sixteen_learn():
    def errors(storage_bits):
        synapse = {"range": 1, "bits": 6, "storage_bits": storage_bits}
        described = study(N, M, eta=5e-4, synapse=synapse, **TAUGHT)
        described = described.replace({"run.initial_weights": [0 * TEACHER]})
        return Lot(described, range(5)).train_to(20_000).errors

    np.testing.assert_allclose(errors(6), np.sum(TEACHER**2) / 2)
    assert errors(16).max() < M * N * (2 / 62) ** 2 / 2, "every weight is within one level"


@pytest.mark.parametrize("levels", [0.05, -0.3, 2.6])
def test_stochastic_rounding_is_right_on_average(levels):
    spacing, cells = 2 / 62, 20_000
    described = pushed([levels * spacing] * cells, range=1, storage_bits=6, rounding="stochastic")
    moved = np.round(trained(described, 1).weights[0] / spacing - np.floor(levels), 9)
    assert np.unique(moved).tolist() == [0, 1]
    assert_count(moved.sum(), cells, levels % 1)


def write_noise_only(sharing, schedule="parallel", **chip):
    synapse = {"update": {"offset": {"noise": 1.0, "shared_noise": sharing}}}
    settings = {"eta": 1e-30, "learner": {"schedule": schedule}, "run": {"initial_std": 0}}
    return study(N, M, synapse=synapse, **settings, **chip)


@pytest.mark.parametrize("sharing", [None, "row", "column", "die"])
def test_shared_noise_has_the_covariance_of_its_sharing(sharing):
    lot, draws = Lot(write_noise_only(sharing), range(150)), []
    for step in range(1, 101):
        lot.train_to(step)
        draws.append(flat(lot.weights))
        lot.weights[0][:] = 0
    draws = np.vstack(draws)
    rows = np.ones((M, M)) if sharing in ("column", "die") else np.eye(M)
    columns = np.ones((N, N)) if sharing in ("row", "die") else np.eye(N)
    assert_mean(draws[:, :, None] * draws[:, None, :], np.kron(rows, columns), 0.1)


def test_noise_shared_across_the_die_is_one_draw_for_all_layers():
    weights = flat(trained(write_noise_only("die", hidden=[4]), 5).weights)
    assert np.ptp(weights) < 1e-20 < np.abs(weights).min()


def test_serial_steps_in_different_layers_never_reuse_a_shared_draw():
    lot, written = Lot(write_noise_only("die", "serial", hidden=[4]), [0]), []
    for step in range(1, 21):
        lot.train_to(step)
        written.append(flat(lot.weights).sum())
        for weights in lot.weights:
            weights[:] = 0
    assert len(set(written)) == len(written)


def test_a_layer_that_shares_its_noise_is_independent_of_one_that_does_not():
    own = {"synapse": {"update": {"offset": {"shared_noise": "none"}}}}
    first, second = trained(write_noise_only("die", hidden=[4], layers=[own]), 1, 500).weights
    assert np.ptp(first[0]) > 0
    assert_mean(first[:, 0, 0] * second[:, 0, 0], 0, 0.4)
