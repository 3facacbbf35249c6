"""Sets up the studies of a reproduction, with the user's changes."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from vlsi_sim.analysis.evaluation.evaluation import Evaluation
from vlsi_sim.analysis.paper.conclusions import Conclusions
from vlsi_sim.errors import InputError, brief
from vlsi_sim.runs.plan import GIVEN, Plan
from vlsi_sim.runs.work import affordable_steps, round_up
from vlsi_sim.search.planning import FASTEST, FEWEST_STEPS, MOST_WORK, SETTLING, settling_steps
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress
from vlsi_sim.theory import Theory, solve

COMPARED = ("gradient", "node", "weight")
"""The rules that the paper compares."""
PERTURBING = ("node", "weight")
ALWAYS_FIXED = ("learner.rule", "learner.eta")
UNREAD = ("spec", "sweep", "size")
CHOSEN = "chosen by the reproduction"

Changes = Mapping[str, Any]
Plans = dict[str, Plan]
Runs = Mapping[str, Evaluation]


@dataclass(frozen=True, kw_only=True)
class Experiment:
    """How one result of the paper is simulated and judged. Plans and runs share their labels."""

    name: str
    section: str
    summary: str
    plans: Callable[["Planner"], Plans]
    conclusions: Callable[[Runs], Conclusions]
    defaults: Changes = field(default_factory=dict)
    """Its departures from the chip of Figure 2, which the user may change."""
    fixes: tuple[str, ...] = ()
    """The paths that it sets itself, beside the rule and η."""


class Planner:
    """A maker of an experiment's studies, from its defaults and then the user's changes."""

    def __init__(self, experiment: Experiment, changes: Changes, progress: Progress) -> None:
        self.experiment, self.changes, self.progress = experiment, changes, progress
        for path, value in changes.items():
            self._refuse_if_fixed(str(path), value)

    def study(self, rule: str, defaults: Changes | None = None) -> Study:
        paper = {"chip": {"inputs": 20, "outputs": 25}, "learner": {"rule": rule, "sigma": 1e-3}}
        study = Study.model_validate(paper).replace(
            {**self.experiment.defaults, **(defaults or {})}
        )
        return study.replace(self.changes)

    def theory(self, study: Study) -> Theory:
        """The theory that a plan is made from.

        That of a reference chip will do for planning, though not for judging.
        """
        theory = solve(study, self.progress)
        if not theory.eta_fastest > 0:
            cause = theory.reason or f"No η is stable under rule '{study.learner.rule}'."
            raise self.refusal(f"takes its η from theory, which has none for this chip. {cause}")
        return theory

    def plan(
        self, study: Study, eta: float | None = None, time_constants: float | None = None
    ) -> Plan:
        """The study at its fastest η, with steps enough to settle, unless others are given.

        `run.steps` prevails over `time_constants`.
        """
        theory = self.theory(study)
        eta, eta_source = (theory.eta_fastest, FASTEST) if eta is None else (eta, CHOSEN)
        study = study.replace({"learner.eta": eta})
        if study.run.steps is not None:
            return Plan(study, eta_source, GIVEN)
        steps, steps_source = settling_steps(theory, eta), SETTLING
        if time_constants is not None and (rate := float(theory.at(eta).rate.min())) > 0:
            steps, steps_source = round_up(max(time_constants / rate, FEWEST_STEPS)), CHOSEN
        if steps > affordable_steps(study, MOST_WORK):
            raise self.refusal(
                f"would need {steps:,} steps on each of {study.run.dies:,} dies, which is too "
                "long to start unasked. Use fewer dies or a smaller chip, or give run.steps"
            )
        return Plan(study.replace({"run.steps": steps}), eta_source, steps_source)

    def refusal(self, problem: str) -> InputError:
        return InputError(f"'{self.experiment.name}' {problem}")

    def _refuse_if_fixed(self, path: str, value: object) -> None:
        setting, fixed = f"{path} = {brief(value)}", (*ALWAYS_FIXED, *self.experiment.fixes)
        if (table := path.partition(".")[0]) in UNREAD:
            raise InputError(f"{setting}: a reproduction does not read [{table}]")
        if any(f"{path}.".startswith(f"{e}.") or e.startswith(f"{path}.") for e in fixed):
            raise InputError(
                f"{setting}: '{self.experiment.name}' sets this itself. "
                f"Any field may be changed except {', '.join(fixed)}"
            )


def sites(study: Study) -> int:
    """D, the dimension of the perturbation."""
    return study.learner.site_count(study.chip)
