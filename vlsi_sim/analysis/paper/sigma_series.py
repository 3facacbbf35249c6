"""Runs of one rule at several σ, each at its fastest η, as the d and g cases both need."""

from dataclasses import dataclass

import numpy as np

from vlsi_sim.analysis.evaluation.evaluation import Evaluation
from vlsi_sim.analysis.paper.conclusions import Panel, PlotSeries, points
from vlsi_sim.analysis.paper.planner import PERTURBING, Planner, Plans, Runs
from vlsi_sim.analysis.paper.rows import MeasuredValue, decay_row, residual_row
from vlsi_sim.analysis.prediction import prediction_of
from vlsi_sim.runs.plan import Plan
from vlsi_sim.study import Study

MULTIPLES = {"{}/4": 0.25, "{}/2": 0.5, "{}": 1.0, "2{}": 2.0, "4{}": 4.0}
MIDDLE = 2
CURVE_POINTS = 33


def plans_around(planner: Planner, study: Study, sigma: float, symbol: str) -> Plans:
    return {
        label: planner.plan(study.replace({"learner.sigma": multiple * sigma}))
        for label, multiple in _labelled(study.learner.rule, symbol).items()
    }


@dataclass(frozen=True)
class SigmaSeries:
    """One rule's runs, in order of rising σ."""

    runs: list[Evaluation]
    residuals: list[MeasuredValue]
    speeds: list[MeasuredValue]

    @property
    def sigmas(self) -> list[float]:
        return [run.study.learner.sigma for run in self.runs]


def series_of(runs: Runs, symbol: str) -> dict[str, SigmaSeries]:
    """The series of runs over σ, for each rule."""
    found = {}
    for rule in PERTURBING:
        own = {label: runs[label] for label in _labelled(rule, symbol)}
        found[rule] = SigmaSeries(
            list(own.values()),
            [residual_row(label, run) for label, run in own.items()],
            [decay_row(label, run) for label, run in own.items()],
        )
    return found


def rows_of(series: dict[str, SigmaSeries]) -> list[MeasuredValue]:
    return [row for each in series.values() for row in (*each.residuals, *each.speeds)]


def panels_of(series: dict[str, SigmaSeries]) -> list[Panel]:
    residuals, speeds = [], []
    for rule, each in series.items():
        residuals.append(points(rule, each.sigmas, each.residuals))
        speeds.append(points(rule, each.sigmas, each.speeds))
        if each.runs[0].predicted.exact:
            sigmas, residual, speed = _exact_curves(each)
            residuals.append(PlotSeries("exact", rule, sigmas, residual))
            speeds.append(PlotSeries("exact", rule, sigmas, speed))
    return [
        Panel("Residual at the fastest η", residuals, "σ", "residual", log_x=True),
        Panel("Speed at the fastest η", speeds, "σ", "speed, 1 − α", log_x=True),
    ]


def _exact_curves(series: SigmaSeries) -> np.ndarray:
    """Theory's curves over σ.

    Only closed forms are quick enough to fill in the σ between the runs.
    """
    predictions = [run.predicted for run in series.runs]
    if predictions[0].method == "closed form":
        study = predictions[0].study
        predictions = [
            prediction_of(Plan(study.replace({"learner.sigma": sigma, "learner.eta": None})))
            for sigma in np.geomspace(series.sigmas[0], series.sigmas[-1], CURVE_POINTS)
        ]
    return np.transpose([(p.study.learner.sigma, p.residual, p.rate) for p in predictions])


def _labelled(rule: str, symbol: str) -> dict[str, float]:
    return {f"{rule}, σ = {form.format(symbol)}": factor for form, factor in MULTIPLES.items()}
