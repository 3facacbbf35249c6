"""The frozen model that every table of a study is built on."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import BaseModel, ConfigDict, model_validator

from vlsi_sim.errors import FieldError, suggest

ABSENT = "none"
"""Stands for None, which TOML lacks, so that a file can switch off what it inherits."""


class Component(BaseModel):
    """An immutable table of settings that refuses unknown names."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    @model_validator(mode="before")
    @classmethod
    def _check_names(cls, given: Any) -> Any:
        if not isinstance(given, Mapping):
            return given
        fields = cls.model_fields
        for name, value in given.items():
            if name not in fields:
                raise FieldError(name, value, f"no such field. {suggest(name, fields)}")
        return {
            name: None if _means_absent(value) and fields[name].default is None else value
            for name, value in given.items()
        }

    def written(self) -> dict[str, Any]:
        """The fields that were given, from which an equal component can be built."""
        return {name: value for name, value in self if name in self.model_fields_set}

    def departures(self, prefix: str = "") -> Iterator[tuple[str, Any]]:
        """Each setting that differs from its default, with its dotted path."""
        fields = type(self).model_fields
        for name, value in self.__dict__.items():
            default = fields[name].default
            if value is default or value == default:
                continue
            if isinstance(value, Component):
                yield from value._departures_under(prefix + name)
            else:
                yield prefix + name, value

    def _departures_under(self, path: str) -> Iterator[tuple[str, Any]]:
        return self.departures(f"{path}.")

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        fields = type(self).model_fields
        return ((name, value) for name, value in self if value != fields[name].default)

    def __eq__(self, other: object) -> bool:
        # How a component was written down is no part of what it is.
        return type(other) is type(self) and self.__dict__ == other.__dict__

    def __hash__(self) -> int:
        return hash(tuple(self.__dict__.values()))


def _means_absent(value: object) -> bool:
    return isinstance(value, str) and value == ABSENT


def as_table(value: Any) -> dict[Any, Any] | None:
    """The written fields of a component or mapping, and None for any other value."""
    if isinstance(value, Component):
        return value.written()
    return dict(value) if isinstance(value, Mapping) else None


def overlay(inherited: Any, given: Any) -> Any:
    """`given`, with whatever it leaves out taken from `inherited`, table by table."""
    below, above = as_table(inherited), as_table(given)
    if below is None or above is None:
        return given
    if isinstance(inherited, Component) and _is_another_kind(inherited, above):
        return given
    return below | {name: overlay(below.get(name), value) for name, value in above.items()}


def _is_another_kind(inherited: Component, given: dict[str, Any]) -> bool:
    """A table that shares no field with the inherited one, as a curve over soft bounds."""
    return bool(given) and given.keys().isdisjoint(type(inherited).model_fields)
