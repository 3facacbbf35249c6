"""How rare is a failure?"""

import math
from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from vlsi_sim.analysis.rare.drivers import Cause, drivers_of
from vlsi_sim.analysis.rare.overlaps import own_shares
from vlsi_sim.analysis.rare.subset import CHAIN
from vlsi_sim.analysis.rare.survey import MORE_DIES, Survey, Unseen, survey_of
from vlsi_sim.analysis.rare.tail import DIES_PER_LEVEL, Tail
from vlsi_sim.analysis.signoff.die_yield import DieYield, yield_of
from vlsi_sim.analysis.signoff.judging import signoff_plan, target_of
from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import CornerName, Finding, announce, doubt, over_corners
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import CONFIDENCE
from vlsi_sim.verdicts import binomial, samples
from vlsi_sim.verdicts.margin import Margin
from vlsi_sim.verdicts.rules import DEFAULT_YIELD, on_the_interval, on_the_outlook, on_the_runs

FEWEST_PER_LEVEL, MOST_PER_LEVEL = 100, 1_000_000
ORDINARY_DIES = 100
WORTH_NAMING = 0.1
"""Of the failures that the target allows."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RareFailures(StudyResult):
    """The share of dies that miss `[spec]` at any corner, with its 95% interval."""

    surveys: dict[CornerName, Survey]
    own_shares: dict[Tail, float]
    """How much of each tail's rate counts, since other corners fail some of the same dies."""
    ordinary: DieYield
    """A few dies drawn as usual, which show whether the run settles and η is under its bound."""
    target_yield: float = DEFAULT_YIELD
    drivers: tuple[Cause, ...] = ()
    """The kinds of draw that make dies fail, the strongest first."""
    other_dies: int = 0
    """Trained to compare the corners, and to find the drivers."""

    judges = True
    confidence = CONFIDENCE
    reporter = "signoff.rare"
    keys = (
        *("failure", "failure_low", "failure_high", "trained", "levels", "drivers"),
        *("fraction", "low", "high", "confidence", "target_yield", "demonstrated"),
        *("corner", "corners", "weights", "settled", "unstable", "over_cost", "eta", "steps"),
    )

    @property
    def tails(self) -> dict[CornerName, list[Tail]]:
        """At each corner, those of the dies that were counted apart, and last that of the rest."""
        return {name: survey.tails for name, survey in self.surveys.items()}

    def rate_at(self, corner: CornerName) -> tuple[float, float, float]:
        """One corner's rate with its interval. A cost, or an η above its bound, fails dies too."""
        return self._rate([corner], dict.fromkeys(self.tails[corner], 1.0))

    def _rate(
        self, corners: list[CornerName], weights: dict[Tail, float]
    ) -> tuple[float, float, float]:
        counts = [self._counts[name] for name in corners]
        if any(each.over_cost for each in counts):
            return 1.0, 1.0, 1.0
        rates = sum(weight * np.array(tail.rate[:3]) for tail, weight in weights.items())
        value, low, high = np.minimum(rates, 1.0).tolist()
        high += sum(each.share for name in corners for each in self._unseen(name))
        for count in (each for each in counts if each.unstable):
            least, most = binomial.interval(count.unstable, count.dies)
            value, low, high = max(value, count.unstable / count.dies), max(low, least), high + most
        return value, low, min(high, 1.0)

    def _unseen(self, corner: CornerName) -> list[Unseen]:
        margin = self.ordinary.count.corners[corner].margin
        return [*self.surveys[corner].unseen, *_above_their_bound(margin)]

    @property
    def _at_any(self) -> list[float]:
        """The rate of the dies that fail at any corner, which is at least each corner's."""
        rates = [self._rate(list(self.tails), self.own_shares), *map(self.rate_at, self.tails)]
        return [max(each) for each in zip(*rates, strict=True)]

    @property
    def corner(self) -> CornerName:
        """The worst one."""
        return max(self.tails, key=self.rate_at)

    @property
    def failure(self) -> float:
        """The share of dies that fail. At 0, only `failure_high` says anything."""
        return self._at_any[0]

    @property
    def failure_low(self) -> float:
        """The lower end of its interval."""
        return self._at_any[1]

    @property
    def failure_high(self) -> float:
        """The upper end of its interval, with all the dies that could not be tried."""
        return self._at_any[2]

    @property
    def corners(self) -> list[dict[str, Any]]:
        keys = ("corner", "failure", "failure_low", "failure_high")
        named = (name for name in self.tails if name is not None)
        return [dict(zip(keys, (name, *self.rate_at(name)), strict=True)) for name in named]

    @property
    def trained(self) -> int:
        """All the dies that were trained, at all corners."""
        surveyed = sum(survey.trained for survey in self.surveys.values())
        return surveyed + self.ordinary.dies * len(self.tails) + self.other_dies

    @property
    def main_tail(self) -> Tail:
        """The one that holds most of the worst corner's failures."""
        return max(self.tails[self.corner], key=lambda each: each.rate.value)

    @property
    def levels(self) -> int:
        """How many levels of ever worse dies it took to reach the failures."""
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
        """Whether the decision is a pass."""
        return self.decision == "pass"

    @property
    def weights(self) -> str:
        """Which are judged: "learning" or "frozen"."""
        return self.ordinary.weights

    @property
    def settled(self) -> bool:
        return all(each.settled for each in self._counts.values())

    @property
    def unstable(self) -> int:
        """The ordinary dies whose η is above their bound."""
        return self._counts[self.corner].unstable

    @property
    def over_cost(self) -> list[str]:
        """The costs that are above their limits."""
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
        yield from on_the_interval(self.low, self.high, self.target_yield, *self._remedy)
        yield from on_the_runs(self.ordinary.count)
        if self.low >= self.target_yield:
            yield from on_the_outlook(self.ordinary.count, self.low - self.target_yield)
        yield from over_corners({name: self._doubts(name) for name in self.tails})

    @property
    def _remedy(self) -> tuple[str, str]:
        """The setting that keeps the interval wide, and what to do about it."""
        allowed = 1 - self.target_yield
        tails = [tail for tails in self.tails.values() for tail in tails]
        by_dies = sum(self.own_shares[tail] * tail.high_by_dies for tail in tails)
        if sum(each.share for name in self.tails for each in self._unseen(name)) > allowed:
            return "", "Its upper end holds dies that could not be tried"
        if any(tail.luck for tail in tails) and (by_dies <= allowed or self.failure > allowed):
            return samples.PATH, samples.MORE_SAMPLES
        return "", f"{MORE_DIES} to decide, or run.steps if a die's own noise drives the failures"

    def _doubts(self, corner: CornerName) -> Iterator[Finding]:
        allowed = 1 - self.target_yield
        if self.failure_low <= allowed < self.failure_high:
            large = WORTH_NAMING * allowed
            yield from (each.doubt for each in self._unseen(corner) if each.share > large)


