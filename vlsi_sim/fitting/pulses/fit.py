"""Which pulsed synapse gives these measured traces?"""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from vlsi_sim.devices.units.full_scale import SIGNAL_UNITS
from vlsi_sim.errors import InputError, brief
from vlsi_sim.fitting.chip_file import checked, written
from vlsi_sim.fitting.intervals import Spread
from vlsi_sim.fitting.pulses.columns import MOST_PULSES, ReadingLog, even_warning
from vlsi_sim.fitting.pulses.direction import Curves, DirectionFit, Form
from vlsi_sim.fitting.pulses.step_tables import StepTableFit, fit_step_tables
from vlsi_sim.fitting.pulses.stimulus import is_even
from vlsi_sim.fitting.pulses.synapses import (
    SynapseFit,
    assumed_paths,
    synapse_remarks,
    synapse_settings,
    unmeasured,
)
from vlsi_sim.fitting.pulses.traces import (
    FEWEST_READINGS,
    PulseTrace,
    Ramps,
    direction_of,
    opened,
    ramps_of,
    read_traces,
)
from vlsi_sim.fitting.pulses.window import ReadingWindow
from vlsi_sim.fitting.readings import AS_CONDUCTANCE
from vlsi_sim.runs.result import plain
from vlsi_sim.support.outputs import remembering_inputs
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.statistics import CONFIDENCE
from vlsi_sim.tables import Table, TableOptions

FileOrArray = str | os.PathLike[str] | ArrayLike

