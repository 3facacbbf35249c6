"""Writes and reads netCDF files, which are checked before HDF5 sees them.

On a damaged file HDF5 may crash or never return. So a file ends in a seal, the digest of all that
comes before it. The seal lies past the end that the file's header states, where no reader looks.
Both ways go through memory, since HDF5 needs locks that some file systems lack.
"""

import hashlib
import io
import re
import struct
from pathlib import Path
from typing import TYPE_CHECKING, Any

from vlsi_sim.support.outputs import write_output

if TYPE_CHECKING:
    import xarray as xr

# From the HDF5 file format specification, for addresses of 8 bytes.
_SIGNATURE = b"\x89HDF\r\n\x1a\n"
_END_FIELD = {0: 40, 1: 44, 2: 28, 3: 28}
"""Where each version of the superblock has the address of the file's end."""
_HEAP = re.compile(b"GCOL\x01\0\0\0")
_HEADER_BYTES = 16
"""Of a global heap, and of each object in it."""


def write_netcdf(path: str | Path, data: "xr.Dataset", encoding: Any = None) -> None:
    file = io.BytesIO()
    data.to_netcdf(file, engine="h5netcdf", encoding=encoding)
    file.seek(0, io.SEEK_END)
    file.write(_seal(file.getvalue()))  # Unlike `bytes`, `getvalue` makes no copy.
    write_output(path, file.getvalue())


def read_netcdf(path: Path) -> "xr.Dataset":
    """What a file holds. One that is damaged raises a `ValueError`, or whatever HDF5 raises."""
    import xarray as xr

    content = path.read_bytes()
    end = _stated_end(content)
    if end == len(content):  # No seal: it is older, or another program saved it again.
        _check_heaps(content)
    elif content[end:] != _seal(content[:end]):
        raise ValueError("the seal does not match")
    return xr.load_dataset(io.BytesIO(content), engine="h5netcdf")


def _seal(content: bytes) -> bytes:
    return f"\nvlsi-sim sha256 {hashlib.sha256(content).hexdigest()}\n".encode()


def _stated_end(content: bytes) -> int:
    if not content.startswith(_SIGNATURE):
        raise ValueError("not an HDF5 file")
    version = content[len(_SIGNATURE)]
    return int(struct.unpack_from("<Q", content, _END_FIELD[version])[0])


def _check_heaps(content: bytes) -> None:
    """Refuse a heap of texts that its objects do not fill, since HDF5 would walk it for ever."""
    for heap in _HEAP.finditer(content):
        (size,) = struct.unpack_from("<Q", content, heap.end())
        place, end = heap.start() + _HEADER_BYTES, heap.start() + size
        while place + _HEADER_BYTES <= end:
            index, length = struct.unpack_from("<H6xQ", content, place)
            is_free_space = index == 0
            place += length if is_free_space else _HEADER_BYTES + length + -length % 8
            if place > end or (is_free_space and place != end):
                raise ValueError("a heap is broken")
