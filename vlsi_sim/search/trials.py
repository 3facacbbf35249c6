"""Trains the same few dies, on the same random numbers, at one η and σ after another."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vlsi_sim.devices.schema.values import SMALLEST
from vlsi_sim.runs.checkpoints import MOST_INTERVALS, Steps
from vlsi_sim.runs.curves.heights import CostScale
from vlsi_sim.runs.curves.trend import ROUNDING_LEVEL
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.work import step_cost
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array, mean_of

DECADE = 32
"""Grid points in a decade, so that neighbours differ by 7.5%."""
LEGAL = range(-29 * DECADE, 29 * DECADE + 1)
"""The indices whose values a study accepts."""
CLEARLY_WORSE = 0.7
"""Twice the error. Anything less may be a ripple with a lower valley behind it."""


def clamp(index: int, limits: range) -> int:
    return min(max(index, limits[0]), limits[-1])


NO_LEARNING = SMALLEST
"""An η that changes nothing, but leaves leak and write noise to act."""
VISIBLE = 0.01
"""The least relative change of the error that counts as an effect of training."""
ALIKE = 0.02
"""Errors within this share of each other are equally good, however well they are measured."""
UNRECORDED: dict[str, object] = {"run.record": ()}
"""Nobody sees a trial's records, and the angle can take far longer than the run."""
VALIDATION = 0.25
"""The share of the training set that choices are measured on."""
FEWEST_ROUNDS = 8
_TINY = 1e-300


@dataclass(frozen=True)
class Trial:
    """One run of the search. `residual` is infinite if any die diverged."""

    eta: float
    sigma: float | None
    dies: int
    residual: float


@dataclass(frozen=True)
class TrialResult:
    """What the search needs of a run. Errors at rounding level are raised to that level."""

    score: float
    curve: Array
    die_residuals: Array

    @property
    def worst(self) -> float:
        """The error of the worst die."""
        return math.inf if math.isinf(self.score) else float(self.die_residuals.max())

    def is_as_good_as(self, best: "TrialResult") -> bool:
        """Within two standard errors of the paired difference, unless that is very wide."""
        if math.isinf(self.score):
            return False
        noise = np.nan_to_num(mean_of(np.log(self.die_residuals / best.die_residuals)).sem)
        excess = math.log(self.die_residuals.mean() / best.die_residuals.mean())
        return bool(excess <= min(ALIKE + 2 * noise, CLEARLY_WORSE))


class _Curves(NamedTuple):
    """What is kept of a run, to score it by."""

    step: Steps
    error: Array
    die_residuals: Array
    initial_error: float
    diverged: int
    scale: CostScale | None
    """Around its own end, for a plant's cost."""

    @classmethod
    def of(cls, run: Simulation) -> "_Curves":
        is_signed = run.study.source.loss.is_signed
        scale = CostScale.around(run.step, run.trained.errors) if is_signed else None
        errors = run.course.errors_to_choose_by
        return cls(run.step, run.error, errors, run.initial_error, run.diverged, scale)


class OutOfTrialsError(Exception):
    """The search has used all the runs that it may."""


def value_at(index: int) -> float:
    """The value of a grid point, to three digits, so that what is printed is what was run."""
    return float(f"{10 ** (clamp(index, LEGAL) / DECADE):.3g}")


