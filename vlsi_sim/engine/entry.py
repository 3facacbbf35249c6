"""The one compiled entry point, which serves every study, and the loading of its parts."""

import ctypes
import gc
import hashlib
import logging
import threading
from collections.abc import Callable
from concurrent.futures import Future, wait
from functools import cache
from pathlib import Path
from typing import Any

from numba.core import config, event
from numba.core.compiler_lock import global_compiler_lock

from vlsi_sim.engine.caching import compile_cached
from vlsi_sim.engine.kernels.operations import TRAIN, Controls, operate
from vlsi_sim.engine.kernels.training import DieState, train
from vlsi_sim.engine.machine.apart import LOADER, PARTS, NotLoadedError
from vlsi_sim.engine.machine.blocks import Integers, Vector
from vlsi_sim.engine.machine.options import CHECKED, entry_point
from vlsi_sim.engine.machine.references import reader
from vlsi_sim.errors import InputError
from vlsi_sim.support.progress import Progress, silent

Engine = Callable[[int, Integers, Integers, Vector, Vector, Integers], None]
"""Takes an operation, the dies, its arguments, room for errors and accuracies, and `stop`.

An operation other than training has its values in the place of the errors.
"""

COMPILING = "Compiling the engine for this computer (only once; about 15 s)"
POLL_SECONDS = 0.1

_SIGNATURE = "(int64, int64[::1], int64[::1], float64[:, ::1], float64[:, ::1], int64[::1])"
_log = logging.getLogger("vlsi_sim")
_die_at, _controls_at = reader(DieState), reader(Controls)
_this_thread = threading.local()
_loading = threading.Lock()


def _run_dies(
    operation: int,
    dies: Integers,
    arguments: Integers,
    errors: Vector,
    accuracies: Vector,
    stop: Integers,
) -> None:
    for index in range(len(dies)):
        if operation == TRAIN:
            train(_die_at(dies[index]), arguments, errors[index], accuracies[index], stop)
        else:
            operate(_controls_at(dies[index]), operation, arguments[0], errors[index])


@cache
def source_digest() -> str:
    """A name that changes whenever a kernel does, and with the checked mode."""
    folders = (Path(__file__).parent / name for name in ("kernels", "machine"))
    kernels = sorted(path for folder in folders for path in folder.rglob("*.py"))
    digest = hashlib.sha256(b"".join(path.read_bytes() for path in kernels) + bytes([CHECKED]))
    return digest.hexdigest()[:16]


# A source that is edited while the program runs must not give its name to the old code.
source_digest()


def _compile(function: Callable[..., None], signature: object) -> Any:
    """The function with all its kernels, from the cache if it is there."""
    program = entry_point(function)
    with global_compiler_lock:
        collects = gc.isenabled()
        gc.disable()  # Numba makes millions of objects, and searching them costs a fifth.
        try:
            compile_cached(program, signature, source_digest())
        finally:
            if collects:
                gc.enable()
    return program


@cache
def _start_loading(function: Callable[..., None], signature: object) -> Future[Any]:
    """Load a program on a thread, because LLVM cannot be interrupted and the caller must be."""
    loaded: Future[Any] = Future()

    def load() -> None:
        try:
            loaded.set_result(_compile(function, signature))
        except BaseException as error:
            loaded.set_exception(error)

    threading.Thread(target=load, daemon=True).start()
    return loaded


def _loaded(function: Callable[..., None], signature: object, waiting: Callable[[], None]) -> Any:
    with _loading:
        loaded = _start_loading(function, signature)
    while wait([loaded], POLL_SECONDS).not_done:
        waiting()
    return loaded.result()


@ctypes.CFUNCTYPE(None, ctypes.c_void_p)  # type: ignore[untyped-decorator]
def _load_part(key: int) -> None:
    """What a kernel calls for a part that has no code yet. ctypes would swallow an exception."""
    try:
        part = PARTS[key]
        (compiled,) = _loaded(part.function, part.arguments, lambda: None).overloads.values()
        part.code.value = compiled.library.get_pointer_to_function(compiled.fndesc.mangled_name)
    except BaseException as error:
        _this_thread.failure = error


LOADER.value = ctypes.cast(_load_part, ctypes.c_void_p).value


class _Announcement(event.Listener):  # type: ignore[misc]
    """Tells of a compilation, once Numba has begun one."""

    def __init__(self, progress: Progress) -> None:
        self._progress, self._is_compiling, self._is_made = progress, False, False

    def on_start(self, started: Any) -> None:
        self._is_compiling = True

    def on_end(self, ended: Any) -> None:
        pass

    def make(self) -> None:
        if not self._is_compiling:
            return
        if self._progress is silent and not self._is_made:
            _log.warning(COMPILING)  # So long a wait needs a word even where no bar was asked for.
        self._progress(COMPILING, None)
        self._is_made = True

    def finish(self) -> None:
        if self._is_made:
            self._progress(COMPILING, 1.0)


def compiled_engine(progress: Progress = silent) -> Engine:
    """Load the engine, or compile it and say so."""
    if config.DISABLE_JIT:
        raise InputError(
            "NUMBA_DISABLE_JIT is set, but the engine runs only as compiled code. Unset it, or "
            "use `predict`, which needs no engine"
        )
    announcement = _Announcement(progress)
    with event.install_listener("numba:compile", announcement):
        program = _loaded(_run_dies, _SIGNATURE, announcement.make)
    announcement.finish()

    is_spoilt = False

    def engine(*arguments: Any) -> None:
        nonlocal is_spoilt
        if is_spoilt:
            raise InputError(
                "these dies were interrupted in the middle of a step, while a part of the engine "
                "was compiled. Fabricate them again"
            )
        try:
            program(*arguments)
        except NotLoadedError:
            is_spoilt = True
            # Only Ctrl-C can strike between ctypes and the loader, and so leave no exception.
            raise vars(_this_thread).pop("failure", KeyboardInterrupt) from None

    return engine
