"""The bound on the mean error of a linear chip, from independent populations of each die."""

import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TypeVar

import numpy as np

from vlsi_sim.analysis.stability import sharing
from vlsi_sim.analysis.stability.bound import TAIL, Bound
from vlsi_sim.analysis.stability.interval import Measurement
from vlsi_sim.analysis.stability.population import Growth, Population
from vlsi_sim.analysis.stability.settling import (
    ROUNDS,
    GenerationPace,
    delayed,
    evolve_twins,
    probe,
    search,
    settle,
)
from vlsi_sim.analysis.stability.sharing import (
    CLOSELY_MEASURED,
    FEWEST_MEMBERS,
    POPULATIONS,
    Allotment,
)
from vlsi_sim.analysis.stability.structure import directions_alike
from vlsi_sim.engine.entry import compiled_engine
from vlsi_sim.engine.memory import working_bytes
from vlsi_sim.errors import InputError
from vlsi_sim.search.guesses import nominal_eta
from vlsi_sim.study import Study
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.resources import Resources, run_on_threads
from vlsi_sim.support.statistics import Array

ACTIVITY = "Measuring the η bound"
MOST_STRETCH = 32
"""The most by which a probe has fewer members than its measurement, and goes on longer."""

_Value = TypeVar("_Value")


@dataclass(frozen=True, kw_only=True)
class MeanBound(Bound):
    """The least bound over the dies measured."""

    die_bounds: Array
    """The estimate, the low end and the high end (columns) for each die (rows)."""
    growth: Growth
    """The growth of the die that has the least bound."""
    courses: Array
    """For that die, each population's estimate (rows) after each round."""


def measure_mean_bound(study: Study, effort: float, resources: Resources) -> MeanBound:
    study = _without_constant_terms(study)
    runner = _Runner(study, effort, resources)
    runner.require_room(FEWEST_MEMBERS)
    compiled_engine(resources.progress)
    pace = runner.search()
    dies, screening, closely = sharing.share_out(study, effort, pace)
    runner.require_room(closely.members)
    screened = range(dies if dies > CLOSELY_MEASURED else 0)
    work = min(dies, CLOSELY_MEASURED) * math.prod(closely) + len(screened) * math.prod(screening)
    runner.planned = ROUNDS * work
    found = {die: runner.measure(die, pace, screening) for die in screened}
    lows = [each.interval().low for each in found.values()] or [0.0] * dies
    are_all_stable = True
    for rank, die in enumerate(sorted(range(dies), key=lows.__getitem__)):
        # A screening that could not tell must not leave the whole answer open.
        if rank < CLOSELY_MEASURED or (are_all_stable and not lows[die]):
            # On fresh random numbers, since a die may have been picked for its bad luck.
            found[die] = runner.measure(die, pace, closely)
            are_all_stable &= found[die].interval().low > 0
    resources.progress(ACTIVITY, 1.0)
    return _least(list(found.values()), runner.steps)


def _least(by_die: list[Measurement], steps: int) -> MeanBound:
    bounds = np.array([each.interval() for each in by_die])
    # Whichever die was luckiest sets the high end, so the dies share its risk.
    high = min(each.interval(TAIL / len(by_die)).high for each in by_die)
    limiting = by_die[int(bounds[:, 0].argmin())]
    low = float(bounds[:, 1].min())
    return MeanBound(
        eta_max=float(bounds[:, 0].min()) if low else math.nan if high else 0.0,
        low=low,
        high=high,
        dies=len(by_die),
        steps=steps,
        die_bounds=bounds,
        growth=limiting.counted.growth,
        courses=np.array(limiting.courses()),
    )


def _without_constant_terms(study: Study) -> Study:
    """A study with the same bound, whose fixed point is near zero however small σ is."""
    changes = {"task.teacher_weights": None, "task.teacher_std": 0, "task.label_noise": 0}
    changes["task.teacher_drift"] = 0
    return study.replace(changes | {"chip.readout.offset": 0, "learner.eta": nominal_eta(study)})


