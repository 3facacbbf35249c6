"""The cells of a table: what their text is, and those that a file holds as numbers already."""

import re
from collections.abc import Sequence
from functools import lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.tables.options import DecimalMark
from vlsi_sim.tables.quantity import parse_suffix, plain, split_quantity

_MISSING = r"[+-]?(?:nan|inf|infinity|∞|1\.#\w+)|n/?a|<na>|null|#[a-z/0]+[!?]|#n/a|#{2,}|\?+"
_FAILED = (
    r"-+|none|fail(?:ed|ure)?!?|(?:eval|sim|calc)\w* ?err(?:or)?|err:\d+|error\s*[:(#]\s*\w*[-\d].*"
    r"|compliance|ovld|overflow|overload|time ?out|no (?:data|value|convergence)|aborted"
    r"|cancell?ed"
)
_IS_MISSING = re.compile(_MISSING, re.IGNORECASE)
_IS_FAILURE = re.compile(f"{_MISSING}|{_FAILED}", re.IGNORECASE)
_GROUPED = {
    ".": re.compile(r"[+-]?[1-9]\d{0,2}(?:[,'’_]\d{3})+(?![\d,])"),
    ",": re.compile(r"[+-]?[1-9]\d{0,2}(?:[.'’_]\d{3})+(?![\d.])"),
}
_MARKS: tuple[DecimalMark, ...] = (".", ",")
# An ordinary space may part two columns, but these only ever group digits.
_DIGIT_SPACE = re.compile(r"(?<=\d)[\u00a0\u202f\u2009](?=\d{3})")

SplitNumber = tuple[str, int, str]
"""A number's digits with a decimal point, its power of ten, and its suffix."""


def read_as(cell: str, decimal: DecimalMark) -> SplitNumber | None:
    """The number that a cell holds if `decimal` is the decimal mark."""
    text = cell if cell.isascii() else plain(_DIGIT_SPACE.sub("_", cell))
    if grouped := _GROUPED[decimal].match(text):
        text = re.sub(r"[^\d+-]", "", grouped[0]) + text[grouped.end() :]
    if decimal == ",":
        if "." in text:
            return None
        text = text.replace(",", ".")
    parts = split_quantity(text)
    return parts if parts and _is_suffix(parts[2]) else None


@lru_cache(maxsize=256)
def _is_suffix(text: str) -> bool:
    return text in ("°C", "dB", "ppm") or parse_suffix(text, "spice") is not None


def is_number(cell: str) -> bool:
    return any(read_as(cell, mark) for mark in _MARKS)


def decimal_mark(cell: str) -> DecimalMark | None:
    """The only decimal mark under which the cell is a number, if there is just one."""
    marks = [mark for mark in _MARKS if read_as(cell, mark)]
    return marks[0] if len(marks) == 1 else None


def is_missing(cell: str) -> bool:
    """Whether a cell is empty or says "no value". Unlike "fail", that is never a class's name."""
    return not cell or _IS_MISSING.fullmatch(cell) is not None


def is_failure(cell: str) -> bool:
    """Whether a cell is what a simulator, instrument or spreadsheet leaves for no number."""
    return _IS_FAILURE.fullmatch(cell) is not None


def is_damaged_number(cell: str) -> bool:
    """Whether a cell is like (1.5), 1.5- or "about 1.5": neither a name nor a failed run."""
    looks_numeric = re.match(r"\W{0,3}\d|[a-z]+\.? [-+]?\d+[.,]\d+$", cell)
    return bool(looks_numeric) and not is_failure(cell) and not is_number(cell)


def is_marked_number(cell: str) -> bool:
    """Whether a damaged number is whole between its marks, as (1.5) is and 1st is not."""
    core = re.fullmatch(r"(?:\W{1,3}|[a-z]+\.? )?(.*?[\w%])\W{0,2}", cell)
    return core is not None and is_damaged_number(cell) and is_number(core[1])


def is_text(cell: str) -> bool:
    """Whether a cell holds something that does not belong among the numbers of a column."""
    return bool(cell) and not is_number(cell) and not is_failure(cell)


def is_word(cell: str) -> bool:
    return is_text(cell) and not is_damaged_number(cell)


def mostly_numbers(cells: list[str]) -> bool:
    """Whether numbers hold their own against text. Failed runs count for neither."""
    return sum(map(is_number, cells)) >= max(1, sum(map(is_text, cells)))


class NumberCells(Sequence[str]):
    """An array of numbers that reads as cells of text, but costs only the array."""

    def __init__(self, values: NDArray[Any]) -> None:
        self.values = np.array(values, dtype=np.float64)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, index: Any) -> Any:
        if isinstance(index, slice):
            return NumberCells(self.values[index])
        return repr(self.values.item(index)).removesuffix(".0")


def joined(parts: Sequence[Sequence[str]]) -> Sequence[str]:
    arrays = [part.values for part in parts if isinstance(part, NumberCells)]
    if len(arrays) == len(parts):
        return NumberCells(np.concatenate(arrays))
    return tuple(chain.from_iterable(parts))


def taken(cells: Sequence[str], rows: NDArray[np.intp]) -> Sequence[str]:
    if isinstance(cells, NumberCells):
        return NumberCells(cells.values[rows])
    return tuple(cells[row] for row in rows.tolist())
