"""The commands that turn measurements and netlists into components."""

from collections.abc import Callable, Iterator, Mapping
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from vlsi_sim.cli.options import (
    BenchSets,
    ChipSets,
    Command,
    CommandGroup,
    Force,
    Threads,
    changes,
    flag,
)
from vlsi_sim.cli.running import question, tell
from vlsi_sim.errors import InputError
from vlsi_sim.fitting import fit_pulses, fit_samples
from vlsi_sim.fitting.chip_file import Fit, check_ending
from vlsi_sim.fitting.surface.table import fit_surface
from vlsi_sim.spice import characterising
from vlsi_sim.support.outputs import check_output
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.tables.options import FLAGS, OPTIONS, Option

fit = typer.Typer(cls=CommandGroup, no_args_is_help=True, help="Turn measurements into components.")

Ask = TypeVar("Ask", bound=Callable[..., Iterator[Fit]])

_HEADERS = {None: None, "true": True, "false": False}


def _text(metavar: str, meaning: str) -> Any:
    return typer.Option(metavar=metavar, help=meaning)


def _column(role: str) -> Any:
    return _text("NAME", f"The {role}'s column, if it has another name.")


def _alternatives(choices: tuple[str, ...]) -> str:
    *others, last = (each if each[0].isalpha() else f'"{each}"' for each in choices)
    return f"{', '.join(others)} or {last}"


def _table_flag(option: Option) -> Any:
    """The annotation of the flag for one of the table reader's options."""
    choices = f" Choose {_alternatives(option.choices)}." if option.choices else ""
    declared = typer.Option(
        metavar=option.placeholder,
        help=f"{option.meaning}.{choices}",
        rich_help_panel="Reading the file",
    )
    return Annotated[(int if option.types[0] is int else str) | None, declared]


def _table_flags(*left_out: str) -> Callable[[Ask], Ask]:
    """Give a command the table reader's options as flags, which reach it as `**table`."""

    def with_flags(command: Ask) -> Ask:
        *own, _ = signature(command).parameters.values()
        flags = [
            Parameter(each.name, Parameter.KEYWORD_ONLY, default=None, annotation=_table_flag(each))
            for each in OPTIONS
            if each.name not in left_out
        ]
        command.__signature__ = Signature([*own, *flags])  # type: ignore[attr-defined]
        return command

    return with_flags


def _table_keywords(flags: Mapping[str, Any]) -> dict[str, Any]:
    """The table flags' values as a fit takes them, with messages that spell them as flags."""
    if (header := flags["header"]) not in _HEADERS:
        raise InputError(f"--header {header}: must be true or false")
    return {**flags, "header": _HEADERS[header], "spelling": FLAGS}


Unit = Annotated[str | None, _text("SYMBOL", "The unit of bare numbers, such as mV, or 1.")]
Spread = Annotated[
    str, _text("upper|estimate", "Write the upper end of a spread's interval, or its estimate.")
]
Out = Annotated[Path | None, _text("FILE", "Save the TOML, as a chip file for chip.base.")]
Degree = Annotated[int | None, _text("N", "Of the series. By held-out error by default.")]
Lognormal = Annotated[
    bool | None, flag("--lognormal/--normal", "As the samples suggest by default.")
]


@fit.command(cls=Command)
@question
@_table_flags()
def samples(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table, or a simulator's file.")],
    column: Annotated[str | None, _text("NAME", "The column, by name or number.")] = None,
    unit: Unit = None,
    corner: Annotated[str | None, _text("NAME", "Only the rows of this corner.")] = None,
    die: Annotated[str | None, _text("NAME", "The column that tells the dies apart.")] = None,
    into: Annotated[str | None, _text("PATH", "The variation, such as synapse.gain.")] = None,
    part: Annotated[str, _text("mismatch|noise", "What the spread is.")] = "mismatch",
    nominal: Annotated[str | None, _text("VALUE", "The ideal value, such as 50uA.")] = None,
    lognormal: Lognormal = None,
    spread: Spread = "upper",
    drop_missing: Annotated[
        bool, flag("--drop-missing", "Fit the rest, even if over 1% failed or hit a limit.")
    ] = False,
    full_scale: Annotated[str | None, _text("VALUE", "Of an offset's block, as in 0.5V.")] = None,
    sets: ChipSets = None,
    plot: Path | None = None,
    out: Out = None,
    force: Force = False,
    **table: Any,
) -> Iterator[Fit]:
    """A variation from Monte Carlo or bench samples."""
    _check_fit_outputs(plot, out, force)
    found = fit_samples(
        file,
        column,
        unit=unit,
        corner=corner,
        die=die,
        into=into,
        part=part,  # type: ignore[arg-type]
        nominal=nominal,
        lognormal=lognormal,
        spread=spread,  # type: ignore[arg-type]
        drop_missing=drop_missing,
        full_scale=full_scale,
        changes=changes(sets),
        **_table_keywords(table),
    )
    return _saved(found, out, force)


