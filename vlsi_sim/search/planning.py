"""Fills in the η and the steps that a study leaves out, and records how."""

import math

from vlsi_sim.runs.checkpoints import checkpoints, last_quarter
from vlsi_sim.runs.plan import GIVEN, NOT_NEEDED, Plan
from vlsi_sim.runs.trend import ROUNDING_LEVEL
from vlsi_sim.runs.work import affordable_steps, round_up
from vlsi_sim.search import pilot
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.theory import Theory, reference, solve
from vlsi_sim.theory.coverage import is_uniform

FASTEST = "the fastest by theory"
SETTLING = "enough to settle, by theory"

MOST_WORK = 5e11
"""Bounds a run whose steps were not given to some minutes; see `work.step_cost`."""
LEFT_AT_HALF = 0.01
"""What may be left of the initial error halfway through the run, as a share of the residual."""
FEWEST_TIME_CONSTANTS = 24
FEWEST_STEPS = 100
NEAR_THE_BOUND = 0.8


def resolve(study: Study, threads: int | None = None, progress: Progress = silent) -> Plan:
    """By theory where that is exact, and otherwise by short trial runs."""
    if study.learner.eta is not None and study.run.steps is not None:
        return Plan(study)
    if not study.run.trains:
        return Plan(study, NOT_NEEDED)
    pilot.require_room(study, threads)
    eta, eta_source = study.learner.eta, GIVEN
    if eta is None:
        eta, eta_source = choose_eta(study, threads, progress)
    study = study.replace({"learner.eta": eta})
    theory = solve(study, progress, briefly=True)
    warnings = margin_warnings(theory, eta, eta_source)
    if study.run.steps is not None:
        return Plan(study, eta_source, GIVEN, warnings)
    if _gives_steps(study, theory, eta):
        steps = settling_steps(theory, eta)
        steps_source = SETTLING if eta < theory.eta_max else "as many as the fastest η would need"
    else:
        steps, steps_source = pilot.choose_steps(study, threads, progress)
    most = affordable_steps(study, MOST_WORK)
    if steps <= most:
        return Plan(study.replace({"run.steps": steps}), eta_source, steps_source, warnings)
    warning = (
        f"settling would take about {steps:,} steps, so the run is cut to {most:,}. "
        "Give run.steps to run longer, or lower run.dies"
    )
    return Plan(study.replace({"run.steps": most}), eta_source, "cut short", (*warnings, warning))


def choose_eta(study: Study, threads: int | None, progress: Progress) -> tuple[float, str]:
    """The η for a study that leaves it out, with the words for where it came from."""
    theory = solve(study, progress, briefly=True)
    if is_uniform(study):
        if theory.eta_fastest > 0:
            return theory.eta_fastest, FASTEST
        return pilot.choose_eta(study, theory, threads, progress)
    uniform = reference(study, progress)
    best = _best_eta(study, theory, uniform.eta_fastest) if theory.exact else None
    # Rails are judged at each η anew.
    if best is None or not solve(study.replace({"learner.eta": best[0]}), briefly=True).exact:
        return pilot.choose_eta(study, uniform, threads, progress)
    if theory.varies and len(theory.dies) < study.run.dies:
        pilot.prepare(study, threads, progress)
        return pilot.lowered_to_survive(study, *best, threads)
    return best


def _best_eta(study: Study, theory: Theory, uniform: float) -> tuple[float, str] | None:
    """The fastest η, unless that of the uniform chip leaves less error. None if neither learns.

    Unequal gains move the fastest η toward the bound, where the residual is far larger.
    """
    if not 0 < uniform <= NEAR_THE_BOUND * theory.eta_max:
        return None
    fastest, other = (_error_left(study, theory, eta) for eta in (theory.eta_fastest, uniform))
    if not other < pilot.LEARNED * theory.initial_error:
        return None
    if fastest <= other * (1 + 1e-6) and theory.eta_fastest <= NEAR_THE_BOUND * theory.eta_max:
        return theory.eta_fastest, FASTEST
    return uniform, "the fastest for the reference chip, which by theory suits this one better"


def _error_left(study: Study, theory: Theory, eta: float) -> float:
    if study.run.steps is None:
        errors = theory.at(eta).residual
    else:
        steps = checkpoints(study.run.steps)
        errors = theory.curve(eta, steps[last_quarter(steps)])
    return max(float(errors.mean()), ROUNDING_LEVEL * theory.initial_error)


def _gives_steps(study: Study, theory: Theory, eta: float) -> bool:
    """One weak cell can take very long to settle, and trial runs then find a shorter run."""
    if not (theory.exact and theory.eta_fastest > 0):
        return False
    return is_uniform(study) or settling_steps(theory, eta) <= pilot.most_steps(study)


def margin_warnings(theory: Theory, eta: float, eta_source: str) -> tuple[str, ...]:
    """For an η that exact theory puts above its bound, or that was chosen for the user near it."""
    if not (theory.exact and theory.eta_max > 0):
        return ()
    share, half = eta / theory.eta_max, f"Try learner.eta = {theory.eta_max / 2:.3g}"
    if share >= 1:
        return (
            f"η is above its bound, so the mean error grows even if these dies' do not. {half}",
        )
    if share > NEAR_THE_BOUND and eta_source == FASTEST:
        return (
            f"the fastest η is {share:.0%} of its bound, since it serves only the slowest mode. "
            f"Half the bound leaves far less residual, and is quicker at first. {half}",
        )
    return ()


def subset_warnings(theory: Theory, study: Study, purpose: str = "") -> tuple[str, ...]:
    solved, dies = len(theory.dies), study.run.dies
    if not (theory.exact and theory.varies and solved < dies):
        return ()
    return (
        f"theory solved only the first {solved:,} of {dies:,} dies{purpose}, and the others may be "
        "worse or unstable. `evaluate` runs them all",
    )


def settling_steps(theory: Theory, eta: float) -> int:
    """Enough for the second half of a run to be level. An unstable η gets the fastest η's steps."""
    outcome = theory.at(eta)
    if not outcome.rate.min() > 0:
        outcome = theory.at(theory.eta_fastest)
    rate, residual = min(float(outcome.rate.min()), 1.0), float(outcome.residual.mean())
    if residual > ROUNDING_LEVEL * theory.initial_error:
        time_constants = 2 * math.log(1 + theory.initial_error / residual / LEFT_AT_HALF)
    else:
        time_constants = -math.log(ROUNDING_LEVEL * LEFT_AT_HALF) / 0.75
    return round_up(max(max(time_constants, FEWEST_TIME_CONSTANTS) / rate, FEWEST_STEPS))
