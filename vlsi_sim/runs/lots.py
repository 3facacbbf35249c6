"""Takes a lot through a run, and says what became of its dies. Importing this loads Numba."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from vlsi_sim.engine.lot import Lot, Measurements, joined
from vlsi_sim.engine.machine.blocks import Integers
from vlsi_sim.fabrication.levels import worst_nonlinearity
from vlsi_sim.runs.angles import AngleProbe
from vlsi_sim.runs.checkpoints import Steps, last_quarter
from vlsi_sim.runs.stepping import SteppedLot
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import Array


@dataclass(frozen=True)
class LotRun:
    """What each lot of a run goes through."""

    study: Study
    checkpoints: Steps
    ends: Sequence[int]
    """The checkpoints that end an instalment, by index. The weights' norm is taken there."""
    frozen: int
    then_at: Sequence[tuple[Study, int]]
    stop: Integers

    def new_lot(self, study: Study, numbers: Sequence[int], is_judged_only: bool = False) -> Lot:
        """These dies at one of the run's corners, laid out so that they can go to the others."""
        corners = [each for each, _ in self.then_at]
        corners += self.study.learning_at if is_judged_only else []
        corners += [self.study] if self.study.learns_elsewhere else []
        is_compiled = all(each.is_compiled for each in (study, *corners))
        return (Lot if is_compiled else SteppedLot)(study, numbers, self.stop, corners)

    def carry_out(self, learning: Lot) -> dict[str, Any]:
        """Train a lot, and give those fields of `Trained` that go by die."""
        study, numbers = self.study, learning.wafer.dies
        probe = AngleProbe(learning) if "angle" in study.run.record else None
        world = learning.world if isinstance(learning, SteppedLot) else None
        if world:
            world.compared_at = set(self.checkpoints[last_quarter(self.checkpoints)]) - {0}
        lot = self.new_lot(study, numbers, True) if study.learns_elsewhere else learning
        curves, norms = self._curves(learning, lot, probe)
        found: dict[str, Any] = {**curves._asdict(), "norms": norms}
        found["moved"] = [self._frozen_at(*each, lot) for each in self.then_at]
        if study.run.hold:
            lot.age()
        if "outputs" in study.run.record and study.source.test is not None:
            found["outputs"] = lot.test_outputs()
        if self.frozen:
            found["frozen"] = list(lot.measure_frozen(self.checkpoints[-1], self.frozen, curves))
        if probe:
            found["angles"] = np.transpose(probe.angles)
        if world and isinstance(lot, SteppedLot) and lot.world:
            found["world_moves"] = np.full(len(numbers), world.moves or lot.world.moves)
            found["unlearnt"] = np.mean(world.unlearnt or [np.full(len(numbers), np.nan)], axis=0)
        return found | {
            "weights": lot.weights,
            "diverged_at": lot.diverged_at,
            "tallies": lot.tallies(),
            "programming": learning.programming,
            "drops": lot.drops(),
            "nonlinearity": worst_nonlinearity(lot.wafer),
        }

    def _curves(
        self, learning: Lot, judged: Lot, probe: AngleProbe | None
    ) -> tuple[Measurements, Array]:
        """The measurements at each checkpoint, and the weights' norm after each instalment."""
        train_to = probe.accompany if probe else learning.train_and_hold

        def judged_apart(checkpoint: Steps) -> Measurements:
            train_to(checkpoint)
            judged.take_over(learning)
            return judged.train_and_hold(checkpoint)

        parts: list[Measurements] = []
        squares, first = np.zeros((len(self.ends), len(judged.diverged_at))), 0
        for end, total in zip(self.ends, squares, strict=True):
            steps, first = self.checkpoints[first : end + 1], end + 1
            parts += [train_to(steps)] if judged is learning else map(judged_apart, steps[:, None])
            if not end:
                learning.watch_for_divergence(parts[0].errors[:, 0])
            for weights in judged.weights:
                total += np.einsum("dij,dij->d", weights, weights)
            total[judged.diverged_at >= 0] = np.nan
        return joined(parts), np.sqrt(squares.T)

    def _frozen_at(self, study: Study, count: int, lot: Lot) -> list[Array]:
        """The errors and the accuracies of a lot's final weights at another corner."""
        there = self.new_lot(study, lot.wafer.dies, is_judged_only=True)
        there.take_over(lot)
        if study.run.hold:
            there.age()
        return list(there.measure_frozen(self.checkpoints[-1], count, None))
