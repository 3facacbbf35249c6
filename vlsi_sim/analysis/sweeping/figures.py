"""What is kept of each point. A figure that cannot be vouched for goes under another name."""

import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.analysis.evaluation.evaluation import evaluation_of
from vlsi_sim.analysis.prediction import Prediction, prediction_of
from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.analysis.sweeping.decisions import grounds_of, passed_everywhere, passing_dies
from vlsi_sim.analysis.sweeping.recorded import Recorded, recorded_by_dies, recorded_by_theory
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.findings import Finding
from vlsi_sim.runs.cost import cost_of
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult, picked
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.planning import CUT_SHORT, filled
from vlsi_sim.study import Study
from vlsi_sim.study.costs import chip_area, gate_area
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import mean_of
from vlsi_sim.verdicts.rules import on_the_dies

Record = list[Any]
"""One point's figures, in the order of `variables`. None is undefined.

One table follows them if it has anything: what `run.record` asks for, and a verdict's grounds.
"""


class Variable(NamedTuple):
    kind: type
    meaning: str
    unit: str = ""


_ALWAYS = {
    "eta": Variable(float, "the learning rate used"),
    "eta_source": Variable(object, "how eta was chosen"),
    "outcome": Variable(
        object, "the point's decision: pass, fail or undecided; empty without a spec"
    ),
    "within_spec": Variable(float, "1 for a pass, 0 for none, and NaN where nothing can judge"),
    "exact": Variable(bool, "whether exact theory covers the point"),
    "method": Variable(object, "the theory's method"),
    "reason": Variable(object, "why the theory is not exact"),
    "dies_solved": Variable(int, "the dies that the theory's figures are for"),
    "predicted_residual": Variable(float, "residual by exact theory"),
    "predicted_alpha": Variable(float, "decay factor per step by exact theory"),
    "eta_max": Variable(float, "bound on eta by exact theory"),
    "eta_fastest": Variable(float, "fastest eta by exact theory"),
    "stable": Variable(float, "1 if exact theory finds eta below its bound, and 0 if not"),
    "reference_residual": Variable(float, "residual of a reference chip, NOT of this one"),
    "reference_eta_max": Variable(float, "bound on eta of a reference chip, NOT of this one"),
    "time": Variable(float, "time of the whole run; by theory alone, to reach the spec", "s"),
    "energy": Variable(float, "energy of the whole run; by theory alone, to reach the spec", "J"),
    "area": Variable(float, "area of the synapse arrays", "µm²"),
}
_PREDICTED = {"residual": Variable(float, "residual by exact theory")}
_MEASURED = {
    "residual": Variable(float, "measured residual; infinite if any die diverged"),
    "residual_sem": Variable(float, "its standard error"),
    "worst_error": Variable(float, "error of the worst stretch, where run.conditions change"),
    "worst_error_sem": Variable(float, "its standard error"),
    "accuracy": Variable(float, "measured accuracy, where no die diverged"),
    "accuracy_sem": Variable(float, "its standard error"),
    "status": Variable(object, "how the run ended"),
    "settled": Variable(bool, "whether no die diverged and the error levelled off"),
    "dies": Variable(int, "the dies trained"),
    "diverged": Variable(int, "the dies that diverged"),
    "survivors_residual": Variable(float, "residual of the survivors, where some dies diverged"),
    "survivors_accuracy": Variable(float, "accuracy of the survivors, where some dies diverged"),
    "initial_error": Variable(float, "measured error before the first step"),
    "steps": Variable(int, "the steps run"),
    "passes": Variable(int, "the passes through its arrays that each die made in training"),
    "steps_source": Variable(object, "how the steps were chosen"),
    "cut_short": Variable(bool, "whether settling would take more steps than a run may have"),
}
_YIELD = {
    "passed": Variable(float, "how many dies meet the spec"),
    "yield": Variable(float, "the share of the dies that meet the spec"),
    "yield_low": Variable(float, "the lower end of its 95% interval"),
    "yield_high": Variable(float, "the upper end"),
    "frozen_yield": Variable(float, "the share whose final weights meet it"),
    "every_corner_yield": Variable(float, "the share that meet it at all of this design's corners"),
}
_GATES = {"gate_area": Variable(float, "2·W·L over all pairs and mirrors", "µm²")}
_VARIABLES = {True: _PREDICTED | _ALWAYS | _GATES, False: _MEASURED | _ALWAYS | _YIELD | _GATES}


def variables(theory_only: bool) -> dict[str, Variable]:
    return _VARIABLES[theory_only]


def record_of(study: Study, theory_only: bool, resources: Resources) -> Record:
    figures = _by_theory(study, resources) if theory_only else _by_both(study, resources)
    recorded, figures["gate_area"] = figures.pop("recorded"), gate_area(study)
    return [figures.get(name) for name in variables(theory_only)] + [recorded] * bool(recorded)


def _by_theory(study: Study, resources: Resources) -> dict[str, Any]:
    predicted = prediction_of(_plan(study), resources.progress, briefly=False)
    recorded = recorded_by_theory(predicted) | grounds_of(predicted)
    figures = _predicted(predicted) | _verdict(predicted) | {"recorded": recorded}
    figures |= {"residual": figures.get("predicted_residual"), "area": chip_area(study)}
    if study.chip.cost.model_fields_set:
        figures |= {"time": predicted.cost.time, "energy": predicted.cost.energy}
    return figures


