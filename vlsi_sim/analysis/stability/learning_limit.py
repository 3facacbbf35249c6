"""For a chip with no bound on its mean error: the η at which one die in ten stops learning."""

import itertools
import math
import operator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy.special import bdtr

from vlsi_sim.analysis.stability.bound import TAIL, Bound
from vlsi_sim.fabrication import Wafer
from vlsi_sim.runs.curves.heights import heights
from vlsi_sim.runs.training import train
from vlsi_sim.runs.work import affordable_steps
from vlsi_sim.search.guesses import horizon, nominal_eta
from vlsi_sim.search.trials import for_choosing
from vlsi_sim.study import Study
from vlsi_sim.support.log_search import GRID, bracket_boundary, bracket_minimum, narrow_boundary
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array

FAILING = 0.1
UNLEARNED = 0.8
"""A die that ends above this share of its error at the start has stopped learning."""
DIES = 48
"""The fewest that are trained. Under 36 could all learn by luck where one in ten fails."""
FIRST_DIES = 4
RUN_WORK = 2e9
"""For all dies at one η, unless the steps are given; see `work.step_cost`."""
LONGER = (1, 4, 16)
"""The factors by which runs that were cut short are made longer, until one learns."""
DELAYS = 1000
"""A run spans so many delays, for the ringing to grow plainly just above the bound."""
OCTAVE = 32
"""Grid points in a doubling of η."""
OCTAVES_DOWN, OCTAVES_UP = 24, 16
MEASUREMENTS = 4
"""How often the error is measured at the start, and again in the last quarter."""
ACTIVITY = "Training at one η after another"


@dataclass(frozen=True, kw_only=True)
class LearningLimit(Bound):
    """The η at which one die in ten stops learning, with what each η that was tried gave."""

    learners: int
    """The dies that learn at a low η. Only these are counted."""
    etas: Array
    failed: Array
    """The share of the learners that failed at each η."""
    diverged: Array


class _Runs:
    """Training runs of the same dies, on the same random numbers, at each η that is asked for."""

    def __init__(self, study: Study, dies: int, steps: int, resources: Resources):
        self._study = study.replace({"run.dies": dies, "run.steps": steps, "run.hold": 0})
        self._constant_errors = _constant_errors(self._study)
        self._resources = resources.reporting(ACTIVITY, lambda _: None)
        self._start = nominal_eta(study)
        shares = [0] * MEASUREMENTS + [1 / 16, 1 / 4, 1 / 2, *np.linspace(0.75, 1, MEASUREMENTS)]
        self._checkpoints = np.ceil(steps * np.array(shares)).astype(np.int64)
        self.steps = steps
        self.learned: dict[int, NDArray[np.bool_]] = {}
        self.survived: dict[int, NDArray[np.bool_]] = {}

    def eta(self, index: float) -> float:
        return float(self._start * 2 ** (index / OCTAVE))

    def learns(self, index: int) -> NDArray[np.bool_]:
        """Whether each die ends well below its initial error and that of a constant output."""
        if index not in self.learned:
            study = self._study.replace({"learner.eta": self.eta(index)})
            trained = train(study, self._checkpoints, self._resources)
            errors = heights(trained)
            first = errors[:, :MEASUREMENTS].mean(axis=1)
            last = errors[:, -MEASUREMENTS:].mean(axis=1)
            self.learned[index] = last < UNLEARNED * np.minimum(first, self._constant_errors)
            self.survived[index] = trained.survived
        return self.learned[index]


def measure_learning_limit(study: Study, effort: float, resources: Resources) -> LearningLimit:
    study, dies = for_choosing(study), max(round(DIES * effort), DIES)
    for steps in _lengths(study, effort):
        start = _any_that_learns(_Runs(study, FIRST_DIES, steps, resources))
        if start is not None:
            limit = _limit(_Runs(study, dies, steps, resources), start)
            break
    else:
        # A run that had to be cut short shows nothing by failing to learn.
        is_whole = study.run.steps is not None or steps >= horizon(study)
        limit = _no_limit(0.0 if is_whole else math.nan, steps)
    resources.progress(ACTIVITY, 1.0)
    return limit


