"""Which block's full scale each signal on a chip is measured in."""

from collections.abc import Iterable
from typing import Any, NamedTuple

from vlsi_sim.devices.chip import Chip
from vlsi_sim.devices.effects import VARIATIONS, converter_of, is_per_layer, value_at
from vlsi_sim.devices.schema.physics import Extent, Signal
from vlsi_sim.devices.schema.values import Frozen, positive, values
from vlsi_sim.devices.units.full_scale import Scale
from vlsi_sim.devices.units.quantities import PERCENT, rounded, sizes_and_unit
from vlsi_sim.errors import FieldError

SIGMA = "sigma"
_SITES = {"neuron": "neuron", "weight": "synapse"}


class BlockScale(NamedTuple):
    """The block that a signal is measured in, and its scale if it states one."""

    block: str
    scale: Scale | None

    def normalise(self, written: Any) -> Frozen:
        """The normalised value of a text such as "2mV", or of an array of texts."""
        return self.divide(*sizes_and_unit(written))

    def divide(self, size: Frozen, unit: str) -> Frozen:
        if unit == PERCENT:
            raise ValueError("is a signal, not a ratio. Write a normalised number, or a unit")
        if self.scale is None:
            raise ValueError(f"is in {unit}, which needs {self.block}.full_scale, as in '0.5V'")
        if unit != self.scale.unit:
            raise ValueError(f"is in {unit}, but {self.block} works in {self.scale.unit}")
        return values(_divided(size, self.scale.size))


def _divided(size: Frozen, by: float) -> Frozen:
    if isinstance(size, tuple):
        return tuple(_divided(each, by) for each in size)
    return rounded(size / by)


def is_ratio(name: str) -> bool:
    """Whether a variation, such as "synapse.gain", is a pure number on any chip."""
    return _signal(name) is None


def block_scale(chip: Chip, name: str, layer: int, site: Extent) -> BlockScale:
    """The scale of σ or of a variation that is no ratio, under a rule that perturbs at `site`."""
    signal = _signal(name)
    block = converter_of(name) if signal is None or signal == "own" else signal
    if signal == "site":
        block = _SITES[site]
    elif signal == "output":
        block, layer = "neuron", chip.depth - 1
    elif signal == "input":
        block, layer = ("neuron", layer - 1) if layer else ("driver", 0)
    if not is_per_layer(block):
        return BlockScale(f"chip.{block}", getattr(chip, block).scale)
    scale = value_at(chip.layer(layer), f"{block}.scale")
    is_own = chip.layers and scale != value_at(chip, f"{block}.scale")
    return BlockScale(f"chip.layers.{layer}.{block}" if is_own else f"chip.{block}", scale)


def output_scale(chip: Chip) -> BlockScale:
    """The scale of the last layer's neurons, in which the error is measured."""
    return block_scale(chip, "neuron.offset", chip.depth - 1, "neuron")


def one_for_all_layers(path: str, written: str, sizes: Iterable[Frozen]) -> float:
    """The one normalised size that a text has in every layer. `sizes` must be worked out lazily."""
    try:
        found = set(map(positive, sizes))
    except ValueError as error:
        raise FieldError(path, written, str(error)) from None
    if len(found) > 1:
        problem = "would differ from layer to layer, whose scales differ. Write a normalised number"
        raise FieldError(path, written, problem)
    return found.pop()


def normalised_rms(written: str, chip: Chip) -> float:
    return one_for_all_layers("spec.rms", written, map(output_scale(chip).normalise, [written]))


def normalised_window(written: str, chip: Chip) -> float:
    scales = (block_scale(chip, "synapse.offset", k, "weight") for k in range(chip.depth))
    windows = (each.normalise(written) for each in scales)
    return one_for_all_layers("run.program.window", written, windows)


def is_at_the_site(name: str) -> bool:
    return _signal(name) == "site"


def _signal(name: str) -> Signal | None:
    return "site" if name == SIGMA else VARIATIONS[name].effect.scale
