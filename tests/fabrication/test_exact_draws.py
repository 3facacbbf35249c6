import numpy as np
import pytest

from tests.studies import study
from vlsi_sim.fabrication import Cells, Wafer


def test_a_die_wide_mismatch_is_independent_of_another_layers_own():
    chip = {
        "chip.hidden": [3],
        "chip.neuron.offset.mismatch": 1.0,
        "chip.layers.1.neuron.offset.shared_mismatch": "die",
    }
    wafer = Wafer(study(chip), range(400))
    own, shared = (wafer.static("neuron.offset", layer)[:, 0] for layer in (0, 1))
    assert abs(np.corrcoef(own, shared)[0, 1]) < 4 / 400**0.5


@pytest.mark.parametrize("limit", [0.3, 0.7, 0.9, 1.1, 3.7])
@pytest.mark.parametrize("bits", [2, 3, 6, 11])
def test_a_zero_weight_is_stored_as_exactly_zero(limit, bits):
    chip = {"chip.synapse": {"range": limit, "storage_bits": bits}, "run.initial_std": 0}
    assert not Cells(Wafer(study(chip), [0]), 0).first_weights().any()
