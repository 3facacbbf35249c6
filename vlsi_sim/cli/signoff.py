"""The commands that sign a design off."""

from typing import Annotated, Any

import typer

from vlsi_sim.analysis.rare.question import rare_failures
from vlsi_sim.analysis.rare.tail import DIES_PER_LEVEL
from vlsi_sim.analysis.signoff import budget as budgeting
from vlsi_sim.analysis.signoff import die_yield
from vlsi_sim.analysis.signoff import tolerance as tolerancing
from vlsi_sim.cli.options import (
    Corner,
    Json,
    Plot,
    Scheduler,
    Sets,
    StudyFile,
    Threads,
    design_of,
    flag,
)
from vlsi_sim.cli.running import answer
from vlsi_sim.devices.schema.physics import Direction
from vlsi_sim.errors import InputError
from vlsi_sim.runs.result import Result
from vlsi_sim.support.progress import Progress

_YIELD = typer.Option("--yield", metavar="Y", help="The share of dies that must pass, as 0.95.")
TargetYield = Annotated[float | None, _YIELD]


def yield_(
    study: StudyFile,
    target: TargetYield = None,
    rare: Annotated[bool, flag("--rare", "Estimate a failure rate too small to count.")] = False,
    dies_per_level: Annotated[
        int | None, typer.Option(metavar="N", help=f"With --rare; {DIES_PER_LEVEL:,} by default.")
    ] = None,
    scheduler: Scheduler = None,
    sets: Sets = None,
    corner: Corner = None,
    as_json: Json = False,
    threads: Threads = None,
    plot: Plot = None,
) -> None:
    """How many dies meet the spec?"""

    def ask(progress: Progress) -> Result:
        if dies_per_level is not None and not rare:
            raise InputError("--dies-per-level needs --rare. A count takes its dies from run.dies")
        loaded = design_of(study, sets, corner, threads, progress)
        how: dict[str, Any] = {"threads": threads, "scheduler": scheduler, "progress": progress}
        if not rare:
            return die_yield.die_yield(loaded, target, **how)
        size = DIES_PER_LEVEL if dies_per_level is None else dies_per_level
        return rare_failures(loaded, target, dies_per_level=size, **how)

    answer(ask, as_json, plot)


def budget(
    study: StudyFile,
    retune: Annotated[bool, flag("--retune", "Choose η and σ anew for each removal.")] = False,
    sets: Sets = None,
    corner: Corner = None,
    as_json: Json = False,
    threads: Threads = None,
    plot: Plot = None,
) -> None:
    """Which imperfection costs most?"""

    def ask(progress: Progress) -> budgeting.Budget:
        loaded = design_of(study, sets, corner, threads, progress)
        return budgeting.budget(loaded, retune=retune, threads=threads, progress=progress)

    answer(ask, as_json, plot)


def tolerance(
    study: StudyFile,
    vary: Annotated[
        list[str], typer.Option(metavar="PATH", help="The field, as in chip.readout.offset.noise.")
    ],
    target: Annotated[float, _YIELD] = tolerancing.DEFAULT_TARGET,
    worse: Annotated[
        Direction | None,
        typer.Option(metavar="up|down", help="Which limit to find, for a field that has two."),
    ] = None,
    sets: Sets = None,
    corner: Corner = None,
    as_json: Json = False,
    threads: Threads = None,
    plot: Plot = None,
) -> None:
    """How bad may this part be?"""

    def ask(progress: Progress) -> tolerancing.Tolerance:
        if len(vary) > 1:
            raise InputError(
                f"--vary is given {len(vary)} times, but `tolerance` varies one field. Limits that "
                "are found one at a time do not hold together; `size` finds several at once"
            )
        loaded = design_of(study, sets, corner, threads, progress)
        return tolerancing.tolerance(
            loaded, vary[0], target, worse=worse, threads=threads, progress=progress
        )

    answer(ask, as_json, plot)
