"""LTspice's logs, with a table for each `.meas`, and its exports of waveforms."""

import re
from dataclasses import replace
from itertools import pairwise, takewhile

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables.formats.blocks import Block, Series, signal
from vlsi_sim.tables.formats.parsing import (
    check_numbers,
    filled,
    find,
    require,
    settings_in,
    worded,
    words,
)
from vlsi_sim.tables.headings import named, signal_unit
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Row, TextLine

_WIDE = re.compile(rb"(?:[\t\n\r -~]\0){6}")
_MEASUREMENT = re.compile(r'\W*Measurement:[\s,;"]*([^\s,;"]+)', re.IGNORECASE)
_STEP = re.compile(r'[\s,;"]*\.step\W', re.IGNORECASE)
_STEP_COLUMN = re.compile(r"\W*step\b", re.IGNORECASE)
_TOP = re.compile(r"\W*(?:Circuit:|LTspice\b)", re.IGNORECASE)
_END = re.compile(r"\W*Total\W+elapsed\W+time:", re.IGNORECASE)
_RUN = re.compile(r"\W*Step\W+Information:", re.IGNORECASE)
_RUN_OF = re.compile(r"\((?:Run|Step):\W*(\d{1,9})/(\d{1,9})\)", re.IGNORECASE)
_AC_HEADER = re.compile(r'"?Freq\.["\t,; ]+[VI]\w?\(', re.IGNORECASE)
_HEADER = re.compile(r'"?(?:time|Freq\.)["\t,; ]', re.IGNORECASE)
_POLAR = re.compile(r"\((\S+?)dB[,;] ?(\S*\d)\D*\)", re.IGNORECASE)
_CARTESIAN = re.compile(r"\(?([^,()]*\.[^,()]*),([^,()]+)\)?")


def is_wide(content: bytes) -> bool:
    """Whether text is in UTF-16LE with no byte-order mark, as LTspice writes it."""
    return _WIDE.match(content) is not None


def is_log(lines: list[TextLine]) -> bool:
    if find(lines[:5], _TOP) is not None and any(find(lines, p) for p in (_END, _STEP)):
        return True
    return any(
        _MEASUREMENT.match(a.text) and _STEP_COLUMN.match(b.text) for a, b in pairwise(lines)
    )


def logged_steps(lines: list[TextLine]) -> list[dict[str, str]]:
    """What a log says was stepped, for each run."""
    # An expanded netlist lists the directive too, which sets nothing.
    return [settings_in(text) for _, text in lines if _STEP.match(text) and "=" in text]


def read_log(lines: list[TextLine], options: TableOptions) -> list[Block]:
    lines = filled(lines)
    steps, units = logged_steps(lines), {}
    found: dict[str, dict[int, Row]] = {}
    for index, line in enumerate(lines):
        if match := _MEASUREMENT.match(line.text):
            if match[1] in found:
                raise LineError(line.number, f"measures {brief(match[1])} again. Give one log")
            found[match[1]] = _measured(lines, index, len(steps))
            # What was measured heads the values, and shows their unit.
            heads = [word for own in lines[index + 1 : index + 2] for word in words(own.text)]
            units[match[1]] = signal_unit("".join(heads[1:2]))
    if not (numbers := sorted({*range(1, len(steps) + 1)}.union(*found.values()))) or not found:
        raise InputError(
            "holds no results of .meas under a .step. The waveforms are in the raw file"
        )
    series = []
    for name, rows in found.items():
        lost = Row(min((row.line for row in rows.values()), default=1), ["failed"])
        own = [rows.get(number, lost) for number in numbers]
        parts = _parts(name, own, 0, units[name])
        series += [replace(each, lines=[row.line for row in own]) for each in parts]
    if len(steps) == len(numbers):
        for name in steps[0]:
            series.append(Series(named(name), [step.get(name, "") for step in steps], "setting"))
    return [Block(series, series[0].lines, suffixes="spice")]


