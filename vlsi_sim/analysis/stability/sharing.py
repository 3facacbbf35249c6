"""Shares the work among dies, members and generations. It goes by sizes, never the clock."""

import math
from typing import NamedTuple

import numpy as np

from vlsi_sim.analysis.stability.population import MOST_MEMBERS
from vlsi_sim.analysis.stability.settling import ROUNDS, GenerationPace
from vlsi_sim.analysis.stability.structure import dies_differ, directions_alike
from vlsi_sim.runs.work import step_cost
from vlsi_sim.study import Study

POPULATIONS = 8
FEWEST_MEMBERS = 4
WORK = 9e9
"""The work for all dies together; see `work.step_cost`."""
ENOUGH = 2**18
"""Members times generations, at which one population is precise enough."""
ENOUGH_TO_SCREEN = 2**12
"""Members times generations that tell which dies deserve a closer look."""
MOST_DIES = 24
CLOSELY_MEASURED = 3
"""The dies that get that closer look."""
RINGING = 4
"""The delays in one period of a late loop's ringing, which a round must span."""
MOST_EXTENSIONS = 2
EXTENDED_MEMBERS = 32
"""A longer run saves on members, down to so many."""


class Allotment(NamedTuple):
    members: int
    generations: int
    """The generations in a round."""


def fewest_steps(study: Study) -> int:
    """The steps that give the root to a tenth or so, under the noisiest rule."""
    return 200 * (study.chip.shapes[0].fan_in + 20)


def longest_generation(study: Study, effort: float) -> int:
    affordable = effort * WORK / _step_work(study) / POPULATIONS
    return int(max(affordable, fewest_steps(study)) / (2 * ROUNDS * FEWEST_MEMBERS))


def share_out(
    study: Study, effort: float, pace: GenerationPace
) -> tuple[int, Allotment, Allotment]:
    """How many dies to measure, what a screening at each gets, and what a closer look gets."""
    total = effort * min(WORK / POPULATIONS / _generation_work(study, pace), ENOUGH)
    fewest = fewest_steps(study) / pace.steps
    screening = max(ENOUGH_TO_SCREEN, fewest)
    dies = study.run.dies if dies_differ(study) else 1
    dies = max(int(min(dies, effort * MOST_DIES, total / 2 / screening)), 1)
    left = total - dies * screening if dies > CLOSELY_MEASURED else total
    look = left / min(dies, CLOSELY_MEASURED)
    return dies, _plan(study, pace, screening), _plan(study, pace, max(look, fewest))


def extensions(
    study: Study, effort: float, pace: GenerationPace, allotment: Allotment
) -> list[Allotment]:
    """Ever longer runs, for a die that has not settled."""
    plans = []
    for _ in range(MOST_EXTENSIONS):
        members = max(allotment.members // 2, min(allotment.members, EXTENDED_MEMBERS))
        plans.append(allotment := Allotment(members, 4 * allotment.generations))
    affordable = 5 * max(effort, 0.1) * WORK / POPULATIONS / _generation_work(study, pace)
    return [each for each in plans if ROUNDS * math.prod(each) <= affordable]


def _plan(study: Study, pace: GenerationPace, member_generations: float) -> Allotment:
    """A population's size and generations, for so much work.

    A long run finds the least stable direction, and many members keep it. It is most easily
    lost where few weights or a few strong inputs carry the growth.
    """
    generations_per_member = min(study.chip.shapes.cells / 4, 16) / pace.concentration
    if directions_alike(study):
        generations_per_member = 16
    members = math.sqrt(member_generations / generations_per_member)
    fewest = max(math.ceil(RINGING * study.learner.delay / pace.steps), 1)
    members = min(members, member_generations / ROUNDS / fewest)
    size = int(np.clip(2.0 ** round(math.log2(members)), FEWEST_MEMBERS, MOST_MEMBERS))
    return Allotment(size, max(math.ceil(member_generations / size / ROUNDS), fewest))


def _generation_work(study: Study, pace: GenerationPace) -> float:
    renewed = study.chip.shapes.cells * (1 + study.learner.delay)
    return (pace.steps + 2) * _step_work(study) + 8 * renewed


def _step_work(study: Study) -> float:
    weight_noises = sum(p.extent == "weight" and p.variation.has_noise for p in study.placements())
    return step_cost(study) * (1 + 0.6 * weight_noises)
