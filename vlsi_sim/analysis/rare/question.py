"""How rare is a failure?"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

from vlsi_sim.analysis.rare.drivers import Cause, drivers_of
from vlsi_sim.analysis.rare.subset import CHAIN
from vlsi_sim.analysis.rare.tail import DIES_PER_LEVEL, Tail, tails_of
from vlsi_sim.analysis.signoff.die_yield import DieYield, yield_of
from vlsi_sim.analysis.signoff.judging import signoff_plan
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import CornerName, Finding, announce, doubt, over_corners
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import CONFIDENCE
from vlsi_sim.verdicts import binomial
from vlsi_sim.verdicts.rules import DEFAULT_YIELD, on_the_interval, on_the_runs

FEWEST_PER_LEVEL, MOST_PER_LEVEL = 100, 1_000_000
ORDINARY_DIES = 100
FEWEST_FAMILIES = 4


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RareFailures(StudyResult):
    """The share of dies that miss `[spec]`, with its 95% interval, at the worst corner."""

    tails: dict[CornerName, list[Tail]]
    """At each corner, one for all dies, or one for those with a stuck cell and one for the rest."""
    ordinary: DieYield
    """A few dies drawn as usual, which show whether the run settles and η is under its bound."""
    target_yield: float = DEFAULT_YIELD
    drivers: tuple[Cause, ...] = ()
    driver_dies: int = 0

    judges = True
    confidence = CONFIDENCE
    reporter = "signoff.rare"
    keys = (
        *("failure", "failure_low", "failure_high", "trained", "levels", "drivers"),
        *("fraction", "low", "high", "confidence", "target_yield", "demonstrated"),
        *("corner", "corners", "weights", "settled", "unstable", "over_cost", "eta", "steps"),
    )

    def rate_at(self, corner: CornerName) -> tuple[float, float, float]:
        """One corner's rate with its interval. A cost, or an η above its bound, fails dies too."""
        count = self.ordinary.by_corner.get(corner, self.ordinary)
        rates = [tail.rate[:3] for tail in self.tails[corner]]
        value, low, high = (min(sum(each), 1.0) for each in zip(*rates, strict=True))
        if count.over_cost:
            return 1.0, 1.0, 1.0
        if not count.unstable:
            return value, low, high
        least, most = binomial.interval(count.unstable, count.dies)
        return max(value, count.unstable / count.dies), max(low, least), min(high + most, 1.0)

    @property
    def corner(self) -> CornerName:
        return max(self.tails, key=self.rate_at)

    @property
    def failure(self) -> float:
        """0 if none was reached, and then only `failure_high` says anything."""
        return self.rate_at(self.corner)[0]

    @property
    def failure_low(self) -> float:
        return self.rate_at(self.corner)[1]

    @property
    def failure_high(self) -> float:
        """The sum over the corners, since they may fail different dies."""
        return min(sum(self.rate_at(name)[2] for name in self.tails), 1.0)

    @property
    def corners(self) -> list[dict[str, Any]]:
        keys = ("corner", "failure", "failure_low", "failure_high")
        named = (name for name in self.tails if name is not None)
        return [dict(zip(keys, (name, *self.rate_at(name)), strict=True)) for name in named]

    @property
    def trained(self) -> int:
        """All the dies that were trained, at all corners."""
        in_tails = sum(tail.trained for tails in self.tails.values() for tail in tails)
        return in_tails + self.ordinary.dies * len(self.tails) + self.driver_dies

    @property
    def main_tail(self) -> Tail:
        """The one that holds most of the worst corner's failures."""
        return max(self.tails[self.corner], key=lambda each: each.rate.value)

    @property
    def levels(self) -> int:
        return self.main_tail.failing.index + 1

    @property
    def fraction(self) -> float:
        return 1 - self.failure

    @property
    def low(self) -> float:
        return 1 - self.failure_high

    @property
    def high(self) -> float:
        return 1 - self.failure_low

    @property
    def demonstrated(self) -> bool:
        return self.decision == "pass"

    @property
    def weights(self) -> str:
        return self.ordinary.weights

    @property
    def settled(self) -> bool:
        return all(each.settled for each in self._counts.values())

    @property
    def unstable(self) -> int:
        return self._counts[self.corner].unstable

    @property
    def over_cost(self) -> list[str]:
        return self._counts[self.corner].over_cost

    @property
    def eta(self) -> float:
        return self.ordinary.eta

    @property
    def steps(self) -> int:
        return self.ordinary.steps

    @property
    def _counts(self) -> dict[CornerName, DieYield]:
        return self.ordinary.by_corner or {None: self.ordinary}

    def _grounds(self) -> Iterator[Finding]:
        remedy = "Raise --dies-per-level to decide"
        yield from on_the_interval(self.low, self.high, self.target_yield, "", remedy)
        yield from on_the_runs(self.ordinary.count)
        yield from over_corners({name: _doubts(tails) for name, tails in self.tails.items()})


