"""One die's bound and its confidence interval, from independent populations."""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import stdtrit

from vlsi_sim.analysis.stability.bound import TAIL
from vlsi_sim.analysis.stability.population import Growth
from vlsi_sim.analysis.stability.settling import Probe, Settled
from vlsi_sim.analysis.stability.structure import circuits_alike, directions_alike
from vlsi_sim.analysis.statistics import allowance, mean_of
from vlsi_sim.study import Study

SUSTAINED = 3.0
"""Growth by more than e to this power is no passing swell of a stable chip."""


class Interval(NamedTuple):
    eta_max: float
    low: float
    high: float


def interval(study: Study, found: list[Settled], tail: float = TAIL) -> Interval:
    """`tail` is the risk at each end."""
    estimate = _jackknife([each.growth for each in found], tail)
    probes = [each.probe for each in found if each.probe is not None]
    if directions_alike(study) or math.isinf(estimate.eta_max):
        return estimate
    if len(probes) == len(found) and _is_growing(probes):
        leads_away = _jackknife([probe.growth for probe in probes], tail).high == 0
        is_sustained = min(probe.gain for probe in probes) > SUSTAINED
        return Interval(0.0, 0.0, 0.0 if leads_away and is_sustained else estimate.high)
    return estimate._replace(low=estimate.low / (1 + _hidden_share(study, found)))


def _hidden_share(study: Study, found: list[Settled]) -> float:
    """By how much a less stable direction could lower the bound and not have taken over yet."""
    span, rivals = float(np.mean([each.span for each in found])), study.chip.weight_count
    if circuits_alike(study):
        # Only the inputs differ, so the least stable direction is also the fastest.
        span, rivals = span * found[0].pace.concentration, rivals // study.chip.outputs
    return math.log(rivals) / span if span > 0 else math.inf


def _jackknife(growths: list[Growth], tail: float) -> Interval:
    """Student's interval for the root of the mean growth, which is a ratio of means."""
    root, count = Growth.mean_of(growths).root, len(growths)
    without = [Growth.mean_of(growths[:k] + growths[k + 1 :]).root for k in range(count)]
    if math.inf in without:
        return Interval(root, min(without), math.inf)
    margin = float(stdtrit(count - 1, 1 - tail) * np.std(without)) * math.sqrt(count - 1)
    return Interval(*(max(eta, 0.0) for eta in (root, root - margin, root + margin)))


def _is_growing(probes: list[Probe]) -> bool:
    gains = np.array([probe.gain for probe in probes])
    gain = mean_of(gains)
    return bool(gains.min() > SUSTAINED or gain.value > allowance(len(gains)) * gain.sem > 1e-9)
