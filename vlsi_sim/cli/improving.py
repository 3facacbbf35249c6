"""The commands that improve a design."""

from pathlib import Path
from typing import Annotated

import typer

from vlsi_sim.analysis import sweeping
from vlsi_sim.analysis.signoff import budget as budgeting
from vlsi_sim.analysis.signoff import tolerance as tolerancing
from vlsi_sim.analysis.sizing import question as sizing
from vlsi_sim.analysis.sizing.result import Sizing
from vlsi_sim.analysis.sweeping.grid import SweepError
from vlsi_sim.analysis.tuning import sigma, tuning
from vlsi_sim.cli.options import Force, Request, Scheduler, TargetYield, flag
from vlsi_sim.cli.running import question
from vlsi_sim.devices.schema.physics import Direction
from vlsi_sim.errors import InputError
from vlsi_sim.runs.result import Result

SweepOut = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Save as netCDF (.nc) or CSV. Run again to resume."),
]
TheoryOnly = Annotated[bool, flag("--theory-only", "Skip the simulation.")]
SizedOut = Annotated[Path | None, typer.Option(metavar="FILE", help="Save the sized study.")]


@question
def optimal_sigma(request: Request) -> sigma.OptimalSigma:
    """Which σ gives the least residual?"""
    return sigma.optimal_sigma(request.study(), **request.resources)


@question
def tune(request: Request) -> tuning.Tuning:
    """Which η and σ are best within run.steps?"""
    return tuning.tune(request.study(), **request.resources)


@question
def sweep(
    *,
    out: SweepOut = None,
    theory_only: TheoryOnly = False,
    scheduler: Scheduler = None,
    force: Force = False,
    request: Request,
) -> Result:
    """What if? The study at every point of its sweep table."""
    try:
        return sweeping.sweep(
            request.study(),
            out=out,
            theory_only=theory_only,
            force=force,
            scheduler=scheduler,
            **request.resources,
        ).summary
    except SweepError as error:
        raise InputError(f"{request.file}: {error}") from None


@question
def budget(
    *,
    retune: Annotated[bool, flag("--retune", "Choose η and σ anew for each removal.")] = False,
    request: Request,
) -> budgeting.Budget:
    """Which imperfection costs most?"""
    return budgeting.budget(request.study(), retune=retune, **request.resources)


@question
def tolerance(
    *,
    vary: Annotated[
        list[str], typer.Option(metavar="PATH", help="The field, as in chip.readout.offset.noise.")
    ],
    target: TargetYield = None,
    worse: Annotated[
        Direction | None,
        typer.Option(metavar="up|down", help="Which limit to find, for a field that has two."),
    ] = None,
    request: Request,
) -> tolerancing.Tolerance:
    """How bad may this part be?"""
    if len(vary) > 1:
        raise InputError(
            f"--vary is given {len(vary)} times, but `tolerance` varies one field. Limits that "
            "are found one at a time do not hold together; `size` finds several at once"
        )
    loaded = request.study()
    return tolerancing.tolerance(loaded, vary[0], target, worse=worse, **request.resources)


@question
def size(
    *,
    out: SizedOut = None,
    target: TargetYield = None,
    scheduler: Scheduler = None,
    force: Force = False,
    request: Request,
) -> Sizing:
    """What is the cheapest design that meets the yield?"""
    return sizing.size(
        request.study(),
        target_yield=target,
        out=out,
        force=force,
        scheduler=scheduler,
        **request.resources,
    )
