"""The `[sweep]` table of a study: which fields to vary, over which values."""

import math
from collections.abc import Iterator, Mapping
from itertools import combinations, product
from pathlib import Path
from typing import Any, NamedTuple, Self

from pydantic import (
    Field,
    ModelWrapValidatorHandler,
    PrivateAttr,
    ValidationInfo,
    model_serializer,
    model_validator,
)

from vlsi_sim.devices.catalogue import catalogue_files
from vlsi_sim.devices.schema.array_files import names_a_file
from vlsi_sim.devices.schema.component import ABSENT, Component, as_table
from vlsi_sim.devices.schema.frozen_table import FrozenTable
from vlsi_sim.devices.schema.values import located, number
from vlsi_sim.devices.units.quantities import quantity
from vlsi_sim.errors import FieldError, InputError, suggest
from vlsi_sim.study.editing import document, dotted, relative_to
from vlsi_sim.study.sections.sweep_range import MOST_POINTS, RANGE_KEYS, fewest_values, spaced
from vlsi_sim.support.reading import read_document
from vlsi_sim.tasks.files import DATA_FIELDS

TABLES = ("chip", "learner", "task", "run", "spec")
_WEIGHT_FIELDS = ("run.initial_weights", "task.teacher_weights")
FILE_FIELDS = ("chip.base", *_WEIGHT_FIELDS, *(f"task.{name}" for name in DATA_FIELDS))
OF_CORNERS = ("corners", "from_here")

Changes = Mapping[str, Mapping[str, Any]]
"""By the name of each corner, and then by dotted path."""
NO_CHANGES: Changes = FrozenTable({})


class Axis(NamedTuple):
    """One field, and the values that it takes, each as `Study.replace` accepts it."""

    path: str
    values: tuple[Any, ...]
    logarithmic: bool = False

    def numbers(self) -> tuple[tuple[float, ...], str] | None:
        """The values as numbers in one unit, for coordinates and plots; None if they are not."""
        try:
            read = [quantity(v) if isinstance(v, str) else (number(v), "") for v in self.values]
        except ValueError:
            return None
        sizes, units = zip(*read, strict=True)
        return (sizes, units[0].strip("%")) if len(set(units)) == 1 else None


class Corner(NamedTuple):
    """A named set of changes, by dotted path."""

    name: str
    changes: Mapping[str, Any]


