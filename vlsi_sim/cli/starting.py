"""The commands to start with: a study, the catalogue of chips, and the paper's results."""

import json
import shlex
from functools import partial
from pathlib import Path
from typing import Annotated, Any

import typer

from vlsi_sim.analysis import paper
from vlsi_sim.analysis.catalogue import catalogue
from vlsi_sim.analysis.networks import from_network
from vlsi_sim.cli.options import Force, Json, Sets, Threads, changes
from vlsi_sim.cli.running import question, tell, with_messages
from vlsi_sim.errors import InputError
from vlsi_sim.reporting.starter import USES, first_command, network_starter, starter
from vlsi_sim.runs.result import Result
from vlsi_sim.support.outputs import check_output, write_output
from vlsi_sim.support.progress import Progress
from vlsi_sim.support.reading import is_json
from vlsi_sim.weights.files import write_weights
from vlsi_sim.weights.state_dict import StateDict

_USES = "\n\n".join(
    ["A start for one use, in place of the general one."]
    + [f"{name}: {purpose}." for name, purpose in USES.items()]
)


DesignName = Annotated[
    str | None, typer.Argument(metavar="NAME", help="Show this design in full, with its sources.")
]


ResultName = Annotated[
    str | None, typer.Argument(metavar="[NAME]", help="Such as figure-2. Omit it to list them all.")
]


NetworkFile = Annotated[
    Path | None,
    typer.Option(
        metavar="MODEL",
        help="Start from this ONNX file. Its weights go beside FILE, in NAME.weights.npz.",
    ),
]


def _from_network(
    model: Path, made: dict[str, Any], file: Path | None, force: bool
) -> tuple[str, dict[str, Any]]:
    """The text and tables of a network's study. Its weights are written beside any file."""
    if file is not None:
        check_output(file, force)
    study = from_network(model, made.pop("chip.inputs", None)).replace(made)
    weights = study.run.initial_weights
    if file is None or not isinstance(weights, StateDict):
        return network_starter(study, file.resolve().parent if file else Path.cwd())
    write_weights(beside := file.with_suffix(".weights.npz"), weights.tensors, force)
    return network_starter(study, file.resolve().parent, beside.name)


def init(
    file: Annotated[
        Path | None,
        typer.Argument(metavar="FILE", help="Where to write it; standard output by default."),
    ] = None,
    use: Annotated[str | None, typer.Option("--for", metavar="USE", help=_USES)] = None,
    network: NetworkFile = None,
    sets: Sets = None,
    as_json: Json = False,
    force: Force = False,
) -> None:
    """A commented study to start from."""
    with with_messages():
        if network is not None and use is not None:
            raise InputError("--for and --network each choose the start. Leave one out")
        if network is None:
            text, tables = starter(changes(sets), use)
        else:
            text, tables = _from_network(network, changes(sets), file, force)
        in_json = partial(json.dumps, tables, default=str)  # TOML has dates, and JSON none.
        if file is not None:
            write_output(file, in_json(indent=2) if is_json(file) else text, force)
            name = shlex.quote(str(file))
            command = first_command(text, name) if use or network else f"vlsi-sim evaluate {name}"
            tell(f"Wrote {file}. Next: {command}")
        if as_json:
            print(in_json())
        elif file is None:
            print(text, end="")


@question
def devices(name: DesignName = None, sets: Sets = None) -> Result:
    """The chip designs that a study can start from."""
    designs = catalogue()
    if name is not None:
        return designs[name].replace(changes(sets))
    if sets:
        raise InputError(f"--set {sets[0]}: needs a NAME to change. Valid: {', '.join(designs)}")
    return designs


@question
def reproduce(
    *,
    name: ResultName = None,
    sets: Sets = None,
    threads: Threads = None,
    plot: Path | None,
    progress: Progress,
) -> Result:
    """A result of Werfel, Xie and Seung (2005), with its figure."""
    if name is not None:
        return paper.reproduce(name, changes(sets), threads=threads, progress=progress)
    if sets or plot:
        names = ", ".join(each["name"] for each in paper.contents().reproductions)
        raise InputError(f"--set and --plot need a NAME. Valid: {names}")
    return paper.contents()
