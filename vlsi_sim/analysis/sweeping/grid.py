"""The study at each point of a sweep, all checked before any is computed."""

import hashlib
import json
import math
from collections import Counter, OrderedDict, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.analysis.sweeping.origin import inputs_digest
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.devices import Chip
from vlsi_sim.devices.schema.component import ABSENT, Component
from vlsi_sim.devices.schema.subclasses import code_digest
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import Finding, Findings, refuse
from vlsi_sim.search.pilot import require_room
from vlsi_sim.study import Study
from vlsi_sim.study.editing import document
from vlsi_sim.study.layer_changes import check_swept_layers
from vlsi_sim.study.overrides import is_inherited, is_overridden, reaches_no_layer
from vlsi_sim.study.sections.sweep_table import Sweep
from vlsi_sim.support.resources import Resources
from vlsi_sim.version import build
from vlsi_sim.weights.state_dict import StateDict

TABLES_KEPT = 256
CHECKING = "Checking the points"

Position = tuple[int, ...]


class SweepError(InputError):
    """A fault of the study's `[sweep]` table, or of the study at one of its points."""


@dataclass
class _Seen:
    """One kind of finding, over the points that have it."""

    finding: Finding
    first: int
    points: int = 0
    varies: bool = False


class SweepGrid:
    """A sweep's points. Each study is built when asked for, so memory does not grow with them."""

    def __init__(self, study: Study, theory_only: bool) -> None:
        sweep = study.sweep
        if not sweep.size:
            example = '"learner.sigma" = [0.001, 0.01, 0.1]'
            raise SweepError(f"sweep: nothing to vary. Add a [sweep] table, such as {example}")
        check_swept_layers(sweep)
        self.study, self.theory_only = study, theory_only
        self.shape, self.size = sweep.shape, sweep.size
        self.findings: Findings = ()
        self.data: dict[Path, Any] = {}
        """What each file of data or weights held when the sweep began."""
        self.records: set[str] = set()
        """What the `run.record` of any point asks for."""
        self._names = [corner.name for corner in sweep.corners]
        # A point keeps what `spec.trained_at` and `run.conditions` name.
        named: dict[str, Any] = {name: {} for name in self._names} | dict(sweep.visited)
        sweep_table = Sweep().with_corners(named, dict(sweep.from_here))
        self._plain = study.replace({"sweep": sweep_table})
        self._options = [
            *([[dict(corner.changes) for corner in sweep.corners]] if sweep.corners else []),
            *([{axis.path: value} for value in axis.values] for axis in sweep.axes),
        ]
        self._setters: dict[str, list[int]] = {}
        """For each table of the study that changes, the dimensions that change it."""
        for dimension, options in enumerate(self._options):
            for table in dict.fromkeys(_table(path) for changes in options for path in changes):
                self._setters.setdefault(table, []).append(dimension)
        self._tables: dict[str, OrderedDict[Position, Component]] = defaultdict(OrderedDict)
        self._inherited: dict[Position, bytes] = {}
        self._contents = hashlib.sha256()
        self._is_checked = False
        self._watch_base((-1,), study.chip)

    def point(self, index: int) -> Study:
        """A study that needs no file, for a worker on any machine."""
        study, names = self._alone(index), self._names
        if len(names) < 2:
            return study
        corner, design = divmod(index, self.designs)
        built = cache(lambda name: self._alone(names.index(name) * self.designs + design))
        if (origin := study._origin_of(names[corner], names, built)) is None:
            return study
        return study._among(names[corner], {origin: built(origin), names[corner]: study}, built)

    def _changes_at(self, index: int) -> dict[str, Any]:
        places = zip(self._options, self._position(index), strict=True)
        return {path: value for options, k in places for path, value in options[k].items()}

    def _alone(self, index: int) -> Study:
        position = self._position(index)
        keys = {name: tuple([position[k] for k in each]) for name, each in self._setters.items()}
        # Checking a table is most of the cost of a point, and many points share one.
        known = {name: self._tables[name].get(key) for name, key in keys.items()}
        changes: dict[str, Any] = {name: each for name, each in known.items() if each is not None}
        if len(changes) == len(known):
            return self._with_data(self._plain._with_tables(changes, self._is_checked))
        for options, place in zip(self._options, position, strict=True):
            changes |= {k: v for k, v in options[place].items() if known[_table(k)] is None}
        study = self._plain.replace(changes)
        for name, key in keys.items():
            if known[name] is None:
                self._remember(name, key, getattr(study, name))
        return self._with_data(study)

    @property
    def designs(self) -> int:
        """The points at each corner. The corner is the first dimension."""
        return self.size // max(len(self.study.sweep.corners), 1)

    def corners_at(self, design: int) -> list[Study]:
        """One design at all its corners, with those that `at_corner` has left out."""
        if len(self.study.sweep.corners) != 1:
            return [self.point(index) for index in range(design, self.size, self.designs)]
        return self.study.replace(self._changes_at(design)).with_other_corners()

    def name(self, index: int) -> str:
        """How messages call a point."""
        sweep, position = self.study.sweep, list(self._position(index))
        names = [f"corner {brief(sweep.corners[position.pop(0)].name)}"] if sweep.corners else []
        for axis, place in zip(sweep.axes, position, strict=True):
            names.append(f"{axis.path} = {brief(document(axis.values[place]))}")
        return ", ".join(names)

    def check(self, resources: Resources) -> None:
        """Refuse the sweep if any point has a bad value or bad data, or would not fit in memory."""
        seen: dict[tuple[str, str, int], _Seen] = {}
        for index in range(self.size):
            resources.progress(CHECKING, index / self.size)
            try:
                found = self._check_point(self.point(index), resources)
            except InputError as error:
                where = f"sweep point {index + 1:,} of {self.size:,} ({self.name(index)})"
                raise SweepError(f"{where}: {error}") from None
            # A finding that quotes a swept value is still one finding.
            alike = Counter[tuple[str, str]]()
            for finding in found:
                alike[kind := (finding.code, finding.path)] += 1
                first = seen.setdefault((*kind, alike[kind]), _Seen(finding, index))
                first.points += 1
                first.varies |= finding != first.finding
        for other in self.study.with_other_corners()[1:]:  # They have a say in η.
            self._contents.update(json.dumps(document(other, lambda path: path.name)).encode())
        for path in self.study.sweep.array_files:
            self._contents.update(path.read_bytes())
        self._is_checked = True
        resources.progress(CHECKING, 1.0)
        self.findings = (
            *map(self._placed, seen.values()),
            *self._idle_axes(),
            *self.study._idle_corners(self._names),
        )
        if "outputs" in self.records:
            message = "run.record: a sweep keeps no 'outputs'. Simulate the point alone"
            self.findings += (Finding("no-effect", "run.record", message),)

    def identity(self) -> str:
        """A digest of the study, its files and the mode, then a space and the build.

        Files count by content, and not by folder.
        """
        sweep, written = self.study.sweep, document(self.study, lambda path: path.name)
        order = [[corner.name for corner in sweep.corners], [axis.path for axis in sweep.axes]]
        digest = inputs_digest(written, order, self._contents.hexdigest(), self.theory_only)
        return f"{digest} {build()}"

    def _check_point(self, study: Study, resources: Resources) -> Findings:
        if not self.theory_only:
            require_room(study, resources)
        self._contents.update((study.task.data_digest() or "").encode())
        if isinstance(weights := study.run.initial_weights, StateDict):
            self._contents.update(weights.digest.encode())
        self.records.update(study.run.record)
        for component in study.users_code:
            self._contents.update(code_digest(type(component)))
        refuse(found := findings_of(study), "obstacle")
        return found

    def _idle_axes(self) -> Iterator[Finding]:
        """Findings for the axes that every layer overrides, whatever the other dimensions do."""
        axes = self.study.sweep.axes
        for dimension, axis in enumerate(axes, len(self.shape) - len(axes)):
            if is_inherited(axis.path) and all(
                is_overridden(axis.path, chips) for chips in self._chips_along(dimension)
            ):
                yield reaches_no_layer(axis.path, self.study.is_specified)

    def _chips_along(self, dimension: int) -> Iterator[Iterator[Chip]]:
        others = set(self._setters["chip"]) - {dimension}
        stride = math.prod(self.shape[dimension + 1 :])
        for start in product(*(range(n if k in others else 1) for k, n in enumerate(self.shape))):
            first = int(np.ravel_multi_index(start, self.shape))
            yield (self.point(first + k * stride).chip for k in range(self.shape[dimension]))

    def _position(self, index: int) -> Position:
        places = []
        for length in reversed(self.shape):
            index, place = divmod(index, length)
            places.append(place)
        return tuple(reversed(places))

    def _remember(self, name: str, key: Position, table: Component) -> None:
        if isinstance(table, Chip):
            self._watch_base(key, table)
        kept = self._tables[name]
        kept[key] = table
        if len(kept) > TABLES_KEPT:
            kept.popitem(last=False)

    def _watch_base(self, key: Position, chip: Chip) -> None:
        """Refuse a `chip.base` edited during the sweep, since each change reads it again."""
        if chip.written().get("base") in (None, ABSENT):
            return
        digest = hashlib.sha256(repr(chip.unresolved()).encode()).digest()
        if key not in self._inherited:
            self._contents.update(digest)
        if self._inherited.setdefault(key, digest) != digest:
            raise InputError("chip.base: its file changed during the sweep. Run it again")

    def _with_data(self, study: Study) -> Study:
        return study if self._is_checked and not self.data else study.everywhere(self._own_data)

    def _own_data(self, study: Study) -> Study:
        for name in ("task", "run"):
            table = getattr(study, name)
            paths = {field: each for field, each in vars(table).items() if isinstance(each, Path)}
            for field, path in paths.items():
                if path not in self.data:
                    self.data[path] = getattr(table.self_contained(), field)
            if contents := {field: self.data[path] for field, path in paths.items()}:
                study = study.model_copy(update={name: table.model_copy(update=contents)})
        return study

    def _placed(self, seen: _Seen) -> Finding:
        if seen.points == self.size and not seen.varies:
            return seen.finding
        where = f"at {seen.points:,} of {self.size:,} points, first at {self.name(seen.first)}"
        return seen.finding._replace(message=f"{seen.finding.message} ({where})")


def _table(path: str) -> str:
    return path.partition(".")[0]
