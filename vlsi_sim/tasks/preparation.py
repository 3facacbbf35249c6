"""Makes a data set ready for a chip: reads, codes, splits and scales it."""

from collections.abc import Iterator
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.devices.neuron import Activation
from vlsi_sim.errors import InputError
from vlsi_sim.tasks.coding import Levels, code_targets, span
from vlsi_sim.tasks.dataset import Dataset, Patterns
from vlsi_sim.tasks.reading import samples_of
from vlsi_sim.tasks.samples import Samples
from vlsi_sim.tasks.settings import DataSettings
from vlsi_sim.tasks.splitting import Pool, Rows

LOPSIDED = 20.0
"""Inputs whose size is further than this factor from 1, or from their spread, draw a warning."""
FAIR_CROSS_ENTROPY = 0.01


@lru_cache(maxsize=4)
def prepare(
    settings: DataSettings, inputs: int, outputs: int, activation: Activation, limits: Levels | None
) -> Dataset:
    """A data set ready for a chip. `settings` must name no file, so the cache goes by content."""
    samples, tested = samples_of(settings, inputs, outputs)
    y, coding, classes = code_targets(samples, settings, outputs, activation)
    scale = settings.scale or ("centre" if settings.data == "digits" else None)
    x, y = np.ascontiguousarray(samples.x, float), np.ascontiguousarray(y, float)
    pool = Pool(x, y, tested or _held_out(samples, settings), scale)
    split = pool.split_at_end() if tested else pool.split(settings.split_seed or 0)
    train, test, centre, width = split

    def patterns(rows: Rows) -> Patterns:
        x, targets = pool.x[rows], pool.y[rows]
        x -= centre
        x /= width
        # The cache hands the same arrays to every caller.
        x.flags.writeable = targets.flags.writeable = False
        return Patterns(x, targets)

    training = patterns(train)
    low, high = np.clip(span(activation), *(limits or (-np.inf, np.inf)))
    reach = _out_of_reach if settings.loss == "squared" else _bounded_logits
    doubts = [*samples.warnings, *reach(y, low, high)]
    if len(y) > 1 and not np.ptp(y, axis=0).any():
        doubts.append("every pattern has the same target, so the inputs are ignored")
    if settings.scale is None and not isinstance(settings.data, str):
        doubts += _badly_scaled(training.x)
    warnings = tuple(f"{samples.source}: {doubt}" for doubt in doubts)
    testing = patterns(test) if len(test) else training
    drawn_from = pool if settings.held_out and settings.split_seed is None else None
    return Dataset(training, testing, coding, classes, centre, width, warnings, drawn_from)


def _out_of_reach(y: NDArray[np.float64], low: float, high: float) -> Iterator[str]:
    if y.min() < low or y.max() > high:
        yield (
            f"the targets run from {y.min():g} to {y.max():g}, but the output neurons "
            f"give only {low:g} to {high:g}, so part of the error cannot be learnt away"
        )


def _bounded_logits(y: NDArray[np.float64], low: float, high: float) -> Iterator[str]:
    margin = high - low if y.shape[1] > 1 else min(high, -low)
    least = np.log1p(max(y.shape[1] - 1, 1) * np.exp(-margin))
    if least > FAIR_CROSS_ENTROPY:
        yield (
            f"the output neurons give only {low:g} to {high:g}, so the cross-entropy cannot fall "
            f"under {least:.2g}. It takes the outputs as logits, as a linear last layer gives them"
        )


def _badly_scaled(x: NDArray[np.float64]) -> Iterator[str]:
    """A warning of inputs so unlike in size that learning slows, and looks settled too early."""
    varies = np.ptp(x, axis=0) > 0
    if not varies.any():
        return
    spreads, sizes = x.std(axis=0)[varies], np.maximum(x.max(axis=0), -x.min(axis=0))[varies]
    if not 1 / LOPSIDED <= np.median(sizes) <= LOPSIDED:
        fault = f"reach about {np.median(sizes):.3g}, where a chip expects about 1"
    elif np.max(np.abs(x.mean(axis=0)[varies])) > LOPSIDED * np.sqrt(np.mean(spreads**2)):
        fault = "vary little about a large mean"
    elif sizes.max() > LOPSIDED**2 * sizes.min():
        fault = "differ widely in size"
    else:
        return
    yield f'the inputs {fault}, so learning may stall. task.scale = "standard" rescales them'


def _held_out(samples: Samples, settings: DataSettings) -> int:
    """How many patterns `test_fraction` keeps for the test."""
    count = len(samples.x)
    held = round(settings.held_out * count)
    if settings.held_out and not 0 < held < count:
        raise InputError(
            f"task.test_fraction = {settings.held_out:g}: leaves none of the {count} patterns of "
            f"{samples.source} to {'train' if held else 'test'} on. 0 reports on the training set"
        )
    return held
