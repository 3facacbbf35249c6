"""The count of good dies, and what is unsure about it."""

import dataclasses
import math
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from vlsi_sim.analysis.signoff import binomial
from vlsi_sim.analysis.signoff.blurring import misjudged_dies
from vlsi_sim.analysis.signoff.judging import (
    Shortfalls,
)
from vlsi_sim.analysis.signoff.margin import Margin
from vlsi_sim.errors import plural
from vlsi_sim.findings import Finding
from vlsi_sim.runs.plan import CornerName, over_corners
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.runs.verdicts import Verdicts, die_shortfalls, verdicts_of
from vlsi_sim.study.costs import cost_excess, run_costs
from vlsi_sim.study.spec import Weights
from vlsi_sim.support.statistics import CONFIDENCE, Array

WORST_DIES = 5
_OF_A_CORNER = (
    *("corner", "fraction", "low", "high", "passed", "dies", "learning_fraction"),
    *("frozen_fraction", "diverged", "unstable", "settled", "demonstrated", "meets_spec"),
)


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class DieYield(StudyResult):
    """The share of dies that meet `[spec]` on one task, with its exact 95% interval.

    With corners, the figures are the worst corner's, and `measured.study` is the study there.
    """

    measured: Simulation
    """The curves and weights of up to 10,000 dies, which show whether the run has settled."""
    all_dies: Verdicts | None = None
    """The verdicts, where `measured` may not hold all the dies."""
    target_yield: float | None = None
    margin: Margin | None = None
    corner: CornerName = None
    by_corner: dict[CornerName, "DieYield"] = field(default_factory=dict)
    """The count at each corner. Empty without corners."""

    confidence = CONFIDENCE
    reporter = "signoff.die_yield"
    keys = (
        *("fraction", "low", "high", "confidence", "passed", "dies", "diverged"),
        *("running_away", "unstable", "eta_max"),
        *("target_yield", "demonstrated", "settled", "misjudged", "eta", "steps"),
        *("weights", "learning_fraction", "frozen_fraction", "costs", "over_cost"),
        *("corner", "corners", "every_corner_fraction"),
        *("die_residuals", "die_accuracies", "worst_dies"),
    )

    def seen_at(self, corner: CornerName) -> "DieYield":
        """The same count, with the figures of this corner in place of the worst one's."""
        own = self.by_corner.get(corner, self)
        return dataclasses.replace(
            own, study=self.study, findings=self.findings, by_corner=self.by_corner
        )

    @cached_property
    def verdicts(self) -> Verdicts:
        return self.all_dies or verdicts_of(self.measured)

    @cached_property
    def shortfalls(self) -> Array:
        """By how much each die misses its tightest limit. It passes at 0 or less."""
        return die_shortfalls(self.verdicts)

    @property
    def worst_dies(self) -> list[int]:
        """The numbers of those that do worst, the worst first. Trace them in `measured.study`."""
        return [int(die) for die in np.argsort(-self.shortfalls, kind="stable")[:WORST_DIES]]

    @property
    def weights(self) -> Weights:
        """Which of the two yields `fraction` is."""
        return (self.verdicts.study.spec.weights or "learning") if self.steps else "frozen"

    @property
    def learning_fraction(self) -> float:
        """The yield of a chip that keeps learning, and is judged on its mean."""
        return self._passing("learning") / self.dies

    @property
    def frozen_fraction(self) -> float:
        """The yield of the final weights, where learning is switched off."""
        return self._passing("frozen") / self.dies

    def _passing(self, weights: Weights) -> int:
        return int(np.sum(die_shortfalls(self.verdicts, weights) <= 0))

    @property
    def only_while_learning(self) -> bool:
        """Whether `spec.weights` is not stated, and frozen weights would not earn this pass."""
        if self.verdicts.study.spec.weights or not self.meets_spec:
            return False
        frozen = self._passing("frozen")
        if self.target_yield is None:
            return frozen < self.dies
        return binomial.interval(frozen, self.dies)[0] < self.target_yield

    @property
    def costs(self) -> dict[str, float | None]:
        """The area in µm², and the energy in J and the time in s of the whole run."""
        return run_costs(self.verdicts.study)

    @property
    def over_cost(self) -> list[str]:
        """The costs that are above their limits, which no die can make up for."""
        return [name for name, excess in cost_excess(self.verdicts.study).items() if excess > 0]

    @property
    def corners(self) -> list[dict[str, Any]]:
        """The main figures at each corner, in the order written."""
        counts = self.by_corner.values()
        return [{key: getattr(each, key) for key in _OF_A_CORNER} for each in counts]

    @property
    def passed_everywhere(self) -> int:
        """The dies that pass at every corner. They are fewer where corners fail different dies."""
        return int(np.sum(np.max(list(self.corner_shortfalls.values()), axis=0) <= 0))

    @property
    def corner_shortfalls(self) -> Shortfalls:
        return {name: each.shortfalls for name, each in (self.by_corner or {None: self}).items()}

    @property
    def every_corner_fraction(self) -> float:
        return self.passed_everywhere / self.dies

    @property
    def only_corner_by_corner(self) -> bool:
        """Whether each corner demonstrates the target, but too few dies pass at all of them."""
        low, _ = binomial.interval(self.passed_everywhere, self.dies)
        return bool(self.demonstrated) and low < (self.target_yield or 0)

    @property
    def passed(self) -> int:
        return int(np.sum(self.shortfalls <= 0))

    @property
    def dies(self) -> int:
        return self.verdicts.dies

    @property
    def diverged(self) -> int:
        return self.dies - int(self.verdicts.survived.sum())

    @property
    def running_away(self) -> int:
        return self.measured.running_away

    @property
    def eta_max(self) -> float:
        """The least of the dies' bounds by exact theory, and NaN without that."""
        return self.margin.eta_max if self.margin else math.nan

    @property
    def unstable(self) -> int:
        """The dies whose η is above that bound, whether or not they have diverged yet."""
        return self.margin.unstable if self.margin else 0

    @property
    def sound(self) -> int:
        """The dies that passed, less those that are unstable and so passed by luck."""
        is_stable = self.margin.excess <= 0 if self.margin else True
        return int(np.sum((self.shortfalls <= 0) & is_stable))

    @property
    def fraction(self) -> float:
        return self.passed / self.dies

    @property
    def low(self) -> float:
        return binomial.interval(self.passed, self.dies)[0]

    @property
    def high(self) -> float:
        return binomial.interval(self.passed, self.dies)[1]

    @property
    def demonstrated(self) -> bool | None:
        """Whether the whole interval reaches `target_yield`, with no credit for unstable dies."""
        low, _ = binomial.interval(self.sound, self.dies)
        return None if self.target_yield is None else low >= self.target_yield

    @property
    def is_missed(self) -> bool:
        """Whether the whole interval lies under the target, so that more dies would not help."""
        return binomial.interval(self.sound, self.dies)[1] < (self.target_yield or 0)

    @property
    def meets_spec(self) -> bool | None:
        """Without a target yield, only all dies or none give a verdict."""
        if self.target_yield is not None:
            return self.demonstrated
        return None if 0 < self.sound < self.dies else self.sound > 0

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
        return self.verdicts.judged("learning")[0]

    @property
    def die_accuracies(self) -> Array | None:
        return None if self.measured.accuracy is None else self.verdicts.judged("learning")[1]

    @cached_property
    def misjudged(self) -> float:
        """About how many dies their own noise has put on the wrong side of a limit."""
        return misjudged_dies(self.verdicts, self.measured, self.weights)

    @property
    def is_blurred(self) -> bool:
        # A quarter of the interval's width is the standard error of the count.
        return self.misjudged > self.dies * (self.high - self.low) / 4

    def doubts(self) -> Iterator[Finding]:
        """What is unsure about the count, at any corner."""
        counts = self.by_corner or {None: self}
        yield from over_corners({name: each._own_doubts() for name, each in counts.items()})
        if self.only_corner_by_corner:
            yield Finding(
                "corners-apart",
                "sweep.corners",
                f"the corners fail different dies: only {self.passed_everywhere:,} of "
                f"{self.dies:,} pass at all of them, which does not demonstrate the target",
            )

    def _own_doubts(self) -> Iterator[Finding]:
        yield from self.margin.findings() if self.margin else ()
        if self.diverged == self.dies:
            return
        if self.running_away:
            yield Finding(
                "running-away",
                "learner.eta",
                f"the error of {self.running_away:,} of {self.measured.dies:,} dies is running "
                "away, so a longer run would fail them. Lower learner.eta, or raise run.steps "
                "to see",
            )
        if not self.settled:
            yield Finding(
                "not-settled",
                "run.steps",
                f"the run has not settled: {self.measured.still_moving} after "
                f"{plural(self.steps, 'step')}, so the yield holds for that length of training "
                "only. Raise run.steps",
            )
        if self.is_blurred:
            yield Finding(
                "blurred",
                "run.steps",
                f"each die's own noise blurs the count: about {self.misjudged:.0f} of "
                f"{self.dies:,} dies may be on the wrong side of the limit by chance. "
                "Raise run.steps to average each die for longer",
            )
        if self.only_while_learning:
            yield Finding(
                "only-learning",
                "spec.weights",
                "this yield is of a chip that keeps learning. With its final weights frozen it is "
                f"only {self.frozen_fraction:.1%}. Set spec.weights to 'learning' or 'frozen', as "
                "the chip will be used; a smaller learner.eta narrows the gap",
            )
