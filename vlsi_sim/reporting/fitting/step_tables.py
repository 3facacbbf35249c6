"""Presents a fit of step tables."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.fitting.pulses.step_tables import StepStatistics, StepTableFit
from vlsi_sim.reporting.common.layout import Row, number, page, paragraph, section
from vlsi_sim.reporting.common.style import BLACK, BLUE, RED
from vlsi_sim.reporting.fitting.units import axis_unit, sized

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def describe(result: StepTableFit) -> str:
    answer = "A step table does not say how many pulses it rests on, so there are no intervals."
    sections = [section(s.direction.capitalize(), _rows(s, result)) for s in result.directions]
    return page(paragraph(answer), *sections, result.toml.rstrip())


def _rows(steps: StepStatistics, result: StepTableFit) -> Iterator[Row]:
    for end in (0, -1):
        place = sized(steps.conductance[end], result.unit)
        yield f"mean step at {place}", sized(steps.mean[end], result.unit)
    yield "cycle spread", number(steps.cycle_spread, 3)


def draw(result: StepTableFit, figure: "Figure") -> None:
    axes = figure.subplots()
    size, label = axis_unit(np.array(result.window), result.unit, "conductance")
    for steps in result.directions:
        colour = BLUE if steps.direction == "up" else RED
        bins, mean, std = steps.conductance / size, steps.mean / size, steps.std / size
        axes.fill_between(bins, mean - std, mean + std, color=colour, alpha=0.2, linewidth=0)
        axes.plot(bins, mean, "o", color=colour, label=f"{steps.direction}: mean ± deviation")
        fitted = mean if result.form == "table" else steps.soft_bounds(result.window) / size
        axes.plot(bins, fitted, color=BLACK, linewidth=1.4)
    title = f"Step of one pulse, and the fitted {result.form.replace('-', ' ')} in black"
    axes.set(xlabel=label, ylabel=label.replace("conductance", "step"), title=title)
    axes.legend()
