"""Tells whether stored points are of this sweep, of its study from other code, or of neither."""

import hashlib
import json
from typing import Any, NamedTuple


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
