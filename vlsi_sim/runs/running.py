"""Carries out a plan: trains its dies, and measures their final weights."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from vlsi_sim.runs.checkpoints import checkpoints_of, frozen_measurements
from vlsi_sim.runs.counted import with_counts
from vlsi_sim.runs.curves.own_noise import Frozen
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.training import Trained, train, training_of
from vlsi_sim.study import Study
from vlsi_sim.study.route import route_of
from vlsi_sim.support.resources import DEFAULT, Resources
from vlsi_sim.verdicts.dies import states_of


def simulation_of(
    plan: Plan,
    resources: Resources = DEFAULT,
    dies: Sequence[int] | None = None,
) -> Simulation:
    """Train the plan's study. `dies` are the numbers of others than its own, such as fresh ones."""
    if plan.study.run.conditions and not plan.study.learner.is_compiled:
        from vlsi_sim.runs.stepping import with_counted_calls

        plan = replace(plan, study=with_counted_calls(plan.study))  # Times then have their steps.
    if dies is not None:
        plan = replace(plan, study=with_run(plan.study, dies=len(dies)))
    steps, spec = checkpoints_of(plan.study), plan.study.spec
    is_judged = spec.limits_dies or spec.weights == "frozen" or not steps[-1]
    repeats = frozen_measurements(plan.study, steps) if is_judged else 1
    then_at = [(each, frozen_measurements(each, checkpoints_of(each))) for each in plan.then_at]
    trained = train(plan.study, steps, resources, dies, repeats, then_at)
    frozen = Frozen(*trained.frozen)
    if not steps[-1]:
        errors, accuracies = (each.mean(axis=1, keepdims=True) for each in frozen)
        trained = replace(trained, errors=errors, accuracies=accuracies)
    return Simulation(
        study=_as_run(plan.study, trained),
        noted=plan.findings,
        numbers=range(plan.study.run.dies) if dies is None else dies,
        theory=plan.theories.get(None),
        eta_source=plan.eta_source,
        steps_source=plan.steps_source,
        trained=trained,
        frozen=frozen,
        moved=None if plan.is_served else _moved(plan.study, repeats, resources, dies),
    )


def _moved(
    study: Study, repeats: int, resources: Resources, dies: Sequence[int] | None
) -> Frozen | None:
    """The figures here of weights that were trained at another corner, where both kinds count."""
    if "moved" not in states_of(study):
        return None
    origin = training_of(study)
    ends = np.unique([0, origin.run.steps or 0])
    return Frozen(*train(origin, ends, resources, dies, then_at=[(study, repeats)]).moved[0])


def _as_run(study: Study, trained: Trained) -> Study:
    """The study with the passes and writes that were really made, from which the cost follows."""
    if not ((trained.calls or study.learner.holds_baseline) and study.run.trains):
        return study
    steps, *calls = np.sum(trained.calls or [(1, 2 * study.learner.batch, 1, 0)], axis=0).tolist()
    reached = max(
        int(np.where(trained.survived, trained.checkpoints[-1], trained.diverged_at).max()), 1
    )
    if route := route_of(study):  # Its times would now give other steps than the run had.
        entries = {"conditions": tuple(zip(route.steps, route.names, strict=True))}
        study = study.model_copy(update={"run": study.run.model_copy(update=entries)})
    return with_counts(study, (each / max(steps, 1) for each in calls), trained.tallies, reached)
