"""A series of measurements in SI units, from a file's column or from an array."""

import re
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.analysis.statistics import Array
from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables import Column, TableOptions, parse_quantity
from vlsi_sim.tables.quantity import UNITS, Scale, parse_unit, plain

LARGEST = 1e30
_SIGNALS = {"V": r"v\([^()]+\)(?: ?- ?v\([^()]+\))?", "A": r"i\([^()]+\)|[\w.]+#branch"}
_MOST_LISTED = 5


@dataclass(frozen=True, eq=False)
class Readings:
    """`values` is NaN where a run failed or a cell is empty."""

    source: str
    """The file, or "" for an array."""
    name: str
    label: str
    """How messages refer to the series."""
    values: Array
    unit: str
    empty: NDArray[np.bool_]
    lines: NDArray[np.int64]
    """The file's line for each value, or its index in the array."""

    def __post_init__(self) -> None:
        if (huge := np.abs(self.values) > LARGEST).any():
            value = self.values[huge][0]
            raise InputError(f"{self.label}: {value:g} at {self.places(huge)} is over {LARGEST:g}")

    @classmethod
    def of_column(cls, column: Column) -> Self:
        numbers = column.numbers()
        implied = (u for u, form in _SIGNALS.items() if re.fullmatch(form, column.name.lower()))
        unit = numbers.unit or next(implied, "")
        label, lines = f"{column.source}: {column.label}", np.array(column.lines)
        return cls(column.source, column.name, label, numbers.values, unit, numbers.empty, lines)

    @classmethod
    def of_array(cls, values: Array, label: str) -> Self:
        known = np.where(np.isfinite(values), values, np.nan)
        return cls("", "", label, known, "", np.zeros(len(known), bool), np.arange(len(known)))

    @property
    def present(self) -> NDArray[np.bool_]:
        return ~np.isnan(self.values)

    def rows(self, chosen: Any) -> Self:
        parts = {name: getattr(self, name)[chosen] for name in ("values", "empty", "lines")}
        return replace(self, **parts)

    def places(self, chosen: Any) -> str:
        """Where some of the values stand, as in "lines 4, 9"."""
        lines = np.atleast_1d(self.lines[chosen])
        one, many = ("line", "lines") if self.source else ("index", "indices")
        listed = ", ".join(map(str, lines[:_MOST_LISTED])) + ", …" * (len(lines) > _MOST_LISTED)
        return f"{one if len(lines) == 1 else many} {listed}"

    def in_unit(self, unit: str | None, options: TableOptions) -> Self:
        """Take bare numbers to be in `unit`. Those that state their own must agree with it."""
        if unit is None:
            return self
        scale = Scale(-2, "") if unit == "%" else parse_unit(plain(unit), options.suffixes)
        if scale is None:
            valid = f"Valid, with or without a prefix: {', '.join(UNITS)}; or %"
            raise InputError(f"{options.spell('unit', unit)}: no such unit. {valid}")
        if not self.unit:
            return replace(self, values=self.values * 10.0**scale.exponent, unit=scale.unit)
        if scale.unit != self.unit:
            raise InputError(f"{self.label}: is in {self.unit}, not {options.spell('unit', unit)}")
        return self


def as_array(given: Any, label: str) -> Array:
    """Masked entries and None become NaN, as failed runs."""
    try:
        if not np.iscomplexobj(given):
            return np.asarray(np.ma.filled(np.ma.asarray(given, float), np.nan))
    except (TypeError, ValueError):
        pass
    raise InputError(f"{label} = {brief(given)}: must be a file's path or real numbers")


def level(given: float | str, unit: str, name: str, options: TableOptions) -> float:
    """An option such as "50uA", which must be in the readings' own unit."""
    shown = options.spell(name, str(given))
    try:
        value, stated = parse_quantity(str(given), options.suffixes)
    except InputError as error:
        raise InputError(f"{shown}: {error}") from None
    if stated and stated != unit:
        theirs = f"are in {unit}" if unit else f"have no unit. Set {options.spell('unit', stated)}"
        raise InputError(f"{shown}: is in {stated}, but the readings {theirs}")
    return value
