"""What a chip is: its `components`, their layers, and the effects that they declare."""

from vlsi_sim.devices.chip import Chip
from vlsi_sim.devices.components.array import Array
from vlsi_sim.devices.components.array_model import ArrayModel
from vlsi_sim.devices.components.backward import Backward
from vlsi_sim.devices.components.capacitor import Capacitor
from vlsi_sim.devices.components.converter import Driver
from vlsi_sim.devices.components.convolution import Convolution
from vlsi_sim.devices.components.cost import Cost
from vlsi_sim.devices.components.curve import Curve
from vlsi_sim.devices.components.learning_circuit import (
    Eligibility,
    Perturbation,
    Readout,
    Stimulus,
)
from vlsi_sim.devices.components.neuron import Neuron
from vlsi_sim.devices.components.refresh import Refresh
from vlsi_sim.devices.components.retention import Retention
from vlsi_sim.devices.components.surface import Surface
from vlsi_sim.devices.components.synapse import Synapse
from vlsi_sim.devices.components.transistors import Transistors
from vlsi_sim.devices.components.update import Pulse, SoftBounds, Update
from vlsi_sim.devices.components.variation import Telegraph, Term, Variation
from vlsi_sim.devices.layer import Layer

__all__ = [
    "Array",
    "ArrayModel",
    "Backward",
    "Capacitor",
    "Chip",
    "Convolution",
    "Cost",
    "Curve",
    "Driver",
    "Eligibility",
    "Layer",
    "Neuron",
    "Perturbation",
    "Pulse",
    "Readout",
    "Refresh",
    "Retention",
    "SoftBounds",
    "Stimulus",
    "Surface",
    "Synapse",
    "Telegraph",
    "Term",
    "Transistors",
    "Update",
    "Variation",
]
