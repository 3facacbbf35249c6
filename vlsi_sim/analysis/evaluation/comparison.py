"""Sets measured figures against exact theory, and says when the data cannot decide."""

import math
from dataclasses import dataclass, replace

import numpy as np

from vlsi_sim.analysis.prediction import Prediction
from vlsi_sim.runs.checkpoints import last_quarter
from vlsi_sim.runs.curves.decay import decay_rate
from vlsi_sim.runs.curves.trend import ENOUGH_DIES, ROUNDING_LEVEL
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.support.statistics import STANDARD_ERRORS, Array, allowance, mean_of

COARSEST = 0.6
"""A check that would let through a relative miss larger than this shows nothing."""
UNSETTLED = 0.01
"""By theory, the last quarter of a settled run is within this share of the residual."""
WIDE_TAIL = 0.4
"""Errors that scatter by more than this share of their mean have a heavy tail."""
RARE_RUNS = "rare runs carry the mean error here, so samples tend to fall below theory"


@dataclass(frozen=True)
class Check:
    """One `predicted` figure, beside the `measured` one with its standard error `sem`.

    Where it is open whether it `agrees`, that is None and the `note` says why.
    """

    name: str
    predicted: float
    measured: float
    sem: float
    agrees: bool | None
    note: str | None = None

    @property
    def deviation(self) -> float:
        """Measured less predicted, in standard errors."""
        return (self.measured - self.predicted) / self.sem if self.sem > 0 else math.nan

    def undecided(self, note: str) -> "Check":
        return replace(self, agrees=None, note=note)


def check_residual(predicted: Prediction, measured: Simulation) -> Check:
    unjudged = Check("residual", predicted.residual, measured.residual, measured.residual_sem, None)
    if not predicted.stable or measured.diverged:
        return _check_stability(unjudged, predicted, measured)
    floor = ROUNDING_LEVEL * measured.initial_error
    if max(predicted.residual, measured.residual) <= floor:
        return replace(unjudged, agrees=True)
    if is_too_short(predicted, measured):
        final = replace(unjudged, name="final error", predicted=predicted.final_error)
        return final.undecided("the run is too short to reach the residual")
    if predicted.residual <= floor:
        return replace(unjudged, agrees=False)
    check = _paired("residual", predicted.outcome.residual, measured.die_residuals, predicted)
    if predicted.dies_solved < ENOUGH_DIES <= measured.dies:
        # Too few dies were solved to show their own scatter, but all the dies run show it.
        sem = measured.die_noise * float(np.linalg.norm(predicted.outcome.residual))
        check = _judged(replace(check, sem=sem / predicted.dies_solved), allowance(measured.dies))
    return _allowing_for_rare_runs(check, predicted, measured)


def check_untrained(predicted: Prediction, measured: Simulation) -> Check:
    check = _paired("error", predicted.outcome.residual, measured.die_residuals, predicted)
    is_zero = max(check.predicted, check.measured) <= ROUNDING_LEVEL
    return replace(check, agrees=True, note=None) if is_zero else check


def is_too_short(predicted: Prediction, measured: Simulation) -> bool:
    """Whether, by theory, the last quarter of the run is not yet at the residual."""
    allowed = max(UNSETTLED * predicted.residual, ROUNDING_LEVEL * measured.initial_error)
    return not abs(predicted.final_error - predicted.residual) <= allowed


def check_speed(predicted: Prediction, measured: Simulation) -> Check:
    """The decay rate where the curve is one exponential, and otherwise an early point on it."""
    if predicted.theory.single_exponential and predicted.dies_solved == measured.dies:
        rates, residuals = predicted.outcome.rate, predicted.outcome.residual
        if predicted.stable and np.ptp(rates) <= 1e-9 * predicted.rate:
            floors = np.broadcast_to(residuals, measured.dies)
            rate = decay_rate(measured.step, measured.trained.errors, floors, floors)
            check = Check("decay per step", predicted.rate, rate.value, rate.sem, None)
            if rate.sem > 0:
                return _allowing_for_rare_setbacks(
                    _judged(check, STANDARD_ERRORS), predicted, measured
                )
    return _check_early_error(predicted, measured)


