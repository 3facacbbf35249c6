"""Tries the better side of a sized design's limits. One imperfection may be cancelling another."""

from collections.abc import Callable, Iterator

import numpy as np

from vlsi_sim.analysis.signoff.counting import counted, scores
from vlsi_sim.analysis.sizing.problem import Design
from vlsi_sim.analysis.sizing.search import Search
from vlsi_sim.analysis.sizing.trials import Sample, smooth_quantile
from vlsi_sim.errors import InputError
from vlsi_sim.runs.plan import Plan
from vlsi_sim.search.parameter import Parameter
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_excess
from vlsi_sim.support.resources import Resources

NOTICEABLE = 0.003
"""The least change of a shortfall that counts."""
SHARES = (1 / 2, 1 / 4, 1 / 8)
"""Of the way to a far end that fails, at which an interval may end."""
ACTIVITY = "Trying the other side of each limit"


class Sides:
    """Says whether variants of a confirmed design pass too."""

    def __init__(self, search: Search, design: Design, resources: Resources) -> None:
        self._search, self._resources = search, resources.stage(ACTIVITY)
        plan = search.trials.space.at(design)
        assert plan is not None
        self._plan = plan
        search.trials.measure([design], search.samples)
        self._allowed = {
            each: self._quantile(plan, each)[0] + max(-each.shortfall(design), NOTICEABLE)
            for each in search.samples
        }

    def furthest(self, own: Parameter, setting: float, far: float, *, is_paid: bool) -> float:
        """`far` if that passes, and otherwise the furthest on the way there that was seen to."""

        def passes(value: float) -> bool:
            changes = {own.path: own.written(value)}
            return self._passes(lambda study: study.replace(changes), is_paid)

        # Two bits can be worse than a comparator, though many are better.
        if own.counts_bits and setting == 1 and not passes(2):
            return setting
        return next(filter(passes, _inward(own, setting, far)), setting)

    def _passes(self, change: Callable[[Study], Study], is_paid: bool) -> bool:
        """Whether a variant passes: if the search's own dies do no worse, or else on fresh ones."""
        try:
            plan = self._plan.of(change(self._plan.study))
        except InputError:
            return False
        if not is_paid:
            plan = plan.changed(_without_cost_limits)
        if any(max(cost_excess(each).values(), default=0) > 0 for each in plan.studies.values()):
            return False
        found = ((self._quantile(plan, each), most) for each, most in self._allowed.items())
        if all(quantile <= most and not is_in_doubt for (quantile, is_in_doubt), most in found):
            return True
        return self._search.check(plan, len(self._search.checked)).demonstrated

    def _quantile(self, plan: Plan, sample: Sample) -> tuple[float, bool]:
        """The quantile of trained dies' scores, and whether their run leaves a doubt."""
        ((_, results),) = counted([plan.at(sample.corner)], sample.dies, self._resources)
        return smooth_quantile(scores(results), sample.level), bool(results.doubts)


def _without_cost_limits(study: Study) -> Study:
    return study.replace({f"spec.{name}": None for name in study.spec.cost_limits})


def _inward(own: Parameter, setting: float, far: float) -> Iterator[float]:
    """From `far` back toward the setting: by ratios upward, and by differences downward."""
    shares = np.array(SHARES)
    way = (
        setting * (far / setting) ** shares if far > setting else setting + (far - setting) * shares
    )
    values = dict.fromkeys([far, *map(own.snap, way.tolist())])
    return (each for each in values if each != setting)
