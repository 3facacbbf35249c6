"""The rate of failures over all corners, and the verdict on it."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from vlsi_sim.analysis.rare.drivers import Cause
from vlsi_sim.analysis.rare.survey import MORE_DIES, Survey, Unseen
from vlsi_sim.analysis.rare.tail import Tail
from vlsi_sim.analysis.signoff.die_yield import DieYield
from vlsi_sim.findings import CornerName, Finding, doubt, over_corners
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.support.statistics import CONFIDENCE
from vlsi_sim.verdicts import binomial, samples
from vlsi_sim.verdicts.margin import Margin
from vlsi_sim.verdicts.rules import DEFAULT_YIELD, on_the_interval, on_the_outlook, on_the_runs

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
        """Each corner's tails: of the dies that were counted apart, and last of the rest."""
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
        parts = margin.parts if margin and not margin.unstable else []
        return [*self.surveys[corner].unseen, *filter(None, map(_above_their_bound, parts))]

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
        """The tail that holds most of the worst corner's failures."""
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


def _above_their_bound(margin: Margin) -> Unseen | None:
    """The dies that are unstable, if the bounds on η that theory solved are log-normal.

    A run of finite length can hide them, and only ordinary dies are held to their bounds.
    """
    from scipy.special import ndtr

    if margin.theory is None or not margin.theory.varies:
        return None
    logs = np.log(margin.theory.eta_max_per_die)
    # Two standard errors above the deviation that was seen.
    if not (spread := samples.deviation(logs) * (1 + math.sqrt(2 / len(logs)))):
        return None
    share = float(ndtr((math.log(margin.eta) - logs.mean()) / spread))
    message = f"η may be above the bound of up to {share:.2g} of all dies. Lower learner.eta"
    return Unseen(share, doubt("near-bound", "learner.eta", message))
