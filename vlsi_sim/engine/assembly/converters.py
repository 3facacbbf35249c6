"""Wires amplifiers and quantisers."""

from collections.abc import Callable
from dataclasses import replace
from operator import attrgetter

from vlsi_sim.devices.components.converter import level_origin, level_spacing
from vlsi_sim.devices.effects import is_per_layer
from vlsi_sim.engine.assembly.builder import Builder
from vlsi_sim.engine.assembly.variations import varying
from vlsi_sim.engine.kernels.chip.converters import Amplifier, Quantiser
from vlsi_sim.engine.machine.blocks import OFF
from vlsi_sim.fabrication.levels import Dacs
from vlsi_sim.study import Study

Levels = Callable[[Study], tuple[int | None, tuple[float, float] | None]]
"""Gives a converter's bits and range."""


def amplifier(builder: Builder, name: str, layer: int = 0) -> Amplifier:
    """The gain, the offset and the converter of a block such as "driver"."""
    of_holder, is_of_a_layer = attrgetter(f"{name}.bits", f"{name}.range"), is_per_layer(name)

    def levels(study: Study) -> tuple[int | None, tuple[float, float] | None]:
        return of_holder(study.chip.layer(layer) if is_of_a_layer else study.chip)

    # A comparator keeps only a side, which clipping cannot harm, so it is tallied apart.
    tally = f"{name} comparator" if levels(builder.wafer.study)[0] == 1 else name
    stages = (
        varying(builder, f"{name}.gain", layer),
        varying(builder, f"{name}.offset", layer),
        _quantiser(builder, f"neuron {layer}" if tally == "neuron" else tally, levels),
    )
    return Amplifier(any(stages), *stages)


def synapse_levels(builder: Builder, tally: str, layer: int, bits: str) -> Quantiser:
    """A quantiser over the synapse's range, with the bits at this path in the synapse."""
    levels = attrgetter(f"synapse.{bits}", "synapse.range")
    return _quantiser(builder, tally, lambda study: levels(study.chip.layer(layer)))


def _quantiser(builder: Builder, tally: str, levels: Levels) -> Quantiser:
    if levels(builder.wafer.study)[1] is None:
        return OFF  # type: ignore[no-any-return]

    def numbers(study: Study) -> tuple[float, ...]:
        bits, ends = levels(study)
        assert ends is not None
        grid = (level_spacing(bits, ends), level_origin(bits, ends)) if bits else (0.0, 0.0)
        return *ends, *grid

    low, high, spacing, origin = builder.numbers(numbers)
    # What clips while the error is measured is not reported, so it is not counted.
    counts = builder.tally(tally) if tally and not builder.purpose else OFF
    return Quantiser(True, low, high, spacing, origin, counts)


def uneven(builder: Builder, quantiser: Quantiser, block: str, layer: int = 0) -> Quantiser:
    """The quantiser with any bit mismatch of the "driver" or of a layer's "synapse"."""
    dacs = Dacs(builder.wafer, block, layer)
    bits, ends = dacs.device.bits, dacs.device.range
    if not (dacs.device.bit_mismatch and bits and ends):
        return quantiser
    shape = builder.wafer.study.chip.shapes[layer]
    size = bits * (shape.driven if block == "driver" else shape.cells)
    builder.ledger.taken.append(8 * size)  # For the draws behind them.
    return replace(
        quantiser,
        bit_errors=builder.constant(size, lambda: level_spacing(bits, ends) * dacs.bit_errors),
        first_level=0.0 if dacs.is_signed else ends[0],
    )
