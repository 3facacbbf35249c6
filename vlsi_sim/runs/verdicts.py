"""The little that `[spec]` needs to know of each die, so that millions fit in memory."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.runs.plan import with_run
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.study import Study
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
        """As `Simulation.judged`."""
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
