"""The worst dies of one group, reached by subset simulation."""

from dataclasses import dataclass, replace

import numpy as np

from vlsi_sim.analysis.rare.groups import Group
from vlsi_sim.analysis.rare.scoring import DiePopulation
from vlsi_sim.analysis.rare.subset import (
    CHAIN,
    FEWEST_FAMILIES,
    Draws,
    Integers,
    Level,
    Rate,
    Subsets,
    rate_above,
)
from vlsi_sim.fabrication.given import GivenDies
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array
from vlsi_sim.verdicts import samples

DIES_PER_LEVEL = 4400
"""Seven levels, which reach 10⁻⁷, then take under 30,000 dies."""
POINTS_PER_LEVEL = 12


@dataclass(frozen=True, eq=False)
class Tail:
    """The worst dies of one group. Its levels' probabilities are within that group."""

    population: DiePopulation
    group: Group
    first: Draws
    """Dies as they come in that group."""
    failing: Level
    """The level from which the rate is taken."""
    deepest: Level
    rate: Rate
    """The share of all dies that are in the group and fail."""
    high_by_dies: float
    """The upper end of the rate, if a surface's samples are taken as exact."""
    luck: float
    """How far the luck of a surface's samples may move a score. The rate's interval counts it."""
    scores: Array
    """Rising. `probabilities` has the share of all dies that are in the group and score higher."""
    probabilities: Array
    trained: int

    @property
    def study(self) -> Study:
        return self.population.study

    @property
    def failures(self) -> Draws:
        return self.failing.dies.pick(self.failing.dies.scores > 0)

    def to_fabricate(self, dies: Draws) -> GivenDies:
        return GivenDies(dies.numbers, dies.normals, self.population.columns)


@dataclass(frozen=True, eq=False)
class TailSearch:
    """A search that follows each group of one population from ordinary dies to ever worse ones."""

    population: DiePopulation
    size: int
    """The dies in a level."""
    resources: Resources
    random: np.random.Generator
    depth: float | None = None
    """A probability to go down to, whether the failures come or not."""

    def tail_of(self, group: Group, floor: float = 0.0, luck: float | None = None) -> Tail:
        """A group's tail, down to its failures or to a `floor`, which is a share of all dies."""
        population, whose = self.population, f" with {group.event.name}" if group.event else ""
        activity = f"Training the first dies{whose}"

        def score(normals: Array, numbers: Integers) -> Array:
            return population.scores(group.drawn(normals), numbers, self.resources.stage(activity))

        subsets = Subsets(score, population.draws, self.size, self.random, population.unordered)
        curve: list[tuple[float, float]] = []
        enough: dict[float, Level] = {}
        first = None
        for level in subsets.levels():
            first = first or level
            if luck is None:
                luck = samples.reach(population.study) * samples.deviation(level.dies.scores)
            limits = (-luck, 0.0, luck)
            enough = {s: level for s in limits if level.share_above(s) >= 1 / CHAIN} | enough
            reached = group.share * level.probability
            if self.depth is None:
                is_last = luck in enough or reached <= floor
            else:
                is_last = reached / CHAIN <= self.depth
            shares = np.geomspace(1, 1 / CHAIN ** (1 + is_last), POINTS_PER_LEVEL, endpoint=False)
            found = np.quantile(level.dies.scores, 1 - shares, method="higher")
            curve += zip(found, reached * shares, strict=True)
            if is_last:
                break
            activity = f"Reaching the worst 1 in {CHAIN / reached:,.0f}{whose}"
        assert first is not None
        assert luck is not None
        most, rate, least = (_rate(first, enough.get(each, level), each) for each in limits)
        share, low, high = group.share, min(least.low, rate.low), max(most.high, rate.high)
        failing, deepest = (_as_drawn(each, group) for each in (enough.get(0.0, level), level))
        scores, probabilities = np.array(curve).T
        return Tail(
            population=population,
            group=group,
            first=_as_drawn(first, group).dies,
            failing=failing,
            deepest=deepest,
            rate=Rate(share * rate.value, share * low, share * high, rate.families),
            high_by_dies=share * rate.high,
            luck=luck,
            scores=scores,
            probabilities=probabilities,
            trained=subsets.scored,
        )


def _rate(first: Level, level: Level, score: float) -> Rate:
    """The rate above a score. Where the chains say little, the first level's count may cap it."""
    rate = rate_above(level, score)
    if rate.families >= FEWEST_FAMILIES:
        return rate
    return rate._replace(high=max(min(rate.high, rate_above(first, score).high), rate.value))


def _as_drawn(level: Level, group: Group) -> Level:
    return replace(level, dies=level.dies._replace(normals=group.drawn(level.dies.normals)))
