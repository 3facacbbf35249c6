"""Whether the error of a run is still moving at its end."""

import math
from typing import Literal

import numpy as np

from vlsi_sim.analysis.checkpoints import BLOCKS, Steps, window
from vlsi_sim.analysis.statistics import STANDARD_ERRORS, Array, mean_of

Trend = Literal["falling", "level", "rising"]

ROUNDING_LEVEL = 1e-20
"""An error below this share of the initial one is floating-point rounding, and counts as 0."""
ENOUGH_DIES = 8
"""With fewer, the noise is judged from each die's own curve, not from the spread across dies."""
NEGLIGIBLE = 0.002
"""A change below this share of both the error and the progress so far is no trend."""
_TINY = 1e-300


def trend(steps: Steps, errors: Array) -> Trend:
    """Compares the halves of the last quarter, and that quarter with the one before.

    It works on logarithms, so that every die has an equal say however far it has come.
    """
    initial, final = errors[:, 0].mean(), errors[:, -1].mean()
    if final <= ROUNDING_LEVEL * initial:
        return "level"
    if steps[-1] < BLOCKS:
        return "level" if final == initial else "falling" if final < initial else "rising"
    blocks = _block_means(steps, errors)
    recent, recent_sem = _change(blocks, 2)
    longer, longer_sem = _change(blocks, 4)
    progress = abs(math.log(max(final, _TINY) / max(initial, _TINY)))
    is_clear = abs(recent) > STANDARD_ERRORS * recent_sem
    # A steady trend changes the error by half as much over half the time.
    goes_on = abs(longer) > STANDARD_ERRORS * longer_sem and recent / longer > 0.25
    if not (is_clear or goes_on) or abs(recent) <= NEGLIGIBLE * min(progress, 1):
        return "level"
    return "falling" if recent < 0 else "rising"


def die_noise(steps: Steps, errors: Array) -> float:
    """The relative standard deviation that its own noise gives one die's residual."""
    if steps[-1] < BLOCKS:
        return math.nan
    blocks = _block_means(steps, errors)
    if len(errors) < ENOUGH_DIES:
        return _block_noise(blocks) / 2
    return float(_log_ratios(blocks, 4).std(ddof=1)) / math.sqrt(2)


def _block_means(steps: Steps, errors: Array) -> Array:
    """Each die's mean error in each sixteenth of the run's second half."""
    starts = range(BLOCKS // 2, BLOCKS)
    means = [errors[:, window(steps, k / BLOCKS, (k + 1) / BLOCKS)].mean(axis=1) for k in starts]
    return np.asarray(np.maximum(np.transpose(means), _TINY))


def _log_ratios(blocks: Array, span: int) -> Array:
    later, earlier = blocks[:, -span:], blocks[:, -2 * span : -span]
    return np.asarray(np.log(later.mean(axis=1)) - np.log(earlier.mean(axis=1)))


def _change(blocks: Array, span: int) -> tuple[float, float]:
    change = mean_of(_log_ratios(blocks, span))
    if len(blocks) >= ENOUGH_DIES:
        return change.value, change.sem
    return change.value, _block_noise(blocks) * math.sqrt(2 / span / len(blocks))


def _block_noise(blocks: Array) -> float:
    """From second differences, which a steady trend does not enter."""
    return math.sqrt(np.mean(np.diff(np.log(blocks), n=2) ** 2) / 6)
