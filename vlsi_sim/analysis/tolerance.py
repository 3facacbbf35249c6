"""How bad may this part be?"""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal, NamedTuple

import numpy as np

from vlsi_sim.analysis import binomial
from vlsi_sim.analysis.boundary import OPPOSITE, Boundary
from vlsi_sim.analysis.concerns import announce, concerns
from vlsi_sim.analysis.dial import Dial, Direction, dial_of
from vlsi_sim.analysis.die_yield import (
    DieYield,
    check_question,
    with_one_task,
    yield_concerns,
    yield_of,
)
from vlsi_sim.analysis.planning import Plan, resolve
from vlsi_sim.analysis.result import StudyResult
from vlsi_sim.analysis.stages import stage
from vlsi_sim.analysis.statistics import Array
from vlsi_sim.errors import InputError, brief
from vlsi_sim.progress import Progress, silent
from vlsi_sim.study import Study

Status = Literal["limited", "no limit found", "no value"]

DEFAULT_TARGET = 0.9


@dataclass(frozen=True)
class Trial:
    """The yield at one value, on the dies that the search used."""

    value: float
    fraction: float
    low: float
    high: float


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tolerance(StudyResult):
    """Values are in the field's own unit, and in SI units where it was written as text.

    `value` is the best estimate of the limit, so the true yield there is often a little under
    the target. At `safe` the whole interval reaches the target.
    """

    dial: Dial
    target_yield: float
    status: Status
    worse: Direction | None
    value: float | None = None
    safe: float | None = None
    other_limit: float | None = None
    """Where the target is lost in the opposite direction, for a field that has a window."""
    fresh: DieYield | None = None
    """The yield at `value`, on dies that the search never saw."""
    trials: tuple[Trial, ...]
    plan: Plan

    reporter = "tolerance"
    keys = (
        *("path", "value", "unit", "written", "worse", "status", "safe", "other_limit"),
        *("present", "target_yield", "confirmed", "confirmation", "eta", "steps", "trials"),
    )

    @property
    def path(self) -> str:
        return self.dial.path

    @property
    def unit(self) -> str:
        return self.dial.unit

    @property
    def written(self) -> Any:
        """`value` in the form that a study takes."""
        return None if self.value is None else self.dial.written(abs(self.value))

    @property
    def present(self) -> float | None:
        return None if self.dial.present is None else self.dial.number(self.dial.present)

    @property
    def confirmed(self) -> bool:
        """Whether the interval of the fresh dies includes the target, or lies above it."""
        return self.fresh is not None and self.fresh.high >= self.target_yield

    @property
    def confirmation(self) -> dict[str, Any] | None:
        names = ("fraction", "low", "high", "passed", "dies", "settled")
        return None if self.fresh is None else {name: getattr(self.fresh, name) for name in names}

    @property
    def eta(self) -> float | None:
        return self.study.learner.eta

    @property
    def steps(self) -> int | None:
        return self.study.run.steps

    @property
    def meets_spec(self) -> bool:
        return self.confirmed


class _Edge(NamedTuple):
    worse: Direction
    setting: float
    is_limit: bool


