"""Keysight B1500 (EasyEXPERT) exports, in which each line starts with what it is."""

import re
from collections import Counter
from dataclasses import replace

from vlsi_sim.tables.formats.blocks import Block, Series
from vlsi_sim.tables.formats.parsing import check_width, delimited, find, require
from vlsi_sim.tables.headings import named
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Row, TextLine

_TAG = re.compile(
    r"\W*(?:SetupTitle|TestParameter|Dimension[12]|Data(?:Name|Unit|Value))\b", re.IGNORECASE
)
_NAMES = re.compile(r"\W*DataName\b", re.IGNORECASE)
_TITLE = re.compile(r"\W*SetupTitle\b", re.IGNORECASE)
_PARAMETER = "parameter "


def matches(lines: list[TextLine]) -> bool:
    return find(lines[:5], _TITLE) is not None or find(lines[:1000], _NAMES) is not None


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    header = lines[require(lines, _NAMES, f"DataName line. {CUT}")]
    records: list[tuple[dict[str, Row], list[Row]]] = []
    tags: dict[str, Row] = {}
    for row in delimited([line for line in lines if _TAG.match(line.text)], header):
        tag, rest = row.cells[0].lower(), Row(row.line, row.cells[1:])
        if tag == "dataname":
            records.append(({**tags, tag: rest}, []))
            tags = {}
        elif tag == "datavalue" and records:
            records[-1][1].append(rest)
        elif tag == "dataunit" and records:
            records[-1][0][tag] = rest
        elif tag == "testparameter":
            tags[_PARAMETER + rest.cell(0)] = Row(row.line, rest.cells[1:])
        else:
            tags[tag] = rest
    if tags:
        raise LineError(lines[-1].number, f"ends before the last record's data. {CUT}")
    settings = _changed_parameters([tags for tags, _ in records])
    pairs = zip(records, settings, strict=True)
    blocks = [block for (tags, rows), own in pairs for block in _sweeps(tags, rows, own)]
    # The primary sweep comes first, and is known by its values coming again.
    firsts = Counter(tuple(block.series[0].cells) for block in blocks)
    for block in blocks:
        first = block.series[0]
        if len(block.series) > 1 and firsts[tuple(first.cells)] > 1 and len(set(first.cells)) > 1:
            block.series[0] = replace(first, role="scale")
    return blocks


def _changed_parameters(records: list[dict[str, Row]]) -> list[dict[str, str]]:
    """Each record's values of the parameters that are not the same in all records."""
    found = [
        {
            tag.removeprefix(_PARAMETER): " ".join(filter(None, row.cells))
            for tag, row in tags.items()
            if tag.startswith(_PARAMETER)
        }
        for tags in records
    ]
    counts = Counter(name for name, _ in {item for own in found for item in own.items()})
    return [{name: value for name, value in own.items() if counts[name] > 1} for own in found]


def _sweeps(tags: dict[str, Row], rows: list[Row], settings: dict[str, str]) -> list[Block]:
    # Dimension1 counts the points of a sweep, and Dimension2 the steps of a second source.
    header = tags["dataname"]
    names = header.cells[: header.extent]
    points, sweeps = _size(tags.get("dimension1"), len(rows)), _size(tags.get("dimension2"), 1)
    if len(rows) != points * sweeps or not rows or not names:
        problem = f"has {len(rows):,} rows below it, where {points * sweeps:,} are declared"
        raise LineError(header.line, f"{problem}. {CUT}")
    # A result such as a threshold has one value in a record, and the rows below may end before it.
    sizes = tags.get("dimension1", header)
    swept = max((i + 1 for i in range(len(names)) if sizes.cell(i) != "1"), default=len(names))
    for index, row in enumerate(rows):
        check_width(row, names[: max(len(row.cells), swept)] if index else names)
    units = tags.get("dataunit", Row(header.line, []))
    headings = [named(name, units.cell(index)) for index, name in enumerate(names)]
    title = tags["setuptitle"].cell(0) if "setuptitle" in tags else ""
    blocks: list[Block] = []
    for start in range(0, len(rows), points):
        own = rows[start : start + points]
        series = [Series(h, [row.cell(i) for row in own]) for i, h in enumerate(headings)]
        step = {"VAR2": str(len(blocks) + 1)} if sweeps > 1 else {}
        blocks.append(Block(series, [row.line for row in own], title, settings | step))
    return blocks


def _size(row: Row | None, default: int) -> int:
    cells = row.cells if row else []
    return max((int(cell) for cell in cells if re.fullmatch(r"\d{1,18}", cell)), default=default)
