"""SPICE raw files, as ngspice, Xyce and LTspice write them: one plot after another."""

import re
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief
from vlsi_sim.tables import limits
from vlsi_sim.tables.cells import NumberCells, is_number
from vlsi_sim.tables.formats.blocks import Block, Series, polar, signal
from vlsi_sim.tables.formats.ltspice import is_wide
from vlsi_sim.tables.headings import named
from vlsi_sim.tables.messages import CUT
from vlsi_sim.tables.options import TableOptions

HEAD = 4000
_SIGNATURE = re.compile(rb"\W*Title:.*?[\r\n]\W*Plotname:", re.IGNORECASE | re.DOTALL)
_DATA = re.compile(rb"[\r\n](Binary|Values):[ \t,;]*(?:\r?\n|\r)", re.IGNORECASE)
_WIDE_DATA = re.compile(rb"\n\0(B\0i\0n\0a\0r\0y|V\0a\0l\0u\0e\0s)\0:\0(?:\r\0)?\n\0")
_NEXT = re.compile(rb"Title:|Plotname:|\Z", re.IGNORECASE)
_BLANK = re.compile(rb"\s*\Z")
_CSV = re.compile(rb"\s*[A-Za-z][ -~]*(?:\r?\n[-+.,\w \t]*)++\Z")
_STEP = re.compile(r"Step Analysis: Step (\d{1,9}) of (\d{1,9})", re.IGNORECASE)
_STEPPED = re.compile(r"name = (\S+) value = (\S+)", re.IGNORECASE)
_UNITS = {"voltage": "V", "current": "A", "device_current": "A", "subckt_current": "A"}
_SWEEPS = ("transient", "ac analysis", "dc transfer", "spectral")


@dataclass(frozen=True)
class Header:
    name: str
    flags: list[str]
    points: int
    variables: list[list[str]]
    """Each one's name and kind, and perhaps its own length as dims=N."""
    is_ltspice: bool
    is_qspice: bool
    offset: float
    settings: dict[str, str]
    steps_left: int
    """How many more plots Xyce's title promises."""


def is_raw(content: bytes) -> bool:
    return _SIGNATURE.match(content[:HEAD].replace(b"\0", b"")) is not None


def read(content: bytes, options: TableOptions) -> list[Block]:
    wide = is_wide(content) or content.startswith(b"\xff\xfe")
    blocks: list[Block] = []
    at = total = steps_left = 0
    while not _BLANK.match(content, at):
        place = f"the plot at byte {at:,}"
        if not (mark := (_WIDE_DATA if wide else _DATA).search(content, at)):
            raise InputError(f"{place} has no Values: or Binary: line. {CUT}")
        is_text = mark[1][:1].lower() == b"v"
        if wide and is_text:
            content = content[:at] + content[at:].decode("utf-16le", "replace").encode()
            wide = False
            continue
        text = content[at : mark.start()].decode("utf-16le" if wide else "utf-8", "replace")
        try:
            header = _header(text)
            vectors, at = (_text if is_text else _binary)(content, mark.end(), header)
            limits.check_values(total := total + header.points * len(vectors))
            blocks += _runs(header, vectors)
            steps_left = header.steps_left
        except InputError as error:
            raise InputError(f"{place} {error}") from None
    if steps_left > 0 and options.format is None:
        remedy = f"To read the steps that are there, set {options.spell('format', 'raw')}"
        raise InputError(f"ends at byte {at:,}, {steps_left:,} short of its steps. {CUT}. {remedy}")
    return blocks


def _header(text: str) -> Header:
    top, *listed = re.split(r"(?im)^Variables:", text.replace("\r", "\n"), maxsplit=1)
    fields = {k.lower(): v.strip(" \t,;") for k, v in re.findall(r"(?m)^\W*([\w. ]+):(.*)", top)}
    variables = [own[1:] for line in "".join(listed).split("\n") if len(own := line.split()) > 2]
    try:
        count, points = int(fields["no. variables"]), int(fields["no. points"])
        offset = float(fields.get("offset", 0))
    except (KeyError, ValueError):
        raise InputError(f"does not give its numbers of variables and points. {CUT}") from None
    if count != len(variables) or min(count, points) < 1:
        raise InputError(f"lists {len(variables)} of {count} variables, at {points} points. {CUT}")
    limits.check_columns(count)
    flags = fields.get("flags", "").lower().split()
    if "unpadded" in flags:
        raise InputError("is unpadded. Write it again without `set nopadding`")
    makers = [maker in fields.get("command", "").lower() for maker in ("ltspice", "qspice")]
    # Xyce puts the step before the name of the analysis.
    title = fields.get("plotname", "")
    name = re.sub(r"(?i)^.*step \d+ of \d+.*value = \S+\s*", "", title)
    left = int(step[2]) - int(step[1]) if (step := _STEP.match(title)) else 0
    settings = dict(_STEPPED.findall(title))
    return Header(name, flags, points, variables, makers[0], makers[1], offset, settings, left)


