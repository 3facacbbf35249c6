"""Means with their standard errors, and what counts as a real difference."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Array = NDArray[np.float64]

CONFIDENCE = 0.95
"""Of every interval and bound that is reported."""

STANDARD_ERRORS = 4.0
"""A difference within this many standard errors is put down to chance."""


@dataclass(frozen=True)
class Estimate:
    """A mean and its standard error. Both are NaN where there are too few samples."""

    value: float
    sem: float


def mean_of(samples: Array) -> Estimate:
    count = len(samples)
    sem = float(samples.std(ddof=1)) / math.sqrt(count) if count > 1 else math.nan
    return Estimate(float(samples.mean()) if count else math.nan, sem)


def allowance(samples: int) -> float:
    """Student's t as rare as four normal deviations, for a standard error from so many samples."""
    from scipy.special import ndtr, stdtrit

    return float(stdtrit(samples - 1, ndtr(STANDARD_ERRORS)))
