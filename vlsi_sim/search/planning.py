"""Fills in the η and the steps that a study leaves out, and records how."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np

from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.findings import CornerName, Finding, announce
from vlsi_sim.runs.checkpoints import checkpoints, last_quarter
from vlsi_sim.runs.curves.trend import ROUNDING_LEVEL
from vlsi_sim.runs.plan import NOT_NEEDED, Plan, with_eta, with_run
from vlsi_sim.runs.work import affordable_steps, round_up
from vlsi_sim.search import pilot
from vlsi_sim.search.pilot import Choice, safe_eta
from vlsi_sim.study import Study
from vlsi_sim.study.route import route_of
from vlsi_sim.support.resources import DEFAULT, Resources
from vlsi_sim.support.statistics import Array
from vlsi_sim.theory import Theory, reference, solve
from vlsi_sim.theory.coverage import is_uniform
from vlsi_sim.verdicts.margin import NEAR_THE_BOUND

FAR_SMALLER = 0.25
"""A die whose bound is under this share of the chosen η does not lower it."""
CUT_SHORT = "cut-short"
LEAST = "the least that any corner would choose"
FASTEST = "the fastest by theory"
SETTLING = "enough to settle, by theory"

MOST_WORK = 5e11
"""Bounds a run whose steps were not given to some minutes; see `work.step_cost`."""
LEFT_AT_HALF = 0.01
"""What may be left of the initial error halfway through the run, as a share of the residual."""
FEWEST_TIME_CONSTANTS = 24
FEWEST_STEPS = 100


def planned(study: Study, resources: Resources = DEFAULT) -> Plan:
    """The plan of a question that runs the study as it is written. Warns of what is doubtful."""
    return resolve(Plan(study, findings=announce(findings_of(study))), resources)


def resolve(plan: Plan, resources: Resources = DEFAULT) -> Plan:
    """Fill in a plan's η and steps, and warn of whatever that adds to its findings."""
    whole = filled(plan, resources)
    announce(whole.findings, known=plan.findings)
    return whole


def filled(plan: Plan, resources: Resources) -> Plan:
    """Fill in η and the steps: by theory where that is exact, and otherwise by short trial runs.

    One chip meets all corners. So they share the least η that any would choose, which is stable
    at all of them, and the most steps that any needs. A corner that states its own keeps it.
    """
    plan = with_eta_of_all_corners(plan, resources)
    if (conditions := plan.study.run.conditions) and lacks_eta(plan.study):
        # Where each corner on the way states its own, the study's is that with which it starts.
        first = plan.study.others[conditions[0][1]].learner.eta
        plan = plan.of(plan.study.replace({"learner.eta": first})) if first else plan
    unplanned = {name: each for name, each in _learning(plan).items() if _leaves_out_any(each)}
    if not unplanned:
        is_idle = not plan.study.run.trains and plan.study.learner.eta is None
        return replace(plan, eta_source=NOT_NEEDED) if is_idle else plan
    for each in unplanned.values():
        pilot.require_room(each, resources)
    theories = {name: _solved(each, resources) for name, each in unplanned.items()}
    eta = least_eta(((each, theories[name]) for name, each in unplanned.items()), resources)
    if eta is not None:
        plan = plan.changed(lambda each: with_eta(each, each.learner.eta or eta.value))
        plan = replace(plan, eta_source=eta.source)
    lengths, found = [], dict[CornerName, list[Finding]]()
    for name, given in unplanned.items():
        study = _learning(plan)[name]
        theory = theories[name] = _at_eta(theories[name], given, study, resources)
        found[name] = list(margin_findings(theory, study.learner.eta or 0))
        if study.run.steps is None:
            lengths.append(_choose_steps(study, theory, resources, found[name]))
    if lengths:
        steps = after_the_conditions(plan.study, max(lengths, key=lambda each: each.value))
        plan = plan.changed(partial(_with_steps, int(steps.value)))
        plan = replace(plan, steps_source=steps.source)
    findings = tuple(dict.fromkeys(chain(plan.findings, *found.values())))
    own = (name for name, each in plan.studies.items() if each.learning_at[0] is each)
    return replace(plan, findings=findings, theories={k: theories[k] for k in own if k in theories})


