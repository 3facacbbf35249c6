"""Which chip does what a trained network does?"""

import os
from collections.abc import Sequence
from importlib.util import find_spec
from pathlib import Path
from typing import Any

from vlsi_sim.checks.networks import ideal_study
from vlsi_sim.devices import Chip
from vlsi_sim.devices.components.convolution import Sizes
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import Finding, announce
from vlsi_sim.study import Study
from vlsi_sim.support.outputs import inputs_so_far, remembering_inputs
from vlsi_sim.weights.networks.network import ImportedNetwork
from vlsi_sim.weights.state_dict import is_module


@remembering_inputs
def from_network(model: Any, inputs: int | Sequence[int] | None = None) -> Study:
    """The study of an ideal chip that does what a trained network does.

    Batch normalisation is folded into the weights, and dropout is left out. The chip is checked
    against the model's own outputs, and an operation that no chip has is refused by name.

    Parameters
    ----------
    model
        A `torch.nn.Module`, which is left as it is, or the path of an ONNX file.
    inputs
        The shape of one pattern, such as [1, 28, 28]. An ONNX file may state it itself.

    Returns
    -------
    Study
        With the network's weights, gradient descent and no steps. Give it `task.data`.

    Examples
    --------
    >>> from torch import nn
    >>> model = nn.Sequential(nn.Linear(4, 8), nn.BatchNorm1d(8), nn.ReLU(), nn.Linear(8, 3))
    >>> vs.from_network(model, inputs=4).chip.weight_shapes
    [(8, 5), (3, 9)]
    """
    shape = None if inputs is None else Chip(inputs=inputs, outputs=1).shapes[0].inputs
    if is_module(model):
        study = ideal_study(network := _of_module(model, shape))
    elif isinstance(model, str | os.PathLike):
        try:
            study = ideal_study(network := _of_file(Path(model), shape))
        except InputError as error:
            raise InputError(f"{model}: {error}") from None
    else:
        raise InputError(f"model = {brief(model)}: must be a torch.nn.Module or an ONNX file")
    if network.softmax:
        advice = "Give task.loss = 'cross-entropy' with the data, since that loss has it"
        message = f"{network.softmax} is left out, so the chip gives what goes into it. {advice}"
        announce([Finding("softmax-left-out", "task.loss", message)])
    study._files_read = inputs_so_far()
    return study


def _of_module(model: Any, shape: Sizes | None) -> ImportedNetwork:
    from vlsi_sim.weights.networks import pytorch

    if shape is None:
        raise InputError("inputs: is required, as in [1, 28, 28]. A module does not state it")
    return pytorch.read(pytorch.for_inference(model), shape)


def _of_file(path: Path, shape: Sizes | None) -> ImportedNetwork:
    if find_spec("onnx") is None:
        raise InputError("needs ONNX. Install it with: pip install onnx")
    from vlsi_sim.weights.networks import onnx_file

    return onnx_file.read(path, shape)
