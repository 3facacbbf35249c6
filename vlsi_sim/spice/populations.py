"""Whether some cells could have come from the same Monte Carlo as a chip file's samples."""

import math
from dataclasses import dataclass
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from vlsi_sim.support.statistics import Array

RESOLUTION = 1e-4
"""A fit knows a normalised coefficient no better than this, so less is never a difference."""
WRONG_RATIO = 1.3
"""A mismatch that is this many times too large or too small must not pass."""
_MARGIN = NormalDist().inv_cdf(0.95)
"""The standard errors by which a ratio must clear that, so that 1 wrong seed in 20 passes."""
_ROOM = 3.0
"""The standard errors by which a right mismatch may stray, and still pass."""
_MOST_CELLS_A_SAMPLE = 4
"""More would take only a tenth off the standard error, which is then the file's own."""
_SAME_DRAWS = 0.9
"""The correlation from which cells are the file's samples themselves."""
_NAMES = {
    (0, 0): "output offset",
    (1, 0): "term in the weight alone",
    (0, 1): "term in the input alone",
    (1, 1): "gain",
}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The Chebyshev `term` in which the `cells` differ most from the `samples`."""

    term: str
    cells: float
    samples: float
    score: float
    """The difference in standard errors, as the normal deviate that is equally rare."""


@dataclass(frozen=True, kw_only=True)
class MismatchRatio:
    """The `value` of the cells' rms mismatch over that of the samples."""

    value: float
    low: float
    """The truth lies below this once in twenty times."""
    high: float
    """The truth lies above this once in twenty times."""

    @property
    def is_near_one(self) -> bool:
        return self.low > 1 / WRONG_RATIO and self.high < WRONG_RATIO


class Likeness(NamedTuple):
    """How some cells compare with a file's samples."""

    cells: int
    mean: Comparison
    spread: Comparison
    ratio: MismatchRatio


def cells_needed(samples: int) -> int:
    """How many fresh cells tell a wrong mismatch from a right one, beside so many samples.

    For n cells and m samples, the logarithm of the ratio has a variance of 1/2n + 1/2m, if they
    differ in one normal quantity, and less if in several.
    """
    left = (math.log(WRONG_RATIO) / (_MARGIN + _ROOM)) ** 2 - 1 / (2 * samples)
    most = _MOST_CELLS_A_SAMPLE * samples
    return min(math.ceil(1 / (2 * left)), most) if left > 0 else most


def are_the_samples(cells: Array, samples: Array) -> bool:
    """Whether the cells were drawn from the same random numbers as the first samples."""
    count = min(len(cells), len(samples))
    one, other = (_departures(each[:count]).ravel() for each in (cells, samples))
    return bool(one @ other > _SAME_DRAWS * np.linalg.norm(one) * np.linalg.norm(other))


def compare_in_pairs(cells: Array, samples: Array) -> Likeness:
    """How each cell differs from the sample that it should be, which leaves no luck of the draw."""
    count = min(len(cells), len(samples))
    both = np.array([cells[:count], samples[:count]])
    means, spreads = both.mean(axis=1), both.std(axis=1, ddof=1)
    of_means = np.hypot((both[0] - both[1]).std(axis=0, ddof=1) / math.sqrt(count), RESOLUTION)
    squares = (both - means[:, None]) ** 2 / (spreads[:, None] ** 2 + RESOLUTION**2)
    of_logarithm = (squares[0] - squares[1]).std(axis=0, ddof=1) / (2 * math.sqrt(count))
    of_spreads = np.hypot(of_logarithm * spreads.max(axis=0), RESOLUTION)
    own, theirs = (_mismatch_powers(each) for each in both)
    error = np.std(own / own.mean() - theirs / theirs.mean(), ddof=1) / (2 * math.sqrt(count))
    return Likeness(
        count,
        _worst(np.abs(means[0] - means[1]) / of_means, means),
        _worst(np.abs(spreads[0] - spreads[1]) / of_spreads, spreads),
        _ratio(own, theirs, float(error)),
    )


def compare(cells: Array, samples: Array) -> Likeness:
    """How fresh cells differ from samples. Both are by sample and orders."""
    from scipy import stats

    counts = np.array([len(cells), len(samples)])[:, None, None]
    means = np.array([cells.mean(axis=0), samples.mean(axis=0)])
    departures = [cells - means[0], samples - means[1]]
    squares = np.array([np.sum(each**2, axis=0) for each in departures])
    variances = squares / np.maximum(counts - 1, 1)

    freedom = max(counts.sum() - 2, 1)
    error = np.sqrt(squares.sum(axis=0) / freedom * np.sum(1 / counts) + RESOLUTION**2)
    by_mean = stats.t.sf(np.abs(means[0] - means[1]) / error, freedom)

    # Heavy tails make a variance less certain, as if there were fewer samples.
    floored = variances + RESOLUTION**2
    fourths = sum(np.sum(x**4, axis=0) / v**2 for x, v in zip(departures, floored, strict=True))
    kurtosis = np.maximum(fourths / counts.sum(), 3)
    freedoms = 2 * np.maximum(counts - 1, 1) / (kurtosis - 1)
    ratio = floored[0] / floored[1]
    by_spread = np.minimum(stats.f.cdf(ratio, *freedoms), stats.f.sf(ratio, *freedoms))
    if len(samples) == 1:  # A file without mismatch states its spread exactly.
        by_spread = np.minimum(stats.chi2.sf(ratio * freedoms[0], freedoms[0]), 0.5)

    own, theirs = _mismatch_powers(cells), _mismatch_powers(samples)
    scatter = np.concatenate([own / own.mean(), theirs / theirs.mean()]).std()
    return Likeness(
        len(cells),
        _worst(stats.norm.isf(np.maximum(by_mean, 1e-300)), means),
        _worst(stats.norm.isf(np.maximum(by_spread, 1e-300)), np.sqrt(variances)),
        _ratio(own, theirs, float(scatter * math.sqrt(np.sum(1 / counts)) / 2)),
    )


def _departures(cells: Array) -> Array:
    return np.asarray(cells - cells.mean(axis=0))


def _mismatch_powers(cells: Array) -> Array:
    """Each cell's mean square departure from the mean cell, with Chebyshev's own weighting."""
    weights = np.where(np.arange(cells.shape[-1]), 0.5, 1.0)
    powers = _departures(cells) ** 2 @ weights @ weights * len(cells) / max(len(cells) - 1, 1)
    return np.asarray(powers + RESOLUTION**2)


def _ratio(own: Array, theirs: Array, error: float) -> MismatchRatio:
    """The ratio of two mismatches, from their powers and the standard error of its logarithm."""
    value, reach = math.sqrt(own.mean() / theirs.mean()), math.exp(_MARGIN * error)
    return MismatchRatio(value=value, low=value / reach, high=value * reach)


def _worst(scores: Array, values: Array) -> Comparison:
    i, j = (int(k) for k in np.unravel_index(np.argmax(scores), scores.shape))
    return Comparison(
        term=_NAMES.get((i, j), f"term of order {i} in the weight and {j} in the input"),
        cells=float(values[0, i, j]),
        samples=float(values[1, i, j]),
        score=abs(float(scores[i, j])),
    )
