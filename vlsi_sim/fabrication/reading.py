"""A die's stored weights as its multipliers see them, without their noise."""

from collections.abc import Iterator

import numpy as np

from vlsi_sim.devices.components.converter import level_spacing
from vlsi_sim.fabrication.cells import nearest_level
from vlsi_sim.fabrication.levels import Dacs
from vlsi_sim.fabrication.wafer import Wafer
from vlsi_sim.findings import Finding
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array

_HELD = tuple(f"chip.synapse.{name}" for name in ("gain", "offset", "bits", "bit_mismatch"))


def beyond_the_weights(study: Study) -> Iterator[Finding]:
    """What changes a die's outputs, but not its weights as read."""
    effects = (each for each in study.effects() if each.table == "chip" and each.path not in _HELD)
    paths = [e.path for e in effects if e.field.acts("forward") and not e.field.effect.chosen]
    if paths:
        listed = ", ".join(dict.fromkeys(paths))
        message = f"the weights as read leave out {listed}, so the model differs from the die"
        yield Finding("beyond-the-weights", paths[0], message)


def as_read(wafer: Wafer, layer: int, weights: Array) -> Array:
    """ŵ = gain·Q(w) + offset, for weights of the shape (dies, neurons, inputs)."""
    chip = wafer.study.chip
    synapse = chip.layer(layer).synapse
    if synapse.bits and synapse.range:
        weights = nearest_level(np.clip(weights, *synapse.range), synapse.bits, synapse.range)
        if synapse.bit_mismatch:
            weights = weights + _level_errors(Dacs(wafer, "synapse", layer), weights)
    read = wafer.static("synapse.gain", layer) * weights + wafer.static("synapse.offset", layer)
    return np.where(chip.shapes[layer].present, read, 0.0)


def _level_errors(dacs: Dacs, levels: Array) -> Array:
    """The sum of the errors of the bits that each level's code has on."""
    bits, limits = dacs.device.bits, dacs.device.range
    assert bits
    assert limits
    spacing, errors = level_spacing(bits, limits), dacs.bit_errors.reshape(*levels.shape, -1)
    steps = np.rint((levels - (0.0 if dacs.is_signed else limits[0])) / spacing)
    are_on = np.abs(steps).astype(np.int64)[..., None] >> np.arange(errors.shape[-1]) & 1
    return np.asarray(np.sign(steps) * spacing * (are_on * errors).sum(axis=-1))
