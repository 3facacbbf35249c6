"""Where each variation sits on a chip, and so which shape it has."""

from collections.abc import Iterator
from itertools import groupby
from operator import attrgetter
from typing import Literal, NamedTuple

from vlsi_sim.devices.chip import Chip
from vlsi_sim.devices.layer import Layer
from vlsi_sim.devices.variation import UNITY, ZERO, Variation

Extent = Literal["chip", "input", "neuron", "weight", "site"]
"""What a quantity has one element for. A site is where the rule perturbs: a neuron or a weight."""

PERIPHERY: dict[str, Extent] = {
    "stimulus.error": "input",
    "stimulus.baseline_error": "input",
    "driver.gain": "input",
    "driver.offset": "input",
    "readout.gain": "chip",
    "readout.offset": "chip",
}
PER_LAYER: dict[str, Extent] = {
    "synapse.gain": "weight",
    "synapse.offset": "weight",
    "synapse.leak": "weight",
    "synapse.drift": "weight",
    "synapse.update.gain": "weight",
    "synapse.update.offset": "weight",
    "synapse.update.asymmetry": "weight",
    "neuron.gain": "neuron",
    "neuron.offset": "neuron",
    "perturbation.error": "site",
    "perturbation.leak": "site",
    "eligibility.input": "input",
    "eligibility.perturbation": "site",
}
_GETTERS = {name: attrgetter(name) for name in PERIPHERY | PER_LAYER}
_BLOCKS = {
    block: (Chip.model_fields[block].default, tuple(names))
    for block, names in groupby(_GETTERS, lambda name: name.partition(".")[0])
}
"""Each block's ideal default, and the variations in it."""


class Placement(NamedTuple):
    """A variation at its place on a chip."""

    name: str
    layer: int
    path: str
    variation: Variation
    extent: Extent
    shape: tuple[int, ...]

    @property
    def is_ideal(self) -> bool:
        return self.variation.is_always(1 if self.name.endswith("gain") else 0)


def _variation(chip: Chip, name: str, layer: int) -> Variation:
    return _GETTERS[name](chip.layer(layer) if name in PER_LAYER else chip) or ZERO


def path_of(chip: Chip, layer: int, name: str, *related: str) -> str:
    """Where a layer's setting, such as "synapse.bits", was given: on the chip, or in the layer.

    It counts as the layer's own if one of the `related` settings is.
    """
    if not chip.layers or name.partition(".")[0] not in Layer.model_fields:
        return f"chip.{name}"
    is_own = any(_at(chip.layers[layer], each) != _at(chip, each) for each in (name, *related))
    return f"chip.layers.{layer}.{name}" if is_own else f"chip.{name}"


def _at(holder: object, name: str) -> object:
    """None where a part on the way is absent."""
    for part in name.split("."):
        holder = getattr(holder, part, None)
    return holder


def place(chip: Chip, name: str, layer: int, site: Extent) -> Placement:
    """The variation called `name`, such as "synapse.gain", in one layer of the chip."""
    extent = PER_LAYER.get(name) or PERIPHERY[name]
    extent = site if extent == "site" else extent
    rows, columns = chip.weight_shapes[layer]
    shapes = {"input": (chip.widths[layer],), "neuron": (rows,), "weight": (rows, columns)}
    variation = _variation(chip, name, layer)
    overridden = name in PER_LAYER and chip.layers and variation != _GETTERS[name](chip)
    path = f"chip.layers.{layer}.{name}" if overridden else f"chip.{name}"
    return Placement(name, layer, path, variation, extent, shapes.get(extent, ()))


def placements(chip: Chip, site: Extent) -> Iterator[Placement]:
    """Every variation that the chip was given, layer by layer."""
    for layer in range(chip.depth):
        for name in _names_in_given_blocks(chip, layer):
            variation = _variation(chip, name, layer)
            if variation is not ZERO and variation is not UNITY:
                yield place(chip, name, layer, site)


def _names_in_given_blocks(chip: Chip, layer: int) -> Iterator[str]:
    own = vars(chip.layer(layer))
    blocks = own if layer else vars(chip) | own
    for block, (default, names) in _BLOCKS.items():
        if blocks.get(block, default) is not default and (not layer or names[0] in PER_LAYER):
            yield from names