def _check_early_error(predicted: Prediction, measured: Simulation) -> Check:
    """The error at the first checkpoint by which it should have changed by a factor of two."""
    curves = predicted.theory.curve(predicted.eta, measured.step[: len(measured.step) // 2 + 1])
    mean = curves.mean(axis=0)
    has_moved = (mean < mean[0] / 2) | (mean > mean[0] * 2)
    index = int(np.argmax(has_moved)) if has_moved.any() else len(mean) - 1
    errors, name = measured.trained.errors[:, index], f"error at step {measured.step[index]:,}"
    check = _paired(name, curves[:, index], errors, predicted)
    if not math.isfinite(check.measured + check.predicted):
        return check.undecided("the error grows too fast to be followed")
    if predicted.dies_solved < ENOUGH_DIES <= measured.dies:
        sem = float(errors.std(ddof=1)) / math.sqrt(predicted.dies_solved)
        check = _judged(replace(check, sem=sem), allowance(measured.dies))
    is_low = check.agrees is False and check.measured < check.predicted
    return check.undecided(RARE_RUNS) if is_low and _is_wide(errors) else check


def _paired(name: str, expected: Array, values: Array, predicted: Prediction) -> Check:
    """A check of each die against its own prediction, so that mismatch does not blur it."""
    values = values[: predicted.dies_solved]
    sem = mean_of(values - expected).sem
    check = Check(name, float(expected.mean()), float(values.mean()), sem, None)
    return _judged(check, allowance(len(values)))


def _judged(check: Check, standard_errors: float) -> Check:
    margin = standard_errors * check.sem + 1e-9 * abs(check.predicted)
    if abs(check.measured - check.predicted) > margin:
        return replace(check, agrees=False, note=None)
    if not margin <= COARSEST * abs(check.predicted):
        return check.undecided("the measurement is too coarse to test theory; more dies would help")
    return replace(check, agrees=True, note=None)


def _allowing_for_rare_runs(check: Check, predicted: Prediction, measured: Simulation) -> Check:
    if check.agrees is not False or check.measured > check.predicted:
        return check
    tails = measured.trained.errors[:, last_quarter(measured.step)]
    is_heavy = _has_heavy_tail(predicted, tails / tails.mean(axis=1)[:, None])
    return check.undecided(RARE_RUNS) if is_heavy else check


def _allowing_for_rare_setbacks(check: Check, predicted: Prediction, measured: Simulation) -> Check:
    """The check left open where a sample may seem fast for lack of rare large steps backward."""
    if check.agrees is not False or check.measured < check.predicted:
        return check
    index = np.searchsorted(measured.step[:-1], predicted.time_constant)
    errors = measured.trained.errors
    is_heavy = _has_heavy_tail(predicted, errors[:, index] / errors[:, 0])
    return check.undecided(RARE_RUNS) if is_heavy else check


def _has_heavy_tail(predicted: Prediction, errors: Array) -> bool:
    """Whether η is near its bound, or over a quarter of it while the errors scatter widely."""
    share = predicted.eta / predicted.eta_max
    return share > 0.8 or (share > 0.25 and _is_wide(errors))


def _is_wide(errors: Array) -> bool:
    return bool(errors.std() > WIDE_TAIL * errors.mean())


def _check_stability(check: Check, predicted: Prediction, measured: Simulation) -> Check:
    from vlsi_sim.engine.divergence import DIVERGENCE_FACTOR

    if predicted.stable is None:
        return check.undecided("the theory could not be solved at this η")
    if not predicted.stable:
        if measured.diverged:
            return replace(check, agrees=True)
        return check.undecided("the mean error is unbounded, but no run diverged in this sample")
    if measured.trained.survived[: predicted.dies_solved].all():
        return check.undecided("the dies that diverged are not among those that theory solved")
    # By Markov's inequality, the chance that any measurement passes the limit is at most this.
    highest = float(predicted.curve(measured.step).max())
    limit = DIVERGENCE_FACTOR * max(measured.initial_error, 1)
    if measured.trained.errors.size * highest / limit > 0.1:
        return check.undecided(
            "the predicted error comes too near the limit that counts as diverged"
        )
    return replace(check, agrees=False)
