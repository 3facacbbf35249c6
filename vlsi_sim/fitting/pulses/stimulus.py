"""The column that records the pulses themselves, whose sign tells one ramp from the next."""

import re
from collections.abc import Sequence
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError
from vlsi_sim.support.statistics import Array
from vlsi_sim.tables import Column, Table
from vlsi_sim.tables.headings import matching_key

FEWEST_EVEN = 4
EVEN = 0.01
"""How far, in spacings, rounding for print may move an evenly spaced value."""
EQUAL = 0.05
"""The share by which pulses may differ and count as equal, since a measured one is noisy."""
_WRITE = "pulse|write|wr|prog|program|programming|applied|stim"
_HEIGHT = re.compile(
    rf"(?:pulse ?)?(?:amplitude|height|polarity|sign)|stimulus|direction"
    rf"|v ?(?:{_WRITE})|(?:{_WRITE}) ?(?:v|volts?|voltage)"
)
_WIDTH = re.compile(r"(?:pulse ?)?(?:width|duration)")


def is_even(values: Array) -> bool:
    """Whether the values are evenly spaced, perhaps starting again. No measurement is."""
    restarts = np.flatnonzero(values == values[:1])
    rows = np.flatnonzero(~np.isnan(values))
    if len(restarts):
        places = rows - restarts[np.searchsorted(restarts, rows, "right") - 1]
    else:
        places = rows - rows[:1]
    if len(set(places)) < FEWEST_EVEN:
        return False
    rises = values[rows] - values[rows[0]]
    spacing = rises[places.argmax()] / places.max()
    return bool(np.abs(rises - spacing * places).max() < EVEN * abs(spacing))


def find_stimulus(table: Table, traces: Sequence[Column]) -> Column | None:
    """The column of the pulses, known by its name or by levels that no cell would follow."""
    scales = [column for column in table.columns if column.role == "scale" and column.name]
    scales = [column for column in scales if column.numbers().unit in ("", "V")]
    others = [column for column in (*table.measured, *scales) if column not in traces]
    if len(others) + len(traces) < 2:
        return None
    for column in others:
        if _WIDTH.fullmatch(matching_key(column.name)):
            _refuse_unequal(column, column.numbers().valid, "width")
    if found := next((c for c in others if _HEIGHT.fullmatch(matching_key(c.name))), None):
        return found
    has_other_unit = any(column.numbers().unit != "V" for column in table.measured)
    for column in others:
        numbers = column.numbers()
        values = numbers.values
        parts = [values[start:stop] for start, stop in pairwise([*_starts(values), len(values)])]
        is_exact = all(
            np.ptp(part[part != 0]) == 0 or is_even(part) for part in parts if part.any()
        )
        is_bipolar = len(parts) > 1 and not is_even(values)
        name = column.name.lower()
        is_voltage = name == "voltage" or (column in scales and name.startswith("v"))
        is_volts = has_other_unit and (numbers.unit == "V" or is_voltage)
        if is_exact and np.ptp(values) > 0 and (is_bipolar or is_volts):
            return column
    return None


def _starts(values: Array) -> NDArray[np.intp]:
    """Where the sign changes. A reading with no pulse opens the ramp that follows it."""
    pulsed = np.flatnonzero(values)
    turns = np.flatnonzero(np.diff(np.sign(values[pulsed])))
    return np.append(0, pulsed[turns] + 1)


def ramp_starts(stimulus: Column) -> NDArray[np.intp]:
    """The first row of each ramp, once the pulses of each sign are known to be equal."""
    values = stimulus.numbers().values
    if np.isnan(values).any():
        raise InputError(f"{stimulus.where(int(np.isnan(values).argmax()))}: gives no pulse")
    starts = _starts(values)
    pulses = np.delete(values, starts[values[starts] == 0])
    for sign in (1, -1):
        _refuse_unequal(stimulus, pulses[sign * pulses >= 0], "amplitude")
    return starts


def _refuse_unequal(column: Column, values: Array, what: str) -> None:
    if len(values) and np.ptp(values) > EQUAL * np.abs(values).max():
        unit = f" {column.numbers().unit}".rstrip()
        raise InputError(
            f"{column.source}: {column.label}: the {what} runs from {values.min():g} to "
            f"{values.max():g}{unit}. What unequal pulses do cannot be told from what the weight "
            "does, so measure with equal ones"
        )
