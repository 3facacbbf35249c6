"""Gives a study the passes and writes that its steps turned out to make."""

from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.study import Study


def with_counts(
    study: Study, calls: Iterable[float], tallies: Mapping[str, NDArray[np.int64]], steps: int
) -> Study:
    """The study with a step's `calls`, as `Learner.counted` takes them, and its tallied writes.

    The tallies are of so many `steps`. Where dies differ, the busiest counts for all.
    """
    passes, *others = calls
    if "held" in tallies:
        asked, spared = tallies["held"].T
        passes -= float(asked.max() - (asked - spared).max()) / steps
    names = {layer: f"extra writes {layer}" for layer in range(study.chip.depth)}
    extra = {k: float(tallies[name].max()) / steps for k, name in names.items() if name in tallies}
    learner = study.learner.counted(passes, *others)._with_workload(0.0, extra)
    return study.replace({"learner": learner})