class Sweep(Component):
    """Every corner, crossed with every combination of the axes' values."""

    axes: tuple[Axis, ...] = Field((), description="From each dotted path, in the order written")
    corners: tuple[Corner, ...] = Field((), description="From `corners`, in the order written")
    visited: tuple[Corner, ...] = Field((), description="In their place, under run.conditions")
    from_here: tuple[Corner, ...] = Field(
        (),
        description="In a study that was saved at one corner: the changes that lead from it to "
        "each of the corners, where 'unset' takes a field out",
    )

    _written: dict[str, Any] = PrivateAttr(default_factory=dict)

    @model_validator(mode="wrap")
    @classmethod
    def _read(
        cls, given: Any, validate: ModelWrapValidatorHandler[Self], info: ValidationInfo
    ) -> Self:
        if not isinstance(given, Mapping):
            return validate(given)
        written = _by_path({k: v for k, v in given.items() if k not in OF_CORNERS}, "", info)
        axes = _axes(written)
        corners, from_here = (_corners(k, given[k], info) if k in given else () for k in OF_CORNERS)
        _check_apart(axes, corners)
        if from_here and (len(corners) != 1 or corners[0] not in from_here or corners[0].changes):
            problem = "needs one empty table under `corners`, for the corner that the study is at"
            raise FieldError("from_here", [name for name, _ in from_here], problem)
        sweep = validate({})
        sweep.__dict__["axes"], sweep._written = tuple(axes), written
        sweep._set_corners(dict(corners), dict(from_here))
        _check_size(sweep.size)
        return sweep

    def _set_corners(self, *tables: Changes) -> None:
        written = {k: v for k, v in self._kept["_written"].items() if k not in OF_CORNERS}
        for key, given in zip(OF_CORNERS, tables, strict=True):
            self.__dict__[key] = own = tuple(Corner(k, FrozenTable(v)) for k, v in given.items())
            written |= {key: FrozenTable(dict(own))} if own else {}
        self._kept["_written"] = written

    def with_corners(self, corners: Changes, from_here: Changes = NO_CHANGES) -> Self:
        """The same axes with other corners, which are not checked."""
        new = self.model_copy(update={"visited": ()})
        new._set_corners(corners, from_here)
        return new.under(has_conditions=False)

    def changed_at(self, corners: Changes) -> Self:
        """The sweep with other changes at some of its `named` corners."""
        named = {**dict(self.named), **corners}
        if self.from_here:
            return self.with_corners(dict(self.places), named)
        return self.with_corners(named).under(bool(self.visited))

    def written(self) -> dict[str, Any]:
        return dict(self._written)

    @model_serializer
    def _dump(self) -> Any:
        return document(self, relative_to(Path.cwd()))

    @property
    def places(self) -> tuple[Corner, ...]:
        """All named corners, whether each has a run of its own or one run visits them."""
        return self.corners or self.visited

    @property
    def named(self) -> tuple[Corner, ...]:
        """Every corner of the design, with its changes to this study."""
        return self.from_here or self.places

    def under(self, has_conditions: bool) -> Self:
        """The sweep of a study with or without `run.conditions`, which has no run for a corner."""
        has_conditions |= any(axis.path == "run.conditions" for axis in self.axes)
        if not (self.corners if has_conditions else self.visited):
            return self
        return self.model_copy(update={"corners": self.visited, "visited": self.corners})

    @property
    def shape(self) -> tuple[int, ...]:
        """The number of corners, if there are any, and then the length of each axis."""
        lengths = tuple(len(axis.values) for axis in self.axes)
        return (len(self.corners), *lengths) if self.corners else lengths

    @property
    def size(self) -> int:
        """The number of points; 0 when nothing is swept."""
        return math.prod(self.shape) if self.shape else 0

    @property
    def array_files(self) -> list[Path]:
        """The files that the points read their arrays from."""
        given = [each for corner in self.named for each in corner.changes.items()]
        given += [(axis.path, value) for axis in self.axes for value in axis.values]
        files = (value for path, value in given if path not in FILE_FIELDS and names_a_file(value))
        return [Path(each["file"] if isinstance(each, Mapping) else each) for each in files]

    def points(self) -> Iterator[dict[str, Any]]:
        """The changes for `Study.replace` at each point of `shape`, the last axis fastest."""
        paths = [axis.path for axis in self.axes]
        starts = [dict(corner.changes) for corner in self.corners] or [{}]
        for start in starts if self.shape else ():
            for values in product(*(axis.values for axis in self.axes)):
                yield start | dict(zip(paths, values, strict=True))


def _by_path(table: Mapping[Any, Any], corner: str, info: ValidationInfo) -> dict[str, Any]:
    """A table's values by dotted path, from nested keys and quoted dotted keys alike."""
    flat: dict[str, Any] = {}
    for path, value in dotted(table, _is_a_corners_value if corner else _is_range_or_file):
        names, label = path.split("."), corner + path
        if names[0] not in TABLES or not all(names):
            valid = suggest(names[0], TABLES if corner else (*TABLES, "corners"))
            raise FieldError(label, value, f"must be a dotted path into the study. {valid}")
        if path in flat:
            raise FieldError(label, value, "is given twice")
        try:
            flat[path] = _frozen(value, info, path in FILE_FIELDS)
        except ValueError as error:
            raise FieldError(label, value, str(error)) from None
    return flat


def _is_a_corners_value(path: str, table: Mapping[Any, Any]) -> bool:
    # The dots in the names of a network's tensors are no paths.
    return path in _WEIGHT_FIELDS or names_a_file(table)


