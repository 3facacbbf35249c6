"""Results as xarray data, which saves to netCDF as it is."""

import json
from typing import TYPE_CHECKING, Any

import numpy as np
import xarray as xr

from vlsi_sim.analysis.result import plain
from vlsi_sim.study import Study
from vlsi_sim.version import __version__

if TYPE_CHECKING:
    from vlsi_sim.analysis.simulation import Simulation

FORMAT_VERSION = 1


def provenance(study: Study, kind: str) -> dict[str, Any]:
    """What every result file carries. A seed may be too long for a netCDF integer."""
    seed = study.run.seed
    return {
        "kind": kind,
        "format_version": FORMAT_VERSION,
        "version": __version__,
        "seed": seed if seed < 2**63 else str(seed),
        "study": json.dumps(plain(study)),
    }


def simulation_data(simulation: "Simulation") -> xr.Dataset:
    trained = simulation.trained
    variables: dict[str, Any] = {
        "error": (("die", "step"), trained.errors),
        "residual": ("die", simulation.die_residuals),
        "diverged": ("die", ~trained.survived),
    }
    if simulation.accuracy is not None:
        variables["accuracy"] = (("die", "step"), trained.accuracies)
    for layer, weights in enumerate(trained.weights):
        variables[f"weights_{layer}"] = (("die", f"neuron_{layer}", f"input_{layer}"), weights)
    dataset = simulation.study.task.dataset(simulation.study.chip)
    if dataset is not None:
        inputs = simulation.study.chip.inputs
        variables["input_centre"] = ("input", np.full(inputs, dataset.centre))
        variables["input_width"] = ("input", np.full(inputs, dataset.width))
    coordinates = {"die": np.arange(simulation.dies), "step": simulation.step}
    return xr.Dataset(variables, coordinates, provenance(simulation.study, "simulation"))
