"""What every command does around its one call: progress, warnings, errors and the exit status."""

import os
import sys
import traceback
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from inspect import Parameter, Signature, signature
from pathlib import Path
from typing import Any, TypeVar

import typer

from vlsi_sim.cli.options import Corner, Json, Plot, Request, Sets, StudyFile, Threads
from vlsi_sim.errors import InputError, ResourceError, StudyWarning, printable
from vlsi_sim.reporting.dispatch import check_plot_path
from vlsi_sim.reporting.progress import ProgressBar
from vlsi_sim.runs.result import Result
from vlsi_sim.support.outputs import protecting_inputs
from vlsi_sim.support.progress import Progress

Answer = TypeVar("Answer", bound=Result)

NO_PASS, BAD_INPUT, FAILED, INTERRUPTED = 1, 2, 3, 130
TRACEBACK_VARIABLE = "VLSI_SIM_TRACEBACK"


def tell(text: str) -> None:
    """Print a line on standard error."""
    print(printable(text), file=sys.stderr)


@contextmanager
def with_messages() -> Iterator[Progress]:
    """Shows progress and warnings as they come, and ends without a traceback on any failure."""
    shown: set[str] = set()

    def show(message: Warning | str, *_: object) -> None:
        if str(message) not in shown:
            shown.add(str(message))
            tell(f"warning: {message}")

    try:
        with warnings.catch_warnings(), protecting_inputs(), ProgressBar() as progress:
            warnings.simplefilter("always", StudyWarning)
            warnings.showwarning = show  # type: ignore[assignment]
            yield progress
        sys.stdout.flush()  # A full disk shows only now.
    except (typer.Exit, typer.BadParameter):
        raise
    except Exception as error:
        raise typer.Exit(report_failure(error)) from None
    except KeyboardInterrupt:
        tell("Interrupted.")
        raise typer.Exit(INTERRUPTED) from None


def report_failure(error: Exception) -> int:
    """Print what went wrong, and give the exit status, which is never that of a missed spec."""
    if os.environ.get(TRACEBACK_VARIABLE):
        traceback.print_exception(error)
    if not isinstance(error, BrokenPipeError):  # As after `| head`, where nothing is amiss.
        tell(f"error: {_in_words(error)}")
    is_bad_input = isinstance(error, InputError) and not isinstance(error, ResourceError)
    return BAD_INPUT if is_bad_input else FAILED


def _in_words(error: Exception) -> str:
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "out of memory. Lower run.dies or the chip's size, or close other programs"
    if isinstance(error, OSError) and error.strerror:
        return f"{error.filename or 'the system reports'}: {error.strerror}"
    cause = " ".join(f"{type(error).__name__}: {error}".split())[:300]
    advice = f"Set {TRACEBACK_VARIABLE}=1 to see where, and please report it"
    return f"vlsi-sim itself failed ({cause}). {advice}"


def answer(
    ask: Callable[[Progress], Answer],
    as_json: bool,
    plot: Path | None = None,
    save: Callable[[Answer], None] | None = None,
) -> None:
    """Ask a question, print its result, and exit with the status that it calls for.

    Files come after the printing, so that a full disk does not cost the answer too.
    """
    with with_messages() as progress:
        if plot is not None:
            check_plot_path(plot)
        result = ask(progress)
        print(result.to_json() if as_json else result, flush=True)
        if save is not None:
            save(result)
        if plot is not None:
            result.plot(plot)
        if result.decision not in (None, "pass"):
            raise typer.Exit(NO_PASS)


def question(ask: Callable[..., Result]) -> Callable[..., None]:
    """A command that takes a study and the shared options, and prints what `ask` returns.

    They reach `ask` as `request`, and the help lists them where that parameter stands.
    """

    def command(
        study: StudyFile,
        sets: Sets = None,
        corner: Corner = None,
        as_json: Json = False,
        threads: Threads = None,
        plot: Plot = None,
        **own: Any,
    ) -> None:
        request = partial(Request, study, sets, corner, threads)
        answer(lambda progress: ask(request=request(progress), **own), as_json, plot)

    study, *shared, _ = signature(command).parameters.values()
    parameters = [study]
    for each in signature(ask).parameters.values():
        parameters += shared if each.name == "request" else [each]
    keywords = [each.replace(kind=Parameter.KEYWORD_ONLY) for each in parameters]
    command.__signature__ = Signature(keywords)  # type: ignore[attr-defined]
    command.__name__, command.__doc__ = ask.__name__, ask.__doc__
    return command
