"""Reads users' files within their limits: TOML and JSON documents, and NPZ archives."""

import json
import time
import tomllib
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import lru_cache
from pathlib import Path
from typing import Any, TypeVar, cast

from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray

from vlsi_sim.errors import InputError
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.outputs import note_input

MOST_DOCUMENT_BYTES = 250_000_000
MAX_UNPACKED_BYTES = 1_000_000_000
CLOCK_TICK_NS = 2 * 10**9
"""The coarsest time stamp that a file system keeps."""

Content = TypeVar("Content")


def is_json(path: Path) -> bool:
    return path.suffix.lower() == ".json"


def read_bytes(path: str | Path, most: int) -> bytes:
    """An input file's content, which may be at most so many bytes."""
    note_input(path)
    try:
        with Path(path).open("rb") as file:
            content = file.read(most + 1)
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror}") from None
    if len(content) > most:
        raise InputError(f"{path}: is larger than the limit of {most // 10**6} MB")
    return content


def read_document(path: Path) -> dict[str, Any]:
    """The tables of a JSON file, or of a TOML file under any other suffix."""
    content = read_bytes(path, MOST_DOCUMENT_BYTES)
    try:
        text = content.decode("utf-8-sig")
        tables = json.loads(text) if is_json(path) else tomllib.loads(text)
    except UnicodeDecodeError:
        raise InputError(f"{path}: is not UTF-8 text. Save it again as UTF-8") from None
    except (ValueError, RecursionError) as error:
        language = "JSON" if is_json(path) else "TOML"
        raise InputError(f"{path}: is not valid {language}: {error}") from None
    if not isinstance(tables, dict):
        raise InputError(f"{path}: must hold one object, not a {type(tables).__name__}")
    return tables


@contextmanager
def npz_archive(path: Path, if_unsound: str, if_large: str) -> Iterator[NpzFile[Any]]:
    """An open NPZ file, which is never unpickled. The two texts are advice that ends a refusal."""
    try:
        with path.open("rb") as file, NpzFile(file, allow_pickle=False) as archive:
            if (size := unpacked_size(archive)) > MAX_UNPACKED_BYTES:
                limit = f"{MAX_UNPACKED_BYTES // 10**6:,} MB"
                raise InputError(f"{path}: unpacks to more than the limit of {limit}")
            require_memory(size, f"{path}: its data", if_large)
            yield archive
    # `zipfile` takes a damaged header for encryption or an unknown method: a RuntimeError.
    except (zipfile.BadZipFile, zlib.error, RuntimeError, UnicodeDecodeError):
        raise InputError(f"{path}: is not a sound NPZ file. {if_unsound}") from None


def unpacked_size(archive: NpzFile[Any]) -> int:
    assert archive.zip is not None
    return sum(member.file_size for member in archive.zip.infolist())


def npz_member(archive: NpzFile[Any], name: str, path: Path, advice: str) -> NDArray[Any]:
    try:
        return archive[name]
    except (ValueError, EOFError, MemoryError):
        problem = "is damaged or holds Python objects, which are never unpickled"
        raise InputError(f"{path}: '{name}' {problem}. {advice}") from None


def current_content(path: Path, read: Callable[[Path], Content]) -> Content:
    """What `read` makes of the file as it is now. It is parsed again only if it changed."""
    note_input(path)
    try:
        status = path.stat()
        # A file this fresh could change again and keep its time stamp.
        if time.time_ns() - status.st_mtime_ns < CLOCK_TICK_NS:
            return read(path)
        stamp = (status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns)
        return cast(Content, _read_once(path, read, stamp))
    except OSError as error:
        raise InputError(f"{path}: cannot be read: {error.strerror or error}") from None


@lru_cache(maxsize=4)
def _read_once(path: Path, read: Callable[[Path], Any], stamp: tuple[int, ...]) -> Any:
    return read(path)
