"""A sweep as one plain CSV table, a point to a row, from which the Dataset can be rebuilt."""

import csv
import json
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from vlsi_sim.errors import InputError
from vlsi_sim.runs.result import plain
from vlsi_sim.runs.stored import RESTORE

ON_EVERY_ROW = ("seed", "version", "format_version")
LAYOUT = "metadata"
"""The last column. Its first cell holds the attributes, coordinates and types, as JSON."""
_ESCAPED_STARTS = ("=", "+", "-", "@", "'")
_KINDS = {"b": "bool", "i": "int64", "f": "float64"}


def as_csv(data: xr.Dataset) -> str:
    dimensions = data["residual"].dims
    frame = data.to_dataframe(dimensions).reset_index()
    for name in frame:
        if data[name].dtype.kind not in _KINDS:
            frame[name] = frame[name].map(as_text)
    layout = {
        "attributes": data.attrs,
        "coordinates": {name: data[name].to_numpy() for name in dimensions},
        "columns": {
            name: {"type": _KINDS.get(column.dtype.kind, "object"), "attributes": column.attrs}
            for name, column in data.variables.items()
        },
    }
    frame = frame.assign(**{name: data.attrs[name] for name in ON_EVERY_ROW}, **{LAYOUT: ""})
    frame.loc[0, LAYOUT] = json.dumps(plain(layout))
    # Quotes keep a name whole in a spreadsheet that would split it at a semicolon or a tab.
    return str(frame.to_csv(index=False, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n"))


def as_text(text: str) -> str:
    """The text, behind an apostrophe if a spreadsheet would run it as a formula."""
    is_risky = text[:1].isspace() or text.startswith(_ESCAPED_STARTS)
    return f"'{text}" if is_risky else text


def read_csv(path: Path) -> xr.Dataset:
    return from_cells(read_cells(path), path)


def read_cells(path: Path) -> pd.DataFrame:
    """The text of each cell."""
    return pd.read_csv(path, dtype=str, keep_default_na=False, encoding="utf-8-sig")


def from_cells(frame: pd.DataFrame, path: Path) -> xr.Dataset:
    layout = json.loads(max(frame[LAYOUT], key=len))
    columns, labels = layout["columns"], layout["coordinates"]
    values = {name: _typed(frame[name], column["type"]) for name, column in columns.items()}
    coordinates = {name: np.array(labels[name], columns[name]["type"]) for name in labels}
    grid = np.meshgrid(*coordinates.values(), indexing="ij", copy=False)
    for name, expected in zip(coordinates, grid, strict=True):
        if not np.array_equal(values.pop(name), expected.ravel()):
            problem = "is damaged, or its rows were sorted, removed or changed since it was written"
            raise InputError(f"{path}: {problem}. {RESTORE}")
    return xr.Dataset(
        {
            name: (tuple(coordinates), flat.reshape(grid[0].shape), columns[name]["attributes"])
            for name, flat in values.items()
        },
        {name: (name, each, columns[name]["attributes"]) for name, each in coordinates.items()},
        layout["attributes"],
    )


def _typed(cells: Any, kind: str) -> Any:
    if kind == "object":
        return cells.str.removeprefix("'").to_numpy(object)
    if kind == "bool":
        return (cells.str.lower() == "true").to_numpy(bool)
    return cells.replace("", "nan").to_numpy(object).astype(kind)
