"""Searches η and σ on paired dies: widely on a few, finely on more, and confirms on fresh ones."""

from contextlib import suppress
from dataclasses import dataclass

from vlsi_sim.runs.plan import GIVEN, Plan
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.work import affordable_steps
from vlsi_sim.search.guesses import learning_steps, nominal_eta, nominal_sigma
from vlsi_sim.search.nested import Edge, Indices, NestedSearch, clear_of_cliffs, minimum_near
from vlsi_sim.search.pilot import Choice, choose_steps, prepare
from vlsi_sim.search.planning import after_the_conditions, settling_steps
from vlsi_sim.search.trials import (
    DECADE,
    LEGAL,
    OutOfTrialsError,
    Trial,
    Trials,
    at_indices,
    clamp,
    index_of,
    on_dies,
    value_at,
)
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.theory import solve
from vlsi_sim.theory.coverage import is_uniform

WIDE_TRIALS, FINE_TRIALS = 220, 80
WIDE_WORK, FINE_WORK = 6e7, 3e8
"""What one trial may cost, which sets its dies; see `work.step_cost`."""
FEWEST_DIES, WIDE_DIES = 2, 8
FINE_DIES = range(32, 65)
"""The study's own number is brought within these."""
SIGMA_DECADES = (-13, 8)
"""How far σ is sought below and above its nominal size."""
FALLBACK_DECADES = (1, -2, 3, -4, -6, 5, -8)
"""Where else σ starts, until one start learns."""
CONFIRMATIONS = 4
RETREAT = DECADE // 4
"""How far η is lowered when a fresh die diverges."""
ACTIVITY = "Searching by trial runs"

Span = tuple[float, float]


@dataclass(frozen=True)
class Found:
    """The outcome of a search on η and σ. `confirmed` is None if nothing that was tried learns."""

    plan: Plan
    trials: tuple[Trial, ...]
    complete: bool
    """False if the search used up its trials."""
    confirmed: Simulation | None = None
    fresh_dies: range = range(0)
    """The numbers of those that confirmed it."""
    retreats: int = 0
    sigma_edge: Edge | None = None
    eta_span: Span | None = None
    sigma_span: Span | None = None
    valley: tuple[Indices, ...] = ()
    """Each σ of the wide search with its best η, as (η, σ) on the grid."""


def search(study: Study, holds_eta: bool, resources: Resources) -> Found:
    """Search for the least error in the run's last quarter. The study's values are one start."""
    prepare(study, resources)
    plan = _with_steps(study, holds_eta, resources)

    def share(_: float) -> float:
        return (len(wide.log) + len(fine.log)) / (wide.most + fine.most + 1)

    searching = resources.reporting(ACTIVITY, share)
    dies = clamp(study.run.dies, FINE_DIES)
    wide = Trials(on_dies(plan.study, WIDE_WORK, FEWEST_DIES, WIDE_DIES), WIDE_TRIALS, searching)
    fine = Trials(on_dies(plan.study, FINE_WORK, FEWEST_DIES, dies), FINE_TRIALS, searching)
    nested = NestedSearch(wide)
    best, edge = _survey(nested, holds_eta)
    learns = wide.learns(wide.outcomes[best])
    if learns and study.source.loss.is_signed:
        # How near the best a run must come is known only now. Most trials need no repeating.
        wide.centre_on_the_best()
        best, edge = _survey(nested, holds_eta)
        fine(*best)
        fine.centre_on_the_best()
    polished = _polish(fine, best, holds_sigma=edge is not None) if learns else best
    resources.progress(ACTIVITY, 1.0)
    trials = (*wide.log, *fine.log)
    complete = all(len(each.log) < each.most for each in (wide, fine))
    if not learns:
        return Found(plan, trials, complete)
    confirmed, fresh, retreats = _confirm(plan, polished, fine.study.run.dies, resources)
    indices = tuple((eta, sigma) for sigma, eta in nested.etas.items())
    return Found(
        plan, trials, complete, confirmed, fresh, retreats, edge, *_spans(wide, best), indices
    )