def _by_both(study: Study, resources: Resources) -> dict[str, Any]:
    plan = filled(_plan(study), resources)
    both = evaluation_of(plan, resources)
    both = held_to_bounds(both, resources, both.count)
    figures = _measured(both.measured) | _predicted(both.predicted) | _verdict(both)
    figures["cut_short"] = any(each.code == CUT_SHORT for each in plan.findings)
    if study.spec.has_limits:
        count = both.count
        share, frozen = count.passed / count.dies, count.passed_if("frozen") / count.dies
        counted = count.passed, share, *count.interval, frozen, share
        figures |= dict(zip(_YIELD, counted, strict=True))
        figures["recorded"] |= grounds_of(both) | passing_dies(count)
    return figures


def _plan(study: Study) -> Plan:
    """The checks have warned already, and are run again only for what bears on a verdict."""
    return Plan(study, findings=findings_of(study) if study.spec.has_limits else ())


def _verdict(result: StudyResult) -> dict[str, Any]:
    return {"outcome": result.decision, "within_spec": result.meets_spec}


def _predicted(predicted: Prediction) -> dict[str, Any]:
    figures = picked(predicted, "eta", "eta_source", "exact", "method", "reason", "dies_solved")
    if (simpler := predicted.reference_chip) is not None:
        figures |= {"reference_residual": simpler.residual, "reference_eta_max": simpler.eta_max}
    if not predicted.exact:
        return figures
    figures |= {"predicted_residual": predicted.residual, "predicted_alpha": predicted.alpha}
    return figures | picked(predicted, "eta_max", "eta_fastest", "stable")


def _measured(measured: Simulation) -> dict[str, Any]:
    figures = picked(measured, "status", "settled", "dies", "diverged", "initial_error")
    figures |= picked(measured, "steps", "passes", "steps_source")
    figures["recorded"] = recorded_by_dies(measured)
    figures |= picked(cost_of(measured.study, measured.steps, False), "time", "energy", "area")
    if measured.diverged:
        # Not NaN, which xarray's means and maxima would pass over in silence.
        figures["residual"] = math.inf
        survivors = picked(measured, "residual", "accuracy")
        return figures | {f"survivors_{name}": value for name, value in survivors.items()}
    if measured.worst_error is not None:
        worst = mean_of(measured.while_learning[0])
        figures |= {"worst_error": worst.value, "worst_error_sem": worst.sem}
    return figures | picked(measured, "residual", "residual_sem", "accuracy", "accuracy_sem")


class Records:
    """The records of all points, as one flat array for each variable."""

    def __init__(self, size: int, theory_only: bool) -> None:
        self.columns: dict[str, NDArray[Any]] = {
            name: np.zeros(size, variable.kind) for name, variable in variables(theory_only).items()
        }
        self._blanks = ["" if each.dtype == object else math.nan for each in self.columns.values()]
        self.recorded: dict[int, Recorded] = {}
        self._is_done = np.zeros(size, bool)

    def add(self, index: int, record: Record) -> None:
        if len(record) > len(self.columns):
            *record, self.recorded[index] = record
        for column, blank, value in zip(self.columns.values(), self._blanks, record, strict=True):
            value = blank if value is None else value
            column[index] = sys.intern(value) if isinstance(value, str) else value
        self._is_done[index] = True

    def missing(self) -> NDArray[np.intp]:
        return np.flatnonzero(~self._is_done)

    def join_corners(self, designs: int) -> None:
        """A die must pass at every corner, so a design can fail though none of its points does."""
        for first in range(designs if designs < len(self._is_done) else 0):
            points = range(first, len(self._is_done), designs)
            recorded = [self.recorded.get(index, {}) for index in points]
            if not all("passing" in each for each in recorded):
                continue
            dies = set(self.columns["dies"][points])
            if len(dies) > 1:  # Other dies at each corner.
                self.columns["every_corner_yield"][points] = math.nan
                continue
            passed, total = passed_everywhere(recorded), int(dies.pop())
            self.columns["every_corner_yield"][points] = passed / total
            # A corner that fails alone already fails the design, and shows where.
            if "fail" not in self.columns["outcome"][points]:
                for missed in on_the_dies(passed, total):
                    self._fail(points, missed._replace(code="corners-apart", path="sweep.corners"))

    def _fail(self, points: range, ground: Finding) -> None:
        self.columns["outcome"][points], self.columns["within_spec"][points] = "fail", 0
        joint = ground._replace(message=f"over all corners {ground.message}")
        for index in points:
            self.recorded[index].setdefault("grounds", []).append(list(joint))

    def findings(self) -> Iterator[Finding]:
        if count := np.count_nonzero(self.columns.get("cut_short", False)):
            advice = "Give run.steps to run longer, or lower run.dies"
            message = f"{count:,} of the points were cut short before settling. {advice}"
            yield Finding(CUT_SHORT, "run.steps", message)
