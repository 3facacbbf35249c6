"""What is kept of each point. A figure that cannot be vouched for goes under another name."""

import math
import sys
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.analysis.evaluation.evaluation import evaluation_of
from vlsi_sim.analysis.evaluation.prediction import Prediction, prediction_of
from vlsi_sim.analysis.signoff.yield_count import DieYield
from vlsi_sim.analysis.sweeping.recorded import Recorded, recorded_by_dies, recorded_by_theory
from vlsi_sim.findings import Finding
from vlsi_sim.runs.plan import GIVEN, Plan
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.planning import CUT_SHORT, filled
from vlsi_sim.study import Study
from vlsi_sim.study.costs import chip_area, gate_area
from vlsi_sim.support.resources import Resources

Record = list[Any]
"""One point's figures, in the order of `variables`. None is undefined.

What `run.record` asks for follows them, as one table, if there is any.
"""


class Variable(NamedTuple):
    kind: type
    meaning: str
    unit: str = ""


_ALWAYS = {
    "eta": Variable(float, "the learning rate used"),
    "eta_source": Variable(object, "how eta was chosen"),
    "within_spec": Variable(float, "1 if the point meets the spec, and 0 if it misses"),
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
    "time": Variable(float, "time to reach the spec, or of the whole run", "s"),
    "energy": Variable(float, "energy to reach the spec, or of the whole run", "J"),
    "area": Variable(float, "area of the synapse arrays", "µm²"),
}
_PREDICTED = {"residual": Variable(float, "residual by exact theory")}
_MEASURED = {
    "residual": Variable(float, "measured residual; infinite if any die diverged"),
    "residual_sem": Variable(float, "its standard error"),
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
    "steps_source": Variable(object, "how the steps were chosen"),
    "cut_short": Variable(bool, "whether settling would take more steps than a run may have"),
}
_YIELD = {
    "yield": Variable(float, "the share of the dies that meet the spec"),
    "yield_low": Variable(float, "the lower end of its 95% interval"),
    "yield_high": Variable(float, "the upper end"),
    "frozen_yield": Variable(float, "the share whose final weights meet it"),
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
    predicted = prediction_of(Plan(study), resources.progress, briefly=False)
    figures = _predicted(predicted) | {"recorded": recorded_by_theory(predicted)}
    figures |= {"residual": figures.get("predicted_residual"), "area": chip_area(study)}
    if study.chip.cost.model_fields_set:
        figures |= {"time": predicted.cost.time, "energy": predicted.cost.energy}
    if study.spec.has_limits:
        figures["within_spec"] = predicted.meets_spec
    return figures


def _by_both(study: Study, resources: Resources) -> dict[str, Any]:
    plan = filled(Plan(study), resources)
    both = evaluation_of(plan, resources, judges_frozen=study.spec.limits_dies)
    measured, predicted = both.measured, both.predicted
    figures = _measured(measured) | _predicted(predicted) | {"within_spec": both.meets_spec}
    figures["cut_short"] = any(each.code == CUT_SHORT for each in plan.findings)
    if study.spec.has_limits:
        counted = DieYield(study=measured.study, measured=measured)
        shares = (counted.fraction, counted.low, counted.high, counted.frozen_fraction)
        figures |= dict(zip(_YIELD, shares, strict=True))
    return figures


def _predicted(predicted: Prediction) -> dict[str, Any]:
    figures = _pick(predicted, "eta", "eta_source", "exact", "method", "reason", "dies_solved")
    residual, eta_max = predicted.residual, predicted.eta_max
    if not predicted.exact:
        return figures | {"reference_residual": residual, "reference_eta_max": eta_max}
    figures |= {"predicted_residual": residual, "predicted_alpha": predicted.alpha}
    return figures | {"eta_max": eta_max} | _pick(predicted, "eta_fastest", "stable")


def _measured(measured: Simulation) -> dict[str, Any]:
    figures = _pick(measured, "status", "settled", "dies", "diverged", "initial_error")
    figures |= _pick(measured, "steps", "steps_source") | {"recorded": recorded_by_dies(measured)}
    figures |= _pick(measured.cost, "time", "energy", "area")
    if measured.diverged:
        # Not NaN, which xarray's means and maxima would pass over in silence.
        figures["residual"] = math.inf
        survivors = _pick(measured, "residual", "accuracy")
        return figures | {f"survivors_{name}": value for name, value in survivors.items()}
    return figures | _pick(measured, "residual", "residual_sem", "accuracy", "accuracy_sem")


def _pick(source: object, *names: str) -> dict[str, Any]:
    return {name: getattr(source, name) for name in names}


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

    def findings(self, corners: int) -> Iterator[Finding]:
        if count := np.count_nonzero(self.columns.get("cut_short", False)):
            advice = "Give run.steps to run longer, or lower run.dies"
            message = f"{count:,} of the points were cut short before settling. {advice}"
            yield Finding(CUT_SHORT, "run.steps", message)
        etas = self.columns["eta"].reshape(max(corners, 1), -1)
        if (self.columns["eta_source"] != GIVEN).any() and (np.ptp(etas, axis=0) > 0).any():
            yield Finding(
                "eta-by-corner",
                "learner.eta",
                "η was chosen for each corner apart, but one chip has one η at all of them. "
                "Give learner.eta, or use `yield`, which chooses one",
            )