def _lengths(study: Study, effort: float) -> list[int]:
    if study.run.steps is not None:
        return [study.run.steps]
    wanted = max(horizon(study), DELAYS * study.learner.delay)
    steps = min(wanted, affordable_steps(study, min(effort, 1) * RUN_WORK, DIES))
    return [steps * factor for factor in LONGER]


def _constant_errors(study: Study) -> list[float]:
    """The error of the best constant output, for each die or for all.

    On a data set, saturated outputs can beat the initial error without learning anything.
    """
    source = study.source
    if source.test is None:
        return [math.inf]
    loss, shares = source.loss, np.array(study.task.output_weights or 1.0)
    targets = [source.test.y]
    if pool := source.pool:
        targets = [pool.y[each.test] for each in Wafer(study, range(study.run.dies)).splits]
    scales = np.sqrt(shares) if loss.is_quadratic else shares
    return [
        loss.of_best_constant(scales * study.task.judged_targets(each)) or math.inf
        for each in targets
    ]


def _any_that_learns(few: _Runs) -> int | None:
    for octave in sorted(range(-OCTAVES_DOWN, OCTAVES_UP), key=abs):
        if few.learns(octave * OCTAVE).mean() >= 0.5:
            return octave * OCTAVE
    return None


def _safest(runs: _Runs, index: int) -> int:
    """The index near this one at which most dies learn."""

    def failures(each: int) -> int:
        return int((~runs.learns(each)).sum())

    ways = (itertools.count(index + stride, stride) for stride in (-OCTAVE, OCTAVE))
    return min(bracket_minimum(failures, index, ways, operator.ge, goal=0), key=failures)


def _limit(runs: _Runs, start: int) -> LearningLimit:
    base = _safest(runs, start)
    learners = runs.learns(base)
    count = int(learners.sum())

    def failures(index: int) -> int:
        return int((~runs.learns(index)[learners]).sum())

    def crossing(wanted: int) -> tuple[float, float]:
        """The neighbouring indices between which so many dies first fail, going up from `base`."""

        def fails(index: int) -> bool:
            return failures(index) >= wanted

        octaves = range(base, base + OCTAVES_UP * OCTAVE + 1, OCTAVE)
        upward = sorted({*octaves, *(index for index in runs.learned if index > base)})
        good, bad = bracket_boundary(fails, base, upward)
        if bad is None:
            return good, math.inf
        return narrow_boundary(fails, good, bad, GRID, lambda _: 1)

    # So few failures, or so many, would be a rare sight at the limit itself.
    at_most = bdtr(np.arange(count + 1), count, FAILING)
    too_few, too_many = int((at_most <= TAIL).sum()) - 1, int((at_most < 1 - TAIL).sum()) + 1
    high = crossing(too_many)[1] if too_many <= count else math.inf
    middle = sum(crossing(math.floor(FAILING * count) + 1)) / 2
    low = crossing(too_few + 1)[0] if too_few >= 0 else -math.inf
    indices = sorted(index for index in runs.learned if index >= base)
    return LearningLimit(
        eta_max=runs.eta(middle),
        low=runs.eta(low),
        high=runs.eta(high),
        dies=len(learners),
        steps=runs.steps,
        learners=count,
        etas=np.array([runs.eta(index) for index in indices]),
        failed=np.array([failures(index) / count for index in indices]),
        diverged=np.array([1 - runs.survived[index][learners].mean() for index in indices]),
    )


def _no_limit(eta: float, steps: int) -> LearningLimit:
    none = np.empty(0)
    return LearningLimit(
        eta_max=eta,
        low=eta,
        high=eta,
        dies=FIRST_DIES,
        steps=steps,
        learners=0,
        etas=none,
        failed=none,
        diverged=none,
    )
