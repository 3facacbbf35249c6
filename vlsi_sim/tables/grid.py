"""Reads a file laid out in rows and columns."""

import re
from collections import Counter
from dataclasses import replace
from itertools import pairwise, zip_longest

from vlsi_sim.tables import limits
from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.headings import Heading, matching_key, parse_heading, with_unit
from vlsi_sim.tables.layout import RowForm, Sections, find_sections
from vlsi_sim.tables.messages import LineError
from vlsi_sim.tables.options import Delimiter, TableOptions
from vlsi_sim.tables.rows import (
    Row,
    TextLine,
    choose_delimiter,
    sample,
    split_rows,
    usual_decimal,
    within_cell_limit,
)
from vlsi_sim.tables.table import Column

_INDEX_NAME = re.compile(
    r"|#|unnamed: 0|index|idx|n[or]\.?|(?:row|sample|run|trial|point|pattern)(?: ?(?:id|no\.?|#))?"
)
_WHOLE = re.compile(r"(\d{1,18})(?:[.,]0{0,2})?")


def read_grid(
    source: str, lines: list[TextLine], comments: list[TextLine], options: TableOptions
) -> tuple[list[Column], list[int]]:
    """The columns, and the lines that were left out as titles or footers."""
    delimiter = choose_delimiter(lines, options)
    options = replace(options, delimiter=delimiter)
    rows = _rows_within_limits(lines, delimiter)
    form = RowForm.of(rows)
    if delimiter == "space":
        rows = _with_aligned_names(rows, dict(lines), form)
    parts = find_sections(rows, form, options)
    if parts.header is None and options.header is None:
        parts = replace(parts, header=_commented_header(comments, parts.body[0], form, delimiter))
    width = _checked_width(parts, options)
    used = {row.line for row in (parts.header, parts.units, *parts.body) if row}
    columns = _columns(source, parts, width, options)
    return _with_roles(columns, delimiter), [row.line for row in rows if row.line not in used]


def _rows_within_limits(lines: list[TextLine], delimiter: Delimiter) -> list[Row]:
    rows = []
    for row in within_cell_limit(split_rows(lines, delimiter)):
        if len(row.cells) > limits.MAX_COLUMNS:
            raise LineError(row.line, f"has more than the limit of {limits.MAX_COLUMNS:,} columns")
        rows.append(row)
    return rows


def _with_aligned_names(rows: list[Row], texts: dict[int, str], form: RowForm) -> list[Row]:
    """The rows, with names that hold spaces cut again at the wider gaps between them."""

    def aligned(row: Row) -> Row:
        if len(row.cells) == form.width or form.is_data(row):
            return row
        text = texts[row.line].strip()
        names = [text] if form.width == 1 else re.split(r"\s{2,}|\t", text)
        if len(names) == form.width:
            return Row(row.line, names)
        # More words than columns make a sentence, not a header.
        is_prose = len(row.cells) > form.width and not form.has_numbers(row)
        return Row(row.line, [text]) if is_prose and "(" not in text and "[" not in text else row

    return [aligned(row) for row in rows]


def _commented_header(
    comments: list[TextLine], first: Row, form: RowForm, delimiter: Delimiter
) -> Row | None:
    """The names in the last comment above the data, where NumPy and gnuplot put them."""
    above = [line for line in comments if line.number < first.line and line.text][-1:]
    for row in split_rows(above, "tab" if form.width == 1 else delimiter):
        if row.extent == form.width and form.is_names(row):
            return row
    return None


def _checked_width(parts: Sections, options: TableOptions) -> int:
    body = parts.body
    if parts.header:
        width, owner = len(parts.header.cells), f"the header on line {parts.header.line} has"
    else:
        usual = Counter(len(row.cells) for row in body).most_common(1)[0][0]
        width, owner = max(usual, min(len(row.cells) for row in body[:2])), "other rows have"
    for row in body:
        if row.extent > width:
            advice = "Quote any cell that holds the delimiter"
            if options.delimiter == ",":
                advice += ", and save decimal commas with semicolons between cells"
            raise LineError(row.line, f"has {row.extent} cells, but {owner} {width}. {advice}")
        if options.delimiter == "space" and len(row.cells) < width:
            raise LineError(
                row.line,
                f"has {len(row.cells)} cells, but {owner} {width}, and spaces do not show which "
                "are missing. Write nan in their place, or save the file with commas or tabs",
            )
    width = max(row.extent for row in (parts.header, *body) if row)
    limits.check_cells(len(body) * width)
    return width


def _columns(source: str, parts: Sections, width: int, options: TableOptions) -> list[Column]:
    lines = tuple(row.line for row in parts.body)
    cells = list(zip_longest(*(row.cells[:width] for row in parts.body), fillvalue=""))
    cells += [("",) * len(lines)] * (width - len(cells))
    decimal = usual_decimal(
        (cell for row in sample(parts.body) for cell in row.cells[:100]), options
    )
    columns = [
        Column(source, index + 1, _heading(parts, index), cells[index], lines, options, decimal)
        for index in range(width)
    ]
    return [column for column in columns if column.name or any(column.cells)]


def _heading(parts: Sections, index: int) -> Heading | None:
    if parts.header is None:
        return None
    heading = parse_heading(parts.header.cell(index))
    return with_unit(heading, parts.units.cell(index)) if parts.units else heading


def _with_roles(columns: list[Column], delimiter: Delimiter) -> list[Column]:
    if delimiter == "space" and _repeats_scale(columns):
        return [
            column if index % 2 else replace(column, role="repeat" if index else "scale")
            for index, column in enumerate(columns)
        ]
    if len(columns) == 1:
        return columns
    return [replace(column, role="index") if _is_index(column) else column for column in columns]


def _repeats_scale(columns: list[Column]) -> bool:
    """Whether the scale stands again before every vector, as ngspice's wrdata writes it."""
    is_paired = len(columns) >= 4 and len(columns) % 2 == 0
    scale = columns[0].cells
    return is_paired and len(set(scale)) > 1 and all(each.cells == scale for each in columns[2::2])


def _is_index(column: Column) -> bool:
    """Whether a column only counts rows, by both name and contents, since data may count too."""
    if column.heading is None:
        return False
    name = matching_key(column.heading.text)
    if name == "mc iteration" or (name == "point" and column.number == 1):
        return all(cell.isdecimal() for cell in column.cells if is_number(cell))
    # Id is also a drain current, whose values are not whole.
    if not (name == "id" or _INDEX_NAME.fullmatch(name)):
        return False
    numbers = [_WHOLE.fullmatch(cell) for cell in column.cells if is_number(cell)]
    if not all(numbers) or len(set(column.cells)) < len(column.cells):
        return False
    counts = [int(number[1]) for number in numbers if number]
    is_counting = len(counts) > 2 and all(b == a + 1 for a, b in pairwise(counts))
    return column.number == 1 or (bool(name) and is_counting)
