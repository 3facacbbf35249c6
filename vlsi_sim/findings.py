"""What a check or a run has to say about a study, as records that code can read."""

import warnings
from collections.abc import Iterable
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


def announce(findings: Iterable[Finding]) -> Findings:
    """Raise each as a warning to the caller of the public function that calls this."""
    findings = tuple(findings)
    for message in messages(findings):
        warnings.warn(message, StudyWarning, stacklevel=3)
    return findings
