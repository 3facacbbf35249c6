"""Plans a sign-off, and trains and counts the same dies at every corner."""

from collections.abc import Sequence
from dataclasses import replace

from vlsi_sim.analysis.signoff.counting import counted
from vlsi_sim.checks.concerns import corner_findings
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import CornerName, refuse
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import DEFAULT, Resources
from vlsi_sim.verdicts import binomial
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.margin import margin_of
from vlsi_sim.verdicts.rules import DEFAULT_YIELD


def target_of(study: Study, given: float | None) -> float:
    """The yield to show. A design that is sized for more than the default is held to that."""
    return max(DEFAULT_YIELD, study.size.target_yield) if given is None else given


def signoff_plan(study: Study, target_yield: float) -> Plan:
    """The study at each corner with its findings, not yet resolved. Refuses what is unclear."""
    binomial.check_target(target_yield)
    plan = Plan.at_corners(study)
    for name, each in plan.studies.items():
        if not each.spec.has_limits:
            where = f"corner {brief(name)}: " * (name is not None and study.is_specified)
            raise InputError(
                f"{where}spec: a yield needs a specification. Give spec.error or spec.rms (the "
                "most) or spec.accuracy (the least), in the study's [spec] table or as "
                "--set spec.error=0.01"
            )
    findings = corner_findings(plan)
    refuse(findings, "obstacle")
    refuse(findings, "ambiguity")
    return replace(plan, findings=findings)


def judge(
    plan: Plan,
    resources: Resources = DEFAULT,
    dies: Sequence[int] | None = None,
    *,
    minds_bounds: bool = True,
) -> tuple[dict[CornerName, Simulation], Count]:
    """Train some dies at each corner of a resolved plan, and hold them to all of its `[spec]`.

    `dies` are their numbers, in any order, and the study's own by default. Higher numbers are
    fresh dies, for whose bounds on η those of the study's own stand in. A search may leave the
    bounds out until they matter. A die's result does not depend on the others, nor on the workers.
    The runs hold the first `counting.KEPT_DIES`, and the count them all.
    """
    numbers = range(plan.study.run.dies) if dies is None else dies
    with resources.with_workers() as resources:
        found = counted([plan.at(name) for name in plan.studies], numbers, resources)
    runs, results = (
        dict(zip(plan.studies, each, strict=True)) for each in zip(*found, strict=True)
    )
    count = Count(results, numbers)
    return runs, with_bounds(count, plan, resources.progress) if minds_bounds else count


def with_bounds(count: Count, plan: Plan, progress: Progress = silent) -> Count:
    """The count in which a die fails if exact theory puts η above its bound."""
    corners = {
        name: replace(each, margin=margin_of(plan.studies[name], progress, plan.theories.get(name)))
        for name, each in count.corners.items()
    }
    return replace(count, corners=corners)
