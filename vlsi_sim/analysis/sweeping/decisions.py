"""The verdict on each point of a sweep, where a design's corners are judged together."""

from collections import Counter
from collections.abc import Iterator, Mapping
from functools import reduce
from operator import and_
from typing import Any

import numpy as np

from vlsi_sim.analysis.sweeping.recorded import Recorded
from vlsi_sim.findings import Bearing, Finding
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.verdicts.count import Count


def grounds_of(result: StudyResult) -> Recorded:
    """What kept a point from passing, in a form that JSON holds."""
    blocking = [list(each) for each in result.grounds if each.bearing != "note"]
    return {"grounds": blocking} if blocking else {}


def passing_dies(count: Count) -> Recorded:
    """One bit for each die that passes, for each thing that `spec.weights` may be, as hex."""
    bits = (np.packbits(each <= 0) for each in count.by_state.values())
    return {"passing": [each.tobytes().hex() for each in bits]}


def passed_everywhere(corners: list[Recorded]) -> int:
    """How many dies pass at all of a design's corners, with the worse weights."""
    by_state = zip(*(each["passing"] for each in corners), strict=True)
    return min(reduce(and_, (int(each, 16) for each in own)).bit_count() for own in by_state)


def gathered(points: Mapping[int, Any], size: int) -> Iterator[Finding]:
    """Each kind of ground once, with the number of points that have it."""
    first: dict[tuple[str, str, Bearing], Finding] = {}
    counts = Counter[tuple[str, str, Bearing]]()
    for index in sorted(points):
        own = (Finding(*each) for each in points[index].get("grounds", ()))
        for kind, finding in {(e.code, e.path, e.bearing): e for e in own}.items():
            first.setdefault(kind, finding)
            counts[kind] += 1
    for kind, finding in first.items():
        where = f"at {counts[kind]:,} of {size:,} points"
        lead = f"{where}, with the first one's figures: " if counts[kind] > 1 else f"{where}: "
        yield finding._replace(message=lead + finding.message)
