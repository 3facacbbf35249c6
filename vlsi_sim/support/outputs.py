"""Writes users' files: whole or not at all, and never over an input or another output.

Every output goes through `write_output`, and libraries write to memory first. A command protects
whatever it reads. In Python a study or a fit remembers its files, and its savers pass them on.
"""

import errno
import os
import secrets
import shutil
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import partial, wraps
from pathlib import Path
from typing import NamedTuple, ParamSpec, TypeVar

from vlsi_sim.errors import InputError, ResourceError

_BAD_NAME = (errno.ENOENT, errno.ENOTDIR, errno.EISDIR, errno.ENAMETOOLONG, errno.ELOOP)
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)

Arguments = ParamSpec("Arguments")
Made = TypeVar("Made")


class _Files(NamedTuple):
    inputs: set[Path]
    outputs: dict[Path, str]
    """What each is to hold."""


_command: ContextVar[_Files | None] = ContextVar("files", default=None)


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """A context in which a file that is read cannot be an output, whichever is named first."""
    token = _command.set(_command.get() or _Files(set(), {}))
    try:
        yield
    finally:
        _command.reset(token)


def note_input(path: str | Path) -> None:
    """Note a file as an input, so that no output replaces it. Every reader calls this."""
    if files := _command.get():
        files.inputs.add(Path(path).absolute())
        for output in files.outputs:
            check_not_input(output, [Path(path)])


def remembering_inputs(function: Callable[Arguments, Made]) -> Callable[Arguments, Made]:
    """Runs a function `protecting_inputs`, so that what it makes can keep `inputs_so_far`."""

    @wraps(function)
    def protected(*arguments: Arguments.args, **keywords: Arguments.kwargs) -> Made:
        with protecting_inputs():
            return function(*arguments, **keywords)

    return protected


def inputs_so_far() -> frozenset[Path]:
    """The files read within `protecting_inputs`."""
    files = _command.get()
    return frozenset(files.inputs if files else ())


def is_file(path: str | Path) -> bool:
    """Whether a file is there. False for an impossible name, where `Path.is_file` raises."""
    return os.path.isfile(path)  # noqa: PTH113


def check_not_input(path: Path, inputs: Iterable[Path]) -> None:
    """Refuse an output that is an input, also through a link or another spelling."""
    if is_file(path) and any(is_file(each) and path.samefile(each) for each in inputs):
        raise InputError(f"{path}: is an input, and is never overwritten. Name another file")


def check_output(
    path: Path, force: bool = True, inputs: Iterable[Path] = (), holds: str = "result"
) -> None:
    """Refuse a path that may not be written. Called before the work, so a slip costs no run."""
    _check_writable(path, force, inputs)
    if files := _command.get():
        other = files.outputs.setdefault(Path(os.path.realpath(path)), holds)
        if other != holds:
            problem = f"cannot hold both the {other} and the {holds}"
            raise InputError(f"{path}: {problem}. Name two files")


def _check_writable(path: Path, force: bool, inputs: Iterable[Path]) -> None:
    with writing(path):
        if not path.parent.is_dir():
            raise InputError(f"{path}: cannot be written: there is no folder {path.parent}")
        if path.is_dir():
            raise InputError(f"{path}: cannot be written: it is a folder")
        check_not_input(path, [*inputs, *inputs_so_far()])
        if path.exists() and not force:
            problem = "exists already. Name another file, or add --force (in Python, force=True)"
            raise InputError(f"{path}: {problem}")
        if not os.access(path if path.exists() else path.parent, os.W_OK):
            raise OSError(errno.EACCES, os.strerror(errno.EACCES))


def write_output(
    path: str | Path,
    content: str | bytes | memoryview,
    force: bool = True,
    inputs: Iterable[Path] = (),
) -> None:
    """Put text (as UTF-8) or bytes at the path. Any failure leaves an old file as it was."""
    path = Path(path)
    _check_writable(path, force, inputs)
    # A file's name, quoted in the text, may hold bytes that are not text.
    data = content.encode(errors="replace") if isinstance(content, str) else content
    with writing(path):
        if path.exists() and not path.is_file():  # A pipe or a device cannot be replaced.
            path.write_bytes(data)
            return
        target = path.resolve()
        draft = target.with_name(f".{secrets.token_hex(6)}.draft")
        # The old file may be private, so its draft is too.
        opener = partial(os.open, mode=0o600 if target.exists() else 0o666)
        try:
            with open(draft, "xb", opener=opener) as file:
                file.write(data)
                file.flush()
                os.fsync(file.fileno())
            if target.exists():
                shutil.copymode(target, draft)
            draft.replace(target)
        finally:
            draft.unlink(missing_ok=True)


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
