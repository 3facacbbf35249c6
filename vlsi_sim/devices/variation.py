"""One type for every imperfection."""

from collections.abc import Iterator, Mapping
from typing import Annotated, Any, Literal, Self

import numpy as np
from pydantic import AfterValidator, Field, model_validator

from vlsi_sim.devices.component import Component
from vlsi_sim.devices.values import Flag, Spreads, Values, is_zero, shape_of, values
from vlsi_sim.errors import FieldError

Sharing = Literal["row", "column", "die"]
PARTS = ("mean", "mismatch", "noise")


class Variation(Component):
    """value = mean + mismatch·(normal, drawn once per die) + noise·(normal, drawn at each use).

    Each part is a number, or an array with one entry per element. A bare number or array
    in place of a variation is its mean.
    """

    mean: Values = Field(0.0, description="The value on average; 1 by default for a gain")
    mismatch: Spreads = Field(0.0, description="Standard deviation fixed at fabrication")
    noise: Spreads = Field(0.0, description="Standard deviation from one use to the next")
    shared_mismatch: Sharing | None = Field(None, description="Elements with one mismatch draw")
    shared_noise: Sharing | None = Field(None, description="Elements with one noise draw")
    lognormal: Flag = Field(False, description="A gain is mean·exp(mismatch·normal) instead")

    @model_validator(mode="before")
    @classmethod
    def _bare_mean(cls, given: Any) -> Any:
        return given if isinstance(given, Mapping | Variation) else {"mean": values(given)}

    @property
    def has_mismatch(self) -> bool:
        return not is_zero(self.mismatch)

    @property
    def has_noise(self) -> bool:
        return not is_zero(self.noise)

    def is_always(self, value: float) -> bool:
        """Whether every element has this value on every die and at every use."""
        if self.has_mismatch or self.has_noise:
            return False
        if isinstance(self.mean, float):
            return self.mean == value
        return bool(np.all(np.equal(self.mean, value)))

    def check_fits(self, path: str, shape: tuple[int, ...], meaning: str) -> Self:
        """Refuse arrays and sharing that do not suit a quantity of this shape."""
        for part in PARTS:
            value = getattr(self, part)
            if shape_of(value) not in ((), shape):
                wanted = f"a number or shape {shape}, {meaning}" if shape else "a single number"
                problem = f"has shape {shape_of(value)}, but must be {wanted}"
                raise FieldError(f"{path}.{part}", value, problem)
        for name in ("shared_mismatch", "shared_noise"):
            if getattr(self, name) in ("row", "column") and len(shape) < 2:
                problem = "only a quantity with one element per weight has rows and columns"
                raise FieldError(f"{path}.{name}", getattr(self, name), f"{problem}. Valid: die")
        return self

    def _departures_under(self, path: str) -> Iterator[tuple[str, Any]]:
        yield path, self


def _with_unit_mean(gain: Variation) -> Variation:
    if "mean" in gain.model_fields_set:
        return gain
    fields: dict[str, Any] = gain.__dict__ | {"mean": 1.0}
    return Variation.model_construct(gain.model_fields_set, **fields)


def _normal(offset: Variation) -> Variation:
    if offset.lognormal:
        raise FieldError("lognormal", True, "only a gain or a leak can be log-normal")
    return offset


Gain = Annotated[Variation, AfterValidator(_with_unit_mean)]
Offset = Annotated[Variation, AfterValidator(_normal)]

ZERO = Variation()
UNITY = _with_unit_mean(ZERO)
