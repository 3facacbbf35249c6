"""Xyce's `.prn` files, whose index starts again at each step."""

import re
from dataclasses import replace
from itertools import pairwise

from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.formats.blocks import Block, check_numbers, find, signals, worded
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Line, Row

_HEADER = re.compile(r"\W*(?:STEPNUM\W+)?Index\b", re.IGNORECASE)
_END = re.compile(r"\W*End\W+of\W+Xyce", re.IGNORECASE)
_OWN_HEADER = re.compile(r"Index {2,}(?:TIME|FREQ|[VI]\(|\{)")
_OWN_ROW = re.compile(r"0 {2,}-?\d\.\d{8}e[-+]\d\d")


def matches(lines: list[Line]) -> bool:
    # Known by its closing line, or by its very spacing if that line was lost.
    is_own = len(lines) > 1 and _OWN_HEADER.match(lines[0].text) and _OWN_ROW.match(lines[1].text)
    return bool(is_own) or find(lines[-10:], _END) is not None


def read(lines: list[Line], options: TableOptions) -> list[Block]:
    if find(lines[-10:], _END) is None and options.format is None:
        remedy = f"If it was written without one, set {options.spell('format', 'xyce')}"
        raise LineError(lines[-1].number, f"no closing line follows. {CUT}. {remedy}")
    lines = lines[find(lines, _HEADER) or 0 :]
    if not (rows := worded(line for line in lines if not _END.match(line.text))):
        return []
    if rows[0].cells[0].lower() == "stepnum" and len(rows[0].cells) > 1:
        rows = [Row(row.line, row.cells[1:]) for row in rows]
    header = rows[0]
    if any(map(is_number, header.cells)):
        raise LineError(header.line, "has numbers where the names belong")
    rows = [row for row in rows if row.cells != header.cells]
    for row in rows:
        check_numbers(row, len(header.cells))
    is_indexed = header.cells[0].lower() == "index"
    # Without an index, the scale shows where a step starts.
    starts = [index for index, row in enumerate(rows) if row.cells[0] == rows[0].cells[0]]
    runs = [rows[start:stop] for start, stop in pairwise([*starts, len(rows)])]
    # Of a DC sweep, Xyce prints only what it was asked for.
    firsts = {tuple(row.cell(is_indexed) for row in run) for run in runs}
    has_scale = len(runs) > 1 and len(firsts) == 1 and len(header.cells) > is_indexed + 1
    blocks = []
    for run in runs:
        series = signals(header.cells, run)
        if is_indexed:
            series[0] = replace(series[0], role="index")
        if has_scale:
            series[is_indexed] = replace(series[is_indexed], role="scale")
        blocks.append(Block(series, [row.line for row in run]))
    return blocks
