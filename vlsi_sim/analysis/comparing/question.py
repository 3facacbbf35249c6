"""Should this chip learn on-chip, and by which rule?"""

import math
from collections.abc import Iterable, Iterator
from concurrent.futures import Executor

from vlsi_sim.analysis.comparing.judging import Judged
from vlsi_sim.analysis.comparing.result import WayComparison, WayResult
from vlsi_sim.analysis.comparing.running import Entry, entry_of, passes_per_step, tune_entries
from vlsi_sim.analysis.comparing.ways import ways_of
from vlsi_sim.analysis.signoff.judging import signoff_plan
from vlsi_sim.checks.concerns import corner_findings
from vlsi_sim.errors import InputError, brief, check_whole
from vlsi_sim.findings import Finding, announce
from vlsi_sim.learners import Learner, NodePerturbation
from vlsi_sim.runs.curves.trend import ROUNDING_LEVEL
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.work import affordable_steps
from vlsi_sim.search.guesses import horizon, learning_steps
from vlsi_sim.search.pilot import prepare
from vlsi_sim.search.tuning import FEWEST_DIES, FINE_WORK
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts.rules import DEFAULT_YIELD

JUDGING = "Judging each way"
_OF_ONE_WAY = ("no-effect", "faint-perturbation", "random-weights")
"""Notes on a setting that another way uses, or that tuning replaces."""


def compare(
    study: Study,
    ways: Iterable[str | Learner] | None = None,
    passes: int | None = None,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> WayComparison:
    """Get weights onto the same dies in several ways, each tuned, and each with as many passes.

    Parameters
    ----------
    study
        The chip and its task. With a `[spec]`, each way also gets a yield.
    ways
        Any of "given", "copy", "noise-aware", "in-loop", "backward", "node" and "weight", or a
        `Learner`. By default all of them, though "given" only with `run.initial_weights`.
    passes
        Those that each way may make on a die. By default, as many as `run.steps` make.
    threads
        How many to use; one for each core by default.
    executor
        Tunes and trains, in place of threads. The numbers are the same anywhere.
    scheduler
        The address of a Dask cluster, which then does that.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    WayComparison
        Each of its `ways` has a `name`, `error`, `accuracy`, `fraction`, `passes`, `time`,
        `energy`, `eta` and `sigma`. `best` names one, and `ties` those that do as well.

    Examples
    --------
    >>> study = vs.load("examples/ways.toml", {"run.dies": 8, "task.test_patterns": 20})
    >>> vs.compare(study, ways=["copy", "in-loop"], passes=2000).best
    'in-loop'
    """
    resources, chosen = Resources(threads, progress, executor, scheduler), ways_of(study, ways)
    if passes is not None:
        check_whole("passes", passes, 1)
    if resources.is_local:
        plan = _planned(study)
        prepare(study, resources)
    else:
        with_data = {"task": study.task.self_contained(), "run": study.run.self_contained()}
        plan = _planned(study.replace(with_data))
    passes = int(passes or _default_passes(study, resources))
    entries, refusals = [], dict[str, InputError]()
    for way in chosen:
        try:
            entries.append(entry_of(way, plan, passes, resources))
        except InputError as error:
            refusals[way.name] = error
    if refusals and (ways is not None or not entries):
        name, refusal = next(iter(refusals.items()))
        raise InputError(f"way {brief(name)}: {refusal}") from None
    findings = announce(_findings(plan, entries))
    with resources.with_workers() as resources:
        judged = {
            entry.way.name: Judged.of(entry, tuned, resources.stage(JUDGING, index, len(entries)))
            for index, (entry, tuned) in enumerate(tune_entries(entries, resources))
        }
    found = {name: WayResult(name, f"Cannot run: {why}.") for name, why in refusals.items()}
    found |= {name: each.result(resources) for name, each in judged.items()}
    return WayComparison(
        study=study,
        noted=findings,
        ways=tuple(found[way.name] for way in chosen),
        passes=passes,
        studies={name: own for name, each in judged.items() if (own := each.tuned_study())},
        die_errors={name: each.figures[0] for name, each in judged.items()},
        die_accuracies={name: each.figures[1] for name, each in judged.items()},
        assumed=max((each.assumed for each in judged.values()), key=len),
        negligible=ROUNDING_LEVEL * max(each.initial_error for each in judged.values()),
    )


def _planned(study: Study) -> Plan:
    if study.is_specified:
        return signoff_plan(study, DEFAULT_YIELD)
    plan = Plan.at_corners(study)
    return Plan(study, corners=plan.corners, findings=corner_findings(plan))


def _default_passes(study: Study, resources: Resources) -> int:
    """The passes of the study's own run, or else enough for node perturbation to learn."""
    if study.run.steps:
        return math.ceil(study.run.steps * passes_per_step(study, resources))
    node = study.model_copy(update={"learner": NodePerturbation(batch=study.learner.batch)})
    # Given weights have found their features already.
    needed = learning_steps(node) if study.run.initial_weights is None else horizon(node)
    steps = min(needed, affordable_steps(node, FINE_WORK, FEWEST_DIES))
    return math.ceil(steps * node.learner.passes)


def _findings(plan: Plan, entries: list[Entry]) -> Iterator[Finding]:
    """The study's findings, and whatever puts a way's figures in doubt."""
    for each in plan.findings:
        if each.bearing != "note" or each.code not in _OF_ONE_WAY:
            yield each
    for entry in entries:
        yield from (each for each in entry.findings if each.bearing == "doubt")
