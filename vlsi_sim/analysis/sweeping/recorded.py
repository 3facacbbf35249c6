"""What `run.record` adds to a sweep: each point's learning curve, angle and steps to the target."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from vlsi_sim.analysis.prediction import Prediction
from vlsi_sim.runs.checkpoints import checkpoints, last_quarter
from vlsi_sim.runs.simulation import Simulation

Recorded = dict[str, Any]
"""Numbers and lists of numbers, by the name of their variable."""

CHECKPOINT = "checkpoint"
"""Points differ in their steps, so curves lie along this count and not along the steps."""
_MEANINGS = {
    "steps_to_target": "the median die's steps to the spec; infinite if it never gets there",
    "angle": "mean angle to the gradient over the last quarter, in degrees",
    "curve_step": "the step of each checkpoint; NaN after the point's last",
    "curve_error": "mean error over the dies; infinite from where any diverged",
    "curve_accuracy": "mean accuracy over the dies, until any diverged",
}


def recorded_by_dies(measured: Simulation) -> Recorded:
    recorded: Recorded = {}
    if measured.steps_to_target is not None:
        recorded["steps_to_target"] = float(np.median(measured.steps_to_target))
    if measured.trained.angles is not None:
        angles = measured.trained.angles[:, last_quarter(measured.step)]
        known = angles[np.isfinite(angles)]
        recorded["angle"] = float(known.mean()) if known.size else math.nan
    if "curves" in measured.study.run.record:
        errors = measured.trained.errors.mean(axis=0)
        recorded["curve_step"] = measured.step.tolist()
        recorded["curve_error"] = np.where(np.isnan(errors), math.inf, errors).tolist()
        if measured.accuracy is not None:
            recorded["curve_accuracy"] = measured.trained.accuracies.mean(axis=0).tolist()
    return recorded


def recorded_by_theory(predicted: Prediction) -> Recorded:
    if "curves" not in predicted.study.run.record or not predicted.exact:
        return {}
    steps = checkpoints(predicted.steps) if predicted.steps else np.zeros(1, np.int64)
    errors = predicted.curve(steps) if predicted.steps else np.array([predicted.initial_error])
    return {"curve_step": steps.tolist(), "curve_error": errors.tolist()}


def recorded_variables(
    points: Mapping[int, Recorded], dimensions: tuple[str, ...], shape: tuple[int, ...]
) -> dict[str, Any]:
    """The recorded variables as xarray takes them, with NaN wherever a point has nothing."""
    variables = {}
    longest = max((len(each.get("curve_step", ())) for each in points.values()), default=0)
    for name, meaning in _MEANINGS.items():
        found = {index: each[name] for index, each in points.items() if name in each}
        if not found:
            continue
        is_curve = name.startswith("curve")
        values = np.full((math.prod(shape), longest if is_curve else 1), np.nan)
        for index, own in found.items():
            values[index, : np.size(own)] = own
        variables[name] = (
            (*dimensions, CHECKPOINT) if is_curve else dimensions,
            values.reshape((*shape, -1) if is_curve else shape),
            {"description": meaning},
        )
    return variables
