"""What is to be run: a study at each of its corners, and where its η and steps came from."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import CornerName, Findings
from vlsi_sim.study import Study
from vlsi_sim.theory import Theory

GIVEN = "as given"
NOT_NEEDED = "not needed"


@dataclass(frozen=True)
class Plan:
    """A question makes one, has `search.planning` fill in η and the steps, and hands it on."""

    study: Study
    eta_source: str = GIVEN
    steps_source: str = GIVEN
    findings: Findings = ()
    corners: Mapping[CornerName, Study] = field(default_factory=dict)
    """The study at each corner, in the order written. Empty if it is run as it is written."""
    theories: Mapping[CornerName, Theory] = field(default_factory=dict, compare=False)
    """What planning has solved, briefly, of each of `studies`."""
    then_at: tuple[Study, ...] = ()
    """Other corners at which the final weights are to be measured too."""
    is_served: bool = False
    """Whether the run at the study's `origin` does that for this one."""

    @classmethod
    def at_corners(cls, study: Study) -> Self:
        """The plan of a question that judges the same dies at every corner."""
        corners: dict[CornerName, Study] = {**study._at_each_corner()}  # type: ignore[dict-item]
        for name, own in corners.items():
            if (own.run.dies, own.run.seed) != (study.run.dies, study.run.seed):
                raise InputError(
                    f"corner {brief(name)}: changes run.dies or run.seed, but every corner is "
                    "judged on the same dies. Set those under [run]"
                )
        return cls(study, corners=corners)

    @property
    def studies(self) -> Mapping[CornerName, Study]:
        """The studies that are run: one at each corner, or else the study itself."""
        return self.corners or {None: self.study}

    def at(self, corner: CornerName) -> "Plan":
        """The part of it that runs one of `studies`."""
        theory = self.theories.get(corner)
        own = replace(self, study=self.studies[corner], corners={})
        return replace(own, theories={None: theory} if theory else {})

    def changed(self, change: Callable[[Study], Study]) -> "Plan":
        """The plan with one change made to the study and at each corner."""
        corners = {name: each.everywhere(change) for name, each in self.corners.items()}
        return replace(self, study=self.study.everywhere(change), corners=corners, theories={})

    def of(self, study: Study) -> "Plan":
        """The plan of a variant of its study, which keeps the η and the steps."""
        return replace(self, study=study, corners=Plan.at_corners(study).corners, theories={})


def with_run(study: Study, **values: int) -> Study:
    """The study with other `steps` or `dies`. No value follows from these, so none is checked."""
    if all(getattr(study.run, name) == value for name, value in values.items()):
        return study
    return study.everywhere(lambda each: _with(each, study, "run", values))


def with_eta(study: Study, eta: float) -> Study:
    """The study with another η. Only a user's rule may have values that follow from it."""
    if not study.learner.is_compiled:
        return study.replace({"learner.eta": eta})
    return study.everywhere(lambda each: _with(each, study, "learner", {"eta": eta}))


def _with(study: Study, first: Study, name: str, values: Mapping[str, float]) -> Study:
    """The study with these values in a table, but for any in which it differs from the first."""
    table, firsts = getattr(study, name), vars(getattr(first, name))
    shared = {key: value for key, value in values.items() if vars(table)[key] == firsts[key]}
    return study.model_copy(update={name: table.model_copy(update=shared)})