def _with_steps(study: Study, holds_eta: bool, resources: Resources) -> Plan:
    """Steps that are left out must not hang on a given η, unless that is held."""
    if study.run.steps is not None:
        return Plan(study, steps_source=GIVEN)
    most = affordable_steps(study, 2 * FINE_WORK, FEWEST_DIES)
    if holds_eta:
        chosen = choose_steps(study, resources)
        steps, source = int(chosen.value), chosen.source
    elif is_uniform(study) and (theory := solve(study, resources.progress)).eta_fastest > 0:
        eta = theory.eta_best if study.task.teacher_drift else theory.eta_safe
        steps, source = settling_steps(theory, eta), "enough to settle, by theory"
    else:
        steps, source = learning_steps(study), "the default for a chip of this size"
    if steps > most:
        steps, source = most, "the most that a search takes by default"
    chosen = after_the_conditions(study, Choice(steps, source))
    return Plan(study.replace({"run.steps": int(chosen.value)}), steps_source=chosen.source)


def _survey(nested: NestedSearch, holds_eta: bool) -> tuple[Indices, Edge | None]:
    trials, study = nested.trials, nested.trials.study
    nominal = None if holds_eta else index_of(nominal_eta(study))
    given = None if holds_eta else index_of(study.learner.eta or nominal_eta(study))
    with suppress(OutOfTrialsError):
        if study.learner.perturbs:
            return _survey_sigma(nested, nominal, given)
        nested.enter(nominal, None)
        nested.enter(given, None)
    return trials.best, None


def _survey_sigma(
    nested: NestedSearch, nominal_eta: int | None, given_eta: int | None
) -> tuple[Indices, Edge | None]:
    trials, study = nested.trials, nested.trials.study
    nominal = index_of(nominal_sigma(study, float(trials.untrained.curve[0])))
    low, high = (clamp(nominal + DECADE * decades, LEGAL) for decades in SIGMA_DECADES)
    limits = range(low, high + 1)
    given = clamp(index_of(study.learner.sigma, 1), limits)
    nested.enter(nominal_eta, clamp(nominal, limits))
    nested.enter(given_eta, index_of(value_at(given)))
    for decades in FALLBACK_DECADES:
        if not trials.learns(trials(*trials.best)):
            nested.enter(nominal_eta, clamp(nominal + DECADE * decades, limits))
    start = trials.best[1]
    if start is None or not trials.learns(trials(*trials.best)):
        return trials.best, None
    sigma, edge = nested.follow(start, limits, given)
    nested.bottom(sigma)
    return (nested.etas[sigma], sigma), edge


def _polish(trials: Trials, start: Indices, holds_sigma: bool) -> Indices:
    nested, (eta, sigma) = NestedSearch(trials), start
    with suppress(OutOfTrialsError):
        nested.polish(eta, sigma)
        if sigma is not None and not holds_sigma:
            # A finer σ gains under 1%, and costs a search for η.
            minimum_near(lambda each: nested.polish(eta, each), sigma, halvings=1)
        eta, sigma = trials.best
        if eta is not None:
            return clear_of_cliffs(lambda each: trials(each, sigma), eta), sigma
        if sigma is not None and not holds_sigma:
            return None, clear_of_cliffs(lambda each: trials(None, each), sigma)
    return trials.best


def _confirm(
    plan: Plan, best: Indices, first_die: int, resources: Resources
) -> tuple[Simulation, range, int]:
    """The run on dies that took no part in the choice, their numbers, and the retreats of η."""
    (eta, sigma), retreats, count = best, 0, plan.study.run.dies
    while True:
        source = GIVEN if eta is None else "tuned"
        tuned = Plan(at_indices(plan.study, eta, sigma), source, plan.steps_source)
        dies = range(first_die + retreats * count, first_die + (retreats + 1) * count)
        run = simulation_of(tuned, resources, dies)
        if not run.diverged or eta is None or retreats + 1 == CONFIRMATIONS:
            return run, dies, retreats
        eta, retreats = eta - RETREAT, retreats + 1


def _spans(trials: Trials, best: Indices) -> tuple[Span | None, Span | None]:
    """The extremes that did as well as the best: of η at the best σ, and of σ at any η."""
    outcomes = trials.outcomes
    good = [indices for indices, each in outcomes.items() if each.is_as_good_as(outcomes[best])]
    etas = [value_at(eta) for eta, sigma in good if eta is not None and sigma == best[1]]
    sigmas = [value_at(sigma) for _, sigma in good if sigma is not None]
    eta_span, sigma_span = ((min(each), max(each)) if each else None for each in (etas, sigmas))
    return eta_span, sigma_span
