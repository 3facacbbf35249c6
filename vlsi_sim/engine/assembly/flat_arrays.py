"""Flat arrays and lookup tables, laid out as the kernels read them."""

import ctypes
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from vlsi_sim.devices import Curve
from vlsi_sim.engine.kernels.arithmetic.curves import LookupTable
from vlsi_sim.engine.machine.blocks import Vector

CACHE_LINE = 64
GUIDE_CELLS_PER_POINT = 16


def aligned(rows: int, size: int, dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """Zeros, with each row at the start of a cache line, where vector loads are fastest."""
    item = np.dtype(dtype).itemsize
    stride = rounded_up(size * item, CACHE_LINE)
    memory = np.zeros(rows * stride + CACHE_LINE, np.uint8)
    start = -ctypes.addressof(ctypes.c_char.from_buffer(memory.data)) % CACHE_LINE
    return np.ndarray((rows, size), dtype, memory, start, (stride, item))


def flat_copy(values: ArrayLike) -> Vector:
    """A flat copy of values that have the dies, or one entry for all, along their first axis."""
    array = np.asarray(values)
    copy = aligned(len(array), array[0].size)
    copy.reshape(array.shape)[:] = array
    return copy


def side_by_side(values: ArrayLike, abreast: int) -> NDArray[Any]:
    """Values with the dies or one entry along their first axis, by group, element and die."""
    array = np.asarray(values)
    flat = array.reshape(len(array), -1)
    if abreast == 1:
        return flat[:, :, None]
    if len(flat) == 1:
        return flat[:, :, None].repeat(abreast, axis=2)
    if spare := -len(flat) % abreast:
        flat = np.concatenate([flat, flat[-1:].repeat(spare, axis=0)])
    return flat.reshape(len(flat) // abreast, abreast, -1).transpose(0, 2, 1)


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
        ends=flat_copy([ends]),
        intercepts=flat_copy([intercepts[own_segments]]),
        slopes=flat_copy([slopes[own_segments]]),
        start=cuts[0],
        density=cells / (cuts[-1] - cuts[0]),
        last_cell=cells,
        guide=np.searchsorted(cuts, grid).astype(np.uint32)[None],
    )


def rounded_up(size: int, multiple: int) -> int:
    return -(-size // multiple) * multiple
