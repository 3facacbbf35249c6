"""What the formats' readers share to cut a file into rows, and to refuse a damaged one."""

import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Sequence

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables import limits
from vlsi_sim.tables.cells import is_failure, is_number
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import Delimiter
from vlsi_sim.tables.rows import CHARACTERS, Row, TextLine, split_rows, within_cell_limit

ZIP_ERRORS = (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError)
_WORD = r'"([^"]*)"|((?:\([^()]*\)|\{{[^{{}}]*\}}|[^\s"|{}])+)'
_WORDS, _WORDS_WITH_COMMAS = re.compile(_WORD.format(",")), re.compile(_WORD.format(";"))
_EXPONENT = re.compile(r"e[-+]\d\d+$", re.IGNORECASE)


def unzipped(content: bytes) -> dict[str, bytes]:
    """The members of a ZIP archive, by name. Damage raises one of `ZIP_ERRORS`."""
    with zipfile.ZipFile(io.BytesIO(content)) as archive:
        limits.check_unpacked(sum(each.file_size for each in archive.infolist()))
        return {name: archive.read(name) for name in archive.namelist()}


def words(text: str) -> list[str]:
    """The filled cells of a line, whatever parts them. V(a,b) stays whole."""
    pattern = _WORDS_WITH_COMMAS if ";" in text else _WORDS
    return [quoted or bare for quoted, bare in pattern.findall(text) if quoted or bare]


def worded(lines: Iterable[TextLine]) -> list[Row]:
    """The `words` of each line that has any."""
    rows = (Row(number, cells) for number, text in lines if (cells := words(text)))
    return list(within_cell_limit(rows))


def filled(lines: Iterable[TextLine]) -> list[TextLine]:
    """The lines that hold more than the bare delimiters which a spreadsheet leaves."""
    return [line for line in lines if line.text.strip(' \t,;"')]


def delimited(lines: Sequence[TextLine], header: TextLine) -> list[Row]:
    """The lines cut at the mark that the header shows, so that empty cells keep their place."""
    delimiter: Delimiter = max(CHARACTERS, key=lambda name: header.text.count(CHARACTERS[name]))
    rows = split_rows(lines, delimiter if CHARACTERS[delimiter] in header.text else "space")
    return list(within_cell_limit(rows))


def find(lines: Sequence[TextLine], pattern: re.Pattern[str]) -> int | None:
    return next((index for index, line in enumerate(lines) if pattern.match(line.text)), None)


def header_with(*names: str) -> re.Pattern[str]:
    """A pattern for a line that has each of these patterns as a cell, in any order."""
    cell = r'(?=(?:.{{0,300}}[,;\t|])?[ "]*(?:{})[ "]*(?:[,;\t|]|$))'
    return re.compile("".join(map(cell.format, names)), re.IGNORECASE)


def require(lines: Sequence[TextLine], pattern: re.Pattern[str], what: str) -> int:
    if (index := find(lines, pattern)) is None:
        raise InputError(f"has no {what}")
    return index


def check_width(row: Row, names: Sequence[str]) -> None:
    """Refuse a row that lacks a cell for some name, or has a value under no name."""
    if len(row.cells) < len(names) or row.extent > len(names):
        raise LineError(row.line, f"has {row.extent} values for {len(names)} names. {CUT}")


def check_numbers(row: Row, width: int) -> None:
    if len(row.cells) != width:
        raise LineError(row.line, f"has {len(row.cells)} values where {width} belong. {CUT}")
    for cell in row.cells:
        if not is_number(cell) and not is_failure(cell):
            raise LineError(row.line, f"{brief(cell)} is not a number. {CUT}")


def check_last_number(lines: Sequence[TextLine]) -> None:
    """Refuse a last number that looks cut, since what is left of 1.2e-06 may still be one."""
    *above, last = (words(line.text) or [""] for line in lines[-12:])
    alike = [cells[-1] for cells in above if len(cells) == len(last) and is_number(cells[-1])]
    is_usual = len(alike) > 2 and all(map(_EXPONENT.search, alike))
    if is_usual and is_number(last[-1]) and not _EXPONENT.search(last[-1]):
        problem = f"ends in {brief(last[-1])}, below {brief(alike[-1])}"
        raise LineError(lines[-1].number, f"{problem}. {CUT}. If it is whole, add a line end")


def settings_in(text: str) -> dict[str, str]:
    return dict(re.findall(r'([^\s=,;"(:]{1,100}) ?= ?((?:[^\s,;"()]|,(?=\d))+)', text))