RAGGED = 0.1
"""The share of readings that may lie past the shortest trace's end without a warning."""
POOR = 0.8
"""An R² under this draws a warning."""
MANY = 5
"""One trace in so many may be a dead device."""
UNLIKE = 10.0
"""Traces whose spans differ by this factor are not of one kind of device."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class PulseFit(SynapseFit[DirectionFit]):
    """A pulsed synapse from traces. `up` or `down` is None if no trace goes that way."""

    failed: int
    """Readings that failed or are missing within the traces."""
    notes: tuple[str, ...]
    """How the files were read."""

    confidence = CONFIDENCE
    reporter = "fitting.pulses"
    keys = ("up", "down", "unit", "window", "failed", "confidence", "notes")

    def to_dict(self) -> dict[str, Any]:
        return dict(plain(super().to_dict() | {f.name: f.to_dict() for f in self.directions}))


@remembering_inputs
def fit_pulses(
    *traces: FileOrArray | Sequence[FileOrArray],
    form: Form | None = None,
    column: str | int | Sequence[str | int] = (),
    unit: str | None = None,
    ramp: int | Sequence[int] = (),
    every: int | None = None,
    window: tuple[float | str, float | str] | None = None,
    spread: Spread = "upper",
    changes: Mapping[str, Any] | None = None,
    progress: Progress = silent,
    **table: Any,
) -> PulseFit | StepTableFit:
    """Fit a pulsed synapse to measured traces. Rising traces are up, and falling ones down.

    Parameters
    ----------
    *traces
        Files or arrays that hold one trace a column.
    form
        "soft-bounds", or "table" for a response that is given point by point. By default a
        table only if soft bounds fit poorly.
    column
        The columns that hold traces, by name or number.
    unit
        That of bare numbers, such as "uS".
    ramp
        Cuts a trace that goes up and down after so many rows.
    every
        The pulses from one row to the next, if no column is named for them.
    window
        The readings that become the weights −1 and 1.
    spread
        Write the "upper" end of each spread's interval, or its "estimate".
    changes
        More settings for the chip file, by dotted path.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.
    **table
        The table reader's options, for a file that is ambiguous. They are those of `task.table`.

    Returns
    -------
    PulseFit
        Its `save` writes a file for `chip.base`. CrossSim's step tables give a `StepTableFit`.

    Examples
    --------
    >>> import numpy as np
    >>> rise = 1 - np.exp(-np.arange(100) / 30)
    >>> fit = vs.fit_pulses(1 + rise, 2 - rise, unit="uS")
    >>> fit.up.r_squared > 0.99
    True
    """
    options = TableOptions(**table)
    options.check_choice("form", form or "table", Form)
    options.check_choice("spread", spread, Spread)
    sources = opened(traces, options)
    fit: PulseFit | StepTableFit
    if steps := [s for s in sources if isinstance(s, Table) and s.format == "crosssim"]:
        if len(steps) < len(sources) or _several(column) or _several(ramp) or every:
            raise InputError(f"{steps[0].source}: a step table goes with no trace, column or ramp")
        fit = fit_step_tables(steps, form, unit, window, changes, options)
    else:
        log = ReadingLog()
        pieces = _ramps(sources, column, unit, ramp, options, log)
        pieces = _spaced(pieces, every, options, log)
        fit = _fit_ramps(pieces, form, window, spread, changes, options, log, progress)
    fit._announce()
    return fit


def _fit_ramps(
    pieces: list[PulseTrace],
    form: Form | None,
    window: Sequence[float | str] | None,
    spread: Spread,
    changes: Mapping[str, Any] | None,
    options: TableOptions,
    log: ReadingLog,
    progress: Progress,
) -> PulseFit:
    groups: dict[int, list[PulseTrace]] = {1: [], -1: [], 0: []}
    for piece in pieces:
        groups[direction_of(piece, options)].append(piece)
    dead = groups.pop(0)
    warnings = [*log.warnings, *_failures(pieces), *_dead(dead, len(pieces), options)]
    _check_alike(groups[1] + groups[-1], options)
    moving = [piece.readings for piece in groups[1] + groups[-1]]
    unit, inversion = moving[0].unit, [AS_CONDUCTANCE] * any(each.inverted for each in moving)
    given = None if window is None else ReadingWindow.given(window, moving, options)
    curves = [Curves.fitted(Ramps.of(g, sign), progress) for sign, g in groups.items() if g]
    if form == "table" or (form is None and any(each.needs_table for each in curves)):
        curves = [replace(each, form="table") for each in curves]
    if unit and unit not in SIGNAL_UNITS:
        warnings.append(f"the unit '{unit}' gives no full scale, and is taken as linear in w")
    readings = np.concatenate([each.readings for each in curves])
    extent = given or ReadingWindow(float(readings.min()), float(readings.max()))
    fits = [DirectionFit(each, extent) for each in curves]
    for fit in fits:
        _check_reaches_middle(fit, options)
    settings = synapse_settings(fits, unit, spread)
    if dead:
        settings["chip.synapse.stuck"] = written(len(dead) / len(pieces), digits=3)
    by_name = {fit.name: fit for fit in fits}
    return PulseFit(
        up=by_name.get("up"),
        down=by_name.get("down"),
        unit=unit,
        window=extent,
        failed=sum(int((~piece.readings.present).sum()) for piece in pieces),
        notes=(*log.notes, *inversion),
        fitted=checked(settings, changes),
        assumed=assumed_paths(unmeasured(fits), changes),
        remarks=(*inversion, *synapse_remarks(fits, settings, spread)),
        warnings=(*warnings, *_concerns(fits, options)),
    )


def _ramps(
    sources: Sequence[Any],
    column: Any,
    unit: str | None,
    ramp: Any,
    options: TableOptions,
    log: ReadingLog,
) -> list[PulseTrace]:
    columns, lengths = _several(column), _several(ramp)
    if not all(isinstance(rows, int | np.integer) and rows >= FEWEST_READINGS for rows in lengths):
        raise InputError(f"ramp = {brief(ramp)}: must be whole numbers from {FEWEST_READINGS} up")
    traces = list(read_traces(sources, columns, unit, options, log))
    pieces = [piece for trace in traces for piece in ramps_of(trace, lengths)]
    if lengths and any(trace.is_cut for trace in traces):
        log.warnings.append("the sign of the pulses gives the ramps, so ramp is not used")
    even = [piece.readings for piece in pieces if is_even(piece.readings.values)]
    if even and len(traces) > 1 and not columns:
        log.warnings.append(even_warning(even[0], options))
    if not pieces:
        raise InputError("there are no traces to fit. Give files or arrays")
    return pieces


def _spaced(
    pieces: list[PulseTrace], every: int | None, options: TableOptions, log: ReadingLog
) -> list[PulseTrace]:
    """The ramps with `every` pulses to a row. A column that only may say so is asked about."""
    if every is None:
        for label, spacing in log.spacings.items():
            raise InputError(
                f"{label} rises by {spacing:,} a row. Set {options.spell('every', spacing)} if it "
                f"counts the pulses, or {options.spell('every', 1)} if each row is one pulse"
            )
        return pieces
    if not isinstance(every, int | np.integer) or not 1 <= every <= MOST_PULSES:
        shown = options.spell("every", str(every))
        raise InputError(f"{shown}: must be a whole number from 1 to {MOST_PULSES:,}")
    return [replace(each, pulses=every * np.arange(float(len(each.pulses)))) for each in pieces]


def _several(given: Any) -> list[Any]:
    return [] if given is None else [given] if np.isscalar(given) else list(given)


def _check_alike(pieces: list[PulseTrace], options: TableOptions) -> None:
    """Refuse a time or a voltage among the currents, which would pass for one more trace."""
    by_span = sorted((piece.readings for piece in pieces), key=lambda r: np.nanstd(r.values))
    first = by_span[len(by_span) // 2]
    advice = f"Choose the traces with {options.spell('column', 'NAME')}"
    low, high = np.nanmin(first.values), np.nanmax(first.values)
    for other in by_span:
        if other.unit != first.unit:
            one, another = (each.unit or "no unit" for each in (first, other))
            raise InputError(f"{first.label} is in {one}, but {other.label} in {another}. {advice}")
        least, most = np.nanmin(other.values), np.nanmax(other.values)
        gap, ratio = max(least - high, low - most), (most - least) / (high - low)
        # Among many traces, one that hardly moves is a slow device.
        is_slight = ratio < 1 / UNLIKE and len(pieces) < MANY
        if gap > min(high - low, most - least) or ratio > UNLIKE or is_slight:
            raise InputError(
                f"{first.label} runs from {low:.4g} to {high:.4g}, but {other.label} from "
                f"{least:.4g} to {most:.4g}, so they are not traces of one synapse. {advice}"
            )


def _check_reaches_middle(fit: DirectionFit, options: TableOptions) -> None:
    if fit.step.value <= 0:
        raise InputError(
            f"the {fit.name} traces level off before {fit.window.middle:.4g}, the middle of the "
            f"window, which soft bounds cannot. Set {options.spell('form', 'table')}"
        )


def _dead(flat: list[PulseTrace], total: int, options: TableOptions) -> Iterator[str]:
    if MANY * len(flat) > total:
        raise InputError(
            f"{flat[0].readings.label}: neither rises nor falls beyond its noise. Traces run down "
            f"the columns, and can be chosen with {options.spell('column', 'NAME')}"
        )
    if flat:
        yield (
            f"{len(flat):,} of {total:,} traces do not move, first "
            f"{flat[0].readings.label}. Their share is written as chip.synapse.stuck"
        )


def _failures(pieces: list[PulseTrace]) -> Iterator[str]:
    harmed = [piece.readings for piece in pieces if not piece.readings.present.all()]
    if harmed:
        count, first = sum(int((~each.present).sum()) for each in harmed), harmed[0]
        yield (
            f"{count:,} failed or missing readings are left out, though their pulses count. "
            f"First in {first.label}, at {first.places(~first.present)}"
        )


def _concerns(fits: list[DirectionFit], options: TableOptions) -> Iterator[str]:
    if len(fits) == 1:
        yield f"all traces go {fits[0].name}, so the other direction is assumed to mirror them"
    for fit in fits:
        ramps, window = fit.curves.ramps, fit.window
        if fit.needs_table and fit.form != "table":
            yield (
                f"soft bounds fit {fit.name} poorly: R² {fit.r_squared:.4f}, against "
                f"{fit.table_r_squared:.4f} for a table. Set {options.spell('form', 'table')}"
            )
        elif fit.r_squared < POOR:
            yield f"the fit explains only {fit.r_squared:.0%} of the {fit.name} ramp. See its plot"
        if ramps.unused > RAGGED * ramps.values.size:
            yield (
                f"the shortest {fit.name} trace has {fit.pulses:,} pulses, so {ramps.unused:,} "
                "readings of longer ones are left out"
            )
        yield from window.concerns(fit.name, fit.curves.readings)
