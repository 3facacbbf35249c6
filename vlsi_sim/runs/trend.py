"""Whether the error of a run, or the norm of its weights, is still moving at its end."""

import math
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.runs.checkpoints import BLOCKS, NORM_PARTS, Steps, window
from vlsi_sim.support.statistics import STANDARD_ERRORS, Array, Estimate, allowance, mean_of

Trend = Literal["falling", "level", "rising"]

ROUNDING_LEVEL = 1e-20
"""An error below this share of the initial one is floating-point rounding, and counts as 0."""
ENOUGH_DIES = 8
"""With fewer, the noise is judged from each die's own curve, not from the spread across dies."""
NEGLIGIBLE = 0.002
"""A change below this share of both the error and the progress so far is no trend."""
RUNAWAY_ERRORS = 10.0
"""Four standard errors, by Student's t, for a noise that is judged from one die's six samples."""
RUNAWAY_SHARE = 0.05
"""What runaway dies must add to the mean error from one quarter to the next."""
SLOWER_ERRORS = 2.0
"""Standard errors by which the norm's rise must have slowed to count as slower."""
EIGHTH, QUARTER, HALF = BLOCKS // 8, BLOCKS // 4, BLOCKS // 2
_TINY = 1e-300


def trend(steps: Steps, errors: Array) -> Trend:
    """Which way the dies' error moves at the end. A few runaway dies make it rising.

    It works on logarithms, so that every die has an equal say however far it has come.
    """
    initial, final = errors[:, 0].mean(), errors[:, -1].mean()
    if final <= ROUNDING_LEVEL * initial:
        return "level"
    if steps[-1] < BLOCKS:
        return "level" if final == initial else "falling" if final < initial else "rising"
    blocks = _block_means(steps, errors)
    if _runs_away(blocks).any():
        return "rising"
    progress = abs(math.log(max(final, _TINY) / max(initial, _TINY)))
    change = _ongoing_change(blocks)
    if abs(change) <= NEGLIGIBLE * min(progress, 1):
        return "level"
    return "falling" if change < 0 else "rising"


def runaway_dies(steps: Steps, errors: Array) -> NDArray[np.bool_]:
    """The dies whose error is growing, though not as far as divergence. Each is judged alone."""
    if steps[-1] < BLOCKS:
        return np.zeros(len(errors), bool)
    return _is_rising(_block_means(steps, errors))


def norm_keeps_rising(steps: Steps, norms: Array) -> bool:
    """Whether the weights' norm rises significantly, and no slower than in the quarter before.

    Noise drives the weights along directions that the error does not feel, until they are large
    enough for η to be above its bound. A norm that slows down is only reaching its final value.
    """
    if len(steps) <= NORM_PARTS or not len(norms):
        return False
    # Each eighth of the second half, as a rise per quarter of the run.
    rises = (np.diff(norms) / np.diff(steps) * steps[-1] / 4)[:, -4:]
    earlier, later = rises[:, :2].mean(axis=1), rises[:, 2:].mean(axis=1)
    if len(norms) >= ENOUGH_DIES:
        rise, limit, slowing = (
            mean_of(rises.mean(axis=1)),
            STANDARD_ERRORS,
            mean_of(earlier - later),
        )
    else:
        rise, limit = mean_of(rises.ravel()), allowance(rises.size)
        slowing = mean_of((rises[:, :2] - rises[:, 2:]).ravel())
    if rise.value <= max(limit * rise.sem, NEGLIGIBLE * norms[:, -1].mean()):
        return False
    by_chance = max(SLOWER_ERRORS * slowing.sem, NEGLIGIBLE * rise.value)
    return bool(slowing.value <= min(by_chance, earlier.mean() / 2))


def die_noise(steps: Steps, errors: Array) -> float:
    """The relative standard deviation that its own noise gives one die's residual."""
    if steps[-1] < BLOCKS:
        return math.nan
    blocks = _block_means(steps, errors)
    if len(errors) < ENOUGH_DIES:
        return _block_noise(blocks) / math.sqrt(QUARTER)
    return float(_log_ratios(blocks, QUARTER).std(ddof=1)) / math.sqrt(2)


def _ongoing_change(blocks: Array) -> float:
    """The change of the log error over the last eighth, or 0 if chance could explain it.

    A longer span shows a fainter trend, which counts unless the shorter one shows it has ended.
    """
    eighth, quarter, half = (_change(blocks, span) for span in (EIGHTH, QUARTER, HALF))
    few = len(blocks) < ENOUGH_DIES
    limit = allowance(len(blocks) * (HALF - 2)) if few else STANDARD_ERRORS
    if abs(eighth.value) > limit * eighth.sem:
        return eighth.value
    # A steady trend changes the error by half as much over half the time.
    if abs(quarter.value) > limit * quarter.sem and eighth.value / quarter.value > 0.25:
        return quarter.value / 2
    could_be_steady = abs(quarter.value - half.value / 2) < 2.5 * quarter.sem
    return half.value / 4 if abs(half.value) > limit * half.sem and could_be_steady else 0.0


def _is_rising(blocks: Array) -> NDArray[np.bool_]:
    """The dies that rise far beyond their own noise, and by enough to matter."""
    noises = np.sqrt(_roughness(blocks).mean(axis=1) * 2 / QUARTER)
    least = np.maximum(RUNAWAY_ERRORS * noises, RUNAWAY_SHARE)
    is_real = blocks[:, -1] > ROUNDING_LEVEL * blocks[:, 0]
    return np.asarray((_log_ratios(blocks, QUARTER) > least) & is_real)


def _runs_away(blocks: Array) -> NDArray[np.bool_]:
    """The rising dies, if between them they move the mean."""
    is_rising = _is_rising(blocks)
    later, earlier = blocks[:, -QUARTER:], blocks[:, -HALF:-QUARTER]
    matters = (later - earlier)[is_rising].sum() > RUNAWAY_SHARE * later.sum()
    return np.asarray(is_rising & matters)


def _block_means(steps: Steps, errors: Array) -> Array:
    """Each die's mean error in each sixteenth of the run."""
    windows = (window(steps, k / BLOCKS, (k + 1) / BLOCKS) for k in range(BLOCKS))
    return np.asarray(np.maximum([errors[:, each].mean(axis=1) for each in windows], _TINY).T)


def _log_ratios(blocks: Array, span: int) -> Array:
    later, earlier = blocks[:, -span:], blocks[:, -2 * span : -span]
    return np.asarray(np.log(later.mean(axis=1)) - np.log(earlier.mean(axis=1)))


def _change(blocks: Array, span: int) -> Estimate:
    change = mean_of(_log_ratios(blocks, span))
    if len(blocks) >= ENOUGH_DIES:
        return change
    return Estimate(change.value, _block_noise(blocks) * math.sqrt(2 / span / len(blocks)))


def _block_noise(blocks: Array) -> float:
    return math.sqrt(_roughness(blocks).mean())


def _roughness(blocks: Array) -> Array:
    """Samples of a block's variance, from second differences, which no steady trend enters."""
    return np.asarray(np.diff(np.log(blocks[:, -HALF:]), n=2) ** 2 / 6)
