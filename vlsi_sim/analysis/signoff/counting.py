"""Trains any number of dies on the workers, in parts that do not depend on who trains them."""

import dataclasses
import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np

from vlsi_sim.runs.checkpoints import checkpoints_of, last_quarter
from vlsi_sim.runs.curves.own_noise import Frozen
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.training import Trained, train
from vlsi_sim.runs.work import step_cost
from vlsi_sim.study import Study
from vlsi_sim.support.jobs import all_results
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.resources import TRAINING, Resources
from vlsi_sim.support.statistics import Array
from vlsi_sim.verdicts.dies import BYTES_PER_DIE, DieResults, State, joined, states_of

KEPT_DIES = 10_000
"""So many keep their curves and weights. Any others leave only what the verdict needs."""
MOST_PER_PART = 2000
WORK_PER_PART = 1e9
"""About a second; see `work.step_cost`."""
ACCURACY_FLOOR = 0.005


class Counted(NamedTuple):
    run: Simulation
    """Of the first dies."""
    results: DieResults
    """Of them all."""


def counted(plans: Sequence[Plan], dies: Sequence[int], resources: Resources) -> list[Counted]:
    """Train the same dies under each plan. One that is another's `origin` is not trained twice."""
    hosts = {index: host for index, each in enumerate(plans) if (host := _host(each, plans)) >= 0}
    guests = [[k for k, host in hosts.items() if host == index] for index in range(len(plans))]
    shared = [
        dataclasses.replace(plan, then_at=tuple(plans[k].study for k in own), is_served=k in hosts)
        for k, (plan, own) in enumerate(zip(plans, guests, strict=True))
    ]
    found = _counted(shared, dies, resources)
    for index, host in hosts.items():
        (run, results), theirs, place = found[index], found[host], guests[host].index(index)
        run = dataclasses.replace(run, moved=Frozen(*theirs.run.trained.moved[place]))
        results = dataclasses.replace(results, moved=theirs.results.elsewhere[place])
        found[index] = Counted(run, results)
    return found


def _host(plan: Plan, plans: Sequence[Plan]) -> int:
    """The place of the plan that trains the weights which are moved to this one's corner, or −1."""
    if "moved" not in states_of(plan.study):
        return -1
    return next((k for k, each in enumerate(plans) if each.study.alone() == plan.study.origin), -1)


def _counted(plans: Sequence[Plan], dies: Sequence[int], resources: Resources) -> list[Counted]:
    kept, others = dies[:KEPT_DIES], dies[KEPT_DIES:]
    # Room to join the verdicts, and to work out their shortfalls.
    curves = sum(_bytes_of_a_run(plan.study, len(kept)) for plan in plans)
    room = 2 * BYTES_PER_DIE * len(dies) * (len(plans) + 1) + curves
    require_memory(room, f"Counting {len(dies):,} dies")
    orders = [
        _Order(call, plan, numbers)
        for plan in plans
        for call, numbers in ((_whole_run, kept), (_results, others))
    ]
    parts = _fill(orders, resources)
    runs = zip(map(_one_run, parts[::2]), parts[1::2], strict=True)
    return [Counted(run, joined([run.results, *rest])) for run, rest in runs]


def _bytes_of_a_run(study: Study, dies: int) -> int:
    return 8 * dies * (study.chip.shapes.cells + 500)


def scores_of(lots: Sequence[tuple[Study, Sequence[int]]], resources: Resources) -> list[Array]:
    """How badly each die learns, for searches. It is above 0 if it fails. Costs are left out."""
    orders = [_Order(_scores, Plan(study), dies) for study, dies in lots]
    return [np.concatenate(parts) for parts in _fill(orders, resources)]


def scores(results: DieResults) -> Array:
    """Shortfalls on one scale, learning or frozen, whichever is judged and is worse for the die."""
    worst = np.max([_scores_when(results, each) for each in states_of(results.study)], axis=0)
    return np.where(results.survived & ~results.runs_away & ~np.isnan(worst), worst, np.inf)


