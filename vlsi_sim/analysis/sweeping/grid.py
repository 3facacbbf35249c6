"""The study at each point of a sweep, all checked before any is computed."""

import hashlib
import json
import re
from collections import Counter, OrderedDict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.analysis.concerns import concerns
from vlsi_sim.devices import Chip
from vlsi_sim.devices.component import ABSENT, as_table
from vlsi_sim.errors import InputError, brief
from vlsi_sim.progress import Progress
from vlsi_sim.study import Study
from vlsi_sim.version import __version__

CHIPS_KEPT = 256
CHECKING = "Checking the points"
_NUMBER = re.compile(r"(?<![\w.])\d[\d.,]*(e[-+]?\d+)?")

Position = tuple[int, ...]


class Grid:
    """Builds each point's study when asked, so that memory does not grow with their number."""

    def __init__(self, study: Study, theory_only: bool) -> None:
        sweep = study.sweep
        if not sweep.size:
            example = '"learner.sigma" = [0.001, 0.01, 0.1]'
            raise InputError(f"sweep: nothing to vary. Add a [sweep] table, such as {example}")
        self.study, self.theory_only = study, theory_only
        self.shape, self.size = sweep.shape, sweep.size
        self.warnings: tuple[str, ...] = ()
        self.data: dict[Path, Any] = {}
        """What each data file held when the sweep began."""
        self._plain = study.replace({"sweep": {}})
        self._options = [
            *([[dict(corner.changes) for corner in sweep.corners]] if sweep.corners else []),
            *([{axis.path: value} for value in axis.values] for axis in sweep.axes),
        ]
        self._sets_chip = [
            any(_is_in_chip(path) for changes in options for path in changes)
            for options in self._options
        ]
        self._chips: OrderedDict[Position, Chip] = OrderedDict()
        self._inherited: dict[Position, bytes] = {}
        self._contents = hashlib.sha256()

    def point(self, index: int) -> Study:
        """A study that needs no file, for a worker on any machine."""
        position = self._position(index)
        changes: dict[str, Any] = {}
        for options, place in zip(self._options, position, strict=True):
            changes |= options[place]
        key = tuple(place for place, sets in zip(position, self._sets_chip, strict=True) if sets)
        if (chip := self._chips.get(key)) is not None:
            # Checking a chip is most of the cost of a point, and many points share one.
            others = {path: value for path, value in changes.items() if not _is_in_chip(path)}
            return self._with_data(self._plain.replace({"chip": chip, **others}))
        study = self._plain.replace(changes)
        self._remember(key, study.chip)
        return self._with_data(study)

    def name(self, index: int) -> str:
        """How messages call a point."""
        sweep, position = self.study.sweep, list(self._position(index))
        names = [f"corner {brief(sweep.corners[position.pop(0)].name)}"] if sweep.corners else []
        for axis, place in zip(sweep.axes, position, strict=True):
            names.append(f"{axis.path} = {brief(document(axis.values[place]))}")
        return ", ".join(names)

    def check(self, threads: int | None, progress: Progress) -> None:
        """Refuse the sweep if any point has a bad value or bad data, or would not fit in memory."""
        firsts: dict[str, tuple[str, int]] = {}
        counts: Counter[str] = Counter()
        for index in range(self.size):
            progress(CHECKING, index / self.size)
            try:
                found = self._check_point(self.point(index), threads)
            except InputError as error:
                where = f"sweep point {index + 1:,} of {self.size:,} ({self.name(index)})"
                raise InputError(f"{where}: {error}") from None
            # A warning that quotes a swept value is still one warning.
            for kind, message in {_NUMBER.sub("", each): each for each in found}.items():
                firsts.setdefault(kind, (message, index))
                counts[kind] += 1
        progress(CHECKING, 1.0)
        self.warnings = tuple(self._placed(*firsts[kind], counts[kind]) for kind in firsts)

    def identity(self) -> str:
        """Differs whenever the results might. Files count by content, and not by folder."""
        sweep, written = self.study.sweep, document(self.study, lambda path: path.name)
        order = [[corner.name for corner in sweep.corners], [axis.path for axis in sweep.axes]]
        parts = [written, order, self._contents.hexdigest(), self.theory_only, __version__]
        return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()

    def _check_point(self, study: Study, threads: int | None) -> tuple[str, ...]:
        if not self.theory_only:
            from vlsi_sim.analysis.pilot import require_room

            require_room(study, threads)
        self._contents.update((study.task.data_digest() or "").encode())
        return concerns(study)

    def _position(self, index: int) -> Position:
        places = []
        for length in reversed(self.shape):
            index, place = divmod(index, length)
            places.append(place)
        return tuple(reversed(places))

    def _remember(self, key: Position, chip: Chip) -> None:
        if chip.written().get("base") not in (None, ABSENT):
            # Every change to a chip reads its base again, and that file may have been edited.
            digest = hashlib.sha256(repr(chip.unresolved()).encode()).digest()
            if key not in self._inherited:
                self._contents.update(digest)
            if self._inherited.setdefault(key, digest) != digest:
                raise InputError("chip.base: its file changed during the sweep. Run it again")
        self._chips[key] = chip
        if len(self._chips) > CHIPS_KEPT:
            self._chips.popitem(last=False)

    def _with_data(self, study: Study) -> Study:
        path = study.task.data
        if not isinstance(path, Path):
            return study
        if path not in self.data:
            self.data[path] = study.task.self_contained().data
        task = study.task.model_copy(update={"data": self.data[path]})
        return study.model_copy(update={"task": task})

    def _placed(self, message: str, first: int, count: int) -> str:
        if count == self.size and not _NUMBER.search(message):
            return message
        return f"{message} (at {count:,} of {self.size:,} points, first at {self.name(first)})"


def _is_in_chip(path: str) -> bool:
    return path.partition(".")[0] == "chip"


def document(value: Any, spell: Callable[[Path], str] = str) -> Any:
    """A study or any part of one, as it was written, in what JSON can hold."""
    if (table := as_table(value)) is not None:
        return {name: document(item, spell) for name, item in table.items()}
    if isinstance(value, list | tuple):
        return [document(item, spell) for item in value]
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    if isinstance(value, Path):
        return spell(value)
    return ABSENT if value is None else value