def _learning(plan: Plan) -> dict[CornerName, Study]:
    """The study at each corner where dies learn."""
    found: dict[CornerName, Study] = {}
    for name, each in plan.studies.items():
        found.update({name: each} if each.learning_at[0] is each else each.others)
    return found


def after_the_conditions(study: Study, settling: Choice) -> Choice:
    """Enough steps to go through any conditions, and then to show a trend at the last."""
    if not (last := route.last_change if (route := route_of(study)) else 0):
        return settling
    steps = round_up(last + max(settling.value, last / 3))
    return Choice(steps, f"through the conditions, and then {settling.source}")


def lacks_eta(study: Study) -> bool:
    return study.learner.eta is None and study.run.trains


def _leaves_out_any(study: Study) -> bool:
    return lacks_eta(study) or study.run.steps is None


def _with_steps(steps: int, study: Study) -> Study:
    return study if study.run.steps is not None else with_run(study, steps=steps)


def _solved(study: Study, resources: Resources) -> Theory:
    return solve(study, resources.progress, briefly=True)


def _at_eta(theory: Theory, solved: Study, study: Study, resources: Resources) -> Theory:
    """A theory holds at every η, but for whether the weights stay clear of their rails."""
    has_rails = study.chip.layer(0).synapse.range is not None
    return _solved(study, resources) if has_rails and study.learner != solved.learner else theory


def least_eta(corners: Iterable[tuple[Study, Theory]], resources: Resources) -> Choice | None:
    """The one η of those corners that leave it out, each with its theory. None if none does."""
    choices = [_choose_eta(*each, resources) for each in corners if lacks_eta(each[0])]
    if len(choices) < 2:
        return choices[0] if choices else None
    eta, source = min(choices, key=lambda each: each.value)
    return Choice(eta, f"{source}; the least over the corners")


def shared_eta(corners: Iterable[Study], theory_only: bool, resources: Resources) -> float | None:
    """The corners' one η, for runs that take them one at a time. Theory alone may find none."""
    lacking = list(dict.fromkeys(e for own in corners for e in own.learning_at if lacks_eta(e)))
    if theory_only:
        etas = (solve(each, resources.progress).eta_safe for each in lacking)
        return min((eta for eta in etas if eta > 0), default=None)
    for each in lacking:
        pilot.require_room(each, resources)
    choice = least_eta(((each, _solved(each, resources)) for each in lacking), resources)
    return choice and choice.value


def with_eta_of_all_corners(plan: Plan, resources: Resources, theory_only: bool = False) -> Plan:
    """A study from `at_corner` that leaves η out gets the one that all its corners would share."""
    if not lacks_eta(plan.study) or len(corners := plan.study.with_other_corners()) < 2:
        return plan
    if (eta := shared_eta(corners, theory_only, resources)) is None:
        return plan
    return replace(plan.changed(lambda each: with_eta(each, eta)), eta_source=LEAST)


def _choose_eta(study: Study, theory: Theory, resources: Resources) -> Choice:
    if is_uniform(study):
        if theory.eta_fastest > 0:
            return safe_eta(theory)
        return pilot.choose_eta(study, theory, resources)
    uniform = reference(study, resources.progress)
    best = _best_eta(study, theory, uniform.eta_safe) if theory.exact else None
    if best is None or not _at_eta(theory, study, with_eta(study, best.value), resources).exact:
        return _under_the_bounds(pilot.choose_eta(study, uniform, resources), theory)
    if theory.varies and len(theory.dies) < study.run.dies:
        pilot.prepare(study, resources)
        return pilot.lowered_to_survive(study, best, resources)
    return best


def _under_the_bounds(eta: Choice, theory: Theory) -> Choice:
    """Trial runs are too short to show that a die is just above its bound, which theory knows.

    A die that only a far smaller η would save is lost, and does not slow all the others.
    """
    if not theory.exact:
        return eta
    bounds = theory.eta_max_per_die
    least = bounds[bounds > FAR_SMALLER * eta.value].min(initial=math.inf)
    if eta.value <= NEAR_THE_BOUND * least:
        return eta
    return Choice(float(least / 2), "half the least bound by theory")


