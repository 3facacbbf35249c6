"""Turns the cells of one column into numbers in one unit."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables.cells import (
    NumberCells,
    SplitNumber,
    decimal_mark,
    is_damaged_number,
    is_number,
    read_as,
)
from vlsi_sim.tables.options import DecimalMark, TableOptions
from vlsi_sim.tables.quantity import (
    AmbiguousSuffixError,
    Suffix,
    parse_scale,
    parse_suffix,
    shifted,
)

_OVERLOADS = (9.9e37, 9.91e37)
"""What SCPI instruments report for an overload and for no reading."""
_PLAIN = re.compile(r"[-+\d.eE]*", re.ASCII)


@dataclass(frozen=True, eq=False)
class Numbers:
    """A column's numbers. `values` is NaN where a cell is `empty`, or the run `failed`."""

    values: NDArray[np.float64]
    unit: str
    """An SI unit, "" for none, or one that is not converted (such as dB) as it was written."""
    empty: NDArray[np.bool_]
    failed: NDArray[np.bool_]

    @property
    def valid(self) -> NDArray[np.float64]:
        """The values that are there."""
        return self.values[~(self.empty | self.failed)]


class CellError(InputError):
    """A fault in the cell at `index`, which the column can place in its file."""

    def __init__(self, cells: Sequence[str], index: int, problem: str) -> None:
        super().__init__(f"{brief(cells[index])} {problem}")
        self.index = index


def read_numbers(
    cells: Sequence[str], unit: str, si: bool, options: TableOptions, usual: DecimalMark | None
) -> Numbers:
    """The cells' numbers. `unit` is the heading's, and `usual` the file's usual decimal mark."""
    if isinstance(cells, NumberCells):
        scale = _heading_scale(unit, options) if si else Suffix(0, unit)
        found = _numbers(cells, cells.values, scale.unit)  # An overload is known before scaling.
        return replace(found, values=found.values * 10.0**scale.exponent)
    values = _plain_values(cells) if (options.decimal or usual) == "." else None
    if values is not None and not si:
        return _numbers(cells, values, unit)
    stated = _heading_scale(unit, options)
    if values is not None and stated.exponent == 0:
        return _numbers(cells, values, stated.unit)
    decimal = options.decimal or _column_decimal(cells, options, usual)
    parts = [_parts(cells, index, decimal) for index in range(len(cells))]
    scales = _scales(cells, parts, stated, options)
    shift = 0 if si else stated.exponent
    values = np.full(len(cells), np.nan)
    for index, part in enumerate(parts):
        if part and abs(shifted(part[0], part[1])) not in _OVERLOADS:
            values[index] = shifted(part[0], part[1] + scales[part[2]].exponent - shift)
    own = next((scale.unit for scale in scales.values() if scale.unit), stated.unit)
    return _numbers(cells, values, own if si else unit or own)


def _numbers(cells: Sequence[str], values: NDArray[np.float64], unit: str) -> Numbers:
    empty = np.zeros(len(cells), dtype=bool)
    if not isinstance(cells, NumberCells):
        empty[:] = [not cell for cell in cells]
    absent = ~np.isfinite(values) | np.isin(np.abs(values), _OVERLOADS)
    return Numbers(np.where(absent, np.nan, values), unit, empty, absent & ~empty)


def _plain_values(cells: Sequence[str]) -> NDArray[np.float64] | None:
    """The values of a column of nothing but ordinary numbers, read quickly, or else None."""
    if not _PLAIN.fullmatch("".join(cells)):
        return None
    try:
        return np.array([float(cell or "nan") for cell in cells])
    except ValueError:
        return None


