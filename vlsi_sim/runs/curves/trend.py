"""Whether the error of a run, or the norm of its weights, is still moving at its end."""

import math
from typing import Literal

import numpy as np

from vlsi_sim.runs.checkpoints import BLOCKS, NORM_PARTS, Steps, last_quarter
from vlsi_sim.runs.curves.oscillation import oscillation
from vlsi_sim.runs.curves.runaway import (
    LEAST_RISE,
    LIKELY,
    TINY,
    part_means,
    rise_and_scatter,
    rising_dies,
)
from vlsi_sim.runs.curves.runaway import ROUNDING_LEVEL as ROUNDING_LEVEL
from vlsi_sim.support.statistics import STANDARD_ERRORS, Array, Estimate, allowance, mean_of

Trend = Literal["falling", "level", "rising"]

ENOUGH_DIES = 8
"""With fewer, the noise is judged from each die's own curve, not from the spread across dies."""
NEGLIGIBLE = 0.002
"""A smaller change of the error or the norm in an eighth of the run is no trend, however sure."""
MATTERS = 0.01
"""The share of the error that must be still to come."""
FORESEEN = 2
"""The run lengths over which a change that does not slow is taken to go on."""
FALSE_RISE = 3e-4
"""The chance that one test finds a rise in level dies."""
FEW_DIES_RISE = 7.0
"""The rise that counts in the mean curve of a few dies, in its own scatters."""
SLOWER_ERRORS = 2.0
"""Standard errors by which the norm's rise must have slowed to count as slower."""
STEADY = 0.25
"""A rise that loses less than this share of its pace in a quarter is steady."""
HARDLY_SLOWER = 0.1
"""One that loses less than this has over two run lengths' worth to come, however sure that is."""
EIGHTH, QUARTER, HALF = BLOCKS // 8, BLOCKS // 4, BLOCKS // 2


def trend(steps: Steps, errors: Array) -> Trend:
    """Which way the dies' error moves at the end. A few dies that rise far make it rising.

    It works on logarithms, so that every die has an equal say however far it has come.
    """
    initial, final = errors[:, 0].mean(), errors[:, -1].mean()
    if final <= ROUNDING_LEVEL * initial:
        return "level"
    if steps[-1] < BLOCKS:
        return "level" if final == initial else "falling" if final < initial else "rising"
    blocks = part_means(steps, errors, BLOCKS)
    if _some_lift_the_mean(steps, errors, blocks):
        return "rising"
    if swing := oscillation(steps, errors):
        change = _change(blocks, QUARTER)
        is_level = abs(change.value) - swing.phase_effect <= _by_chance(change, len(blocks))
        return "level" if is_level else "rising" if change.value > 0 else "falling"
    pace, span = _ongoing_change(blocks)
    if pace > NEGLIGIBLE and _still_to_come(blocks, span) > MATTERS:
        return "rising" if _is_beyond_slow_noise(steps, errors) else "level"
    # A run that has hardly begun is still falling, however slowly.
    progress = abs(math.log(max(final, TINY) / max(initial, TINY)))
    is_falling = pace < -NEGLIGIBLE * min(progress, 1)
    is_left = is_falling and _still_to_come(blocks, span) > min(MATTERS, progress)
    return "falling" if is_left else "level"


def has_learned(steps: Steps, errors: Array) -> bool:
    """Whether the error has halved, or else has fallen by more than its own scatter explains."""
    initial, late = errors[:, 0].mean(), errors[:, last_quarter(steps)]
    by_chance = STANDARD_ERRORS * math.sqrt(late.var(axis=1).mean() / len(errors))
    return bool(initial - late.mean() > min(max(by_chance, NEGLIGIBLE * initial), initial / 2))


def is_improving(steps: Steps, errors: Array) -> bool:
    """Whether the error falls significantly at the end, however little of that is to come."""
    return bool(steps[-1] >= BLOCKS and _ongoing_change(part_means(steps, errors, BLOCKS))[0] < 0)


