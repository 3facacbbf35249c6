"""What is the cheapest design that meets the yield?"""

from collections.abc import Iterator
from concurrent.futures import Executor
from dataclasses import replace
from pathlib import Path

from vlsi_sim.analysis.signoff.judging import signoff_plan
from vlsi_sim.analysis.sizing.limits import binding_limits, specifications
from vlsi_sim.analysis.sizing.problem import Design, is_priced, standing
from vlsi_sim.analysis.sizing.result import OWN, Sizing, Tried, values_of
from vlsi_sim.analysis.sizing.search import CheckedDesign, Search
from vlsi_sim.analysis.sizing.sides import Sides
from vlsi_sim.analysis.sizing.space import (
    Objective,
    Space,
    objective_of,
    placed,
    varied_fields,
)
from vlsi_sim.analysis.sizing.trials import DesignTrials
from vlsi_sim.checks.concerns import corner_findings
from vlsi_sim.errors import InputError
from vlsi_sim.findings import Finding, announce
from vlsi_sim.runs.plan import GIVEN, Plan
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.outputs import check_output
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources


def size(
    study: Study,
    minimise: str | Objective | None = None,
    target_yield: float | None = None,
    *,
    out: str | Path | None = None,
    force: bool = False,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> Sizing:
    """Find the cheapest values of `size.vary` that give the target yield at every corner.

    Parameters
    ----------
    study
        With a `[spec]`, a `[size]`, and any `[sweep.corners]`.
    minimise
        In place of that in `[size]`. It may be any function of a study.
    target_yield
        In place of that in `[size]`.
    out
        Where to write the sized study, if it passes.
    force
        Overwrite `out` if it exists.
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
    Sizing
        The values, their cost, their yield on fresh dies, and each block's specifications.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> study = study.replace({"size.vary": {"chip.driver.bits": [3, 8]}, "chip.driver.range": 4})
    >>> list(vs.size(study, "bits", target_yield=0.8).values)
    ['chip.driver.bits']
    """
    named = {"minimise": None if callable(minimise) else minimise, "target_yield": target_yield}
    study = study.replace({f"size.{k}": value for k, value in named.items() if value is not None})
    fields = varied_fields(study)
    start = tuple(each.start for each in fields)
    first = placed(study, fields, start)
    # What is found of the first design need not hold of the sized one.
    plan = replace(signoff_plan(first, study.size.target_yield), findings=())
    if not study.spec.limits_dies:
        raise InputError("spec: sizing for a yield needs spec.error, spec.rms or spec.accuracy")
    objective = objective_of(minimise or study.size.minimise, first, fields)
    resources = Resources(threads, progress, executor, scheduler)
    if out is not None:
        check_output(Path(out), force, study._input_files())
    limits = (each.spec.cost_limits for each in plan.studies.values())
    limited = list(dict.fromkeys(name for each in limits for name in each))
    with_steps = plan.of(first.replace({"run.steps": first.run.steps or 1}))
    _check_priced(DesignTrials(Space(with_steps, fields), objective, limited, resources), start)
    plan = resolve(plan, resources)
    with resources.keeping_dies().with_workers() as resources:
        trials = DesignTrials(Space(plan, fields), objective, limited, resources)
        search = Search(plan, trials, study.size.target_yield, resources)
        name = OWN if callable(minimise) else study.size.minimise
        result = _result(search, search.run(start), start, plan, name, resources)
    findings = announce(_findings(search, result), known=plan.findings)
    result = replace(result, noted=findings)
    if out is not None and result.confirmed:
        result.study.save(out)
    return result


def _check_priced(trials: DesignTrials, start: Design) -> None:
    """Refuse a field that only helps and is free. It would go to its bound, and seem needed."""
    free = [
        each.key
        for index, each in enumerate(trials.space.fields)
        if each.only_helps and not is_priced(trials, start, index)
    ]
    if free:
        raise InputError(
            f"size.vary: nothing is paid for {', '.join(free)}, under size.minimise or a limit "
            "in [spec], so the best value is simply the bound. Give a converter its "
            "area_per_level or energy_per_level, or size what is free apart, with `tolerance`"
        )


def _result(
    search: Search, found: CheckedDesign, start: Design, plan: Plan, name: str, resources: Resources
) -> Sizing:
    trials, (design, fresh, is_shown) = search.trials, found
    fields, study = trials.space.fields, placed(plan.study, trials.space.fields, design)
    sides = Sides(search, design, resources) if is_shown else None
    lines = specifications(trials, design, study, sides)
    binding = binding_limits(trials, search.samples, design)
    tried = (
        Tried(values_of(fields, each), trials.cost(each), max(known))
        for each in trials.tried
        if (known := [s.shortfall(each) for s in search.samples if each in s.quantiles])
    )
    varied = {each.parameter.path for each in fields}
    sources = {"eta_source": "learner.eta", "steps_source": "run.steps"}
    return Sizing(
        study=study,
        minimise=name,
        fields=tuple(fields),
        design=design,
        objective=trials.cost(design),
        start_objective=trials.cost(start),
        fresh=fresh,
        is_shown=is_shown,
        specifications=tuple(lines),
        binding=tuple(binding),
        trials=tuple(tried),
        runs=trials.runs,
        solved=trials.solved,
        lots=len(search.checked),
        plan=replace(
            plan,
            **{key: GIVEN for key, path in sources.items() if path in varied},  # type: ignore[arg-type]
        ),
    )


def _findings(search: Search, result: Sizing) -> Iterator[Finding]:
    for index in search.ignored:
        yield Finding(
            "no-effect",
            path := f"size.vary.{result.fields[index].key}",
            f"{path} changes neither the objective nor the yield, so it was not sized. Remove it, "
            "or check that this is the field that you mean",
        )
    costs = {each.objective for each in result.trials}
    if len(costs - {float("inf")}) == 1 and len(search.ignored) < len(result.fields):
        yield Finding(
            "nothing-priced",
            "size.minimise",
            f"no field of size.vary changes {result.minimise.replace('_', ' ')}, so this is only "
            "a design that passes. Check size.minimise",
        )
    is_contradicted = (
        result.fresh.high < result.target_yield
        and not standing(search.trials, result.design).violation
    )
    if is_contradicted and not search.is_rare:
        yield Finding(
            "few-search-dies",
            "run.dies",
            "the search's own dies pass this design, but fresh ones do not, so a design that "
            "passes may still exist. Raise run.dies",
        )
    if search.trials.is_spent:
        yield Finding(
            "search-cut-short",
            "size",
            f"the search stopped at its limit of {len(result.trials):,} designs, so a cheaper one "
            "may exist. Run it again from the sized study",
        )
    # What sign-off would refuse in the sized study is no pass, but need not lose the search.
    for each in corner_findings(result.plan.of(result.study)):
        yield each._replace(bearing="doubt") if each.bearing in ("ambiguity", "obstacle") else each
