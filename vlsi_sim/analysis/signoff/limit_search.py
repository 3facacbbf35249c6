"""Finds the worst setting of a parameter that gives a target yield, and checks it on fresh dies."""

import math
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

import numpy as np

from vlsi_sim.analysis.signoff import binomial
from vlsi_sim.analysis.signoff.boundary import OPPOSITE, Boundary
from vlsi_sim.analysis.signoff.die_yield import yield_of
from vlsi_sim.analysis.signoff.judging import Shortfalls, judge, margins_of, ranked
from vlsi_sim.analysis.signoff.margin import Margin
from vlsi_sim.analysis.signoff.yield_count import DieYield
from vlsi_sim.devices.schema.physics import Direction
from vlsi_sim.findings import Findings
from vlsi_sim.runs.plan import CornerName, Plan
from vlsi_sim.search.parameter import Parameter
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array


@dataclass(frozen=True)
class TriedValue:
    """The worst corner's yield at one value, on the dies that the search used."""

    value: float
    fraction: float
    low: float
    high: float
    unstable: int | None
    """The dies whose η is above its exact bound. None where the search had no need to ask."""
    corner: CornerName = None


class Edge(NamedTuple):
    worse: Direction
    setting: float
    is_limit: bool


class Checked(NamedTuple):
    """A setting, and its yield on dies that had no part in choosing it."""

    setting: float
    fresh: DieYield


class Limit(NamedTuple):
    edge: Edge
    fresh: DieYield
    safe: float | None
    other: float | None
    abandoned: Checked | None
    """The first setting found, if fresh dies contradicted it."""


class LimitSearch:
    """The search for a limit on lot 0, the study's own dies. Fresh lots 1 and 2 check it."""

    def __init__(
        self,
        plan: Plan,
        parameter: Parameter,
        target: float,
        resources: Resources,
    ) -> None:
        self.plan, self.parameter, self.target = plan, parameter, target
        self.resources = resources
        self.dies = plan.study.run.dies
        self.needed = binomial.count_reaching(target, self.dies)
        self.boundary = Boundary(parameter, self._shortfalls)
        self.run_doubts: dict[float, Findings] = {}
        self.margins: dict[float, dict[CornerName, Margin]] = {}
        self._measured: dict[float, Shortfalls] = {}

    def find(self, worse: Direction | None) -> Limit | None:
        """Theory can cost more than a run, so it joins the search only if it faults the answer.

        One solution serves every η, so a search on η has it from the start.
        """
        if self.parameter.path != "learner.eta":
            limit = self._find(worse)
            answers = (limit.edge.setting, limit.safe, limit.other) if limit else ()
            if not any(self._unstable(each) for each in answers if each is not None):
                return limit
        self.boundary = Boundary(self.parameter, self._shortfalls_with_bound)
        limit = self._find(worse)
        for setting in self._measured:
            self._margins(setting)  # So that no trial looks better than it is.
        return limit

    def trials(self) -> tuple[TriedValue, ...]:
        return tuple(map(self._trial, sorted(self._measured)))

    def _find(self, worse: Direction | None) -> Limit | None:
        good = self.boundary.any_that_passes(self.needed)
        if good is None:
            return None
        edge, *others = self._edges(good, worse)
        fresh, abandoned = self._measure(edge.setting, lot=1), None
        if fresh.high < self.target and (setting := self._retreat(edge, fresh)) is not None:
            abandoned, edge = Checked(edge.setting, fresh), Edge(edge.worse, setting, True)
            fresh = self._measure(setting, lot=2)
            self.boundary.passes(setting, self.needed)  # So that the trials list it.
        safe = self._safe(edge)
        if safe == edge.setting and fresh.high < self.target:
            safe = None
        other = next((each.setting for each in others if each.is_limit), None)
        return Limit(edge, fresh, safe, other, abandoned)

    def _edges(self, good: float, worse: Direction | None) -> list[Edge]:
        """The one to report comes first."""
        chosen = worse or self.parameter.worse
        ways = [chosen] if chosen else list(OPPOSITE)
        edges = [Edge(way, *self.boundary.edge(good, way, self.needed)) for way in ways]
        if not edges[0].setting:
            return edges
        if chosen == self.parameter.worse and chosen and edges[0].is_limit:
            # One look further, in case the yield comes back.
            furthest = (max if chosen == "up" else min)(filter(None, self.boundary.tried))
            for beyond in islice(self.parameter.outward(furthest, chosen), 1):
                self.boundary.passes(beyond, self.needed)
        start = self.parameter.start
        return sorted(edges, key=lambda e: (not e.is_limit, abs(math.log(e.setting / start))))

    def _safe(self, edge: Edge) -> float | None:
        needed = binomial.count_demonstrating(self.target, self.dies)
        return None if needed is None else self.boundary.retreat(edge.setting, edge.worse, needed)

    def _retreat(self, edge: Edge, fresh: DieYield) -> float | None:
        """The limit that the contradicting dies set, but no further back than half a step."""
        before = next(self.parameter.outward(edge.setting, OPPOSITE[edge.worse]), None)
        if before is None:
            return None
        halfway = self.parameter.snap(math.sqrt(edge.setting * before))
        furthest = before if halfway == edge.setting else halfway
        known = {edge.setting: ranked(fresh.corner_shortfalls)}
        theirs = Boundary(
            self.parameter, lambda each: ranked(self._measure(each, lot=1).corner_shortfalls), known
        )
        if not theirs.passes(furthest, self.needed):
            return furthest
        return theirs.retreat(edge.setting, edge.worse, self.needed)

    def _shortfalls(self, setting: float) -> Array:
        return ranked(self._by_corner(setting))

    def _shortfalls_with_bound(self, setting: float) -> Array:
        return ranked(self._by_corner(setting), self._margins(setting))

    def _by_corner(self, setting: float) -> Shortfalls:
        if setting not in self._measured:
            result = self._measure(setting)
            self._measured[setting] = result.corner_shortfalls
            self.run_doubts[setting] = tuple(result.doubts())
        return self._measured[setting]

    def _margins(self, setting: float) -> dict[CornerName, Margin]:
        if setting not in self.margins:
            plan = self.plan.of(self.parameter.at(setting))
            self.margins[setting] = margins_of(plan, self.resources.progress)
        return self.margins[setting]

    def _unstable(self, setting: float) -> int | None:
        """At the corner that has most. None without exact theory."""
        margins = self._margins(setting).values()
        return max((each.unstable for each in margins if each.theory), default=None)

    def _measure(self, setting: float, lot: int = 0) -> DieYield:
        activity = f"{'Confirming' if lot else 'Trying'} {self.parameter.show(setting)}"
        plan = self.plan.of(self.parameter.at(setting))
        dies = range(lot * self.dies, (lot + 1) * self.dies)
        judgement = judge(plan, self.resources.stage(activity), dies)
        return yield_of(plan, judgement, self.target)

    def _trial(self, setting: float) -> TriedValue:
        shortfalls = self._measured[setting]
        counts = {name: int(np.sum(each <= 0)) for name, each in shortfalls.items()}
        corner = max(counts, key=lambda name: (-counts[name], shortfalls[name].max()))
        low, high = binomial.interval(counts[corner], self.dies)
        unstable = self._unstable(setting) if setting in self.margins else None
        value = self.parameter.number(setting)
        return TriedValue(value, counts[corner] / self.dies, low, high, unstable, corner)
