"""Steers a population's η to where its mean squared weight neither grows nor shrinks."""

import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from vlsi_sim.analysis.stability.population import MOVEMENT, Growth, Population
from vlsi_sim.support.statistics import Array

MOST_SEARCH_ROUNDS = 60
LARGEST_FACTOR = 8.0
"""The most by which one round of the search changes η or lengthens a generation."""
ROUNDS = 24
BURN_IN = 8
"""The rounds that steer η and find the least stable direction. They are not counted."""
TWIN = 0.9
"""A population's twin runs on the same noise, at this share of its η."""
LEAST_STIFFNESS = 0.05
RETREAT = 0.75
"""The factor on η after a round in which a delayed update made the weights grow."""
PROBE_ROUNDS = 6
PROBE_STEPS = 6
"""Added to a probe's generations, since renewing a population costs about as much."""


class GenerationPace(NamedTuple):
    eta: float
    steps: int
    """The steps in a generation."""
    concentration: float


class Probe(NamedTuple):
    """What is left of a population well below the bound, once its fast directions are gone."""

    growth: Growth
    gain: float
    """The logarithm of how much that grew."""


class Rounds(NamedTuple):
    """What independent populations of one die found."""

    growths: Array
    """The growth by population, round, twin (if there is one) and term of `Growth`."""
    etas: Array
    """The η of each round."""

    def only(self, rounds: slice) -> "Rounds":
        return Rounds(self.growths[:, rounds], self.etas[rounds])

    def among(self, populations: list[int]) -> "Rounds":
        return Rounds(self.growths[populations], self.etas)

    @property
    def growth(self) -> Growth:
        return self._pooled(0)

    @property
    def stiffness(self) -> float:
        """How fast growth truly rises with η, as a share of how fast the quadratic does.

        The quadratic is that of one direction, but a population turns as η changes. The share is
        small where the mean update shears the weights, and then the quadratic's root is near
        whichever η it was measured at.
        """
        shift = self.growth.root - self._pooled(-1).root
        stiffness = 1 - shift / ((1 - TWIN) * float(self.etas.mean()))
        return max(stiffness, LEAST_STIFFNESS) if math.isfinite(stiffness) else 1.0

    @property
    def bound(self) -> float:
        """Where the secant through the twins meets zero growth."""
        root, eta = self.growth.root, float(self.etas.mean())
        return eta + (root - eta) / self.stiffness if root > 0 else root

    def _pooled(self, twin: int) -> Growth:
        return Growth(*map(float, self.growths[:, :, twin].mean(axis=(0, 1))))


def search(
    population: Population, eta: float, fewest_steps: int, most_steps: int
) -> GenerationPace:
    """Roughly the bound, from any guess. A round takes `fewest_steps` or more."""
    steps, steady_rounds = 1, 0
    for _ in range(MOST_SEARCH_ROUNDS):
        growth = _from_all_directions(population, eta, steps, math.ceil(fewest_steps / steps))
        previous, eta = (eta, steps), _next_eta(eta, growth, growth.root, LARGEST_FACTOR)
        fitting = MOVEMENT / (population.concentration * growth.movement(eta) or MOVEMENT)
        steps = max(int(min(fitting, LARGEST_FACTOR * steps, most_steps)), 1)
        pairs = zip((eta, steps), previous, strict=True)
        is_steady = all(0.5 < new / old < 2 for new, old in pairs)
        steady_rounds = steady_rounds + 1 if is_steady else 0
        if steady_rounds == 3:
            break
    return GenerationPace(eta, steps, population.concentration)


def delayed(population: Population, pace: GenerationPace, delay: int) -> GenerationPace:
    """Roughly the pace with a delay, from that without. The fastest direction then rings."""
    pull = _from_all_directions(population, pace.eta, pace.steps, ROUNDS).pull
    slowdown = 1 + max(pull, 0) * pace.concentration * pace.eta * delay / math.pi
    return pace._replace(eta=pace.eta / slowdown, steps=round(pace.steps * slowdown))


def _from_all_directions(population: Population, eta: float, steps: int, count: int) -> Growth:
    """The mean growth in one generation from random directions.

    A population left to itself may end up in slow directions, and so hide the fast ones.
    """
    growths = []
    for _ in range(count):
        population.scatter_anew()
        growths.append(population.evolve(eta, steps, 1))
    return Growth.mean_of(growths)


def evolve_twins(
    twins: Sequence[Population], pace: GenerationPace, generations: int
) -> list[Growth]:
    etas = (pace.eta, TWIN * pace.eta)
    return [
        each.evolve(eta, pace.steps, generations) for each, eta in zip(twins, etas, strict=False)
    ]


def settle(
    run_round: Callable[[float], list[list[Growth]]], eta: float, is_delayed: bool = False
) -> Rounds:
    """Steer all populations to the bound, and hold η there for the rounds that count.

    Well above the bound, a late update points the wrong way, which says nothing of a lower η.
    """
    growths, etas = [], []
    for index in range(ROUNDS):
        growths.append(run_round(eta))
        etas.append(eta)
        rounds = Rounds(np.swapaxes(growths, 0, 1), np.array(etas))
        if index < BURN_IN:
            latest = rounds.only(slice((index + 1) // 2, None))
            if is_delayed and rounds.only(slice(index, None)).growth.root <= 0:
                eta *= RETREAT
            else:
                eta = _next_eta(eta, latest.growth, latest.bound, 2.0)
    return rounds


def probe(population: Population, pace: GenerationPace, generations: int, stretch: int) -> Probe:
    """Look for a direction that grows at any η, but too slowly to show beside the others.

    A population that is `stretch` times smaller than the main one can go on as much longer.
    """
    eta, steps = pace.eta / 2, (pace.steps + PROBE_STEPS) * stretch
    half = generations * PROBE_ROUNDS // 2
    population.evolve(eta, steps, half)
    growth = population.evolve(eta, steps, half)
    return Probe(growth, half * math.log(max(1 + steps * growth.at(eta), 1e-300)))


def _next_eta(eta: float, growth: Growth, aim: float, factor: float) -> float:
    """The η of the next round: the aim, within this factor.

    η is held where it moves nothing, and where the mean update itself makes the weights grow.
    """
    always_grows = not growth.leak and -growth.pull > 4 * growth.scatter * eta
    if always_grows or not growth.scatter:
        return eta
    return min(max(aim, eta / factor), eta * factor)
