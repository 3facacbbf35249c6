"""The circuit that stores a weight and multiplies by it."""

from dataclasses import replace
from typing import Annotated, Literal, Self

import numpy as np
from pydantic import Field, ValidationInfo, field_validator, model_validator

from vlsi_sim.devices.components.capacitor import Capacitor
from vlsi_sim.devices.components.converter import NEEDS_RANGE, Share, check_bit_mismatch
from vlsi_sim.devices.components.cost import Priced
from vlsi_sim.devices.components.refresh import Refresh
from vlsi_sim.devices.components.retention import Retention
from vlsi_sim.devices.components.surface import SURFACE, Surface
from vlsi_sim.devices.components.transistors import Transistors
from vlsi_sim.devices.components.update import SoftBounds, Update
from vlsi_sim.devices.components.variation import UNITY, ZERO, Gain, Offset, Variation
from vlsi_sim.devices.schema.physics import BIT_MISMATCH, BITS, RANGE, Effect, Plain
from vlsi_sim.devices.schema.values import Bits, Fraction, Range
from vlsi_sim.devices.units.full_scale import (
    DESCRIPTION,
    UNIT_DESCRIPTION,
    FullScale,
    Scale,
    Unit,
    block_scale_of,
)
from vlsi_sim.devices.units.quantities import has_unit, rounded, sizes_and_unit
from vlsi_sim.errors import FieldError

NEEDS_SYNAPSE_RANGE = "needs the synapse's `range`: the weights that it spans"
RAILS = replace(RANGE, acts="write", widening_bits=6)
"""Widened by fewer bits than a converter, to bound the pulse trains."""
REFRESH = Effect(("write", "hold"), worse=None, why="pulls each weight to a level")


