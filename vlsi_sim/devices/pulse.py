"""A synapse that can only be moved by whole programming pulses."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from vlsi_sim.devices.component import Component
from vlsi_sim.devices.curve import Curve
from vlsi_sim.devices.values import Count, NonNegative, Positive


class SoftBounds(Component):
    """A response of scale·(1 − softness·w/bound), toward the bound that the pulse approaches."""

    scale: Positive = Field(1.0, description="The move at w = 0, in units of the nominal step")
    softness: NonNegative = Field(0.0, description="γ: 0 is a constant step; 1 stops at the bound")


def _response(given: Any) -> Any:
    if callable(given) or isinstance(given, Curve | SoftBounds):
        return given
    is_curve = isinstance(given, Mapping) and not given.keys().isdisjoint(Curve.model_fields)
    return (Curve if is_curve else SoftBounds).model_validate(given)


Response = Annotated[SoftBounds | Curve | Callable[[float], float], BeforeValidator(_response)]


class Pulse(Component):
    """Δw/step is rounded stochastically to a count, and each pulse moves w by step·response(w).

    A response is soft bounds, a curve over w or a function of w. The bounds are the ends
    of the synapse's range.
    """

    step: Positive = Field(description="The nominal move of one pulse")
    up: Response = Field(SoftBounds(), description="Response to a pulse that raises w")
    down: Response = Field(SoftBounds(), description="Response to a pulse that lowers w")
    device_spread: NonNegative = Field(0.0, description="Relative spread of the step over cells")
    cycle_spread: NonNegative = Field(0.0, description="Relative spread from pulse to pulse")
    bound_spread: NonNegative = Field(0.0, description="Relative spread of each bound over cells")
    scatter: NonNegative = Field(
        0.0, description="Spread, in steps, of how a cell reads after a write; does not accumulate"
    )
    max_pulses: Count | None = Field(
        None, description="The longest train in one update; by default, four times across the range"
    )

    def tabulated(self, low: float, high: float) -> Self:
        """The same device, with any Python function turned into a curve over the range."""
        curves = {
            name: Curve.of(response, low, high)
            for name, response in (("up", self.up), ("down", self.down))
            if callable(response)
        }
        return self.model_copy(update=curves)
