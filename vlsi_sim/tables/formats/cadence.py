"""Cadence's detailed results, with one row for each output of each run."""

import re
from collections import Counter

from vlsi_sim.tables.cells import is_number
from vlsi_sim.tables.formats.blocks import Block, Series
from vlsi_sim.tables.formats.parsing import delimited, find, header_with, require, settings_in
from vlsi_sim.tables.headings import matching_key, named
from vlsi_sim.tables.limits import check_cells
from vlsi_sim.tables.messages import CUT, LineError
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.rows import Row, TextLine

_HEADER = header_with("Test", "Output", "Nominal|Spec|Pass/Fail")
_ITERATION = re.compile(r"(.+)_iter(\d+)", re.IGNORECASE)
_NOT_VALUES = ("point", "corner", "test", "output", "spec", "weight", "pass/fail", "min", "max")
_SUMMARIES = ("mean", "median", "std dev", "stddev", "sigma", "yield", "cpk", "errors", "")

Run = tuple[str, ...]


def matches(lines: list[TextLine]) -> bool:
    return find(lines[:500], _HEADER) is not None


def read(lines: list[TextLine], options: TableOptions) -> list[Block]:
    top = require(lines, _HEADER, "header with Test and Output")
    header, *rows = delimited(lines[top:], lines[top])
    names = [name.lower() for name in header.cells]
    corners = [i for i, name in enumerate(names) if name not in _NOT_VALUES + _SUMMARIES]
    corners = [i for i in corners if any(is_number(row.cell(i)) for row in rows)]
    outputs: dict[tuple[str, str], dict[Run, Row]] = {}
    runs: dict[Run, dict[str, str]] = {}
    parameters: dict[str, str] = {}
    seen: Counter[tuple[str, ...]] = Counter()
    # Above its iterations, an output has a row of its own, which is no run.
    iterated = {match[1] for row in rows for c in row.cells if (match := _ITERATION.fullmatch(c))}
    for row in rows:
        if any(cell.lower().startswith("parameters:") for cell in row.cells):
            parameters = settings_in(" ".join(row.cells))
        elif row.cells != header.cells:
            if len(row.cells) < header.extent or row.extent > len(names):
                problem = f"has {len(row.cells)} cells, but the header has {header.extent}"
                raise LineError(row.line, f"{problem}. {CUT}")
            cells = dict(zip(names, row.cells, strict=False))
            if cells["output"] in iterated:
                continue
            match = _ITERATION.fullmatch(cells["output"])
            output = (matching_key(cells["test"]), match[1] if match else cells["output"])
            point = (cells.get("point", ""), match[2] if match else "", cells.get("corner", ""))
            seen[*output, *point] += 1
            for index in corners:
                run = (*point, str(seen[*output, *point]), str(index))
                corner = cells.get("corner") or header.cells[index]
                runs.setdefault(run, parameters | {"corner": corner})
                outputs.setdefault(output, {})[run] = Row(row.line, [row.cells[index]])
    check_cells(len(runs) * len(outputs))
    series = _outputs(outputs, list(runs))
    for name in dict.fromkeys(name for own in runs.values() for name in own):
        cells_of = [own.get(name, "") for own in runs.values()]
        series.append(Series(named(name), cells_of, "index" if "iteration" in name else "setting"))
    return [Block(series, series[0].lines, suffixes="cadence")] if series else []


def _outputs(outputs: dict[tuple[str, str], dict[Run, Row]], runs: list[Run]) -> list[Series]:
    """A series for each output. One that several tests have is named after its test too."""
    tests = Counter(name for _, name in outputs)
    series = []
    for (test, name), found in outputs.items():
        absent = Row(next(iter(found.values())).line, [""])
        rows = [found.get(run, absent) for run in runs]
        heading = named(f"{test}:{name}" if tests[name] > 1 else name)
        # A lone output can still be chosen by the file's own heading.
        heading = heading._replace(text="Nominal") if len(outputs) == 1 else heading
        series.append(Series(heading, [r.cells[0] for r in rows], lines=[r.line for r in rows]))
    return series
