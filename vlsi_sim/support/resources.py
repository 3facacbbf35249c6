"""What a question may use while it works: threads, and someone to tell of its progress."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from typing import NamedTuple, TypeVar

from vlsi_sim.errors import InputError
from vlsi_sim.support.progress import Progress, silent

Answer = TypeVar("Answer")

POLL_SECONDS = 0.1
TRAINING = "Training"


class Resources(NamedTuple):
    """A public function makes one from its arguments, and hands it to all that it calls."""

    threads: int | None = None
    """None for as many as there are cores and work to fill them."""
    progress: Progress = silent

    @property
    def most_threads(self) -> int:
        """All cores that the process may use, unless a number is given."""
        if self.threads is None:
            affinity = getattr(os, "sched_getaffinity", None)
            return len(affinity(0)) if affinity else os.cpu_count() or 1
        if self.threads < 1:
            raise InputError(f"threads = {self.threads}: must be 1 or more")
        return self.threads

    def stage(self, activity: str, index: int = 0, count: int = 1) -> "Resources":
        """Reports training as run `index` of the `count` that make up an activity.

        Anything else, such as compiling, keeps its name.
        """

        def report(name: str, fraction: float | None) -> None:
            if name != TRAINING or fraction is None:
                self.progress(name, fraction)
            else:
                self.progress(activity, (index + fraction) / count)

        return self._replace(progress=report)

    def quiet(self) -> "Resources":
        """The same threads, with no reports."""
        return self._replace(progress=silent)


def run_on_threads(
    calls: Sequence[Callable[[], Answer]],
    threads: int,
    report: Callable[[int], None],
    stop: Callable[[], None],
    patience: float | None = None,
) -> list[Answer]:
    """The calls' results, in order. `report` is told now and then how many are done.

    A failure or Ctrl-C calls `stop`, and waits for the calls under way: for `patience` seconds,
    or until they end.
    """
    pool, pending = ThreadPoolExecutor(threads), set[Future[Answer]]()
    try:
        futures = [pool.submit(call) for call in calls]
        pending = set(futures)
        while pending:
            done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
            for future in done:
                future.result()
            report(len(calls) - len(pending))
    except BaseException:
        stop()
        pool.shutdown(wait=patience is None, cancel_futures=True)
        wait([each for each in pending if not each.cancelled()], patience)
        raise
    pool.shutdown()
    return [future.result() for future in futures]
