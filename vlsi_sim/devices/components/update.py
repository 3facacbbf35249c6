"""The circuit that writes a wanted change into a stored weight, smoothly or in whole pulses."""

from collections.abc import Callable, Mapping
from typing import Annotated, Any, Self

from pydantic import BeforeValidator, Field

from vlsi_sim.devices.components.curve import Curve
from vlsi_sim.devices.components.variation import UNITY, ZERO, Gain, Offset
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Effect, Plain, Setting
from vlsi_sim.devices.schema.values import Count, NonNegative, Positive, whole
from vlsi_sim.errors import FieldError, InputError

Slots = Annotated[int, Field(ge=1, le=10**4), BeforeValidator(whole)]


class SoftBounds(Component):
    """A response of scale·(1 − softness·w/bound), toward the bound that the pulse approaches."""

    scale: Plain[Positive] = Field(
        1.0, description="The move at w = 0, in units of the nominal step"
    )
    softness: Annotated[NonNegative, Setting(worse="up")] = Field(
        0.0, description="γ: 0 is a constant step; 1 stops at the bound"
    )


def _response(given: Any) -> Any:
    if callable(given) or isinstance(given, Curve | SoftBounds):
        return given
    is_curve = isinstance(given, Mapping) and not given.keys().isdisjoint(Curve.model_fields)
    return (Curve if is_curve else SoftBounds).model_validate(given)


Response = Annotated[SoftBounds | Curve | Callable[[float], float], BeforeValidator(_response)]


class Pulse(Component):
    """A write by whole programming pulses.

    Δw/step is rounded stochastically to a count, and each pulse moves w by step·response(w).

    A response is soft bounds, a curve over w or a function of w. The bounds are the ends
    of the synapse's range.
    """

    step: Annotated[Positive, Setting(worse="up", refilled=True)] = Field(
        description="The nominal move of one pulse"
    )
    up: Annotated[Response, Effect(worse=None)] = Field(
        SoftBounds(), description="Response to a pulse that raises w"
    )
    down: Annotated[Response, Effect(worse=None)] = Field(
        SoftBounds(), description="Response to a pulse that lowers w"
    )
    device_spread: Annotated[NonNegative, Effect(refilled=True)] = Field(
        0.0, description="Relative spread of the step over cells"
    )
    cycle_spread: Annotated[NonNegative, Effect(refilled=True)] = Field(
        0.0, description="Relative spread from pulse to pulse"
    )
    bound_spread: Annotated[NonNegative, Effect(refilled=True)] = Field(
        0.0, description="Relative spread of each bound over cells"
    )
    scatter: Annotated[NonNegative, Effect("forward", linear="inputs", refilled=True)] = Field(
        0.0,
        description="Spread, in steps, of how a cell reads after a pulse. It does not accumulate, "
        "and is 0 before the first",
    )
    max_pulses: Annotated[Count | None, Effect(worse="down", first_try=16)] = Field(
        None, description="The longest train in one update; by default, four times across the range"
    )
    slots: Annotated[Slots | None, Effect(worse="down", first_try=31)] = Field(
        None, description="B: the time slots of an update by coincident pulses"
    )

    def tabulated(self, low: float, high: float) -> Self:
        """A copy with any Python function turned into a curve over the range."""
        responses = {"up": self.up, "down": self.down}
        curves = {
            name: _curve(name, response, low, high)
            for name, response in responses.items()
            if not isinstance(response, SoftBounds)
        }
        return self.model_copy(update=curves)


def _curve(name: str, response: Curve | Callable[[float], float], low: float, high: float) -> Curve:
    """A response as a curve over the range. Faults are named from the write circuit."""
    try:
        if isinstance(response, Curve):
            curve = response.over(low, high)
        else:
            curve = Curve.following(response, low, high)
    except InputError as error:
        raise FieldError(f"pulse.{name}", _shown(response), str(error)) from None
    if curve.within(low, high).max() <= 0:
        problem = (
            "is nowhere above 0 within the synapse's range. Moves are positive in both "
            "directions: give the size of each, without its sign"
        )
        raise FieldError(f"pulse.{name}", _shown(response), problem)
    return curve


def _shown(response: object) -> object:
    return response.written() if isinstance(response, Curve) else response


class Update(Component):
    """The circuit that writes a wanted change into a stored weight.

    w gains gain·(1 ± asymmetry)·Δw + offset, with + for a rise and − for a fall.
    """

    acts = "write"

    gain: Annotated[Gain, Effect(linear=True)] = Field(
        UNITY, description="Gain of the update, per weight"
    )
    offset: Annotated[Offset, Effect(linear=True, adds=True, scale="own")] = Field(
        ZERO, description="Charge injection (mean) and write noise (noise), even in a write of zero"
    )
    asymmetry: Annotated[
        Offset, Effect(differential=True, why="makes a step depend on its sign")
    ] = Field(ZERO, description="Rises are 1 + this times the change, and falls 1 − this")
    pulse: Annotated[Pulse | None, Effect(worse=None)] = Field(
        None, description="Makes the change in whole pulses"
    )
