"""Wires the backward pass through a layer's own array."""

from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.converters import amplifier
from vlsi_sim.engine.assembly.crossbars import from_the_other_side
from vlsi_sim.engine.assembly.networks import reading_again
from vlsi_sim.engine.assembly.variations import is_needed
from vlsi_sim.engine.kernels.chip.forward import LayerCircuit
from vlsi_sim.engine.kernels.chip.transposed import Transposed
from vlsi_sim.engine.machine.blocks import OFF


def transposed(builder: Builder, index: int, layer: LayerCircuit, uses: int) -> Transposed:
    chip = builder.wafer.study.chip
    backward, shape = chip.layer(index).backward, chip.shapes[index]
    if not (
        backward
        and index in chip.backward_layers
        and is_needed(builder, "backward.sense.gain", index)
    ):
        return OFF  # type: ignore[no-any-return]
    reading = reading_again(builder.for_purpose("backward"), index, layer.reading)
    wires = layer.wires and from_the_other_side(builder, layer.wires, shape.matrix)
    return Transposed(
        on=True,
        normalises=backward.normalise,
        driver=amplifier(builder, "backward.driver", index),
        array=LayerCircuit(layer.weights, OFF, reading=reading, wires=wires),
        sense=amplifier(builder, "backward.sense", index),
        driven=builder.buffer(shape.neurons),
        sensed=builder.rows(uses, shape.fan_in),
    )
