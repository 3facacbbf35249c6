"""Presents a fit of pulse traces."""

import math
from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.errors import plural
from vlsi_sim.fitting.intervals import FittedValue
from vlsi_sim.fitting.pulses.direction import DirectionFit
from vlsi_sim.fitting.pulses.fit import PulseFit
from vlsi_sim.fitting.pulses.spreads import FEWEST_DEVICES
from vlsi_sim.reporting.common.layout import Row, page, paragraph, section
from vlsi_sim.reporting.common.style import BLACK, BLUE, RED, WIDE
from vlsi_sim.reporting.fitting.units import axis_unit, between, sized

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_TRACES = 50
_SIZES = ("step", "bound", "read_noise")
_RATIOS = ("softness", "device_spread", "cycle_spread")


def describe(result: PulseFit) -> str:
    sections = [section(_title(fit), _rows(fit, result.unit)) for fit in result.directions]
    return page(
        paragraph(_answer(result)), *sections, "\n".join(result.notes), result.toml.rstrip()
    )


def _answer(result: PulseFit) -> str:
    fits = result.directions
    lead = "A table fits" if fits[0].form == "table" else "Soft bounds fit"
    sentences = [f"{lead} with R² {' and '.join(f'{f.r_squared:.4f} {f.name}' for f in fits)}."]
    for fit in fits:
        if fit.needs_table and fit.form != "table":
            sentences.append(f"The {fit.name} ramp needs a table: its parameters mean little.")
        elif "step" in fit.undetermined:
            sentences.append(f"The {fit.name} step is undetermined: noise could explain the ramp.")
        elif "bound" in fit.undetermined:
            sentences.append(f"The {fit.name} bound is undetermined: the ramp may be straight.")
    if result.failed:
        sentences.append(f"Left out are failed or missing readings: {result.failed:,}.")
    return " ".join(sentences)


def _title(fit: DirectionFit) -> str:
    traces = f"{plural(fit.traces, 'trace')} of {fit.pulses:,} pulses"
    scope = "" if fit.traces >= FEWEST_DEVICES else " that leave out other devices"
    return f"{fit.name.capitalize()}: {traces}, with 95% intervals{scope}"


def _rows(fit: DirectionFit, unit: str) -> Iterator[Row]:
    for key in fit.keys:
        if key in _SIZES + _RATIOS and (found := getattr(fit, key)) is not None:
            name = key.replace("_", " ")
            if key == "step":
                name = "step in the middle"
            yield name, *_estimate(found, unit if key in _SIZES else "")


def _estimate(found: FittedValue, unit: str) -> Row:
    if found.determined:
        return sized(found.value, unit), between(found.low, found.high, unit)
    if math.isnan(found.value):
        return "undetermined", "needs more traces"
    return "undetermined", between(found.low, found.high, unit)


def draw(result: PulseFit, figure: "Figure") -> None:
    figure.set_size_inches(WIDE)
    traces, steps = figure.subplots(1, 2, width_ratios=(3, 2))
    name = {"V": "voltage", "A": "current", "S": "conductance"}.get(result.unit, "reading")
    size, label = axis_unit(np.array(result.window), result.unit, name)
    for fit in result.directions:
        colour = BLUE if fit.sign > 0 else RED
        _draw_traces(fit, traces, size, colour)
        _draw_steps(fit, steps, size, colour)
    form = result.directions[0].form.replace("-", " ")
    traces.set(xlabel="pulses", ylabel=label, title=f"Measured, and the fitted {form} in black")
    steps.set(xlabel=label, ylabel=label.replace(name, "step"), title="Step of one pulse")
    steps.set_ylim(bottom=0)
    for line in traces.legend().get_lines():
        line.set(alpha=1.0, linewidth=2.0)
    steps.legend(fontsize=8)


def _draw_traces(fit: DirectionFit, axes: "Axes", size: float, colour: str) -> None:
    ramps = fit.curves.ramps
    shown = fit.sign * ramps.values[:MOST_TRACES].T / size
    alpha = max(0.6 / math.sqrt(fit.traces), 0.2)
    lines = axes.plot(ramps.pulses, shown, color=colour, alpha=alpha, linewidth=0.8)
    lines[0].set_label(f"{fit.name}, R² {fit.r_squared:.4f}")
    axes.plot(ramps.pulses, fit.curves.readings / size, color=BLACK, linewidth=1.4)


def _draw_steps(fit: DirectionFit, axes: "Axes", size: float, colour: str) -> None:
    """Draw the steps of both forms, so that a shape which soft bounds miss is plain to see."""
    table, soft = fit.curves.table, fit.curves.soft
    forms = {
        "soft-bounds": np.array([soft.step_at(value) for value in table.values]),
        "table": table.steps,
    }
    for form, steps in forms.items():
        style, label = "-" if form == fit.form else ":", f"{fit.name}, {form.replace('-', ' ')}"
        axes.plot(fit.sign * table.values / size, steps / size, style, color=colour, label=label)
