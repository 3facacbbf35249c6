"""A sweep's dimensions, in words and as the axes of a plot."""

import re
from collections.abc import Mapping
from contextlib import suppress
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from vlsi_sim.errors import InputError
from vlsi_sim.reporting.common.layout import number, shortened
from vlsi_sim.reporting.common.style import literal
from vlsi_sim.study import Study
from vlsi_sim.study.physical import takes_prefix, with_unit
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    from matplotlib.axes import Axes

    from vlsi_sim.analysis.sweeping.result import SweepResult

SETTLED = ["settled", "oscillating", "following", "untrained"]
"""The statuses of the points that are drawn as results, and not as hollow marks."""

MOST_TICKS = 8
ROOM_FOR_TICKS = 36
"""In characters, along the foot of the narrowest panel."""
LONGEST_LABEL = 40
_RESCALES = re.compile(
    r"chip(\.(outputs|base|hidden|layers(\.\w+)?)"
    r"|(\.layers\.\w+)?\.neuron(\.(unit|full_scale|range))?)?"
)
"""The paths that may change the number of outputs, or their scale."""


def label(coordinate: xr.DataArray, value: Any) -> str:
    if not is_numeric(coordinate):
        text = str(value).lower() if coordinate.dtype == bool else str(value)
        return shortened(text, LONGEST_LABEL)
    if unit := coordinate.attrs.get("units"):
        return with_unit(float(value), unit)
    return str(value) if coordinate.dtype.kind == "i" else number(float(value))


def place(data: xr.Dataset, values: Mapping[str, Any]) -> str:
    return ", ".join(f"{name} = {label(data[name], value)}" for name, value in values.items())


def common_study(data: "SweepResult") -> Study | None:
    """The sweep's study, if an error stands for the same volts at every point."""
    # A file from another machine may name a chip or a data set that this one lacks.
    with suppress(InputError):
        sweep = data.study.sweep
        paths = [axis.path for axis in sweep.axes]
        paths += [path for corner in sweep.corners for path in corner.changes]
        if not any(_RESCALES.fullmatch(path) for path in paths):
            return data.study
    return None


def is_numeric(coordinate: xr.DataArray) -> bool:
    return coordinate.dtype.kind in "if"


class Positions:
    """Where a dimension's values lie along an axis. Numbers must be in rising order."""

    def __init__(self, coordinate: xr.DataArray) -> None:
        self.coordinate, self.name = coordinate, str(coordinate.name)
        self.is_numeric = is_numeric(coordinate)
        values = coordinate.to_numpy() if self.is_numeric else np.arange(coordinate.size)
        self.positions: Array = values.astype(float)
        self.is_log = self.is_numeric and _suits_log(coordinate)
        self.even: Array = np.log10(self.positions) if self.is_log else self.positions
        """The positions in the measure in which the axis is even."""

    def position(self, even: Any) -> Any:
        return 10.0**even if self.is_log else even

    def edges(self) -> Array:
        """The edges of a cell around each value."""
        even = self.even
        middles = (even[1:] + even[:-1]) / 2
        ends = 2 * even[[0, -1]] - middles[[0, -1]]
        return np.asarray(self.position(np.concatenate([ends[:1], middles, ends[1:]])))

    def apply(self, axes: "Axes", direction: str) -> None:
        from matplotlib.ticker import EngFormatter, NullFormatter

        axis, values = getattr(axes, f"{direction}axis"), self.coordinate.to_numpy()
        axes.set(**{f"{direction}label": self.name})
        if self.is_log:
            axes.set(**{f"{direction}scale": "log"})
        if unit := self.coordinate.attrs.get("units"):
            axis.set_major_formatter(
                EngFormatter(unit) if takes_prefix(unit) else f"{{x:g}} {unit}"
            )
            axis.set_minor_formatter(NullFormatter())
        if self.is_numeric and len(values) > MOST_TICKS:
            return
        labels = [literal(label(self.coordinate, value)) for value in values]
        is_crowded = direction == "x" and max(map(len, labels)) * len(labels) > ROOM_FOR_TICKS
        gaps = np.diff(self.even)
        if not self.is_numeric or (not is_crowded and (gaps > gaps.sum() / 12).all()):
            slant = {"rotation": 30, "ha": "right"} if is_crowded else {}
            axis.set_ticks(self.positions, labels, **slant)
            axis.set_ticks([], minor=True)


def _suits_log(coordinate: xr.DataArray) -> bool:
    """Whether an axis is logarithmic: if so asked, or if its values are spaced more evenly so."""
    values = coordinate.to_numpy().astype(float)
    if values.min() <= 0:
        return False
    if coordinate.attrs.get("scale") == "log":
        return True
    spreads = [
        np.diff(each).max(initial=0) / (np.ptp(each) or 1) for each in (np.log(values), values)
    ]
    return bool(spreads[0] < spreads[1] - 1e-9)


def instability(data: xr.Dataset) -> Array:
    """log(η / its bound) by exact theory, which passes 0 at the boundary."""
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(data["eta_max"] == 0, np.inf, data["eta"] / data["eta_max"].to_numpy())
        return np.asarray(np.clip(np.log(ratio), -100, 100))
