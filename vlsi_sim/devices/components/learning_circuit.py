"""The circuits that only a rule uses: stimulus, perturbation, readout and eligibility."""

from typing import Annotated, Literal

from pydantic import Field

from vlsi_sim.devices.components.converter import Converter
from vlsi_sim.devices.components.variation import UNITY, ZERO, Gain, Offset
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Effect


class Stimulus(Component):
    """The errors in presenting the same pattern to each pass.

    The perturbed pass sees x + a and the baseline pass x + c, as does a teacher.
    """

    acts = "learning"

    error: Annotated[Offset, Effect(linear=True, per="input value", scale="input")] = Field(
        ZERO, description="a: error of the stimulus, per input"
    )
    baseline_error: Annotated[
        Offset | None,
        Effect(linear=True, per="input value", scale="input", note="c differing from a"),
    ] = Field(
        None, description="c: the same for the baseline pass; when absent, the very same draw as a"
    )


class Perturbation(Component):
    """The errors of the circuit that injects the perturbation ζ.

    The perturbed pass gets gain·ζ + b and the baseline pass e, at every site.
    """

    acts = "learning"

    error: Annotated[Offset, Effect(linear=True, per="site", scale="site")] = Field(
        ZERO, description="b: error of the injected perturbation, per site"
    )
    leak: Annotated[Offset, Effect(linear=True, per="site", scale="site")] = Field(
        ZERO, description="e: perturbation left in the baseline pass, per site"
    )
    gain: Annotated[Gain, Effect(linear=True, per="site")] = Field(
        UNITY, description="Gain of the injector, per site. The eligibility does not know it"
    )
    residue: Annotated[Offset, Effect(linear=True, adds=True, per="weight")] = Field(
        ZERO, description="The share of ζ that stays in each weight, under weight perturbation"
    )
    by: Annotated[
        Literal["injection", "write"] | None, Effect(ideal="injection", worse=None, linear=True)
    ] = Field(None, description="How a weight gets ζ; 'write' in pulsed cells, else 'injection'")


class Readout(Converter):
    """The circuit that measures how a perturbation changed the error.

    ADC(gain·ΔE + offset). The offset is the paper's d, and one bit gives sign updates.
    """

    acts = "learning"
    elements = "chip"

    input_offset: Annotated[
        Offset, Effect(linear=True, adds=True, per="output", scale="output")
    ] = Field(ZERO, description="Adds to each output ahead of E and its gradient, under every rule")


class Eligibility(Component):
    """The errors of the local copies from which a synapse computes its update.

    ε = (ζ + g)(x + f)ᵀ under node perturbation, and ζ + g under weight perturbation.
    """

    acts = "learning"

    input: Annotated[Offset, Effect(linear=True, per="column", scale="input")] = Field(
        ZERO, description="f: error of the input copy, per input"
    )
    perturbation: Annotated[Offset, Effect(linear=True, per="site", scale="site")] = Field(
        ZERO, description="g: error of the perturbation copy, per site"
    )