@fit.command(cls=Command)
@question
@_table_flags("at")
def pulses(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help="One trace a column.")],
    form: Annotated[
        str | None, _text("soft-bounds|table", "By default a table only if soft bounds fit poorly.")
    ] = None,
    column: Annotated[list[str] | None, _text("NAME", "Only this column.")] = None,
    unit: Unit = None,
    ramp: Annotated[
        list[int] | None, _text("ROWS", "Rows in each ramp of an up-and-down trace.")
    ] = None,
    every: Annotated[int | None, _text("N", "The pulses from one row to the next.")] = None,
    window: Annotated[
        tuple[str, str] | None, _text("LOW HIGH", "The readings at weights of -1 and 1: 10uS 60uS.")
    ] = None,
    spread: Spread = "upper",
    sets: ChipSets = None,
    plot: Path | None = None,
    out: Out = None,
    force: Force = False,
    progress: Progress = silent,
    **table: Any,
) -> Iterator[Fit]:
    """A pulsed synapse from measured traces."""
    _check_fit_outputs(plot, out, force)
    found = fit_pulses(
        *files,
        form=form,  # type: ignore[arg-type]
        column=column or (),
        unit=unit,
        ramp=ramp or (),
        every=every,
        window=window,
        spread=spread,  # type: ignore[arg-type]
        changes=changes(sets),
        progress=progress,
        **_table_keywords(table),
    )
    return _saved(found, out, force)


@fit.command(cls=Command)
@question
@_table_flags("layout", "at")
def surface(
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A table with one point a row.")],
    out: Out = None,
    force: Force = False,
    degree: Degree = None,
    run: Annotated[str | None, _column("run")] = None,
    weight: Annotated[str | None, _column("weight")] = None,
    input: Annotated[str | None, _column("input")] = None,
    output: Annotated[str | None, _column("output")] = None,
    corner: Annotated[str | None, _column("corner")] = None,
    sets: ChipSets = None,
    plot: Path | None = None,
    **table: Any,
) -> Iterator[Fit]:
    """A multiplier from a table of run, weight, input and output."""
    _check_fit_outputs(plot, out, force)
    columns = {"run": run, "weight": weight, "input": input, "output": output, "corner": corner}
    options = _table_keywords(table)
    found = fit_surface(file, columns=columns, degree=degree, changes=changes(sets), **options)
    return _saved(found, out, force)


@question
def characterise(
    bench: Annotated[Path, typer.Argument(metavar="BENCH", help="A bench file, in TOML.")],
    out: Out = None,
    force: Force = False,
    degree: Degree = None,
    sets: BenchSets = None,
    threads: Threads = None,
    plot: Path | None = None,
    progress: Progress = silent,
) -> Iterator[Fit]:
    """A synapse from its netlist, by a Monte Carlo in ngspice."""
    _check_fit_outputs(plot, out, force)
    found = characterising.characterise(
        bench, degree=degree, changes=changes(sets), threads=threads, progress=progress
    )
    return _saved(found, out, force)


def _check_fit_outputs(plot: Path | None, out: Path | None, force: bool) -> None:
    if plot is not None:
        check_output(plot, force, holds="plot")
    if out is not None:
        check_output(out, force)
        check_ending(out)


def _saved(result: Fit, out: Path | None, force: bool) -> Iterator[Fit]:
    if out is not None:
        result.save(out, force=force)
    yield result
    if out is not None:
        tell(f"Wrote {out}. Next: name it as `base` under [chip] in a study")
