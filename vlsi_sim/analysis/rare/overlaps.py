"""How far the corners fail the same dies, so that each die counts once."""

from collections.abc import Mapping

import numpy as np

from vlsi_sim.analysis.rare.scoring import scores_of
from vlsi_sim.analysis.rare.survey import Survey
from vlsi_sim.analysis.rare.tail import Tail
from vlsi_sim.findings import CornerName
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources

MOST_DIES = 200


def own_shares(
    surveys: Mapping[CornerName, Survey], resources: Resources
) -> tuple[dict[Tail, float], int]:
    """For each tail, the mean of 1/k over its failures, where a die fails at k corners.

    With these weights, the corners' rates add up to that of the dies that fail at any. The dies
    that it took come second.
    """
    studies = {name: survey.tails[-1].study for name, survey in surveys.items()}
    shares, trained = {}, 0
    for name, survey in surveys.items():
        others = [study for other, study in studies.items() if other != name]
        for tail in survey.tails:
            shares[tail], dies = _own_share(tail, others, resources)
            trained += dies
    return shares, trained


def _own_share(tail: Tail, others: list[Study], resources: Resources) -> tuple[float, int]:
    failures = tail.failures
    count = min(len(failures.scores), MOST_DIES)
    if not (count and others):
        return 1.0, 0
    some = failures.pick(np.linspace(0, len(failures.scores) - 1, count).astype(np.intp))
    dies = tail.to_fabricate(some)
    corners = 1 + sum(scores_of(study, dies, resources) > 0 for study in others)
    return float(np.mean(1 / corners)), count * len(others)
