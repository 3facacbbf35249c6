"""Builds what every stage is made of: buffers, streams, variations and converters."""

import math
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from vlsi_sim.devices import Curve
from vlsi_sim.devices.converter import Converter, level_origin, level_spacing
from vlsi_sim.devices.placement import Placement
from vlsi_sim.devices.variation import AMPLITUDE
from vlsi_sim.engine.assembly.slow_states import SlowState
from vlsi_sim.engine.kernels.arithmetic.curves import LookupTable
from vlsi_sim.engine.kernels.arithmetic.rows import SignalRows
from vlsi_sim.engine.kernels.arithmetic.streams import GENERATORS, NORMAL, ROUND, UNIFORM, Stream
from vlsi_sim.engine.kernels.chip.converters import Amplifier, Quantiser
from vlsi_sim.engine.kernels.chip.slow_noise import SlowNoise
from vlsi_sim.engine.kernels.chip.variations import Varying
from vlsi_sim.engine.machine.blocks import OFF, Integers, Vector, Words
from vlsi_sim.fabrication.levels import Dacs
from vlsi_sim.fabrication.seeds import SEEDS_KEPT, seed_sequence
from vlsi_sim.fabrication.wafer import Wafer, draw_shape, draw_source
from vlsi_sim.tasks.source import Source

CACHE_LINE = 64
REFILL = 1024
"""The fewest values that a stream makes at a time."""
GUIDE_CELLS_PER_POINT = 16


