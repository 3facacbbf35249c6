"""Lays a simulation's arrays out over their dimensions, as its netCDF file holds them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from vlsi_sim.fabrication import Wafer
from vlsi_sim.runs.figures import RunFigures
from vlsi_sim.support.statistics import Array

if TYPE_CHECKING:
    import xarray as xr


def labelled(run: RunFigures, steps_to_target: Array | None) -> "xr.Dataset":
    import xarray as xr

    study, trained = run.study, run.trained
    variables: dict[str, Any] = {
        "error": (("die", "step"), trained.errors),
        "residual": ("die", run.die_residuals),
        "diverged": ("die", ~trained.survived),
        "weight_norm": (("die", "norm_step"), trained.norms),
    }
    if run.accuracy is not None:
        variables["accuracy"] = (("die", "step"), trained.accuracies)
    if trained.angles is not None:
        variables["angle"] = (("die", "step"), trained.angles, {"units": "degree"})
    if steps_to_target is not None:
        variables["steps_to_target"] = ("die", steps_to_target)
    for layer, weights in enumerate(trained.weights):
        variables[f"weights_{layer}"] = (("die", f"neuron_{layer}", f"input_{layer}"), weights)
    if trained.outputs is not None:
        variables["outputs"] = (("die", *_axes(trained.outputs[0])), trained.outputs)
    variables |= _of_the_data(Wafer(study, run.numbers), has_outputs=trained.outputs is not None)
    if run.course.follows:
        variables["worst_error"] = "die", run.while_learning[0]
    coordinates = {
        "die": np.arange(study.run.dies),
        "step": trained.checkpoints,
        "norm_step": trained.norm_steps,
    }
    return xr.Dataset(variables, coordinates)


def _axes(outputs: Array) -> tuple[str, ...]:
    return ("pattern", "time", "output") if outputs.ndim > 2 else ("pattern", "output")


def _of_the_data(wafer: Wafer, has_outputs: bool) -> dict[str, Any]:
    """What a data set adds. It goes by die where the dies' own splits make it differ."""
    test, pool = wafer.study.source.test, wafer.study.source.pool
    if test is None:
        return {}
    variables: dict[str, Any] = {}
    has_own_scale = pool is not None and pool.scale is not None
    for name, values in zip(("input_centre", "input_width"), wafer.input_scale(), strict=True):
        variables[name] = (("die", "input"), values) if has_own_scale else ("input", values[0])
    if pool and not wafer.study.task.validation_fraction:
        variables["split_seed"] = ("die", wafer.split_seeds())
    if has_outputs and pool:
        targets = [pool.y[pool.split(seed).test] for seed in wafer.split_seeds()]
        variables["targets"] = (("die", *_axes(test.y)), np.array(targets))
    elif has_outputs:
        variables["targets"] = (_axes(test.y), test.y)
    return variables
