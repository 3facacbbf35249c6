"""Judges one tuned way on the dies that all ways share."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np

from vlsi_sim.analysis.comparing.result import WayResult, ranks_by_accuracy
from vlsi_sim.analysis.comparing.running import Entry, Tuned, passes_per_step
from vlsi_sim.analysis.signoff.judging import judge
from vlsi_sim.fabrication.given import LoadedDies
from vlsi_sim.findings import CornerName
from vlsi_sim.runs.cost import cost_of
from vlsi_sim.runs.programming import work_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_excess
from vlsi_sim.study.programming import assumed_settings, program_of
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array, mean_of
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.dies import State, states_of

NOTHING_LEARNS = "No η that was tried lowers the error, so the weights stay as they start."


@dataclass(frozen=True)
class Judged:
    """A way's dies at each corner, and their count."""

    entry: Entry
    tuned: Tuned
    study: Study
    runs: dict[CornerName, Simulation]
    count: Count

    @classmethod
    def of(cls, entry: Entry, tuned: Tuned, resources: Resources) -> Self:
        plan, dies = entry.judged, None
        if tuned.weights is None:
            plan = plan.changed(tuned.put_into)
        else:
            dies = LoadedDies(range(plan.study.run.dies), tuned.weights)
        return cls(entry, tuned, plan.study, *judge(plan, resources, dies))

    @cached_property
    def worst(self) -> tuple[CornerName, State]:
        """The corner and the weights that decide the yield, or else those of the worst mean."""
        corners = self.count.corners
        if self.study.spec.limits_dies:
            return self.count.corner, self.count.state

        def badness(case: tuple[CornerName, State]) -> tuple[int, float]:
            run, (error, accuracy) = self.runs[case[0]], corners[case[0]].means(case[1])
            by_accuracy = ranks_by_accuracy(self.study, run.accuracy is not None)
            return run.diverged, -accuracy if by_accuracy else error

        cases = ((name, state) for name, each in corners.items() for state in states_of(each.study))
        return max(cases, key=badness)

    @cached_property
    def figures(self) -> Array:
        """Each die's error and, in a second row, its accuracy, in the worst case."""
        corner, state = self.worst
        results = self.count.corners[corner]
        return np.where(results.survived, results.judged(state), np.nan)

    @property
    def initial_error(self) -> float:
        return float(np.nan_to_num(abs(self.runs[self.worst[0]].initial_error)))

    @property
    def assumed(self) -> dict[str, Any]:
        """The settings of programming that were assumed. A single round reads none of them."""
        program = program_of(self.study)
        return assumed_settings(self.study) if program and program.rounds > 1 else {}

    def tuned_study(self) -> Study | None:
        """The study that repeats this way.

        A copy's has the first die's weights, which suit the others only if they share its task.
        """
        study, weights = self.study, self.tuned.weights
        if weights is None:
            return study
        teacher = study.source.teacher
        if study.run.initial_weights is None or (teacher and not teacher.is_shared):
            return None
        return study.replace({"run.initial_weights": [each[0] for each in weights]})

    def result(self, resources: Resources) -> WayResult:
        corner, count, tuned, entry = self.worst[0], self.count, self.tuned, self.entry
        run, is_specified = self.runs[corner], self.study.is_specified
        error, accuracy = (mean_of(each[np.isfinite(each)]) for each in self.figures)
        low, high = count.interval if is_specified else (None, None)
        passes, cost = run.passes, cost_of(run.study, run.steps, False, work_of(run.trained))
        excesses = (cost_excess(each.study).items() for each in count.corners.values())
        over = tuple(dict.fromkeys(name for each in excesses for name, x in each if x > 0))
        notes = [entry.way.note, NOTHING_LEARNS if entry.trained and not tuned.eta else ""]
        notes += [f"Its {name} is over the limit, which fails every die." for name in over]
        if entry.way.is_copied and tuned.eta:
            (source,) = entry.trained
            passes = round((source.run.steps or 0) * passes_per_step(source, resources))
        return WayResult(
            name=entry.way.name,
            note=" ".join(filter(None, notes)),
            error=error.value,
            error_sem=error.sem,
            accuracy=None if run.accuracy is None else accuracy.value,
            accuracy_sem=None if run.accuracy is None else accuracy.sem,
            fraction=count.passed / count.dies if is_specified else None,
            fraction_low=low,
            fraction_high=high,
            diverged=int(np.sum(~count.corners[corner].survived)),
            passes=passes,
            time=cost.time,
            energy=cost.energy,
            eta=tuned.eta,
            sigma=tuned.sigma,
            outside=run.programming.outside if run.programming else None,
            corner=corner,
            over=over,
        )
