"""Hands what dies have come to hold from one wiring of them to another.

All that a die can change is in a `Builder`'s buffers, and a buffer is known by where the blocks
first point to it. So the state of a new effect carries over without being named here.
"""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.engine.assembly.builder import Builder, Start
from vlsi_sim.engine.machine.blocks import OFF

Place = tuple[str | int, ...]
Pair = tuple[NDArray[Any], NDArray[Any]]


class Held(NamedTuple):
    """One buffer, and then any copy of it by die."""

    arrays: tuple[NDArray[Any], ...]
    start: Start


def state_of(roots: Mapping[str, Any], builder: Builder) -> dict[Place, Held]:
    """The buffers that these blocks reach, at every place where they do, in the fields' order."""
    copies = {id(each.side_by_side.base): each.by_die for each in builder.exchanges}
    held = {}
    for buffer in (each for each in builder.ledger.buffers if each.base is not None):
        key = id(buffer.base)
        arrays = (buffer, copies[key]) if key in copies else (buffer,)
        held[key] = Held(arrays, builder.ledger.starts.get(key))
    found = {}

    def search(fields: Iterable[tuple[Any, Any]], place: Place) -> None:
        for name, value in fields:
            if value is OFF or name == "exchanges":
                continue
            if type(value) is np.ndarray:
                if (own := held.get(id(value.base))) is not None:
                    found[(*place, name)] = own
            elif type(value) is list:
                search(enumerate(value), (*place, name))
            elif hasattr(value, "__dataclass_fields__"):
                search(vars(value).items(), (*place, name))

    search(roots.items(), ())
    return found


def pairs_of(new: Mapping[Place, Held], old: Mapping[Place, Held]) -> list[Pair]:
    """Each new array with the old one that it is to go on from.

    A buffer that starts otherwise than before holds the corner's numbers, and stays. So does all
    of a block in which one has another size, as a stream's cursor would not suit its new buffer.
    """
    firsts = {id(held): place for place, held in reversed(list(new.items()))}
    both = {place: (new[place], old[place]) for place in firsts.values() if place in old}
    unlike = {place[:-1] for place, (one, other) in both.items() if not _is_as_large(one, other)}
    return [
        arrays
        for place, (one, other) in both.items()
        if place[:-1] not in unlike and _starts_alike(one.start, other.start)
        for arrays in zip(one.arrays, other.arrays, strict=False)
    ]


def _is_as_large(one: Held, other: Held) -> bool:
    return one.arrays[0].shape == other.arrays[0].shape


def _starts_alike(one: Start, other: Start) -> bool:
    if one is None or other is None:
        return one is other
    return np.array_equal(one(), other(), equal_nan=True)
