"""A small chip under node perturbation, and its residual written out from the model."""

import os
from typing import Any

import vlsi_sim as vs

N, M, SIGMA, ETA = 4, 3, 0.05, 0.01
K, A = M + 2, (M + 2) * (M + 4)
BOUND = 2 / (K * (N + 2))
SEED = int(os.environ.get("VLSI_SIM_TEST_SEED", "0"))
SCALE = ETA * M * N / (8 * SIGMA**2 * (2 - K * (N + 2) * ETA))


def study(**changes: Any) -> vs.Study:
    """`__` in a name stands for a dot."""
    base = vs.Study(
        chip=vs.Chip(inputs=N, outputs=M),
        learner=vs.NodePerturbation(sigma=SIGMA, eta=ETA),
        run=vs.Run(dies=40, steps=1600, seed=SEED),
        spec=vs.Spec(error=0.01),
    )
    return base.replace({name.replace("__", "."): value for name, value in changes.items()})


def residual(mean: float = 0.0, noise: float = 0.0) -> float:
    """With a readout offset d of this mean and noise."""
    return SCALE * (A * SIGMA**4 + 4 * (noise**2 + mean**2 + K * mean * SIGMA**2))


def found(result: Any, code: str) -> bool:
    return any(each.code == code for each in result.findings)


def warned(result: Any, words: str) -> bool:
    return any(words in warning for warning in result.warnings)
