"""The commands that sign a design off."""

from pathlib import Path
from typing import Annotated, Any

import typer

from vlsi_sim.analysis.rare.question import rare_failures
from vlsi_sim.analysis.rare.tail import DIES_PER_LEVEL
from vlsi_sim.analysis.signoff import die_yield
from vlsi_sim.analysis.tracing import trace as tracing
from vlsi_sim.cli.options import (
    Force,
    Request,
    Scheduler,
    Sets,
    StudyFile,
    TargetYield,
    Threads,
    at_corner,
    changes,
    flag,
)
from vlsi_sim.cli.running import question
from vlsi_sim.errors import InputError
from vlsi_sim.reporting.signoff import report as reporting
from vlsi_sim.runs.result import Result
from vlsi_sim.spice import verification, verifying
from vlsi_sim.spice.bench import parted
from vlsi_sim.study import load
from vlsi_sim.support.progress import Progress, silent


@question
def yield_(
    *,
    target: TargetYield = None,
    rare: Annotated[bool, flag("--rare", "Estimate a failure rate too small to count.")] = False,
    dies_per_level: Annotated[
        int | None, typer.Option(metavar="N", help=f"With --rare; {DIES_PER_LEVEL:,} by default.")
    ] = None,
    scheduler: Scheduler = None,
    request: Request,
) -> Result:
    """How many dies meet the spec?"""
    if dies_per_level is not None and not rare:
        raise InputError("--dies-per-level needs --rare. A count takes its dies from run.dies")
    loaded = request.study()
    how: dict[str, Any] = {"scheduler": scheduler, **request.resources}
    if not rare:
        return die_yield.die_yield(loaded, target, **how)
    size = DIES_PER_LEVEL if dies_per_level is None else dies_per_level
    return rare_failures(loaded, target, dies_per_level=size, **how)


@question
def report(
    *,
    out: Annotated[Path, typer.Option(metavar="FILE", help="The HTML page to write.")],
    target: TargetYield = None,
    force: Force = False,
    request: Request,
) -> reporting.Report:
    """One HTML page for a design review."""
    return reporting.report(
        request.study(),
        out,
        target_yield=target,
        title=request.file.name,
        force=force,
        **request.resources,
    )


@question
def trace(
    *,
    die: Annotated[int, typer.Option(min=0, metavar="K", help="Its number, from 0.")] = 0,
    steps: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The whole run by default.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Save the vectors (.csv, .nc).")
    ] = None,
    force: Force = False,
    request: Request,
) -> Result:
    """What does one die see and do in each step?"""
    if out is not None:
        tracing.check_trace_path(out, force)
    result = tracing.trace(request.study(), die, steps, **request.resources)
    if out is not None:
        result.save(out, force=force)
    return result


@question
def verify(
    study: StudyFile,
    bench: Annotated[Path, typer.Option(metavar="FILE", help="The cell's bench file.")],
    dies: Annotated[int | None, typer.Option(min=1, metavar="N", help="Four by default.")] = None,
    corner: Annotated[
        str | None, typer.Option(metavar="NAME", help="The bench's first by default.")
    ] = None,
    sets: Sets = None,
    threads: Threads = None,
    progress: Progress = silent,
) -> verification.Verification:
    """Does the netlist learn as its model does?"""
    to_bench, to_study = parted(changes(sets))
    loaded = load(study, to_study)
    if corner is not None and corner in dict(loaded.sweep.places):
        loaded = at_corner(loaded, corner, to_study)
    options: dict[str, Any] = {"dies": dies, "corner": corner, "changes": to_bench}
    return verifying.verify(loaded, bench, **options, threads=threads, progress=progress)
