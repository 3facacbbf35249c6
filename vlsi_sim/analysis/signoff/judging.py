"""Judges dies against the whole of `[spec]`, at every corner."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vlsi_sim.analysis.signoff.counting import counted
from vlsi_sim.analysis.signoff.margin import Margin, margin_of
from vlsi_sim.checks.concerns import findings_of
from vlsi_sim.checks.spec_concerns import unknown_costs
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import Findings
from vlsi_sim.runs.plan import CornerName, Plan, over_corners
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.verdicts import Verdicts, die_shortfalls
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import DEFAULT, Resources
from vlsi_sim.support.statistics import Array

Shortfalls = dict[CornerName, Array]


@dataclass(frozen=True, eq=False)
class Judgement:
    """The runs of the same dies at each corner, and how far each die is from `[spec]`."""

    dies: Sequence[int]
    """The number of each die, which fixes its mismatch and its noise."""
    runs: dict[CornerName, Simulation]
    """Of the first `counting.KEPT_DIES`."""
    verdicts: dict[CornerName, Verdicts]
    """Of them all."""

    @cached_property
    def shortfalls(self) -> Shortfalls:
        """At each corner, how far each die misses its tightest limit. It passes at 0 or less.

        That is log(value / limit) for an error or a cost, the difference for an accuracy, and
        infinite for a die that diverged. On the same dies, it is smooth in the study's values.
        """
        return {name: die_shortfalls(each) for name, each in self.verdicts.items()}

    def worst_dies(self, count: int) -> list[tuple[int, CornerName]]:
        """The numbers of the dies that do worst, each with the corner at which it does."""
        names, table = list(self.runs), np.array(list(self.shortfalls.values()))
        order = np.argsort(-table.max(axis=0), kind="stable")[:count]
        return [(int(self.dies[index]), names[table[:, index].argmax()]) for index in order]


def ranked(shortfalls: Shortfalls, margins: Mapping[CornerName, Margin] | None = None) -> Array:
    """Rising shortfalls: the worst corner has k good dies exactly when the k-th is at most 0.

    With `margins_of` the study, whose own dies these must be, one above its η bound fails too.
    """
    if margins is not None:
        shortfalls = {
            name: np.maximum(each, margins[name].excess) for name, each in shortfalls.items()
        }
    return np.asarray(np.sort(list(shortfalls.values())).max(axis=0))


def judge(
    plan: Plan, resources: Resources = DEFAULT, dies: Sequence[int] | None = None
) -> Judgement:
    """Train some dies at each corner of a resolved plan, and hold them to all of its `[spec]`.

    `dies` are their numbers, in any order, and the study's own by default. Higher numbers are
    fresh dies. A die's result does not depend on the others, nor on the workers.
    """
    numbers = range(plan.study.run.dies) if dies is None else dies
    with resources.with_workers() as resources:
        found = counted([plan.at(name) for name in plan.studies], numbers, resources)
    runs, verdicts = (
        dict(zip(plan.studies, each, strict=True)) for each in zip(*found, strict=True)
    )
    return Judgement(numbers, runs, verdicts)


def margins_of(plan: Plan, progress: Progress = silent) -> dict[CornerName, Margin]:
    """η against the exact bounds of the study's own dies, at each corner."""
    studies = plan.studies.items()
    return {name: margin_of(each, progress, plan.theories.get(name)) for name, each in studies}


def with_one_task(study: Study) -> Study:
    """All dies learn the same, so that their spread is the silicon's and not their teachers'."""
    return study.replace({"task.shared_teacher": True}) if study.source.differs_by_die else study


def signoff_plan(study: Study) -> Plan:
    """The study at each corner, on one task. Refuses a `[spec]` that some cannot be held to."""
    plan = Plan.at_corners(with_one_task(study)).changed(with_one_task)
    for name, each in plan.studies.items():
        for problem in _obstacles(each):
            is_named = name is not None and problem not in _obstacles(study)
            raise InputError(f"corner {brief(name)}: {problem}" if is_named else problem)
    return plan


def corner_findings(plan: Plan) -> Findings:
    """What the checks find, at every corner."""
    return tuple(over_corners({name: findings_of(each) for name, each in plan.studies.items()}))


def _obstacles(study: Study) -> Iterable[str]:
    spec = study.spec
    if not spec.has_limits:
        yield (
            "spec: a yield needs a specification. Give spec.error or spec.rms (the most) or "
            "spec.accuracy (the least), in the study's [spec] table or as --set spec.error=0.01"
        )
    if spec.accuracy is not None and study.source.coding is None:
        problem = "cannot be judged, since the task has no classes. Give spec.error instead"
        yield f"spec.accuracy = {spec.accuracy}: {problem}"
    for name, need in unknown_costs(study):
        yield f"spec.{name} = {brief(spec.given(name))}: cannot be judged without {need}"