def _above_their_bound(margin: Margin | None) -> Iterator[Unseen]:
    """The dies that are unstable, if the bounds on η that theory solved are log-normal.

    A run of finite length can hide them, and only ordinary dies are held to their bounds.
    """
    from scipy.special import ndtr

    if margin is None or margin.theory is None or not margin.theory.varies or margin.unstable:
        return
    logs = np.log(margin.theory.eta_max_per_die)
    # Two standard errors above the deviation that was seen.
    if spread := samples.deviation(logs) * (1 + math.sqrt(2 / len(logs))):
        share = float(ndtr((math.log(margin.eta) - logs.mean()) / spread))
        message = f"η may be above the bound of up to {share:.2g} of all dies. Lower learner.eta"
        yield Unseen(share, doubt("near-bound", "learner.eta", message))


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
        The share of dies that must pass. By default 0.9, or `size.target_yield` if higher.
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
        The rate of the dies that fail at any corner, its interval, and the draws that drive it.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> rare = vs.rare_failures(study, dies_per_level=440)
    >>> rare.failure < rare.failure_high < 0.1
    True
    """
    few = with_run(study, dies=min(study.run.dies, ORDINARY_DIES))
    target = target_of(study, target_yield)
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
    return replace(result, drivers=tuple(drivers), other_dies=result.other_dies + dies)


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
    surveys = {
        name: survey_of(each, size // CHAIN * CHAIN, resources, depth, lot)
        for name, each in plan.studies.items()
    }
    shares, dies = own_shares(surveys, resources.stage("Comparing the corners"))
    result = RareFailures(
        study=plan.study,
        noted=plan.findings,
        surveys=surveys,
        own_shares=shares,
        other_dies=dies,
        ordinary=ordinary,
        target_yield=target_yield,
    )
    return held_to_bounds(result, resources, ordinary.count)
