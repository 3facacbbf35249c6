"""How rare is a failure?"""

from concurrent.futures import Executor
from dataclasses import replace

from vlsi_sim.analysis.rare.drivers import drivers_of
from vlsi_sim.analysis.rare.overlaps import own_shares
from vlsi_sim.analysis.rare.result import RareFailures
from vlsi_sim.analysis.rare.subset import CHAIN
from vlsi_sim.analysis.rare.survey import survey_of
from vlsi_sim.analysis.rare.tail import DIES_PER_LEVEL
from vlsi_sim.analysis.signoff.die_yield import yield_of
from vlsi_sim.analysis.signoff.judging import signoff_plan, target_of
from vlsi_sim.analysis.stability.measured_bound import held_to_rare_bounds
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import announce
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts.rules import DEFAULT_YIELD

FEWEST_PER_LEVEL, MOST_PER_LEVEL = 100, 1_000_000
ORDINARY_DIES = 100
"""Those that show how the bound on η varies, however few `run.dies` are."""


def rare_failures(
    study: Study,
    target_yield: float | None = None,
    *,
    dies_per_level: int = DIES_PER_LEVEL,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> RareFailures:
    """Estimate a small share of dies that miss `[spec]`, by subset simulation: `yield --rare`.

    Parameters
    ----------
    study
        With a `[spec]`, and any `[sweep.corners]`.
    target_yield
        The share of dies that must pass. By default 0.9, or `size.target_yield` if higher.
    dies_per_level
        Trained for each factor of ten, in place of `run.dies`. More narrow the interval.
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
    RareFailures
        The rate of the dies that fail at any corner, its interval, and the draws that drive it.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> rare = vs.rare_failures(study, dies_per_level=440)
    >>> rare.failure < rare.failure_high < 0.1
    True
    """
    target = target_of(study, target_yield)
    plan = signoff_plan(with_run(study, dies=ORDINARY_DIES), target)
    if not study.spec.limits_dies:
        raise InputError("spec: a failure rate needs spec.error, spec.rms or spec.accuracy")
    if not isinstance(dies_per_level, int) or not (
        FEWEST_PER_LEVEL <= dies_per_level <= MOST_PER_LEVEL
    ):
        limits = f"from {FEWEST_PER_LEVEL} to {MOST_PER_LEVEL:,}"
        raise InputError(f"dies per level = {brief(dies_per_level)}: must be {limits}")
    resources = Resources(threads, progress, executor, scheduler)
    announce(plan.findings)
    plan = resolve(plan, resources)
    with resources.with_workers() as resources:
        result = rare_of(plan, target, dies_per_level, resources)
        finding = resources.stage("Finding what drives the failures")
        drivers, dies = drivers_of(result.main_tail, finding)
    return replace(result, drivers=tuple(drivers), other_dies=result.other_dies + dies)


def rare_of(
    plan: Plan,
    target_yield: float,
    size: int,
    resources: Resources,
    depth: float | None = None,
    lot: int = 0,
) -> RareFailures:
    """The failure rate of a resolved plan. Another `lot` has other dies."""
    ordinary = yield_of(plan, DEFAULT_YIELD, resources)
    surveys = {
        name: survey_of(each, size // CHAIN * CHAIN, resources, depth, lot)
        for name, each in plan.studies.items()
    }
    shares, dies = own_shares(surveys, resources.stage("Comparing the corners"))
    result = RareFailures(
        study=plan.study,
        noted=plan.findings,
        surveys=surveys,
        own_shares=shares,
        other_dies=dies,
        ordinary=ordinary,
        target_yield=target_yield,
    )
    return held_to_rare_bounds(result, resources, ordinary.count, 1 - target_yield)
