"""The uneven levels of DACs whose bits do not match."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vlsi_sim.devices import Driver, Synapse
from vlsi_sim.fabrication.wafer import Wafer
from vlsi_sim.support.statistics import Array


@dataclass(frozen=True)
class Dacs:
    """The DACs of the "driver", or of one layer's "synapse", as fabricated."""

    wafer: Wafer
    block: str
    layer: int = 0

    @property
    def device(self) -> Driver | Synapse:
        chip = self.wafer.study.chip
        return chip.driver if self.block == "driver" else chip.layer(self.layer).synapse

    @property
    def is_signed(self) -> bool:
        """Whether codes are sign and magnitude. On an uneven range they count from the low end."""
        return sum(self.device.range or ()) == 0

    @cached_property
    def bit_errors(self) -> Array:
        """The error of each bit, by die, converter and bit.

        It is in levels. Bit k is 2ᵏ units, so it is off by m·n·√2ᵏ.
        """
        shape, bits = (
            self.wafer.study.chip.shapes[self.layer],
            (self.device.bits or 0) - self.is_signed,
        )
        count = shape.driven if self.block == "driver" else shape.cells
        # Bit by bit, so that a converter with more bits keeps the draws of its lower ones.
        normals = self.wafer.normals(f"{self.block}.bit_mismatch", (bits, count), self.layer)
        spreads = self.device.bit_mismatch * np.sqrt(2.0 ** np.arange(bits))
        return np.asarray(normals.transpose(0, 2, 1) * spreads)

    def nonlinearity(self) -> tuple[Array, Array]:
        """Each converter's largest |INL| and |DNL|, in steps of the line through its ends."""
        errors = self.bit_errors
        nominal = 2.0 ** np.arange(errors.shape[-1])
        # With 2^bits − 1 levels, the highest code of an unsigned converter lacks bit 0.
        top = slice(0 if self.is_signed else 1, None)
        step = 1 + errors[..., top].sum(-1, keepdims=True) / nominal[top].sum()
        misses = (nominal + errors) / step - nominal
        inl = np.maximum(np.maximum(misses, 0).sum(-1), np.maximum(-misses, 0).sum(-1))
        # As a bit turns on, all those below it turn off.
        dnl = np.abs(2 * misses - misses.cumsum(-1)).max(-1)
        return inl, dnl


def uneven_dacs(wafer: Wafer) -> Iterator[Dacs]:
    synapses = (Dacs(wafer, "synapse", layer) for layer in range(wafer.study.chip.depth))
    return (each for each in (Dacs(wafer, "driver"), *synapses) if each.device.bit_mismatch)


def worst_nonlinearity(wafer: Wafer) -> dict[str, Array]:
    """The INL and the DNL of each die's worst converters, as (dies, 2) for each block."""
    worst: dict[str, Array] = {}
    for dacs in uneven_dacs(wafer):
        present = dacs.block == "driver" or wafer.study.chip.shapes[dacs.layer].present.ravel()
        own = np.max(dacs.nonlinearity(), axis=-1, where=present, initial=0).T
        worst[dacs.block] = np.maximum(own, worst.get(dacs.block, 0.0))
    return worst
