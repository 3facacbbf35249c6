"""What the wires did to a lot: their drop at each cell, and any solve that failed."""

from dataclasses import replace

import numpy as np

from vlsi_sim.devices.placement import path_of
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.crossbars import recording
from vlsi_sim.engine.kernels.chip.wires import MOST_ITERATIONS
from vlsi_sim.engine.kernels.training import DieState
from vlsi_sim.engine.machine.blocks import Vector
from vlsi_sim.errors import InputError
from vlsi_sim.fabrication import Wafer


def with_drop_records(builder: Builder, die: DieState) -> DieState:
    """A copy of the die whose measurements also record the drops."""
    network = die.meter.network
    layers = [
        replace(each, wires=recording(builder, each.wires, each.weights.shape[1]))
        if each.wires
        else each
        for each in network.layers
    ]
    return replace(die, meter=replace(die.meter, network=replace(network, layers=layers)))


def recorded_drops(die: DieState) -> dict[int, Vector]:
    """By layer: the rms of u − V over that of the inputs, as (dies, arrays, neurons, inputs).

    NaN for a die that was not measured, or whose inputs were all 0.
    """
    drops = {}
    for index, layer in enumerate(die.meter.network.layers):
        if layer.wires:
            record, signals = layer.wires.record, layer.passes[0]
            with np.errstate(invalid="ignore", divide="ignore"):
                shares = np.sqrt(record.lost / record.driven)
            drops[index] = shares.reshape(len(shares), -1, signals.sums.width, signals.inputs.width)
    return drops


def require_solved(wafer: Wafer, die: DieState) -> None:
    for index, layer in enumerate(die.network.layers):
        if layer.wires and layer.wires.unsolved.any():
            path = path_of(wafer.study.chip, index, "array.wire_resistance")
            number = wafer.dies[int(layer.wires.unsolved.argmax())]
            raise InputError(
                f"{path}: the currents in die {number} did not "
                f"converge in {MOST_ITERATIONS:,} iterations, since its wires resist far more than "
                "its cells. Check the units of the resistances and of `conductance`"
            )
