"""Makes a data set ready for a chip: reads, codes, splits and scales it."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.errors import InputError
from vlsi_sim.tasks.coding import Levels, code_targets, span
from vlsi_sim.tasks.concerns import data_findings
from vlsi_sim.tasks.dataset import Dataset
from vlsi_sim.tasks.reading import samples_of
from vlsi_sim.tasks.samples import Samples
from vlsi_sim.tasks.settings import DataSettings
from vlsi_sim.tasks.splitting import PatternPool, Split


@lru_cache(maxsize=4)
def prepare(
    settings: DataSettings,
    inputs: int,
    outputs: int,
    activation: Activation,
    limits: Levels | None,
    channels: int | None,
) -> Dataset:
    """A data set ready for a chip. `settings` must name no file, so the cache goes by content.

    `channels` are those of a first layer that is a convolution.
    """
    samples, tested = samples_of(settings, inputs, outputs)
    by_step = replace(samples, y=samples.y.reshape(-1, samples.y.shape[-1]))
    y, coding, classes = code_targets(by_step, settings, outputs, activation)
    y = y.reshape(*samples.y.shape[:-1], -1)
    pool = PatternPool(
        np.ascontiguousarray(samples.x, float),
        np.ascontiguousarray(y, float),
        rows=np.arange(len(y), dtype=np.uint32),
        held=tested or _held_out(samples, settings),
        scale=settings.scale or ("centre" if settings.data == "digits" and not channels else None),
        channels=channels,
    )
    split, drawn_from = _split(pool, settings)
    train = pool.patterns(split, split.train)
    test = pool.patterns(split, split.test) if len(split.test) else train
    low, high = np.clip(span(activation), *(limits or (-np.inf, np.inf)))
    findings = tuple(data_findings(samples, settings, train, test, (low, high)))
    return Dataset(train, test, coding, classes, split.centre, split.width, findings, drawn_from)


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


def _split(pool: PatternPool, settings: DataSettings) -> tuple[Split, PatternPool | None]:
    """The split, or one example and the pool from which each die draws its own."""
    is_given = settings.test_data is not None
    split = pool.split_at_end() if is_given else pool.split(settings.split_seed or 0)
    is_open = settings.held_out > 0 and settings.split_seed is None
    if not settings.validation_fraction:
        return split, pool if is_open else None
    pool = pool.validating(settings.validation_fraction, None if is_open else split)
    return pool.split(0), pool if pool.held else None
