"""Reads a task's patterns from whichever source it names, with any test set of its own."""

from dataclasses import replace
from pathlib import Path

import numpy as np

from vlsi_sim.errors import InputError, brief, plural
from vlsi_sim.tables.headings import matching_key
from vlsi_sim.tasks.arrays import Arrays
from vlsi_sim.tasks.columns import table_samples
from vlsi_sim.tasks.files import TableText
from vlsi_sim.tasks.samples import Samples, builtin_samples
from vlsi_sim.tasks.settings import DataSettings


def samples_of(settings: DataSettings, inputs: int, outputs: int) -> tuple[Samples, int]:
    """All the patterns, and how many of them, at the end, are `test_data`.

    They are joined so that both parts are coded alike, though one may lack a class.
    """
    training = _samples(settings, inputs, outputs)
    if settings.test_data is None:
        return training, 0
    test, count = _test_samples(settings, training, inputs, outputs), training.y[..., 0].size
    if _targets(test) != _targets(training):
        raise InputError(
            f"{test.source}: its targets are {_targets(test)}, but those of {training.source} "
            f"are {_targets(training)}. Write both in the same way"
        )

    def place(row: int, column: int) -> str:
        own, row = (training, row) if row < count else (test, row - count)
        return own.target_place(row, column)

    joined = replace(
        training,
        x=np.concatenate([training.x, test.x]),
        y=np.concatenate([training.y, test.y]),
        target_place=place,
        warnings=(*training.warnings, *(f"in {test.source}, {each}" for each in test.warnings)),
        doubts=(*training.doubts, *(f"in {test.source}, {each}" for each in test.doubts)),
    )
    return joined, len(test.x)


def _samples(settings: DataSettings, inputs: int, outputs: int) -> Samples:
    data = settings.data
    assert data is not None
    assert not isinstance(data, Path)
    length = settings.length
    if isinstance(data, TableText):
        samples = table_samples(data, settings, inputs, outputs)
        return _cut_into_sequences(samples, length) if length else samples
    if isinstance(data, Arrays):
        samples, each_step = data.samples(), data.has_targets_in_time(length, outputs)
    else:
        samples, each_step = builtin_samples(data, inputs, length), False
    return _unflattened(samples, length, each_step) if length else samples


def _test_samples(settings: DataSettings, training: Samples, inputs: int, outputs: int) -> Samples:
    """The test set, whose columns are found by the training table's names in any order."""
    data, names = settings.test_data, training.columns
    data = data.as_test_data() if isinstance(data, Arrays) else data
    own = settings.model_copy(update={"data": data, "labels": settings.test_labels})
    if not (isinstance(data, TableText) and names and all(names)) or own.labels:
        return _samples(own, inputs, outputs)
    found = [matching_key(each.name) for each in data.table(own.table.options()).columns]
    if missing := [name for name in names if found.count(matching_key(name)) != 1]:
        test = _samples(own, inputs, outputs)
        doubt = (
            f"no one column is named {brief(missing[0])}, so all are taken by their places. "
            "Name them as in the training table"
        )
        return replace(test, doubts=(*test.doubts, doubt)) if any(found) else test
    columns = {"input_columns": names[:inputs], "target_columns": names[inputs:]}
    return _samples(own.model_copy(update=columns), inputs, outputs)


def _targets(samples: Samples) -> str:
    kind = "numbers" if samples.y.dtype.kind == "f" else "names"
    return f"{plural(samples.y.shape[-1], 'column')} of {kind}" + " in time" * (samples.y.ndim > 2)


def _cut_into_sequences(steps: Samples, length: int) -> Samples:
    """A table, whose rows are time steps, as one sequence after another."""
    if len(steps.x) % length:
        raise InputError(
            f"{steps.source}: has {len(steps.x):,} rows, which are time steps, and "
            f"task.length = {length:,} does not divide them into whole sequences"
        )
    x, y = (each.reshape(-1, length, each.shape[1]) for each in (steps.x, steps.y))
    return replace(steps, x=x, y=y)


def _unflattened(samples: Samples, length: int, targets_each_step: bool) -> Samples:
    """Samples with a whole sequence in each row, laid out as (patterns, time, inputs)."""
    x = samples.x.reshape(len(samples.x), length, -1)
    if not targets_each_step:
        return replace(samples, x=x)
    y = samples.y.reshape(len(x), length, -1)

    def place(step: int, column: int) -> str:
        return samples.target_place(step // length, step % length * y.shape[2] + column)

    return replace(samples, x=x, y=y, target_place=place)
