import numpy as np
import pytest

from tests.signoff.chips import M, N, study


@pytest.fixture
def classes():
    """Three overlapping classes, learned by neurons with a large offset mismatch."""
    labels = np.arange(120) % M
    inputs = 2 * np.eye(M, N)[labels] + 0.6 * np.random.default_rng(0).normal(size=(120, N))
    return study(
        task={"data": (inputs, np.eye(M)[labels]), "kind": "classes", "test_fraction": 0},
        learner={"rule": "gradient", "eta": 0.02},
        chip__neuron__offset={"mismatch": 0.8},
        spec={"accuracy": 0.8},
        run__steps=400,
    )