class Synapse(Priced):
    """The circuit that stores a weight and multiplies by it.

    It reads as gain·Q(w) + offset, and is written as w ← (1 − leak)·round(clip(w + update)).
    """

    gain: Annotated[Gain, Effect("forward", linear=True)] = Field(
        UNITY, description="Gain of the multiplier, per weight"
    )
    offset: Annotated[Offset, Effect("forward", linear=True, adds=True, scale="own")] = Field(
        ZERO, description="Offset of the weight as read; noise is read noise"
    )
    # The weight multiplies it, so that unlike other offsets it moves the bound on η.
    input_offset: Annotated[Offset, Effect("forward", linear=True, scale="input")] = Field(
        ZERO, description="Adds to the input that each multiplier sees"
    )
    output_offset: Annotated[Offset, Effect("forward", linear=True, adds=True, scale="neuron")] = (
        Field(ZERO, description="Adds to what each multiplier gives")
    )
    surface: Annotated[Surface | None, SURFACE] = Field(
        None, description="Each multiplier's measured output, in place of the product"
    )
    range: Annotated[Range | None, RAILS] = Field(
        None,
        description="The rails of the stored weight: a number for ±, or [low, high]. Bits, pulses "
        "and a drift need them",
    )
    full_scale: Plain[FullScale | None] = Field(None, description=DESCRIPTION)
    unit: Plain[Unit | None] = Field(None, description=UNIT_DESCRIPTION)
    bits: Annotated[Bits | None, replace(BITS, acts="forward", linear="inputs")] = Field(
        None, description="Q: resolution of the weight as read"
    )
    bit_mismatch: Annotated[Share, replace(BIT_MISMATCH, linear="inputs")] = Field(
        0.0, description="Relative spread of one unit element of the DAC that Q is"
    )
    storage_bits: Annotated[Bits | None, replace(BITS, acts="write", first_try=12)] = Field(
        None, description="Resolution of the stored weight"
    )
    rounding: Plain[Literal["nearest", "stochastic"]] = Field(
        "nearest",
        description="How a written weight is rounded to `storage_bits`; 'stochastic' is right on "
        "average",
    )
    leak: Annotated[Variation, Effect("hold", linear=True, per_step=True)] = Field(
        ZERO, description="Fraction of the weight lost in each step, held within 0 to 1"
    )
    drift: Annotated[Variation, Effect("hold", linear=True, per_step=True, scale="own")] = Field(
        ZERO, description="Constant change in each step, as far as a rail"
    )
    retention: Retention | None = Field(None, description="Power-law decay in a hold")
    refresh: Annotated[Refresh | None, REFRESH] = Field(
        None, description="Pulls each weight toward a level, in training and in a hold"
    )
    stuck: Annotated[Fraction, Effect("write", linear=True, refilled=True)] = Field(
        0.0, description="The probability that a cell never changes"
    )
    stuck_at: Plain[Literal["zero", "low", "high", "rail"]] = Field(
        "zero",
        description="Where stuck cells sit; 'rail' is either end with equal odds, and 'zero' the "
        "nearer rail if the range excludes 0",
    )
    update: Update = Field(Update(), description="The write circuit")
    capacitor: Capacitor | None = Field(None, description="Holds the weight as a voltage")

    @field_validator("update")
    @classmethod
    def _tabulate_responses(cls, update: Update, info: ValidationInfo) -> Update:
        limits = info.data.get("range")
        if update.pulse is None or limits is None:
            return update
        return update.model_copy(update={"pulse": update.pulse.tabulated(*limits)})

    @model_validator(mode="after")
    def _check_buildable(self) -> Self:
        if self.leak is not ZERO:
            self._check_leak()
        self._check_medians()
        check_bit_mismatch(self.bit_mismatch, self.bits)
        if self.range is None:
            self._check_unbounded()
        elif not self.range[0] < 0 < self.range[1]:
            self._check_one_sided()
        if self.capacitor is not None:
            self._check_capacitor(self.capacitor)
        block_scale_of(self.unit, self.full_scale, self.range)
        return self

    @property
    def scale(self) -> Scale | None:
        """What a weight of 1 stands for."""
        if self.capacitor and self.range:
            return Scale(rounded(self.capacitor.swing / (self.range[1] - self.range[0])), "V")
        return block_scale_of(self.unit, self.full_scale, self.range)

    @property
    def levels(self) -> int:
        """The levels of the DAC that it is read through, or without one, of its storage."""
        bits = self.bits or self.storage_bits
        return 1 << bits if bits else 0

    @property
    def slots(self) -> int | None:
        """The time slots of an update, if it is written by coincident pulses."""
        return self.update.pulse.slots if self.update.pulse else None

    @property
    def decays(self) -> bool:
        """Whether its `retention` changes the weights in a hold."""
        return self.retention is not None and not self.retention.exponent.is_always(0)

    def _check_capacitor(self, capacitor: Capacitor) -> None:
        if self.range is None:
            raise FieldError("capacitor.swing", capacitor.given("swing"), NEEDS_SYNAPSE_RANGE)
        if self.full_scale or self.unit:
            problem = "cannot be given with a capacitor, whose swing is what the range stands for"
            name = "full_scale" if self.full_scale else "unit"
            raise FieldError(name, getattr(self, name), problem)
        if capacitor.leakage and not self.given("drift").is_always(0):
            problem = "cannot be given with capacitor.leakage, which sets the drift"
            raise FieldError("drift", self.drift.written(), problem)
        if sharing := self.update.offset.shared_noise:
            problem = "cannot be given with a capacitor, whose kT/C noise is each cell's own"
            raise FieldError("update.offset.shared_noise", sharing, problem)

    def _check_leak(self) -> None:
        mean = sizes_and_unit(self.leak.mean)[0] if has_unit(self.leak.mean) else self.leak.mean
        if np.min(mean) < 0 or np.max(mean) > 1:
            raise FieldError("leak", self.leak.mean, "is a fraction per step, from 0 to 1")

    def _check_medians(self) -> None:
        """Refuse a log-normal leak or drift that has no mean.

        A mean that is written as 0 stands, since that is how a sweep switches the effect off.
        """
        for name, variation in (("leak", self.leak), ("drift", self.drift)):
            is_lognormal = variation.lognormal or isinstance(
                variation.given("mismatch"), Transistors
            )
            if is_lognormal and variation.has_mismatch and "mean" not in variation.model_fields_set:
                problem = (
                    "is log-normal, mean·exp(mismatch·normal), and so does nothing without a "
                    f"`mean`. Give the median {name} as the mean"
                )
                raise FieldError(name, variation.written(), problem)

    def _check_unbounded(self) -> None:
        for name in ("bits", "storage_bits"):
            if getattr(self, name) is not None:
                raise FieldError(name, getattr(self, name), NEEDS_RANGE)
        if self.refresh is not None:
            raise FieldError("refresh.bits", self.refresh.bits, NEEDS_SYNAPSE_RANGE)
        if self.stuck_at != "zero":
            raise FieldError("stuck_at", self.stuck_at, NEEDS_RANGE)
        if not self.drift.is_always(0):
            raise FieldError("drift", self.drift.written(), NEEDS_RANGE)
        if self.update.pulse is not None:
            problem = "needs the synapse's `range`, whose ends are the bounds of the device"
            raise FieldError("update.pulse.step", self.update.pulse.step, problem)

    def _check_one_sided(self) -> None:
        pulse = self.update.pulse
        responses = (pulse.up, pulse.down) if pulse else ()
        if any(isinstance(each, SoftBounds) and each.softness for each in responses):
            problem = "must have 0 inside it for soft bounds; give each response as a curve instead"
            raise FieldError("range", self.range, problem)
