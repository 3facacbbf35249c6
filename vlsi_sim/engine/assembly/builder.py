"""Allocates what every stage is made of: constants, buffers and streams."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cached_property
from operator import attrgetter
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from vlsi_sim.engine.assembly.flat_arrays import (
    CACHE_LINE,
    aligned,
    flat_copy,
    rounded_up,
    side_by_side,
)
from vlsi_sim.engine.assembly.refills import Amount, Numbers, Refills
from vlsi_sim.engine.assembly.slow_states import SlowState
from vlsi_sim.engine.kernels.arithmetic.rows import SignalRows
from vlsi_sim.engine.kernels.arithmetic.streams import GENERATORS, NORMAL, ROUND, Stream
from vlsi_sim.engine.kernels.exchanges import Exchange
from vlsi_sim.engine.machine.blocks import OFF, Integers, Vector, Words
from vlsi_sim.fabrication.cells import Cells
from vlsi_sim.fabrication.seeds import noise_words
from vlsi_sim.fabrication.wafer import Wafer
from vlsi_sim.study.notes import effects_of, noted
from vlsi_sim.tasks.source import Source

REFILL = 1024
"""The fewest values that a stream makes at a time."""

Start = Callable[[], ArrayLike] | None
"""Gives what a buffer holds at first. None for zeros."""


@dataclass(frozen=True)
class Ledger:
    """What has been made for some dies, whether for training or for measuring."""

    statics: dict[tuple[str, int], Vector] = field(default_factory=dict)
    """Mean plus mismatch of each variation and layer."""
    refills: Refills = field(default_factory=Refills)
    buffers: list[NDArray[Any]] = field(default_factory=list)
    """All the memory that training and measuring may change. It goes along to another corner."""
    starts: dict[int, Start] = field(default_factory=dict)
    """Of the buffers that are not 0 at first, by the identity of their memory."""
    taken: list[int] = field(default_factory=list)
    """The bytes of each array, for one die."""


@dataclass(frozen=True)
class Builder:
    """Makes the arrays of one wafer's dies, and adds up their memory.

    Whatever grows with the chip must be made here, with its values behind a function. A wafer with
    no dies then tells what a die would take, and nothing is allocated or worked out.

    Sizes are those of one die. Where dies lie side by side, an array has a row for each group of
    them, in which each element is there once for each die.
    """

    wafer: Wafer
    purpose: str = ""
    """Prefixes the name of every stream, so that measuring has streams of its own."""
    wires_all: bool = False
    """Whether to build even what the study's rule leaves unused, for dies driven from Python."""
    abreast: int = 1
    """How many dies lie side by side."""
    has_moved: bool = False
    """Whether the dies come from another corner, where more may have changed than can here."""
    ledger: Ledger = field(default_factory=Ledger)
    exchanges: list[Exchange] = field(default_factory=list)
    tallies: dict[str, list[Integers]] = field(default_factory=lambda: defaultdict(list))
    memories: dict[tuple[str, int], Vector] = field(default_factory=dict)
    """What the die carries from one pass to the next, by effect and layer."""
    slow_states: list[SlowState] = field(default_factory=list)
    """Those of the memories that belong to flicker and telegraph noise."""

    @cached_property
    def source(self) -> Source:
        return self.wafer.study.source

    @cached_property
    def effects(self) -> set[str]:
        """The names of the effects that are on in any layer. The others need no closer look."""
        chip = self.wafer.study.chip
        return noted(chip, "names of effects", lambda: {e.field.name for e in effects_of(chip)})

    @cached_property
    def groups(self) -> int:
        return -(-len(self.wafer.dies) // self.abreast)

    def for_purpose(self, purpose: str) -> "Builder":
        """A builder for the same dies, with streams, tallies and memories of its own."""
        return Builder(self.wafer, f"{purpose} ", abreast=self.abreast, ledger=self.ledger)

    def buffer(self, size: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """Memory that the kernels may change, which is 0 at first."""
        self.ledger.taken.append(rounded_up(size * np.dtype(dtype).itemsize, CACHE_LINE))
        if not self.groups:
            return np.empty((0, size), dtype)
        self.ledger.buffers.append(buffer := aligned(self.groups, size * self.abreast, dtype))
        return buffer

    def rows(self, count: int, width: int, bias: bool = False) -> SignalRows:
        """Room for a signal. A bias input is a 1 behind each row, which no pass overwrites."""
        values, dies = self.buffer(count * (width + bias)), self.abreast
        if bias:
            values.reshape(len(values), count, width + 1, dies)[:, :, width] = 1.0
        return SignalRows(values, width * dies, (width + bias) * dies, dies)

    def constant(self, size: int, values: Callable[[], ArrayLike]) -> Vector:
        """A flat copy of values with the dies, or one entry for all, along their first axis."""
        self.ledger.taken.append(2 * 8 * size)  # They are there twice while they are copied.
        return (
            flat_copy(side_by_side(values(), self.abreast)) if self.groups else np.empty((0, size))
        )

    def amount(
        self,
        cells: Cells,
        size: int,
        values: Callable[[Cells], ArrayLike],
        source: Callable[[Cells], object] = attrgetter("design"),
    ) -> Vector:
        """A `constant` that is refilled when its source changes, by default the cells' design."""
        array = self.constant(size, lambda: values(cells))
        self.ledger.refills.amounts.append(Amount(array, cells.layer, values, source))
        return array

    def numbers(self, values: Numbers) -> list[Any]:
        """Numbers of a block that are refilled."""
        return self.ledger.refills.numbers(self.wafer.study, values)

    def shared(self, values: Callable[[], NDArray[Any]]) -> Vector:
        """A flat copy of values that belong to the task, and so count for no die."""
        return (
            flat_copy(side_by_side(values()[None], self.abreast))
            if self.groups
            else np.empty((0, 0))
        )

    def table_of(self, rows: Callable[[], NDArray[Any]]) -> Vector:
        """A buffer of rows that each die picks from, which are there only once."""
        return flat_copy(rows()[None]) if self.groups else np.empty((0, 0))

    def places(self, numbers: Callable[[], ArrayLike]) -> Words:
        """A flat table of indices, which is there only once."""
        return np.array(numbers(), np.uint32).reshape(1, -1) if self.groups else OFF

    def present(self, layer: int) -> Vector:
        """A layer's mask, with 1 for each cell that is there. Off without a mask."""
        shape = self.wafer.study.chip.shapes[layer]
        return self.shared(lambda: shape.present) if shape.mask else OFF

    def loaded(
        self, size: int, values: Callable[[], ArrayLike], dtype: DTypeLike = np.float64
    ) -> NDArray[Any]:
        """A buffer for each die, which starts from such values as `constant` takes."""
        buffer = self.buffer(size, dtype)
        if self.groups:
            buffer.reshape(self.groups, size, self.abreast)[:] = side_by_side(
                values(), self.abreast
            )
            self.ledger.starts[id(buffer.base)] = values
        return buffer

    def filled(self, size: int, value: float, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        buffer = self.buffer(size, dtype)
        buffer.fill(value)
        self.ledger.starts[id(buffer.base)] = lambda: value
        return buffer

    def cache(self, size: int) -> Vector:
        """A buffer of NaN for what kernels derive from a corner, which a move leaves behind."""
        buffer = self.filled(size, np.nan)
        self.ledger.starts[id(buffer.base)] = lambda: id(buffer.base)
        return buffer

    def by_die(self, buffer: NDArray[Any]) -> NDArray[Any]:
        """A buffer with a row for each die, for Python to read and set between calls."""
        if self.abreast == 1:
            return buffer
        own = buffer.reshape(self.groups, -1, self.abreast).transpose(0, 2, 1).copy()
        self.ledger.buffers.append(own)
        orders = buffer, own.reshape(self.groups, -1)
        self.exchanges.append(Exchange(*(each.view(np.int64) for each in orders)))
        return own.reshape(self.groups * self.abreast, -1)[: len(self.wafer.dies)]

    def tally(self, name: str) -> Integers:
        """Counts of events and of losses, which are added to any others of that name."""
        counts = self.buffer(2, np.int64)
        self.tallies[name].append(self.by_die(counts))
        return counts

    def memory(self, effect: str, layer: int, size: int) -> Vector:
        """A buffer that lasts from pass to pass, of which measuring takes a copy."""
        return self.memories.setdefault((effect, layer), self.buffer(size))

    def stream(self, effect: str, layer: int, most: int, distribution: int = NORMAL) -> Stream:
        """A stream that gives each die up to `most` values at a time."""
        dies, wafer = self.abreast, self.wafer
        headroom = rounded_up(most, max(CACHE_LINE // 4 // dies, 2))
        size = headroom + rounded_up(max(most, REFILL // dies), ROUND)
        state = self.buffer(4 * GENERATORS, np.uint32)
        if self.groups:
            key = self.purpose + effect, layer
            words = noise_words(wafer.study.run.seed, wafer.dies, *key, 4 * GENERATORS)
            blocks = side_by_side(words, self.abreast).reshape(self.groups, 4, dies, GENERATORS)
            state.reshape(self.groups, dies, 4, GENERATORS)[:] = blocks.transpose(0, 2, 1, 3)
        buffer, cursor = self.buffer(size, np.float32), self.filled(1, size * dies, np.int64)
        return Stream(distribution, dies, state, headroom * dies, buffer, cursor)
