"""Chooses the method and the dies for a study, and remembers what was costly to solve."""

import math
import threading
from collections import OrderedDict
from collections.abc import Hashable
from functools import partial
from typing import NamedTuple

import numpy as np

from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress
from vlsi_sim.theory import limits
from vlsi_sim.theory.accuracy import FAILURES, NeverLearntError, strictly
from vlsi_sim.theory.closed_form import ClosedForm, has_closed_form
from vlsi_sim.theory.coverage import Coverage, Obstacle
from vlsi_sim.theory.die import LinearDie
from vlsi_sim.theory.general import GeneralSolver
from vlsi_sim.theory.theory import Method, Solver, Theory
from vlsi_sim.theory.translation import (
    dies_of,
    has_own_teachers,
    has_white_inputs,
    mismatched,
    needs_teacher,
    start_of,
)

SECONDS = 3.0
"""The nominal cost of the dies that the general solver is given."""
REMEMBERED = 16
ACTIVITY = "Solving the moment recursion"
TOO_SLOW = Obstacle(
    "too-slow",
    (),
    "Exact theory would take longer than this command should, and is left to `predict`",
)
ILL_CONDITIONED = Obstacle(
    "ill-conditioned", (), "The moment recursion is too ill-conditioned to solve"
)
NEVER_LEARNT = Obstacle(
    "ill-conditioned",
    (),
    "The theory does not cover weights outside the inputs' subspace that reach the outputs, by the "
    "chip's errors, but are never trained",
)


class MomentProblem(NamedTuple):
    """The dies to solve, and whether a closed form holds on them."""

    dies: list[LinearDie]
    is_closed: bool
    gain: float
    """The factor by which the readout and the write circuit multiply η."""
    varies: bool


class Solved(NamedTuple):
    """A theory, with the solver and the dies behind it."""

    theory: Theory
    solver: Solver
    problem: MomentProblem


_remembered: OrderedDict[Hashable, Solved | Obstacle] = OrderedDict()
_lock = threading.Lock()


def problem_of(
    study: Study, coverage: Coverage, seconds: float | None = None
) -> MomentProblem | None:
    """The dies to solve, or None if the chip is too large. Nothing large is allocated then."""
    layer, varying = study.chip.shapes[0], mismatched(coverage)
    drawn = sum(math.prod(study.place(name).shape) for name in varying)
    is_long = max(layer.fan_in, layer.neurons) > limits.MOST_LINES
    needs_arrays = needs_teacher(coverage) or "synapse.output_offset" in coverage.variations
    if drawn > limits.MOST_DRAWN_NUMBERS or (
        is_long and (needs_arrays or not has_white_inputs(study))
    ):
        return None
    (first,) = dies_of(study, coverage, 1)
    # One die may look ideal by chance, with its leak clipped to 0.
    is_closed = has_closed_form(first) and not needs_teacher(coverage)
    if is_closed:
        count = min(limits.MOST_CLOSED_FORM_DIES, limits.MOST_DRAWN_NUMBERS // max(drawn, 1))
    elif math.isfinite(cost := limits.cost(first)) and (
        not coverage.rails or math.isfinite(limits.affine_cost(first))
    ):
        count = max(int((seconds or SECONDS) / cost), 1)
    else:
        return None
    if not varying and not has_own_teachers(study, coverage):
        return MomentProblem([first], is_closed, coverage.loop_gain, False)
    dies = list(dies_of(study, coverage, min(count, study.run.dies)))
    return MomentProblem(dies, is_closed, coverage.loop_gain, True)


def solved(
    study: Study,
    coverage: Coverage,
    progress: Progress,
    seconds: float | None = None,
    longest: float = math.inf,
) -> Solved | Obstacle:
    """The solution of the covered part of a study, or why not. `longest` limits one die's cost."""
    is_single = not mismatched(coverage) and not needs_teacher(coverage)
    problem = problem_of(study, coverage, seconds) if is_single else None
    if problem is not None and problem.is_closed:
        return solved_problem(study, coverage, problem, progress, longest)
    learner = study.learner.model_copy(update={"eta": None})
    run = study.run.model_copy(update={"steps": None})
    key = (
        study.chip,
        learner,
        study.task,
        run,
        *coverage.variations,
        *coverage.left_out,
        seconds,
        longest,
    )
    with _lock:
        found = _remembered.get(key)
    if found is None:
        problem = problem or problem_of(study, coverage, seconds)
        found = solved_problem(study, coverage, problem, progress, longest)
    with _lock:
        _remembered[key] = found
        _remembered.move_to_end(key)
        if len(_remembered) > REMEMBERED:
            _remembered.popitem(last=False)
    # The fastest η takes every die's rate, so it is sought here only if the study has no other.
    if isinstance(found, Solved) and study.learner.eta is None:
        return ILL_CONDITIONED if math.isnan(found.theory.eta_fastest) else found
    return found


def solved_problem(
    study: Study,
    coverage: Coverage,
    problem: MomentProblem | None,
    progress: Progress,
    longest: float,
) -> Solved | Obstacle:
    if problem is None:
        size = f"{study.chip.outputs}×{study.chip.inputs}"
        message = f"At {size} this chip is too large for the general solver"
        return Obstacle("too-large", ("chip.outputs", "chip.inputs"), message)
    if not problem.is_closed and limits.cost(problem.dies[0]) > longest:
        return TOO_SLOW
    try:
        with strictly():
            solver = _solver(problem, progress)
    except NeverLearntError:
        return NEVER_LEARNT
    except FAILURES:
        return ILL_CONDITIONED
    method: Method = "closed form" if problem.is_closed else "moment recursion"
    dies, start = np.arange(len(problem.dies)), partial(start_of, study, coverage)
    theory = Theory(method, None, dies, problem.varies, solver, start, problem.gain)
    return Solved(theory, solver, problem)


def _solver(problem: MomentProblem, progress: Progress) -> Solver:
    if problem.is_closed:
        return ClosedForm(problem.dies)
    try:
        return GeneralSolver(problem.dies, partial(progress, ACTIVITY))
    finally:
        progress(ACTIVITY, 1.0)
