"""A sweep's claim on its output file: what may be resumed, reused, set aside or replaced."""

import json
import logging
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import count
from pathlib import Path

from vlsi_sim.analysis.sweeping import files
from vlsi_sim.analysis.sweeping.figures import Record
from vlsi_sim.analysis.sweeping.grid import SweepGrid
from vlsi_sim.analysis.sweeping.journal import Journal, journal_path, locked
from vlsi_sim.analysis.sweeping.origin import Origin
from vlsi_sim.analysis.sweeping.result import SweepResult
from vlsi_sim.errors import InputError
from vlsi_sim.study.editing import document
from vlsi_sim.support.outputs import writing

REMEDY = "Name another file, or add --force (force=True) to replace it"
DIFFERENT = "a different study, data set or mode"
_log = logging.getLogger("vlsi_sim")


class Output:
    """A sweep's file. Nothing there is touched until the whole sweep can take its place."""

    journal: Journal

    def __init__(self, path: Path, force: bool, inputs: Iterable[Path]) -> None:
        files.check_path(path, inputs)
        self.path, self._force = path, force
        self._origin = Origin()
        self._superseded: set[Path] = set()
        """Which of the file and its journal hold this study from another build."""

    @contextmanager
    def claimed(self, grid: SweepGrid) -> Iterator[None]:
        if "curves" in grid.records:
            files.check_holds_curves(self.path)
        self._origin = Origin.of(grid.identity(), document(grid.study), grid.theory_only)
        with locked(self.path):
            self._open_journal()
            yield

    def finished(self) -> SweepResult | None:
        """This very sweep, if the file holds it already. Any other study there is refused."""
        if self._force or not self.path.exists():
            return None
        try:
            result = files.read(self.path)
        except InputError as error:
            raise InputError(f"{error}. It is left as it is. {REMEDY}") from None
        study = json.loads(result.attrs["study_as_written"])
        found = Origin.of(result.attrs["identity"], study, result.theory_only)
        if self._origin.supersedes(found):
            self._superseded.add(self.path)
            return None
        if not self._origin.is_same_work(found):
            raise InputError(f"{self.path}: holds the sweep of {DIFFERENT}. {REMEDY}")
        self.journal.discard()
        return result

    def keep(self, batch: Iterable[tuple[int, Record]]) -> None:
        if self.journal.path in self._superseded:
            self._set_aside(self.journal.path, journal_path(self._free_name()))
        with writing(self.journal.path):
            self.journal.append(batch)

    def finish(self, result: SweepResult) -> None:
        if self.path in self._superseded and self.path.exists():
            self._set_aside(self.path, self._free_name())
        if self.path.exists() and not self._force:
            raise InputError(f"{self.path}: appeared while the sweep ran. {REMEDY}")
        files.write(result, self.path)
        result.encoding["source"] = str(self.path)
        self.journal.discard()

    def _open_journal(self) -> None:
        with writing(self.path):
            self.journal = Journal(self.path, self._origin)
        if self.journal.found is None or self.journal.is_own or self._force:
            return
        if not self._origin.supersedes(self.journal.found):
            problem = f"holds the unfinished sweep of {DIFFERENT}"
            raise InputError(f"{self.journal.path}: {problem}. {REMEDY}")
        self._superseded.add(self.journal.path)

    def _free_name(self) -> Path:
        names = (self.path.with_stem(f"{self.path.stem}.old{number}") for number in count(1))
        return next(name for name in names if not (name.exists() or journal_path(name).exists()))

    def _set_aside(self, path: Path, kept: Path) -> None:
        with writing(kept):
            path.rename(kept)
        self._superseded.remove(path)
        _log.warning(
            "%s was from another build of vlsi-sim, so its points are computed again. "
            "The old file is kept as %s",
            path,
            kept,
        )