def _scores_when(results: DieResults, weights: State) -> Array:
    """An accuracy goes by the ratio of the patterns that are wrong."""
    found, least = results.gaps(weights), results.study.spec.accuracy
    worst = found.get("error", np.full(results.dies, -np.inf))
    if least is None:
        return worst
    by_accuracy = np.log1p(found["accuracy"] / (1 - least + ACCURACY_FLOOR))
    # Many dies have the same accuracy. The error orders them, and changes no verdict.
    ease = 0.01 * np.log1p(1 / np.maximum(results.judged(weights)[0], 1e-12))
    return np.asarray(np.maximum(worst, np.where(by_accuracy > 0, by_accuracy, by_accuracy - ease)))


class _Order(NamedTuple):
    call: Any
    plan: Plan
    dies: Sequence[int]

    def parts(self) -> list[Sequence[int]]:
        study, count = self.plan.study, len(self.dies)
        work = count * (study.run.steps or 0) * step_cost(study)
        # Users' code spreads the cost of a call over all the dies that it is given.
        by_work = 0 if study.users_code else min(work / WORK_PER_PART, count)
        ends = np.linspace(0, count, math.ceil(max(by_work, count / MOST_PER_PART)) + 1)
        return [self.dies[first:last] for first, last in pairwise(ends.round().astype(int))]


def _fill(orders: Sequence[_Order], resources: Resources) -> list[list[Any]]:
    """The results of each order's parts, in turn."""
    if resources.is_local:
        from vlsi_sim.engine.entry import compiled_engine

        compiled_engine(resources.progress)
    assert resources.workers is not None
    slots = resources.workers.slots
    parts = [(order, dies) for order in orders for dies in order.parts()]
    shared = 1 if len(parts) >= 4 * slots else slots
    calls = [
        (
            partial(order.call, dataclasses.replace(order.plan, theories={}), dies),
            # Users' code need not be safe on several threads, so it runs alone.
            slots if order.plan.study.users_code else min(shared, len(dies)),
        )
        for order, dies in parts
    ]
    results = all_results(calls, TRAINING, resources)
    return [
        [results[key] for key, (own, _) in enumerate(parts) if own is order] for order in orders
    ]


def _whole_run(plan: Plan, dies: Sequence[int], resources: Resources) -> Simulation:
    return simulation_of(plan, resources, dies)


def _results(plan: Plan, dies: Sequence[int], resources: Resources) -> DieResults:
    return _whole_run(plan, dies, resources).results


def _scores(plan: Plan, dies: Sequence[int], resources: Resources) -> Array:
    """Measures only where the verdict is taken, which on a noisy chip saves half the time."""
    study = with_run(plan.study, dies=len(dies))
    if study.others:
        return scores(_results(plan, dies, resources))
    steps, states = checkpoints_of(study), states_of(study)
    late = steps[last_quarter(steps)]
    learning = late if "learning" in states else late[-1:]
    repeats = len(late) if "frozen" in states else 1
    trained = train(study, np.append(0, learning), resources, dies, repeats)
    figures = {"learning": (trained.errors[:, 1:], trained.accuracies[:, 1:])}
    figures["frozen"] = (trained.frozen[0], trained.frozen[1])
    means = np.stack([np.mean(figures[each], axis=2) for each in states], axis=-1)
    none = np.zeros(len(dies), bool)
    return scores(DieResults(study, means[..., 0], means[..., -1], trained.survived, none))


def _one_run(runs: Sequence[Simulation]) -> Simulation:
    first = runs[0]
    if len(runs) == 1:
        return first
    by_die = {
        field.name: _stacked([getattr(run.trained, field.name) for run in runs])
        for field in dataclasses.fields(Trained)
        if field.name not in ("checkpoints", "norm_steps", "calls")
    }
    calls = [each for run in runs for each in run.trained.calls]
    return dataclasses.replace(
        first,
        study=with_run(first.study, dies=sum(run.dies for run in runs)),
        numbers=[number for run in runs for number in run.numbers],
        trained=dataclasses.replace(first.trained, calls=calls, **by_die),
        frozen=Frozen(*_stacked([list(run.frozen) for run in runs])),
        moved=first.moved and Frozen(*_stacked([list(run.moved or ()) for run in runs])),
    )


def _stacked(parts: list[Any]) -> Any:
    """Arrays that have the dies first, or lists or tables of them."""
    if parts[0] is None:
        return None
    if isinstance(parts[0], dict):
        return {key: _stacked([each[key] for each in parts]) for key in parts[0]}
    if isinstance(parts[0], list):
        return [_stacked(list(same)) for same in zip(*parts, strict=True)]
    return np.concatenate(parts)
