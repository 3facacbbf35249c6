"""Theory and simulation, side by side."""

from dataclasses import dataclass
from functools import cached_property

from vlsi_sim.analysis.evaluation.advice import advice, verdict
from vlsi_sim.analysis.evaluation.comparison import (
    Check,
    check_residual,
    check_speed,
    check_untrained,
)
from vlsi_sim.analysis.evaluation.prediction import Prediction, prediction_of
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.planning import planned
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Evaluation(StudyResult):
    """What theory predicted, what the dies did, and whether the two agree."""

    predicted: Prediction
    measured: Simulation

    reporter = "evaluation.evaluation"
    keys = ("verdict", "advice", "agrees", "checks", "predicted", "measured")

    @cached_property
    def checks(self) -> tuple[Check, ...]:
        """The residual and the speed. There is nothing to check without exact theory."""
        if not self.predicted.exact:
            return ()
        if not self.measured.steps:
            return (check_untrained(self.predicted, self.measured),)
        return tuple(
            check(self.predicted, self.measured) for check in (check_residual, check_speed)
        )

    @property
    def agrees(self) -> bool | None:
        """Whether simulation agrees with theory. None without exact theory, or if it is open."""
        if any(check.agrees is False for check in self.checks):
            return False
        if not self.checks or self.checks[0].agrees is None:
            return None
        return True

    @property
    def verdict(self) -> str:
        """What happened, in a sentence."""
        return verdict(self.measured, self.predicted)

    @property
    def advice(self) -> tuple[str, ...]:
        """What to try next."""
        return advice(self.measured, self.predicted)

    @property
    def meets_spec(self) -> bool | None:
        """Missed also where exact theory says so, unless the dies have shown theory wrong."""
        return False if self.misses_by_theory else self.measured.meets_spec

    @property
    def misses_by_theory(self) -> bool:
        """Whether the sample met the specification only by luck."""
        predicted, measured = self.predicted, self.measured
        is_for_all = predicted.dies_solved == measured.dies or predicted.stable is False
        is_missed = predicted.meets_spec is False and is_for_all and self.agrees is not False
        return is_missed and bool(measured.meets_spec)


def evaluate(
    study: Study, *, threads: int | None = None, progress: Progress = silent
) -> Evaluation:
    """Predict and simulate a study, and compare the two.

    Parameters
    ----------
    study
        The chip, its learner, its task and its run.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Evaluation
        The `predicted` and the `measured` results, whether each `agrees` with the other, and a
        `verdict` in words.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> result = vs.evaluate(study)
    >>> result.predicted.exact, result.meets_spec
    (True, True)
    """
    resources = Resources(threads, progress)
    return evaluation_of(planned(study, resources), resources)


def evaluation_of(plan: Plan, resources: Resources, judges_frozen: bool = False) -> Evaluation:
    """Train a plan's dies, and set theory beside them."""
    measured = simulation_of(plan, resources, judges_frozen=judges_frozen)
    predicted = prediction_of(plan, resources.progress)
    return Evaluation(
        study=plan.study, findings=plan.findings, predicted=predicted, measured=measured
    )
