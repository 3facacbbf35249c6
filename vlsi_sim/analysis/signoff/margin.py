"""Which dies exact theory puts above their η bound. A run of finite length can hide that."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from vlsi_sim.runs.plan import GIVEN
from vlsi_sim.search.planning import NEAR_THE_BOUND, margin_warnings
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.statistics import Array
from vlsi_sim.theory import Theory, attempt

_AT_THE_BOUND = 1e-12
"""An η that equals its bound is not below it."""
_DEVIATIONS = 3


@dataclass(frozen=True)
class Margin:
    """One η against the bounds of a study's dies. Only exact theory finds a die unstable."""

    eta: float
    dies: int
    theory: Theory | None = None

    @property
    def eta_max(self) -> float:
        return math.nan if self.theory is None else self.theory.eta_max

    @property
    def excess(self) -> Array:
        """log(η / its bound) for each die. Those solved stand in for those that were not."""
        if self.theory is None:
            return np.full(self.dies, -np.inf)
        with np.errstate(divide="ignore"):
            excess = np.log(self.eta / self.theory.eta_max_per_die) + _AT_THE_BOUND
        return np.resize(np.where(np.isnan(excess), -np.inf, excess), self.dies)

    @property
    def unstable(self) -> int:
        return int(np.sum(self.excess > 0))

    @property
    def is_in_doubt(self) -> bool:
        """Whether η is so near the bounds solved, for their spread, that others may lie below."""
        if self.theory is None or not self.theory.varies or len(self.theory.dies) >= self.dies:
            return False
        if not self.eta_max > 0:
            return True
        logs = np.log(self.theory.eta_max_per_die)
        lowest = min(logs.min(), logs.mean() - _DEVIATIONS * logs.std())
        return bool(self.eta > NEAR_THE_BOUND * np.exp(lowest))

    def warnings(self) -> Iterator[str]:
        if self.theory is None:
            return
        if self.unstable:
            yield from margin_warnings(self.theory, self.eta, GIVEN) or [
                "η is above its bound, since some dies have no stable η at all"
            ]
        if self.is_in_doubt:
            yield (
                f"theory solved only the first {len(self.theory.dies):,} of {self.dies:,} dies, "
                "so the number above their η bound is an estimate"
            )


def margin_of(study: Study, progress: Progress = silent) -> Margin:
    """Few dies are solved where η is far below their bounds, and otherwise as many as `predict`'s.

    It spends no time on a reference chip, whose bound would not be this chip's.
    """
    margin = _margin(study, progress, briefly=True)
    if margin.is_in_doubt and (wider := _margin(study, progress, briefly=False)).theory:
        return wider
    return margin


def _margin(study: Study, progress: Progress, briefly: bool) -> Margin:
    found = attempt(study, progress, briefly=briefly) if study.run.trains else None
    theory = found if isinstance(found, Theory) and found.exact else None
    return Margin(study.learner.eta or math.nan, study.run.dies, theory)
