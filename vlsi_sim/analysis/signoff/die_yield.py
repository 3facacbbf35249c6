"""How many dies meet the specification?"""

import math
from collections.abc import Iterator, Sequence
from concurrent.futures import Executor
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

from vlsi_sim.analysis.signoff.judging import judge, signoff_plan, target_of
from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.findings import CornerName, Finding, announce
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.programming import Programming
from vlsi_sim.runs.result import StudyResult, picked
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_excess, run_costs
from vlsi_sim.study.sections.spec import Weights
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import CONFIDENCE, Array
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.dies import DieResults
from vlsi_sim.verdicts.rules import DEFAULT_YIELD, on_the_yield

WORST_DIES = 5
_OF_A_CORNER = (
    *("corner", "fraction", "low", "high", "passed", "dies", "learning_fraction"),
    *("frozen_fraction", "diverged", "unstable", "settled", "demonstrated", "meets_spec"),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DieYield(StudyResult):
    """The share of dies that meet `[spec]` at every corner, with its 95% interval.

    The errors, the costs and the counts of lost dies are those of the worst corner.
    """

    count: Count
    runs: dict[CornerName, Simulation]
    """At each corner, the curves and weights of up to 10,000 dies."""
    target_yield: float = DEFAULT_YIELD

    judges = True
    confidence = CONFIDENCE
    reporter = "signoff.die_yield"
    keys = (
        *("fraction", "low", "high", "confidence", "passed", "dies", "diverged"),
        *("running_away", "unstable", "eta_max"),
        *("target_yield", "demonstrated", "settled", "misjudged", "eta", "steps"),
        *("weights", "learning_fraction", "frozen_fraction", "costs", "over_cost"),
        *("corner", "corners", "every_corner_fraction"),
        *("die_residuals", "die_accuracies", "worst_dies", "programming"),
    )

    def _grounds(self) -> Iterator[Finding]:
        return on_the_yield(self.count, self.target_yield)

    @property
    def demonstrated(self) -> bool:
        """Whether the whole interval reaches `target_yield`, and nothing is left in doubt."""
        return self.decision == "pass"

    @property
    def passed(self) -> int:
        """How many dies meet every limit at every corner."""
        return self.count.passed

    @property
    def dies(self) -> int:
        return self.count.dies

    @property
    def fraction(self) -> float:
        """The yield, which is also called `every_corner_fraction`."""
        return self.passed / self.dies

    every_corner_fraction = fraction

    @property
    def low(self) -> float:
        return self.count.interval[0]

    @property
    def high(self) -> float:
        return self.count.interval[1]

    @property
    def shortfalls(self) -> Array:
        """By how much each die misses its tightest limit. It passes at 0 or less."""
        return self.count.shortfalls

    @property
    def worst_dies(self) -> list[int]:
        """The numbers of those that do worst at `corner`. Trace them in `measured.study`."""
        return self.count.at(self.corner).worst_dies(WORST_DIES)

    @property
    def weights(self) -> Weights:
        """Which of the two yields `fraction` is: as `spec.weights` says, or else the worse."""
        return self.count.weights

    @property
    def learning_fraction(self) -> float:
        """The yield of a chip that keeps learning, and is judged on its mean."""
        return self.count.passed_if("learning") / self.dies

    @property
    def frozen_fraction(self) -> float:
        """The yield of the final weights, where learning is switched off."""
        return self.count.passed_if("frozen") / self.dies

    @property
    def misjudged(self) -> float:
        """About how many dies their own noise has put on the wrong side of a limit."""
        return self.count.misjudged

    @property
    def corner(self) -> CornerName:
        """The corner that the fewest dies pass, and among equals that of the larger error."""
        return self.count.corner

    @cached_property
    def by_corner(self) -> dict[CornerName, "DieYield"]:
        """The count at each corner alone. Empty without corners."""
        return {
            name: replace(
                self,
                study=run.study,
                noted=tuple(each for each in self.noted if each.corner in (None, name)),
                count=self.count.at(name),
                runs={name: run},
            )
            for name, run in self.runs.items()
            if name is not None
        }

    @property
    def corners(self) -> list[dict[str, Any]]:
        """The main figures at each corner, in the order written."""
        return [picked(each, *_OF_A_CORNER) for each in self.by_corner.values()]

    @property
    def measured(self) -> Simulation:
        """The run at the worst corner."""
        return self.runs[self.corner]

    @property
    def results(self) -> DieResults:
        return self.count.corners[self.corner]

    @property
    def costs(self) -> dict[str, float | None]:
        """The area in µm², and the energy in J and the time in s of the whole run."""
        return run_costs(self.measured.study)

    @property
    def programming(self) -> Programming | None:
        """What programming the initial weights took and left, if they were programmed."""
        return self.measured.programming

    @property
    def over_cost(self) -> list[str]:
        """The costs that are above their limits, which no die can make up for."""
        return [name for name, excess in cost_excess(self.measured.study).items() if excess > 0]

    @property
    def diverged(self) -> int:
        return self.dies - int(self.results.survived.sum())

    @property
    def running_away(self) -> int:
        """How many dies end with a rising error. They fail, as diverged dies do."""
        return int(self.results.runs_away.sum())

    @property
    def eta_max(self) -> float:
        """The least of the dies' bounds by exact theory, and NaN without that."""
        return self.results.margin.eta_max if self.results.margin else math.nan

    @property
    def unstable(self) -> int:
        """The dies whose η is above their bound, whether or not they have diverged yet."""
        return int(self.results.unstable.sum())

    @property
    def settled(self) -> bool:
        """Whether the error and the weights of the surviving dies are level at the end."""
        return self.measured.still_moving is None

    @property
    def eta(self) -> float:
        return self.measured.eta

    @property
    def steps(self) -> int:
        return self.measured.steps

    @property
    def die_residuals(self) -> Array:
        """Each die's error while it learns, and in `die_accuracies` its accuracy."""
        return self.results.judged("learning")[0]

    @property
    def die_accuracies(self) -> Array | None:
        return None if self.measured.accuracy is None else self.results.judged("learning")[1]


def die_yield(
    study: Study,
    target_yield: float | None = None,
    *,
    threads: int | None = None,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: Progress = silent,
) -> DieYield:
    """Train the study's dies at every corner, and count those that meet `[spec]`.

    Parameters
    ----------
    study
        With a `[spec]`, and any `[sweep.corners]`.
    target_yield
        The share of dies that must pass. By default 0.9, or `size.target_yield` if higher.
    threads
        How many to use; one for each core by default.
    executor
        Trains the dies, in place of threads. The numbers are the same anywhere.
    scheduler
        The address of a Dask cluster, which then trains the dies.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    DieYield
        The `decision`, and the share that pass at all corners, with each corner's in `by_corner`.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> counted = vs.die_yield(study, target_yield=0.9)
    >>> counted.passed, counted.dies, counted.decision
    (40, 40, 'pass')
    """
    target = target_of(study, target_yield)
    resources, plan = Resources(threads, progress, executor, scheduler), signoff_plan(study, target)
    announce(plan.findings)
    return yield_of(resolve(plan, resources), target, resources)


def yield_of(
    plan: Plan, target: float, resources: Resources, dies: Sequence[int] | None = None
) -> DieYield:
    """Train and count a resolved plan's own dies, or those of these numbers."""
    result = count_of(plan, target, resources, dies)
    return held_to_bounds(result, resources, result.count)


def count_of(
    plan: Plan, target: float, resources: Resources, dies: Sequence[int] | None = None
) -> DieYield:
    """`yield_of` for a caller that takes the last step, `held_to_bounds`, itself."""
    runs, count = judge(plan, resources, dies)
    return DieYield(
        study=plan.study, noted=plan.findings, count=count, runs=runs, target_yield=target
    )
