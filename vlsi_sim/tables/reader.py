"""Reads a file, its bytes or its text as a table."""

import gzip
import io
import re
import zlib
from dataclasses import replace
from pathlib import Path

from vlsi_sim.errors import InputError
from vlsi_sim.support.reading import read_bytes
from vlsi_sim.tables import limits
from vlsi_sim.tables.assignments import are_the_data, assigned_columns, find_assignments
from vlsi_sim.tables.formats import BINARY, TEXT, binary_format, raw, text_format, workbook
from vlsi_sim.tables.formats.blocks import table_of
from vlsi_sim.tables.formats.ltspice import is_wide, logged_steps
from vlsi_sim.tables.formats.parsing import check_last_number
from vlsi_sim.tables.grid import read_grid
from vlsi_sim.tables.large import read_large
from vlsi_sim.tables.messages import LineError, about
from vlsi_sim.tables.options import Delimiter, TableOptions
from vlsi_sim.tables.rows import TextLine, comment_text
from vlsi_sim.tables.runs import chosen_rows, with_steps
from vlsi_sim.tables.table import Table

_EXCEL_HINTS: dict[str, Delimiter] = {"sep=,": ",", "sep=;": ";", "sep=|": "|", "sep=\t": "tab"}


def read_table(path: str | Path, options: TableOptions | None = None) -> Table:
    """Read a file of numbers. Raises `InputError` for what is wrong or ambiguous."""
    options = options or TableOptions()
    table = _from_bytes(read_content(path), options, str(path))
    logs = (Path(path).with_suffix(ending) for ending in (".log", ".LOG"))
    is_unnamed = table.format == "raw" and table.with_role("step")
    if is_unnamed and (log := next(filter(Path.is_file, logs), None)):
        with about(str(log)):
            table = with_steps(table, logged_steps(_lines(decoded(read_content(log)), 0)))
    return chosen_rows(table, options)


def read_content(path: str | Path) -> bytes:
    """A file's bytes, unpacked if it is gzipped."""
    content = read_bytes(path, limits.MAX_BYTES)
    if content.startswith(b"\x1f\x8b"):
        with about(str(path)), io.BytesIO(content) as packed:
            try:
                content = gzip.GzipFile(fileobj=packed).read(limits.MAX_BYTES + 1)
            except (OSError, EOFError, zlib.error) as error:
                problem = f"is damaged before byte {packed.tell():,}"
                raise InputError(f"gzip file: {problem}: {error}") from None
            limits.check_unpacked(len(content))
    return content


def decoded(content: bytes) -> str:
    from bs4.dammit import UnicodeDammit

    known = ["utf-16le"] if is_wide(content) else []
    return UnicodeDammit(content, known, user_encodings=["utf-8", "cp1252"]).unicode_markup or ""


def parse_content(content: bytes, options: TableOptions | None, source: str) -> Table:
    """The table in the bytes of a file."""
    options = options or TableOptions()
    return chosen_rows(_from_bytes(content, options, source), options)


def parse_table(text: str, options: TableOptions | None = None, source: str = "text") -> Table:
    """The table in some text. Messages call it `source`."""
    options = options or TableOptions()
    return chosen_rows(_from_text(text, options, source), options)


def _from_bytes(content: bytes, options: TableOptions, source: str) -> Table:
    name = options.format if options.format in BINARY else binary_format(content)
    if "workbook" in (name, options.format):
        with about(f"{source}: workbook"):
            text = workbook.sheet_text(content, options)
        format = None if options.format == "workbook" else options.format
        return _from_text(text, replace(options, format=format, sheet=None, delimiter=","), source)
    if name is None:
        return _from_text(decoded(content), options, source)
    with about(f"{source}: {BINARY[name].title}"):
        return table_of(source, name, BINARY[name].read(content, options), options)


def _from_text(text: str, options: TableOptions, source: str) -> Table:
    if "psfversion" in text[: raw.HEAD].lower():
        raise InputError(
            f"{source}: is one of Spectre's PSF files, which are not read. Export the waveforms "
            "from ViVA as CSV or VCSV, or the detailed results from ADE as CSV"
        )
    if options.format in BINARY or raw.is_raw(text[: raw.HEAD].encode(errors="replace")):
        as_bytes = replace(options, format=options.format if options.format in BINARY else "raw")
        return _from_bytes(text.encode(errors="replace"), as_bytes, source)
    with about(source):
        lines = _lines(text, options.skip or 0)
        if lines and lines[0].text in _EXCEL_HINTS:
            hinted = _EXCEL_HINTS[lines.pop(0).text]
            options = replace(options, delimiter=options.delimiter or hinted)
        name = text_format(lines, options)
        if name is None:
            table = _general(source, lines, options)
        else:
            with about(TEXT[name].title):
                table = table_of(source, name, TEXT[name].read(lines, options), options)
                if not text[-1:].isspace():
                    check_last_number(lines)
    return table


def _general(source: str, everything: list[TextLine], options: TableOptions) -> Table:
    if options.sheet is not None:
        raise InputError(f"holds one table, so leave out {options.spell('sheet', options.sheet)}")
    lines, comments = [], []
    for line in everything:
        if (comment := comment_text(line.text)) is None:
            lines.append(line)
        else:
            comments.append(TextLine(line.number, comment))
    assignments = find_assignments(lines)
    if are_the_data(assignments, lines, options):
        return Table(source, tuple(assigned_columns(source, assignments, options)))
    parts = source, lines, comments, options
    columns, skipped = read_large(*parts) or read_grid(*parts)
    skipped += [comment.number for comment in comments]
    return Table(source, tuple(columns), tuple(sorted(skipped)))


def _lines(text: str, skip: int) -> list[TextLine]:
    """The lines that hold anything, numbered as an editor would."""
    texts = re.sub(r"\r\n?", "\n", text).split("\n", limits.MAX_LINES)
    if len(texts) > limits.MAX_LINES and texts[-1]:
        raise InputError(f"has more than the limit of {limits.MAX_LINES:,} lines")
    lines = []
    for number, line in enumerate(texts[skip:], start=skip + 1):
        if "\0" in line:
            raise LineError(number, "holds a NUL character, so this is no text or known format")
        if len(line) > limits.MAX_LINE_LENGTH:
            limit = f"{limits.MAX_LINE_LENGTH:,} characters"
            raise LineError(number, f"is longer than the limit of {limit}")
        if line.strip():
            lines.append(TextLine(number, line))
    return lines
