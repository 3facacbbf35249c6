"""Turns a sweep's points into tasks for the workers."""

import math
from collections.abc import Generator
from contextlib import closing
from functools import partial

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.analysis.sweeping.figures import record_of
from vlsi_sim.analysis.sweeping.points import Points
from vlsi_sim.runs.work import step_cost
from vlsi_sim.search.guesses import horizon
from vlsi_sim.support.jobs import Batch, WorkItem, results_of
from vlsi_sim.support.resources import Resources

SWEEPING = "Sweeping"
WORK_PER_THREAD = 3e8
"""A point with less work than this runs on one thread, beside others; see `work.step_cost`."""
_IF_LOST = (
    "the sweep ended. If the sweep has an output file, running it again computes only what is "
    "missing"
)


def compute(
    points: Points, missing: NDArray[np.intp], resources: Resources
) -> Generator[Batch, None, None]:
    """The records of the points as they arrive. Closing it abandons whatever is under way."""
    grid = points.grid
    if resources.is_local and not grid.theory_only:
        from vlsi_sim.engine.entry import compiled_engine

        compiled_engine(resources.progress)

    def report(done: float) -> None:
        resources.progress(SWEEPING, min((grid.size - len(missing) + done) / grid.size, 0.999))

    assert resources.workers is not None
    tasks = (_task(points, int(index), resources.workers.slots) for index in missing)
    with closing(results_of(tasks, len(missing), resources, report, _IF_LOST)) as batches:
        for batch in batches:
            yield [(index, points.with_source(index, record)) for index, record in batch]
    resources.progress(SWEEPING, 1.0)


def _task(points: Points, index: int, slots: int) -> WorkItem:
    """A large point takes many threads, so that no core idles while the last one runs."""
    grid, study = points.grid, points.study(index)
    call = partial(record_of, study, grid.theory_only)
    if grid.theory_only:
        return WorkItem(index, call, None)
    work = study.run.dies * (study.run.steps or horizon(study)) * step_cost(study)
    wanted = max(work / WORK_PER_THREAD, slots / grid.size)
    return WorkItem(index, call, min(math.ceil(wanted), study.run.dies))
