"""The errors and the wording that the readers' messages share."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from vlsi_sim.errors import InputError, brief

CUT = "The file is cut short or damaged"
_MOST_CHOICES = 12


def choices(names: Iterable[str]) -> str:
    """Each of a file's own names once, for a message."""
    distinct = list(dict.fromkeys(names))
    more = f" and {len(distinct) - _MOST_CHOICES:,} more" * (len(distinct) > _MOST_CHOICES)
    return ", ".join(map(brief, distinct[:_MOST_CHOICES])) + more


class LineError(InputError):
    """A fault at one line, raised where the file's name is not known."""

    def __init__(self, line: int, problem: str) -> None:
        super().__init__(f"line {line}: {problem}")


@contextmanager
def about(subject: str) -> Iterator[None]:
    """Start the message of a refusal with what it is about."""
    try:
        yield
    except InputError as error:
        raise InputError(f"{subject}: {error}") from None
