"""The blocks that every format's reader gives, and the table that they make."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables import limits
from vlsi_sim.tables.cells import NumberCells, joined
from vlsi_sim.tables.headings import Heading, matching_key, named
from vlsi_sim.tables.messages import choices
from vlsi_sim.tables.options import Format, TableOptions
from vlsi_sim.tables.quantity import Suffixes
from vlsi_sim.tables.rows import Row, usual_decimal
from vlsi_sim.tables.runs import POINT
from vlsi_sim.tables.table import Column, Role, Table

Item = TypeVar("Item")

_SCALES = {"time": "s", "freq": "Hz", "freq.": "Hz", "frequency": "Hz"}


@dataclass(frozen=True)
class Series:
    heading: Heading
    cells: Sequence[str]
    role: Role = "data"
    lines: Sequence[int] = ()
    """If they are not those of its block."""


@dataclass(frozen=True)
class Block:
    """Series that were read together. Those with one name and headings are a table's runs."""

    series: list[Series]
    lines: Sequence[int]
    name: str = ""
    settings: dict[str, str] = field(default_factory=dict)
    """What was stepped, and its value in this run."""
    place: str = "line"
    suffixes: Suffixes | None = None
    is_step: bool = False
    """Whether something was stepped, even if there are no `settings` to say what."""


def signal(name: str, cells: Sequence[str]) -> Series:
    """A simulator's vector, which is the scale if it is the time or what was swept."""
    key = name.lower()
    is_scale = key in _SCALES or key.endswith("sweep")
    return Series(named(name, _SCALES.get(key, "")), cells, "scale" if is_scale else "data")


def signals(names: Sequence[str], rows: Sequence[Row]) -> list[Series]:
    return [signal(name, [row.cells[i] for row in rows]) for i, name in enumerate(names)]


def polar(name: str, values: NDArray[Any], unit: str = "") -> list[Series]:
    """A complex vector as real ones, under the names that SPICE gives them."""
    with np.errstate(all="ignore"):
        parts = {
            "mag": (np.abs(values), unit),
            "db": (20 * np.log10(np.abs(values)), "dB"),
            "ph": (np.angle(values, deg=True), "deg"),
            "re": (values.real, unit),
            "im": (values.imag, unit),
        }
    return [Series(named(f"{k}({name})", u), NumberCells(part)) for k, (part, u) in parts.items()]


def chosen(found: Mapping[str, Item], options: TableOptions) -> Item:
    """The only table of a file, or the one that `sheet` gives by name or number."""
    names = list(found)
    if not names:
        raise InputError("holds no numbers")
    if options.sheet is None and len(names) == 1:
        return found[names[0]]
    key = str(options.sheet)
    same = [name for name in names if name == key]
    same = same or [name for name in names if matching_key(name) == matching_key(key)]
    if options.sheet is not None and same:
        return found[same[0]]
    if key.isdecimal() and 1 <= int(key) <= len(names):
        return found[names[int(key) - 1]]
    lead = f"holds {len(names)} tables" if options.sheet is None else f"has no table {brief(key)}"
    raise InputError(f"{lead}. Choose with {options.spell('sheet', 'NAME')}: {choices(names)}")


def table_of(source: str, format: Format, blocks: list[Block], options: TableOptions) -> Table:
    runs = chosen(_by_name([block for block in blocks if block.series and block.lines]), options)
    first = runs[0]
    limits.check_columns(len(first.series) + len(first.settings))
    series = list(first.series)
    if len(runs) > 1:
        series = [
            replace(own, cells=joined([run.series[i].cells for run in runs]), lines=())
            for i, own in enumerate(series)
        ]
        series += _run_series(runs)
    lines = first.lines if len(runs) == 1 else [line for run in runs for line in run.lines]
    options = replace(options, suffixes=options.suffixes or first.suffixes)
    text = [each.cells[:40] for each in series[:100] if not isinstance(each.cells, NumberCells)]
    decimal = usual_decimal((cell for cells in text for cell in cells), options)
    columns = [
        Column(
            source, n, s.heading, s.cells, s.lines or lines, options, decimal, s.role, first.place
        )
        for n, s in enumerate(series, start=1)
    ]
    return Table(source, tuple(columns), format=format)


def _by_name(blocks: list[Block]) -> dict[str, list[Block]]:
    kinds: dict[tuple[str, ...], list[Block]] = {}
    for block in blocks:
        names = (each.heading.text.lower() for each in block.series)
        kinds.setdefault((block.name, *names), []).append(block)
    found: dict[str, list[Block]] = {}
    for number, ((name, *_), runs) in enumerate(kinds.items(), start=1):
        found[name if name and name not in found else f"{name or 'table'} {number}"] = runs
    return found


def _run_series(runs: list[Block]) -> list[Series]:
    sizes = [len(run.lines) for run in runs]
    numbers = NumberCells(np.repeat(np.arange(1, len(runs) + 1), sizes))
    names = dict.fromkeys(name for run in runs for name in run.settings)
    taken = {name.lower() for name in (*names, *(each.heading.name for each in runs[0].series))}
    series = [Series(named("run#" if "run" in taken else "run"), numbers, "run")]
    roles = {each.role for each in runs[0].series}
    if runs[0].is_step and not names and "setting" not in roles:
        series.append(Series(named("step#" if "step" in taken else "step"), numbers, "step"))
    for name in names:
        cells = joined([[run.settings.get(name, "")] * len(run.lines) for run in runs])
        series.append(Series(named(name), cells, "setting"))
    if "scale" not in roles and max(sizes) > 1:
        points = np.concatenate([np.arange(1, size + 1) for size in sizes])
        series.append(Series(named(POINT), NumberCells(points), "index"))
    return series
