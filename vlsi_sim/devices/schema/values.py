"""The kinds of value that fields hold, each checked by one function with one clear message."""

import numbers
from contextlib import suppress
from pathlib import Path
from typing import Annotated, Any

import numpy as np
from pydantic import BeforeValidator, Field, StrictBool, ValidationInfo

# Theory takes fourth powers and their reciprocals, which must stay within float64.
LARGEST = 1e30
SMALLEST = 1e-30

Frozen = float | tuple[Any, ...]
"""A number, or an array as nested tuples, which can be hashed and compared."""


def number(value: object) -> float:
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise ValueError("must be a number")
    if not -LARGEST <= value <= LARGEST:  # type: ignore[operator]
        raise ValueError(f"must be finite, and at most {LARGEST:g} in size")
    return float(value)


def positive(value: object) -> float:
    checked = number(value)
    if checked < SMALLEST:
        raise ValueError("must be above 0" if checked <= 0 else f"must be at least {SMALLEST:g}")
    return checked


def fraction(value: object) -> float:
    """A number, which may be written as "95%"."""
    if isinstance(value, str) and value.rstrip().endswith("%"):
        with suppress(ValueError):
            return number(float(f"{value.rstrip().removesuffix('%').rstrip()}e-2"))
    return number(value)


def whole(value: object) -> int:
    """A whole number, which may be written as 1e6, a float in TOML."""
    if isinstance(value, numbers.Integral) and not isinstance(value, bool):
        return int(value)
    if isinstance(value, float) and value.is_integer():
        return int(value)
    raise ValueError("must be a whole number")


def _nested_tuples(items: list[Any]) -> tuple[Any, ...]:
    return tuple(map(tuple, items)) if isinstance(items[0], list) else tuple(items)


def values(value: object) -> Frozen:
    if isinstance(value, numbers.Real):
        return number(value)
    try:
        array = np.asarray(value)
    except ValueError:
        raise ValueError("must have rows of equal length") from None
    if array.dtype.kind not in "iuf" or array.ndim > 2 or array.size == 0:
        raise ValueError("must be a number, a list of numbers or a list of rows of numbers")
    number(np.abs(array).max())
    return _nested_tuples(array.astype(float).tolist()) if array.ndim else float(array)


def spreads(value: object) -> Frozen:
    checked = values(value)
    if (checked if isinstance(checked, float) else np.min(checked)) < 0:
        raise ValueError("must be 0 or more, since it is a standard deviation")
    return checked


def vector(value: object) -> Frozen:
    checked = values(value)
    if np.ndim(checked) != 1:
        raise ValueError("must be a list of numbers")
    return checked


def matrix(value: object) -> Frozen:
    checked = values(value)
    if np.ndim(checked) != 2:
        raise ValueError("must be a list of rows of numbers")
    return checked


def matrices(value: Any) -> tuple[Frozen, ...]:
    """One matrix a layer. A single layer's matrix may stand alone."""
    try:
        alone = np.ndim(value[0]) < 2
    except (TypeError, LookupError, ValueError):
        raise ValueError("must be a matrix, or a list with one matrix for each layer") from None
    return tuple(matrix(item) for item in ([value] if alone else value))


def interval(value: object) -> tuple[float, float]:
    ends = values(value)
    if isinstance(ends, float):
        ends = (-ends, ends)
    if np.shape(ends) != (2,):
        raise ValueError("must be a number (meaning ±) or [low, high]")
    if not ends[1] - ends[0] >= SMALLEST:
        raise ValueError("is empty: give a number above 0 (meaning ±) or [low, high], low first")
    return ends[0], ends[1]


def is_list(value: object) -> bool:
    return isinstance(value, list | tuple) or (isinstance(value, np.ndarray) and value.ndim > 0)


def pair(value: Any, meaning: str) -> tuple[Any, Any]:
    if not is_list(value) or len(value) != 2:
        raise ValueError(f"must be {meaning}")
    return value[0], value[1]


def located(path: str | Path, info: ValidationInfo) -> Path:
    """The full path of a file that a document names, relative to that document."""
    folder: Path = (info.context or {}).get("folder", Path.cwd())
    try:
        found = (folder / Path(path).expanduser()).resolve()
        found.exists()  # Raises for too long a name.
    except (OSError, RuntimeError) as error:
        raise ValueError(f"cannot name a file: {getattr(error, 'strerror', error)}") from None
    return found


def is_zero(value: Frozen) -> bool:
    return value == 0 if isinstance(value, float) else not np.any(value)


def shape_of(value: Frozen) -> tuple[int, ...]:
    """The shape of nested tuples, found without building an array."""
    return () if isinstance(value, float) else (len(value), *shape_of(value[0]))


Number = Annotated[float, BeforeValidator(number)]
Positive = Annotated[float, BeforeValidator(positive)]
NonNegative = Annotated[float, Field(ge=0), BeforeValidator(number)]
Fraction = Annotated[float, Field(ge=0, le=1), BeforeValidator(fraction)]
Count = Annotated[int, Field(ge=1, le=10**15), BeforeValidator(whole)]
Index = Annotated[int, Field(ge=0), BeforeValidator(whole)]
Bits = Annotated[int, Field(ge=1, le=32), BeforeValidator(whole)]
Flag = StrictBool
Range = Annotated[tuple[float, float], BeforeValidator(interval)]
Spreads = Annotated[Frozen, BeforeValidator(spreads)]
Vector = Annotated[tuple[float, ...], BeforeValidator(vector)]
Matrix = Annotated[tuple[tuple[float, ...], ...], BeforeValidator(matrix)]
Matrices = Annotated[tuple[tuple[tuple[float, ...], ...], ...], BeforeValidator(matrices)]
