"""The arguments that commands share."""

import tomllib
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand, TyperGroup

from vlsi_sim.errors import InputError
from vlsi_sim.study import Study, load
from vlsi_sim.support.progress import Progress, silent


class Command(TyperCommand):
    """Its `--help` shows no `<bool>`, as a `flag` shows none."""

    def get_help_option(self, ctx: Any) -> Any:
        if option := super().get_help_option(ctx):
            option.metavar = ""
        return option


class CommandGroup(TyperGroup, Command):
    """Commands under one name."""


def flag(name: str, meaning: str, **options: Any) -> Any:
    """An option that takes no value. Without a metavar, the help would show it with `<bool>`."""
    return typer.Option(name, metavar="", help=meaning, **options)


def sets_option(example: str) -> Any:
    return typer.Option("--set", metavar="PATH=VALUE", help=f"Change a field, as in {example}.")


StudyFile = Annotated[Path, typer.Argument(metavar="STUDY", help="A study, in TOML or JSON.")]
Sets = Annotated[list[str] | None, sets_option("learner.sigma=0.01")]
ChipSets = Annotated[list[str] | None, sets_option("chip.synapse.bits=6")]
BenchSets = Annotated[list[str] | None, sets_option("cell.samples=50")]
Corner = Annotated[
    str | None, typer.Option(metavar="NAME", help="Only this corner of the sweep table.")
]
Json = Annotated[bool, flag("--json", "Print one JSON object.")]
Verbose = Annotated[bool, flag("--verbose", "Add the study's values and the longer tables.")]
Threads = Annotated[int | None, typer.Option(min=1, metavar="N", help="All cores by default.")]
Plot = Annotated[Path | None, typer.Option(metavar="FILE", help="Save a plot (.png, .svg, .pdf).")]
Scheduler = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Do the work on this Dask cluster.")
]
Force = Annotated[bool, flag("--force", "Overwrite the output file.")]
TargetYield = Annotated[
    float | None,
    typer.Option(
        "--yield",
        metavar="Y",
        help="The share of dies that must pass; by default 0.9, or size.target_yield if higher.",
    ),
]


@dataclass(frozen=True)
class Request:
    """The study that a command is asked about, with the threads and the progress bar to use."""

    file: StudyFile
    sets: Sets = None
    corner: Corner = None
    threads: Threads = None
    progress: Progress = silent

    @property
    def resources(self) -> dict[str, Any]:
        """The keywords that every question takes."""
        return {"threads": self.threads, "progress": self.progress}

    def study(self) -> Study:
        """The study as the options leave it."""
        whole = load(self.file, made := changes(self.sets))
        return whole if self.corner is None else at_corner(whole, self.corner, made)


def at_corner(study: Study, corner: str, made: dict[str, Any]) -> Study:
    """The study at a corner. The changes that `--set` has made win over the corner's."""
    own = {path: value for path, value in made.items() if path.partition(".")[0] != "sweep"}
    return study.at_corner(corner).replace(own)


def changes(sets: list[str] | None) -> dict[str, Any]:
    """Each `--set`, in order. A later one for the same path replaces an earlier one."""
    found: dict[str, Any] = {}
    for setting in sets or ():
        path, equals, text = (part.strip() for part in setting.partition("="))
        if not (path and equals and text):
            raise InputError(f"--set {setting}: must be PATH=VALUE, as in --set learner.sigma=0.01")
        found.pop(path, None)
        found[path] = _value(text)
    return found


def _value(text: str) -> Any:
    """The value of a `--set`: TOML, but a word needs no quotes and a number may be .5 or 1."""
    with suppress(ValueError, RecursionError):
        return tomllib.loads(f"value = {text}")["value"]
    with suppress(ValueError):
        return float(text)
    return text
