"""What a check or a run has to say about a study, as records that code can read."""

import sys
import warnings
from collections.abc import Iterable
from itertools import takewhile
from traceback import walk_stack
from typing import NamedTuple

from vlsi_sim.errors import StudyWarning


class Finding(NamedTuple):
    """One remark about a study. Code reads its `code` and `path`, and only people its message."""

    code: str
    """The kind of remark, such as "no-effect"."""
    path: str
    """The dotted path of the setting that it concerns, or "" for none."""
    message: str
    """Whole as it stands, with the path and any corner in it."""
    corner: str | None = None
    """None if it holds at all corners, or the study has none."""


Findings = tuple[Finding, ...]


def messages(findings: Iterable[Finding]) -> tuple[str, ...]:
    """Their texts, each once."""
    return tuple(dict.fromkeys(finding.message for finding in findings))


def announce(findings: Iterable[Finding], known: Findings = ()) -> Findings:
    """Warn of those that are not `known` already, and give both together."""
    new = [each for each in dict.fromkeys(findings) if each not in known]
    for message in messages(new):
        warnings.warn(message, StudyWarning, stacklevel=_depth_in_package())
    return (*known, *new)


def _depth_in_package() -> int:
    """So that a warning points at the user's own line."""
    modules = (frame.f_globals.get("__name__", "") for frame, _ in walk_stack(sys._getframe(1)))
    return 1 + len(list(takewhile(lambda name: name.startswith("vlsi_sim."), modules)))