def _measured(lines: list[TextLine], at: int, steps: int) -> dict[int, Row]:
    """Each step's value. What follows it on its line, such as FROM and TO, is not a result."""
    below = (lines[index] for index in range(at + 2, len(lines)))
    rows = worded(takewhile(lambda line: re.match(r'[\s,;"]*\d', line.text), below))
    found: dict[int, Row] = {}
    for row in rows:
        step = int(row.cells[0]) if row.cells[0].isdecimal() else 0
        is_whole = (
            len(row.cells) == len(words(lines[at + 1].text)) or " " in lines[at + 1].text.strip()
        )
        is_failed = row.cell(1).lower().startswith("fail")
        if not step or step in found or len(row.cells) < 2 or not (is_whole or is_failed):
            raise LineError(row.line, f"{row.shown()} is not a new step and its value. {CUT}")
        found[step] = Row(row.line, row.cells[1:2])
    if at + 2 + len(rows) >= len(lines) and len(rows) < steps:
        raise LineError(lines[-1].number, f"ends after {len(rows)} of {steps} steps. {CUT}")
    return found


def is_export(lines: list[TextLine]) -> bool:
    return find(lines[:10], _RUN) is not None or _AC_HEADER.match(lines[0].text) is not None


def read_export(lines: list[TextLine], options: TableOptions) -> list[Block]:
    lines = filled(lines)
    starts = [index for index, line in enumerate(lines) if _RUN.match(line.text)]
    top = starts[0] - 1 if starts else require(lines, _HEADER, "header of time or Freq.")
    if top < 0:
        raise LineError(lines[0].number, "has no names above it")
    names, blocks = words(lines[top].text), []
    for start, stop in pairwise([*(starts or [top]), len(lines)]):
        rows = [_paired(row, len(names)) for row in worded(lines[start + 1 : stop])]
        if not rows:
            raise LineError(lines[start].number, f"has no values below it. {CUT}")
        series = [part for index, name in enumerate(names) for part in _parts(name, rows, index)]
        series[0] = replace(signal(names[0], series[0].cells), role="scale")
        stepped = settings_in(lines[start].text)
        blocks.append(Block(series, [row.line for row in rows], settings=stepped, suffixes="spice"))
    if starts and (last := _RUN_OF.search(lines[starts[-1]].text)):
        _check_whole(blocks, int(last[1]), int(last[2]), options)
    return blocks


def _check_whole(blocks: list[Block], last: int, total: int, options: TableOptions) -> None:
    if last < total and options.format is None:
        remedy = f"If only some were exported, set {options.spell('format', 'ltspice-export')}"
        raise LineError(blocks[-1].lines[-1], f"ends in run {last} of {total}. {CUT}. {remedy}")
    *others, end = (block.series[0].cells[-1] for block in blocks)
    if len(others) > 1 and len(set(others)) == 1 and end != others[0]:
        raise LineError(blocks[-1].lines[-1], f"ends at {end}, not {others[0]}. {CUT}")


def _paired(row: Row, width: int) -> Row:
    """The row with each real and imaginary part rejoined, which a bare comma had parted."""
    cells = row.cells
    if len(cells) == 2 * width - 1 > width and all("." in cell for cell in cells):
        cells = [cells[0], *map(",".join, zip(cells[1::2], cells[2::2], strict=True))]
    if len(cells) != width:
        check_numbers(row, width)
    return Row(row.line, cells)


def _parts(name: str, rows: list[Row], index: int, unit: str = "") -> list[Series]:
    """A column's series: two for complex values, where the magnitude in dB has the plain name."""
    cells = [row.cells[index] for row in rows]
    forms = {
        _POLAR: (named(name, "dB"), named(f"ph({name})", "deg")),
        _CARTESIAN: (named(f"re({name})"), named(f"im({name})")),
    }
    form = next((form for form in forms if any(map(form.fullmatch, cells[:100]))), None)
    parts = [[cell] for cell in cells]
    if form:
        parts = [list(m.groups()) if (m := form.fullmatch(cell)) else [cell] for cell in cells]
        parts = [own * 2 if own[0].lower().startswith("fail") else own for own in parts]
    headings = forms[form] if form else (named(name, unit),)
    for row, own in zip(rows, parts, strict=True):
        check_numbers(Row(row.line, own), len(headings))
    return [Series(heading, [own[i] for own in parts]) for i, heading in enumerate(headings)]
