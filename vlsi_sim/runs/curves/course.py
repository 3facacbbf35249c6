"""How a run ended: whether it learned, and whether it has settled."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Literal

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.findings import Finding, doubt
from vlsi_sim.runs.checkpoints import last_quarter
from vlsi_sim.runs.curves.decay import decay_rate
from vlsi_sim.runs.curves.heights import heights
from vlsi_sim.runs.curves.oscillation import oscillation
from vlsi_sim.runs.curves.runaway import ROUNDING_LEVEL, runaway_dies
from vlsi_sim.runs.curves.trend import (
    NEGLIGIBLE,
    Trend,
    has_learned,
    is_improving,
    norm_keeps_rising,
    trend,
)
from vlsi_sim.runs.training import Trained
from vlsi_sim.support.statistics import Array, Estimate, allowance, mean_of

Status = Literal[
    "settled",
    "oscillating",
    "still falling",
    "still rising",
    "did not learn",
    "diverged",
    "untrained",
    "following",
]

RINGS = 12
"""Periods in which a late loop that is a few percent over its bound plainly grows."""


def steps_to_ring(delay: int) -> int:
    """At its bound, a loop with a delay of D steps rings with a period of 4D + 2."""
    return RINGS * (4 * delay + 2) if delay else 0


def too_short_for(delay: int, steps: int) -> Iterator[Finding]:
    if 0 < steps < (fewest := steps_to_ring(delay)):
        message = (
            f"the run is too short to show whether a loop with learner.delay = {delay:,} rings up. "
            f"Raise run.steps to at least {fewest:,}"
        )
        yield doubt("short-for-delay", "run.steps", message)


@dataclass(frozen=True, eq=False)
class Course:
    """What the curves of some dies show. By default, of all that survived."""

    trained: Trained
    is_signed: bool
    """Whether they are a plant's costs."""
    left_out: NDArray[np.bool_] | None = None
    has_moving_target: bool = False
    """Whether the weights must go on moving, so that their norm says nothing."""

    follows: ClassVar[bool] = False
    """Whether the conditions change during the run."""

    @cached_property
    def late(self) -> Array:
        """Each die's mean error and accuracy over the last quarter of the run."""
        trained, late = self.trained, last_quarter(self.trained.checkpoints)
        return np.array([e[:, late].mean(axis=1) for e in (trained.errors, trained.accuracies)])

    @cached_property
    def while_learning(self) -> Array:
        """The error and the accuracy by which each die is judged if it keeps learning."""
        return self.late

    @property
    def errors_to_choose_by(self) -> Array:
        """Each die's error for a search."""
        return np.asarray(self.late[0])

    @cached_property
    def worst_stretch(self) -> tuple[int, int] | None:
        """None, since only a run that `follows` has stretches."""
        return None

    @cached_property
    def _dies(self) -> NDArray[np.bool_]:
        survived = self.trained.survived
        return survived if self.left_out is None else survived & ~self.left_out

    @property
    def curves(self) -> Array:
        return self.trained.errors if self._dies.all() else self.trained.errors[self._dies]

    @cached_property
    def _positive(self) -> Array:
        """The curves of all dies, on a scale that has logarithms."""
        return heights(self.trained)

    @property
    def positive_curves(self) -> Array:
        return self._positive if self._dies.all() else self._positive[self._dies]

    @cached_property
    def runs_away(self) -> NDArray[np.bool_]:
        return runaway_dies(self.trained.checkpoints, self._positive)

    @cached_property
    def trend(self) -> Trend:
        steps = self.trained.checkpoints
        return trend(steps, self.positive_curves) if self._dies.any() else "rising"

    @cached_property
    def learned(self) -> bool:
        steps = self.trained.checkpoints
        return bool(self._dies.any()) and (has_learned(steps, self.positive_curves) or self._gains)

    @property
    def _gains(self) -> bool:
        """Whether the dies do clearly better on a plant than their first weights would have."""
        unlearnt, late = self.trained.unlearnt, last_quarter(self.trained.checkpoints)
        if unlearnt is None or len(self.curves) < 2:
            return False
        gain = mean_of(unlearnt[self._dies] - self.curves[:, late].mean(axis=1))
        least = NEGLIGIBLE * self.positive_curves[:, late].mean()
        return bool(gain.value > max(allowance(len(self.curves)) * gain.sem, least))

    @property
    def leaves_no_error(self) -> bool:
        """Whether all that is left is rounding, which nothing tells of a plant's cost."""
        if self.is_signed or not self._dies.any():
            return False
        late = self.curves[:, last_quarter(self.trained.checkpoints)]
        return bool(late.mean() <= ROUNDING_LEVEL * self.curves[:, 0].mean())

    @cached_property
    def oscillates(self) -> bool:
        return oscillation(self.trained.checkpoints, self.positive_curves) is not None

    @cached_property
    def weights_growing(self) -> bool:
        if self.has_moving_target:
            return False
        trained, curves = self.trained, self.positive_curves
        is_learning = self.trend == "level" and is_improving(trained.checkpoints, curves)
        norms = trained.norms[self._dies]
        return norm_keeps_rising(trained.norm_steps, norms, is_learning=is_learning)

    @property
    def still_moving(self) -> str | None:
        if self.trend != "level":
            return f"the error is still {self.trend}"
        return "the weights' norm is still rising" if self.weights_growing else None

    @property
    def status(self) -> Status:
        if not self.trained.survived.all():
            return "diverged"
        if not self.trained.checkpoints[-1]:
            return "untrained"
        if self.trend != "level":
            return "still falling" if self.trend == "falling" else "still rising"
        if not self.learned:
            return "did not learn"
        if self.weights_growing:
            return "still rising"
        return "oscillating" if self.oscillates else "settled"

    def doubts(self) -> Iterator[Finding]:
        """Doubts about the dies that do not fail already. A run that still improves is none."""
        rest = replace(self, left_out=self.runs_away) if self.runs_away.any() else self
        if len(rest.curves) and rest.still_moving and rest.trend != "falling":
            message = f"{rest.still_moving} at the end. Raise run.steps to see where it ends"
            yield doubt("still-rising", "run.steps", message)

    def rate(self, ends: Array) -> Estimate:
        """1 − α while the error is far above where each die `ends`."""
        if self.is_signed:  # Nothing says what is far.
            return Estimate(math.nan, math.nan)
        steps, errors, zeros = self.trained.checkpoints, self.trained.errors, np.zeros(len(ends))
        if self._dies.all() and self.trend == "level":
            return decay_rate(steps, errors, ends, ends)
        # The residual is unknown, but lies below where the run ended.
        rate = decay_rate(steps, errors, zeros, ends)
        return decay_rate(steps, errors, zeros, zeros) if math.isnan(rate.value) else rate
