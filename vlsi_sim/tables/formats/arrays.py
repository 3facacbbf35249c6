"""Arrays in NumPy's files and in MNIST's idx files. Nothing is unpickled."""

import io
import math
import re
import struct
from collections.abc import Mapping
from tokenize import TokenError
from typing import Any

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from vlsi_sim.errors import InputError
from vlsi_sim.tables import limits
from vlsi_sim.tables.cells import NumberCells
from vlsi_sim.tables.formats.blocks import Block, Series, polar
from vlsi_sim.tables.formats.parsing import ZIP_ERRORS, unzipped
from vlsi_sim.tables.headings import named
from vlsi_sim.tables.messages import CUT
from vlsi_sim.tables.options import TableOptions

_IDX = re.compile(rb"\0\0[\x08\x09\x0b-\x0e][\x01-\x04]")
_IDX_KINDS = {8: "u1", 9: "i1", 11: ">i2", 12: ">i4", 13: ">f4", 14: ">f8"}


def is_numpy(content: bytes) -> bool:
    # An archive's first entry has its name at byte 30.
    name = content[30 : 30 + int.from_bytes(content[26:28], "little")]
    return content.startswith(npy.MAGIC_PREFIX) or (content[:2] == b"PK" and name[-4:] == b".npy")


def read_numpy(content: bytes, options: TableOptions) -> list[Block]:
    if content.startswith(npy.MAGIC_PREFIX):
        return blocks_of({"": npy_array(content)})
    try:
        members = unzipped(content)
    except ZIP_ERRORS as error:
        raise InputError(f"cannot be unpacked: {error}. {CUT}") from None
    return blocks_of({name.removesuffix(".npy"): npy_array(own) for name, own in members.items()})


def npy_array(content: bytes) -> NDArray[Any]:
    """An NPY file's array as a view of its bytes, since NumPy's reader trusts the header's size."""
    file = io.BytesIO(content)
    try:
        is_first = npy.read_magic(file) == (1, 0)
        read_header = npy.read_array_header_1_0 if is_first else npy.read_array_header_2_0
        shape, by_column, kind = read_header(file)
    except (ValueError, SyntaxError, TokenError):
        raise InputError(f"has no sound header. {CUT}") from None
    if kind.hasobject:
        raise InputError("holds Python objects, which are never unpickled. Save it as floats")
    return _view(content, file.tell(), kind, shape).reshape(shape, order="F" if by_column else "C")


def is_idx(content: bytes) -> bool:
    return _IDX.match(content) is not None


def read_idx(content: bytes, options: TableOptions) -> list[Block]:
    values = idx_array(content)
    return blocks_of({"": values.reshape(len(values), -1)})


def idx_array(content: bytes) -> NDArray[Any]:
    # Two zeros, the type and the number of axes, then each size and the values, big-endian.
    if not is_idx(content) or len(content) < (start := 4 + 4 * content[3]):
        raise InputError(f"has no sound header. {CUT}")
    shape = struct.unpack_from(f">{content[3]}I", content, 4)
    return _view(content, start, np.dtype(_IDX_KINDS[content[2]]), shape).reshape(shape)


def _view(content: bytes, start: int, kind: np.dtype[Any], shape: tuple[int, ...]) -> NDArray[Any]:
    count, size = math.prod(shape), len(content) - start
    if min((*shape, kind.itemsize)) < 1:
        raise InputError("holds an empty array")
    if count * kind.itemsize != size:
        held = f"{size // kind.itemsize:,} follow byte {start}"
        raise InputError(f"claims {count:,} values, but {held}. {CUT}")
    limits.check_values(count)
    return np.frombuffer(content, kind, count, start)


def blocks_of(arrays: Mapping[str, NDArray[Any]]) -> list[Block]:
    """Arrays as tables: one for all vectors of a length, and one for each matrix."""
    limits.check_values(sum(values.size for values in arrays.values()))
    vectors: dict[int, list[Series]] = {}
    blocks = []
    for name, values in arrays.items():
        fields = {key: values[key] for key in values.dtype.names or ()} or {name: values}
        for key, own in fields.items():
            if own.dtype.kind not in "biufcU" or own.size < 2:
                continue
            if own.squeeze().ndim == 1:
                vectors.setdefault(own.size, []).extend(_series(key, own.ravel()))
                continue
            limits.check_columns(own.size // len(own))
            columns = enumerate(own.reshape(len(own), -1).T, start=1)
            series = [s for i, column in columns for s in _series(key and f"{key}{i}", column)]
            blocks.append(Block(series, range(1, len(own) + 1), key, place="row"))
    return blocks + [
        Block(series, range(1, size + 1), series[0].heading.name, place="row")
        for size, series in vectors.items()
    ]


def _series(name: str, values: NDArray[Any]) -> list[Series]:
    if values.dtype.kind == "c":
        return polar(name, values)
    cells = values.tolist() if values.dtype.kind == "U" else NumberCells(values)
    return [Series(named(name), cells)]
