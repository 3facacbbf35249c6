"""Keeps a compiled function on disk, so that no fault of the cache costs more than a compilation.

Numba hands its files to LLVM unchecked, and LLVM aborts on damaged machine code.
"""

import hashlib
import logging
import pickle
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache
from numba.core.serialize import dumps

from vlsi_sim.errors import InputError
from vlsi_sim.support.outputs import write_output

_log = logging.getLogger("vlsi_sim")


def compile_cached(dispatcher: Any, signature: object, sources: str = "") -> None:
    """Compile a Numba function for this one signature, or load it from the cache.

    `sources` is a digest of all that it calls, since Numba would miss an edit in another file.
    """
    try:
        dispatcher._cache = _CheckedCache(dispatcher.py_func, sources)
    except (RuntimeError, OSError):
        _say_uncached("no folder for it can be written")
    dispatcher.compile(signature)
    dispatcher.disable_compile()


class _CheckedCache(FunctionCache):  # type: ignore[misc]
    """Numba's cache, in the folder that it chooses, with checksums."""

    def __init__(self, function: Any, sources: str) -> None:
        super().__init__(function)
        stamp = (numba.__version__, self._impl.locator.get_source_stamp())
        name = f"{self._impl.filename_base}.{sources}"
        self._cache_file = _CheckedFiles(Path(self.cache_path), name, stamp)

    def save_overload(self, signature: Any, compiled: Any) -> None:
        try:
            super().save_overload(signature, compiled)
        except (InputError, OSError) as error:
            reason = getattr(error.__context__ or error, "strerror", None) or "cannot be written"
            _say_uncached(f"{self.cache_path}: {reason}")


class _CheckedFiles:
    """One file for each key, after a checksum that a stale or a damaged file fails."""

    def __init__(self, folder: Path, name: str, stamp: object) -> None:
        self._folder, self._name, self._stamp = folder, name, repr(stamp).encode()

    def load(self, key: object) -> Any:
        with suppress(OSError):
            checksum, _, content = self._path(key).read_bytes().partition(b"\n")
            if checksum == self._checksum(content):
                return pickle.loads(content)
        return None

    def save(self, key: object, data: object) -> None:
        content = dumps(data)
        write_output(self._path(key), self._checksum(content) + b"\n" + content)

    def _path(self, key: object) -> Path:
        digest = hashlib.sha256(repr(key).encode()).hexdigest()
        return self._folder / f"{self._name}.{digest[:16]}.nbc"

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self._stamp + content).hexdigest().encode()


@cache  # Once, and not for each part.
def _say_uncached(reason: str) -> None:
    _log.warning(
        "The compiled engine cannot be kept (%s), so every run compiles it again. "
        "Set NUMBA_CACHE_DIR to a folder that can be written",
        reason,
    )
