"""Tells the columns that hold traces from those that count pulses or hold a scale."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.fitting.pulses.stimulus import find_stimulus, is_even, ramp_starts
from vlsi_sim.fitting.readings import Readings
from vlsi_sim.support.statistics import Array
from vlsi_sim.tables import Column, Table, TableOptions
from vlsi_sim.tables.conditions import refuse_mixed_conditions
from vlsi_sim.tables.headings import matching_key
from vlsi_sim.tables.runs import at_run_starts, run_starts

MOST_PULSES = 1_000_000
_PULSES = re.compile(
    r"(?:(?:n|num|no\.?|#|number|total|applied)(?: of)? ?)?pulses? ?"
    r"(?:#|n\w*\.?|count|i\w*|applied|given|sent)?"
)
_ROWS = re.compile(r"|n|k|step|cycle|count|iteration")
_TIME = re.compile(r"t|time(?: ?stamp)?")


@dataclass
class ReadingLog:
    """How the sources were read: `notes` for what they state, and `warnings` for guesses."""

    notes: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    spacings: dict[str, int] = field(default_factory=dict)
    """The columns that may count several pulses to a row, and how many."""


def file_columns(
    table: Table, keys: Sequence[str | int], unit: str | None, log: ReadingLog
) -> Iterator[tuple[Readings, Array | None, bool]]:
    """Each trace of a file, its count of pulses if known, and whether the file marks its ramps."""
    chosen = [table.column(key) for key in keys]
    refuse_mixed_conditions(table)
    starts = run_starts(table)
    if stimulus := find_stimulus(table, chosen):
        starts = np.union1d(starts, ramp_starts(stimulus))
        log.notes.append(f"{table.source}: {stimulus.label} gives the pulses' sign.")
        table = replace(table, columns=tuple(c for c in table.columns if c is not stimulus))
    counter = next((column for column in table.columns if _is_named_counter(column, table)), None)
    first = table.columns[0]
    if counter:
        log.notes.append(f"{table.source}: {counter.label} counts the pulses.")
    elif first not in chosen and _may_count(first, table):
        counter = first if _counts_evenly(Readings.of_column(first), log) else None
    if not chosen:
        chosen = _measured(table, counter, log)
    counts = _pulse_counts(counter) if counter else None
    if len(starts) > 1:
        counts = np.arange(float(len(first.cells))) if counts is None else counts
        counts = counts - at_run_starts(counts, starts)
    for column in chosen:
        if counts is not None and len(counts) != len(column.cells):
            problem = f"has {len(column.cells)} readings for {len(counts)} pulse counts"
            raise InputError(f"{table.source}: {column.label} {problem}")
        yield Readings.of_column(column, unit), counts, bool(stimulus) and len(starts) > 1


def array_columns(
    columns: list[Readings], log: ReadingLog
) -> Iterator[tuple[Readings, Array | None]]:
    """Each trace of an array with its count of pulses, found as in a file with no header."""
    counts = None
    if len(columns) > 1 and _counts_evenly(columns[0], log):
        counts, columns = columns[0].values, columns[1:]
    scales = _scales(columns, "Give it as an array of its own if it is one", log)
    return ((column, counts) for column in columns if column not in scales)


def even_warning(readings: Readings, options: TableOptions) -> str:
    advice = f"choose the traces with {options.spell('column', 'NAME')}"
    return (
        f"{readings.label} is evenly spaced, and is fitted as a trace. If it is a count or a "
        f"scale, {advice if readings.source else 'leave it out'}"
    )


def _measured(table: Table, counter: Column | None, log: ReadingLog) -> list[Column]:
    columns = [column for column in table.measured if column is not counter]
    settings = [column for column in columns if len(columns) > 1 and _is_setting(column)]
    log.notes += [f"{table.source}: {each.label} is not taken as a trace." for each in settings]
    columns = [column for column in columns if column not in settings]
    if not columns:
        raise InputError(f"{table.source}: has no column of readings that change")
    bare = [Readings.of_array(c.numbers().values, f"{c.source}: {c.label}") for c in columns]
    advice = f"Choose the traces with {columns[0].options.spell('column', 'NAME')} if it is one"
    scales = _scales(bare, advice, log)
    return [column for column, each in zip(columns, bare, strict=True) if each not in scales]


def _scales(columns: list[Readings], advice: str, log: ReadingLog) -> list[Readings]:
    """The evenly spaced columns. If all are, nothing tells a scale from a straight ramp."""
    even = [column for column in columns if is_even(column.values)]
    if len(even) == len(columns):
        return []
    log.warnings += [
        f"{column.label} is evenly spaced, and so not taken as a trace. {advice}" for column in even
    ]
    return even


def _is_named_counter(column: Column, table: Table) -> bool:
    is_named = len(table.columns) > 1 and _PULSES.fullmatch(matching_key(column.name))
    return bool(is_named and column.is_numeric and not column.numbers().unit)


def _may_count(column: Column, table: Table) -> bool:
    has_others = any(other is not column for other in table.measured)
    if not has_others or not column.is_numeric or column.role == "index":
        return False
    return not (column.numbers().unit or _TIME.fullmatch(matching_key(column.name)))


def _counts_evenly(first: Readings, log: ReadingLog) -> bool:
    """Whether a first column counts the pulses, as evenly rising whole numbers do."""
    values = first.values
    is_whole = ((values % 1 == 0) & (values >= 0) & (values <= MOST_PULSES)).all()
    if not (is_whole and is_even(values) and (spacing := values[1] - values[0]) > 0):
        return False
    log.notes.append(f"{first.label} counts the pulses.")
    if spacing > 1:
        log.spacings[first.label] = int(spacing)
    return True


def _is_setting(column: Column) -> bool:
    """Whether a column is the time, a row's number, or a constant such as the read voltage."""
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
