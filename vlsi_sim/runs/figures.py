"""The figures that sum up the curves of trained dies."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vlsi_sim.runs.checkpoints import Steps
from vlsi_sim.runs.curves.course import Course, Status
from vlsi_sim.runs.curves.decay import time_constant
from vlsi_sim.runs.curves.following import course_of
from vlsi_sim.runs.curves.trend import Trend, die_noise
from vlsi_sim.runs.floor import least_squares_floor
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.training import Trained
from vlsi_sim.study.physical import rms_of
from vlsi_sim.study.scales import output_scale
from vlsi_sim.support.statistics import Array, Estimate, mean_of


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class RunFigures(StudyResult):
    """The means over a run's surviving dies, and how the run ended."""

    trained: Trained
    numbers: Sequence[int]
    """The number of each die."""

    @property
    def steps(self) -> int:
        return int(self.step[-1])

    @property
    def dies(self) -> int:
        return self.study.run.dies

    @property
    def diverged(self) -> int:
        return self.dies - int(self.trained.survived.sum())

    @property
    def survivors_only(self) -> bool:
        """Whether any die diverged, so that every mean is that of the others."""
        return self.diverged > 0

    @property
    def step(self) -> Steps:
        """The steps after which the dies were measured."""
        return self.trained.checkpoints

    @cached_property
    def error(self) -> Array:
        """The mean learning curve."""
        curves = self.course.curves
        return curves.mean(axis=0) if len(curves) else np.full(len(self.step), np.nan)

    @property
    def initial_error(self) -> float:
        """The mean error before training, of the dies that had a finite one."""
        errors = self.trained.errors[:, 0]
        return mean_of(errors[np.isfinite(errors)]).value

    @property
    def overflowed(self) -> int:
        """The dies whose error was not finite even before training."""
        return int(np.sum(self.trained.diverged_at == 0))

    @property
    def norm_step(self) -> Steps:
        """The steps after which the weights' norm was taken."""
        return self.trained.norm_steps

    @property
    def weight_norm(self) -> Array:
        """The mean over the dies of √(Σw²), over all layers."""
        return np.array([self._over_survivors(norms).value for norms in self.trained.norms.T])

    @cached_property
    def die_residuals(self) -> Array:
        """Each die's mean error over the last quarter of the run, and NaN if it diverged."""
        return np.asarray(self.course.late[0])

    @cached_property
    def die_accuracies(self) -> Array:
        """Each die's mean accuracy over the last quarter of the run, and NaN without classes."""
        return np.asarray(self.course.late[1])

    @property
    def worst_error(self) -> float | None:
        """The mean error of the dies' worst stretches. None unless the conditions change."""
        return self._over_survivors(self.while_learning[0]).value if self.course.follows else None

    @property
    def worst_stretch(self) -> tuple[int, int] | None:
        """The first and the last step of the stretch in which most dies do worst."""
        return self.course.worst_stretch

    @cached_property
    def while_learning(self) -> Array:
        """Each die's error and accuracy: over its worst stretch, or else the last quarter."""
        return self.course.while_learning

    @property
    def die_noise(self) -> float:
        """The relative standard deviation that its own noise gives one die's residual."""
        curves = self.course.positive_curves
        return die_noise(self.step, curves) if len(curves) else math.nan

    @property
    def residual(self) -> float:
        return self._over_survivors(self.die_residuals).value

    @property
    def residual_sem(self) -> float:
        return self._over_survivors(self.die_residuals).sem

    @cached_property
    def least_squares_floor(self) -> float | None:
        """The error of the best linear fit, where one linear layer cannot reach its targets."""
        return least_squares_floor(self.study, self.numbers)

    @property
    def rms(self) -> float:
        """The residual as the rms error of one output, √(2E/M), in `rms_unit`."""
        scale = output_scale(self.study.chip).scale
        return rms_of(self.study, self.residual) * (scale.size if scale else 1)

    @property
    def rms_unit(self) -> str:
        """The unit of the last layer's neurons. Empty, for a normalised number, without one."""
        scale = output_scale(self.study.chip).scale
        return scale.unit if scale else ""

    @property
    def accuracy(self) -> float | None:
        """The mean share of patterns that are classed rightly. None without classes."""
        accuracy = self._over_survivors(self.die_accuracies).value
        return None if math.isnan(accuracy) else accuracy

    @property
    def accuracy_sem(self) -> float | None:
        return None if self.accuracy is None else self._over_survivors(self.die_accuracies).sem

    @cached_property
    def rate(self) -> Estimate:
        """1 − α while the error is far above the residual, and NaN if it hardly ever is."""
        rate, has_fallen = self.course.rate(self.die_residuals), self.residual < self.initial_error
        # Where directions decay at very different speeds, the mean ratio can even exceed 1.
        return Estimate(math.nan, math.nan) if has_fallen and rate.value <= 0 else rate

    @property
    def alpha(self) -> float:
        """The measured factor by which a step shrinks the error above the residual."""
        return 1 - self.rate.value

    @property
    def alpha_sem(self) -> float:
        return self.rate.sem

    @property
    def time_constant(self) -> float:
        return time_constant(self.rate.value)

    @cached_property
    def course(self) -> Course:
        return course_of(self.study, self.trained)

    @property
    def trend(self) -> Trend:
        return self.course.trend

    @property
    def weights_growing(self) -> bool:
        """Whether the weights' norm rises at the end of the run, and is not slowing down."""
        return self.course.weights_growing

    @property
    def still_moving(self) -> str | None:
        """What has not settled on the surviving dies, as in "the error is still falling"."""
        return self.course.still_moving

    @property
    def settled(self) -> bool:
        """No die diverged, the error is level at the end, and the weights are not growing."""
        return not self.diverged and self.still_moving is None

    @property
    def status(self) -> Status:
        """How the run ended.

        That is settled, oscillating, following, still falling, still rising, did not learn,
        diverged or untrained.
        """
        return self.course.status

    @property
    def running_away(self) -> int:
        """How many surviving dies end the run with an error that is clearly growing."""
        return int(self.course.runs_away.sum())

    def _over_survivors(self, values: Array) -> Estimate:
        return mean_of(values[self.trained.survived])