def _is_range_or_file(_: str, table: Mapping[Any, Any]) -> bool:
    # `scale` alone does not mark a range, since `task.scale` is a field.
    return names_a_file(table) or any(key in table for key in RANGE_KEYS[:3])


def _frozen(value: Any, info: ValidationInfo, is_file_field: bool = False) -> Any:
    """A value that can be hashed. Text that names a file beside the study becomes its path."""
    value = value.tolist() if hasattr(value, "tolist") else value
    if (table := as_table(value)) is not None:
        if isinstance(table.get("file"), str):
            table["file"] = Path(table["file"])
        return FrozenTable({str(name): _frozen(item, info) for name, item in table.items()})
    if isinstance(value, list | tuple | range):
        return tuple(_frozen(item, info, is_file_field) for item in value)
    if isinstance(value, float):
        return number(value)
    if is_file_field and isinstance(value, str | Path) and value not in catalogue_files():
        return located(value, info) if located(value, info).is_file() else str(value)
    if names_a_file(value):
        return located(value, info)
    if value is not None and not isinstance(value, str | int | Path):
        raise ValueError("must hold only numbers, texts, lists and tables")
    return ABSENT if value is None else value


def _axes(written: Mapping[str, Any]) -> list[Axis]:
    """The axes, counted before each is made, since a range of a million values takes seconds."""
    lengths = {path: fewest_values(path, given) for path, given in written.items()}
    axes = []
    for path, given in written.items():
        _check_size(math.prod(lengths.values()))
        axes.append(_axis(path, given))
        lengths[path] = len(axes[-1].values)
    return axes


def _check_size(points: int) -> None:
    if points > MOST_POINTS:
        raise ValueError(f"has {points:,} points, and the limit is {MOST_POINTS:,}")


def _axis(path: str, given: Any) -> Axis:
    if isinstance(given, Mapping) and given:
        axis = Axis(path, spaced(path, given), given.get("scale") == "log")
    elif isinstance(given, tuple) and given:
        axis = Axis(path, given)
    else:
        problem = "must be a list of values, or a range such as { from = 1, to = 4, points = 7 }"
        raise FieldError(path, given, problem)
    distinct = set((axis.numbers() or (axis.values,))[0])
    if len(distinct) < len(axis.values):
        raise FieldError(path, given, "has the same value more than once")
    return axis


def _corners_in(name: str | Path, info: ValidationInfo) -> Any:
    """The `[sweep.corners]` of another file, such as `characterise` writes."""
    try:
        sweep = read_document(located(name, info)).get("sweep")
    except InputError as error:
        raise FieldError("corners", str(name), str(error)) from None
    if not isinstance(sweep, Mapping) or not sweep.get("corners"):
        raise FieldError("corners", str(name), "has no [sweep.corners] to take")
    return sweep["corners"]


def _corners(key: str, given: Any, info: ValidationInfo) -> tuple[Corner, ...]:
    if isinstance(given, str | Path):
        given = _corners_in(given, info)
    if not isinstance(given, Mapping) or not all(isinstance(c, Mapping) for c in given.values()):
        problem = "must be named tables, as in [sweep.corners.slow], or a file that has them"
        raise FieldError(key, given, problem)
    return tuple(
        Corner(str(name), FrozenTable(_by_path(changes, f"{key}.{name}.", info)))
        for name, changes in given.items()
    )


def _check_apart(axes: list[Axis], corners: tuple[Corner, ...]) -> None:
    """Refuse a change that would undo an earlier one. They are made in order, corners first."""
    earlier = [(f"corner '{name}'", path) for name, changes in corners for path in changes]
    clashes = [(*each, axis) for each in earlier for axis in axes]
    clashes += [("an earlier axis", first.path, axis) for first, axis in combinations(axes, 2)]
    for owner, path, axis in clashes:
        if f"{path}.".startswith(f"{axis.path}."):
            raise FieldError(axis.path, axis.values, f"would undo {path}, which {owner} sets")
