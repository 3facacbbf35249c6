"""Draws each cell of a die from a surface's Monte Carlo samples, with tails that go beyond them."""

import math

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.fabrication.wafer import Wafer
from vlsi_sim.support.statistics import Array

NONE = -1
SAMPLE, STRETCH = "synapse.surface", "synapse.surface.mismatch"
"""The two draws of a cell."""
TAIL_WIDTH = 0.55
"""Keeps the tails of normal samples at least normal, out to about five deviations."""


def drawn_samples(wafer: Wafer, layer: int) -> NDArray[np.int64]:
    """The sample that each cell is drawn from, by die, neuron and input.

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
    draws = wafer.uniforms(SAMPLE, shape, layer)
    return np.asarray(np.minimum(draws * count, count - 1), np.int64)


def drawn_stretches(wafer: Wafer, layer: int) -> Array:
    """The factor on each cell's departure from the samples' mean.

    It is log-normal with a mean square of 1, so the samples' covariance is kept.
    """
    chip = wafer.study.chip
    surface, shape = chip.layer(layer).synapse.surface, chip.shapes[layer].matrix
    if surface is None or not surface.is_drawn:
        return np.ones((len(wafer.dies), *shape))
    # The largest of n normal samples lies about √(2·ln n) out.
    width = TAIL_WIDTH / math.sqrt(2 * math.log(surface.sample_count))
    return np.exp(width * wafer.normals(STRETCH, shape, layer) - width**2)


def drawn_cells(wafer: Wafer, layer: int, samples: Array) -> Array:
    """Each cell's coefficients, by die, neuron and input, in the basis that `samples` are in."""
    mean = samples.mean(axis=0)
    cells = (samples - mean)[drawn_samples(wafer, layer)]
    cells *= drawn_stretches(wafer, layer)[..., None, None]
    cells += mean
    return np.asarray(cells)
