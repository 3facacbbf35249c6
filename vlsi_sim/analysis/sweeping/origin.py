"""Tells whether stored points are of this sweep, of its study from other code, or of neither."""

import hashlib
import json
import re
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from vlsi_sim.analysis.sweeping.result import SweepResult

_NAMES_CONTENT = re.compile(r'(base|data|initial_weights|class)"|[:/\\]')
"""Finds a file, a data set or a user's code in a study's text."""


class Origin(NamedTuple):
    """What a sweep's points were computed from. Version 0.1.0 recorded only the first."""

    inputs: str = ""
    """A digest of the study, the mode, and the contents of its files and its `chip.base`."""
    build: str = ""
    written: str = ""
    """A digest of the study's own text and the mode, which no change to the code alters."""

    @classmethod
    def of(cls, identity: str, study: Any, theory_only: bool) -> "Origin":
        """The origin for a `SweepGrid.identity` and the study as it was written."""
        inputs, _, build = identity.partition(" ")
        text = json.dumps([study, theory_only], sort_keys=True)
        return cls(inputs, build, hashlib.sha256(text.encode()).hexdigest())

    def is_same_work(self, other: "Origin") -> bool:
        return (self.inputs, self.build) == (other.inputs, other.build)

    def supersedes(self, other: "Origin") -> bool:
        """Whether `other` is the same study from another build.

        Either digest shows it: `inputs` survives a move to another folder, and `written` a change
        to the catalogue or to the fields of a chip.
        """
        is_same_study = self.inputs == other.inputs or self.written == other.written
        return is_same_study and self.build != other.build


def inputs_digest(written: Any, order: list[list[str]], contents: str, theory_only: bool) -> str:
    """The digest of a sweep's inputs, as version 0.1.0 made it, so that its files are known.

    `order` has the names of the corners and of the axes, and `contents` is a digest of the files.
    """
    parts = [written, order, contents, theory_only, "0.1.0"]
    return hashlib.sha256(json.dumps(parts, sort_keys=True).encode()).hexdigest()


def contradicts_identity(result: "SweepResult") -> bool:
    """Whether a stored sweep's study is shown not to be the one that was swept.

    Older checksums leave the study out. Its identity stands in, unless files went into that too.
    """
    if not {"study_as_written", "identity"} <= result.attrs.keys():
        return True
    written = json.loads(result.attrs["study_as_written"])
    if _NAMES_CONTENT.search(json.dumps(written, separators=(",", "="))):
        return False
    corners = result["corner"].to_numpy().tolist() if "corner" in result.dims else []
    order = [corners, [name for name in result.dimensions if name != "corner"]]
    digest = inputs_digest(written, order, hashlib.sha256().hexdigest(), result.theory_only)
    return not result.attrs["identity"].startswith(digest)
