"""Whether some cells could have come from the same Monte Carlo as a chip file's samples."""

from dataclasses import dataclass

import numpy as np

from vlsi_sim.support.statistics import Array

RESOLUTION = 1e-4
"""A fit knows a normalised coefficient no better than this, so less is never a difference."""
_NAMES = {
    (0, 0): "output offset",
    (1, 0): "term in the weight alone",
    (0, 1): "term in the input alone",
    (1, 1): "gain",
}


@dataclass(frozen=True, kw_only=True)
class Comparison:
    """The Chebyshev coefficient in which the cells differ most from the samples."""

    term: str
    cells: float
    samples: float
    score: float
    """The difference in standard errors, as the normal deviate that is equally rare."""


def compare(cells: Array, samples: Array) -> tuple[Comparison, Comparison]:
    """How cells differ from samples in mean and in deviation. Both are by sample and orders."""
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
    if len(cells) == 1:
        by_spread = np.full_like(ratio, 0.5)
    return _worst(by_mean, means), _worst(by_spread, np.sqrt(variances))


def _worst(chances: Array, values: Array) -> Comparison:
    from scipy.special import ndtri

    i, j = (int(k) for k in np.unravel_index(np.argmin(chances), chances.shape))
    return Comparison(
        term=_NAMES.get((i, j), f"term of order {i} in the weight and {j} in the input"),
        cells=float(values[0, i, j]),
        samples=float(values[1, i, j]),
        score=abs(float(ndtri(max(chances[i, j], 1e-300)))),
    )
