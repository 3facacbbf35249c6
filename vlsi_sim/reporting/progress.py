"""Progress on standard error."""

import sys
import time
from types import TracebackType
from typing import TYPE_CHECKING, Self

from vlsi_sim.errors import printable

if TYPE_CHECKING:
    from rich.progress import Progress, TaskID

PATIENCE_SECONDS = 0.4
"""Work that is quicker than this shows nothing."""
LINE_SECONDS = 15.0


class ProgressBar:
    """A display to pass as `progress`: bars on a terminal, and a few lines in a log."""

    def __init__(self) -> None:
        self._started: dict[str, float] = {}
        self._logged: dict[str, float] = {}
        self._bars: Progress | None = None
        self._tasks: dict[str, TaskID] = {}

    def __call__(self, activity: str, fraction: float | None) -> None:
        activity, now = printable(activity), time.monotonic()
        if fraction == 1:
            self._end(activity)
        elif now - self._started.setdefault(activity, now) < PATIENCE_SECONDS:
            return
        elif sys.stderr.isatty():
            self._draw(activity, fraction)
        elif activity not in self._logged or (
            fraction and now - self._logged[activity] > LINE_SECONDS
        ):
            self._logged[activity] = now
            print(f"{activity}: {fraction:.0%}" if fraction else activity, file=sys.stderr)

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type | None, error: BaseException | None, trace: TracebackType | None
    ) -> None:
        for activity in list(self._started):
            self._end(activity)

    def _draw(self, activity: str, fraction: float | None) -> None:
        from rich import progress
        from rich.console import Console

        if self._bars is None:
            columns = (
                progress.TextColumn("{task.description}", markup=False),
                *progress.Progress.get_default_columns()[1:],
            )
            self._bars = progress.Progress(*columns, console=Console(stderr=True), transient=True)
            self._bars.start()
        if activity not in self._tasks:
            self._tasks[activity] = self._bars.add_task(activity, total=None)
        if fraction is not None:
            self._bars.update(self._tasks[activity], total=1, completed=fraction)

    def _end(self, activity: str) -> None:
        self._started.pop(activity, None)
        if self._bars is not None and activity in self._tasks:
            self._bars.remove_task(self._tasks.pop(activity))
            if not self._tasks:
                self._bars.stop()
                self._bars = None
