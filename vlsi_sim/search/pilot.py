"""Chooses η and the steps by trial runs on a few dies, for chips that have no exact theory."""

import math
from contextlib import suppress
from typing import NamedTuple

from vlsi_sim.runs.checkpoints import FEWEST_INTERVALS, MOST_INTERVALS, checkpoints, window
from vlsi_sim.runs.curves.course import Course
from vlsi_sim.runs.shares import share_out
from vlsi_sim.runs.training import train
from vlsi_sim.runs.work import affordable_steps
from vlsi_sim.search.guesses import learning_steps, nominal_eta
from vlsi_sim.search.nested import NestedSearch
from vlsi_sim.search.trials import (
    DECADE,
    VISIBLE,
    OutOfTrialsError,
    Trials,
    for_choosing,
    index_of,
    value_at,
)
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.theory import Theory

DIES = 4
CHECKED_DIES, CHECKED_TRIALS = 256, 16
"""The chosen η is checked on so many dies, for the length of so many trials, as work allows."""
MOST_TRIALS = 30
MOST_HALVINGS = 5
TRIAL_WORK = 4e8
RUN_WORK = 1e10
"""Bounds the run that follows, where the error goes on falling; see `work.step_cost`."""
LARGE_CHIP_ALLOWANCE = 4
"""The factor by which a chip may pass that bound if it needs to in order to learn at all."""
LEARNED = 0.1
"""An η that leaves less than this share of the initial error is good enough."""
LATE_SHARE = 0.2
MARGIN = DECADE // 4
"""The best η of a short trial on a few dies is near a cliff, over which a real run may fall."""
REFERENCE = "for the reference chip"
CHOOSING_ETA, CHOOSING_STEPS = "Choosing η by trial runs", "Choosing the steps by trial runs"


class Choice(NamedTuple):
    """An η or a number of steps that a study left out, with the words for where it came from."""

    value: float
    source: str


def safe_eta(theory: Theory, whose: str = "by theory") -> Choice:
    is_fastest = theory.eta_safe == theory.eta_fastest
    return Choice(theory.eta_safe, f"{'the fastest' if is_fastest else 'half the bound'} {whose}")


def require_room(study: Study, resources: Resources) -> None:
    """Refuse a study that could not be run before spending any time on planning it."""
    share_out(study, MOST_INTERVALS, resources.most_threads)


def prepare(study: Study, resources: Resources) -> None:
    """Refuse bad input, and then compile where the user can see it."""
    from vlsi_sim.engine.entry import compiled_engine

    require_room(study, resources)
    compiled_engine(resources.progress)


def choose_eta(study: Study, theory: Theory, resources: Resources) -> Choice:
    """The reference's safe η if that learns well, and otherwise one just under the best."""
    prepare(study, resources)
    start = theory.eta_safe if theory.eta_fastest > 0 else nominal_eta(study)
    trial = _shortened(study).replace({"learner.eta": start, "run.dies": DIES})
    trials = Trials(trial, MOST_TRIALS, resources.reporting(CHOOSING_ETA, lambda _: None))
    try:
        if theory.eta_fastest > 0 and _learns_well(trials):
            eta = Choice(
                start, f"{safe_eta(theory, REFERENCE).source}, which learned in a trial run"
            )
        else:
            eta = _search(trials, start)
        return lowered_to_survive(study, eta, resources)
    finally:
        resources.progress(CHOOSING_ETA, 1.0)


def _trial_steps(study: Study) -> int:
    return min(study.run.steps or learning_steps(study), affordable_steps(study, TRIAL_WORK, DIES))


def _shortened(study: Study) -> Study:
    """A short trial would hurry past an annealed η's peak, or never reach it, so it stays there."""
    steps, whole = _trial_steps(study), study.run.steps or learning_steps(study)
    trial, anneal = study.replace({"run.steps": steps}), study.learner.anneal
    if steps == whole or anneal.eta == 1:
        return trial
    return trial.replace({"learner.anneal.eta": [[0, anneal.largest("eta", whole)]]})