class _Runner:
    """Runs populations on threads, with progress, and stops them all at an interruption."""

    def __init__(self, study: Study, effort: float, resources: Resources) -> None:
        self._study, self._progress = study, resources.progress
        self._threads = min(resources.most_threads, POPULATIONS)
        self._stop = np.zeros(1, np.int64)
        self._numbers = itertools.count(1)
        self._effort = effort
        self._twins = 1 if directions_alike(study) else 2
        self._finished, self._share = 0, 0.0
        self.planned = 0
        """Members times generations, for one population of each run."""
        self.steps = 0

    def require_room(self, members: int) -> None:
        study = self._study
        moments = 0 if directions_alike(study) else 5 * 8 * study.chip.shapes[0].input_size ** 2
        copies = POPULATIONS * self._twins + self._threads / 2
        need = copies * members * working_bytes(study) + self._threads * moments
        require_memory(need, f"Measuring the bound of {study.chip.shapes.cells:,} weights")

    def search(self) -> GenerationPace:
        def job() -> GenerationPace:
            study = self._study.replace({"learner.delay": 0})
            population = Population(study, 0, 0, FEWEST_MEMBERS, self._stop)
            fewest = sharing.fewest_steps(study) // FEWEST_MEMBERS // 8
            longest = sharing.longest_generation(study, self._effort)
            pace = search(population, 2 * nominal_eta(study), fewest, longest)
            if not population.is_far(pace.eta, pace.steps):
                raise InputError(
                    f"learner.sigma = {study.learner.sigma:.3g}: is too small beside the chip's "
                    "offsets and noises for its bound to be measured in double precision. Raise it"
                )
            delay = self._study.learner.delay
            return delayed(population, pace, delay) if delay else pace

        return self._run([job])[0]

    def measure(self, die: int, pace: GenerationPace, allotment: Allotment) -> Measurement:
        """One die's measurement. Until it settles, a longer one starts from the η reached."""
        found = self._settle(die, pace, allotment)
        for longer in sharing.extensions(self._study, self._effort, pace, allotment):
            if found.is_settled:
                break
            self.planned += ROUNDS * math.prod(longer)
            found = self._settle(die, found.pace, longer)
        if directions_alike(self._study) or not 0 < found.counted.growth.root < math.inf:
            return found
        stretch = min(allotment.members // FEWEST_MEMBERS, MOST_STRETCH)
        few = self._populations(die, allotment.members // stretch, 1)
        jobs = [partial(probe, each, found.pace, allotment.generations, stretch) for (each,) in few]
        return replace(found, probes=tuple(self._run(jobs)))

    def _settle(self, die: int, pace: GenerationPace, allotment: Allotment) -> Measurement:
        populations = self._populations(die, allotment.members, self._twins)

        def run_round(eta: float) -> list[list[Growth]]:
            evolve = partial(
                evolve_twins, pace=pace._replace(eta=eta), generations=allotment.generations
            )
            growths = self._run([partial(evolve, twins) for twins in populations])
            self._finished += math.prod(allotment)
            self.steps += POPULATIONS * self._twins * math.prod(allotment) * pace.steps
            return growths

        rounds = settle(run_round, pace.eta, self._study.learner.delay > 0)
        held = pace._replace(eta=float(rounds.etas[-1]))
        return Measurement(self._study, rounds, held, allotment.generations)

    def _populations(self, die: int, members: int, twins: int) -> list[list[Population]]:
        def job(number: int) -> list[Population]:
            return [Population(self._study, die, number, members, self._stop) for _ in range(twins)]

        return self._run([partial(job, next(self._numbers)) for _ in range(POPULATIONS)])

    def _report(self, _: int) -> None:
        """Report progress, which waits and does not go back when a run is made longer."""
        self._share = max(self._share, min(self._finished / (self.planned + 1), 0.99))
        self._progress(ACTIVITY, self._share if self.planned else None)

    def _run(self, jobs: Sequence[Callable[[], _Value]]) -> list[_Value]:
        return run_on_threads(jobs, self._threads, self._report, partial(self._stop.fill, 1))
