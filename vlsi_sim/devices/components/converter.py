"""An amplifier with a converter, as the neuron and the readout are, and the input driver."""

import math
from typing import Annotated, Self

from pydantic import Field, model_validator

from vlsi_sim.devices.components.cost import Priced
from vlsi_sim.devices.components.variation import UNITY, ZERO, Gain, Offset
from vlsi_sim.devices.schema.physics import BIT_MISMATCH, BITS, RANGE, Effect, Plain
from vlsi_sim.devices.schema.values import Bits, Range
from vlsi_sim.devices.units.full_scale import (
    DESCRIPTION,
    UNIT_DESCRIPTION,
    FullScale,
    Scale,
    Unit,
    block_scale_of,
)
from vlsi_sim.devices.units.quantities import PERCENT, si
from vlsi_sim.errors import FieldError

NEEDS_RANGE = "needs a `range` beside it, as a number (meaning ±) or [low, high]"

Share = Annotated[float, Field(ge=0, le=1), si(PERCENT, "1%")]
"""From 0 to 1, as a number or as text such as "1%"."""


class Converter(Priced):
    """An amplifier followed by a converter, which clips to `range` and rounds to `bits`."""

    gain: Annotated[Gain, Effect(linear=True)] = Field(UNITY, description="Gain of the amplifier")
    offset: Annotated[Offset, Effect(linear=True, adds=True, scale="own")] = Field(
        ZERO, description="Offset of the amplifier"
    )
    bits: Annotated[Bits | None, BITS] = Field(
        None, description="2^bits − 1 levels over `range`; 1 is a comparator"
    )
    range: Annotated[Range | None, RANGE] = Field(
        None, description="Where the converter clips: a number for ±, or [low, high]"
    )
    full_scale: Plain[FullScale | None] = Field(None, description=DESCRIPTION)
    unit: Plain[Unit | None] = Field(None, description=UNIT_DESCRIPTION)

    @model_validator(mode="after")
    def _check_converter(self) -> Self:
        if self.bits is not None and self.range is None:
            raise FieldError("bits", self.bits, NEEDS_RANGE)
        block_scale_of(self.unit, self.full_scale, self.range)
        return self

    @property
    def scale(self) -> Scale | None:
        """What a normalised 1 stands for in this block."""
        return block_scale_of(self.unit, self.full_scale, self.range)

    @property
    def levels(self) -> int:
        return 1 << self.bits if self.bits else 0


def check_bit_mismatch(mismatch: float, bits: int | None) -> None:
    if mismatch and (bits or 0) < 2:
        raise FieldError("bit_mismatch", mismatch, "needs `bits` beside it, 2 or more")


def level_spacing(bits: int, limits: tuple[float, float]) -> float:
    """The distance between levels, which include both ends of the range."""
    intervals: int = max(2**bits - 2, 1)
    return (limits[1] - limits[0]) / intervals


def level_origin(bits: int, limits: tuple[float, float]) -> float:
    """The lowest level, in spacings. Counting from it keeps a level at zero exactly there."""
    origin = limits[0] / level_spacing(bits, limits)
    return round(origin) if math.isclose(origin, round(origin), rel_tol=1e-14) else origin


class Driver(Converter):
    """The circuit that presents each input: u = DAC(gain·x + offset)."""

    acts = "forward"
    elements = "input"

    # The weights multiply it, so that unlike other offsets it moves the bound on η.
    offset: Annotated[Offset, Effect(linear=True, scale="own")] = Field(
        ZERO, description="Offset of the amplifier"
    )
    bit_mismatch: Annotated[Share, BIT_MISMATCH] = Field(
        0.0, description="Relative spread of one unit element of the DAC"
    )

    @model_validator(mode="after")
    def _check_bits(self) -> Self:
        check_bit_mismatch(self.bit_mismatch, self.bits)
        return self
