"""The file that keeps a sweep's points as they arrive, and locks out a second sweep.

After a heading, each line is a checksum and one point. A line that a crash tore is passed over.
"""

import errno
import json
import os
import sys
import threading
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from vlsi_sim.analysis.sweeping.figures import Record
from vlsi_sim.errors import InputError

_held: set[Path] = set()
"""The system's lock keeps out other processes only. It is of the kind that a forked worker does
not inherit, so that it ends with the sweep's own process."""
_guard = threading.Lock()


class Journal:
    """Open and locked."""

    def __init__(self, path: Path, file: BinaryIO, identity: str) -> None:
        self.path, self._file = path, file
        self._heading = f"unfinished vlsi-sim sweep {identity}\n".encode()
        file.seek(0)
        self._start = file.read(len(self._heading))
        self.is_spent = not self._start
        """Whether the file holds nothing worth keeping, and goes when it is closed."""

    @property
    def is_foreign(self) -> bool:
        return not self._heading.startswith(self._start)

    def records(self) -> Iterator[tuple[int, Record]]:
        if self._start != self._heading:
            return
        self._file.seek(len(self._heading))
        for line in self._file:
            checksum, _, text = line.rstrip(b"\n").partition(b" ")
            if text and checksum == _checksum(text):
                index, *record = json.loads(text)
                yield index, record

    def append(self, batch: Iterable[tuple[int, Record]]) -> None:
        if self._start != self._heading:
            self._file.truncate(0)
            self._file.write(self._heading)
            self._start = self._heading
        texts = [json.dumps([index, *record]).encode() for index, record in batch]
        # The line break comes first, so that a record never joins a torn one.
        self._file.write(b"".join(b"\n%b %b" % (_checksum(text), text) for text in texts))
        self._file.flush()
        self.is_spent = False


@contextmanager
def journal_of(out: Path, identity: str) -> Iterator[Journal]:
    path = out.with_name(f"{out.name}.partial")
    busy = InputError(f"{out}: another sweep is writing it now. Wait, or name another file")
    with _guard:
        if (resolved := path.resolve()) in _held:
            raise busy
        _held.add(resolved)
    journal = None
    try:
        with path.open("a+b") as file:
            if not _lock(file, path):
                raise busy
            journal = Journal(path, file, identity)
            try:
                yield journal
            finally:
                if journal.is_spent and sys.platform != "win32":
                    path.unlink(missing_ok=True)  # While it is still locked.
    finally:
        _held.discard(resolved)
        if journal and journal.is_spent and sys.platform == "win32":
            path.unlink(missing_ok=True)


def _lock(file: BinaryIO, path: Path) -> bool:
    file.seek(0)
    try:
        if sys.platform == "win32":
            import msvcrt

            msvcrt.locking(file.fileno(), msvcrt.LK_NBLCK, 1)
        else:
            os.lockf(file.fileno(), os.F_TLOCK, 0)
    except OSError as error:
        # Any other error is a file system without locks, as some clusters have.
        return error.errno not in (errno.EACCES, errno.EAGAIN)
    # The sweep that held the lock may have finished, and removed the file, since it was opened.
    return path.exists() and os.path.samestat(os.fstat(file.fileno()), path.stat())


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)
