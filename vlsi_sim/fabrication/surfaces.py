"""Draws which Monte Carlo sample each cell of a die is."""

import math

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.fabrication.wafer import Wafer

NONE = -1


def drawn_samples(wafer: Wafer, layer: int) -> NDArray[np.int64]:
    """The sample that each cell is, by die, neuron and input.

    Corners with equally many samples give a cell the same one.
    """
    chip = wafer.study.chip
    surface, shape = chip.layer(layer).synapse.surface, chip.shapes[layer].matrix
    if surface is None:
        return np.full((len(wafer.dies), *shape), NONE)
    count = surface.sample_count
    if surface.order == "given":
        numbers = np.arange(math.prod(shape)).reshape(shape) % count
        return np.broadcast_to(numbers, (len(wafer.dies), *shape))
    draws = wafer.uniforms("synapse.surface", shape, layer)
    return np.asarray(np.minimum(draws * count, count - 1), np.int64)
