"""The circuit that sums a row of synapses and gives a layer's output."""

from collections.abc import Mapping
from typing import Annotated, Any, Literal, get_args

from pydantic import BeforeValidator, Field

from vlsi_sim.devices.components.converter import Converter
from vlsi_sim.devices.components.cost import Seconds
from vlsi_sim.devices.components.curve import Curve
from vlsi_sim.devices.components.variation import UNITY, ZERO, Gain, Offset
from vlsi_sim.devices.schema.physics import Effect, Plain
from vlsi_sim.devices.schema.values import Flag
from vlsi_sim.errors import suggest

ActivationName = Literal["linear", "tanh", "sigmoid", "relu", "step"]
TABULATED_SPAN = 8.0
"""A Python function is tabulated from minus to plus this; `Curve.of` takes any other span."""
SETTLING = Effect(
    unit="s",
    first_try=1e-9,
    eased_by="chip.cost.read_time",
    why="leaves each pass unfinished",
    refilled=True,
)


def _activation(given: Any) -> Any:
    if callable(given):
        return Curve.of(given, -TABULATED_SPAN, TABULATED_SPAN)
    if isinstance(given, Mapping | Curve):
        return Curve.model_validate(given)
    if not isinstance(given, str) or given not in get_args(ActivationName):
        names = suggest(given, get_args(ActivationName))
        raise ValueError(f"no such activation. {names}, or a curve {{ x = [...], y = [...] }}")
    return given


Activation = Annotated[ActivationName | Curve, BeforeValidator(_activation)]


class Neuron(Converter):
    """The circuit that sums a row of synapses and gives one output of a layer.

    y = ADC(output_gain·φ(gain·(Σ synapses + offset)) + output_offset), for each neuron.
    """

    acts = "forward"
    elements = "neuron"

    activation: Annotated[Activation, Effect(chosen=True, worse=None)] = Field(
        "linear",
        description="φ: a name, a curve or a function. 'sigmoid' is 1/(1 + exp(−z)). 'step' is 1 "
        "from z = 0 up and else 0, so gradient descent cannot train it",
    )
    output_gain: Annotated[Gain, Effect(linear=True)] = Field(
        UNITY, description="Gain after the activation, ahead of the ADC"
    )
    output_offset: Annotated[Offset, Effect(linear=True, adds=True, scale="own")] = Field(
        ZERO, description="Offset after the activation, ahead of the ADC"
    )
    settling: Annotated[Seconds, SETTLING] = Field(
        0.0,
        description="The time constant with which the argument of φ settles, in s; needs "
        "cost.read_time",
    )
    reset: Plain[Flag] = Field(
        False, description="Whether each pass settles from 0, and not from the pass before"
    )
