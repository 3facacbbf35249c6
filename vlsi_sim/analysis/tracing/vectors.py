"""A die's recorded signals as labelled arrays, with the converters' codes, and as a CSV table."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pandas as pd
import xarray as xr

from vlsi_sim.analysis.tracing.recording import Recorder, Signal
from vlsi_sim.devices.components.converter import level_origin, level_spacing
from vlsi_sim.fabrication.levels import Dacs
from vlsi_sim.runs.result import plain, provenance
from vlsi_sim.runs.stored import with_checksum
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array

MOST_UNEVEN_BITS = 20
"""The codes of an uneven DAC are looked up in a table of all its levels."""
_COPIES = {"x_copy": "x", "zeta_copy": "zeta"}
_BINARY = ("binary", "row-column", "walsh")
_OF_INPUTS = ("x", "u")


def dataset_of(recorder: Recorder, initial: list[Array]) -> xr.Dataset:
    study, (die,) = recorder.study, recorder.numbers
    variables: dict[str, Any] = {}
    signals = recorder.signals()
    for signal, values in signals.items():
        if _is_exact_copy(signal, signals):
            continue
        axes = ("step", f"use_{values.shape[1]}", *_axes(study, signal, values.ndim - 2))
        array = xr.Variable(axes, _whole(values) if signal.name == "active" else values)
        variables |= _with_codes(recorder, signal, array if values.shape[1] > 1 else array[:, 0])
    for layer, weights in enumerate(initial):
        signal = Signal("initial_w", layer)
        variables |= _with_codes(recorder, signal, xr.Variable(_axes(study, signal, 2), weights[0]))
    for name, values in _drawn(recorder):
        variables[name] = ([f"{name}_{k}" for k in range(values.ndim)], values)
    steps = {"step": np.arange(1, recorder.steps + 1)}
    return with_checksum(xr.Dataset(variables, steps, provenance(study, "trace") | {"die": die}))


def as_csv(data: xr.Dataset) -> str:
    """The trace as CSV, a row a step. Row 0 has the initial weights, the draws and the study."""
    rows, columns = data.sizes["step"] + 1, {}
    for name, variable in data.data_vars.items():
        if str(name).startswith("initial_"):
            continue
        has_steps = "step" in variable.dims
        shape = variable.shape[has_steps:]
        values = np.full((rows, *shape), np.nan)
        values[slice(1, None) if has_steps else 0] = variable.to_numpy()
        if f"initial_{name}" in data:
            values[0] = data[f"initial_{name}"].to_numpy()
        is_whole = variable.dtype.kind == "i" or any(
            each in str(name) for each in ("_code", "zeta_bit")
        )
        for index in np.ndindex(shape):
            column = values[(slice(None), *index)]
            label = "_".join([str(name), *map(str, index)])
            columns[label] = pd.array(column, "Int64") if is_whole else column
    frame = pd.DataFrame({"step": np.arange(rows), **columns})
    table = with_checksum(_by_column(frame, _without_tables(data.attrs)))
    notes = [json.dumps(plain(table.attrs)), *[""] * (rows - 1)]
    frame = pd.concat([frame, pd.Series(notes, name="metadata")], axis=1)
    return str(frame.to_csv(index=False, lineterminator="\n"))


def from_cells(cells: pd.DataFrame) -> xr.Dataset:
    """A trace's CSV table, from the text of its cells."""
    numbers = cells.drop(columns="metadata").replace("", "nan")
    return _by_column(numbers, json.loads(cells["metadata"][0]))


def _by_column(frame: pd.DataFrame, attributes: Mapping[str, Any]) -> xr.Dataset:
    values = frame.to_numpy(object, na_value=np.nan).astype(float)
    columns = {name: ("step", column) for name, column in zip(frame, values.T, strict=True)}
    return xr.Dataset(columns, attrs=attributes)


def _without_tables(attributes: Mapping[str, Any]) -> dict[str, Any]:
    """The study as the CSV file records it.

    Other corners are no part of this die, and may be more than a CSV reader takes in a cell.
    """
    study = json.loads(attributes["study"])
    is_needed = study["run"]["conditions"] or study["spec"]["trained_at"]
    is_needed = is_needed or "from_here" in study["sweep"]
    return {**attributes, "study": study if is_needed else study | {"sweep": {}}}


def _is_exact_copy(signal: Signal, signals: dict[Signal, Array]) -> bool:
    name = _COPIES.get(signal.name, "")
    original = signals.get(Signal(name, signal.layer if name == "zeta" else None))
    return original is not None and np.array_equal(original, signals[signal])