def norm_keeps_rising(steps: Steps, norms: Array, *, is_learning: bool = False) -> bool:
    """Whether the weights' norm rises significantly, and no slower than in the quarter before.

    Noise drives the weights along directions that the error does not feel, until they are large
    enough for η to be above its bound. A norm that slows down is only reaching its final value.
    That is to be expected while the chip `is_learning`, so it must then be shown to be steady.
    """
    if len(steps) <= NORM_PARTS or not len(norms):
        return False
    # Each eighth of the second half, as a rise per quarter of the run.
    rises = (np.diff(norms) / np.diff(steps) * steps[-1] / 4)[:, -4:]
    earlier, later = rises[:, :2].mean(axis=1), rises[:, 2:].mean(axis=1)
    # A random walk's steps are independent, so all of them tell its noise.
    rise = mean_of(rises.ravel())
    noise = allowance(rises.size) * rise.sem
    slowing = mean_of((rises[:, :2] - rises[:, 2:]).ravel())
    if len(norms) >= ENOUGH_DIES:
        # Noise that comes back cancels within a die, which only the dies' spread shows.
        noise = min(noise, _errors_of_a_rise(len(norms)) * mean_of(rises.mean(axis=1)).sem)
        slowing = mean_of(earlier - later)
    if rise.value <= max(noise, 2 * NEGLIGIBLE * norms[:, -1].mean()):
        return False
    if is_learning and slowing.value + SLOWER_ERRORS * slowing.sem > STEADY * earlier.mean():
        return False
    by_chance = max(SLOWER_ERRORS * slowing.sem, HARDLY_SLOWER * rise.value)
    return bool(slowing.value <= min(by_chance, earlier.mean() / 2))


def die_noise(steps: Steps, errors: Array) -> float:
    """The relative standard deviation that its own noise gives one die's residual."""
    if steps[-1] < BLOCKS:
        return math.nan
    # Rounding jumps by many powers of ten, and would drown the noise of the dies that have any.
    blocks = np.maximum(part_means(steps, errors, BLOCKS), ROUNDING_LEVEL * errors[:, :1])
    if len(errors) < ENOUGH_DIES:
        return _block_noise(blocks) / math.sqrt(QUARTER)
    return float(_log_ratios(blocks, QUARTER).std(ddof=1)) / math.sqrt(2)


def _ongoing_change(blocks: Array) -> tuple[float, int]:
    """The change of the log error in an eighth, or 0 by chance, and the span that showed it.

    A longer span shows a fainter trend, which counts unless the shorter one shows it has ended.
    """
    eighth, quarter, half = (_change(blocks, span) for span in (EIGHTH, QUARTER, HALF))

    def is_clear(change: Estimate) -> bool:
        return abs(change.value) > _by_chance(change, len(blocks))

    if is_clear(eighth):
        return eighth.value, EIGHTH
    # A steady trend changes the error by half as much over half the time.
    if is_clear(quarter) and eighth.value / quarter.value > 0.25:
        return quarter.value / 2, QUARTER
    could_be_steady = abs(quarter.value - half.value / 2) < 2.5 * quarter.sem
    return half.value / 4 if is_clear(half) and could_be_steady else 0.0, HALF


def _by_chance(change: Estimate, dies: int) -> float:
    """The largest change that is put down to noise."""
    if dies < ENOUGH_DIES:
        return allowance(dies * (HALF - 2)) * change.sem
    return (_errors_of_a_rise(dies) if change.value > 0 else STANDARD_ERRORS) * change.sem


def _still_to_come(blocks: Array, span: int) -> float:
    """How far the log error will yet move, if its changes go on shrinking in the same ratio."""
    last = float(_log_ratios(blocks, span).mean())
    before = last if span == HALF else float(_log_ratios(blocks[:, :-span], span).mean())
    ratio = last / before if last * before > 0 else 1.0
    return abs(last) * min(ratio / (1 - ratio) if ratio < 1 else math.inf, FORESEEN * BLOCKS / span)


def _errors_of_a_rise(dies: int) -> float:
    """A false rise costs a verdict, so it allows for how roughly a few dies give their spread."""
    from scipy.special import stdtrit

    return max(STANDARD_ERRORS, float(stdtrit(dies - 1, 1 - FALSE_RISE)))


def _is_beyond_slow_noise(steps: Steps, errors: Array) -> bool:
    """The spread of many dies shows slow noise, which the roughness of a few curves does not."""
    if len(errors) >= ENOUGH_DIES:
        return True
    typical = np.exp(np.log(np.maximum(errors, TINY)).mean(axis=0, keepdims=True))
    rise, scatter = rise_and_scatter(steps, typical)
    return bool(rise[0] > FEW_DIES_RISE * scatter[0])


def _some_lift_the_mean(steps: Steps, errors: Array, blocks: Array) -> bool:
    """Whether the dies that rise, each by its own curve, move the mean between them."""
    later, earlier = blocks[:, -QUARTER:], blocks[:, -HALF:-QUARTER]
    gained = (later - earlier)[rising_dies(steps, errors, LIKELY)].sum()
    return bool(gained > LEAST_RISE * later.sum())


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
