"""A PyTorch module as a given chip's weights, and a die's weights back in a module."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from pydantic import PrivateAttr

from vlsi_sim.devices import Chip, Curve
from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.devices.placement import path_of
from vlsi_sim.devices.shape import LayerShape
from vlsi_sim.errors import InputError, brief, plural
from vlsi_sim.support.statistics import Array
from vlsi_sim.weights.networks.layer import NetworkLayer
from vlsi_sim.weights.networks.network import ImportedNetwork
from vlsi_sim.weights.state_dict import StateDict, is_module

ROUNDING = 1e-9
CURVES_AGREE = 1e-3
"""Two tables of one function differ by less, at a kink too."""
_REGARDLESS = (
    "vs.from_network gives the chip that fits. To put the weights on this one regardless, "
    "give model.state_dict()"
)


class ModuleState(StateDict):
    """A module's tensors, with what a study needs to check its chip against that module."""

    _module: Any = PrivateAttr(None)
    """A copy, until a study says what inputs it takes."""
    _unchecked: ImportedNetwork | None = PrivateAttr(None)
    """Its layers from then on, until an ideal die has given their outputs."""

    @classmethod
    def of(cls, module: Any) -> "ModuleState":
        from vlsi_sim.weights.networks import pytorch

        try:
            copy = pytorch.for_inference(module)
        except InputError as error:
            raise ValueError(f"{error}. {_REGARDLESS}") from None
        state = cls(tensors=dict(copy.named_parameters()))
        state._module = copy
        return state

    @property
    def is_folded(self) -> bool:
        return self._module is None

    def folded_for(self, chip: Chip, takes_logits: bool) -> "ModuleState":
        """The weights with any normalisation folded in, if the chip does what the module does."""
        try:
            network = _network_like(chip, self._module)
            if network.softmax and not takes_logits:
                raise InputError(f"{network.softmax} needs task.loss = 'cross-entropy'")
            for index, layer in enumerate(network.layers):
                shape = chip.shapes[index]
                if layer.matrix()[:, : shape.columns][~shape.present].any():
                    path = path_of(chip, index, "mask")
                    raise InputError(f"{layer.place} has weights that {path} leaves out")
        except InputError as error:
            raise InputError(f"run.initial_weights: {error}. {_REGARDLESS}") from None
        state = ModuleState(tensors=network.tensors())
        state._unchecked = network
        return state


def load_into(module: Any, chip: Chip, matrices: Sequence[Array]) -> None:
    """Make the module act as these matrices with their biases do, or else leave it as it is."""
    if not is_module(module):
        raise InputError(f"model = {brief(module)}: must be a torch.nn.Module")
    from vlsi_sim.weights.networks import pytorch

    changed, trial = pytorch.for_inference(module), pytorch.for_inference(module)
    for layer, matrix in zip(_network_like(chip, changed).layers, matrices, strict=True):
        layer.unfold(matrix)
    trial.load_state_dict(changed.state_dict())
    for layer, matrix in zip(_network_like(chip, trial).layers, matrices, strict=True):
        _check_holds(layer, matrix)
    pytorch.uncompiled(module).load_state_dict(changed.state_dict())


def _check_holds(layer: NetworkLayer, matrix: Array) -> None:
    is_held = np.abs(layer.matrix() - matrix) <= ROUNDING * max(np.abs(matrix).max(), 1)
    if not is_held[:, :-1].all():
        problem = "works its weights out from other tensors, or normalises them with a gain of 0"
        raise InputError(f"{layer.place}: {problem}, so they cannot be set")
    if not is_held.all():
        raise InputError(f"{layer.place}: has no bias to take the die's. Give the layer one")


def _network_like(chip: Chip, copy: Any) -> ImportedNetwork:
    """A module's layers. They are refused unless they have the chip's form and activations."""
    from vlsi_sim.weights.networks import pytorch

    network = pytorch.read_for(copy, chip.shapes[0].inputs)
    own = Chip(**network.chip_table())
    if own.depth != chip.depth:
        raise InputError(
            f"the model has {plural(own.depth, 'layer')}, {own.shapes.outline}, but the chip "
            f"has {chip.depth}, {chip.shapes.outline}"
        )
    for index, layer in enumerate(network.layers):
        wanted, found = _form(own.shapes[index]), _form(chip.shapes[index])
        if wanted != found:
            raise InputError(f"{layer.place} is {wanted}, but layer {index} of the chip is {found}")
        if not _are_alike(layer.activation, given := chip.layer(index).neuron.activation):
            raise InputError(
                f"{layer.place} has {_named(layer.activation)} as its activation, but layer "
                f"{index} has {_named(given)}, from {path_of(chip, index, 'neuron.activation')}"
            )
    return network


def _form(shape: LayerShape) -> str:
    if (window := shape.window) is None:
        return f"dense, of shape {shape.tensor}"
    pooling = f"{window.pooling} pooling over {window.pool}" if window.pooling else "no pooling"
    return (
        f"a convolution of shape {shape.tensor} over {shape.inputs} padded to {window.padded}, "
        f"with a stride of {window.stride} and {pooling}"
    )


def _are_alike(own: Activation, given: Activation) -> bool:
    """Whether two activations are the same. Curves are compared as far as the chip's goes."""
    if not (isinstance(own, Curve) and isinstance(given, Curve)):
        return own == given
    x = np.clip([*own.x, *given.x], given.x[0], given.x[-1])
    wanted, found = (np.interp(x, each.x, each.y) for each in (own, given))
    return bool(np.allclose(found, wanted, rtol=CURVES_AGREE, atol=CURVES_AGREE))


def _named(activation: Activation) -> str:
    return activation if isinstance(activation, str) else f"a curve of {len(activation.x):,} points"
