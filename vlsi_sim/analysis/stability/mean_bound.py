"""The bound on the mean error of a linear chip, from independent populations of each die."""

import itertools
import math
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import partial
from typing import TypeVar

import numpy as np

from vlsi_sim.analysis.pilot import nominal_eta
from vlsi_sim.analysis.stability import sharing
from vlsi_sim.analysis.stability.bound import TAIL, Bound
from vlsi_sim.analysis.stability.interval import interval
from vlsi_sim.analysis.stability.population import Growth, Population
from vlsi_sim.analysis.stability.settling import ROUNDS, Pace, Settled, probe, search, settle
from vlsi_sim.analysis.stability.sharing import FEWEST_MEMBERS, POPULATIONS, SUSPECTS, Plan
from vlsi_sim.analysis.stability.structure import directions_alike
from vlsi_sim.analysis.statistics import Array
from vlsi_sim.engine.batch import working_bytes
from vlsi_sim.engine.entry import POLL_SECONDS, compiled_engine
from vlsi_sim.errors import InputError
from vlsi_sim.fabrication.memory import require_memory
from vlsi_sim.progress import Progress
from vlsi_sim.study import Study

ACTIVITY = "Measuring the η bound"
MOST_STRETCH = 32

_Value = TypeVar("_Value")


@dataclass(frozen=True, kw_only=True)
class MeanBound(Bound):
    """The least bound over the dies measured."""

    die_bounds: Array
    """The estimate, the low end and the high end (columns) for each die (rows)."""
    growth: Growth
    """Of the die that has the least bound."""
    courses: Array
    """For that die, each population's estimate (rows) after each round."""


def measure_mean_bound(study: Study, effort: float, threads: int, progress: Progress) -> MeanBound:
    study = _without_constant_terms(study)
    crew = _Crew(study, threads, progress)
    crew.require_room(FEWEST_MEMBERS)
    compiled_engine(progress)
    pace = crew.search(effort)
    dies, glance, look = sharing.share_out(study, effort, pace)
    crew.require_room(look.members)
    suspects = list(range(min(dies, SUSPECTS)))
    plans = [look] * len(suspects) + [glance] * (dies if dies > SUSPECTS else 0)
    crew.planned = POPULATIONS * ROUNDS * sum(map(math.prod, plans))
    found = {}
    if dies > SUSPECTS:
        found = crew.measure(range(dies), pace, glance)
        suspects = sorted(found, key=lambda die: interval(study, found[die]).low)[:SUSPECTS]
    # On fresh random numbers, since a die may have been picked for its bad luck.
    found |= crew.measure(suspects, pace, look)
    progress(ACTIVITY, 1.0)
    return _least(study, list(found.values()), crew.planned * pace.steps)


def _least(study: Study, by_die: list[list[Settled]], steps: int) -> MeanBound:
    bounds = np.array([interval(study, each) for each in by_die])
    # Whichever die was luckiest sets the high end, so the dies share its risk.
    high = min(interval(study, each, TAIL / len(by_die)).high for each in by_die)
    eta_max, limiting = float(bounds[:, 0].min()), by_die[int(bounds[:, 0].argmin())]
    return MeanBound(
        eta_max=math.nan if eta_max == 0 < high else eta_max,
        low=float(bounds[:, 1].min()),
        high=high,
        dies=len(by_die),
        steps=steps,
        die_bounds=bounds,
        growth=Growth.mean_of([each.growth for each in limiting]),
        courses=np.array([each.course for each in limiting]),
    )


def _without_constant_terms(study: Study) -> Study:
    """The same bound, with the fixed point near zero however small σ is."""
    changes = {"task.teacher_weights": None, "task.teacher_std": 0, "task.label_noise": 0}
    return study.replace(changes | {"chip.readout.offset": 0, "learner.eta": nominal_eta(study)})


class _Crew:
    """Runs populations on threads, with progress, and stops them all at an interruption."""

    def __init__(self, study: Study, threads: int, progress: Progress) -> None:
        self._study, self._threads, self._progress = study, min(threads, POPULATIONS), progress
        self._stop = np.zeros(1, np.int64)
        self._numbers = itertools.count(2, 2)
        self._finished: list[int] = []
        self.planned = 0
        """Members times generations, over all populations."""

    def require_room(self, members: int) -> None:
        study = self._study
        moments = 0 if directions_alike(study) else 5 * 8 * study.chip.inputs**2
        need = self._threads * (1.5 * members * working_bytes(study) + moments)
        require_memory(need, f"Measuring the bound of {study.chip.weight_count:,} weights")

    def search(self, effort: float) -> Pace:
        def job() -> Pace:
            study = self._study
            population = Population(study, 0, 0, FEWEST_MEMBERS, self._stop)
            fewest = sharing.fewest_steps(study) // FEWEST_MEMBERS // 8
            longest = sharing.longest_generation(study, effort)
            pace = search(population, 2 * nominal_eta(study), fewest, longest)
            if not population.is_far(pace.eta, pace.steps):
                raise InputError(
                    f"learner.sigma = {study.learner.sigma:.3g}: is too small beside the chip's "
                    "offsets and noises for its bound to be measured in double precision. Raise it"
                )
            return pace

        return self._run([job])[0]

    def measure(self, dies: Sequence[int], pace: Pace, plan: Plan) -> dict[int, list[Settled]]:
        def job(die: int, number: int) -> Settled:
            population = Population(self._study, die, number, plan.members, self._stop)
            after_round = partial(self._finished.append, math.prod(plan))
            settled = settle(population, pace, plan.generations, after_round)
            if directions_alike(self._study) or not 0 < settled.growth.root < math.inf:
                return settled
            stretch = min(plan.members // FEWEST_MEMBERS, MOST_STRETCH)
            few = Population(self._study, die, number + 1, plan.members // stretch, self._stop)
            return settled._replace(probe=probe(few, settled.pace, plan.generations, stretch))

        jobs = [partial(job, die, next(self._numbers)) for die in dies for _ in range(POPULATIONS)]
        found = iter(self._run(jobs))
        return {die: list(itertools.islice(found, POPULATIONS)) for die in dies}

    def _run(self, jobs: Sequence[Callable[[], _Value]]) -> list[_Value]:
        with ThreadPoolExecutor(self._threads) as pool:
            try:
                futures = [pool.submit(job) for job in jobs]
                pending = set(futures)
                while pending:
                    done, pending = wait(pending, POLL_SECONDS, FIRST_EXCEPTION)
                    for future in done:
                        future.result()
                    share = sum(self._finished) / (self.planned + 1) if self.planned else None
                    self._progress(ACTIVITY, share)
            except BaseException:
                self._stop[0] = True
                pool.shutdown(cancel_futures=True)
                raise
        return [future.result() for future in futures]
