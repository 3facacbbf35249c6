"""Gives each way its studies, and tunes them on the workers."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from vlsi_sim.analysis.comparing.ways import (
    AS_GIVEN,
    Way,
    for_programming,
    on_other_dies,
    programmed,
)
from vlsi_sim.checks.concerns import corner_findings
from vlsi_sim.errors import InputError
from vlsi_sim.findings import Findings, refuse
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.training import train
from vlsi_sim.search.trials import NO_LEARNING, UNRECORDED
from vlsi_sim.search.tuning import search
from vlsi_sim.study import Study
from vlsi_sim.support.jobs import all_results
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array

TUNING = "Tuning each way"
COUNTED_STEPS = 100
WATCHED_DIES = 8


class Tuned(NamedTuple):
    """What tuning chose. `eta` is None if nothing that it tried learns."""

    eta: float | None = None
    sigma: float | None = None
    weights: list[Array] | None = None
    """For a way that copies: what each die is to be given."""

    def put_into(self, study: Study) -> Study:
        """The study at these values. Where training can only do harm, it takes no steps."""
        if self.eta is None:
            return study.replace({"run.steps": 0})
        sigma = {} if self.sigma is None else {"learner.sigma": self.sigma}
        return study.replace({"learner.eta": self.eta} | sigma)


@dataclass(frozen=True)
class Entry:
    """A way, ready to run."""

    way: Way
    trained: tuple[Study, ...]
    """What is tuned: the study at each corner, or any one chip that the weights come from."""
    judged: Plan
    findings: Findings


def entry_of(way: Way, plan: Plan, passes: int, resources: Resources) -> Entry:
    """The studies of a way. Refuses one that this chip or task does not allow."""

    def with_passes(study: Study) -> Study:
        return _with_passes(_trained(way, study.replace(UNRECORDED)), passes, resources)

    if way.is_copied:
        if plan.study.task.teacher_drift:
            raise InputError("task.teacher_drift: moves the target, which no copy can follow")
        if _world_moves(plan.study, passes, resources):
            raise InputError("task.plant: moves its world on, which no copy can follow")
        if plan.study.run.conditions:  # Weights that never change meet each corner as they are.
            plan = Plan.at_corners(plan.study.replace({"run.conditions": ()}))
        source = with_passes(plan.study)
        trained = [] if way.name == AS_GIVEN else [source]
        judged = plan.changed(partial(for_programming, source))
        if any(each.chip.shapes != plan.study.chip.shapes for each in plan.studies.values()):
            raise InputError("sweep.corners: change the chip's size, so no one network fits them")
    else:
        is_given = plan.study.run.initial_weights is not None
        judged = (plan.changed(programmed) if is_given else plan).changed(with_passes)
        trained = list(judged.studies.values())
    findings = corner_findings(judged)
    refuse(findings, "obstacle")
    return Entry(way, tuple(trained), judged, findings)


def _world_moves(study: Study, rounds: int, resources: Resources) -> bool:
    """Whether a plant acts, or moves in `observe`, which only a run shows."""
    if (plant := study.task.plant) is None or plant.has("act"):
        return plant is not None
    changes = {"run.steps": rounds, "run.dies": min(study.run.dies, WATCHED_DIES)}
    # A world is watched where frozen weights are judged.
    watched = {"spec": {"error": 1.0, "weights": "frozen"}, "learner.eta": NO_LEARNING}
    idle = study.alone().replace(UNRECORDED | changes | watched)
    return bool(train(idle, np.array([0, rounds]), resources.quiet()).world_moves.any())


def _trained(way: Way, study: Study) -> Study:
    """The study that a way trains. If the stated step is too short, it takes the time it needs."""
    try:
        return way.trained(study)
    except InputError:
        if study.chip.cost.step_time is None or study.chip.cost.read_time is None:
            raise
    return way.trained(study.replace({"chip.cost.step_time": None}))


def passes_per_step(study: Study, resources: Resources) -> float:
    """The passes that a step takes. For a user's rule they are counted in a short run."""
    if study.learner.is_compiled:
        return study.learner.passes
    changes = {"run.steps": COUNTED_STEPS, "run.dies": 1, "learner.eta": NO_LEARNING}
    return simulation_of(Plan(study.replace(changes)), resources.quiet()).study.learner.passes or 1


def _with_passes(study: Study, passes: int, resources: Resources) -> Study:
    each = passes_per_step(study, resources)
    if passes < each:
        raise InputError(f"passes = {passes}: is fewer than the {each:g} of one step")
    return study.replace({"run.steps": math.floor(passes / each + 1e-9)})


def tune_entries(entries: Sequence[Entry], resources: Resources) -> Iterator[tuple[Entry, Tuned]]:
    """Each entry with what tuning chose for it, which does not depend on the workers."""
    jobs = dict.fromkeys((each, entry.way.is_copied) for entry in entries for each in entry.trained)
    assert resources.workers is not None
    slots = resources.workers.slots
    # Users' code need not be safe on several threads, so it runs alone.
    calls = [
        (partial(_tuned, study, is_copied), slots if study.users_code else slots // len(jobs) or 1)
        for study, is_copied in jobs
    ]
    found = dict(zip(jobs, all_results(calls, TUNING, resources), strict=True))
    for entry in entries:
        options = (found[each, entry.way.is_copied] for each in entry.trained)
        # One chip meets all corners, so they share the least η that any would choose.
        yield entry, min(options, key=lambda each: each.eta or math.inf, default=Tuned())


def _tuned(study: Study, is_copied: bool, resources: Resources) -> Tuned:
    best = search(on_other_dies(study), False, resources).confirmed
    tuned = Tuned()
    if best is not None:
        tuned = Tuned(best.eta, best.study.learner.sigma if study.learner.perturbs else None)
    if not is_copied:
        return tuned
    study = tuned.put_into(study)
    trained = train(study, np.unique([0, study.run.steps or 0]), resources)
    survived = trained.survived[:, None, None]
    return tuned._replace(weights=[np.where(survived, each, 0.0) for each in trained.weights])
