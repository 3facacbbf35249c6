"""The one compiled entry point, which serves every study and is cached on disk."""

import hashlib
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import event

from vlsi_sim.engine.caching import compile_cached
from vlsi_sim.engine.kernels.operations import TRAIN, Controls, operate
from vlsi_sim.engine.kernels.training import DieState, train
from vlsi_sim.engine.machine.blocks import Integers, Vector
from vlsi_sim.engine.machine.options import CHECKED, entry_point
from vlsi_sim.engine.machine.references import reader
from vlsi_sim.support.progress import Progress, silent

Engine = Callable[[int, Integers, Integers, Vector, Vector, Integers], object]
"""Takes an operation, the dies, its arguments, room for errors and accuracies, and `stop`.

An operation other than training has its values in the place of the errors.
"""

COMPILING = "Compiling the engine for this computer (only once; about 30 s)"
POLL_SECONDS = 0.1

_SIGNATURE = "(int64, int64[::1], int64[::1], float64[:, ::1], float64[:, ::1], int64[::1])"
_log = logging.getLogger("vlsi_sim")
_die_at, _controls_at = reader(DieState), reader(Controls)


def source_digest() -> int:
    """A number that changes whenever a kernel does, and with the checked mode."""
    folders = (Path(__file__).parent / name for name in ("kernels", "machine"))
    kernels = sorted(path for folder in folders for path in folder.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in kernels) + bytes([CHECKED]))
    return int.from_bytes(digest.digest()[:7])


def _compile(digest: int) -> Engine:
    # Numba's cache would miss an edit to a callee in another file, but its key holds the closure.
    def run_dies(
        operation: int,
        dies: Integers,
        arguments: Integers,
        errors: Vector,
        accuracies: Vector,
        stop: Integers,
    ) -> int:
        for index in range(len(dies)):
            if operation == TRAIN:
                train(_die_at(dies[index]), arguments, errors[index], accuracies[index], stop)
            else:
                operate(_controls_at(dies[index]), operation, arguments[0], errors[index])
        return digest

    engine = entry_point(run_dies)
    compile_cached(engine, _SIGNATURE)
    return engine


class _CacheMiss(event.Listener):  # type: ignore[misc]
    seen = False

    def on_start(self, started: Any) -> None:
        self.seen = True

    def on_end(self, ended: Any) -> None:
        pass


@cache
def _start_loading() -> tuple[Future[Engine], _CacheMiss]:
    """Load the engine on a thread, because LLVM cannot be interrupted and the caller must be."""
    loaded: Future[Engine] = Future()
    miss = _CacheMiss()

    def load() -> None:
        try:
            with event.install_listener("numba:compile", miss):
                loaded.set_result(_compile(source_digest()))
        except BaseException as error:
            loaded.set_exception(error)

    threading.Thread(target=load, daemon=True).start()
    return loaded, miss


def compiled_engine(progress: Progress = silent) -> Engine:
    """Load the engine, or compile it and say so."""
    loaded, miss = _start_loading()
    announced = False
    while wait([loaded], POLL_SECONDS).not_done:
        if miss.seen:
            if progress is silent and not announced:
                _log.warning(
                    COMPILING
                )  # So long a wait needs a word even where no bar was asked for.
            progress(COMPILING, None)
            announced = True
    if announced:
        progress(COMPILING, 1.0)
    return loaded.result()
