"""Signatures that `help()` prints as the source spells them, without module paths."""

import inspect
from collections.abc import Iterable
from types import FunctionType, NoneType, UnionType
from typing import Annotated, Any, Literal, Union, get_args, get_origin

import numpy as np


class Signature(inspect.Signature):
    """A signature with a shorter text, which still holds the true annotations and defaults."""

    def __str__(self) -> str:
        return self.format()

    def format(self, **options: Any) -> str:
        """The short text. Newer Pythons call this in place of `str`, with the width to wrap at."""
        shown = [
            each.replace(annotation=_shown(each.annotation), default=_default(each.default))
            for each in self.parameters.values()
        ]
        short = inspect.Signature(shown, return_annotation=_shown(self.return_annotation))
        return short.format(**options) if options else str(short)  # type: ignore[attr-defined]


class _Text(str):
    def __repr__(self) -> str:
        return str(self)


def _shown(annotation: Any) -> Any:
    return annotation if annotation is Signature.empty else _Text(type_name(annotation))


def _default(value: Any) -> Any:
    return _Text(value.__name__) if isinstance(value, FunctionType) else value


def type_name(annotation: Any) -> str:
    origin, parts = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return type_name(parts[0])
    if origin is Literal:
        return " | ".join(map(repr, parts))
    if origin in (Union, UnionType):
        return _union(list(dict.fromkeys(map(type_name, parts))))
    if origin is np.ndarray:
        return "ndarray"
    if isinstance(annotation, list):
        return f"[{', '.join(map(type_name, annotation))}]"
    if getattr(origin or annotation, "__module__", "").startswith("numpy._typing"):
        return "ArrayLike"
    if parts:
        return f"{type_name(origin)}{type_name(list(parts))}"
    if annotation in (None, NoneType, ...):
        return "..." if annotation is ... else "None"
    return str(getattr(annotation, "__forward_arg__", getattr(annotation, "__name__", annotation)))


def _union(names: list[str]) -> str:
    within = {"Buffer", "bool", "int", "float", "complex", "bytes"} if "ArrayLike" in names else ()
    return " | ".join(name for name in names if name not in within)


def shorten_signatures(public: Iterable[object]) -> None:
    """Shorten what `help` shows for these functions, and for these classes' public methods."""
    for item in public:
        members = vars(item).items() if isinstance(item, type) else [("", item)]
        for name, function in members:
            if isinstance(function, FunctionType) and (name[:1] != "_" or name == "__init__"):
                vars(function)["__signature__"] = Signature.from_callable(function)
