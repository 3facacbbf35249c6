"""Runs a rule's `step` against a lot. Importing this loads Numba."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from typing import Any

import numpy as np

from vlsi_sim.devices.schema.values import SMALLEST
from vlsi_sim.engine.controlled import NO_FACTORS, ControlledLot, Factors, Layers
from vlsi_sim.engine.kernels.training import ALIVE
from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.machine.blocks import Integers, Vector
from vlsi_sim.errors import InputError, brief
from vlsi_sim.runs.counted import with_counts
from vlsi_sim.runs.dies import Dies
from vlsi_sim.runs.work import affordable_steps
from vlsi_sim.runs.world import World
from vlsi_sim.study import Study
from vlsi_sim.study.costs import step_time

WORK_PER_CALL = 3e7
"""A compiled call cannot be interrupted, so it is kept short; see `work.step_cost`."""
COUNTED_STEPS = 100

_is_counting = ContextVar("is_counting", default=False)
"""A step may fabricate dies of its own, and counting for those too would never end."""


class SteppedLot(ControlledLot):
    """Trains by the learner's own `step`, unless a kernel does the same."""

    def __init__(
        self,
        study: Study,
        dies: Sequence[int],
        stop: Integers | None = None,
        also_at: Sequence[Study] = (),
    ) -> None:
        super().__init__(study, dies, stop, also_at)
        self._state: dict[str, Any] = {}
        self._is_training = False
        self.world = World(self) if study.task.plant else None

    def next_pattern(self) -> None:
        if self.world:
            self.offer(self.world.next_inputs())
        super().next_pattern()

    def forward(
        self, x: Vector, at_neurons: Layers | None, at_weights: Layers | None, baseline: bool
    ) -> None:
        super().forward(x, at_neurons, at_weights, baseline)
        is_perturbed = at_neurons is not None or at_weights is not None
        if self.world:
            self.world.judge(self.y, self.sensed(), is_perturbed)
        if baseline and not is_perturbed and self._controls.perturber.held:
            self.hold(self.world.cost if self.world else self._controls.loss)

    def loss(self) -> Vector:
        return self.world.cost.copy() if self.world else super().loss()

    def loss_gradient(self) -> Vector:
        return self.world.gradient(self.sensed()) if self.world else super().loss_gradient()

    def watch_for_divergence(self, initial_errors: Vector) -> None:
        if self.world:
            self.world.watch_for_divergence(initial_errors)
        else:
            super().watch_for_divergence(initial_errors)

    def follow(self, study: Study) -> None:
        if self._is_training:
            raise InputError("dies.move_to: cannot be called within a step. Use run.conditions")
        super().follow(with_counted_calls(study))

    def take_over(self, other: Lot) -> None:
        super().take_over(other)
        if self.world and isinstance(other, SteppedLot) and other.world:
            self.world.follow(other.world)

    def write(self, changes: Layers, factors: Factors = NO_FACTORS) -> None:
        """Write the changes. By hand that ends a step, since nothing else tells where one ends."""
        super().write(changes, factors)
        if not self._is_training:
            self._end_step()
            self.steps[:] += self.diverged_at == ALIVE
            self.keep_to_conditions()

    def keep_to_conditions(self) -> None:
        """Make any move that is due after a step that was taken by hand."""
        if self._route:
            self.advance(int(self.steps.max()))

    def take_steps(self, steps: int) -> None:
        if self._is_training:
            raise InputError("dies.train: cannot be called within a step. Call `super().step`")
        reached = int(self.steps.max())
        end, stride = reached + steps, affordable_steps(self.study, WORK_PER_CALL, len(self.steps))
        for step in range(reached + stride, end + stride, stride):
            self.advance(min(step, end))

    def _train(self, steps: Integers, errors: Vector, accuracies: Vector) -> None:
        if self.study.is_compiled:
            super()._train(steps, errors, accuracies)
            return
        for index, checkpoint in enumerate(steps):
            was_training, self._is_training = self._is_training, True  # A step may measure.
            try:
                self._step_to(checkpoint)
            finally:
                self._is_training = was_training
            if self.stop[0]:
                return
            measured = np.full((2, len(errors), min(errors.shape[1], 1)), np.nan)
            if self.world and measured.size:
                with np.errstate(over="ignore", invalid="ignore"):
                    measured[0, :, 0] = self.world.mean_cost()
            else:
                super()._train(steps[index : index + 1], *measured)
            errors[:, index : index + 1], accuracies[:, index : index + 1] = measured

    def _step_to(self, checkpoint: int) -> None:
        dies, alive = Dies(self), self.diverged_at == ALIVE
        # Divergence is a status, so a die on its way there may overflow without a warning.
        with np.errstate(over="ignore", invalid="ignore"):
            for _ in range(self.steps[alive].min(initial=checkpoint), checkpoint):
                if self.stop[0]:
                    return
                self._step(dies)
                self.steps[:] += alive

    def _step(self, dies: Dies) -> None:
        learner, before = self.study.learner, self.writes
        step: Callable[..., object] = learner.step
        if (returned := step(dies, self._state)) is not None:
            raise InputError(
                f"{type(learner).__name__}.step returned {brief(returned)}, "
                "which nothing reads. It must hand its changes to `dies.write`"
            )
        if learner.delay and self.writes != before + 1:
            raise InputError(
                f"learner.delay: needs one `dies.write` in each step, but "
                f"{type(learner).__name__}.step made {self.writes - before}. Join its changes, or "
                "write zeros where it has none"
            )
        self._end_step()

    def _end_step(self) -> None:
        self.drift_teacher()
        if self.world:
            self.world.end_pattern()


def with_counted_calls(study: Study) -> Study:
    """The study with the passes and writes that a user's rule makes in a step.

    A capacitor droops for as long as a step takes, which for a user's rule only a run shows.
    """
    if study.learner.is_compiled or step_time(study) is None or _is_counting.get():
        return study
    trial = study.replace({"learner.eta": study.learner.eta or SMALLEST})
    lot, steps = SteppedLot(trial, [0]), min(study.run.steps or COUNTED_STEPS, COUNTED_STEPS)
    token = _is_counting.set(True)
    try:
        lot.advance(steps)
    finally:
        _is_counting.reset(token)
    calls = (each / steps for each in (lot.passes, lot.writes, lot.backward_passes))
    return with_counts(study, calls, lot.tallies(), steps)
