"""One sheet of a workbook as text. Formulas give their saved values, and are never run."""

import csv
import io
import re
import zipfile

from vlsi_sim.errors import InputError
from vlsi_sim.tables import limits
from vlsi_sim.tables.formats.blocks import chosen
from vlsi_sim.tables.formats.parsing import ZIP_ERRORS, unzipped
from vlsi_sim.tables.messages import CUT
from vlsi_sim.tables.options import TableOptions

_ZIP, _OLE = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_DIRECTORY_END = b"PK\x05\x06"
_ERROR = re.compile(rb'(<c [^<>]*\bt=)"e"')
_FILLED = re.compile(rb'<c r="([A-Z]{1,3})(\d{1,9})"[^<>]*(?<!/)>')


def matches(content: bytes) -> bool:
    return content.startswith((_ZIP, _OLE))


def sheet_text(content: bytes, options: TableOptions) -> str:
    """The chosen sheet as CSV, with one line for each of its rows."""
    from python_calamine import CalamineError, CalamineWorkbook

    try:
        if content.startswith(_ZIP):
            _check_size(parts := unzipped(content))
            content = _errors_as_text(parts) or content
        book = CalamineWorkbook.from_filelike(io.BytesIO(content))
        sheets = {name: book.get_sheet_by_name(name) for name in book.sheet_names}
    except (CalamineError, *ZIP_ERRORS) as error:
        is_cut = content.startswith(_ZIP) and _DIRECTORY_END not in content[-70_000:]
        problem = f"it ends at byte {len(content):,}, before its list of parts" if is_cut else error
        raise InputError(f"cannot be opened: {problem}. {CUT}") from None
    sheet = chosen({name: sheet for name, sheet in sheets.items() if sheet.height}, options)
    bottom, right = sheet.end or (0, 0)
    limits.check_cells((bottom + 1) * (right + 1))
    text = io.StringIO()
    csv.writer(text).writerows(map(_cell, row) for row in sheet.to_python(skip_empty_area=False))
    return text.getvalue()


def _cell(value: object) -> str:
    return (
        repr(value).removesuffix(".0") if isinstance(value, float) else " ".join(str(value).split())
    )


def _errors_as_text(parts: dict[str, bytes]) -> bytes | None:
    """A copy of the workbook with errors such as #DIV/0! as text, if it has any."""
    # The library gives them as empty cells, and a failed run would pass for a blank row.
    sheets = [name for name in parts if name.endswith(".xml") and b't="e"' in parts[name]]
    if not sheets:
        return None
    with zipfile.ZipFile(copy := io.BytesIO(), "w") as archive:
        for name, part in parts.items():
            archive.writestr(name, _ERROR.sub(rb'\1"str"', part) if name in sheets else part)
    return copy.getvalue()


def _check_size(parts: dict[str, bytes]) -> None:
    # The library makes room for the whole rectangle that a sheet's cells span.
    for sheet in (part for name, part in parts.items() if name.startswith("xl/worksheets/")):
        rows, letters = 0, {b"A"}
        for cell in _FILLED.finditer(sheet):
            rows = max(rows, int(cell[2]))
            letters.add(cell[1])
        last = max(letters, key=lambda own: (len(own), own))
        limits.check_cells(rows * sum((c - 64) * 26**i for i, c in enumerate(last[::-1])))
