"""The commands that show whether one design learns."""

from collections.abc import Iterator
from pathlib import Path
from typing import Annotated

import typer

from vlsi_sim.analysis import prediction
from vlsi_sim.analysis import stability as measuring
from vlsi_sim.analysis.comparing import question as comparing
from vlsi_sim.analysis.comparing.result import WayComparison
from vlsi_sim.analysis.evaluation import evaluation, simulation
from vlsi_sim.cli.options import Corner, Force, Request, Scheduler, Sets, StudyFile
from vlsi_sim.cli.running import question
from vlsi_sim.runs.die_weights import check_die
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.support.outputs import check_output
from vlsi_sim.support.progress import Progress
from vlsi_sim.weights.files import check_weights_path, write_weights

Out = Annotated[
    Path | None, typer.Option(metavar="FILE", help="Save each die's curve and weights as netCDF.")
]
Weights = Annotated[
    Path | None,
    typer.Option(metavar="FILE", help="Save one die's weights as .npz or .safetensors."),
]
Die = Annotated[int, typer.Option(metavar="K", help="The die that --weights saves, from 0.")]
Effort = Annotated[
    float,
    typer.Option(
        metavar="FACTOR", help="Multiplies the work, for a narrower interval and more dies."
    ),
]


@question
def predict(
    study: StudyFile, sets: Sets = None, corner: Corner = None, *, progress: Progress
) -> prediction.Prediction:
    """What does theory say?"""
    return prediction.predict(Request(study, sets, corner).study(), progress=progress)


@question
def simulate(
    request: Request, out: Out = None, force: Force = False, weights: Weights = None, die: Die = 0
) -> Iterator[Simulation]:
    """What do the dies do?"""
    if out is not None:
        check_output(out, force)
    if weights is not None:
        check_weights_path(weights, force)
    loaded = request.study()
    check_die(die, loaded.run.dies)
    yield (done := simulation.simulate(loaded, **request.resources))
    if out is not None:
        done.save(out, force=force)
    if weights is not None:
        write_weights(weights, done.state_dict(die), force)


@question
def evaluate(request: Request) -> evaluation.Evaluation:
    """Theory and simulation, side by side."""
    return evaluation.evaluate(request.study(), **request.resources)


@question
def stability(request: Request, effort: Effort = 1.0) -> measuring.Stability:
    """Where is the η bound, by simulation?"""
    return measuring.stability(request.study(), effort=effort, **request.resources)


@question
def compare(
    *,
    passes: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="For each way; by default those of run.steps."),
    ] = None,
    ways: Annotated[
        list[str] | None,
        typer.Option(
            "--way",
            metavar="NAME",
            help="given, copy, noise-aware, in-loop, backward, node or weight; all by default.",
        ),
    ] = None,
    scheduler: Scheduler = None,
    request: Request,
) -> WayComparison:
    """Should it learn on-chip, and by which rule?"""
    return comparing.compare(
        request.study(), ways or None, passes, scheduler=scheduler, **request.resources
    )
