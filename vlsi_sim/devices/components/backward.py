"""A backward pass through the array itself."""

from collections.abc import Iterator
from typing import Annotated, Any

from pydantic import Field

from vlsi_sim.devices.components.converter import Converter
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Effect, Plain
from vlsi_sim.devices.schema.values import Flag


class BackwardDriver(Converter):
    """The circuit that drives each neuron's line with its δ: DAC(gain·δ/s + offset)."""

    elements = "neuron"


class BackwardSense(Converter):
    """The circuit that senses each input's line: ADC(gain·current + offset)."""

    elements = "column"


class Backward(Component):
    """The circuits that take δ back through a layer's own array.

    δ_below = φ′·s·ADC(sense.gain·Ŵᵀ·DAC(driver.gain·δ/s + driver.offset) + sense.offset)
    """

    driver: BackwardDriver = Field(BackwardDriver(), description="Drives each neuron's line")
    sense: BackwardSense = Field(BackwardSense(), description="Senses each input's line")
    normalise: Plain[Flag] = Field(False, description="Whether s is max|δ|, and not 1")

    def _departures_under(self, path: str) -> Iterator[tuple[str, Any]]:
        """Even an empty table turns it on."""
        return iter(list(super()._departures_under(path)) or [(path, self)])


OptionalBackward = Annotated[
    Backward | None, Effect("learning", note="in the place of an exact backward pass")
]
