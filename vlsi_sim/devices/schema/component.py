"""The frozen model that every table of a study is built on."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, Self

from pydantic import BaseModel, ConfigDict, PrivateAttr, ValidationError, model_validator

from vlsi_sim.devices.schema.bare import as_bare
from vlsi_sim.devices.schema.described import Described
from vlsi_sim.devices.schema.physics import STAGES, Extent, Stage
from vlsi_sim.devices.schema.refusal import setting_error
from vlsi_sim.errors import FieldError, suggest
from vlsi_sim.support.outputs import inputs_so_far, protecting_inputs

ABSENT = "none"
"""Stands for None, which TOML lacks, so that a file can switch off what it inherits."""

CLASS = "class"
"""The key under which a table names a user's class."""

_BESIDE_A_MEAN = frozenset(
    {"mismatch", "noise", "shared_mismatch", "shared_noise", "lognormal"}
    | {"flicker", "flicker_decades", "telegraph", "terms"}
)


class _ComponentType(Described):
    __doc__ = vars(Described)["__doc__"]  # Python gives each class its own, which would hide this.

    # With an `__init__` of its own, a model would lose the context in which a file is read.
    def __call__(self, /, *arguments: Any, **fields: Any) -> Any:
        with protecting_inputs():
            earlier = inputs_so_far()
            try:
                made = super().__call__(*arguments, **fields)
            except ValidationError as error:
                raise setting_error(error.title, error.errors()) from None
            made._kept["_files_read"] = (inputs_so_far() - earlier) | files_behind(fields)
        return made


class Component(BaseModel, metaclass=_ComponentType):
    """An immutable table of settings that refuses unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    indivisible: ClassVar[bool] = False
    """Whether it replaces what it overrides as a whole, and not field by field."""
    is_table: ClassVar[bool] = True
    """Whether it only groups its fields. If not, a field that holds one must declare itself."""
    shown_whole: ClassVar[bool] = False
    """Whether it is one of the `departures`, and not its fields."""
    acts: ClassVar[Stage | tuple[Stage, ...]] = STAGES
    """Where its effects act, unless they say."""
    elements: ClassVar[Extent] = "weight"
    """What its variations have one element for, unless they say."""

    # What was written for each field that now holds a number derived from it.
    _given: dict[str, Any] | None = PrivateAttr(None)
    # The files that went into it, which no output may replace.
    _files_read: frozenset[Path] = PrivateAttr(frozenset())

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        defaults = _defaults(cls)
        for name, value in given.items():
            if name not in defaults:
                raise FieldError(name, value, f"no such field. {suggest(name, defaults)}")
        return {
            name: None if _means_absent(value) and defaults[name] is None else value
            for name, value in given.items()
        }

    def written(self) -> dict[str, Any]:
        """The fields that were given, from which an equal component can be built."""
        fields, given = self.__dict__ | self._originals, self.model_fields_set
        return {name: value for name, value in fields.items() if name in given}

    @property
    def _kept(self) -> dict[str, Any]:
        """The private attributes by name, which is several times faster than pydantic's way."""
        return self.__pydantic_private__ or {}

    @property
    def _originals(self) -> dict[str, Any]:
        return self._kept.get("_given") or {}

    def given(self, name: str) -> Any:
        """One field as it was written, or its default."""
        return self._originals.get(name, self.__dict__[name])

    def resolved(self, derived: Mapping[str, Any]) -> Self:
        """A copy that holds these derived values, and remembers what they stand in for."""
        if not derived:
            return self
        return self._holding(
            derived, {name: self.given(name) for name in derived} | self._originals
        )

    def unresolved(self) -> Self:
        """The component from before `resolved`."""
        originals = self._originals
        return self._holding(originals, None) if originals else self

    def __copy__(self) -> Self:
        """As pydantic's, which takes several times as long."""
        copy, put = object.__new__(type(self)), object.__setattr__
        put(copy, "__dict__", self.__dict__.copy())
        put(copy, "__pydantic_extra__", self.__pydantic_extra__)
        put(copy, "__pydantic_fields_set__", self.__pydantic_fields_set__.copy())
        put(copy, "__pydantic_private__", self._kept.copy())
        return copy

    def _holding(self, fields: Mapping[str, Any], originals: dict[str, Any] | None) -> Self:
        copy = self.__copy__()
        copy.__dict__.update(fields)
        copy._kept["_given"] = originals
        return copy

    def model_copy(self, *, update: Mapping[str, Any] | None = None, deep: bool = False) -> Self:
        copy = super().model_copy(update=update, deep=deep)
        if update and copy._originals:
            copy._given = {k: v for k, v in copy._originals.items() if k not in update}
        return copy

    def departures(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        """Each setting that differs from its default, with its dotted path."""
        defaults = _defaults(type(self))
        for name, value in self.__dict__.items():
            default = defaults[name]
            if value is default or value == default:
                continue
            if isinstance(value, Component) and not value.shown_whole:
                yield from value._departures_under(prefix + name)
            else:
                yield prefix + name, value

    def _departures_under(self, path: str) -> Iterator[tuple[str, Any]]:
        return self.departures(f"{path}.")

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        defaults = _defaults(type(self))
        return ((name, value) for name, value in self if value != defaults[name])

    def __eq__(self, other: object) -> bool:
        # How a component was written down is no part of what it is.
        return type(other) is type(self) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash(tuple(self.__dict__.values()))


@cache
def _defaults(kind: type[Component]) -> dict[str, Any]:
    return {name: field.default for name, field in kind.model_fields.items()}


def _means_absent(value: object) -> bool:
    return isinstance(value, str) and value == ABSENT


def files_behind(value: Any) -> frozenset[Path]:
    """The files that were read to make a component, or those in a table or a list."""
    if isinstance(value, Component):
        return value._files_read
    if isinstance(value, Mapping):
        return frozenset[Path]().union(*map(files_behind, value.values()))
    if isinstance(value, list | tuple):  # Of layers. A matrix is not gone through.
        tables = (item for item in value if isinstance(item, Component | Mapping))
        return frozenset[Path]().union(*map(files_behind, tables))
    return frozenset()


def as_table(value: Any) -> dict[Any, Any] | None:
    """The written fields of a component or mapping, and None for any other value."""
    if isinstance(value, Component):
        return value.written()
    return dict(value) if isinstance(value, Mapping) else None


def as_variation_table(value: Any, names: Iterable[Any]) -> dict[str, Any] | None:
    """A bare mean as a table, if `names` are other parts of a variation that are to join it."""
    is_bare = value is not None and not _means_absent(value)
    return {"mean": as_bare(value)} if is_bare and not _BESIDE_A_MEAN.isdisjoint(names) else None


def overlay(inherited: Any, given: Any) -> Any:
    """`given`, with whatever it leaves out taken from `inherited`, table by table."""
    if isinstance(given, Component) and given.indivisible:
        return given
    below, above = as_table(inherited), as_table(given)
    if below is None and above is not None:
        below = as_variation_table(inherited, above)
    if below is None or above is None:
        return given
    if isinstance(inherited, Component) and _is_another_kind(inherited, above):
        return given
    return below | {name: overlay(below.get(name), value) for name, value in above.items()}


def _is_another_kind(inherited: Component, given: dict[str, Any]) -> bool:
    """Whether a table shares no field with the inherited one, or names its own class."""
    return CLASS in given or (bool(given) and given.keys().isdisjoint(type(inherited).model_fields))
