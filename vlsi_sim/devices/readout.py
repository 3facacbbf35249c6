"""The circuit that measures how a perturbation changed the error."""

from vlsi_sim.devices.converter import Converter


class Readout(Converter):
    """The circuit that measures how a perturbation changed the error.

    ADC(gain·ΔE + offset). The offset is the paper's d, and one bit gives sign updates.
    """

    acts = "learning"
    elements = "chip"
