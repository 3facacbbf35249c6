"""Xyce's `.prn` files, whose index starts again at each step."""

import re
from dataclasses import replace
from itertools import pairwise

from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.formats.blocks import Block, Series, signals
from vlsi_sim.tables.formats.parsing import check_numbers, find, worded
from vlsi_sim.tables.headings import named
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Row, TextLine

_HEADER = re.compile(r"\W*(?:STEPNUM|Index)\b", re.IGNORECASE)
_END = re.compile(r"\W*End\W+of\W+Xyce", re.IGNORECASE)
_OWN_HEADER = re.compile(r"Index {2,}(?:TIME|FREQ|[VI]\(|\{)")
_SAMPLE = re.compile(r"(.+)_(\d+)")
_OWN_ROW = re.compile(r"0 {2,}-?\d\.\d{8}e[-+]\d\d")


def matches(lines: list[TextLine]) -> bool:
    # Known by its closing line, or by its very spacing if that line was lost.
    is_own = len(lines) > 1 and _OWN_HEADER.match(lines[0].text) and _OWN_ROW.match(lines[1].text)
    return bool(is_own) or find(lines[-10:], _END) is not None


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    if find(lines[-10:], _END) is None and options.format is None:
        remedy = f"If it was written without one, set {options.spell('format', 'xyce')}"
        raise LineError(lines[-1].number, f"no closing line follows. {CUT}. {remedy}")
    lines = lines[find(lines, _HEADER) or 0 :]
    if not (rows := worded(line for line in lines if not _END.match(line.text))):
        return []
    header = rows[0]
    if any(map(is_number, header.cells)):
        raise LineError(header.line, "has numbers where the names belong")
    rows = [row for row in rows if row.cells != header.cells]
    for row in rows:
        check_numbers(row, len(header.cells))
    names, runs = _steps(header.cells, rows)
    is_indexed = names[0].lower() == "index"
    # Of a DC sweep, Xyce prints only what it was asked for.
    firsts = {tuple(row.cell(is_indexed) for row in run) for run in runs}
    has_scale = len(runs) > 1 and len(firsts) == 1 and len(names) > is_indexed + 1
    blocks = []
    for number, run in enumerate(runs, start=1):
        series = signals(names, run)
        if is_indexed:
            series[0] = replace(series[0], role="index")
        if has_scale:
            series[is_indexed] = replace(series[is_indexed], role="scale")
        step = Block(series, [row.line for row in run], is_step=True)
        blocks += _embedded_samples(step, number) or [step]
    return blocks


def _steps(names: list[str], rows: list[Row]) -> tuple[list[str], list[list[Row]]]:
    """The names and each step's rows, without the step's number."""
    firsts = [row.cells[0] for row in rows]
    if names[0].lower() == "stepnum" and len(names) > 1:
        starts = [i for i, first in enumerate(firsts) if i == 0 or first != firsts[i - 1]]
        names, rows = names[1:], [Row(row.line, row.cells[1:]) for row in rows]
    else:
        # The index starts again, or else the scale does.
        starts = [index for index, first in enumerate(firsts) if first == firsts[0]]
    return names, [rows[start:stop] for start, stop in pairwise([*starts, len(rows)])]


def _embedded_samples(step: Block, number: int) -> list[Block]:
    """A run for each sample, where `{V(OUT)}_0`, `{V(OUT)}_1` and so on stand side by side."""
    samples: dict[str, list[Series]] = {}
    for each in step.series:
        match = _SAMPLE.fullmatch(each.heading.name)
        if match and match[1].endswith((")", "}")):
            samples.setdefault(match[2], []).append(replace(each, heading=named(match[1])))
    shared = [each for each in step.series if each.role != "data"]
    settings = {"step": str(number)}
    return [Block(shared + own, step.lines, settings=settings) for own in samples.values()]
