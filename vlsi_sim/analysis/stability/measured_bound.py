"""Holds η to its measured bound, on a linear chip that no exact theory covers.

Above the bound, the mean error grows by bursts so rare that a run may show none.
"""

import math
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import replace
from functools import cache
from itertools import chain
from statistics import NormalDist
from typing import TypeVar

import numpy as np

from vlsi_sim.analysis.stability.bound import Bound
from vlsi_sim.analysis.stability.structure import dies_differ, nonlinearity
from vlsi_sim.errors import InputError
from vlsi_sim.findings import Finding, doubt, over_corners
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.dies import DieResults

ABOVE_THE_BOUND = doubt(
    "above-measured-bound",
    "learner.eta",
    "η is above its measured bound, so a longer run may lose dies. Lower learner.eta",
)
FIRST_EFFORT = 0.01
"""The effort of a first measurement, which takes in one die."""
CLEAR_OF_OTHER_DIES = 0.4
"""The share of that die's bound under which no other die is measured."""
SPREAD_DIES, SPREAD_MARGIN = 24, 1.25
"""The deviation of so many dies' bounds, times this, lies above the true one nine times in ten."""
MOST_CELLS = 2000
"""A larger chip's steps average over so many weights that its own run shows the growth."""


_Result = TypeVar("_Result", bound=StudyResult)


def held_to_bounds(
    result: _Result, resources: Resources, *counts: Count, known: Mapping[Study, Bound] = {}
) -> _Result:
    """The last step of every verdict on dies. Only what would be a pass is worth the measuring."""
    if result.decision != "pass":
        return result
    doubts_at = cache(lambda study: tuple(_doubts(study, resources, known.get(study))))
    doubts: list[Finding] = []
    for count in counts:
        corners = count.corners.items()
        doubts += over_corners({k: chain(*map(doubts_at, _to_measure(e))) for k, e in corners})
    return replace(result, noted=(*result.noted, *doubts)) if doubts else result


def _to_measure(results: DieResults) -> list[Study]:
    study, margin = results.study, results.margin
    if not study.run.trains or (margin and all(each.theory for each in margin.parts)):
        return []
    is_small = study.chip.shapes.cells <= MOST_CELLS
    return [each for each in study.learning_at if is_small and nonlinearity(each) is None]


def _measured(study: Study, eta: float, resources: Resources) -> Bound:
    from vlsi_sim.analysis.stability.mean_bound import measure_mean_bound

    bound = measure_mean_bound(study, FIRST_EFFORT, resources)
    clear = bound.low * (CLEAR_OF_OTHER_DIES if dies_differ(study) else 1)
    # A longer look is wasted where no η is too large, as when no weight can move.
    is_close = clear <= eta <= bound.high < math.inf
    return measure_mean_bound(study, 1.0, resources) if is_close else bound


def _doubts(study: Study, resources: Resources, known: Bound | None) -> Iterator[Finding]:
    eta = study.learner.eta
    assert eta is not None
    try:
        bound = known or _measured(study, eta, resources)
    except InputError as error:
        yield doubt("bound-unknown", "learner.eta", f"the bound on η is unknown. {error}")
        return
    if eta > bound.high:
        yield ABOVE_THE_BOUND
    elif not bound.low:
        message = "no η was shown to be stable. See `stability`"
        yield doubt("bound-unknown", "learner.eta", message)
    elif eta >= bound.low:
        message = "η is not clearly below its measured bound. Lower learner.eta"
        yield doubt("near-bound", "learner.eta", message)


def held_to_rare_bounds(
    result: _Result, resources: Resources, count: Count, share: float
) -> _Result:
    """As `held_to_bounds`, where all but a small `share` of the dies must be stable."""
    if result.decision != "pass":
        return result
    differing = {e for own in count.corners.values() for e in _to_measure(own) if dies_differ(e)}
    known = {}
    for study in differing:
        with suppress(InputError):  # Which `held_to_bounds` will meet and report.
            known[study] = _rare_bound(study, share, resources)
    return held_to_bounds(result, resources, count, known=known)


def _rare_bound(study: Study, share: float, resources: Resources) -> Bound:
    """Its `low` is what so small a share of the dies lie under, if their bounds are log-normal."""
    from vlsi_sim.analysis.stability.mean_bound import measure_mean_bound

    def brief(seed: int) -> Bound:
        other = study.replace({"run.seed": study.run.seed + seed})
        bound = measure_mean_bound(other, FIRST_EFFORT, resources)
        return bound if bound.low else measure_mean_bound(other, 1.0, resources)

    # One die of each seed, since a large chip's own measurement has time for too few.
    bounds = [brief(seed) for seed in range(SPREAD_DIES)]
    least = min(bounds, key=lambda each: each.low)
    logs = np.log([each.eta_max for each in bounds if 0 < each.eta_max < math.inf])
    if len(logs) < 2:
        return least
    far = logs.mean() + NormalDist().inv_cdf(share) * SPREAD_MARGIN * logs.std(ddof=1)
    return replace(least, low=min(least.low, math.exp(far)))
