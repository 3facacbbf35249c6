"""Samples from several dies, whose spread has a local and a global part."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.fitting.intervals import variance_interval
from vlsi_sim.fitting.samples.distribution import Distribution, Interval
from vlsi_sim.support.statistics import Array


@dataclass(frozen=True, eq=False)
class ByDie(Distribution):
    """A one-way analysis of variance. Shape and independence are judged within the dies."""

    dies: NDArray[np.intp]
    """The die of each sample, counted from 0."""

    @cached_property
    def means(self) -> Distribution:
        return Distribution(np.bincount(self.dies, self.values) / np.bincount(self.dies))

    @cached_property
    def within(self) -> Distribution:
        """Contrasts of each sample with those before it on its die, which are independent."""
        order = np.argsort(self.dies, kind="stable")
        dies = self.dies[order]
        values, before = self.values[order] - self.means.values[dies], np.arange(len(dies))
        before -= np.searchsorted(dies, dies)
        sums = np.cumsum(values) - values  # Those of each earlier die add up to 0.
        n, later = before[before > 0], before > 0
        return Distribution((n * values[later] - sums[later]) / np.sqrt(n * (n + 1)))

    @property
    def mean(self) -> float:
        return self.means.mean

    @property
    def mean_interval(self) -> Interval:
        return self.means.mean_interval

    @cached_property
    def local_std(self) -> float:
        return math.sqrt(np.mean(self.within.values**2))

    @cached_property
    def local_interval(self) -> Interval:
        within = self.within
        if within.normality.passed is False:
            factor = self.local_std / within.std
            return Interval(*(factor * end for end in within.heavy_tailed_interval))
        return Interval(*map(math.sqrt, variance_interval(self.local_std**2, within.independent)))

    @property
    def global_std(self) -> float:
        return self._with_local(-self._local_share)[0]

    @property
    def global_interval(self) -> Interval:
        return self._with_local(-self._local_share)[1]

    @cached_property
    def std(self) -> float:
        return self._with_local(1 - self._local_share)[0]

    @property
    def std_interval(self) -> Interval:
        return self._with_local(1 - self._local_share)[1]

    @cached_property
    def logarithms(self) -> "ByDie | None":
        pooled = Distribution(self.values).logarithms
        return ByDie(pooled.values, self.dies) if pooled else None

    @property
    def _local_share(self) -> float:
        """The share of the local variance that is left in the variance of the dies' means."""
        return float(np.mean(1 / np.bincount(self.dies)))

    def _with_local(self, factor: float) -> tuple[float, Interval]:
        """The root of the means' variance plus so much of the local one. Margins add in squares."""
        own, local = self.means.std**2, factor * self.local_std**2
        own_ends = (end**2 for end in self.means.std_interval)
        local_ends = sorted(factor * end**2 for end in self.local_interval)
        below, above = (
            math.hypot(one - own, other - local)
            for one, other in zip(own_ends, local_ends, strict=True)
        )
        total, low, high = (math.sqrt(max(own + local + by, 0)) for by in (0, -below, above))
        return total, Interval(low, high)

    @property
    def _standardised(self) -> Array:
        return self.within._standardised


def distribution_of(values: Array, labels: NDArray[np.str_] | None) -> Distribution:
    """The samples' distribution, by die if there are several and each shows a spread."""
    if labels is None:
        return Distribution(values)
    names, dies = np.unique(labels, return_inverse=True)
    if not 1 < len(names) < len(values) - 1:
        return Distribution(values)
    by_die = ByDie(values, dies)
    return by_die if by_die.within.std else Distribution(values)