def _column_decimal(
    cells: Sequence[str], options: TableOptions, usual: DecimalMark | None
) -> DecimalMark:
    marked = [index for index, cell in enumerate(cells) if "," in cell or "." in cell]
    marks = {index: decimal_mark(cells[index]) for index in marked}
    shown = {mark: index for index, mark in reversed(marks.items()) if mark}
    if len(shown) > 1:
        problem = f"has another decimal mark than {brief(cells[min(shown.values())])} above it"
        raise CellError(cells, max(shown.values()), f"{problem}. Use one throughout")
    decimal = next(iter(shown), usual)
    is_grouped = any("," in cells[i] and "." in cells[i] and marks[i] for i in marked)
    for index in marked:
        # A cell such as 1,234 is taken as thousands only beside one such as 1,234.5.
        is_settled = decimal is not None and (decimal in cells[index] or is_grouped)
        if marks[index] is None and not is_settled and is_number(cells[index]):
            raise CellError(
                cells,
                index,
                "may have a decimal mark or a thousands separator. Set the decimal mark: "
                f"{options.spell('decimal', '.')} or {options.spell('decimal', ',')}",
            )
    return decimal or "."


def _parts(cells: Sequence[str], index: int, decimal: DecimalMark) -> SplitNumber | None:
    parts = read_as(cells[index], decimal)
    if parts is None and is_number(cells[index]):
        raise CellError(cells, index, f"is not a number with '{decimal}' as the decimal mark")
    if parts is None and is_damaged_number(cells[index]):
        example = "-1.5e-3 or -1.5mV".replace(".", decimal)
        raise CellError(cells, index, f"is not a number. Write it like {example}")
    return parts


def _heading_scale(unit: str, options: TableOptions) -> Suffix:
    try:
        known = parse_scale(unit, options.suffixes)
    except AmbiguousSuffixError:
        raise InputError(f"the unit '{unit}' {_milli_or_mega(options)}") from None
    return known or Suffix(0, unit)


def _milli_or_mega(options: TableOptions) -> str:
    return (
        f"is ambiguous: M is milli in SPICE and mega elsewhere. Set "
        f"{options.spell('suffixes', 'spice')} for milli, or {options.spell('suffixes', 'si')}"
    )


def _scales(
    cells: Sequence[str], parts: list[SplitNumber | None], stated: Suffix, options: TableOptions
) -> dict[str, Suffix]:
    """What each suffix in the column stands for. They must agree on the unit."""
    first = {part[2]: index for index, part in reversed(list(enumerate(parts))) if part}
    scales, unit = {"": stated}, stated.unit
    for suffix in sorted(first.keys() - {""}, key=first.__getitem__):
        try:
            scale = scales[suffix] = _suffix_scale(suffix, stated, options)
        except InputError as error:
            raise CellError(cells, first[suffix], str(error)) from None
        if scale.unit and unit and scale.unit != unit:
            raise CellError(cells, first[suffix], f"is in {scale.unit}, but the column in {unit}")
        unit = unit or scale.unit
    prefixed = [s for s, scale in scales.items() if s == "%" or (scale.unit and scale.exponent)]
    if prefixed and stated == (0, ""):
        for index, part in enumerate(parts):
            if part and not part[2] and float(part[0]):
                problem = f"has no unit, but {brief(cells[first[prefixed[0]]])} in its column has"
                raise CellError(cells, index, f"{problem}. Put one in the cell or the header")
    return scales


def _suffix_scale(suffix: str, stated: Suffix, options: TableOptions) -> Suffix:
    if suffix == "K" and stated.unit:
        scale = Suffix(0, "K") if stated.unit == "K" else Suffix(3, "")
    elif suffix == "K" and options.suffixes is None:
        raise InputError(
            f"is ambiguous: K is kilo or kelvin. Set {options.spell('suffixes', 'cadence')} "
            f"for kilo, or {options.spell('suffixes', 'si')}"
        )
    else:
        try:
            known = parse_suffix(suffix, options.suffixes)
        except AmbiguousSuffixError:
            raise InputError(_milli_or_mega(options)) from None
        if known is None and suffix != stated.unit and parse_suffix(suffix, "spice"):
            raise InputError(
                f"has a suffix that only SPICE knows. Set {options.spell('suffixes', 'spice')}, "
                "where M is milli, or write the number out"
            )
        scale = known or Suffix(0, suffix)
    is_bare_prefix = not scale.unit and suffix != "%"
    if is_bare_prefix and (stated.exponent or (suffix, stated.unit) == ("m", "m")):
        raise InputError("may or may not be in the header's unit. Write its unit in full")
    return scale
