"""The numeric variables of a MATLAB file."""

import io
import math
import struct
import zlib
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError
from vlsi_sim.tables import limits
from vlsi_sim.tables.formats.arrays import blocks_of
from vlsi_sim.tables.formats.blocks import Block
from vlsi_sim.tables.messages import CUT
from vlsi_sim.tables.options import TableOptions

_HEADER, _COMPRESSED = 128, 15
_NUMERIC = ("double", "single", "int", "uint", "logical")


def matches(content: bytes) -> bool:
    return content.startswith((b"MATLAB 5.0 MAT-file", b"MATLAB 7.3 MAT-file"))


def read(content: bytes, options: TableOptions) -> list[Block]:
    return blocks_of(variables(content))


def variables(content: bytes) -> dict[str, NDArray[Any]]:
    try:
        found = dict(_hdf5(content) if content.startswith(b"MATLAB 7.3") else _level_5(content))
    except InputError:
        raise
    except Exception as error:  # SciPy reports damage by a dozen kinds of exception.
        raise InputError(f"cannot be opened: {error}. {CUT}") from None
    if not found:
        raise InputError("holds no numeric variables. Save a struct's fields with save -struct")
    return found


def _level_5(content: bytes) -> Iterator[tuple[str, NDArray[Any]]]:
    from scipy.io import loadmat, whosmat

    _check_elements(content)
    listed = [each for each in whosmat(io.BytesIO(content)) if each[2].startswith(_NUMERIC)]
    limits.check_values(sum(math.prod(shape) for _, shape, _ in listed))
    names = [name for name, _, _ in listed if not name.startswith("__")]
    loaded = loadmat(io.BytesIO(content), variable_names=names)
    return ((name, loaded[name]) for name in names if isinstance(loaded[name], np.ndarray))


def _check_elements(content: bytes) -> None:
    # Each variable is a type, a size and that many bytes, which may be compressed.
    at, unpacked = _HEADER, 0
    while at < len(content):
        kind, size = struct.unpack_from("<II" if content[126:128] == b"IM" else ">II", content, at)
        if (end := at + 8 + size) > len(content):
            raise InputError(f"the variable at byte {at:,} claims {size:,} bytes. {CUT}")
        if kind == _COMPRESSED:
            room = limits.MAX_BYTES + 1 - unpacked
            unpacked += len(zlib.decompressobj().decompress(content[at + 8 : end], room))
            limits.check_unpacked(unpacked)
        at = end


def _hdf5(content: bytes) -> Iterator[tuple[str, NDArray[Any]]]:
    """The variables of a version 7.3 file, which stores each array transposed."""
    import h5py  # type: ignore[import-untyped]

    total = 0
    with h5py.File(io.BytesIO(content)) as file:
        for name in file:
            item = file[name] if isinstance(file.get(name, getlink=True), h5py.HardLink) else None
            if not isinstance(item, h5py.Dataset) or item.external or item.is_virtual:
                continue
            kind = np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()
            if kind.startswith(_NUMERIC) and "MATLAB_empty" not in item.attrs:
                limits.check_values(total := total + item.size)
                values = item[()].T
                yield name, values["real"] + 1j * values["imag"] if values.dtype.names else values
