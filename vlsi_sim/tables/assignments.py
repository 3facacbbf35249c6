"""Reads the `name = value` lines that ngspice prints among its other output."""

import math
import re
from collections import defaultdict
from typing import NamedTuple

from vlsi_sim.errors import InputError
from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.headings import named
from vlsi_sim.tables.messages import LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import TextLine
from vlsi_sim.tables.table import Column

_ASSIGNMENT = re.compile(r"\s*([^\s=;\"]+)\s*=(\s*)(.*)")
_DETAIL = re.compile(r"\s(?:at|from|to|targ|trig|with)\s*=")
_FAILED_MEAS = re.compile(r"\s*\.?meas\w*\s+\w+\s+(\S+)\s.*failed", re.IGNORECASE)
_FAILED_PRINT = re.compile(r"Warning.*: vector (\S+) is not available", re.IGNORECASE)
_COLOUR = re.compile(r"\x1b\[[\d;]*m")


class Assignment(NamedTuple):
    line: int
    cell: str
    measured: bool
    """Written by `meas`, and not by `print`."""


def find_assignments(lines: list[TextLine]) -> dict[str, list[Assignment]]:
    found: dict[str, list[Assignment]] = defaultdict(list)
    for number, text in lines:
        if "=" not in text and "failed" not in text and "vector" not in text:
            continue
        text = _COLOUR.sub("", text)
        if failure := _FAILED_MEAS.match(text) or _FAILED_PRINT.match(text):
            name, entry = failure[1], Assignment(number, "failed", failure.re is _FAILED_MEAS)
        elif match := _ASSIGNMENT.match(text):
            cell = _DETAIL.split(match[3])[0].strip()
            name, entry = match[1], Assignment(number, cell, len(match[2]) > 1)
        else:
            continue
        found[name.lower()].append(entry)
    return {
        name: _without_echoes(entries)
        for name, entries in found.items()
        if any(is_number(entry.cell) or entry.cell == "failed" for entry in entries)
    }


def _without_echoes(entries: list[Assignment]) -> list[Assignment]:
    """The entries without each `print` that only shows a `meas` again, or an older run's."""
    pairs = zip([None, *entries], entries, strict=False)
    return [entry for before, entry in pairs if not (before and _echoes(before, entry))]


def _echoes(before: Assignment, entry: Assignment) -> bool:
    if not before.measured or entry.measured:
        return False
    try:
        return math.isclose(float(before.cell), float(entry.cell), rel_tol=1e-5)
    except ValueError:
        return before.cell == "failed"


def are_the_data(
    found: dict[str, list[Assignment]], lines: list[TextLine], options: TableOptions
) -> bool:
    """Whether `name = value` lines are the file's data, and not just a table's metadata."""
    if options.layout or not found:
        return options.layout == "assignments"
    rows = [line for line in lines if "=" not in line.text and _is_row(line.text)]
    longest = max(found.values(), key=len)
    if len(rows) < len(longest):
        return True
    if len(longest) == 1 or longest[-1].line < rows[0].number:
        return False
    raise which_layout(rows[0], longest[0], options)


def which_layout(row: TextLine, entry: Assignment, options: TableOptions) -> LineError:
    """The refusal of a file in which either rows or `name = value` lines may be the data."""
    return LineError(
        row.number,
        f"starts rows of numbers, but there are also `name = value` lines, as on line "
        f"{entry.line}. Set {options.spell('layout', 'columns')} for the rows, "
        f"or {options.spell('layout', 'assignments')}",
    )


def _is_row(text: str) -> bool:
    cells = [cell.strip(' "') for cell in re.split(r"[,;\t]", text, maxsplit=8)]
    return is_number(text.split(maxsplit=1)[0]) or any(map(is_number, cells))


def assigned_columns(
    source: str, found: dict[str, list[Assignment]], options: TableOptions
) -> list[Column]:
    """One column for each name that is assigned to. They may differ in length."""
    if not found:
        raise InputError("holds no `name = value` lines with a number")
    return [
        Column(
            source,
            number,
            named(name),
            tuple(entry.cell for entry in entries),
            tuple(entry.line for entry in entries),
            options,
            ".",
        )
        for number, (name, entries) in enumerate(found.items(), start=1)
    ]
