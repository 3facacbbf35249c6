"""Checks that a Dask cluster can do the work, since Dask itself would wait in silence."""

import logging
import time
from typing import Any, NoReturn

from vlsi_sim.errors import ResourceError, brief
from vlsi_sim.version import build

LOOK_SECONDS = 1.0
PATIENCE_SECONDS = 30.0
"""How long a cluster may be without workers."""

# An expression needs only Python itself to arrive, so a machine without this package can say so.
_BUILD = "__import__('vlsi_sim').version.build()"
_REMEDY = "Install the same Python, Dask and build of vlsi-sim on every machine"
_log = logging.getLogger("vlsi_sim")


class Watch:
    """A check of the scheduler and its workers. Each call checks those that have joined since."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._checked: set[str] = set()
        self._looked = -LOOK_SECONDS
        self._empty_since: float | None = None
        try:
            answer = client.run_on_scheduler(eval, _BUILD, {})
        except Exception as error:
            answer = error
        self._check("the scheduler", answer)
        self()

    def __call__(self) -> None:
        if (now := time.monotonic()) < self._looked + LOOK_SECONDS:
            return
        self._looked = now
        try:
            present = set(self._client.nthreads())
            new = sorted(present - self._checked)
            answers = (
                self._client.run(eval, _BUILD, {}, workers=new, on_error="return") if new else {}
            )
        except OSError as error:
            self._refuse(f"was lost ({error}). Start it again")
        for worker, answer in answers.items():
            if not isinstance(answer, OSError):  # A worker that has just left is no fault.
                self._check(f"worker {worker}", answer)
                self._checked.add(worker)
        self._wait_for_workers(bool(present), now)

    def _wait_for_workers(self, has_some: bool, now: float) -> None:
        if has_some:
            self._empty_since = None
        elif self._empty_since is None:
            self._empty_since = now
            _log.warning("%s has no workers. Waiting %g s for one", self._address, PATIENCE_SECONDS)
        elif now > self._empty_since + PATIENCE_SECONDS:
            self._refuse(
                f"has no workers. Start one with `dask worker {self._address}`. To wait for a job "
                "queue, pass executor=client.get_executor() in Python"
            )

    def _check(self, machine: str, answer: object) -> None:
        if isinstance(answer, BaseException):
            cause = f"{type(answer).__name__}: {answer}".splitlines()[0]
            self._refuse(f"{machine} cannot run vlsi-sim ({cause}). {_REMEDY}")
        if answer != build():
            self._refuse(f"{machine} has vlsi-sim {answer}, but this is {build()}. {_REMEDY}")

    def _refuse(self, problem: str) -> NoReturn:
        raise ResourceError(f"scheduler = {brief(self._address)}: {problem}") from None
