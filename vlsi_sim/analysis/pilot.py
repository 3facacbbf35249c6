"""Chooses η and the steps by trial runs on a few dies, for chips that have no exact theory."""

import math
from collections.abc import Callable

import numpy as np

from vlsi_sim.analysis.checkpoints import (
    FEWEST_INTERVALS,
    MOST_INTERVALS,
    checkpoints,
    last_quarter,
)
from vlsi_sim.analysis.trend import trend
from vlsi_sim.analysis.work import affordable_steps, round_up
from vlsi_sim.engine import Trained, batch, train
from vlsi_sim.engine.entry import compiled_engine
from vlsi_sim.progress import Progress
from vlsi_sim.study import Study
from vlsi_sim.theory import Theory

DIES = 4
TRIAL_WORK = 4e8
SETTLING_WORK = 1e10
"""Bounds the run that follows, where the error goes on falling; see `work.step_cost`."""
HORIZON = 40
"""A trial's length, in time constants of an ideal linear chip of the same size."""
FEWEST_STEPS = 2000
LEARNED = 0.1
"""An η that leaves less than this share of the initial error is good enough."""
RUNG = 10**0.5
MOST_RUNGS = 20
GAIN = 0.98
"""A rung must bring the error below this share of the best so far to count as better."""


def require_room(study: Study, threads: int | None) -> None:
    """Refuse a study that could not be run before spending any time on planning it."""
    batch.require_room(study, MOST_INTERVALS, batch.thread_count(threads))


def nominal_eta(study: Study) -> float:
    """About the fastest η of an ideal linear chip with as many sites and the same inputs."""
    chip, learner, dataset = study.chip, study.learner, study.task.dataset(study.chip)
    if dataset is not None:
        power = float(np.mean(dataset.train.x**2)) or 1.0
    elif study.task.input_covariance is not None:
        power = float(np.mean(np.diag(study.task.input_covariance)))
    else:
        power = float(np.mean(np.square(study.task.input_std)))
    noise_gain = 1 if not learner.perturbs else 3 if _is_serial(study) else _sites(study) + 2
    return 1 / (noise_gain * (power * (chip.inputs + 2) + chip.bias))


def horizon(study: Study) -> int:
    """Steps in which such a chip would have settled."""
    sites = _sites(study)
    slowdown = (3 if study.learner.perturbs else 1) * sites if _is_serial(study) else 1
    if study.learner.perturbs and not _is_serial(study):
        slowdown = sites + 2
    return round_up(max(HORIZON * (study.chip.inputs + 2) * slowdown, FEWEST_STEPS))


def choose_eta(
    study: Study, theory: Theory, threads: int | None, progress: Progress
) -> tuple[float, str]:
    """The reference's fastest η if that learns, and otherwise the best on a ladder from there."""
    dies = min(study.run.dies, DIES)
    steps = min(study.run.steps or horizon(study), affordable_steps(study, TRIAL_WORK, DIES))
    has_reference = theory.eta_fastest > 0
    start = theory.eta_fastest if has_reference else nominal_eta(study)
    shares: dict[int, float] = {}

    def error_left(rung: int) -> float:
        if rung not in shares:
            progress("Choosing η by trial runs", None)
            trial = study.replace({"learner.eta": start * RUNG**rung, "run.dies": dies})
            shares[rung] = _share_left(_trial(trial, steps, threads))
        return shares[rung]

    compiled_engine(progress)
    if has_reference and error_left(0) < LEARNED:
        rung, source = 0, "the fastest for the reference chip, which learned in a trial run"
    else:
        rung = min((_climb(error_left, direction) for direction in (-1, 1)), key=error_left)
        source = f"the best of {len(shares)} values tried for {steps:,} steps on {dies} dies"
    progress("Choosing η by trial runs", 1.0)
    return start * RUNG**rung, source


def choose_steps(study: Study, threads: int | None, progress: Progress) -> tuple[int, str]:
    """Double a trial run until its error is level."""
    steps, trial = horizon(study), study.replace({"run.dies": min(study.run.dies, DIES)})
    most = max(affordable_steps(study, SETTLING_WORK, max(study.run.dies, 2 * DIES)), steps)
    source = "the default limit, since the error may go on falling"
    compiled_engine(progress)
    while 2 * steps <= most:
        progress("Choosing the steps by trial runs", None)
        trained = _trial(trial, steps, threads)
        # Twice as long as the trial, since more dies show a fainter trend.
        steps *= 2
        if not trained.survived.all() or trend(trained.checkpoints, trained.errors) == "level":
            source = "twice as many as a trial run took to level off"
            break
    progress("Choosing the steps by trial runs", 1.0)
    return steps, source


def _trial(study: Study, steps: int, threads: int | None) -> Trained:
    return train(study, checkpoints(steps, FEWEST_INTERVALS), threads)


def _share_left(trained: Trained) -> float:
    if not trained.survived.all():
        return math.inf
    final = trained.errors[:, last_quarter(trained.checkpoints)].mean()
    return float(final / max(trained.errors[:, 0].mean(), 1e-300))


def _climb(error_left: Callable[[int], float], direction: int) -> int:
    """Walk the ladder one way. Down, it crosses whatever fails; up, whatever does nothing."""
    best = 0
    for rung in range(direction, direction * MOST_RUNGS, direction):
        error, least = error_left(rung), error_left(best)
        if error < GAIN * least:
            best = rung
            continue
        is_idle = abs(error - 1) < 1 - GAIN
        is_failing = error > GAIN or abs(rung - best) < 2
        if not (is_idle if direction > 0 else is_failing and not is_idle):
            break
    return best


def _is_serial(study: Study) -> bool:
    return study.learner.schedule == "serial"


def _sites(study: Study) -> int:
    chip = study.chip
    return sum(chip.widths[1:]) if study.learner.site == "neuron" else chip.weight_count
