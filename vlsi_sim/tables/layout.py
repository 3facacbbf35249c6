"""Tells titles, the header, the data and the footer apart, and asks where it cannot."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables.cells import (
    is_damaged_number,
    is_marked_number,
    is_number,
    is_text,
    is_word,
    mostly_numbers,
)
from vlsi_sim.tables.headings import are_units, parse_heading
from vlsi_sim.tables.messages import LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.quantity import is_unit
from vlsi_sim.tables.rows import Row, sample

SUMMARY = re.compile(
    r"(?:mean|average|avg|median|min(?:imum)?|max(?:imum)?|total|sum|count|sigma|sd"
    r"|st(?:d|andard)?[. _]*(?:dev(?:iation)?)?)[.:]?",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class RowForm:
    """What a file's rows of data look like, to judge the rows around them by."""

    width: int
    numeric: tuple[int, ...]
    """The positions of the columns that hold numbers."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """The form of the lower half of the rows with numbers, which is clear of any metadata."""
        numbered = [row for row in sample(rows, 60) if any(map(is_number, row.cells))]
        numbered = numbered or [row for row in rows if any(map(is_number, row.cells))][:60]
        if not numbered:
            raise InputError("holds no rows of numbers")
        lower = numbered[len(numbered) // 2 :]
        usual = Counter(len(row.cells) for row in lower).most_common(1)[0][0]
        typical = [row for row in lower if len(row.cells) >= usual]
        numeric = [i for i in range(usual) if mostly_numbers([row.cell(i) for row in typical])]
        # Ragged columns have ended by the lower half.
        extent = max(row.extent for row in (*rows[:60], *numbered) if len(row.cells) == usual)
        ended = [i for i in range(extent) if not any(row.cell(i) for row in typical)]
        numeric += [i for i in ended if any(is_number(row.cell(i)) for row in rows[:60])]
        return cls(extent, tuple(sorted(numeric)) or (0,))

    def _numeric_cells(self, row: Row) -> list[str]:
        return [row.cell(index) for index in self.numeric]

    def has_numbers(self, row: Row) -> bool:
        return any(is_number(row.cell(index)) for index in self.numeric)

    def has_text(self, row: Row) -> bool:
        """Whether there is text where numbers belong."""
        return any(map(is_text, self._numeric_cells(row)))

    def marked_numbers(self, row: Row) -> list[str]:
        """Cells such as (1.5), if they are all that keeps the row from being data."""
        texts = [cell for cell in self._numeric_cells(row) if is_text(cell)]
        is_metadata = row.cells[0].endswith((":", "="))
        return texts if all(map(is_marked_number, texts)) and not is_metadata else []

    def is_data(self, row: Row) -> bool:
        """Whether a row is surely data, and no header or metadata such as "Temperature, 25"."""
        label = row.cells[0]
        is_short = row.filled < min(self.width, 4)
        is_metadata = is_word(label) and (is_short or label.endswith((":", "=")))
        return self.has_numbers(row) and not self.has_text(row) and not is_metadata

    def is_names(self, row: Row) -> bool:
        """Whether a row has words where numbers belong, and not just in a corner like a title."""
        if self.has_numbers(row) or len(row.cells) < self.width:
            return False
        words = [cell for cell in self._numeric_cells(row) if is_word(cell)]
        spans = row.filled > 1 or self.width == 1 or (self.width == 2 and not row.cells[0])
        return bool(words) and spans


@dataclass(frozen=True)
class Sections:
    body: list[Row]
    header: Row | None = None
    units: Row | None = None


def find_sections(rows: list[Row], form: RowForm, options: TableOptions) -> Sections:
    first = next((index for index, row in enumerate(rows) if form.is_data(row)), len(rows))
    at = _header_index(rows, first, form, options)
    if at is None:
        parts = Sections(rows[_headerless_start(rows, first, form, options) :])
    elif at + 1 < len(rows) and _is_units_row(rows[at + 1], form):
        parts = Sections(rows[at + 2 :], rows[at], rows[at + 1])
    else:
        parts = Sections(rows[at + 1 :], rows[at])
    # Long listings repeat their header on every page.
    repeated = [row.cells for row in (parts.header, parts.units) if row]
    body = _without_footer([row for row in parts.body if row.cells not in repeated], form)
    if not body:
        raise InputError("holds no rows of numbers")
    _refuse_inner_summary(body, form)
    if options.header is None:
        _refuse_later_header(body, parts.header, form, options)
        if parts.header is None:
            _refuse_numbered_header(body, options)
    return Sections(body, parts.header, parts.units)


def _header_index(rows: list[Row], first: int, form: RowForm, options: TableOptions) -> int | None:
    if options.header is False:
        return None
    if options.header and options.skip is not None:
        return 0
    named = [index for index in range(first) if form.is_names(rows[index])]
    named = [i for i in named if not (i - 1 in named and _is_units_row(rows[i], form))]
    if len(named) > 1:
        # One word all along a row is what a failed run leaves.
        named = [i for i in named if form.width == 1 or len(set(rows[i].cells)) > 1] or named
    if named:
        at = max(reversed(named), key=lambda index: min(rows[index].filled, form.width))
        if form.width == 1 and at > 0:
            _refuse_lost_unit(rows[at - 1], rows[at], options)
        return at
    if options.header:
        wide = (index for index, row in enumerate(rows) if row.extent >= form.width)
        return next(wide, 0)
    return None


def _is_units_row(row: Row, form: RowForm) -> bool:
    if row.filled > 1 and set(row.cells) <= {"-", ""}:
        return True
    is_data = form.has_numbers(row) or form.marked_numbers(row)
    return not is_data and form.has_text(row) and are_units(row.cells)


def _states_unit(row: Row) -> bool:
    return any(is_unit(parse_heading(cell).unit) for cell in row.cells)


def _refuse_lost_unit(above: Row, header: Row, options: TableOptions) -> None:
    if _states_unit(above) and not _states_unit(header):
        raise LineError(
            above.line,
            f"either {above.shown()} or {header.shown()} below it may be the header. "
            f"Set {options.spell('header', True)}, with {options.spell('skip', above.line - 1)} "
            f"for the first or {options.spell('skip', header.line - 1)} for the second",
        )


def _headerless_start(rows: list[Row], first: int, form: RowForm, options: TableOptions) -> int:
    """The first row below any titles. Nothing that might be data or names is passed over."""
    if options.header is False and options.skip is not None:
        return 0
    for index, row in enumerate(rows[:first]):
        is_wide = len(row.cells) >= form.width and (row.filled > 1 or form.width == 1)
        if is_wide and (options.header is False or not form.has_text(row)):
            return index
        if marked := form.marked_numbers(row):
            raise LineError(
                row.line,
                f"{brief(marked[0])} is not a number. Write it like -1.5e-3 or -1.5mV, or set "
                f"{options.spell('header', True)} if this line names the columns",
            )
        if not _is_title(row, form, is_last=index == first - 1, options=options):
            count = f"has {row.extent} cells over rows of {form.width}, and " * (not is_wide)
            raise LineError(
                row.line,
                f"{row.shown()} {count}may be a title, a header or data. "
                f"Set {options.spell('skip', row.line)} for a title, "
                f"{options.spell('header', True)} for a header, or {options.spell('header', False)}"
                f" with {options.spell('skip', row.line - 1)} for data",
            )
    return first


def _is_title(row: Row, form: RowForm, is_last: bool, options: TableOptions) -> bool:
    label = row.cells[0]
    if label.endswith((":", "=")) or row.cell(1) in (":", "="):
        return True
    if is_last and _states_unit(row):
        return False
    if row.filled == 1:
        return form.width > 1 and not (is_last and is_damaged_number(label))
    if form.has_numbers(row):
        return form.has_text(row) and is_word(label) and len(row.cells) != form.width
    return not is_last or options.delimiter == "space" or options.header is False


def _without_footer(body: list[Row], form: RowForm) -> list[Row]:
    """Drop closing remarks, and the mean or total that would pass for one more sample."""
    end = len(body)
    while end and _is_footer(body[end - 1], form):
        end -= 1
    labels = {row.cells[0] for row in body[:end]}
    closing = [row.cells[0] for row in body[end:] if row.filled > 1]
    # A summary has one row for each figure, so a label that recurs names a class or a corner.
    if len(set(closing)) < len(closing):
        return body
    if 0 in form.numeric:
        return body[:end]
    if not end or not labels.isdisjoint(closing):
        return body
    if closing and all(label.lower().startswith(("min", "max")) for label in closing):
        problem = "may be a corner or a summary. Rename it if it is data, or else delete it"
        raise LineError(body[end].line, f"{body[end].shown()} {problem}")
    return body[:end]


def _refuse_inner_summary(body: list[Row], form: RowForm) -> None:
    """Refuse a summary among the rows, whose figures would pass for samples."""
    if 0 not in form.numeric and not is_number(body[0].cells[0]):
        return
    for row in body:
        if SUMMARY.fullmatch(row.cells[0]):
            problem = "looks like a summary, but other rows follow. Delete all that is not data"
            raise LineError(row.line, f"{row.shown()} {problem}")


def _is_footer(row: Row, form: RowForm) -> bool:
    label = next((cell for cell in row.cells if cell), "")
    if row.filled > 1 and SUMMARY.fullmatch(label):
        return True
    is_remark = row.filled == 1 and is_word(row.cells[0]) and 0 in form.numeric
    return is_remark and len(row.cells) < form.width


def _refuse_later_header(
    body: list[Row], header: Row | None, form: RowForm, options: TableOptions
) -> None:
    """Refuse a header among the rows, above which may be metadata or another table."""
    for row in body:
        if not form.is_names(row):
            continue
        words = {row.cell(index) for index in form.numeric}
        if header is None or (row.filled > 1 and (len(words) > 1 or len(form.numeric) == 1)):
            raise LineError(
                row.line,
                f"{row.shown()} looks like a header, but there are rows of data above it. "
                f"Set {options.spell('skip', row.line - 1)} if the table starts here, "
                f"or {options.spell('header', header is not None)} if this is a failed run",
            )


def _refuse_numbered_header(body: list[Row], options: TableOptions) -> None:
    """Refuse a first row of 0, 1, 2, which may be the header of a data frame without names."""
    top = body[0].cells[: body[0].extent]
    is_indexed = not top[0]
    names = top[is_indexed:]
    from_zero = names == [str(number) for number in range(len(names))]
    from_one = len(names) > 2 and names == [str(number + 1) for number in range(len(names))]
    if not from_zero and not from_one:
        return
    below = [cell for row in sample(body[1:]) for cell in row.cells[is_indexed:]]
    has_fractions = any(is_number(cell) and not cell.lstrip("-").isdigit() for cell in below)
    if has_fractions or (from_zero and (is_indexed or len(names) > 2)):
        raise LineError(
            body[0].line,
            f"{body[0].shown()} may be data or the columns' numbers. Set "
            f"{options.spell('header', False)} for data, or {options.spell('header', True)}",
        )
