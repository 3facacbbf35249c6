"""Where tasks run: this process's threads, a caller's executor, or a Dask cluster."""

import math
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import AbstractContextManager, contextmanager, nullcontext
from typing import NamedTuple

from vlsi_sim.errors import InputError, ResourceError, brief
from vlsi_sim.support.cluster import Watch

CONNECT_SECONDS = 10
FEWEST_IN_FLIGHT = 16
"""For an executor that does not tell its size, or may yet grow."""


class Workers(NamedTuple):
    executor: Executor
    slots: int
    """The threads here, or elsewhere the jobs that may be under way at once."""
    threads_per_job: int | None = None
    """None for this process's threads, which are shared out by the size of each task."""
    watch: Callable[[], None] = lambda: None
    """Called often while jobs are awaited. It raises if they will never be done."""


def check_choice(executor: object, scheduler: object) -> None:
    if executor is not None and scheduler is not None:
        raise InputError("give either an executor or a scheduler, not both")
    if scheduler is not None and not (isinstance(scheduler, str) and scheduler.strip()):
        example = "as in tcp://127.0.0.1:8786"
        raise InputError(f"scheduler = {brief(scheduler)}: must be an address, {example}")
    if executor is not None and not isinstance(executor, Executor):
        problem = "must be a concurrent.futures.Executor. For Dask, pass client.get_executor()"
        raise InputError(f"executor = {brief(executor)}: {problem}")


def workers_for(
    threads: int, executor: Executor | None, scheduler: str | None
) -> AbstractContextManager[Workers]:
    """The workers to use: threads, an executor or a cluster.

    `threads` are all that there are here, and elsewhere those of one job.
    """
    if scheduler is not None:
        return _cluster(scheduler, threads)
    if executor is None:
        return _threads(threads)
    size = getattr(executor, "_max_workers", None) or 4 * FEWEST_IN_FLIGHT
    return nullcontext(Workers(executor, math.ceil(1.5 * size), threads))


@contextmanager
def _threads(count: int) -> Iterator[Workers]:
    pool = ThreadPoolExecutor(count, "tasks")
    try:
        yield Workers(pool, count)
    finally:
        # Ctrl-C must not wait for a trial run or a solver to notice it.
        pool.shutdown(wait=False, cancel_futures=True)


@contextmanager
def _cluster(address: str, threads: int) -> Iterator[Workers]:
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        advice = "Install it with: pip install 'dask[distributed]'"
        raise InputError(f"scheduler = {brief(address)}: needs Dask. {advice}") from None
    try:
        client = Client(address, timeout=CONNECT_SECONDS, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, RuntimeError) as error:
        kind = InputError if isinstance(error, ValueError) else ResourceError
        raise kind(f"scheduler = {brief(address)}: cannot be reached: {error}") from None
    with client:
        watch = Watch(client, address)
        size = sum(client.nthreads().values())  # type: ignore[no-untyped-call]
        executor = client.get_executor(pure=False)  # type: ignore[no-untyped-call]
        try:
            yield Workers(executor, max(2 * size, FEWEST_IN_FLIGHT), threads, watch)
        except KilledWorker:
            problem = "a task killed several workers in turn. They may need more memory"
            raise ResourceError(f"scheduler = {brief(address)}: {problem}") from None
