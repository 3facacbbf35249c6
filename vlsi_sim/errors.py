"""What the library raises and warns with, and the wording that those messages share."""

import difflib
import re
import reprlib
from collections.abc import Iterable, Sequence
from numbers import Integral

_CONTROLS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u2028-\u202e\u2066-\u2069\ufeff]")
"""What a terminal obeys or does not show, apart from tabs and line ends."""


class InputError(ValueError):
    """Bad input. The message is complete, and fit to show to a user without a traceback."""

    def __str__(self) -> str:
        return printable(super().__str__())


class ResourceError(InputError):
    """The input is sound, but a disk, a cache or a cluster failed. The message names the remedy."""


class FieldError(ValueError):
    """A refusal of one field, which `field` names by its path below the refusing table."""

    def __init__(self, field: str, value: object, problem: str) -> None:
        super().__init__(f"{field} = {brief(value)}: {problem}")


class StudyWarning(UserWarning):
    """The study can be run, but probably does not do what its author meant."""


def printable(text: str) -> str:
    """Text for a terminal, with any control character in a user's names spelled out."""
    return _CONTROLS.sub(lambda found: ascii(found[0])[1:-1], text)


def plural(count: int, noun: str) -> str:
    """A count with its noun, as in "1 die" and "1,000 dies"."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def listed(names: Sequence[str], joint: str = "and") -> str:
    """Names in a sentence, as in "`a`, `b` and `c`"."""
    *others, last = (f"`{name}`" for name in names)
    return f"{', '.join(others)} {joint} {last}" if others else last


def brief(value: object) -> str:
    """Show a value in a message, however large it is."""
    shortener = reprlib.Repr()
    shortener.maxstring = 200
    shortener.maxlevel = 2
    return shortener.repr(value)


def suggest(name: object, valid: Iterable[str]) -> str:
    """List the valid names, leading with the nearest one if `name` looks like a misspelling."""
    names = list(valid)
    nearest = difflib.get_close_matches(str(name).lower(), names, n=1)
    guess = f"Did you mean '{nearest[0]}'? " if nearest else ""
    return f"{guess}Valid: {', '.join(names)}"


def check_whole(name: str, value: object, least: int) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool) or int(value) < least:
        raise InputError(f"{name} = {brief(value)}: must be a whole number from {least}")
