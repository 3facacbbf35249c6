"""Whether what a fitted surface misses of its cell could decide a verdict."""

from collections.abc import Iterator

import numpy as np

from vlsi_sim.devices.placement import path_of
from vlsi_sim.findings import Finding, doubt
from vlsi_sim.study import Study

MOST_OF_THE_LIMIT = 0.1
"""The share of the allowed error that a fit's misses may come to."""
MOST_FOR_AN_ACCURACY = 0.01
"""The same as a `fit_error`, where an accuracy is specified. It is assumed."""


def poor_surface_fits(study: Study) -> Iterator[Finding]:
    """The misses are no part of the simulated cell, which is smoother than the real one."""
    for index, shape in enumerate(study.chip.shapes):
        layer, limit = study.chip.layer(index), study.error_limit
        if layer.synapse.surface is None:
            continue
        miss = layer.synapse.surface.fit_error
        gain = float(np.max(np.abs(layer.neuron.gain.mean)))
        error = shape.output_size * shape.fan_in * (gain * miss) ** 2 / 2
        hides_error = limit is not None and error > MOST_OF_THE_LIMIT * limit
        if hides_error or (study.spec.accuracy is not None and miss > MOST_FOR_AN_ACCURACY):
            path = path_of(study.chip, index, "synapse.surface")
            yield doubt(
                "poor-fit",
                path,
                f"{path} misses the measured cell by {miss:.2%} rms, which is not simulated, and "
                f"could add {error:.2g} to the error. Fit it to more points or over a narrower "
                "span, and average any noise out of the readings",
            )
