"""The worst dies of one study, reached by subset simulation."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vlsi_sim.analysis.rare.stuck import Group, groups_of
from vlsi_sim.analysis.rare.subset import CHAIN, Integers, Level, Rate, Subsets, rate_above
from vlsi_sim.analysis.signoff.counting import scores_of
from vlsi_sim.fabrication.given import Draw, GivenDies, columns_of
from vlsi_sim.fabrication.seeds import generator
from vlsi_sim.study import Study
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array

DIES_PER_LEVEL = 4400
"""Seven levels, which reach 10⁻⁷, then take under 30,000 dies."""
POINTS_PER_LEVEL = 12
FEWEST_SEEN = 5


@dataclass(frozen=True, eq=False)
class Tail:
    """The worst dies of one group. Its levels' probabilities are within that group."""

    study: Study
    columns: dict[Draw, slice]
    group: Group
    failing: Level
    """The level from which the rate is taken."""
    deepest: Level
    scores: Array
    """Rising. `probabilities` has the share of all dies that are in the group and score higher."""
    probabilities: Array
    trained: int

    @property
    def rate(self) -> Rate:
        """The share of all dies that are in the group and fail."""
        share, (value, low, high, families) = self.group.share, rate_above(self.failing)
        # About share / 2 of these dies have a second stuck cell, which may never have come up.
        is_unseen = self.group.has_stuck and share / 2 * self.failing.size < FEWEST_SEEN
        high = min(high + share / 2, 1.0) if is_unseen else high
        return Rate(share * value, share * low, share * high, families)

    def given(self, normals: Array, numbers: Integers) -> GivenDies:
        return GivenDies(numbers, normals, self.columns)


def tails_of(
    study: Study,
    size: int,
    resources: Resources,
    depth: float | None = None,
    lot: int = 0,
) -> list[Tail]:
    """Down to the failures, or with a `depth`, to that probability whether they come or not."""
    shapes = _draws(study)
    columns, draws = columns_of(shapes), sum(map(math.prod, shapes.values()))
    require_memory(4 * 8 * size * draws, f"Following {size:,} dies of {draws:,} draws")
    random = generator(study.run.seed, lot, "rare failures")

    def tail_of(group: Group) -> Tail:
        activity = (
            "Training dies with a stuck cell" if group.has_stuck else "Training the first dies"
        )

        def score(normals: Array, numbers: Integers) -> Array:
            dies = GivenDies(numbers, group.drawn(normals), columns)
            return scores_of([(study, dies)], resources.stage(activity))[0]

        subsets = Subsets(score, draws, size, random)
        curve: list[tuple[float, float]] = []
        failing = None
        for level in subsets.levels():
            is_enough, reached = level.share_above(0) >= 1 / CHAIN, group.share * level.probability
            failing = failing or (level if is_enough else None)
            is_last = is_enough if depth is None else reached / CHAIN <= depth
            shares = np.geomspace(1, 1 / CHAIN ** (1 + is_last), POINTS_PER_LEVEL, endpoint=False)
            found = np.quantile(level.dies.scores, 1 - shares, method="higher")
            curve += zip(found, reached * shares, strict=True)
            if is_last:
                break
            activity = f"Reaching the worst 1 in {CHAIN / reached:,.0f}"
        failing, level = (_as_drawn(each, group) for each in (failing or level, level))
        scores, probabilities = np.array(curve).T
        return Tail(study, columns, group, failing, level, scores, probabilities, subsets.scored)

    return [tail_of(group) for group in groups_of(study, columns)]


def _as_drawn(level: Level, group: Group) -> Level:
    return replace(level, dies=level.dies._replace(normals=group.drawn(level.dies.normals)))


def _draws(study: Study) -> dict[Draw, tuple[int, ...]]:
    """What fabrication draws for a die of this study, found by making one here."""
    probe = GivenDies(np.zeros(1, np.int64), np.empty((1, 0)), {})
    with Resources(threads=1).with_workers() as here:
        scores_of([(study, probe)], here)
    return dict(sorted(probe.missing.items()))
