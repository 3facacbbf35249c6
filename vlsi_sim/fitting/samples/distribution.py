"""What a set of samples says about its distribution."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.fitting.intervals import student, variance_interval
from vlsi_sim.support.statistics import STANDARD_ERRORS, Array, mean_of

SIGNIFICANCE = 0.01
FEWEST_TO_JUDGE = 8
MOST_FOR_SHAPIRO = 5000
HEAVY = 6.0
"""The kurtosis of a Laplace distribution, which is twice a normal's."""
OUTLYING = 8.0
"""How far an outlier lies from the median, in deviations of the central half of the samples."""


class Interval(NamedTuple):
    low: float
    high: float


@dataclass(frozen=True)
class Normality:
    """A `test` of whether samples are normal, with its `p_value`."""

    test: str
    p_value: float
    passed: bool | None
    """Whether they could be. None when the samples are too few, or all equal."""


@dataclass(frozen=True, eq=False)
class Distribution:
    values: Array

    @property
    def mean(self) -> float:
        return float(self.values.mean())

    @cached_property
    def std(self) -> float:
        return float(self.values.std(ddof=1)) if np.ptp(self.values) else 0.0

    @property
    def mean_interval(self) -> Interval:
        margin = student(len(self.values) - 1) * mean_of(self.values).sem
        return Interval(self.mean - margin, self.mean + margin)

    @property
    def std_interval(self) -> Interval:
        """The deviation's interval: by χ², unless the samples are plainly not normal."""
        if self.normality.passed is False:
            return self.heavy_tailed_interval
        return Interval(*map(math.sqrt, variance_interval(self.std**2, self.independent - 1)))

    @property
    def heavy_tailed_interval(self) -> Interval:
        """The deviation's interval from the kurtosis, through the variance's logarithm.

        Samples that happen to miss the tails show too low a kurtosis too, so it has a floor.
        """
        count = self.independent
        low, high = map(math.sqrt, variance_interval(self.std**2, count - 1))
        kurtosis = max(float(np.mean(self._standardised**4)) if self.std else 0.0, HEAVY)
        log_variance_sem = math.sqrt((kurtosis - (count - 3) / (count - 1)) / count)
        factor = math.exp(student(max(count, FEWEST_TO_JUDGE) - 1) * log_variance_sem / 2)
        return Interval(min(low, self.std / factor), max(high, self.std * factor))

    @cached_property
    def independent(self) -> int:
        """How many independent samples would fix the variance as well. Sorting is no drift."""
        count, moves = len(self.values), np.diff(self.values)
        shared = self.serial_correlation**2
        if shared * count <= STANDARD_ERRORS**2 or (moves >= 0).all() or (moves <= 0).all():
            return count
        return max(round(count * (1 - shared) / (1 + shared)), 2)

    @property
    def period(self) -> int:
        """After how many samples the same ones come again, as from a reused seed, or else 0."""
        values = self.values
        for shift in np.flatnonzero(values[1 : len(values) // 2 + 1] == values[0])[:1000] + 1:
            if np.array_equal(values[shift:], values[:-shift]):
                return int(shift) if len(np.unique(values)) > 2 else 0
        return 0

    @cached_property
    def normality(self) -> Normality:
        from scipy.stats import normaltest, shapiro

        is_small = len(self.values) <= MOST_FOR_SHAPIRO
        name, test = ("Shapiro–Wilk", shapiro) if is_small else ("D'Agostino–Pearson", normaltest)
        if len(self.values) < FEWEST_TO_JUDGE or not self.std:
            return Normality(name, math.nan, None)
        p_value = float(test(self._standardised).pvalue)
        return Normality(name, p_value, p_value >= SIGNIFICANCE)

    @cached_property
    def logarithms(self) -> "Distribution | None":
        """The distribution of the logarithms of the samples' sizes, if all have one sign."""
        has_one_sign = (self.values > 0).all() or (self.values < 0).all()
        return Distribution(np.log(np.abs(self.values))) if has_one_sign else None

    @property
    def looks_lognormal(self) -> bool:
        logarithms = self.logarithms
        return self.normality.passed is False and bool(logarithms and logarithms.normality.passed)

    @property
    def outliers(self) -> NDArray[np.bool_]:
        low, middle, high = np.percentile(self.values, (25, 50, 75))
        deviation = (high - low) / 1.349
        is_suspect = self.normality.passed is False and not self.looks_lognormal and deviation > 0
        return np.asarray((np.abs(self.values - middle) > OUTLYING * deviation) & is_suspect)

    @property
    def serial_correlation(self) -> float:
        """The correlation of each sample with the next. Independent ones give 0 ± 1/√count."""
        scores = self._standardised if self.std else np.zeros(2)
        return float(scores[1:] @ scores[:-1]) / max(len(scores) - 1, 1)

    @property
    def _standardised(self) -> Array:
        return (self.values - self.mean) / self.std