def _binary(content: bytes, at: int, header: Header) -> tuple[list[NDArray[Any]], int]:
    kinds = ["<c16" if "complex" in header.flags else "<f8"] * len(header.variables)
    if header.is_ltspice and not {"complex", "double"} & set(header.flags):
        kinds[1:] = ["<f4"] * (len(kinds) - 1)
    if header.is_qspice:
        kinds[0] = "<f8"
    point = np.dtype([("", kind) for kind in kinds])
    if (held := (len(content) - at) // point.itemsize) < header.points:
        raise InputError(f"claims {header.points:,} points, but holds {held:,}. {CUT}")
    end = at + header.points * point.itemsize
    following = content[end : end + 100].replace(b"\0", b"").lstrip()
    if _CSV.match(content, end):
        end = len(content)  # Xyce may print a table of text after the last plot.
    elif header.is_ltspice and len(content) - end == point.itemsize:
        end = len(content)  # LTspice may leave one spare row, which its count does not include.
    elif not _NEXT.match(following) or (not following and content[end:].strip()):
        raise InputError(f"holds more than its {header.points:,} points. {CUT}")
    if "fastaccess" in header.flags:
        starts = at + header.points * np.cumsum([0, *(np.dtype(k).itemsize for k in kinds[:-1])])
        pairs = zip(kinds, starts.tolist(), strict=True)
        return [np.frombuffer(content, kind, header.points, start) for kind, start in pairs], end
    points = np.frombuffer(content, point, header.points, at)
    return [points[name] for name in point.names or ()], end


def _text(content: bytes, at: int, header: Header) -> tuple[list[NDArray[Any]], int]:
    following = _NEXT.search(content, at)
    assert following is not None
    end, is_complex = following.start(), "complex" in header.flags
    width = 1 + len(header.variables) * (1 + is_complex)
    cells = content[at:end].replace(b",", b" ").split(None, limits.MAX_CELLS)
    limits.check_cells(len(cells))
    if len(cells) != width * header.points:
        raise InputError(
            f"claims {header.points:,} points, but holds {len(cells) / width:g}. {CUT}"
        )
    values = np.empty(len(cells))
    for index, cell in enumerate(cells):
        try:
            values[index] = float(cell)
        except ValueError:
            shown = brief(cell.decode(errors="replace"))
            raise InputError(f"has {shown} at point {index // width + 1}. {CUT}") from None
    points = values.reshape(-1, width)
    is_last_cut = b"e" in cells[1].lower() and not re.search(rb"(?i)e[-+]\d\d|nan|inf", cells[-1])
    if (
        is_last_cut
        or not (np.isfinite(points[:, 0]) & (points[:, 0] == points[:, 0].round())).all()
    ):
        raise InputError(f"has a value that is not whole, or not in its place. {CUT}")
    vectors = np.ascontiguousarray(points[:, 1:])
    return list((vectors.view(complex) if is_complex else vectors).T), end


def _runs(header: Header, vectors: list[NDArray[Any]]) -> list[Block]:
    """A block for each run. LTspice puts all in one plot, where the scale starts again."""
    axis, kind = vectors[0].real, header.variables[0][1].lower()
    if header.is_ltspice and kind == "time":
        # The sign marks compressed points, and time counts from where saving began.
        axis = np.abs(axis) + header.offset
    is_swept = kind in ("time", "frequency") or any(s in header.name.lower() for s in _SWEEPS)
    is_stepped = "stepped" in header.flags
    starts = _starts(axis, kind) if is_stepped and is_swept else [0]
    series = []
    for index, (name, kind, *more) in enumerate(header.variables):
        unit, values = _UNITS.get(kind.lower(), ""), vectors[index]
        # ngspice pads a shorter vector with zeros, which are no samples.
        if short := re.search(r"\bdims=(\d{1,9})(?!\S)", " ".join(more)):
            values = np.where(np.arange(len(values)) < int(short[1]), values, np.nan)
        if index == 0 and (is_swept or is_stepped):
            own = signal(name, NumberCells(axis))
            heading = named(name, own.heading.unit or unit)
            series.append(Series(heading, own.cells, "scale" if is_swept else "setting"))
        elif kind.lower() == "parameter":
            series.append(Series(named(name), NumberCells(values.real), "setting"))
        elif np.iscomplexobj(values):
            series += polar(name, values, unit)
        else:
            # A constant that a loop wrote is named after its value, which differs in each run.
            name = "tag" if is_number(name) and not np.ptp(values) and not unit else name
            series.append(Series(named(name, unit), NumberCells(values)))
    return [
        Block(
            [replace(each, cells=each.cells[start:stop]) for each in series],
            range(start + 1, stop + 1),
            header.name,
            header.settings,
            place="point",
            is_step=is_stepped,
        )
        for start, stop in pairwise([*starts, header.points])
    ]


def _starts(axis: NDArray[Any], kind: str) -> list[int]:
    """Each step's first point. It may repeat, and its time need not be that of the others."""
    is_first = axis == axis[0]
    if is_first.all():
        return list(range(len(axis)))
    is_new = np.diff(axis) < 0 if kind == "time" else is_first[1:] & ~is_first[:-1]
    return [0, *(np.flatnonzero(is_new) + 1).tolist()]
