"""How far each die's own noise blurs a count of good dies."""

import math

import numpy as np

from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.trend import die_noise
from vlsi_sim.runs.verdicts import Verdicts, gaps
from vlsi_sim.study.spec import Weights


def misjudged_dies(verdicts: Verdicts, run: Simulation, weights: Weights) -> float:
    """The expected number on the wrong side of a limit. The run shows how noisy a die is."""
    from scipy.special import ndtr

    noises = _noises(run, weights)
    chances = [
        ndtr(-gap / noises[name]) if noises.get(name, 0) > 0 else gap <= 0
        for name, gap in gaps(verdicts).items()
    ]
    passing = np.prod(chances, axis=0)
    return float(np.nansum(np.minimum(passing, 1 - passing)))


def _noises(run: Simulation, weights: Weights) -> dict[str, float]:
    """What a die's own noise adds to its distance from the error and the accuracy."""
    survived, least = run.trained.survived, run.study.spec.accuracy or 0
    if not survived.any():
        return {}
    if weights == "frozen":
        # Where the weights happen to stop is no doubt: it is what this yield counts.
        errors, accuracies = (each[survived] for each in run.frozen)
        root = math.sqrt(errors.shape[1])
        relative = errors.std(axis=1) / np.maximum(errors.mean(axis=1), 1e-300)
        return {
            "error": relative.mean() / root,
            "accuracy": accuracies.std(axis=1).mean() / root,
        }
    # From 1 up, so that a relative noise is finite for a die that gets nothing right.
    noise = die_noise(run.step, 1 + run.trained.accuracies[survived])
    return {"error": run.die_noise, "accuracy": noise * (1 + least)}
