"""Lists the commands, and runs one."""

import io
import os
import sys
from contextlib import suppress
from typing import Annotated

import typer

from vlsi_sim.cli import evaluating, fitting, improving, signoff, starting
from vlsi_sim.cli.options import Command, CommandGroup, flag
from vlsi_sim.cli.running import FAILED, INTERRUPTED, report_failure
from vlsi_sim.version import __version__

DESCRIBE = "2. Describe your silicon"
GROUPS = {
    "1. Start": (starting.init, starting.devices, starting.reproduce),
    DESCRIBE: (fitting.characterise,),
    "3. See whether it learns": (
        evaluating.predict,
        evaluating.simulate,
        evaluating.evaluate,
        evaluating.stability,
        evaluating.compare,
    ),
    "4. Improve the design": (
        improving.optimal_sigma,
        improving.tune,
        improving.sweep,
        improving.budget,
        improving.tolerance,
        improving.size,
    ),
    "5. Sign off": (signoff.yield_, signoff.verify, signoff.report, signoff.trace),
}

app = typer.Typer(
    cls=CommandGroup, no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False
)
for group, commands in GROUPS.items():
    for command in commands:
        app.command(
            command.__name__.strip("_").replace("_", "-"), cls=Command, rich_help_panel=group
        )(command)
app.add_typer(fitting.fit, name="fit", rich_help_panel=DESCRIBE)


def _show_version(wanted: bool) -> None:
    if wanted:
        print(__version__)
        raise typer.Exit


@app.callback()
def _program(
    version: Annotated[
        bool, flag("--version", "Show the version.", callback=_show_version)
    ] = False,
) -> None:
    """Emulate analog VLSI chips that learn on-chip.

    Exit status: 0 for an answer or a pass, 1 for a spec that is missed or
    undecided, 2 for bad input, 3 when the program or its surroundings fail.
    """


def main() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            # A redirected stream may have no σ otherwise, and a file's name may not be text.
            stream.reconfigure(encoding="utf-8", errors="backslashreplace")
    try:
        app()
    except Exception as error:
        _leave_at_once(report_failure(error))
    except SystemExit as stop:
        if stop.code in (FAILED, INTERRUPTED):
            _leave_at_once(stop.code)
        raise


def _leave_at_once(status: int) -> None:
    """Exit without clean-up, which would wait for a compilation or fail again to write."""
    for stream in (sys.stderr, sys.stdout):
        with suppress(OSError):
            stream.flush()
    os._exit(status)
