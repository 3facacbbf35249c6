"""The file that keeps a sweep's points as they arrive, and the lock that keeps out a second sweep.

After a heading, each line is a checksum and one point. A line that a crash tore is passed over.
"""

import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import filelock

from vlsi_sim.analysis.sweeping.figures import Record
from vlsi_sim.analysis.sweeping.origin import Origin
from vlsi_sim.errors import InputError

_TITLE = "unfinished vlsi-sim sweep "


class Journal:
    """The points so far of one sweep. At first the file may hold those of another."""

    def __init__(self, out: Path, origin: Origin) -> None:
        self.path, self._out, self._origin = journal_path(out), out, origin
        self._heading = f"{_TITLE}{' '.join(origin)}\n".encode()
        self.found: Origin | None = None
        """Where the file's points are from, or None if it has none."""
        with suppress(FileNotFoundError), self.path.open("rb") as file:
            line = file.readline(2 * len(self._heading))
            if line.endswith(b"\n") or not self._heading.startswith(line):  # Else it is torn.
                words = line.decode(errors="replace").removeprefix(_TITLE).strip()
                self.found = Origin(*words.split(" ", 2))

    @property
    def is_own(self) -> bool:
        return self.found is not None and self._origin.is_same_work(self.found)

    def records(self) -> Iterator[tuple[int, Record]]:
        if not self.is_own:
            return
        with self.path.open("rb") as file:
            for line in file:
                checksum, _, text = line.rstrip(b"\n").partition(b" ")
                if text and checksum == _checksum(text):
                    index, *record = json.loads(text)
                    yield index, record

    def append(self, batch: Iterable[tuple[int, Record]]) -> None:
        if not self.is_own:
            self.path.write_bytes(self._heading)
            with suppress(FileNotFoundError):  # The file that it will replace may be private.
                self.path.chmod(self._out.stat().st_mode)
            self.found = self._origin
        texts = [json.dumps([index, *record]).encode() for index, record in batch]
        with self.path.open("ab") as file:
            # The line break comes first, so that a record never joins a torn one.
            file.write(b"".join(b"\n%b %b" % (_checksum(text), text) for text in texts))

    def discard(self) -> None:
        if self.is_own:
            self.path.unlink(missing_ok=True)


def journal_path(out: Path) -> Path:
    return Path(f"{out}.partial")


@contextmanager
def locked(out: Path) -> Iterator[None]:
    """Refuses a second sweep to `out`. The lock ends with its process, even by `kill -9`."""
    path = out.with_name(f".{out.name}.lock")
    lock = filelock.FileLock(path, blocking=False, fallback_to_soft=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        problem = "another sweep is writing it now. Wait, or name another file"
        raise InputError(f"{out}: {problem}") from None
    except OSError:
        pass  # A file system without locks, as some clusters have.
    try:
        yield
    finally:
        with suppress(OSError):  # Windows removes it on release instead.
            path.unlink()
        lock.release()


def _checksum(text: bytes) -> bytes:
    return b"%08x" % zlib.crc32(text)
