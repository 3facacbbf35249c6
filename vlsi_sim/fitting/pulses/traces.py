"""Finds the pulse traces in files and arrays, and sorts them into rising and falling ramps."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any, Self

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.fitting.pulses.columns import ReadingLog, array_columns, file_columns
from vlsi_sim.fitting.readings import Readings, as_array, as_conductance
from vlsi_sim.support.statistics import Array
from vlsi_sim.tables import Table, TableOptions, read_table

FEWEST_READINGS = 6


@dataclass(frozen=True, eq=False)
class PulseTrace:
    """Readings, and how many pulses came before each."""

    readings: Readings
    pulses: Array
    is_cut: bool = False
    """Whether the file says where its ramps start."""

    def rows(self, chosen: Any) -> "PulseTrace":
        return PulseTrace(self.readings.rows(chosen), self.pulses[chosen])


def opened(sources: Sequence[Any], options: TableOptions) -> list[Any]:
    """A table for each file, and each array as it is."""
    return [
        read_table(Path(source), options) if isinstance(source, str | os.PathLike) else source
        for source in _flattened(sources)
    ]


def read_traces(
    sources: Sequence[Any],
    columns: Sequence[str | int],
    unit: str | None,
    options: TableOptions,
    log: ReadingLog,
) -> Iterator[PulseTrace]:
    """The traces in tables and arrays. Notes on how they were read are added to `log`."""
    for number, source in enumerate(sources, start=1):
        if isinstance(source, Table):
            found = file_columns(source, columns, unit, log)
        else:
            bare = array_columns(_array_readings(source, f"array {number}", columns), log)
            found = ((readings.in_unit(unit, options), counts, False) for readings, counts in bare)
        for readings, counts, is_cut in found:
            pulses = np.arange(float(len(readings.values))) if counts is None else counts
            yield PulseTrace(as_conductance(readings, options), pulses, is_cut)


def _array_readings(source: Any, label: str, columns: Sequence[str | int]) -> list[Readings]:
    values = as_array(source, label)
    if values.ndim not in (1, 2) or columns:
        problem = "must be one trace, or one a column. Only a file's columns can be chosen"
        raise InputError(f"{label}: of shape {values.shape}, {problem}")
    return [
        Readings.of_array(trace, label + f", column {index}" * (values.ndim == 2))
        for index, trace in enumerate(np.atleast_2d(values.T), start=1)
    ]


def _flattened(sources: Sequence[Any]) -> Iterator[Any]:
    for source in sources:
        is_list = isinstance(source, list | tuple) and len(source) > 0
        if is_list and isinstance(source[0], str | os.PathLike | list | tuple | np.ndarray):
            yield from source
        else:
            yield source


def ramps_of(trace: PulseTrace, lengths: Sequence[int]) -> Iterator[PulseTrace]:
    """A trace cut after each of `lengths` rows in turn, and wherever its pulse count restarts."""
    present = np.flatnonzero(~trace.readings.empty)
    total = int(present[-1]) + 1 if len(present) else 0
    cuts = {0, total, *(np.flatnonzero(np.diff(trace.pulses[:total]) < 0) + 1)}
    row = 0
    for length in cycle(() if trace.is_cut else lengths):
        if (row := row + length) > total - FEWEST_READINGS:
            cuts = cuts - {total} | {min(row, total)}
            break
        cuts.add(row)
    for start, stop in pairwise(sorted(cuts) if total else (0, 0)):
        ramp = trace.rows(slice(start, stop))
        if len(cuts) > 2:
            label = f"{ramp.readings.label} from {ramp.readings.places(0)}"
            ramp = PulseTrace(replace(ramp.readings, label=label), ramp.pulses)
        yield PulseTrace(ramp.readings, ramp.pulses - ramp.pulses[:1])


def direction_of(ramp: PulseTrace, options: TableOptions) -> int:
    """+1 if the reading rises, −1 if it falls and 0 if neither. One that does both is refused."""
    from scipy.optimize import isotonic_regression

    readings = ramp.readings.rows(ramp.readings.present)
    values, count = readings.values, len(readings.values)
    if count < FEWEST_READINGS:
        problem = f"has {count} readings, and a trace needs {FEWEST_READINGS}. Traces run down"
        raise InputError(f"{readings.label}: {problem} the columns")
    scores = (values - values.mean()) / (np.ptp(values) or 1.0)
    misfits = {s: np.var(s * scores - isotonic_regression(s * scores).x) for s in (1, -1)}
    sign = min(misfits, key=misfits.__getitem__)
    if (turn := _turn(sign * scores)) is not None:
        raise InputError(
            f"{readings.label}: turns round near {readings.places(turn)}. Give the rows in each "
            f"ramp with {options.spell('ramp', 'ROWS')}, as the pulses were applied, or add "
            "a column named polarity"
        )
    # The best rising line through pure noise takes up about ln(count) degrees of freedom.
    moves = count * (scores.var() - misfits[sign]) > (4 * np.log(count) + 12) * misfits[sign]
    return sign if moves else 0


def _turn(rising: Array) -> int | None:
    """Where a trace goes back by half its span, and by more than its noise could."""
    from scipy.ndimage import median_filter

    width = 2 * min(len(rising) // 20, 7) + 1
    smooth = median_filter(rising, width, mode="nearest")
    noise = np.median(np.abs(np.diff(rising, 2)))
    retreat = np.maximum.accumulate(smooth) - smooth
    gone = retreat > max(np.ptp(smooth) / 2, 8 * noise / np.sqrt(width))
    if not gone.any():
        return None
    ahead = np.abs(smooth - smooth[0]) > np.ptp(smooth) / 2
    sign = np.sign(smooth[ahead.argmax()] - smooth[0])
    back = np.maximum.accumulate(sign * smooth) - sign * smooth > np.ptp(smooth) / 2
    # The last reading near the peak, since noise puts the peak anywhere on a saturated stretch.
    before = (sign * rising)[: back.argmax() or None]
    return int(np.flatnonzero(before >= before.max() - 2 * noise)[-1])


@dataclass(frozen=True, eq=False)
class Ramps:
    """The ramps of one direction, side by side.

    `values` is sign·reading, so it always rises: one row a trace, and NaN for no reading.
    """

    sign: int
    pulses: Array
    values: Array
    unused: int
    """Readings beyond the pulses that all traces share."""

    @classmethod
    def of(cls, traces: Sequence[PulseTrace], sign: int) -> Self:
        """The ramps at the pulses that all share, since a mean over those that go on would jump."""
        traces = [trace.rows(trace.readings.present) for trace in traces]
        first = max(trace.pulses[0] for trace in traces)
        last = min(trace.pulses[-1] for trace in traces)
        total = sum(len(trace.pulses) for trace in traces)
        traces = [trace.rows((first <= trace.pulses) & (trace.pulses <= last)) for trace in traces]
        pulses = np.unique(np.concatenate([trace.pulses for trace in traces]))
        values = np.full((len(traces), len(pulses)), np.nan)
        for row, trace in zip(values, traces, strict=True):
            if len(trace.pulses) < FEWEST_READINGS:
                problem = (
                    f"has under {FEWEST_READINGS} readings at the pulses that all traces share"
                )
                raise InputError(f"{trace.readings.label}: {problem}")
            row[np.searchsorted(pulses, trace.pulses)] = sign * trace.readings.values
        return cls(sign, pulses - pulses[0], values, total - int(np.isfinite(values).sum()))

    def __len__(self) -> int:
        return len(self.values)

    @cached_property
    def interpolated(self) -> Array:
        """The values with straight lines across gaps, so that no gap jolts the mean."""
        pairs = zip(self.values, np.isfinite(self.values), strict=True)
        return np.array([np.interp(self.pulses, self.pulses[k], row[k]) for row, k in pairs])

    @cached_property
    def mean(self) -> Array:
        return np.asarray(self.interpolated.mean(axis=0))

    @cached_property
    def span(self) -> float:
        return float(np.ptp(self.mean))

    def r_squared(self, fitted: Array) -> float:
        """The share of the mean ramp's variance that a curve explains."""
        return float(1 - np.mean((self.mean - fitted) ** 2) / self.mean.var())
