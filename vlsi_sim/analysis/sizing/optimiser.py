"""Searches all axes together: smooth ones by descent, and stepped ones on their lattice."""

import math
from collections.abc import Iterator, Sequence

import numpy as np

from vlsi_sim.analysis.sizing.descent import NEAR, WIDE, descend
from vlsi_sim.analysis.sizing.lattice import cheapest_steps
from vlsi_sim.analysis.sizing.problem import (
    WALL,
    Design,
    Problem,
    best_of,
    changed,
    is_over_cost,
    is_priced,
    standing,
)
from vlsi_sim.support.statistics import Array

SCATTERED_PER_AXIS = 6


def optimise(
    problem: Problem, design: Design, free: Sequence[int], is_near: bool = False
) -> Design:
    """The cheapest design that passes, or else the nearest. `is_near` begins with small steps."""
    smooth = [index for index in free if not problem.axes[index].is_stepped]
    stepped = [index for index in free if index not in smooth]
    priced = [index for index in stepped if is_priced(problem, design, index)]
    design = _at_their_best(problem, design, [k for k in stepped if k not in priced])
    if standing(problem, design).violation and not is_near:
        design = best_of(problem, [design, _at_their_best(problem, design, stepped)])
    design = descend(problem, design, smooth, NEAR if is_near else WIDE)
    if standing(problem, design).violation and smooth:
        design = _from_elsewhere(problem, design, smooth, stepped)
    while (cheaper := cheapest_steps(problem, design, priced)) != design:
        design = descend(problem, cheaper, smooth, NEAR)
        if design == cheaper:
            break
    if smooth:
        design = _traded(problem, design, smooth, priced)
    return _within_costs(problem, design, free) if is_over_cost(problem, design) else design


def _within_costs(problem: Problem, design: Design, free: Sequence[int]) -> Design:
    """The best yield within the limits on costs, since a cost just over one fails every die."""
    found = descend(_BestYield(problem), design, free)
    return design if is_over_cost(problem, found) else found


class _BestYield:
    """A `Problem` whose cost is the error, and whose only limits are those on the costs."""

    def __init__(self, problem: Problem) -> None:
        self._problem, self.axes, self.overruns = problem, problem.axes, problem.overruns

    @property
    def is_spent(self) -> bool:
        return self._problem.is_spent

    def cost(self, design: Design) -> float:
        return math.exp(self._problem.shortfalls([design]).max())

    def shortfalls(self, designs: Sequence[Design]) -> Array:
        return np.where(self._problem.shortfalls(designs) < WALL, -1.0, WALL)


def _at_their_best(problem: Problem, design: Design, indices: Sequence[int]) -> Design:
    for index in indices:
        design = changed(design, index, problem.axes[index].best or design[index])
    return design


def _from_elsewhere(
    problem: Problem, design: Design, smooth: Sequence[int], stepped: Sequence[int]
) -> Design:
    """A descent from the best of scattered starts, for where all dies fail and give no slope."""
    from scipy.stats import qmc

    generous = _at_their_best(problem, design, [*smooth, *stepped])
    two_sided = [index for index in smooth if not problem.axes[index].better]
    starts = [design, generous]
    if two_sided:
        sequence = qmc.Halton(len(two_sided), scramble=False)
        for shares in sequence.random(SCATTERED_PER_AXIS * len(two_sided)):
            start = generous
            for index, share in zip(two_sided, shares, strict=True):
                start = changed(start, index, problem.axes[index].at(float(share)))
            starts.append(start)
    start = best_of(problem, starts)
    return design if start == design else descend(problem, start, smooth)


def _traded(
    problem: Problem, design: Design, smooth: Sequence[int], priced: Sequence[int]
) -> Design:
    """The design after trading whole steps against the smooth axes.

    One bit less may pass once those follow it, and one bit more may make them cheaper.
    """
    both_ways = any(is_priced(problem, design, index) for index in smooth)
    seen = {tuple(design[k] for k in priced)}
    while not standing(problem, design).violation:
        for neighbour in _neighbours(problem, design, priced, both_ways):
            if (steps := tuple(neighbour[k] for k in priced)) in seen or problem.is_spent:
                continue
            seen.add(steps)
            followed = descend(problem, neighbour, smooth, NEAR)
            if standing(problem, followed)[:2] < standing(problem, design)[:2]:
                design = followed
                break
        else:
            break
    return design


def _neighbours(
    problem: Problem, design: Design, indices: Sequence[int], both_ways: bool
) -> Iterator[Design]:
    for index in indices:
        for step in (-1, 1):
            neighbour = changed(design, index, problem.axes[index].moved(design[index], step))
            if both_ways or problem.cost(neighbour) < problem.cost(design):
                yield neighbour
