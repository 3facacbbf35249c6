"""How many dies meet the specification?"""

from collections.abc import Iterator, Mapping
from concurrent.futures import Executor
from dataclasses import replace

from vlsi_sim.analysis.signoff import binomial
from vlsi_sim.analysis.signoff.judging import (
    Judgement,
    corner_findings,
    judge,
    margins_of,
    signoff_plan,
)
from vlsi_sim.analysis.signoff.margin import Margin
from vlsi_sim.analysis.signoff.yield_count import DieYield
from vlsi_sim.devices.placement import Placement
from vlsi_sim.errors import brief
from vlsi_sim.findings import Finding, Findings, announce
from vlsi_sim.runs.plan import CornerName, Plan, over_corners
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources


def die_yield(
    study: Study,
    target_yield: float | None = None,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> DieYield:
    """Train the study's dies on one task at every corner, and count those that meet `[spec]`.

    Parameters
    ----------
    study
        With a `[spec]`, and any `[sweep.corners]`.
    target_yield
        The share of dies that must pass, as 0.95.
    threads
        How many to use; one for each core by default.
    executor
        Trains the dies, in place of threads. The numbers are the same anywhere.
    scheduler
        The address of a Dask cluster, which then trains the dies.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    DieYield
        The worst corner's count, with the others in `by_corner`.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> counted = vs.die_yield(study, target_yield=0.9)
    >>> counted.passed, counted.dies, counted.demonstrated
    (40, 40, True)
    """
    resources = Resources(threads, progress, executor, scheduler)
    plan = checked_plan(study, target_yield)
    plan = resolve(replace(plan, findings=announce(yield_findings(plan, target_yield))), resources)
    result = count_of(plan, target_yield, resources)
    return replace(result, findings=announce(result.doubts(), known=plan.findings))


def count_of(plan: Plan, target_yield: float | None, resources: Resources) -> DieYield:
    """Train and count a resolved plan's own dies."""
    judgement = judge(plan, resources)
    return yield_of(plan, judgement, target_yield, margins_of(plan, resources.progress))


def yield_of(
    plan: Plan,
    judgement: Judgement,
    target_yield: float | None = None,
    margins: Mapping[CornerName, Margin] | None = None,
) -> DieYield:
    """Counts the dies that were judged. The corner with the fewest sound ones decides."""
    counts = {
        name: DieYield(
            study=judgement.verdicts[name].study,
            measured=run,
            all_dies=judgement.verdicts[name],
            target_yield=target_yield,
            margin=margins[name] if margins else None,
            corner=name,
        )
        for name, run in judgement.runs.items()
    }
    worst = max(counts.values(), key=lambda each: (-each.sound, each.shortfalls.max()))
    by_corner = counts if plan.study.sweep.corners else {}
    return replace(worst, study=plan.study, by_corner=by_corner)


def checked_plan(study: Study, target_yield: float | None) -> Plan:
    """The plan of a sign-off, not yet resolved. Refuses what cannot be judged."""
    plan = signoff_plan(study)
    if target_yield is not None:
        binomial.check_target(target_yield)
    return plan


def yield_findings(plan: Plan, target_yield: float | None) -> Findings:
    dies = plan.study.run.dies
    few = [] if target_yield is None else binomial.too_few_dies(target_yield, dies)
    means = {name: map(_about_mean, bare_means(each)) for name, each in plan.studies.items()}
    return (*corner_findings(plan), *over_corners(means), *few)


def bare_means(study: Study) -> Iterator[Placement]:
    """Offsets given as one number, where a designer usually means a mismatch."""
    for placed in study.placements():
        variation = placed.variation
        is_bare = variation.model_fields_set == {"mean"} and isinstance(variation.mean, float)
        effect = placed.field.effect
        if is_bare and variation.mean and effect.scale and not effect.per_step:
            yield placed


def _about_mean(placed: Placement) -> Finding:
    mean = brief(placed.variation.given("mean"))
    return Finding(
        "bare-mean",
        placed.path,
        f"{placed.path} = {mean} is a mean, the same on every die. For a spread from die "
        "to die write { mismatch = … }; to keep the mean, add mismatch = 0 beside it",
    )
