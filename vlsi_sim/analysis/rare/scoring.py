"""Trains and scores dies of one study whose draws are chosen."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.analysis.rare.states import STUCK
from vlsi_sim.analysis.rare.subset import Integers
from vlsi_sim.analysis.signoff.counting import counted, scores
from vlsi_sim.fabrication.given import Draw, GivenDies, columns_of
from vlsi_sim.fabrication.surfaces import SAMPLE
from vlsi_sim.runs.plan import Plan
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array


@dataclass(frozen=True, eq=False)
class DiePopulation:
    """All the dies of a study, as rows of standard normals."""

    study: Study

    @cached_property
    def columns(self) -> dict[Draw, slice]:
        """What is drawn for a die, found by making one here."""
        probe = GivenDies(np.zeros(1, np.int64), np.empty((1, 0)), {})
        with Resources(threads=1).with_workers() as here:
            scores_of(self.study, probe, here)
        return columns_of(dict(sorted(probe.missing.items())))

    @property
    def draws(self) -> int:
        return sum(own.stop - own.start for own in self.columns.values())

    @property
    def unordered(self) -> NDArray[np.bool_]:
        """The columns that choose from a list, where a near draw gives no similar die."""
        found = np.zeros(self.draws, bool)
        for draw, own in self.columns.items():
            found[own] = draw.effect == SAMPLE
        return found

    def scores(self, normals: Array, numbers: Integers, resources: Resources) -> Array:
        return scores_of(self.study, GivenDies(numbers, normals, self.columns), resources)

    def name_of(self, draw: Draw) -> str:
        """A draw by the path of its setting, where it has one."""
        effect, is_shared = draw.effect.replace(" shared", ""), " shared" in draw.effect
        effect = "synapse.stuck" if effect == STUCK else effect
        layer = f", layer {draw.layer}" if self.study.chip.depth > 1 and not is_shared else ""
        is_of_a_block = "." in effect and not effect.startswith("terms.")
        return f"{'chip.' * is_of_a_block}{effect}{layer}"


def scores_of(study: Study, dies: GivenDies, resources: Resources) -> Array:
    """Each die's score. It fails above 0, as in a count, but its costs and η bound play no part."""
    return scores(counted([Plan(study)], dies, resources)[0].results)
