"""The d case: an error in the readout gives σ an optimum, and leaves the speed alone."""

import math
from itertools import pairwise

import numpy as np

from vlsi_sim.analysis.paper.conclusions import Claim, Conclusions, agreement, claim
from vlsi_sim.analysis.paper.planner import PERTURBING, Experiment, Planner, Plans, Runs
from vlsi_sim.analysis.paper.rows import MeasuredValue, paired_ratio, ratio
from vlsi_sim.analysis.paper.sigma_series import (
    MIDDLE,
    SigmaSeries,
    panels_of,
    plans_around,
    rows_of,
    series_of,
)
from vlsi_sim.analysis.prediction import prediction_of
from vlsi_sim.runs.plan import Plan
from vlsi_sim.theory import best_sigma

BEST = "σ*"


def plans(planner: Planner) -> Plans:
    found: Plans = {}
    for rule in PERTURBING:
        study = planner.study(rule)
        best = best_sigma(study, planner.progress)
        if best.sigma is None:
            raise planner.refusal(
                f"runs around the best σ by theory, and finds none. {best.reason}"
            )
        found |= plans_around(planner, study, best.sigma, BEST)
    return found


def conclusions(runs: Runs) -> Conclusions:
    series = series_of(runs, BEST)
    fitted = {rule: _fitted_optimum(rule, each) for rule, each in series.items() if _fits(each)}
    table = [*fitted.values(), *rows_of(series)]
    claims = [agreement(table), _has_optimum(series), _keeps_speed(series)]
    return Conclusions(claims, table, panels_of(series))


def _has_optimum(series: dict[str, SigmaSeries]) -> Claim:
    judgements, evidence = [], []
    for rule, each in series.items():
        rows = each.residuals
        for outward in (rows[MIDDLE::-1], rows[MIDDLE:]):
            judgements += [ratio("", far, near).above(1) for near, far in pairwise(outward)]
        half, twice = (ratio("", rows[MIDDLE + side], rows[MIDDLE]) for side in (-1, 1))
        evidence.append(
            f"{rule}: {rows[MIDDLE]} at σ* = {each.sigmas[MIDDLE]:.5g}, times {half} at σ*/2 and "
            f"times {twice} at 2σ*"
        )
    statement = "The residual is least at the σ* that theory gives, and rises on either side."
    return claim(statement, judgements, evidence)


def _keeps_speed(series: dict[str, SigmaSeries]) -> Claim:
    judgements = []
    for each in series.values():
        for run, speed in zip(each.runs, each.speeds, strict=True):
            without = prediction_of(Plan(run.study.replace({"chip.readout.offset": 0.0})))
            judgements.append(speed.near(without.rate if without.exact else math.nan))
    evidence = f"{judgements.count(True)} of {len(judgements)} speeds match the chip without d"
    return claim("The offset does not change the speed.", judgements, [evidence])


def _fits(series: SigmaSeries) -> bool:
    """Whether the residual has the form a·σ² + b + c/σ², as it does while σ leaves η alone."""
    etas = [run.measured.eta for run in series.runs]
    is_measured = all(row.measured > 0 and row.margin > 0 for row in series.residuals)
    return is_measured and math.isclose(min(etas), max(etas), rel_tol=1e-6)


def _fitted_optimum(rule: str, series: SigmaSeries) -> MeasuredValue:
    """(c/a)^¼ from the simulated residuals alone. A fit to each die gives the standard error."""
    best = series.sigmas[MIDDLE]
    residuals = np.array([run.measured.die_residuals for run in series.runs])
    scale = residuals.mean(axis=1, keepdims=True)
    terms = (np.array(series.sigmas)[:, None] / best) ** [2, 0, -2]
    rising, _, falling = np.linalg.lstsq(terms / scale, residuals / scale)[0]
    power = paired_ratio("", falling, rising)
    fourth = power.measured if power.measured > 0 else math.nan
    sigma = best * fourth**0.25
    return power.derived(f"{rule}: best σ", sigma, sigma / (4 * fourth)).beside(best)


OFFSET = Experiment(
    name="offset",
    section="Sections 3.4 and 4.2",
    summary="With an error d in the readout, the residual is least at one σ",
    plans=plans,
    conclusions=conclusions,
    defaults={"chip.readout.offset.noise": 1e-3, "run.dies": 20},
    fixes=("learner.sigma",),
)
