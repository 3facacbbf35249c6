"""Shares a study's dies out into lots and over threads, and refuses what would not fit."""

import math
from typing import NamedTuple

from vlsi_sim.engine.error_method import error_method
from vlsi_sim.engine.memory import driven_bytes, working_bytes
from vlsi_sim.engine.widths import lanes_gain, whole_lanes
from vlsi_sim.runs.work import step_cost
from vlsi_sim.study import Study
from vlsi_sim.support.memory import require_memory

LOT_BYTES = 16e6
STEPPED_LOT_BYTES = 128e6
"""Larger, since a rule in Python spreads the cost of each call over the dies of a lot."""
LOTS_PER_THREAD = 3
"""Several, so that a thread that finishes early finds more to do."""
LOT_WORK = 3e7
"""Less than this is not worth a lot of its own, which takes a fifth as long just to build."""
MOST_LANES_GAIN = 4
"""The most that lanes are taken to save of a lot's work, since they do not speed up building it."""


class Shares(NamedTuple):
    """How a study's dies are shared out."""

    lots: list[range]
    threads: int
    is_brief: bool
    """Whether the work is worth only one lot."""
    is_small: bool
    """Whether all dies together take no more memory than one lot may."""


def share_out(
    study: Study, measurements: int, threads: int, spares_threads: bool = False
) -> Shares:
    """The lots of a run that measures so often. Refuses one that would pass the memory limit.

    Users' code gets one thread, since it holds the GIL and need not be safe on more. Its lots then
    do not depend on the threads either.
    """
    dies, worth = study.run.dies, _lots_worth(study, measurements)
    threads = 1 if study.users_code else min(threads, worth) if spares_threads else threads
    die_bytes = max(
        map(working_bytes if study.is_compiled else driven_bytes, [study, *study.others.values()])
    )
    die_bytes *= 2 if study.others else 1  # Two wirings are there at once while the dies move.
    if study.is_compiled:
        lots = threads * min(math.ceil(worth / threads), LOTS_PER_THREAD) if threads > 1 else 1
        size = max(int(min(math.ceil(dies / lots), LOT_BYTES / die_bytes)), 1)
        size = min(whole_lanes(study, size, threads), dies) if size < dies else dies
    else:
        size = max(int(min(dies, STEPPED_LOT_BYTES / die_bytes)), 1)
    _require_room(study, measurements, min(threads, dies) * max(size * die_bytes, LOT_BYTES))
    ranges = [range(first, min(first + size, dies)) for first in range(0, dies, size)]
    return Shares(ranges, threads, len(ranges) == worth == 1, dies * die_bytes <= LOT_BYTES)


def _lots_worth(study: Study, measurements: int) -> int:
    """How many lots the work of training and measuring can fill."""
    measuring = measurements * max(error_method(study)[1], 1) / study.learner.batch
    work = study.run.dies * ((study.run.steps or 0) + measuring) * step_cost(study)
    work /= min(lanes_gain(study), MOST_LANES_GAIN)
    return max(math.ceil(work / LOT_WORK), 1)


def _require_room(study: Study, measurements: int, working: float) -> None:
    """`working` is the memory of the lots that train at once, to which the results add."""
    dies, weights, source = study.run.dies, study.chip.shapes.cells, study.source
    has_wires = any(study.chip.layer(index).array.has_wires for index in range(study.chip.depth))
    results = 8 * dies * (weights * (1 + 6 * has_wires) + 4 * measurements)
    if "outputs" in study.run.record and (test := source.test) is not None:
        results += 3 * 8 * dies * math.prod(test.x.shape[:-1]) * test.y.shape[-1]
    working += 2 * source.nbytes  # Both as they were read and as they are split and scaled.
    purpose = f"Simulating {dies:,} dies of {weights:,} weights"
    if source.training is not None:
        purpose += f" on {len(source.training.x):,} patterns"
    require_memory(results + working, purpose)
