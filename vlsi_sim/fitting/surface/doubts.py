"""Warnings about a surface that was fitted."""

from collections.abc import Iterator

import numpy as np

from vlsi_sim.devices.components.surface import bilinear_part
from vlsi_sim.devices.units.quantities import rounded
from vlsi_sim.fitting.surface.measures import Axes, CornerFit, in_words
from vlsi_sim.support.statistics import Array

POOR_FIT = 1e-3
FEW_SAMPLES = 50
LEAST_CORRELATION = 0.5
OFF_CENTRE = 0.1
"""How far a cell's zero may lie from the middle of a span, as a share of half that span."""


def about_the_zeros(mean: Array, axes: Axes) -> Iterator[str]:
    """Warnings that the mean cell's zero is off a span's middle, which the chip takes for 0."""
    (_, by_input), (by_weight, gain) = bilinear_part(mean)[:2, :2]
    zeros = {"weight": (axes.weight, -by_input / gain), "input": (axes.input, -by_weight / gain)}
    for name, (span, zero) in zeros.items():
        if abs(zero) > OFF_CENTRE:
            own = in_words(rounded(span.at(zero), 3), span.unit)
            yield (
                f"the cell's product is 0 where the {name} is about {own}, but the chip takes the "
                f"middle of {span} for 0. That is an offset of {-zero:.2g} in every {name}. Unless "
                "your chip has it too, centre the span on the cell's zero"
            )


def about_the_samples(corners: list[CornerFit], cells: dict[str, Array]) -> Iterator[str]:
    worst, first = max(corners, key=lambda corner: corner.fit_error), corners[0]
    count = len(cells[first.name])
    if worst.fit_error > POOR_FIT:
        yield (
            f"the fit misses unseen points by {worst.fit_error:.2%} of full scale in corner "
            f"'{worst.name}'. Measure at more points, or over a narrower span"
        )
    if alike := [corner.name for corner in corners if not corner.components]:
        where = f" in {', '.join(alike)}" if len(alike) < len(corners) else ""
        seen = f"all {count:,} samples are equal{where}" if count > 1 else "there is one sample"
        yield (
            f"{seen}, so mismatch is off, and every cell will be the same. Most kits switch it on "
            "with a parameter or a section of their library"
        )
    elif count < FEW_SAMPLES:
        yield f"{count} samples give the spread only to ±{(2 * count - 2) ** -0.5:.0%}"
    for corner in corners[1:]:
        nominal, other = cells[first.name], cells[corner.name]
        if np.array_equal(nominal, other):
            yield f"corner '{corner.name}' gives exactly what '{first.name}' does"
        elif (
            not alike and count >= FEW_SAMPLES and _correlation(nominal, other) < LEAST_CORRELATION
        ):
            yield (
                f"the samples of corner '{corner.name}' do not follow those of '{first.name}', so "
                "a die is other transistors there. Each corner's own yield still holds"
            )


def _correlation(one: Array, other: Array) -> float:
    departures = [(each - each.mean(axis=0)).ravel() for each in (one, other)]
    return float(np.corrcoef(departures)[0, 1])
