"""One die's bound and its confidence interval, from independent populations."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from vlsi_sim.analysis.stability.bound import TAIL
from vlsi_sim.analysis.stability.population import Growth
from vlsi_sim.analysis.stability.settling import BURN_IN, ROUNDS, GenerationPace, Probe, Rounds
from vlsi_sim.analysis.stability.structure import circuits_alike, directions_alike
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import allowance, mean_of

SUSTAINED = 3.0
"""Growth by more than e to this power is no transient of a stable chip."""
TREND_TAIL = 0.01
SLIGHT_TREND, NEAR = 0.01, 0.05
"""As shares of η: a drift that needs no longer run, and how far a secant is believed."""
SOFT, MOST_HIDDEN = 0.7, 1 / 3
"""Below that stiffness a population turns slowly, and its run may hide no more than this share."""
CLEAR_OF_ZERO = 0.2
"""A low end under this share of the estimate does not show that any η is stable."""


class EtaInterval(NamedTuple):
    eta_max: float
    low: float
    high: float


@dataclass(frozen=True)
class Measurement:
    """One run of a die's populations."""

    study: Study
    rounds: Rounds
    pace: GenerationPace
    """The pace of the counted rounds."""
    generations: int
    probes: tuple[Probe, ...] = ()

    @property
    def counted(self) -> Rounds:
        return self.rounds.only(slice(BURN_IN, None))

    @property
    def is_settled(self) -> bool:
        """Whether the run is free of a bias that all populations share and the jackknife misses."""
        estimate = self._estimate(TREND_TAIL)
        if directions_alike(self.study) or math.isinf(estimate.eta_max) or self._grows_at_any_eta():
            return True
        drift, eta = self._drift(), self.pace.eta
        is_steady = drift.low <= SLIGHT_TREND * eta and drift.high >= -SLIGHT_TREND * eta
        is_near = estimate.low <= (1 + NEAR) * eta and estimate.high >= (1 - NEAR) * eta
        has_turned = self.counted.stiffness > SOFT or self._hidden_share() < MOST_HIDDEN
        return is_steady and is_near and has_turned and estimate.low > 0

    def interval(self, tail: float = TAIL) -> EtaInterval:
        """The bound with its confidence interval.

        `tail` is the risk at each end. The estimate is NaN if `low` is 0 and `high` is not.
        """
        eta_max, low, high = (max(eta, 0.0) for eta in self._widened(tail))
        return EtaInterval(math.nan if low == 0 < high else eta_max, low, high)

    def courses(self) -> list[list[float]]:
        """Each population's estimate after each round, with the earliest rounds left out."""
        spans = [slice(min(end // 2, BURN_IN), end) for end in range(1, ROUNDS + 1)]
        singles = [self.rounds.among([each]) for each in range(len(self.rounds.growths))]
        return [[single.only(span).bound for span in spans] for single in singles]

    def _widened(self, tail: float) -> EtaInterval:
        """The estimate's interval, with room for the biases that all populations share."""
        eta_max, low, high = estimate = self._estimate(tail)
        if directions_alike(self.study) or math.isinf(eta_max):
            return estimate
        if self._grows_at_any_eta() or _all_grow_at_any_eta(self.probes, tail):
            return EtaInterval(0.0, 0.0, 0.0)
        drift = self._drift()
        high += max(drift.eta_max, 0)
        if not self.is_settled:
            may_be_transient = self.counted.growth.root <= 0
            may_rise = may_be_transient or drift.low > 0 or low > (1 + NEAR) * self.pace.eta
            return EtaInterval(0.0, 0.0, math.inf if may_rise else max(high, self.pace.eta))
        low = (low + min(drift.eta_max, 0)) / (1 + self._hidden_share())
        if low < CLEAR_OF_ZERO * eta_max or (self.probes and _is_growing(self.probes)):
            return EtaInterval(0.0, 0.0, high)
        return EtaInterval(eta_max, low, high)

    def _estimate(self, tail: float) -> EtaInterval:
        return self._spread(lambda rounds: rounds.bound, tail)

    def _grows_at_any_eta(self) -> bool:
        """Whether the weights grow at any η, and not just briefly as on a chip that shears them."""
        steps = (ROUNDS - BURN_IN) * self.generations * self.pace.steps
        is_sustained = steps * self.counted.growth.at(self.pace.eta) > SUSTAINED
        root = self._spread(lambda rounds: rounds.growth.root, TAIL / 10)
        return root.high <= 0 and is_sustained and self._drift().low <= 0

    def _drift(self) -> EtaInterval:
        """How far the bound moved from the first half of the counted rounds to the second."""
        half, stiffness = (ROUNDS - BURN_IN) // 2, self.counted.stiffness

        def drift(rounds: Rounds) -> float:
            early, late = rounds.only(slice(half)), rounds.only(slice(half, None))
            return (late.growth.root - early.growth.root) / stiffness

        return self._spread(drift, TREND_TAIL)

    def _spread(self, statistic: Callable[[Rounds], float], tail: float) -> EtaInterval:
        counted = self.counted
        return _jackknife(lambda some: statistic(counted.among(some)), len(counted.growths), tail)

    def _hidden_share(self) -> float:
        """By how much a less stable direction could lower the bound and not have taken over yet."""
        study, counted, eta = self.study, self.counted, self.pace.eta
        slope = (2 * counted.growth.scatter * eta - counted.growth.pull) * counted.stiffness
        # A direction whose bound is lower by a share x has gained exp(x·span) on the rest.
        span = ROUNDS * self.generations * self.pace.steps * slope * eta
        directions = study.chip.shapes.cells
        if circuits_alike(study):
            # Only the inputs differ, so the least stable direction is also the fastest.
            span, directions = span * self.pace.concentration, directions // study.chip.outputs
        return math.log(directions) / span if span > 0 else math.inf


def _jackknife(statistic: Callable[[list[int]], float], count: int, tail: float) -> EtaInterval:
    """Student's interval for a statistic of so many populations, such as a ratio of means."""
    everyone = list(range(count))
    value = statistic(everyone)
    without = [statistic(everyone[:k] + everyone[k + 1 :]) for k in everyone]
    if not np.isfinite(without).all():
        return EtaInterval(value, min(without), math.inf)
    margin = float(stdtrit(count - 1, 1 - tail) * np.std(without)) * math.sqrt(count - 1)
    return EtaInterval(value, value - margin, value + margin)


def _all_grow_at_any_eta(probes: tuple[Probe, ...], tail: float) -> bool:
    def root(some: list[int]) -> float:
        return Growth.mean_of([probes[each].growth for each in some]).root

    is_sustained = bool(probes) and min(probe.gain for probe in probes) > SUSTAINED
    return is_sustained and _jackknife(root, len(probes), tail).high <= 0


def _is_growing(probes: tuple[Probe, ...]) -> bool:
    gains = np.array([probe.gain for probe in probes])
    gain = mean_of(gains)
    return bool(gains.min() > SUSTAINED or gain.value > allowance(len(gains)) * gain.sem > 1e-9)
