"""A data set as the engine trains on it."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.findings import Findings, messages
from vlsi_sim.tasks.splitting import PatternPool, Patterns


@dataclass(frozen=True)
class Dataset:
    """The patterns to train and to test on.

    `test` is `train` when nothing is held out. `coding` is None for regression.

    For classes it holds the two target values. With several outputs, the right class's is
    the higher; a single output tells two classes apart by their midpoint.
    """

    train: Patterns
    test: Patterns
    coding: tuple[float, float] | None = None
    classes: tuple[str, ...] = ()
    """Their names, in the order of the outputs. A single output is high for the second."""
    centre: NDArray[np.float64] | float = 0.0
    width: NDArray[np.float64] | float = 1.0
    """The chip's inputs are (raw − centre)/width, and its trained weights apply to those."""
    findings: Findings = ()
    pool: PatternPool | None = field(default=None, repr=False)
    """What other splits are drawn from, where the task leaves the split open."""

    @property
    def warnings(self) -> tuple[str, ...]:
        return messages(self.findings)
