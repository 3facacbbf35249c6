"""Finds the worst setting of a parameter that gives a target yield, and checks it on fresh dies."""

import math
from dataclasses import dataclass, replace
from itertools import islice
from typing import NamedTuple

from vlsi_sim.analysis.signoff.boundary import OPPOSITE, Boundary
from vlsi_sim.analysis.signoff.die_yield import DieYield, yield_of
from vlsi_sim.analysis.signoff.judging import judge, with_bounds
from vlsi_sim.devices.schema.physics import Direction
from vlsi_sim.findings import CornerName
from vlsi_sim.runs.curves.course import steps_to_ring
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.runs.work import affordable_steps
from vlsi_sim.search.parameter import Parameter
from vlsi_sim.search.planning import MOST_WORK
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array
from vlsi_sim.verdicts import binomial
from vlsi_sim.verdicts.count import Count


@dataclass(frozen=True)
class TriedValue:
    """The yield at one `value`, on the dies that the search used."""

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
    other_safe: float | None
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
        self.counts: dict[float, Count] = {}
        self.lengthened: dict[float, int] = {}
        """The steps of the delays that are judged on a longer run than the study's."""
        self._bounded: set[float] = set()
        """The settings whose count knows each die's bound on η."""

    def find(self, worse: Direction | None) -> Limit | None:
        """Theory can cost more than a run, so it joins the search only if it faults the answer.

        One solution serves every η, so a search on η has it from the start.
        """
        if self.parameter.path != "learner.eta":
            limit = self._find(worse)
            answers = (
                (limit.edge.setting, limit.safe, limit.other, limit.other_safe) if limit else ()
            )
            if not any(self._unstable(each) for each in answers if each is not None):
                return limit
        self.boundary = Boundary(self.parameter, self._shortfalls_with_bound)
        limit = self._find(worse)
        for setting in list(self.counts):
            self._count_with_bounds(setting)  # So that no trial looks better than it is.
        return limit

    def trials(self) -> tuple[TriedValue, ...]:
        return tuple(map(self._trial, sorted(self.counts)))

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
        other = next((each for each in others if each.is_limit), None)
        if other is None:
            return Limit(edge, fresh, safe, None, None, abandoned)
        other_safe = self._safe(other)
        # Each end of a window is safe only if the other is too.
        safe = None if other_safe is None else safe
        return Limit(
            edge, fresh, safe, other.setting, None if safe is None else other_safe, abandoned
        )

    def _edges(self, good: float, worse: Direction | None) -> list[Edge]:
        """The one to report comes first."""
        chosen = worse or self.parameter.worse
        ways = [chosen] if chosen else list(OPPOSITE)
        if chosen and not self._passes_at_best(good, OPPOSITE[chosen]):
            ways.append(OPPOSITE[chosen])
        edges = [Edge(way, *self.boundary.edge(good, way, self.needed)) for way in ways]
        if not edges[0].setting:
            return edges
        if chosen == self.parameter.worse and chosen and edges[0].is_limit:
            # One look further, in case the yield comes back.
            furthest = (max if chosen == "up" else min)(filter(None, self.boundary.tried))
            for beyond in islice(self.parameter.outward(furthest, chosen), 1):
                self.boundary.passes(beyond, self.needed)
        if chosen:
            return edges
        start = self.parameter.start
        return sorted(edges, key=lambda e: (not e.is_limit, abs(math.log(e.setting / start))))

    def _passes_at_best(self, good: float, better: Direction) -> bool:
        """A limit has one side only if a better part passes too, which a helpful one may not."""
        best = self.parameter.ideal
        if best is None:
            best = next(self.parameter.outward(good, better), good)
        return self.boundary.passes(best, self.needed)

    def _safe(self, edge: Edge) -> float | None:
        needed = binomial.count_demonstrating(self.target, self.dies)
        return None if needed is None else self._sure().retreat(edge.setting, edge.worse, needed)

    def _sure(self) -> Boundary:
        """The search for the limit, on only those dies that `yield` would rest a pass on."""

        def ranked(setting: float) -> Array:
            self.boundary.passes(setting, self.needed)  # Counts it, with any bounds on η.
            return self.counts[setting].surely_ranked

        return Boundary(
            self.parameter, ranked, {each: ranked(each) for each in self.boundary.tried}
        )

    def _retreat(self, edge: Edge, fresh: DieYield) -> float | None:
        """The limit that the contradicting dies set, but no further back than half a step."""
        before = next(self.parameter.outward(edge.setting, OPPOSITE[edge.worse]), None)
        if before is None:
            return None
        halfway = self.parameter.snap(math.sqrt(edge.setting * before))
        furthest = before if halfway == edge.setting else halfway
        known = {edge.setting: fresh.count.ranked}
        theirs = Boundary(self.parameter, lambda each: self._measure(each, 1).count.ranked, known)
        if not theirs.passes(furthest, self.needed):
            return furthest
        return theirs.retreat(edge.setting, edge.worse, self.needed)

    def _shortfalls(self, setting: float) -> Array:
        return self._count(setting).ranked

    def _shortfalls_with_bound(self, setting: float) -> Array:
        return self._count_with_bounds(setting).ranked

    def _count(self, setting: float) -> Count:
        if setting not in self.counts:
            self.counts[setting] = self._judge(self._plan_at(setting), setting)
            if self.parameter.path == "learner.delay":
                self._let_ring(setting)
        return self.counts[setting]

    def _judge(self, plan: Plan, setting: float) -> Count:
        trying = self.resources.stage(f"Trying {self.parameter.show(setting)}")
        return judge(plan, trying, minds_bounds=False)[1]

    def _let_ring(self, setting: float) -> None:
        """A delay that passes in the study's steps must also pass in those that show ringing.

        To ask for more steps would not do, since the limit that is found grows with them.
        """
        plan, brief = self._plan_at(setting), self.counts[setting]
        steps = max(steps_to_ring(each.learner.delay) for each in plan.studies.values())
        own = min(each.run.steps or 0 for each in plan.studies.values())
        if brief.passed < self.needed or not own < steps <= affordable_steps(plan.study, MOST_WORK):
            return
        longer = self._judge(_lengthened(plan, steps), setting)
        sure = binomial.count_demonstrating(self.target, self.dies) or self.needed
        if brief.surely_ranked[sure - 1] <= 0 or longer.passed < brief.passed:
            self.counts[setting], self.lengthened[setting] = longer, steps

    def _count_with_bounds(self, setting: float) -> Count:
        if setting not in self._bounded:
            count, plan = self._count(setting), self._plan_at(setting)
            self.counts[setting] = with_bounds(count, plan, self.resources.progress)
            self._bounded.add(setting)
        return self.counts[setting]

    def _unstable(self, setting: float) -> int | None:
        """At the corner that has most. None without exact theory."""
        margins = (each.margin for each in self._count_with_bounds(setting).corners.values())
        return max((each.unstable for each in margins if each and each.theory), default=None)

    def _plan_at(self, setting: float) -> Plan:
        plan = replace(self.plan.of(self.parameter.at(setting)), findings=())
        return _lengthened(plan, self.lengthened[setting]) if setting in self.lengthened else plan

    def _measure(self, setting: float, lot: int) -> DieYield:
        confirming = self.resources.stage(f"Confirming {self.parameter.show(setting)}")
        dies = range(lot * self.dies, (lot + 1) * self.dies)
        return yield_of(self._plan_at(setting), self.target, confirming, dies)

    def _trial(self, setting: float) -> TriedValue:
        count, value = self.counts[setting], self.parameter.number(setting)
        unstable = self._unstable(setting) if setting in self._bounded else None
        return TriedValue(value, count.passed / self.dies, *count.interval, unstable, count.corner)


def _lengthened(plan: Plan, steps: int) -> Plan:
    return plan.changed(lambda each: with_run(each, steps=max(each.run.steps or 0, steps)))
