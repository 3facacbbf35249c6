"""Which draws make the failing dies fail."""

from dataclasses import dataclass

import numpy as np

from vlsi_sim.analysis.rare.subset import FIRST_NUMBER, LAST_NUMBER
from vlsi_sim.analysis.rare.tail import Tail
from vlsi_sim.fabrication.seeds import generator
from vlsi_sim.support.resources import Resources

NOISE = "the die's own noise"
MOST_PER_DRIVER = 100
MOST_IN_ALL = 1200


@dataclass(frozen=True)
class Cause:
    """One kind of draw, of which a die has so many `draws`, over the dies that fail.

    Its `rms`, `mean` and `largest` are in its own standard deviations.
    """

    name: str
    cured: float
    """The share of failing dies that pass once it is drawn anew."""
    draws: int
    rms: float | None = None
    """The rms size of its draws, which over all dies is 1."""
    mean: float | None = None
    largest: float | None = None
    """The median over the dies of the draw that is furthest out."""


def drivers_of(tail: Tail, resources: Resources) -> tuple[list[Cause], int]:
    """The causes of a tail's failures, strongest first, and how many dies it took to find them."""
    failing = tail.failures
    if not len(failing.scores):
        return [], 0
    random, population = generator(tail.study.run.seed, 0, "drivers"), tail.population
    columns = population.columns
    count = min(MOST_PER_DRIVER, MOST_IN_ALL // (len(columns) + 1) or 1, len(failing.scores))
    some = failing.pick(random.choice(len(failing.scores), count, replace=False))
    lots = [(some.normals, random.integers(FIRST_NUMBER, LAST_NUMBER, count))]
    for own in columns.values():
        normals = some.normals.copy()
        normals[:, own] = random.standard_normal(normals[:, own].shape)
        lots.append((normals, some.numbers))
    scores = [population.scores(*lot, resources) for lot in lots]
    by_noise, *cured = (float(np.mean(each <= 0)) for each in scores)
    drivers = [Cause(NOISE, by_noise, 0)]
    for (draw, own), share in zip(columns.items(), cured, strict=True):
        drawn = failing.normals[:, own]
        rms, largest = np.sqrt(np.mean(drawn**2)), np.median(np.abs(drawn).max(axis=1))
        sizes = map(float, (rms, drawn.mean(), largest))
        drivers.append(Cause(population.name_of(draw), share, drawn.shape[1], *sizes))
    drivers.sort(key=lambda each: (-each.cured, -(each.rms or 0)))
    return drivers, count * len(lots)
