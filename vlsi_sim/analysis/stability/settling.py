"""Steers a population's η to where its mean squared weight neither grows nor shrinks."""

import math
from collections.abc import Callable
from typing import NamedTuple

from vlsi_sim.analysis.stability.population import MOVEMENT, Growth, Population

MOST_SEARCH_ROUNDS = 60
LEAP = 8.0
"""The most by which one round of the search changes η or lengthens a generation."""
ROUNDS = 24
BURN_IN = 8
"""The rounds in which the population finds its least stable direction. They are not counted."""
PROBE_ROUNDS = 6
PROBE_STEPS = 6
"""Added to a probe's generations, since renewing a population costs about as much."""


class Pace(NamedTuple):
    eta: float
    steps: int
    """In a generation."""
    concentration: float


class Probe(NamedTuple):
    """What is left of a population well below the bound, once its fast directions are gone."""

    growth: Growth
    gain: float
    """The logarithm of how much that grew."""


class Settled(NamedTuple):
    """What one population found."""

    growth: Growth
    course: list[float]
    """The estimate of the bound after each round."""
    span: float
    """A direction whose bound is lower by a share x has gained exp(x·span) on the rest."""
    pace: Pace
    probe: Probe | None = None


def search(population: Population, eta: float, fewest_steps: int, most_steps: int) -> Pace:
    """Roughly the bound, from any guess. A round takes `fewest_steps` or more."""
    steps, calm_rounds = 1, 0
    for _ in range(MOST_SEARCH_ROUNDS):
        growth = _from_all_directions(population, eta, steps, math.ceil(fewest_steps / steps))
        previous, eta = (eta, steps), _next_eta(eta, growth, LEAP)
        fitting = MOVEMENT / (population.concentration * growth.movement(eta) or MOVEMENT)
        steps = max(int(min(fitting, LEAP * steps, most_steps)), 1)
        is_calm = all(0.5 < new / old < 2 for new, old in zip((eta, steps), previous, strict=True))
        calm_rounds = calm_rounds + 1 if is_calm else 0
        if calm_rounds == 3:
            break
    return Pace(eta, steps, population.concentration)


def _from_all_directions(population: Population, eta: float, steps: int, count: int) -> Growth:
    """A population left to itself may end up in slow directions, and so hide the fast ones."""
    growths = []
    for _ in range(count):
        population.scatter_anew()
        growths.append(population.evolve(eta, steps, 1))
    return Growth.mean_of(growths)


def settle(
    population: Population, pace: Pace, generations: int, after_round: Callable[[], None]
) -> Settled:
    """Run at the latest estimate of the bound, for `ROUNDS` rounds of so many generations."""
    eta, steps, span = pace.eta, pace.steps, 0.0
    growths: list[Growth] = []
    course = []
    for index in range(ROUNDS):
        growths.append(population.evolve(eta, steps, generations))
        pooled = Growth.mean_of(growths[min(index // 2, BURN_IN) :])
        span += generations * steps * (2 * pooled.scatter * eta - pooled.pull) * eta
        course.append(pooled.root)
        eta = _next_eta(eta, pooled, 2.0)
        after_round()
    return Settled(pooled, course, span, pace._replace(eta=eta))


def probe(population: Population, pace: Pace, generations: int, stretch: int) -> Probe:
    """Look for a direction that grows at any η, but too slowly to show beside the others.

    A population that is `stretch` times smaller than the main one can go on as much longer.
    """
    eta, steps = pace.eta / 2, (pace.steps + PROBE_STEPS) * stretch
    half = generations * PROBE_ROUNDS // 2
    population.evolve(eta, steps, half, damped=False)
    growth = population.evolve(eta, steps, half, damped=False)
    return Probe(growth, half * math.log(max(1 + steps * growth.at(eta), 1e-300)))


def _next_eta(eta: float, growth: Growth, leap: float) -> float:
    """η is held where it moves nothing, and where the mean update itself leads away."""
    leads_away = not growth.leak and -growth.pull > 4 * growth.scatter * eta
    if leads_away or not growth.scatter:
        return eta
    return min(max(growth.root, eta / leap), eta * leap)