def index_of(value: float, stride: int = DECADE // 2) -> int:
    return round(math.log10(value) * DECADE / stride) * stride


def for_choosing(study: Study) -> Study:
    """The study that every choice is made on. It never sees the test set, which is to judge it."""
    task = study.task
    if task.has_test_set and not task.validation_fraction:
        return study.replace(UNRECORDED | {"task.validation_fraction": VALIDATION})
    return study.replace(UNRECORDED)


def on_dies(study: Study, work: float, fewest: int, most: int) -> Study:
    """With the dies that a trial of this `work` affords. Too few would choose by their luck."""
    assert study.run.steps is not None
    dies = int(work / step_cost(study) / study.run.steps)
    return study.replace({"run.dies": max(min(dies, most), fewest)})


def _measured_briefly(study: Study) -> Study:
    """A plant's round takes as long as a step, so measuring could be nearly all of a search."""
    if study.task.plant is None:
        return study
    rounds = max((study.run.steps or 0) * study.learner.batch // MOST_INTERVALS, FEWEST_ROUNDS)
    return study.replace({"task.test_patterns": min(rounds, study.task.test_patterns), "spec": {}})


class Trials:
    """Runs by index of η and of σ. An index of None leaves the study's own value."""

    def __init__(self, study: Study, most: int, resources: Resources) -> None:
        self.study, self.most = _measured_briefly(for_choosing(study)), most
        self._runs: dict[tuple[int | None, int | None], _Curves] = {}
        self.outcomes: dict[tuple[int | None, int | None], TrialResult] = {}
        self.log: list[Trial] = []
        self._resources = resources.keeping_dies()

    def __call__(self, eta: int | None, sigma: int | None) -> TrialResult:
        if (eta, sigma) not in self.outcomes:
            if len(self.log) >= self.most:
                raise OutOfTrialsError
            run = self._run(at_indices(self.study, eta, sigma))
            learner = run.study.learner
            self._runs[eta, sigma] = curves = _Curves.of(run)
            residual = math.inf if run.diverged else mean_of(curves.die_residuals).value
            self.outcomes[eta, sigma] = _outcome(self._runs[eta, sigma], self._scale)
            self.log.append(
                Trial(run.eta, learner.sigma if learner.perturbs else None, run.dies, residual)
            )
        return self.outcomes[eta, sigma]

    @cached_property
    def _untrained(self) -> _Curves:
        return _Curves.of(self._run(self.study.replace({"learner.eta": NO_LEARNING})))

    @property
    def untrained(self) -> TrialResult:
        return _outcome(self._untrained, self._scale)

    @cached_property
    def _scale(self) -> CostScale | None:
        """For a plant's cost. At first it tells apart how much each run gains."""
        return self._untrained.scale if self.study.source.loss.is_signed else None

    def centre_on_the_best(self) -> None:
        """Score a plant's costs anew, so as to tell apart the runs that gain nearly as much."""
        if self._scale and math.isfinite(self.outcomes[self.best].score):
            self._scale = self._runs[self.best].scale
            self.outcomes = {key: _outcome(run, self._scale) for key, run in self._runs.items()}

    @property
    def best(self) -> tuple[int | None, int | None]:
        return min(self.outcomes, key=lambda indices: self.outcomes[indices].score)

    def learns(self, outcome: TrialResult) -> bool:
        return outcome.score < self.untrained.score - VISIBLE

    def is_idle(self, outcome: TrialResult) -> bool:
        """Whether the whole curve is that of the untrained dies."""
        return bool(np.allclose(outcome.curve, self.untrained.curve, rtol=VISIBLE, atol=0))

    def _run(self, study: Study) -> Simulation:
        return simulation_of(Plan(study), self._resources)


def at_indices(study: Study, eta: int | None, sigma: int | None) -> Study:
    indices = {"learner.eta": eta, "learner.sigma": sigma}
    return study.replace({path: value_at(i) for path, i in indices.items() if i is not None})


def _outcome(run: _Curves, scale: CostScale | None) -> TrialResult:
    if run.diverged:
        return TrialResult(math.inf, np.full_like(run.error, np.inf), run.die_residuals)
    if scale is not None:
        score = math.log(scale(run.die_residuals.mean()))
        return TrialResult(score, scale(run.error), scale(run.die_residuals))
    floor = max(ROUNDING_LEVEL * run.initial_error, _TINY)
    curve, residuals = np.maximum(run.error, floor), np.maximum(run.die_residuals, floor)
    score = math.log(residuals.mean())
    if run.die_residuals.mean() <= floor:
        # Among the runs that leave no error, the one that gets there first is the best.
        arrival = run.step[curve > floor].max(initial=0)
        score += math.log((arrival + 1) / run.step[-1])
    return TrialResult(score, curve, residuals)