def tolerance(
    study: Study,
    vary: str,
    target_yield: float = DEFAULT_TARGET,
    *,
    worse: Direction | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Tolerance:
    """The worst value of the field at `vary` that gives the target yield, at one η and steps.

    A field that can be too large or too small gets the limit nearer to its present value,
    unless `worse` says which.
    """
    binomial.check_target(target_yield)
    check_question(study, target_yield)
    if worse not in (None, *OPPOSITE):
        raise InputError(f"worse = {brief(worse)}: must be 'up' or 'down'")
    dial_of(study, vary)
    warnings = announce(yield_concerns(study, target_yield))
    plan = resolve(with_one_task(study), threads, progress)
    warnings += announce(plan.warnings)
    search = _Search(plan, dial_of(plan.study, vary), target_yield, threads, progress)
    result = search.answer(worse)
    doubts = (each for each in search.doubts(result) if each not in warnings)
    return dataclasses.replace(result, warnings=warnings + announce(doubts))


class _Search:
    def __init__(
        self, plan: Plan, dial: Dial, target: float, threads: int | None, progress: Progress
    ) -> None:
        self.plan, self.dial, self.target = plan, dial, target
        self.threads, self.progress = threads, progress
        self.dies = plan.study.run.dies
        self.needed = binomial.count_reaching(target, self.dies)
        self.boundary = Boundary(dial, self._shortfalls)
        self.run_doubts: dict[float, list[str]] = {}

    def answer(self, worse: Direction | None) -> Tolerance:
        good = self.boundary.foothold(self.needed)
        if good is None:
            return self._result(self.plan.study, "no value", worse or self.dial.worse)
        edge, *others = self._edges(good, worse)
        setting, safe = edge.setting, self._safe(edge)
        fresh = self._measure(setting, lot=1)
        if fresh.high < self.target and (fallback := self._fallback(edge, safe)) is not None:
            setting, fresh = fallback, self._measure(fallback, lot=2)
        number = self.dial.number
        return self._result(
            fresh.study,
            "limited" if edge.is_limit else "no limit found",
            edge.worse,
            value=number(setting),
            safe=None if safe is None else number(safe),
            other_limit=next((number(each.setting) for each in others if each.is_limit), None),
            fresh=fresh,
        )

    def doubts(self, result: Tolerance) -> Iterator[str]:
        if result.value is None or result.fresh is None:
            best = min(self.boundary.tried, key=lambda s: self.boundary.shortfall(s, self.needed))
            yield from self.run_doubts[best]
            if math.isinf(self.boundary.shortfall(best, self.needed)):
                yield "too many dies diverged at every value that was tried. Lower learner.eta"
            return
        yield from concerns(result.study)
        yield from result.fresh.doubts()
        if self.dial.worse is not None:
            yield from self._reversals(result, abs(result.value))

    def _edges(self, good: float, worse: Direction | None) -> list[_Edge]:
        """The one to report comes first."""
        chosen = worse or self.dial.worse
        ways = [chosen] if chosen else list(OPPOSITE)
        edges = [_Edge(way, *self.boundary.edge(good, way, self.needed)) for way in ways]
        if not edges[0].setting:
            return edges
        if chosen == self.dial.worse and chosen and edges[0].is_limit:
            # One look further, in case the yield comes back.
            furthest = (max if chosen == "up" else min)(filter(None, self.boundary.tried))
            for beyond in islice(self.dial.ladder(furthest, chosen), 1):
                self.boundary.passes(beyond, self.needed)
        start = self.dial.start
        return sorted(edges, key=lambda e: (not e.is_limit, abs(math.log(e.setting / start))))

    def _safe(self, edge: _Edge) -> float | None:
        needed = binomial.count_demonstrating(self.target, self.dies)
        return None if needed is None else self.boundary.retreat(edge.setting, edge.worse, needed)

    def _fallback(self, edge: _Edge, safe: float | None) -> float | None:
        """A more careful setting, for when fresh dies contradict the first."""
        if safe is not None and safe != edge.setting:
            return safe
        return next(self.dial.ladder(edge.setting, OPPOSITE[edge.worse]), None)

    def _reversals(self, result: Tolerance, limit: float) -> Iterator[str]:
        sign = 1 if result.worse == "up" else -1
        beyond = [each for each in result.trials if sign * (abs(each.value) - limit) > 0]
        within = [each for each in result.trials if sign * (abs(each.value) - limit) < 0]
        for what, odd in (
            ("missed at", [each for each in within if each.high < self.target]),
            ("met again at", [each for each in beyond if each.low >= self.target]),
        ):
            if odd:
                values = ", ".join(self.dial.show(abs(each.value)) for each in odd)
                yield f"the yield is not monotonic in {result.path}: the target is {what} {values}"

    def _shortfalls(self, setting: float) -> Array:
        result = self._measure(setting)
        self.run_doubts[setting] = list(result.doubts())
        return result.shortfalls

    def _measure(self, setting: float, lot: int = 0) -> DieYield:
        activity = f"{'Confirming' if lot else 'Trying'} {self.dial.show(setting)}"
        plan = dataclasses.replace(self.plan, study=self.dial.at(setting))
        bar = stage(self.progress, activity)
        return yield_of(plan, self.target, self.threads, bar, lot * self.dies)

    def _result(
        self, study: Study, status: Status, worse: Direction | None, **found: Any
    ) -> Tolerance:
        counts = {s: int(np.sum(each <= 0)) for s, each in sorted(self.boundary.tried.items())}
        trials = tuple(
            Trial(self.dial.number(s), count / self.dies, *binomial.interval(count, self.dies))
            for s, count in counts.items()
        )
        return Tolerance(
            study=study,
            dial=self.dial,
            target_yield=self.target,
            status=status,
            worse=worse,
            trials=trials,
            plan=self.plan,
            **found,
        )
