"""The command that sweeps a study."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vlsi_sim.analysis import sweeping
from vlsi_sim.analysis.sweeping.grid import SweepError
from vlsi_sim.cli.options import (
    Corner,
    Force,
    Json,
    Plot,
    Scheduler,
    Sets,
    StudyFile,
    Threads,
    flag,
    study_of,
)
from vlsi_sim.cli.running import answer
from vlsi_sim.errors import InputError
from vlsi_sim.findings import Finding, announce
from vlsi_sim.runs.result import Result
from vlsi_sim.search.planning import judges_corners, lacks_eta
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress

Out = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Save as netCDF (.nc) or CSV. Run again to resume."),
]
TheoryOnly = Annotated[bool, flag("--theory-only", "Skip the simulation.")]


def sweep(
    study: StudyFile,
    out: Out = None,
    theory_only: TheoryOnly = False,
    scheduler: Scheduler = None,
    force: Force = False,
    sets: Sets = None,
    corner: Corner = None,
    as_json: Json = False,
    threads: Threads = None,
    plot: Plot = None,
) -> None:
    """What if? The study at every point of its sweep table."""

    def ask(progress: Progress) -> Result:
        loaded = study_of(study, sets, corner)
        if corner is not None and lacks_eta(loaded) and judges_corners(study_of(study, sets)):
            announce(_eta_of_one_corner(loaded))
        try:
            return sweeping.sweep(
                loaded,
                out=out,
                theory_only=theory_only,
                force=force,
                threads=threads,
                scheduler=scheduler,
                progress=progress,
            ).summary
        except SweepError as error:
            raise InputError(f"{study}: {error}") from None

    answer(ask, as_json, plot)


def _eta_of_one_corner(study: Study) -> Iterator[Finding]:
    if all(axis.path != "learner.eta" for axis in study.sweep.axes):
        yield Finding(
            "eta-by-corner",
            "learner.eta",
            "η is chosen for this corner alone, but one chip has one η at all of them. "
            "Give learner.eta, or sweep without --corner",
        )
