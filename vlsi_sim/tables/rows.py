"""Cuts lines into cells, and works out what parts them."""

import csv
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from vlsi_sim.errors import brief
from vlsi_sim.tables.cells import decimal_mark, is_failure, is_number
from vlsi_sim.tables.limits import check_cells
from vlsi_sim.tables.messages import LineError
from vlsi_sim.tables.options import DecimalMark, Delimiter, TableOptions
from vlsi_sim.tables.quantity import is_unit, plain

_COMMENT = re.compile(r'\s*"?(?:#+|%+|\*+|//+)(?![,;\t"])|\s*(?:```|[-=_]{3,}[-=_\s]*$)')
_TOKEN = re.compile(r'"([^"]*)"|([^ \t]+(?: [(\[][^\d)\]][^)\]]{0,20}[)\]])?)')
CHARACTERS: dict[Delimiter, str] = {"tab": "\t", ";": ";", ",": ",", "|": "|"}
_RIVALS: dict[Delimiter, str] = {"tab": "", ";": "\t", ",": "\t;", "|": "\t;,", "space": ";,|"}
"""In order of preference, each with the marks that would part a line more plausibly."""

Item = TypeVar("Item")


class TextLine(NamedTuple):
    number: int
    text: str


class Row(NamedTuple):
    line: int
    cells: list[str]

    @property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @property
    def extent(self) -> int:
        """The number of cells up to the last that holds anything."""
        extent = len(self.cells)
        while extent and not self.cells[extent - 1]:
            extent -= 1
        return extent

    def cell(self, index: int) -> str:
        return self.cells[index] if index < len(self.cells) else ""

    def shown(self) -> str:
        return brief(" | ".join(self.cells)[:80])


def sample(items: Sequence[Item], count: int = 40) -> Sequence[Item]:
    """A few items, spread evenly over all."""
    return items[:: max(1, len(items) // count)]


def comment_text(line: str) -> str | None:
    """What a comment says, or None for any other line. A spreadsheet's #N/A is no comment."""
    mark = _COMMENT.match(line)
    if mark is None or is_failure(re.split(r'[,;\s"]', line.lstrip(' \t"'), maxsplit=1)[0]):
        is_banner = mark is not None and not re.search(r"\d|#[A-Z]", line)
        return "" if is_banner else None
    return line[mark.end() :].strip()


def split_rows(lines: Sequence[TextLine], delimiter: Delimiter) -> Iterator[Row]:
    """The rows that hold anything."""
    if delimiter == "space":
        yield from (Row(number, _words(text)) for number, text in lines)
        return
    character = CHARACTERS[delimiter]
    texts = (f"{line.text}\n" for line in lines)
    reader = csv.reader(texts, delimiter=character, skipinitialspace=True)
    start = 0
    try:
        for cells in reader:
            if reader.line_num > start + 1:
                cells = [_unwrapped(cell, character, lines[start].number) for cell in cells]
            cells = [cell.strip() for cell in cells]
            if any(cells):
                yield Row(lines[start].number, cells)
            start = reader.line_num
    except csv.Error:
        problem = "has an overlong cell, or a quotation mark that is never closed"
        raise LineError(lines[start].number, problem) from None


def within_cell_limit(rows: Iterable[Row]) -> Iterator[Row]:
    """Each row in turn, with a refusal as soon as they hold too many cells together."""
    count = 0
    for row in rows:
        check_cells(count := count + len(row.cells))
        yield row


def _unwrapped(cell: str, delimiter: str, line: int) -> str:
    """A quoted cell on one line. A heading may be wrapped, but no quote may swallow rows."""
    if "\n" in cell and (delimiter in cell or re.search(r"\n[-+. ]*\d", cell)):
        raise LineError(line, "opens a quotation mark that is not closed on that line")
    return " ".join(cell.split())


def _words(text: str) -> list[str]:
    """Split at blanks, but keep a unit with its number or name, as in 5 mV and I (uA)."""
    cells: list[str] = []
    for quoted, bare in _TOKEN.findall(text):
        if _is_prefixed_unit(bare) and cells and is_number(cells[-1]):
            cells[-1] += bare
        else:
            cells.append(quoted or bare)
    return cells


def choose_delimiter(lines: Sequence[TextLine], options: TableOptions) -> Delimiter:
    """The delimiter that leaves the largest share of cells as numbers."""
    if options.delimiter:
        return options.delimiter
    # The top lines too, since a ragged table may be wide only there.
    trial = [TextLine(number, text[:500]) for number, text in (*lines[:10], *sample(lines))]
    candidates = list(_RIVALS)
    if options.decimal == "," and not any('",' in line.text for line in trial):
        candidates.remove(",")
    scores = {name: sum(_numeric_share(line, name) for line in trial) for name in candidates}
    best = max(scores, key=scores.__getitem__)
    if options.decimal or best not in ("tab", ","):
        return best
    if _commas_may_be_decimal(lines):
        return _settle_commas(lines, options)
    # Uncut, 12,5 scores as well as two numbers do, but these commas are not decimal.
    is_uncut = not any("\t" in line.text for line in trial)
    return "," if is_uncut and any(line.text.startswith(",") for line in lines) else best


def usual_decimal(cells: Iterable[str], options: TableOptions) -> DecimalMark | None:
    """The decimal mark that the whole file suggests, for a column whose own cells do not tell."""
    if marks := set(map(decimal_mark, cells)) - {None}:
        return marks.pop() if len(marks) == 1 else None
    # Semicolons come from the countries where 1.234 is more than a thousand.
    return None if options.delimiter == ";" else "."


def _numeric_share(line: TextLine, delimiter: Delimiter) -> float:
    cells = [cell for row in split_rows([line], delimiter) for cell in row.cells if cell]
    text = [cell for cell in cells if not is_number(cell)]
    rivals = "" if '"' in line.text else _RIVALS[delimiter]
    if not cells or any(mark in cell for cell in text for mark in rivals):
        return 0.0
    return 1 - len(text) / len(cells)


def _commas_may_be_decimal(lines: Sequence[TextLine]) -> bool:
    """Whether every line of figures, such as 12,5, also reads as one number."""
    commas = False
    for line in lines:
        text = line.text.strip()
        if re.match(r'["+\-.,\s]*\d', text) and ("," in text or "\t" in text):
            if not is_number(text) or text[0] == ",":
                return False
            commas = True
    return commas


def _settle_commas(lines: Sequence[TextLine], options: TableOptions) -> Delimiter:
    # Only a header of two names says that 12,5 is two cells.
    first = next(index for index, line in enumerate(lines) if is_number(line.text.strip()))
    above = [cell for row in split_rows(lines[:first][-1:], ",") for cell in row.cells]
    # "Offset, mV" heads one column.
    if len(above) > 1 and not any(map(is_number, above)) and not _is_prefixed_unit(above[-1]):
        return ","
    line = next(line for line in lines[first:] if "," in line.text)
    raise LineError(
        line.number,
        f"{brief(line.text)} may be separate cells or one number. "
        f"Set {options.spell('delimiter', ',')} for cells, "
        f"or {options.spell('decimal', ',')} for a decimal comma",
    )


def _is_prefixed_unit(text: str) -> bool:
    return len(text) > 1 and text[0].isalpha() and is_unit(plain(text))
