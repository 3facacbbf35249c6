"""Dies have the statistics that were asked for, each from its own random numbers."""

import numpy as np
import pytest

from vlsi_sim.errors import InputError
from vlsi_sim.fabrication import Cells, Wafer
from vlsi_sim.study import Study

BARE = Study(chip={"inputs": 40, "outputs": 25}, learner={"rule": "node"})


def wafer(changes, dies=range(20)):
    return Wafer(BARE.replace(changes), dies)


def assert_normal(samples, mean, std):
    """Mean and deviation, each within five standard errors."""
    assert samples.mean() == pytest.approx(mean, abs=5 * std / samples.size**0.5)
    assert samples.std() == pytest.approx(std, rel=5 / (2 * samples.size) ** 0.5)


def test_mismatch_is_fixed_and_noise_is_not_part_of_it():
    offset = {"mean": 0.3, "mismatch": 0.1, "noise": 5}
    assert_normal(wafer({"chip.synapse.offset": offset}).static("synapse.offset"), 0.3, 0.1)


def test_a_mirror_gives_a_log_normal_gain():
    mirror = {"a_vt": 20, "width": 1, "length": 2, "gm_id": 25}
    gains = wafer({"chip.synapse.gain": {"mean": 2, "mismatch": mirror}}).static("synapse.gain")
    assert_normal(np.log(gains), np.log(2), 0.5)


@pytest.mark.parametrize(("sharing", "axes"), [("row", 2), ("column", 1), ("die", (1, 2))])
def test_shared_mismatch(sharing, axes):
    dies = wafer({"chip.synapse.offset": {"mismatch": 1, "shared_mismatch": sharing}})
    offsets = dies.static("synapse.offset")
    assert not np.ptp(offsets, axis=axes).any()
    assert len(np.unique(offsets)) == offsets.max(axis=axes).size


def test_a_die_depends_only_on_its_number_and_the_seed():
    on = {"chip.synapse.gain.mismatch": 0.1}
    gains = wafer(on).static("synapse.gain")
    others = wafer(on | {"chip.synapse.offset.mismatch": 0.1}, [7, 3])
    assert np.array_equal(others.static("synapse.gain"), gains[[7, 3]])
    assert not np.any(wafer(on | {"run.seed": 1}).static("synapse.gain") == gains)


def test_effects_and_layers_are_independent():
    dies = wafer({"chip.hidden": [25], "chip.inputs": 25, "chip.synapse.offset.mismatch": 1})
    draws = [
        *dies.teacher(),
        dies.initial_weights(),
        *(dies.static("synapse.offset", i) for i in (0, 1)),
    ]
    correlations = np.corrcoef([each.ravel() for each in draws]) - np.eye(5)
    assert np.abs(correlations).max() < 5 / draws[0].size ** 0.5


def test_teacher_and_initial_weights():
    dies = wafer({})
    assert_normal(dies.teacher()[0], 0, 40**-0.5)
    assert_normal(dies.initial_weights(), 0, 40**-0.5)
    assert_normal(wafer({"run.initial_std": 3}).initial_weights(), 0, 3)
    assert np.array_equal(
        wafer({"task.shared_teacher": True}, [5]).teacher()[0], dies.teacher()[0][:1]
    )
    with_bias = wafer({"chip.bias": True}).initial_weights()
    assert np.array_equal(with_bias[..., :-1], dies.initial_weights())


def test_first_weights_are_clipped_and_rounded():
    changes = {"chip.inputs": 4, "chip.outputs": 1, "run.initial_weights": [[-3, 0.4, 0.6, 1.2]]}
    cells = Cells(wafer(changes | {"chip.synapse": {"range": 1, "storage_bits": 2}}), 0)
    assert cells.first_weights().tolist() == [[[-1, 0, 1, 1]]]


@pytest.mark.parametrize(
    ("stuck_at", "shares"),
    [("zero", {0: 0.2}), ("low", {-5: 0.2}), ("high", {7: 0.2}), ("rail", {-5: 0.1, 7: 0.1})],
)
def test_stuck_cells(stuck_at, shares):
    synapse = {"range": [-5, 7], "stuck": 0.2, "stuck_at": stuck_at}
    weights = Cells(wafer({"chip.synapse": synapse}), 0).first_weights()
    for weight, share in shares.items():
        error = (share * (1 - share) / weights.size) ** 0.5
        assert np.mean(weights == weight) == pytest.approx(share, abs=5 * error)


def test_spread_of_pulsed_cells():
    pulse = {"step": 0.01, "device_spread": 0.2, "bound_spread": 0.1}
    cells = Cells(wafer({"chip.synapse": {"range": [-1, 2], "update": {"pulse": pulse}}}), 0)
    assert_normal(cells.pulse_steps(), 0.01, 0.002)
    assert_normal(cells.rails[0], -1, 0.1)
    assert_normal(cells.rails[1], 2, 0.2)


def test_too_many_dies_are_refused_before_they_are_drawn(monkeypatch):
    monkeypatch.delenv("VLSI_SIM_MEMORY_GB", raising=False)
    with pytest.raises(InputError, match=r"8e\+03 GB.*limit is 4 GB.*run\.dies"):
        wafer({}, range(10**9)).initial_weights()


@pytest.mark.parametrize(("limits", "weight"), [([0.2, 1], 0.2), ([-1, -0.5], -0.5), ([-1, 2], 0)])
def test_a_cell_stuck_at_zero_stays_within_its_rails(limits, weight):
    chip = {"inputs": 3, "outputs": 2, "synapse": {"range": limits, "stuck": 1}}
    wafer = Wafer(Study(chip=chip, learner={"rule": "gradient"}), range(2))
    assert np.all(Cells(wafer, 0).first_weights() == weight)
