"""Decides whether the rails are so far from every weight that they count as absent."""

from collections.abc import Iterator

import numpy as np

from vlsi_sim.theory.coverage import Obstacle
from vlsi_sim.theory.die import LinearDie, WeightMoments, fill
from vlsi_sim.theory.theory import Solver

DEVIATIONS = 6
PATH = "chip.synapse.range"
CLEAR = (
    f"The rails lie over {DEVIATIONS} standard deviations beyond every weight, "
    "so they count as absent."
)
REACHED = Obstacle(
    "rails", (PATH,), f"The theory does not cover {PATH} where a weight may reach a rail"
)
CLIPPED = 0.01
"""About the share of the residual that the rails may cut off a heavy tail."""


def is_clear(weights: WeightMoments, rails: tuple[float, float]) -> bool:
    reach = DEVIATIONS * np.sqrt(weights.variance)
    return bool(np.all((rails[0] <= weights.mean - reach) & (weights.mean + reach <= rails[1])))


def tail_deviations(die: LinearDie, share: float) -> float:
    """How far learning's own scatter reaches at this share of the η bound.

    The noise of a step grows with the error, so the scatter has a power-law tail, and a share of
    about (D/1.5)^−κ of the residual lies past D deviations. κ is fitted to simulations. It grows
    with the number of weights that one step stirs together.
    """
    outputs, inputs = die.shape
    together = inputs if die.serial or die.rule == "gradient" else outputs * inputs
    kappa = 1.15 * together**0.25 * (1 / share - 1) ** 0.62
    return max(DEVIATIONS, 1.5 * float(CLIPPED ** (-1 / max(kappa, 0.1))))


def extremes(
    solver: Solver, dies: list[LinearDie], eta: float, first: WeightMoments, origin: WeightMoments
) -> Iterator[WeightMoments]:
    """The stored weights of each die at either end of learning, and after the hold.

    They start as `first`, and the solver counts them from `origin`. η must be stable.
    """
    for die, bound, settled in zip(dies, solver.eta_max_per_die, solver.settled(eta), strict=True):
        share = eta / bound
        tail = settled.variance * (tail_deviations(die, share) / DEVIATIONS) ** 2
        last = WeightMoments(settled.mean + origin.mean, tail + origin.variance)
        # The noise of the first steps turns at most this share of their error into scatter.
        share *= (1 - share) ** (1 / share - 1)
        distance = (first.mean - last.mean) ** 2 + first.variance + origin.variance
        on_the_way = share * float(np.mean(distance))
        for end, variance in ((first, tail), (last, 0.0)):
            weights = WeightMoments(end.mean, end.variance + np.maximum(on_the_way, variance))
            yield weights
            if die.hold:
                kept, drift, scatter = die.ageing()
                mean = kept * fill(weights.mean, die.shape) + drift
                yield WeightMoments(mean, kept**2 * weights.variance + scatter)
