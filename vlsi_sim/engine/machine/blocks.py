"""Blocks: named tuples of settings and arrays that kernels pass by reference.

A die is described by a few hundred arrays and numbers. As nested NamedTuples all of them would
be copied into every call, or every kernel would have to be inlined everywhere. A block is instead
a row of 64-bit words that Python fills in once, and a kernel holds only its address.

In Python, a block's arrays have the dies along their first axis (of length 1 if all dies share
them). A kernel sees one die's part, flattened. A field left `OFF` reads as false, zero or empty.
"""

from dataclasses import dataclass
from functools import cache
from typing import Any, TypeVar, dataclass_transform, get_origin

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float64]
Singles = NDArray[np.float32]
Words = NDArray[np.uint32]
Integers = NDArray[np.int64]

OFF: Any = None
WORD = 8

SCALARS = (bool, int, float)
ELEMENTS = {Vector: np.float64, Singles: np.float32, Words: np.uint32, Integers: np.int64}
_Class = TypeVar("_Class")


@dataclass_transform(frozen_default=True)
def block(cls: type[_Class]) -> type[_Class]:
    """Declare a block. Fields are bool, int, float, arrays, blocks and lists of blocks."""
    return dataclass(frozen=True, eq=False)(cls)


def _is_list(kind: Any) -> bool:
    origin: object = get_origin(kind)
    return origin is list


@cache
def layout(cls: type) -> tuple[dict[str, tuple[int, Any]], int]:
    """Each field's first word and annotation, and the number of words in all."""
    fields, size = {}, 0
    for name, kind in cls.__annotations__.items():
        fields[name] = (size, kind)
        is_span = kind in ELEMENTS or _is_list(kind)
        size += 1 if kind in SCALARS else 2 if is_span else layout(kind)[1]
    return fields, size


class Packed:
    """A block laid out for `dies` dies. It keeps alive everything that its words point to."""

    def __init__(self, root: Any, dies: int) -> None:
        self._dies = np.arange(dies, dtype=np.int64)
        self._kept = [root]
        self._root = self._table([root])
        self._fields = layout(root.__class__)[0]
        self.addresses = self._addresses(self._root)

    def set_float(self, name: str, value: float) -> None:
        """Change a float of the root block in all dies. Packing anew costs a thousand steps."""
        word, kind = self._fields[name]
        if kind is not float:
            raise TypeError(f"{name} must be a float field")
        self._root[:, 0, word] = np.float64(value).view(np.int64)

    def _table(self, blocks: list[Any]) -> Integers:
        table = np.zeros((len(self._dies), len(blocks), layout(blocks[0].__class__)[1]), np.int64)
        for index, each in enumerate(blocks):
            self._fill(table[:, index], each)
        self._kept.append(table)
        return table

    def _fill(self, words: Integers, source: Any) -> None:
        for name, (first, kind) in layout(source.__class__)[0].items():
            value = getattr(source, name)
            if value is OFF:
                continue
            if kind in SCALARS:
                words[:, first] = np.float64(value).view(np.int64) if kind is float else value
            elif kind in ELEMENTS:
                if value.dtype != ELEMENTS[kind] or not value[0].flags.c_contiguous:
                    raise TypeError(f"{name} must be contiguous {ELEMENTS[kind].__name__}")
                words[:, first], words[:, first + 1] = self._addresses(value), value[0].size
            elif _is_list(kind):
                words[:, first] = self._addresses(self._table(value))
                words[:, first + 1] = len(value)
            else:
                self._fill(words[:, first:], value)

    def _addresses(self, array: NDArray[Any]) -> Integers:
        stride = array.strides[0] if len(array) > 1 else 0
        return self._dies * stride + array.ctypes.data
