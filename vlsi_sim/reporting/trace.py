"""Presents one die's trace."""

from typing import TYPE_CHECKING

import numpy as np

from vlsi_sim.analysis.tracing.trace import Trace
from vlsi_sim.errors import plural
from vlsi_sim.reporting.common.layout import Row, detail, number, page, paragraph, section
from vlsi_sim.reporting.common.settings import headline, settings
from vlsi_sim.reporting.common.style import BLUE, WIDE, limit_log_axis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_WEIGHTS = 40
_LARGEST_SHOWN = 1e12


def describe(result: Trace) -> str:
    digits = result.study.source.loss.digits()
    answer = (
        f"Die {result.die:,} was traced for {plural(result.steps, 'step')}, in which its error "
        f"went from {number(result.initial_error, digits)} to {number(result.final_error, digits)}."
    )
    each_step: list[Row] = []
    once: list[Row] = []
    for name, values in result.data.data_vars.items():
        has_steps = "step" in values.dims
        shape = " × ".join(map(str, values.shape[has_steps:])) or "1"
        (each_step if has_steps else once).append((str(name), shape))
    sections = section("Values in each step", each_step), section("Values of the die", once)
    return page(paragraph(answer), detail(*sections), settings(result.study, "", ""))


def draw(result: Trace, figure: "Figure") -> None:
    figure.set_size_inches(WIDE)
    left, right = figure.subplots(1, 2)
    data, step = result.data, result.data["step"].to_numpy()

    def shown(name: str) -> np.ndarray:
        values = data[name].to_numpy().reshape(len(step), -1)
        return np.where(np.abs(values) < _LARGEST_SHOWN, values, np.nan)

    if kinds := [name for name in ("error_baseline", "error", "error_perturbed") if name in data]:
        errors = shown(kinds[0]).mean(axis=1)
        left.plot(step, errors, ".", color=BLUE, markersize=3)
        limit_log_axis(left, errors)
    title = f"Die {result.die:,} of a {headline(result.study)}"
    left.set(xlabel="step", ylabel="error on the step's own patterns", title=title)
    layers = [str(name) for name in data if name == "w" or str(name).startswith("w_layer")]
    weights = np.hstack([shown(name) for name in layers])
    right.plot(step, weights[:, :MOST_WEIGHTS], linewidth=0.9)
    some = f"The first {MOST_WEIGHTS}" if weights.shape[1] > MOST_WEIGHTS else "Its"
    right.set(xlabel="step", ylabel="stored weight", title=f"{some} weights")
