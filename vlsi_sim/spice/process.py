"""ngspice as a child process that takes commands through a pipe.

It is never loaded as a library, where one bad parameter would take this program down with it.
"""

import os
import select
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from vlsi_sim.errors import ResourceError
from vlsi_sim.support.resources import POLL_SECONDS, AbandonedError, Answer, run_on_threads

MOST_QUOTED = 12
_END = b"end-of-answer"
_QUESTION = b"anyway? y/n"
"""Over an undefined parameter ngspice asks whether to go on, and would wait for ever."""
_CHUNK = 1 << 16
_GUARD = ("/bin/sh", "-c", 'read line; /bin/rm -rf -- "$1"; kill -KILL 0', "guard")
"""Clears up once its input closes, which happens however this program ends."""
_CHATTER = (
    *("Doing analysis", "No. of Data Rows", "Circuit:", "Note: No compat", "Checking parameters"),
    *("ERROR: (external)", "please check if X-server", "or ngspice is compiled", "Trying gmin"),
    *("Supplies reduced", "Note: One successful", "Warning: Further gmin", "Warning: P", "**"),
    "Numparam expansion errors",
)


def program() -> str:
    if os.name != "posix":
        raise ResourceError("ngspice can be driven on Linux and macOS. On Windows, use WSL")
    if (found := shutil.which("ngspice")) is None:
        raise ResourceError(
            "ngspice is not installed, or not on the PATH. Get it with `apt install ngspice` on "
            "Debian or Ubuntu, or with `conda install -c conda-forge ngspice`"
        )
    return str(Path(found).absolute())


def remarks(lines: Iterable[str]) -> list[str]:
    """What ngspice printed, without the lines that it always prints."""
    stripped = (line.strip() for line in lines)
    return list(dict.fromkeys(x for x in stripped if x and not x.startswith(_CHATTER)))


def quoted(lines: Iterable[str]) -> str:
    """ngspice's words, quoted for the end of a message."""
    said = [line[:200] for line in remarks(lines)]
    if len(said) > MOST_QUOTED:
        said = [*said[: MOST_QUOTED // 2], "…", *said[-MOST_QUOTED // 2 :]]
    return ". ngspice said:\n" + "\n".join(f"  {line}" for line in said) if said else ""


class EndedError(ResourceError):
    """ngspice stopped before it had answered."""

    def __init__(self, status: int, said: list[str]) -> None:
        how = f"was killed by signal {-status}" if status < 0 else f"ended with status {status}"
        super().__init__(f"ngspice {how}{quoted(said)}")
        self.status, self.said = status, said


class Ngspice:
    """One ngspice process in a temporary folder. `close` ends it and removes the folder."""

    def __init__(self, settings: Path, stop: threading.Event) -> None:
        """Start ngspice, with the `.spiceinit` at `settings` if there is one, as a kit may need."""
        command, self._stop = [program(), "-p"], stop
        environment = {name: value for name, value in os.environ.items() if name != "DISPLAY"}
        self._temporary = tempfile.TemporaryDirectory(prefix="vlsi-sim-")
        self.folder = Path(self._temporary.name)
        if settings.is_file():
            (self.folder / settings.name).symlink_to(settings)
            environment.pop("SPICE_USERINIT_DIR", None)  # Its settings would be read instead.
        guard = [*_GUARD, self._temporary.name]
        self._guard = subprocess.Popen(guard, stdin=subprocess.PIPE, process_group=0)
        try:
            self._process = subprocess.Popen(
                command,
                cwd=self.folder,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
                bufsize=0,
                process_group=self._guard.pid,
                env=environment | {"LC_ALL": "C", "TERM": "dumb"},
            )
        except OSError as error:
            self._guard.communicate()
            self._temporary.cleanup()
            raise ResourceError(f"{command[0]} cannot be started: {error.strerror}") from None
        assert self._process.stdin
        assert self._process.stdout
        self._input, self._output = self._process.stdin.fileno(), self._process.stdout.fileno()
        os.set_blocking(self._input, False)

    def ask(self, commands: Iterable[str], timeout: float) -> list[str]:
        """All that ngspice prints for these commands, since no status tells of a failure."""
        unsent = "\n".join([*commands, f"echo {_END.decode()}\n"]).encode()
        heard, deadline = bytearray(), time.monotonic() + timeout
        while not _has_ended(heard):
            if self._stop.is_set():
                raise AbandonedError
            if time.monotonic() > deadline:
                raise ResourceError(
                    f"ngspice gave no answer in {timeout:g} s, and was stopped. If the cell is "
                    f"just slow, raise cell.timeout{quoted(_lines(heard))}"
                )
            writers = [self._input] if unsent else []
            readable, writable, _ = select.select([self._output], writers, [], POLL_SECONDS)
            if writable:
                try:
                    unsent = unsent[os.write(self._input, unsent[:_CHUNK]) :]
                except BrokenPipeError:
                    unsent = b""  # Its last words are still to be read.
            chunk = os.read(self._output, _CHUNK) if readable else b""
            heard += chunk
            if chunk and _QUESTION in heard[-200:]:
                unsent += b"n\n"
            if not chunk and not writable:  # It is thinking, or gone.
                with suppress(subprocess.TimeoutExpired):
                    status = self._process.wait(POLL_SECONDS if readable else 0)
                    raise EndedError(status, _lines(heard))
        return _lines(heard)[:-1]

    def close(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._guard.pid, signal.SIGKILL)
        for process in (self._process, self._guard):
            with process:  # Closes its pipes, and waits for it.
                pass
        self._temporary.cleanup()


def _has_ended(heard: bytearray) -> bool:
    # Some builds echo each command, and show a prompt behind the answer.
    return b"\n" + _END + b"\n" in b"\n" + heard[-200:]


def _lines(heard: bytearray) -> list[str]:
    return heard.decode(errors="replace").splitlines()


def side_by_side(
    jobs: Sequence[Callable[[threading.Event], Answer]], threads: int, report: Callable[[int], None]
) -> list[Answer]:
    """The results of jobs that each drive an ngspice, and end once their event is set.

    A failure or Ctrl-C sets it. `report` is told now and then how many are done.
    """
    stop = threading.Event()
    return run_on_threads([partial(job, stop) for job in jobs], threads, report, stop.set)
