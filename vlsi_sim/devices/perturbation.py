"""Errors of the circuit that injects the perturbation ζ."""

from typing import Annotated

from pydantic import Field

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Effect
from vlsi_sim.devices.variation import ZERO, Offset


class Perturbation(Component):
    """The errors of the circuit that injects the perturbation ζ.

    The perturbed pass gets ζ + b and the baseline pass e, at every site.
    """

    acts = "learning"

    error: Annotated[Offset, Effect(linear=True, per="site", scale="site")] = Field(
        ZERO, description="b: error of the injected perturbation, per site"
    )
    leak: Annotated[Offset, Effect(linear=True, per="site", scale="site")] = Field(
        ZERO, description="e: perturbation left in the baseline pass, per site"
    )
