"""Writes users' files: whole or not at all, and never over one that the command read.

Every output goes through `write_output`. Libraries write to memory first, since HDF5 crashes
on a full disk and needs locks that some file systems lack.
"""

import errno
import os
import secrets
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import Any, NamedTuple

from vlsi_sim.errors import InputError, ResourceError

_BAD_NAME = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


class _Files(NamedTuple):
    inputs: set[Path]
    outputs: set[Path]


_command: ContextVar[_Files | None] = ContextVar("files", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """A context in which a file that is read cannot be an output, whichever is named first."""
    token = _command.set(_command.get() or _Files(set(), set()))
    try:
        yield
    finally:
        _command.reset(token)


def note_input(path: str | Path) -> None:
    """Note a file as an input, so that no output replaces it. Every reader calls this."""
    if files := _command.get():
        files.inputs.add(Path(path))
        for output in files.outputs:
            check_not_input(output, [Path(path)])


def is_file(path: str | Path) -> bool:
    """Whether a file is there. False for an impossible name, where `Path.is_file` raises."""
    return os.path.isfile(path)  # noqa: PTH113


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, also through a link or another spelling."""
    if is_file(path) and any(is_file(each) and path.samefile(each) for each in inputs):
        raise InputError(f"{path}: is an input, and is never overwritten. Name another file")


def check_output(path: Path, force: bool = True) -> None:
    """Refuse a path that may not be written. Called before the work, so a slip costs no run."""
    with writing(path):
        if not path.parent.is_dir():
            raise InputError(f"{path}: cannot be written: there is no folder {path.parent}")
        if path.is_dir():
            raise InputError(f"{path}: cannot be written: it is a folder")
        if files := _command.get():
            files.outputs.add(path)
            check_not_input(path, files.inputs)
        if path.exists() and not force:
            problem = "exists already. Name another file, or add --force (in Python, force=True)"
            raise InputError(f"{path}: {problem}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def write_output(path: str | Path, content: str | bytes | memoryview, force: bool = True) -> None:
    """Put text (as UTF-8) or bytes at the path. Any failure leaves an old file as it was."""
    path = Path(path)
    check_output(path, force)
    # A file's name, quoted in the text, may hold bytes that are not text.
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with writing(path):
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}.draft")
        try:
            with draft.open("xb") as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


def write_netcdf(path: str | Path, data: Any, force: bool = True, encoding: Any = None) -> None:
    """`write_output` for an xarray Dataset."""
    write_output(path, data.to_netcdf(engine="h5netcdf", encoding=encoding), force)


@contextmanager
def writing(path: str | Path) -> Iterator[None]:
    """A context that words the system's refusals plainly. To write a file, use `write_output`."""
    try:
        yield
    except OSError as error:
        problem = f"{path}: cannot be written: {error.strerror or error}"
        if error.errno in _BAD_NAME:
            raise InputError(problem) from None
        remedy = "Free some space" if error.errno in _NO_ROOM else "Check the folder's permissions"
        raise ResourceError(f"{problem}. {remedy}, or name a file elsewhere") from None