def _axes(study: Study, signal: Signal, count: int) -> tuple[str, ...]:
    is_input = signal.name.partition("_")[0] in _OF_INPUTS
    if signal.layer is None:
        if signal.name.startswith("u") and study.chip.shapes[0].window:
            return "position_0", "column"
        return ("time", "input" if is_input else "output")[2 - count :]
    neuron, synapse = f"neuron_{signal.layer}", f"input_{signal.layer}"
    if is_input or (signal.name.startswith("zeta") and study.learner.site == "neuron"):
        uses = f"position_{signal.layer}" if study.chip.shapes[signal.layer].window else "time"
        return (uses, synapse if is_input else neuron)[-count:]
    return neuron, synapse


def _with_codes(recorder: Recorder, signal: Signal, values: xr.Variable) -> dict[str, xr.Variable]:
    study, levels = recorder.study, values.to_numpy()
    suffix = f"_layer{signal.layer}" if signal.layer is not None and study.chip.depth > 1 else ""
    found = {signal.name + suffix: values}
    if signal.name == "zeta" and study.learner.distribution in _BINARY:
        signs = np.where(np.abs(levels) > 0, levels > 0, np.nan)
        found[f"zeta_bit{suffix}"] = xr.Variable(values.dims, _whole(signs))
    if signal.name.partition("_")[0] == "u" and study.chip.driver.bit_mismatch:
        if (study.chip.driver.bits or 0) > MOST_UNEVEN_BITS:
            return found
        levels = _even_levels(levels, recorder.driver_dacs)
    for label, bits, limits in _converters(study, signal):
        if bits:
            codes = _codes(levels, bits, limits)
            found[f"{signal.name}_{label}{suffix}"] = xr.Variable(values.dims, codes)
    return found


def _converters(study: Study, signal: Signal) -> Iterator[tuple[str, int | None, Any]]:
    chip, kind = study.chip, signal.name.removeprefix("initial_").partition("_")[0]
    if kind == "w":
        synapse = chip.layer(signal.layer or 0).synapse
        yield "code", synapse.storage_bits, synapse.range
        yield "read_code", synapse.bits, synapse.range
    blocks = {"u": chip.driver, "y": chip.layer(chip.depth - 1).neuron, "reading": chip.readout}
    if kind in blocks:
        yield "code", blocks[kind].bits, blocks[kind].range


def _codes(values: Array, bits: int, limits: tuple[float, float]) -> Any:
    """A converter's codes, counted from the level at 0 if there is one, or else the lowest."""
    origin = level_origin(bits, limits)
    levels = np.floor(np.clip(values, *limits) * (1 / level_spacing(bits, limits)) + (0.5 - origin))
    has_zero = limits[0] <= 0 <= limits[1] and float(origin).is_integer()
    return _whole(levels + origin * has_zero)


def _even_levels(values: Array, dacs: Dacs) -> Array:
    """What even DACs give for the codes at which these gave `values`. Inputs are the last axis."""
    bits, limits = dacs.device.bits, dacs.device.range
    assert bits
    assert limits
    spacing, first = level_spacing(bits, limits), 0.0 if dacs.is_signed else limits[0]
    found = np.full(values.shape, np.nan)
    for line, errors in enumerate(dacs.bit_errors[0]):
        levels = np.zeros(1)
        for bit, error in enumerate(errors):
            levels = np.append(levels, levels + 2**bit + error)
        codes = np.arange(len(levels))
        if dacs.is_signed:
            levels, codes = np.append(levels, -levels[1:]), np.append(codes, -codes[1:])
        order = np.argsort(levels)  # Uneven levels can cross.
        steps = (values[..., line] - first) / spacing
        found[..., line] = np.round(np.interp(steps, levels[order], codes[order]))
    return np.asarray(first + spacing * found)


def _whole(values: Array) -> Any:
    return values if np.isnan(values).any() else values.astype(np.int64)


def _drawn(recorder: Recorder) -> Iterator[tuple[str, Any]]:
    """What the die drew for each effect that is on."""
    drawn = recorder.drawn
    for path in dict.fromkeys(effect.path for effect in recorder.study.effects()):
        if path not in drawn:
            continue
        if not isinstance(values := drawn[path], list):
            yield path, values[0]
            continue
        for layer, each in enumerate(values):
            yield f"{path}_layer{layer}", each[0]