def aligned(rows: int, size: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros, with each row at the start of a cache line, where vector loads are fastest."""
    used = size * np.dtype(dtype).itemsize
    stride = _round_up(used, CACHE_LINE)
    memory = np.zeros(rows * stride + CACHE_LINE, np.uint8)
    start = -memory.ctypes.data % CACHE_LINE
    return memory[start : start + rows * stride].reshape(rows, stride)[:, :used].view(dtype)


def _flat_copy(values: ArrayLike) -> Vector:
    """A flat copy of values that have the dies, or one entry for all, along their first axis."""
    array = np.asarray(values)
    copy = aligned(len(array), array[0].size)
    copy.reshape(array.shape)[:] = array
    return copy


@lru_cache(SEEDS_KEPT // 2)
def stream_state(seed: int, die: int, effect: str, layer: int) -> Words:
    source = np.random.PCG64(seed_sequence(seed, die, effect, layer))
    state = np.asarray(source.random_raw(2 * GENERATORS)).view(np.uint32)
    state.flags.writeable = False
    return state


def table(curve: Curve, *others: Curve) -> LookupTable:
    """A curve as the kernels look it up.

    Cut at the other curves' points too, so that one search can serve them all.
    """
    x, y = np.array(curve.x), np.array(curve.y)
    slopes = np.concatenate([[0], np.diff(y) / np.diff(x), [0]])
    intercepts = np.concatenate([y[:1], y - slopes[1:] * x])
    cuts = np.unique(np.concatenate([each.x for each in (curve, *others)]))
    ends = np.append(cuts, np.inf)
    own_segments = np.searchsorted(x, ends)
    cells = GUIDE_CELLS_PER_POINT * len(cuts)
    grid = np.linspace(cuts[0], cuts[-1], cells + 1)
    return LookupTable(
        ends=_flat_copy([ends]),
        intercepts=_flat_copy([intercepts[own_segments]]),
        slopes=_flat_copy([slopes[own_segments]]),
        start=cuts[0],
        density=cells / (cuts[-1] - cuts[0]),
        last_cell=cells,
        guide=np.searchsorted(cuts, grid).astype(np.uint32)[None],
    )


def _round_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple


@dataclass(frozen=True)
class Builder:
    """Makes the arrays of one wafer's dies, and adds up their memory.

    Whatever grows with the chip must be made here, with its values behind a function. A wafer with
    no dies then tells what a die would take, and nothing is allocated or worked out.
    """

    wafer: Wafer
    purpose: str = ""
    """Prefixes the name of every stream, so that measuring has streams of its own."""
    wires_all: bool = False
    """Whether to build even what the study's rule leaves unused, for dies driven from Python."""
    tallies: dict[str, list[Integers]] = field(default_factory=lambda: defaultdict(list))
    memories: dict[tuple[str, int], Vector] = field(default_factory=dict)
    """What the die carries from one pass to the next, by effect and layer."""
    slow_states: dict[tuple[str, int], SlowState] = field(default_factory=dict)
    """Those of the memories that belong to flicker and telegraph noise."""
    taken: list[int] = field(default_factory=list)
    """The bytes of each array that has been made, for one die."""

    @cached_property
    def source(self) -> Source:
        return self.wafer.study.source

    def for_measuring(self) -> "Builder":
        """A builder with streams, tallies and memories of its own."""
        return Builder(self.wafer, "measuring ", taken=self.taken)

    def buffer(self, size: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        """Zeros, for each die."""
        self.taken.append(_round_up(size * np.dtype(dtype).itemsize, CACHE_LINE))
        dies = len(self.wafer.dies)
        return aligned(dies, size, dtype) if dies else np.empty((0, size), dtype)

    def rows(self, count: int, width: int, bias: bool = False) -> SignalRows:
        """A signal. A bias input is a 1 behind each row, which no pass overwrites."""
        values = self.buffer(count * (width + bias))
        if bias:
            values[:, width :: width + 1] = 1.0
        return SignalRows(values, width, width + bias)

    def constant(self, size: int, values: Callable[[], ArrayLike]) -> Vector:
        """A flat copy of values with the dies, or one entry for all, along their first axis."""
        self.taken.append(2 * 8 * size)  # They are there twice while they are copied.
        return _flat_copy(values()) if len(self.wafer.dies) else np.empty((0, size))

    def shared(self, values: Callable[[], NDArray[Any]]) -> Vector:
        """A flat copy of values that belong to the task, and so count for no die."""
        return _flat_copy(values()[None]) if len(self.wafer.dies) else np.empty((0, 0))

    def loaded(self, size: int, values: Callable[[], Vector]) -> Vector:
        """A buffer for each die, which starts from such values as `constant` takes."""
        buffer = self.buffer(size)
        if len(buffer):
            buffer[:] = values().reshape(-1, size)
        return buffer

    def filled(self, size: int, values: ArrayLike, dtype: DTypeLike = np.float64) -> NDArray[Any]:
        buffer = self.buffer(size, dtype)
        buffer[:] = values
        return buffer

    def tally(self, name: str) -> Integers:
        counts = self.buffer(2, np.int64)
        self.tallies[name].append(counts)
        return counts

    def memory(self, effect: str, layer: int, size: int) -> Vector:
        return self.memories.setdefault((effect, layer), self.buffer(size))

    def stream(self, effect: str, layer: int, most: int, distribution: int = NORMAL) -> Stream:
        """A stream that gives up to `most` values at a time."""
        headroom = _round_up(most, CACHE_LINE)
        size = headroom + max(_round_up(most, ROUND), REFILL)
        state, seed = self.buffer(4 * GENERATORS, np.uint32), self.wafer.study.run.seed
        for row, die in zip(state, self.wafer.dies, strict=True):
            row[:] = stream_state(seed, int(die), self.purpose + effect, layer)
        cursor = self.filled(1, size, np.int64)
        return Stream(distribution, state, headroom, self.buffer(size, np.float32), cursor)

    def wires(self, name: str, layer: int = 0) -> bool:
        """Whether to build a variation. An unused one may be shaped for another rule's sites."""
        study = self.wafer.study
        return study.learner.uses(f"chip.{name}") or (
            self.wires_all and study.place(name, layer).fits
        )

    def varying(self, name: str, layer: int = 0) -> Varying:
        placed = self.wafer.study.place(name, layer)
        if placed.is_ideal or not self.wires(name, layer):
            return OFF  # type: ignore[no-any-return]
        variation, size = placed.variation, math.prod(placed.shape)
        static = self.constant(size, lambda: self.wafer.static(name, layer))
        if not variation.has_noise:
            return Varying(on=True, static=static, drawn=static)
        sharing = variation.shared_noise
        draws = math.prod(draw_shape(placed.shape, sharing))
        is_white = variation.has("noise")
        return Varying(
            on=True,
            static=static,
            is_noisy=True,
            noise=self._sizes(placed, "noise") if is_white else OFF,
            stream=self.stream(*draw_source(name, layer, sharing), draws) if is_white else OFF,
            flicker=self._flicker(placed, draws) if variation.has("flicker") else OFF,
            telegraph=self._telegraph(placed, draws) if variation.has(AMPLITUDE) else OFF,
            drawn=self.buffer(size),
            shared_draws=draws if sharing else 0,
            shared_run=1 if sharing == "column" else size // draws,
        )

    def _sizes(self, placed: Placement, part: str) -> Vector:
        sizes, shape = placed.variation.parts[part], placed.shape
        return self.constant(math.prod(shape), lambda: [np.broadcast_to(sizes, shape)])

    def _flicker(self, placed: Placement, sources: int) -> SlowNoise:
        effect, poles = f"{placed.name}.flicker", placed.variation.flicker_poles
        origin = draw_source(effect, placed.layer, placed.variation.shared_noise)
        states = self._slow_states(effect, placed, len(poles) * sources)
        return SlowNoise(
            on=True,
            sizes=self._sizes(placed, "flicker"),
            values=self.buffer(sources),
            states=states,
            kept=_flat_copy([np.exp(-2 * np.pi * poles)]),
            stream=self.stream(*origin, sources),
        )

    def _telegraph(self, placed: Placement, sources: int) -> SlowNoise:
        effect, telegraph = f"{placed.name}.telegraph", placed.variation.telegraph
        assert telegraph is not None
        origin = draw_source(effect, placed.layer, placed.variation.shared_noise)
        states = self._slow_states(effect, placed, sources, telegraph.share_high)
        return SlowNoise(
            on=True,
            sizes=self._sizes(placed, AMPLITUDE),
            values=self.buffer(sources),
            states=states,
            kept=_flat_copy([[telegraph.correlation]]),
            stream=self.stream(*origin, 2 * sources, UNIFORM),
            share_high=telegraph.share_high,
        )

    def _slow_states(
        self, effect: str, placed: Placement, size: int, share_high: float | None = None
    ) -> Vector:
        origin = draw_source(effect, placed.layer, placed.variation.shared_noise)
        state = SlowState(self.memory(effect, placed.layer, size), *origin, share_high)
        state.draw(self.wafer, "start")
        self.slow_states[effect, placed.layer] = state
        return state.values

    def quantiser(
        self, name: str, bits: int | None, limits: tuple[float, float] | None
    ) -> Quantiser:
        if limits is None:
            return OFF  # type: ignore[no-any-return]
        spacing = level_spacing(bits, limits) if bits else 0.0
        origin = level_origin(bits, limits) if bits else 0.0
        return Quantiser(True, *limits, spacing, origin, self.tally(name))

    def uneven(self, quantiser: Quantiser, block: str, layer: int = 0) -> Quantiser:
        """The quantiser with any bit mismatch of the "driver" or of a layer's "synapse"."""
        dacs = Dacs(self.wafer, block, layer)
        if not dacs.device.bit_mismatch:
            return quantiser
        shape = self.wafer.study.chip.shapes[layer]
        size = (dacs.device.bits or 0) * (shape.fan_in if block == "driver" else shape.cells)
        self.taken.append(8 * size)  # For the draws behind them.
        return replace(
            quantiser,
            bit_errors=self.constant(size, lambda: quantiser.spacing * dacs.bit_errors),
            first_level=0.0 if dacs.is_signed else quantiser.low,
        )

    def amplifier(self, name: str, device: Converter, layer: int = 0) -> Amplifier:
        # A comparator keeps only a side, which clipping cannot harm, so it is tallied apart.
        tally = f"{name} comparator" if device.bits == 1 else name
        stages = (
            self.varying(f"{name}.gain", layer),
            self.varying(f"{name}.offset", layer),
            self.quantiser(tally, device.bits, device.range),
        )
        return Amplifier(any(stages), *stages)