def _doubts(tails: list[Tail]) -> Iterator[Finding]:
    tail = max(tails, key=lambda each: each.rate.value)
    level, rate = tail.failing, tail.rate
    if level.index and rate.value and rate.families < FEWEST_FAMILIES:
        yield doubt(
            "rough-rate",
            "",
            f"the failures descend from only about {rate.families:.0f} of the first dies, so the "
            "rate is rough. Raise --dies-per-level, or run.steps if a die's own noise drives them",
        )


def rare_failures(
    study: Study,
    target_yield: float | None = None,
    *,
    dies_per_level: int = DIES_PER_LEVEL,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> RareFailures:
    """Estimate a small share of dies that miss `[spec]`, by subset simulation: `yield --rare`.

    Parameters
    ----------
    study
        With a `[spec]`, and any `[sweep.corners]`.
    target_yield
        The share of dies that must pass, as 0.999999. It is 0.9 by default.
    dies_per_level
        Trained for each factor of ten, in place of `run.dies`. More narrow the interval.
    threads
        How many to use; one for each core by default.
    executor
        Trains the dies, in place of threads. The numbers are the same anywhere.
    scheduler
        The address of a Dask cluster, which then trains the dies.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    RareFailures
        The worst corner's rate with its interval, and the draws that drive the failures.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> rare = vs.rare_failures(study, dies_per_level=440)
    >>> rare.failure < rare.failure_high < 0.1
    True
    """
    few = with_run(study, dies=min(study.run.dies, ORDINARY_DIES))
    target = DEFAULT_YIELD if target_yield is None else target_yield
    plan = signoff_plan(few, target)
    if not study.spec.limits_dies:
        raise InputError("spec: a failure rate needs spec.error, spec.rms or spec.accuracy")
    if not isinstance(dies_per_level, int) or not (
        FEWEST_PER_LEVEL <= dies_per_level <= MOST_PER_LEVEL
    ):
        limits = f"from {FEWEST_PER_LEVEL} to {MOST_PER_LEVEL:,}"
        raise InputError(f"dies per level = {brief(dies_per_level)}: must be {limits}")
    resources = Resources(threads, progress, executor, scheduler)
    announce(plan.findings)
    plan = resolve(plan, resources)
    with resources.with_workers() as resources:
        result = rare_of(plan, target, dies_per_level, resources)
        finding = resources.stage("Finding what drives the failures")
        drivers, dies = drivers_of(result.main_tail, finding)
    return replace(result, drivers=tuple(drivers), driver_dies=dies)


def rare_of(
    plan: Plan,
    target_yield: float,
    size: int,
    resources: Resources,
    depth: float | None = None,
    lot: int = 0,
) -> RareFailures:
    """The failure rate of a resolved plan. Another `lot` has other dies."""
    ordinary = yield_of(plan, DEFAULT_YIELD, resources)
    tails = {
        name: tails_of(each, size // CHAIN * CHAIN, resources, depth, lot)
        for name, each in plan.studies.items()
    }
    return RareFailures(
        study=plan.study,
        noted=plan.findings,
        tails=tails,
        ordinary=ordinary,
        target_yield=target_yield,
    )
