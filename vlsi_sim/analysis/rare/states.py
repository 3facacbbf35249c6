"""The rare states of a die: a stuck cell, and a telegraph at the value that it seldom has.

A cell that is nearly stuck works as well as any, so no chain of ever worse dies leads to one.
"""

import math
from collections.abc import Iterator, Mapping

from vlsi_sim.analysis.rare.groups import Event
from vlsi_sim.devices.components.variation import AMPLITUDE, Telegraph
from vlsi_sim.devices.placement import Placement
from vlsi_sim.engine.error_method import error_method
from vlsi_sim.fabrication.given import Draw
from vlsi_sim.fabrication.wafer import draw_shape, draw_source
from vlsi_sim.runs.checkpoints import checkpoints_of, frozen_measurements, last_quarter
from vlsi_sim.study import Study

STUCK = "stuck"
COMMON = 0.1
"""With more than this of a state on a mean die, ordinary dies show enough of it."""


def rare_states(study: Study, columns: Mapping[Draw, slice]) -> list[Event]:
    """The rare states of a study's dies. No two are on the same draws."""
    found = {}
    for draw, own in columns.items():
        for name, side, chance in _states_of(study, draw):
            if 0 < chance * (own.stop - own.start) < COMMON:
                found[draw] = Event(name, range(own.start, own.stop), side, chance)
    return list(found.values())


def _states_of(study: Study, draw: Draw) -> Iterator[tuple[str, int, float]]:
    if draw.effect == STUCK:
        where = f" in layer {draw.layer}" * (study.chip.depth > 1)
        shares = (e.chip.layer(draw.layer).synapse.stuck for e in (study, *study.others.values()))
        yield f"a stuck cell{where}", -1, max(shares)
    for placed, telegraph in _telegraphs(study):
        sharing = placed.variation.shared_noise
        effect, layer = draw_source(f"{placed.name}.telegraph", placed.layer, sharing)
        if draw.layer == layer and draw.effect.startswith(f"{effect} "):
            when = "at the start" if draw.effect.endswith(" start") else "after training"
            side = -1 if telegraph.share_high < 0.5 else 1
            chance = min(telegraph.dwell) / sum(telegraph.dwell)
            yield f"{placed.path}.telegraph at its rare value {when}", side, chance


def switches(study: Study) -> Iterator[tuple[str, float]]:
    """Each telegraph, with at most how often a die's run sees it switch to its rare value."""
    for placed, telegraph in _telegraphs(study):
        sources = math.prod(draw_shape(placed.shape, placed.variation.shared_noise))
        yield f"{placed.path}.telegraph", sources * _uses(study) / max(telegraph.dwell)


def _uses(study: Study) -> float:
    """The most that any part is used in training, and in measuring the learning and frozen die."""
    training = (study.run.steps or 0) * study.learner.passes * study.learner.batch
    measuring = error_method(study)[1] * _measurements(study)
    return (training + measuring) * study.uses


def _measurements(study: Study) -> int:
    steps = checkpoints_of(study)
    return int(last_quarter(steps).sum()) + frozen_measurements(study, steps)


def _telegraphs(study: Study) -> Iterator[tuple[Placement, Telegraph]]:
    """The telegraph noises at any corner that the dies go through, each once."""
    found = {
        (placed.name, placed.layer, telegraph.dwell): (placed, telegraph)
        for corner in (*study.others.values(), study)
        for placed in corner.placements()
        if (telegraph := placed.variation.telegraph) and placed.variation.has(AMPLITUDE)
    }
    return iter(found.values())
