"""Reads a large table whose cells are ordinary numbers, quickly."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.tables import limits
from vlsi_sim.tables.cells import NumberCells
from vlsi_sim.tables.grid import read_grid
from vlsi_sim.tables.messages import LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import CHARACTERS, TextLine
from vlsi_sim.tables.table import Column

WORTH_IT = 1_000_000
"""Characters, below which every cell gets the general reader's care."""
ENDS = 50


def read_large(
    source: str, lines: list[TextLine], comments: list[TextLine], options: TableOptions
) -> tuple[list[Column], list[int]] | None:
    """The columns and skipped lines, or None. `read_grid` judges both ends, and NumPy the rest."""
    if len(lines) <= 2 * ENDS or sum(len(line.text) for line in lines) < WORTH_IT:
        return None
    try:
        ends, skipped = read_grid(source, lines[:ENDS] + lines[-ENDS:], comments, options)
    except InputError:
        return None
    first, last = ends[0].lines[0], ends[0].lines[-1]
    body = [line for line in lines if first <= line.number <= last]
    if first > lines[ENDS - 1].number or last < lines[-ENDS].number:
        return None
    limits.check_values(len(body) * len(ends))
    if (cells := _cells(body, ends)) is None:
        if len(body) * len(ends) <= limits.MAX_CELLS:
            return None
        raise LineError(
            _first_fault(body, ends).number,
            f"is not a full row of plain numbers such as -1.5e-3, which a table over the limit of "
            f"{limits.MAX_CELLS:,} cells must have. Write nan for a missing value",
        )
    numbers = tuple(line.number for line in body)
    return [
        replace(c, cells=own, lines=numbers) for c, own in zip(ends, cells, strict=True)
    ], skipped


def _cells(body: list[TextLine], ends: list[Column]) -> list[Sequence[str]] | None:
    """Each column's cells, or None unless every line is a full row of plain numbers."""
    options = ends[0].options
    delimiter = CHARACTERS.get(options.delimiter or "space")
    decimal = options.decimal or ends[0].usual_decimal
    if decimal != "." and any("." in line.text for line in body):
        return None  # The decimal mark is in doubt.
    texts = (line.text.rstrip(delimiter) or line.text for line in body)
    if decimal == "," and delimiter != ",":
        texts = (text.replace(",", ".") for text in texts)
    names: dict[int, dict[str, int]] = {i: {} for i, c in enumerate(ends) if not c.is_numeric}
    codes: dict[int | str, Callable[[str], Any]] = {
        i: partial(_code, own) for i, own in names.items()
    }
    try:
        values = np.loadtxt(
            texts, delimiter=delimiter, comments=None, quotechar='"', converters=codes, ndmin=2
        )
    except ValueError:
        return None
    if values.shape != (len(body), len(ends)) or ends[-1].number != len(ends):
        return None
    return [
        tuple(np.array([*names[index]])[column.astype(int)].tolist())
        if index in names
        else NumberCells(column)
        for index, column in enumerate(values.T)
    ]


def _code(known: dict[str, int], name: str) -> int:
    return known.setdefault(name.strip(), len(known))


def _first_fault(body: list[TextLine], ends: list[Column]) -> TextLine:
    """The first line that is not plain, found by halving."""
    while len(body) > 1:
        half = body[: len(body) // 2]
        body = body[len(half) :] if _cells(half, ends) else half
    return body[0]
