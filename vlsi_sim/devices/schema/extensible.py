"""A component that users subclass, and how a table records which class it was.

A study file is data, so reading one imports nothing. It finds a class only if the program has
defined it, and otherwise gets a placeholder that holds the fields and refuses to run.
"""

from collections.abc import Iterator, Mapping
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, NoReturn, Self, cast, get_args
from weakref import WeakValueDictionary

import numpy as np
from pydantic import SerializerFunctionWrapHandler, model_serializer, model_validator

from vlsi_sim.devices.schema.component import ABSENT, CLASS, Component
from vlsi_sim.devices.schema.subclasses import added_fields, built_in_base, is_users, overrides
from vlsi_sim.errors import FieldError, InputError

_defined: WeakValueDictionary[str, type["Extensible"]] = WeakValueDictionary()
"""Users' classes by name, the latest last. A notebook cell that is run again replaces its own."""

_UNRECORDABLE = (
    "cannot be recorded in a file. A field holds numbers, text, or lists and tables of them. "
    "Declare an array as list[float], and make a function a method"
)


class ClassName(str):
    """The name of a user's class. In memory it holds the class too, which so reaches workers."""

    kind: type["Extensible"]


class Extensible(Component):
    """The base of rules, array models and plants."""

    hooks: ClassVar[tuple[str, ...]]
    """The methods that a user's class overrides."""
    sweepable: ClassVar[tuple[str, ...]] = ()
    """The class attributes that a user's class may turn into fields."""
    class_name: ClassVar[str | None] = None
    """How tables name a user's class. None for one that adds nothing to a built-in class."""

    @classmethod
    def __pydantic_init_subclass__(cls, **options: Any) -> None:
        if is_users(cls) and "class_name" not in vars(cls):
            cls.class_name = name = ClassName(f"{cls.__module__}.{cls.__qualname__}")
            name.kind = cls
            cls._refuse_hiding_fields()
            if not (overrides(cls) or added_fields(cls) or cls._is_renamed()):
                cls.class_name = None
            _defined.pop(name, None)
            _defined[name] = cls

    @classmethod
    def _refuse_hiding_fields(cls) -> None:
        base = built_in_base(cls)
        for name in added_fields(cls):
            if hasattr(base, name) and name not in cls.sweepable:
                advice = "Give the field another name"
                if name in base.__class_vars__:
                    advice += f", or write `{name} = ...` without a type"
                raise TypeError(f"{cls.__name__}.{name}: {base.__name__} uses that name. {advice}")

    @model_validator(mode="before")
    @classmethod
    def _read_absent(cls, given: Any) -> Any:
        """Read a file's word for None, in a user's field whose default is something else."""
        if not (cls.class_name and isinstance(given, Mapping)):
            return given
        optional = (
            k for k in added_fields(cls) if _takes_only_none(cls.model_fields[k].annotation)
        )
        absent = (k for k in optional if isinstance(given.get(k), str) and given[k] == ABSENT)
        return {**given, **dict.fromkeys(absent)}

    @model_validator(mode="after")
    def _check_recordable(self) -> Self:
        """Refuse a field that no file could hold now, and not when a long run is to be saved."""
        if self.class_name:
            for name in added_fields(type(self)):
                if not _is_recordable(value := self.__dict__[name]):
                    raise FieldError(name, value, _UNRECORDABLE)
        return self

    @classmethod
    def _is_renamed(cls) -> bool:
        """Whether a table needs the class to make sense of a field that names it."""
        return False

    @classmethod
    def defined(cls) -> list[type[Self]]:
        """The subclasses that users have defined, the latest first."""
        return [kind for kind in reversed(list(_defined.values())) if issubclass(kind, cls)]

    @classmethod
    def from_table(cls, table: Mapping[str, Any], **declared: Any) -> Self:
        """An instance of the class that the table names. A placeholder gets what was `declared`."""
        name, fields = table[CLASS], {k: v for k, v in table.items() if k != CLASS}
        if not isinstance(name, str):
            raise FieldError(CLASS, name, "must be the name of a class, as in 'my_rules.Mine'")
        kind: Any = name.kind if isinstance(name, ClassName) else _defined.get(name)
        if kind is None:
            added = tuple(field for field in fields if field not in cls.model_fields | declared)
            kind = _placeholder(cls, name, added, tuple(declared.items()))
        if not issubclass(kind, cls):
            raise FieldError(CLASS, name, f"is not a subclass of {cls.__name__}")
        own = {k: v for k, v in fields.items() if k in kind.model_fields or k not in declared}
        for field in fields.keys() - own.keys():
            if fields[field] != (fixed := getattr(kind, field)):
                raise FieldError(field, fields[field], f"{kind.__name__} declares {fixed!r}")
        return cast(Self, kind.model_validate(own))

    def written(self) -> dict[str, Any]:
        """The fields that were given, and a user's defaults, since a file may lack the class."""
        if not is_users(type(self)):
            return super().written()
        usual = {k: field.default for k, field in built_in_base(type(self)).model_fields.items()}
        own = {
            k: self.given(k) for k in self.__dict__ if k not in usual or self.given(k) != usual[k]
        }
        return self._record() | own | super().written()

    def _record(self) -> dict[str, Any]:
        return {CLASS: self.class_name} if self.class_name else {}

    @model_serializer(mode="wrap")
    def _dump(self, dump: SerializerFunctionWrapHandler) -> Any:
        return {name: str(value) for name, value in self._record().items()} | dump(self)

    def __hash__(self) -> int:
        # A user's fields may hold lists.
        return hash(type(self)) if self.class_name else super().__hash__()


class UsersModel(Extensible):
    """A field's value that only a user's class can give, and that is shown and changed whole."""

    indivisible = True
    is_table = False
    shown_whole = True

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        return iter(self)

    def __str__(self) -> str:
        return repr(self)


def _takes_only_none(annotation: Any) -> bool:
    """Whether it takes None, and not the word for it."""
    kinds = get_args(annotation)
    takes_word = any(each is str or ABSENT in get_args(each) for each in kinds)
    return type(None) in kinds and not takes_word


def _is_recordable(value: Any) -> bool:
    if isinstance(value, Mapping):
        return all(isinstance(k, str) and _is_recordable(v) for k, v in value.items())
    if isinstance(value, list | tuple):
        return all(map(_is_recordable, value))
    return isinstance(value, int | float | str | Path | Component | np.generic | None)


@cache
def _placeholder(
    base: type[Extensible], name: str, fields: tuple[str, ...], declared: tuple[Any, ...]
) -> Any:
    def refuse(*arguments: Any) -> NoReturn:
        raise InputError(
            f"this study uses the class {name}, which a file cannot bring with it. "
            "Define or import that class in Python, and then load the study"
        )

    def reduce(self: Extensible) -> tuple[Any, ...]:
        return _restored, (base, self.written(), dict(declared))

    for field in fields:
        if not str(field).isidentifier() or field.startswith("_") or hasattr(base, field):
            raise FieldError(field, ..., f"cannot be a field of {name}")
    module, _, short = name.rpartition(".")
    body: dict[str, Any] = {
        "__module__": module or "__main__",
        "__annotations__": dict.fromkeys(fields, Any),
    }
    body |= {"class_name": name, "__reduce__": reduce, **dict.fromkeys(base.hooks, refuse)}
    return type(short, (base,), body | dict(declared))


def _restored(base: type[Extensible], table: dict[str, Any], declared: dict[str, Any]) -> Any:
    return base.from_table(table, **declared)
