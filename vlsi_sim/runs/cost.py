"""The time, energy and area that a chip needs to reach its target."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from vlsi_sim.runs.checkpoints import Steps
from vlsi_sim.study import Study
from vlsi_sim.study.costs import (
    LayerCost,
    chip_area,
    gate_area,
    inference_energy,
    inference_time,
    layer_costs,
    total_costs,
)
from vlsi_sim.study.programming import Work
from vlsi_sim.support.statistics import Array
from vlsi_sim.verdicts.dies import gaps

POINTS_PER_ROUND = 33


@dataclass(frozen=True)
class CostToTarget:
    """The `steps` and `passes` to reach `[spec]` if it `has_target`, or else of the whole run.

    That is where the mean curve first meets it. A figure is None if the study does not give its
    rate, or the run does not end within the target.
    """

    has_target: bool
    steps: int | None
    passes: int | None
    time: float | None
    """The time of those steps, in s."""
    energy: float | None
    """The energy of those steps, in J."""
    area: float | None
    """The chip's area, in µm²."""
    gate_area: float | None
    """The gate area of all the transistors that stand in for a mismatch, in µm²."""
    inference_time: float | None
    """The time of one pass, in s."""
    inference_energy: float | None
    """The energy of one pass, in J."""
    layers: list[LayerCost]
    """Each layer's `cells` and `uses`, and its `time` and `energy` in one pass."""


def cost_of(
    study: Study, steps: int | None, has_target: bool, programming: Work | None = None
) -> CostToTarget:
    totals = total_costs(study, steps, programming)
    return CostToTarget(
        has_target=has_target,
        steps=steps,
        passes=None if steps is None else round(steps * study.learner.passes),
        time=totals["time"],
        energy=totals["energy"],
        area=chip_area(study),
        gate_area=gate_area(study),
        inference_time=inference_time(study),
        inference_energy=inference_energy(study),
        layers=layer_costs(study),
    )


def measured_steps_to(study: Study, steps: Steps, errors: Array, accuracies: Array) -> int | None:
    """The step at which one curve first meets `[spec]`, interpolated."""
    shortfall = np.max([*gaps(study, errors, accuracies).values()], axis=0)
    met = np.flatnonzero(shortfall <= 0)
    if not len(met):
        return None
    if met[0] == 0:
        return 0
    around = slice(met[0] - 1, met[0] + 1)
    return math.ceil(np.interp(0, -shortfall[around], steps[around]))


def predicted_steps_to(curve: Callable[[Steps], Array], target: float, limit: int) -> int | None:
    """The first step, up to `limit`, at which the mean error is at most the target."""
    low, high = 0, limit
    while True:
        steps = np.unique(np.linspace(low, high, POINTS_PER_ROUND).round().astype(np.int64))
        met = np.flatnonzero(curve(steps) <= target)
        if not len(met):
            return None
        if met[0] == 0 or steps[met[0]] - steps[met[0] - 1] == 1:
            return int(steps[met[0]])
        low, high = steps[met[0] - 1 : met[0] + 1]