def _choose_steps(
    study: Study, theory: Theory, resources: Resources, found: list[Finding]
) -> Choice:
    """Adds to `found` if they are cut short."""
    eta = study.learner.eta or 0
    if _gives_steps(study, theory, eta):
        source = SETTLING if eta < theory.eta_max else "as many as the default η would need"
        steps = Choice(settling_steps(theory, eta), source)
    else:
        steps = pilot.choose_steps(study, resources)
    if steps.value <= (most := affordable_steps(study, MOST_WORK)):
        return steps
    message = (
        f"settling would take about {steps.value:,} steps, so the run is cut to {most:,}. "
        "Give run.steps to run longer, or lower run.dies"
    )
    found.append(Finding(CUT_SHORT, "run.steps", message))
    return Choice(most, "cut short")


def _best_eta(study: Study, theory: Theory, uniform: float) -> Choice | None:
    """The fastest η, unless that of the uniform chip leaves less error. None if neither learns.

    Unequal gains move the fastest η toward the bound, where the residual is far larger.
    """
    if not 0 < uniform <= NEAR_THE_BOUND * theory.eta_max:
        return None
    fastest, other = (_error_left(study, theory, e) for e in (theory.eta_fastest, uniform))
    if not other < pilot.LEARNED * theory.initial_error:
        return None
    if theory.eta_fastest > NEAR_THE_BOUND * theory.eta_max:
        return Choice(uniform, "by theory, since the fastest is too near the bound")
    if fastest <= other * (1 + 1e-6):
        return Choice(theory.eta_fastest, FASTEST)
    return Choice(uniform, "by theory, since the fastest would leave more error")


def _error_left(study: Study, theory: Theory, eta: float) -> float:
    errors = late_errors(theory, eta, study.run.steps)
    return max(float(errors.mean()), ROUNDING_LEVEL * theory.initial_error)


def late_errors(theory: Theory, eta: float, steps: int | None, frozen: bool = False) -> Array:
    """Each die's mean error where a run of so many steps is judged, or else its residual."""
    if steps is None:
        return theory.at(eta).residual
    measured = checkpoints(steps)
    judged = measured[-1:] if frozen else measured[last_quarter(measured)]
    return np.asarray(theory.curve(eta, judged).mean(axis=1))


def _gives_steps(study: Study, theory: Theory, eta: float) -> bool:
    """One weak cell can take very long to settle, and trial runs then find a shorter run."""
    if not (theory.exact and theory.eta_fastest > 0):
        return False
    return is_uniform(study) or settling_steps(theory, eta) <= pilot.most_steps(study)


def margin_findings(theory: Theory, eta: float) -> Iterator[Finding]:
    if theory.exact and eta >= theory.eta_max > 0:
        bound = f"η is above its bound of {theory.eta_max:.3g}"
        message = f"{bound}, so the mean error grows even if these dies' do not"
        yield Finding("above-bound", "learner.eta", message)


def subset_findings(theory: Theory, study: Study, purpose: str = "") -> Iterator[Finding]:
    solved, dies = len(theory.dies), study.run.dies
    if theory.exact and theory.varies and solved < dies:
        yield Finding(
            "few-dies-solved",
            "run.dies",
            f"theory solved only the first {solved:,} of {dies:,} dies{purpose}, and the others "
            "may be worse or unstable. `evaluate` runs them all",
        )


def settling_steps(theory: Theory, eta: float) -> int:
    """Enough for the second half of a run to be level. An unstable η gets the default η's steps."""
    outcome = theory.at(eta)
    if not outcome.rate.min() > 0:
        outcome = theory.at(theory.eta_safe)
    rate, residual = min(float(outcome.rate.min()), 1.0), float(outcome.residual.mean())
    if residual > ROUNDING_LEVEL * theory.initial_error:
        time_constants = 2 * math.log(1 + theory.initial_error / residual / LEFT_AT_HALF)
    else:
        time_constants = -math.log(ROUNDING_LEVEL * LEFT_AT_HALF) / 0.75
    return round_up(max(max(time_constants, FEWEST_TIME_CONSTANTS) / rate, FEWEST_STEPS))
