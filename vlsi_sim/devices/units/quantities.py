"""Values written with a unit, such as "2mV": reading them, and writing them back."""

import math
import re
from collections.abc import Mapping
from functools import lru_cache, partial
from typing import Annotated, Any, NamedTuple, Self

import numpy as np
from pydantic import BeforeValidator, ModelWrapValidatorHandler, PlainValidator, model_validator

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.values import Frozen, number, positive, values

PERCENT = "%"
_PREFIXES = {-18: "a", -15: "f", -12: "p", -9: "n", -6: "µ", -3: "m", 0: "", 3: "k"}

_SECONDS_IN = {"min": 60, "minute": 60, "h": 3600, "hour": 3600, "d": 86_400, "day": 86_400}
_SECONDS_IN |= {"year": 31_557_600}
"""A year of 365¼ days."""
_DURATION = re.compile(r"\s*([-+\d.eE]+)\s*(min|h|d|(?i:minute|hour|day|year))(?:(?<=\w{3})s)?\s*")
ZERO_CELSIUS = 273.15
_CELSIUS = re.compile(r"\s*([-−+\d.eE]+)\s*°C\s*")


class Quantity(NamedTuple):
    """A number of SI units, or a plain fraction when the unit is "%"."""

    value: float
    unit: str


@lru_cache(maxsize=1024)
def quantity(text: str) -> Quantity:
    # Imported late, so that a study without units does not load the table reader.
    from vlsi_sim.tables.quantity import parse_quantity

    if duration := _DURATION.fullmatch(text):
        count, _ = parse_quantity(duration[1])
        return Quantity(number(count * _SECONDS_IN[duration[2].lower()]), "s")
    if celsius := _CELSIUS.fullmatch(text):
        return Quantity(rounded(number(parse_quantity(celsius[1])[0]) + ZERO_CELSIUS), "K")
    value, unit = parse_quantity(text)
    return Quantity(number(value), PERCENT if text.rstrip().endswith(PERCENT) else unit)


def spelled(value: float, unit: str, digits: int = 4) -> str:
    """A value as text that `quantity` reads back: 0.002 and "V" give "2 mV"."""
    if unit == PERCENT:
        return f"{100 * value:.{digits}g}%"
    exponent = 0
    if value and math.isfinite(value):
        # Rounded first, so that 0.99999 V is 1 V and not 1000 mV.
        decade = int(f"{value:.{digits - 1}e}".partition("e")[2])
        exponent = min(max(3 * (decade // 3), min(_PREFIXES)), max(_PREFIXES))
    size = rounded(value / 10.0**exponent, digits)
    return f"{size:.15g} {_PREFIXES[exponent]}{unit}".rstrip()


def rounded(value: float, digits: int = 15) -> float:
    """A value without the rounding error of a conversion: 3 mV on 0.3 V is exactly 0.01."""
    return float(f"{value:.{digits}g}")


def has_unit(value: object) -> bool:
    """Whether this is text, or an array that starts with text."""
    while isinstance(value, list | tuple) and value:
        value = value[0]
    return isinstance(value, str)


def sizes_and_unit(written: Any) -> tuple[Frozen, str]:
    """The SI values of a text or an array of texts, and the one unit that they share."""
    texts = np.array(written, dtype=object)
    if not all(isinstance(text, str) for text in texts.flat):
        raise ValueError("must have a unit on every entry or on none, and rows of equal length")
    sizes, units = zip(*map(quantity, texts.flat), strict=True)
    if "" in units:
        raise ValueError("has no unit. Write one, as in '2mV', or a plain number without quotes")
    if len(set(units)) > 1:
        raise ValueError(f"mixes the units {' and '.join(sorted(set(units)))}")
    return values(np.reshape(sizes, texts.shape) if texts.ndim else sizes[0]), units[0]


def _positive_signal(given: object) -> object:
    if not isinstance(given, str):
        return positive(given)
    positive(sizes_and_unit(given)[0])
    return given


PositiveSignal = Annotated[float, PlainValidator(_positive_signal)]
"""A normalised size. Text such as "2mV" stays as written until a study knows its scale."""


def frozen_texts(written: Any) -> Any:
    return written if isinstance(written, str) else tuple(map(frozen_texts, written))


def in_unit(value: object, unit: str, example: str, limit: float = math.inf) -> float:
    """A number of `unit`, or text with that unit. `limit` catches a forgotten prefix."""
    if isinstance(value, str):
        value, given = quantity(value)
        if given not in (unit, ""):
            raise ValueError(f"is in {given}, but must be in {unit}, as in '{example}'")
    size = number(value)
    if abs(size) > limit:
        problem = f"is {size:g} {unit}, far beyond any chip (at most {spelled(limit, unit)})"
        raise ValueError(f"{problem}. Write it with its prefix, as in '{example}'")
    return size


def si(unit: str, example: str, limit: float = math.inf) -> BeforeValidator:
    return BeforeValidator(partial(in_unit, unit=unit, example=example, limit=limit))


class Dimensioned(Component):
    """A component whose fields have fixed units. It holds numbers, and remembers the texts."""

    @model_validator(mode="wrap")
    @classmethod
    def _remember_texts(cls, given: Any, validate: ModelWrapValidatorHandler[Self]) -> Self:
        component = validate(given)
        if isinstance(given, Mapping):
            component._given = {
                name: value
                for name, value in given.items()
                if isinstance(value, str) and isinstance(component.__dict__[name], float)
            }
        return component
