"""Judges a run whose conditions change, so that its error has no one level to settle at."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import brief
from vlsi_sim.findings import Finding, doubt
from vlsi_sim.runs.checkpoints import BLOCKS, Steps, shows_a_trend, stretches
from vlsi_sim.runs.curves.course import Course, Status
from vlsi_sim.runs.curves.trend import Trend
from vlsi_sim.runs.training import Trained
from vlsi_sim.study import Study
from vlsi_sim.study.route import route_of
from vlsi_sim.study.sections.conditions import CONDITIONS
from vlsi_sim.support.statistics import Array, Estimate

STILL_LEARNING = 0.9
"""A die has settled once a sixteenth of the run leaves more than this share of its error."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Following(Course):
    """The course of a run through conditions. Only what comes after their last change can rise."""

    entries: list[tuple[int, str]]
    changes: list[tuple[int, int]]
    """The first and the last step of each."""

    follows = True

    @cached_property
    def _after(self) -> Course | None:
        """The run from the last change on, if that is long enough to show a trend."""
        trained, since = self.trained, self.changes[-1][1]
        if not shows_a_trend(since, trained.checkpoints[-1]):
            return None
        kept = trained.checkpoints >= since
        steps = trained.checkpoints[kept] - since
        rest = replace(trained, checkpoints=steps, errors=trained.errors[:, kept])
        return Course(rest, self.is_signed, self.left_out)

    @cached_property
    def runs_away(self) -> NDArray[np.bool_]:
        return self._after.runs_away if self._after else np.zeros_like(self.trained.survived)

    @cached_property
    def trend(self) -> Trend:
        return "rising" if self._after and self._after.trend == "rising" else "level"

    @property
    def status(self) -> Status:
        if not self.trained.survived.all():
            return "diverged"
        if self.trend == "rising":
            return "still rising"
        # A change may undo all that was learnt, but learning comes first.
        curve = self._means(self.positive_curves).mean(axis=0)
        return "following" if curve.min() < self.positive_curves[:, 0].mean() else "did not learn"

    def rate(self, ends: Array) -> Estimate:
        return Estimate(math.nan, math.nan)

    @cached_property
    def edges(self) -> Steps:
        """The steps at which the stretches begin and end."""
        return stretches([step for step, _ in self.entries], int(self.trained.checkpoints[-1]))

    def _means(self, curves: Array) -> Array:
        """By die and stretch. A stretch leaves out its first step, and takes in its last."""
        firsts = np.searchsorted(self.trained.checkpoints, self.edges, "right")
        return np.asarray(np.add.reduceat(curves, firsts[:-1], axis=1) / np.diff(firsts))

    @cached_property
    def _first_settled(self) -> NDArray[np.intp]:
        """The first stretch that counts for each die.

        As in any run, none counts before the last quarter of the time that is spent at the first
        corner, and all count from the last quarter of the whole.
        """
        edges, means = self.edges, self._means(self._positive)
        spans = (edges[2:] - edges[:-2]) / 2 / edges[-1] * BLOCKS
        is_learning = means[:, 1:] < means[:, :-1] * STILL_LEARNING**spans
        # A comparator's fixed steps take little off at first, on a die that learns well later.
        first = self._positive[:, :1]
        is_near_the_start = (means > first / 2) & (means < first / STILL_LEARNING)
        is_learning |= is_near_the_start[:, 1:] & (means.min(axis=1, keepdims=True) < first / 2)
        own = np.cumprod(is_learning, axis=1).sum(axis=1)
        quarters = 0.75 * min(self.changes[0][0], edges[-1]), 0.75 * edges[-1]
        earliest, latest = np.searchsorted(edges[1:], quarters, "right")
        return np.asarray(np.clip(own, earliest, latest))

    @cached_property
    def _left_at(self) -> dict[str, float]:
        """When the dies leave each corner for good. The first holds halfway into its change."""
        steps = {name: max(step, sum(self.changes[0]) / 2) for step, name in self.entries}
        return {name: step for name, step in steps.items() if name != self.entries[-1][1]}

    @property
    def errors_to_choose_by(self) -> Array:
        """Each die's worst error, for a search, which must gain nothing by settling late."""
        quarter = 0.75 * min(self._left_at.values(), default=np.inf)
        latest = np.searchsorted(self.edges[1:], quarter, "right")
        firsts = np.minimum(self._first_settled, latest)
        return np.asarray(self._judged(self.trained.errors, -np.inf, firsts).max(axis=1))

    def _judged(self, curves: Array, otherwise: float, firsts: Steps | None = None) -> Array:
        firsts = self._first_settled if firsts is None else firsts
        counts = np.arange(len(self.edges) - 1) >= firsts[:, None]
        return np.where(counts, self._means(curves), otherwise)

    @cached_property
    def while_learning(self) -> Array:
        """Each die's worst mean error over a stretch after it has settled, and worst accuracy."""
        errors = self._judged(self.trained.errors, -np.inf).max(axis=1)
        return np.array([errors, self._judged(self.trained.accuracies, np.inf).min(axis=1)])

    @cached_property
    def worst_stretch(self) -> tuple[int, int] | None:
        """The first and the last step of the stretch that is the worst of most surviving dies."""
        worst = self._judged(self.trained.errors, -np.inf)[self.trained.survived].argmax(axis=1)
        if not len(worst):
            return None
        index = np.bincount(worst).argmax()
        return int(self.edges[index]), int(self.edges[index + 1])

    def doubts(self) -> Iterator[Finding]:
        yield from super().doubts()
        if (end := self.edges[-1]) < (last := self.changes[-1][1]):
            message = f"{CONDITIONS} change until step {last:,}, but the run ends at {end:,}"
            yield doubt("conditions-not-reached", "run.steps", f"{message}. Raise run.steps")
        start = np.quantile(self.edges[self._first_settled], 0.9)
        for name, step in self._left_at.items():
            if step <= start:
                message = (
                    f"the dies leave corner {brief(name)} before they have first settled, so it "
                    "is not judged. Let them learn for longer before the conditions change"
                )
                yield doubt("corner-passed-by", CONDITIONS, message)


def course_of(study: Study, trained: Trained) -> Course:
    """What a run's curves show. It is a `Following` if the conditions change."""
    route, is_signed = route_of(study), study.source.loss.is_signed
    if not (route and route.changes and trained.checkpoints[-1]):
        drifts = any(each.task.teacher_drift for each in study.learning_at)
        return Course(trained, is_signed, None, drifts)
    entries = list(zip(route.steps, route.names, strict=True))
    return Following(trained, is_signed, None, True, entries=entries, changes=route.changes)
