"""The quick way through a large table whose cells are ordinary numbers."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.tables import limits
from vlsi_sim.tables.column import Column
from vlsi_sim.tables.grid import read_grid
from vlsi_sim.tables.options import LineError, TableOptions
from vlsi_sim.tables.rows import CHARACTERS, Line
from vlsi_sim.tables.stored import NumberCells

WORTH_IT = 1_000_000
"""Characters, below which every cell gets the general reader's care."""
ENDS = 50


def read_plain(
    source: str, lines: list[Line], comments: list[Line], options: TableOptions
) -> tuple[list[Column], list[int]] | None:
    """The general reader judges both ends, and NumPy reads the rest. None if it cannot."""
    if len(lines) <= 2 * ENDS or sum(len(line.text) for line in lines) < WORTH_IT:
        return None
    try:
        trial, skipped = read_grid(source, lines[:ENDS] + lines[-ENDS:], comments, options)
    except InputError:
        return None
    first, last = trial[0].lines[0], trial[0].lines[-1]
    body = [line for line in lines if first <= line.number <= last]
    if first > lines[ENDS - 1].number or last < lines[-ENDS].number:
        return None
    limits.check_values(len(body) * len(trial))
    if (cells := _cells(body, trial)) is None:
        if len(body) * len(trial) <= limits.MAX_CELLS:
            return None
        raise LineError(
            _first_fault(body, trial).number,
            f"is not a full row of plain numbers such as -1.5e-3, which a table over the limit of "
            f"{limits.MAX_CELLS:,} cells must have. Write nan for a missing value",
        )
    numbers = tuple(line.number for line in body)
    return [
        replace(c, cells=own, lines=numbers) for c, own in zip(trial, cells, strict=True)
    ], skipped


def _cells(body: list[Line], trial: list[Column]) -> list[Sequence[str]] | None:
    """Each column's cells, or None unless every line is a full row of plain numbers."""
    options = trial[0].options
    delimiter = CHARACTERS.get(options.delimiter or "space")
    decimal = options.decimal or trial[0].usual_decimal
    if decimal != "." and any("." in line.text for line in body):
        return None  # The decimal mark is in doubt.
    texts = (line.text.rstrip(delimiter) or line.text for line in body)
    if decimal == "," and delimiter != ",":
        texts = (text.replace(",", ".") for text in texts)
    names: dict[int, dict[str, int]] = {i: {} for i, c in enumerate(trial) if not c.is_numeric}
    codes: dict[int | str, Callable[[str], Any]] = {
        i: partial(_code, own) for i, own in names.items()
    }
    try:
        values = np.loadtxt(
            texts, delimiter=delimiter, comments=None, quotechar='"', converters=codes, ndmin=2
        )
    except ValueError:
        return None
    if values.shape != (len(body), len(trial)) or trial[-1].number != len(trial):
        return None
    return [
        tuple(np.array([*names[index]])[column.astype(int)].tolist())
        if index in names
        else NumberCells(column)
        for index, column in enumerate(values.T)
    ]


def _code(known: dict[str, int], name: str) -> int:
    return known.setdefault(name.strip(), len(known))


def _first_fault(body: list[Line], trial: list[Column]) -> Line:
    """The first line that is not plain, found by halving."""
    while len(body) > 1:
        half = body[: len(body) // 2]
        body = body[len(half) :] if _cells(half, trial) else half
    return body[0]
