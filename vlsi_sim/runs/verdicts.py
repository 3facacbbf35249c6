"""The little that `[spec]` needs to know of each die, so that millions fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.runs.plan import with_run
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_excess
from vlsi_sim.study.spec import Weights
from vlsi_sim.support.statistics import Array

BYTES_PER_DIE = 33


@dataclass(frozen=True, eq=False)
class Verdicts:
    study: Study
    learning: Array
    """Each die's error in the first row, and its accuracy in the second."""
    frozen: Array
    survived: NDArray[np.bool_]

    @property
    def dies(self) -> int:
        return len(self.survived)

    def judged(self, weights: Weights | None = None) -> tuple[Array, Array]:
        """Each die's error and accuracy, learning or frozen. `spec.weights` is the default."""
        is_frozen = (weights or self.study.spec.weights) == "frozen"
        errors, accuracies = self.frozen if is_frozen else self.learning
        return errors, accuracies


def verdicts_of(run: Simulation | Verdicts) -> Verdicts:
    if isinstance(run, Verdicts):
        return run
    learning, frozen = np.array(run.judged("learning")), np.array(run.judged("frozen"))
    return Verdicts(run.study, learning, frozen, run.trained.survived)


def joined(parts: Sequence[Verdicts]) -> Verdicts:
    study, dies = parts[0].study, sum(each.dies for each in parts)
    return Verdicts(
        with_run(study, dies=dies),
        np.hstack([each.learning for each in parts]),
        np.hstack([each.frozen for each in parts]),
        np.hstack([each.survived for each in parts]),
    )


_TINY = 1e-300


def gaps(run: Simulation | Verdicts, weights: Weights | None = None) -> dict[str, Array]:
    """Each die's distance beyond each limit, by its name. "error" stands for `spec.rms` too.

    It is log(value / limit), except for the accuracy, where it is the difference.
    """
    study, (errors, accuracies) = run.study, run.judged(weights)
    found = {name: np.full(run.dies, excess) for name, excess in cost_excess(study).items()}
    if study.error_limit is not None:
        found["error"] = np.log(np.maximum(errors, _TINY) / study.error_limit)
    if study.spec.accuracy is not None:
        found["accuracy"] = study.spec.accuracy - accuracies
    return found


def die_shortfalls(run: Simulation | Verdicts, weights: Weights | None = None) -> Array:
    """By how much each die misses its tightest limit. It passes at 0 or less."""
    worst = np.max(list(gaps(run, weights).values()), axis=0)
    return np.where(verdicts_of(run).survived & ~np.isnan(worst), worst, np.inf)
