"""Makes a data set ready for a chip: reads, codes, splits and scales it."""

import warnings
from functools import lru_cache
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.devices.neuron import Activation
from vlsi_sim.errors import InputError, StudyWarning
from vlsi_sim.tasks.arrays import Arrays
from vlsi_sim.tasks.builtin import builtin_samples
from vlsi_sim.tasks.coding import Pair, code_targets, span
from vlsi_sim.tasks.columns import table_samples
from vlsi_sim.tasks.dataset import Dataset, Patterns
from vlsi_sim.tasks.files import TableText
from vlsi_sim.tasks.samples import Samples
from vlsi_sim.tasks.settings import DataSettings, Scale


@lru_cache(maxsize=4)
def prepare(
    settings: DataSettings, inputs: int, outputs: int, activation: Activation, limits: Pair | None
) -> Dataset:
    """`settings` must hold its data and name no file, so that the cache goes by content."""
    samples = _samples(settings, inputs, outputs)
    y, coding, classes = code_targets(samples, settings, outputs, activation)
    _warn_if_out_of_reach(samples.source, y, activation, limits)
    train, test = _split(samples, settings)
    scale = settings.scale or ("centre" if settings.data == "digits" else None)
    centre, width = _statistics(samples.x[train], scale) if scale else (0.0, 1.0)

    def patterns(rows: NDArray[np.intp]) -> Patterns:
        x, targets = np.ascontiguousarray(samples.x[rows]), np.ascontiguousarray(y[rows])
        x -= centre
        x /= width
        # The cache hands the same arrays to every caller.
        x.flags.writeable = targets.flags.writeable = False
        return Patterns(x, targets)

    training = patterns(train)
    return Dataset(training, patterns(test) if len(test) else training, coding, classes)


def _samples(settings: DataSettings, inputs: int, outputs: int) -> Samples:
    data = settings.data
    assert data is not None
    assert not isinstance(data, Path)
    if isinstance(data, TableText):
        return table_samples(data, settings, inputs, outputs)
    return data.samples(inputs) if isinstance(data, Arrays) else builtin_samples(data, inputs)


def _warn_if_out_of_reach(
    source: str, y: NDArray[np.float64], activation: Activation, limits: Pair | None
) -> None:
    low, high = np.clip(span(activation), *(limits or (-np.inf, np.inf)))
    if y.min() < low or y.max() > high:
        message = (
            f"{source}: the targets run from {y.min():g} to {y.max():g}, but the output neurons "
            f"give only {low:g} to {high:g}, so part of the error cannot be learnt away"
        )
        warnings.warn(message, StudyWarning, stacklevel=1)


def _split(samples: Samples, settings: DataSettings) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
    """The rows to train on and those to test on, each in the order of the source."""
    count = len(samples.x)
    held = round(settings.held_out * count)
    if settings.held_out and not 0 < held < count:
        raise InputError(
            f"task.test_fraction = {settings.held_out:g}: leaves none of the {count} patterns of "
            f"{samples.source} to {'train' if held else 'test'} on. 0 reports on the training set"
        )
    shuffled = np.random.default_rng(settings.split_seed).permutation(count)
    return np.sort(shuffled[held:]), np.sort(shuffled[:held])


def _statistics(
    x: NDArray[np.float64], scale: Scale
) -> tuple[NDArray[np.float64], NDArray[np.float64] | float]:
    """What to subtract from each input, and what to divide it by."""
    if scale == "centre":
        return x.mean(axis=0), 1.0
    low, high = x.min(axis=0), x.max(axis=0)
    if scale == "standard":
        centre, width = x.mean(axis=0), x.std(axis=0)
    else:
        centre, width = (high + low) / 2, (high - low) / 2
    # Rounding gives a constant input a tiny deviation, which must not be magnified.
    return centre, np.where(high > low, width, 1.0)
