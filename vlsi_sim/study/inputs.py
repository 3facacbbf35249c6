"""Finds the files that a study names, so that no output replaces one."""

from collections.abc import Iterator
from contextlib import suppress
from numbers import Number
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vlsi_sim.devices import Chip
from vlsi_sim.devices.schema.component import as_table
from vlsi_sim.errors import InputError
from vlsi_sim.support.outputs import inputs_so_far, remembering_inputs


def files_named(value: Any) -> Iterator[Path]:
    """Each path in a study or a part of one, as it was written. That includes its corners."""
    if isinstance(value, Path):
        yield value
    elif (table := as_table(value)) is not None:
        yield from files_named(list(table.values()))
    elif isinstance(value, list | tuple) and not all(isinstance(each, Number) for each in value):
        for item in value:
            yield from files_named(item)


@remembering_inputs
def files_of_base(chip: Chip) -> frozenset[Path]:
    """The chip's `base`, and the files that it names in turn."""
    if isinstance(chip.written().get("base"), Path):
        with suppress(ValidationError, InputError):  # It may have changed since.
            Chip.model_validate(chip.written())
    return inputs_so_far()
