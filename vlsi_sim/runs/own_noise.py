"""How far a die's own noise moves the figures that it is judged by."""

import math
from typing import NamedTuple

import numpy as np

from vlsi_sim.runs.checkpoints import Steps
from vlsi_sim.runs.training import Trained
from vlsi_sim.runs.trend import die_noise
from vlsi_sim.study.spec import Weights
from vlsi_sim.support.statistics import Array


class Frozen(NamedTuple):
    """One or more measurements of each die's final weights, with no training between them."""

    errors: Array
    accuracies: Array


def own_noise(
    steps: Steps, trained: Trained, frozen: Frozen, accuracy: float
) -> dict[tuple[Weights, str], float]:
    """The deviation of a die's log error, and of an accuracy near this one."""
    survived = trained.survived
    if not survived.any():
        return {}
    # Where the weights happen to stop is no noise: it is what a frozen yield counts.
    errors, accuracies = (each[survived] for each in frozen)
    root = math.sqrt(errors.shape[1])
    relative = errors.std(axis=1) / np.maximum(errors.mean(axis=1), 1e-300)
    noise: dict[tuple[Weights, str], float] = {
        ("learning", "error"): die_noise(steps, trained.errors[survived]),
        ("frozen", "error"): relative.mean() / root,
    }
    if accuracy:
        # From 1 up, so that a relative noise is finite for a die that gets nothing right.
        relative_noise = die_noise(steps, 1 + trained.accuracies[survived])
        noise["learning", "accuracy"] = relative_noise * (1 + accuracy)
        noise["frozen", "accuracy"] = accuracies.std(axis=1).mean() / root
    return noise
