"""Holds the ideal chip of a trained network to that network's own outputs."""

import numpy as np
from pydantic import ValidationError

from vlsi_sim.devices import Curve
from vlsi_sim.devices.schema.refusal import explain
from vlsi_sim.errors import InputError
from vlsi_sim.runs.dies import Dies
from vlsi_sim.study import Study
from vlsi_sim.weights.networks.modules import ModuleState
from vlsi_sim.weights.networks.network import ImportedNetwork
from vlsi_sim.weights.networks.operations import TABULATED

TOLERANCE, TOLERANCE_OF_TABLES = 1e-7, 1e-3
"""Of the largest output. Both sides work in float64, but ONNX's options are float32."""


def ideal_study(network: ImportedNetwork) -> Study:
    """The network on an ideal chip, of which one die has given the model's outputs."""
    from vlsi_sim.runs.stepping import SteppedLot

    run = {"steps": 0, "initial_weights": network.tensors()}
    tables = {"chip": network.chip_table(), "learner": {"rule": "gradient"}, "run": run}
    try:
        study = Study.model_validate(tables)
    except ValidationError as error:
        raise InputError(explain(error)) from None
    die = Dies(SteppedLot(study, [0]))
    found = np.array([die.forward(x.ravel()).ravel() for x in network.inputs])
    miss = np.abs(found - network.outputs.reshape(found.shape)).max()
    curves = [each.activation for each in network.layers if isinstance(each.activation, Curve)]
    has_table = any(len(each.x) == len(TABULATED) for each in curves)
    if not miss <= (TOLERANCE_OF_TABLES if has_table else TOLERANCE) * np.abs(found).max():
        raise InputError(
            f"the ideal chip, {study.chip.shapes.outline}, misses the model's own outputs by "
            f"{miss:.3g}, so the model does something that its operations do not show"
        )
    return study


def check_module(study: Study) -> None:
    """Check a module that was given as the initial weights, ahead of their first use."""
    given = study.run.initial_weights
    if isinstance(given, ModuleState) and given._unchecked is not None:
        try:
            ideal_study(given._unchecked)
        except InputError as error:
            raise InputError(f"run.initial_weights: {error}") from None
        given._unchecked = None
