"""All the ways in which the dies of one corner fail, and those that cannot be excluded."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from vlsi_sim.analysis.rare.far_out import FailureMode, FarOut
from vlsi_sim.analysis.rare.groups import Event, Group
from vlsi_sim.analysis.rare.scoring import DiePopulation
from vlsi_sim.analysis.rare.states import rare_states, switches
from vlsi_sim.analysis.rare.subset import CHAIN
from vlsi_sim.analysis.rare.tail import Tail, TailSearch
from vlsi_sim.fabrication.seeds import generator
from vlsi_sim.findings import Finding, doubt
from vlsi_sim.study import Study
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts import binomial

NEGLIGIBLE = 0.01
"""Of the failures that are known."""
FEWEST_SEEN = 5
"""What comes up less often than this among a level's dies may not have come up at all."""
MORE_DIES = "Raise --dies-per-level"


class Unseen(NamedTuple):
    """A share of all dies that was never tried, and so may fail."""

    share: float
    doubt: Finding


@dataclass(frozen=True, eq=False)
class Survey:
    """The failures of one corner."""

    tails: list[Tail]
    """One for each rare state and each way that was found far out, and last that of the rest."""
    unseen: list[Unseen]
    trained: int


def survey_of(
    study: Study, size: int, resources: Resources, depth: float | None = None, lot: int = 0
) -> Survey:
    """One corner's survey. With a `depth` it goes to that probability, failures or none."""
    population = DiePopulation(study)
    draws = population.draws
    require_memory(6 * 8 * size * draws, f"Following {size:,} dies of {draws:,} draws")
    random = generator(study.run.seed, lot, "rare failures")
    search = TailSearch(population, size, resources, random, depth)
    states = tuple(rare_states(study, population.columns))
    main = search.tail_of(Group(without=states))
    floor = NEGLIGIBLE * main.rate.high
    of_states = [
        search.tail_of(Group(state, states[:index]), floor, main.luck)
        for index, state in enumerate(states)
    ]
    far_out, of_modes = FarOut(search, main, floor), list[Tail]()
    unseen = [*_second_states(states, of_states, size), *_switches(study, size)]
    # Where a tenth of all dies fail, the first level has counted every way.
    for mode in far_out.modes() if main.failing.index or main.rate.value < 1 / CHAIN else ():
        if not _is_known(mode, [main, *of_modes], floor):
            of_modes.append(search.tail_of(Group(mode.event, states), floor, main.luck))
            unseen += _not_seen_again(mode, of_modes[-1])
    unseen += _untried(far_out.untried, size)
    tails = [*of_states, *_counted_once([*of_modes, main])]
    return Survey(tails, unseen, far_out.trained + sum(each.trained for each in tails))


def _is_known(mode: FailureMode, tails: list[Tail], floor: float) -> bool:
    """Whether the failures so far hold about as many of this way as were seen far out."""
    known = sum(tail.rate.value * _share_with([mode.event], tail) for tail in tails)
    return bool(mode.shares.sum() <= 2 * known + floor)


def _share_with(events: list[Event], tail: Tail) -> float:
    """The share of a tail's failures on which any of these events happens."""
    normals = tail.failures.normals
    if not (events and len(normals)):
        return 0.0
    return float(np.any([each.happens(normals) for each in events], axis=0).mean())


def _counted_once(tails: list[Tail]) -> Iterator[Tail]:
    """The tails, with a die that fails in two ways counted for the first. Upper ends stay whole."""
    for index, tail in enumerate(tails):
        earlier = [each.group.event for each in tails[:index] if each.group.event]
        own, rate = 1 - _share_with(earlier, tail), tail.rate
        yield replace(tail, rate=rate._replace(value=own * rate.value, low=own * rate.low))


def _second_states(states: tuple[Event, ...], tails: list[Tail], size: int) -> Iterator[Unseen]:
    """The dies that have two rare states, where they are too few to have come up."""
    for index, (state, tail) in enumerate(zip(states, tails, strict=True)):
        again = state.share / 2 * (1 - 1 / state.elements)
        chances = [again, *(each.share for each in states[index + 1 :])]
        unseen = tail.group.share * sum(each for each in chances if each * size < FEWEST_SEEN)
        message = f"no die was tried that has {state.name} and a second rare state. {MORE_DIES}"
        yield Unseen(unseen, doubt("two-states", "", message))


def _switches(study: Study, size: int) -> Iterator[Unseen]:
    """The dies whose telegraph switches within a run, which no choice of draws can bring about."""
    for path, chance in switches(study):
        if chance * size < FEWEST_SEEN:
            message = (
                f"{path} switches during the run of up to {chance:.2g} of all dies, which is too "
                "few to try. They count as failures. To judge them, shorten its longer dwell"
            )
            yield Unseen(chance, doubt("rare-switch", path, message))


def _not_seen_again(mode: FailureMode, tail: Tail) -> Iterator[Unseen]:
    """The dies of a mode whose own tail did not show it again. A single trial proves no rate."""
    seen = mode.shares.sum() - mode.shares.max(initial=0)
    if not tail.rate.value or tail.rate.high < seen / 2:
        message = f"some dies with {mode.event.name} fail, but too few to say how many. {MORE_DIES}"
        yield Unseen(tail.group.share, doubt("another-way", "", message))


def _untried(untried: dict[str, int], size: int) -> Iterator[Unseen]:
    """The dies that an untried element may fail. Only the first level's count bounds them."""
    for name, elements in untried.items():
        message = f"not each element of {name} was tried far out. {MORE_DIES} to {elements:,}"
        yield Unseen(binomial.interval(0, size)[1], doubt("another-way", "", message))