def lowered_to_survive(study: Study, eta: Choice, resources: Resources) -> Choice:
    """An η that was chosen on a few dies, halved until the others survive it too."""
    steps = study.run.steps or CHECKED_TRIALS * _trial_steps(study)
    halvings = _halvings_to_survive(study, eta.value, steps, resources)
    lowered = f", divided by {2**halvings} since other dies diverged" if halvings else ""
    return Choice(eta.value / 2**halvings, eta.source + lowered)


def _halvings_to_survive(study: Study, eta: float, steps: int, resources: Resources) -> int:
    """With a one-pass baseline, a die that starts far off can fail where the first few do not."""
    dies = min(study.run.dies, CHECKED_DIES)
    if dies <= DIES:
        return 0
    early = checkpoints(min(steps, affordable_steps(study, TRIAL_WORK, dies)), 1)
    for halvings in range(MOST_HALVINGS + 1):
        trial = for_choosing(study).replace({"learner.eta": eta / 2**halvings, "run.dies": dies})
        if train(trial, early, resources.quiet()).survived.all():
            return halvings
    return 0  # Whatever makes them diverge, it is not η.


def _learns_well(trials: Trials) -> bool:
    outcome = trials(None, None)
    return math.isfinite(outcome.score) and outcome.score < math.log(LEARNED * outcome.curve[0])


def _search(trials: Trials, start: float) -> Choice:
    with suppress(OutOfTrialsError):
        NestedSearch(trials).enter(index_of(start), None)
    outcomes = {eta: each for (eta, _), each in trials.outcomes.items() if eta is not None}
    tried = f"{len(outcomes)} tried for {trials.study.run.steps:,} steps on {DIES} dies"
    best = min(outcomes, key=lambda eta: outcomes[eta].score)
    if trials.learns(outcomes[best]):
        return Choice(value_at(best - MARGIN), f"about half the best of {tried}")
    acting = [
        eta
        for eta, each in outcomes.items()
        if math.isfinite(each.score) and not trials.is_idle(each)
    ]
    if acting:
        return Choice(value_at(min(acting)), f"the least with any effect of {tried}; none learned")
    return Choice(start, f"a guess from the chip's size, since none learned of {tried}")


def most_steps(study: Study) -> int:
    """The longest run that `choose_steps` gives."""
    most = affordable_steps(study, RUN_WORK, max(study.run.dies, 4 * DIES))
    return max(most, min(learning_steps(study), LARGE_CHIP_ALLOWANCE * most))


def choose_steps(study: Study, resources: Resources) -> Choice:
    """Double a trial run until its error is level."""
    prepare(study, resources)
    trial = for_choosing(study).replace({"run.dies": min(study.run.dies, DIES)})
    steps, most = learning_steps(study), most_steps(study)
    try:
        while 2 * steps <= most:
            resources.progress(CHOOSING_STEPS, None)
            trained = train(trial, checkpoints(steps, FEWEST_INTERVALS), resources.quiet())
            if not trained.survived.all():
                return Choice(steps, "enough for a trial run to diverge")
            # Twice as long as the trial, since more dies show a fainter trend.
            steps *= 2
            if _is_level(Course(trained, study.source.loss.is_signed)):
                return Choice(steps, "twice as many as a trial run took to level off")
        return Choice(most, "the default limit for this chip and these dies")
    finally:
        resources.progress(CHOOSING_STEPS, 1.0)


def _is_level(course: Course) -> bool:
    """A few noisy dies can hide a slow fall, which still shows as a large share of all progress."""
    steps, curve = course.trained.checkpoints, course.positive_curves.mean(axis=0)
    middle, late = (curve[window(steps, start, start + 0.25)].mean() for start in (0.25, 0.75))
    late_fall = middle - late
    is_under_way = late_fall > max(VISIBLE * middle, LATE_SHARE * (curve[0] - late))
    return not is_under_way and course.trend == "level"
