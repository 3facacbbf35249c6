"""A large array as a small table that JSON can hold, without loss."""

import base64
import math
import zlib
from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.support.memory import require_memory

MOST_LISTED = 10_000
_TYPES = ("|u1", "<i2", "<f4", "<f8")


def packed(array: NDArray[Any]) -> Any:
    """An array for JSON: nested lists if it is small, or else its bytes by zlib and base64."""
    if array.size <= MOST_LISTED or array.dtype.kind != "f":
        return array.tolist()
    with np.errstate(invalid="ignore", over="ignore"):
        exact = (kind for kind in _TYPES[:-1] if np.array_equal(array.astype(kind), array))
        kind = next(exact, _TYPES[-1])
    content = zlib.compress(np.ascontiguousarray(array, kind).data, 1)
    return {"shape": list(array.shape), "type": kind, "zlib": base64.b64encode(content).decode()}


def unpacked(given: Any) -> Any:
    """The array that `packed` made this table from. Anything else is returned as it is."""
    if not isinstance(given, Mapping) or "zlib" not in given:
        return given
    try:
        kind, count = np.dtype(_TYPES[_TYPES.index(given["type"])]), math.prod(given["shape"])
        size = max(count * kind.itemsize, 1)
    except (LookupError, TypeError, ValueError):
        raise ValueError("is a packed array without its `shape` and `type`") from None
    require_memory(size + 8 * count, "A packed array", "Use fewer patterns")
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(given["zlib"]), size)
        return np.frombuffer(content, kind).reshape(given["shape"])
    except (zlib.error, TypeError, ValueError):
        raise ValueError("is a packed array that was damaged") from None
