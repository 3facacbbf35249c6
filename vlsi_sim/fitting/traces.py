"""Finds the pulse traces in files and arrays, and cuts them into rising and falling ramps."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, pairwise
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.analysis.statistics import Array
from vlsi_sim.errors import InputError
from vlsi_sim.fitting.readings import Readings, as_array
from vlsi_sim.tables import Column, Table, TableOptions, read_table
from vlsi_sim.tables.headings import matching_key

FEWEST_READINGS = 6
MOST_PULSES = 1_000_000
_PULSES = re.compile(r"(?:(?:n|num|no\.?|#|number)(?: of)? ?)?pulses? ?(?:#|n\w*\.?|count|i\w*)?")
_ROWS = re.compile(r"|n|k|step|cycle|count|iteration")
_TIME = re.compile(r"t|time(?: ?stamp)?")


@dataclass(frozen=True, eq=False)
class Trace:
    """Readings, and how many pulses came before each."""

    readings: Readings
    pulses: Array

    def rows(self, chosen: Any) -> "Trace":
        return Trace(self.readings.rows(chosen), self.pulses[chosen])


def read_traces(
    sources: Sequence[Any], columns: Sequence[str | int], options: TableOptions, notes: list[str]
) -> Iterator[Trace]:
    """Whatever is worth telling about how they were read is added to `notes`."""
    for number, source in enumerate(_flattened(sources), start=1):
        if isinstance(source, str | os.PathLike):
            yield from _file_traces(read_table(Path(source), options), columns, notes)
            continue
        label = f"array {number}"
        values = as_array(source, label)
        if values.ndim not in (1, 2) or columns:
            problem = "must be one trace, or one a column. Only a file's columns can be chosen"
            raise InputError(f"{label}: of shape {values.shape}, {problem}")
        for index, trace in enumerate(np.atleast_2d(values.T), start=1):
            name = label + f", column {index}" * (values.ndim == 2)
            yield Trace(Readings.of_array(trace, name), np.arange(float(len(trace))))


def _flattened(sources: Sequence[Any]) -> Iterator[Any]:
    for source in sources:
        is_list = isinstance(source, list | tuple) and len(source) > 0
        if is_list and isinstance(source[0], str | os.PathLike | list | tuple | np.ndarray):
            yield from source
        else:
            yield source


def _file_traces(table: Table, keys: Sequence[str | int], notes: list[str]) -> Iterator[Trace]:
    counter = next((column for column in table.columns if _counts_pulses(column, table)), None)
    chosen = [table.column(key) for key in keys]
    if not chosen:
        chosen = [column for column in table.measured if column is not counter]
        others = [column for column in chosen if len(chosen) > 1 and _is_setting(column)]
        chosen = [column for column in chosen if column not in others]
        notes += [f"{table.source}: {column.label} is not taken as a trace." for column in others]
    if not chosen:
        raise InputError(f"{table.source}: has no column of readings that change")
    if counter:
        notes.append(f"{table.source}: {counter.label} counts the pulses.")
    for column in chosen:
        pulses = _pulse_counts(counter) if counter else np.arange(float(len(column.cells)))
        if len(pulses) != len(column.cells):
            problem = f"has {len(column.cells)} readings for {len(pulses)} pulse counts"
            raise InputError(f"{table.source}: {column.label} {problem}")
        yield Trace(Readings.of_column(column), pulses)


def _counts_pulses(column: Column, table: Table) -> bool:
    """By its name or, without a header, by being a first column of evenly spaced whole numbers."""
    if len(table.columns) < 2 or not column.is_numeric:
        return False
    if column.heading:
        return bool(_PULSES.fullmatch(matching_key(column.name))) and not column.numbers().unit
    if column.number > 1:
        return False
    values = column.numbers().values
    is_even = len(set(np.diff(values))) == 1 and values[1] > values[0] >= 0
    return bool(is_even and (values % 1 == 0).all())


def _is_setting(column: Column) -> bool:
    """The time, a row's number, or something held constant such as the read voltage."""
    numbers, name = column.numbers(), matching_key(column.name)
    values = numbers.valid
    is_count = column.heading and _ROWS.fullmatch(name) and (values % 1 == 0).all()
    is_time = numbers.unit == "s" or _TIME.fullmatch(name)
    return bool(is_count or is_time or len(set(values)) == 1)


def _pulse_counts(column: Column) -> Array:
    counts = column.numbers().values
    bad = ~(np.abs(counts) <= MOST_PULSES) | (np.nan_to_num(counts) % 1 != 0)
    bad[1:] |= np.diff(counts) == 0
    if bad.any():
        index = int(bad.argmax())
        raise InputError(
            f"{column.where(index)}: {column.cells[index]!r} must be a whole number of pulses "
            f"up to {MOST_PULSES:,}, and not the same as the one above"
        )
    return counts


def as_conductance(trace: Trace) -> Trace:
    """A synapse multiplies by its conductance, not by its resistance."""
    readings = trace.readings
    is_named = not readings.unit and matching_key(readings.name) in ("r", "res", "resistance")
    if readings.unit != "Ohm" and not is_named:
        return trace
    if (bad := readings.values <= 0).any():
        raise InputError(
            f"{readings.label}: the resistance at {readings.places(bad)} is not above 0"
        )
    unit = "S" if readings.unit else ""
    return Trace(replace(readings, values=1 / readings.values, unit=unit), trace.pulses)


def ramps_of(trace: Trace, lengths: Sequence[int]) -> Iterator[Trace]:
    """Cut after each of `lengths` rows in turn, and wherever the count of pulses starts again."""
    present = np.flatnonzero(~trace.readings.empty)
    total = int(present[-1]) + 1 if len(present) else 0
    cuts = {0, total, *(np.flatnonzero(np.diff(trace.pulses[:total]) < 0) + 1)}
    row = 0
    for length in cycle(lengths):
        if (row := row + length) > total - FEWEST_READINGS:
            cuts = cuts - {total} | {min(row, total)}
            break
        cuts.add(row)
    for start, stop in pairwise(sorted(cuts) if total else (0, 0)):
        ramp = trace.rows(slice(start, stop))
        if len(cuts) > 2:
            label = f"{ramp.readings.label} from {ramp.readings.places(0)}"
            ramp = Trace(replace(ramp.readings, label=label), ramp.pulses)
        yield Trace(ramp.readings, ramp.pulses - ramp.pulses[:1])


def direction_of(ramp: Trace, options: TableOptions) -> int:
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
            f"ramp with {options.spell('ramp', 'ROWS')}: the first has roughly {turn}"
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
    return int((sign * rising)[: back.argmax() or None].argmax())
