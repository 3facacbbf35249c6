"""The circuit that presents the inputs to the first layer."""

from vlsi_sim.devices.converter import Converter


class Driver(Converter):
    """u = DAC(gain·x + offset), with one element per input."""
