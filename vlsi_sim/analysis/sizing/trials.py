"""Tries designs on paired dies, for the optimisers."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from vlsi_sim.analysis.signoff.counting import scores_of
from vlsi_sim.analysis.sizing.problem import WALL, Design
from vlsi_sim.analysis.sizing.space import Objective, Space
from vlsi_sim.checks.judged_patterns import shares_a_test_set
from vlsi_sim.findings import CornerName
from vlsi_sim.runs.work import step_cost
from vlsi_sim.search.planning import late_errors
from vlsi_sim.search.trials import for_choosing
from vlsi_sim.study import Study
from vlsi_sim.study.costs import cost_excess
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array
from vlsi_sim.theory import attempt
from vlsi_sim.verdicts.dies import states_of
from vlsi_sim.verdicts.margin import Margin, margin_of

DESIGNS_PER_AXIS = 200
WORK_OF_THEORY = 5e8
"""About the most that the general solver takes for one design, as `work.step_cost` counts."""
WORK_OF_A_CLOSED_FORM = 2e5
"""About what a closed form takes for one die, as `work.step_cost` counts."""


@dataclass(eq=False)
class Sample:
    """Some dies at one corner, whose quantile stands for the yield there."""

    corner: CornerName
    dies: Sequence[int]
    level: float
    offset: float = 0.0
    """What fresh dies showed that the quantile lacks."""
    by_theory: bool = False
    quantiles: dict[Design, float] = field(default_factory=dict)

    def shortfall(self, design: Design) -> float:
        quantile = self.quantiles[design]
        return quantile + self.offset if quantile < WALL else WALL


def smooth_quantile(scores: Array, level: float) -> float:
    """A quantile as the mean of the ranks around it, which has fewer kinks than any one of them."""
    count = len(scores)
    reach = math.sqrt(count * level * (1 - level)) + 1
    weights = np.maximum(reach - np.abs(np.arange(count) - level * (count - 1)), 0)
    ranked = np.sort(scores)[weights > 0]
    mean = np.average(np.maximum(ranked, -WALL), weights=weights[weights > 0])
    return min(float(mean), WALL)


class DesignTrials:
    """A `Problem`. Only the `active` samples are run, so a corner that never binds costs little."""

    def __init__(
        self, space: Space, objective: Objective, limited: list[str], resources: Resources
    ) -> None:
        self.space, self.axes = space, [each.axis for each in space.fields]
        self.limited = limited
        """The costs that `[spec]` limits at any corner."""
        self.active: list[Sample] = []
        self.minds_bounds = False
        """Whether dies above their η bound fail. Theory costs time, so only once it matters."""
        self.tried: dict[Design, None] = {}
        self.runs = self.solved = 0
        self._objective, self._resources = objective, resources
        self._costs: dict[Design, float] = {}
        self._overruns: dict[Design, Array] = {}

    @property
    def is_spent(self) -> bool:
        return len(self.tried) >= DESIGNS_PER_AXIS * (len(self.axes) + 1)

    def cost(self, design: Design) -> float:
        if design not in self._costs:
            found = self.space.at(design)
            self._costs[design] = self._objective(found.study) if found else math.inf
        return self._costs[design]

    def overruns(self, design: Design) -> Array:
        """The excess of each cost in `limited`, at the corner where it is worst."""
        if self.limited and design not in self._overruns:
            found = self.space.at(design)
            each = [cost_excess(own) for own in found.studies.values()] if found else []
            worst = [max((e.get(n, -WALL) for e in each), default=WALL) for n in self.limited]
            self._overruns[design] = np.clip(worst, -WALL, WALL)
        return self._overruns.get(design, np.empty(0))

    def shortfalls(self, designs: Sequence[Design]) -> Array:
        self.measure(designs, self.active)
        return np.array([[each.shortfall(design) for each in self.active] for design in designs])

    def measure(self, designs: Sequence[Design], samples: Sequence[Sample]) -> None:
        to_train: list[tuple[Design, Sample, Study]] = []
        for design in dict.fromkeys(designs):
            for sample in (each for each in samples if design not in each.quantiles):
                self.tried[design] = None
                if (found := self.space.at(design)) is None:
                    sample.quantiles[design] = WALL
                    continue
                study = found.studies[sample.corner]
                if sample.by_theory and (scores := predicted_scores(study)) is not None:
                    self.solved += 1
                    sample.quantiles[design] = smooth_quantile(scores, sample.level)
                else:
                    to_train.append((design, sample, study))
        if not to_train:
            return
        activity = f"Trying design {len(self.tried)}"
        lots = [(_to_search(study), sample.dies) for _, sample, study in to_train]
        found_scores = scores_of(lots, self._resources.stage(activity))
        for (design, sample, study), scores in zip(to_train, found_scores, strict=True):
            if self.minds_bounds:
                scores = np.maximum(scores, np.resize(margin_of(study).excess, len(scores)))
            self.runs += 1
            sample.quantiles[design] = smooth_quantile(scores, sample.level)


def _to_search(study: Study) -> Study:
    """The study to search on. A test set that all dies share is kept to judge the fresh ones."""
    return for_choosing(study) if shares_a_test_set(study) else study


def is_quicker_by_theory(study: Study) -> bool:
    """Whether theory costs less than training. It goes by sizes, so that results repeat."""
    spec, work = study.spec, study.run.dies * (study.run.steps or 0) * step_cost(study)
    # Theory knows only the mean error of a chip that keeps learning.
    if spec.accuracy is not None or "frozen" in states_of(study) or study.run.hold:
        return False
    if work <= WORK_OF_A_CLOSED_FORM:
        return False
    theory = margin_of(study).theory
    needed = WORK_OF_THEORY
    if theory is not None and theory.method == "closed form":
        needed = WORK_OF_A_CLOSED_FORM * len(theory.dies)
    return work > needed and predicted_scores(study) is not None


def predicted_scores(study: Study) -> Array | None:
    """Each die's score by its late mean error. None unless exact theory has all the dies."""
    theory, limit, eta = attempt(study), study.error_limit, study.learner.eta
    if not theory.exact or limit is None or eta is None:
        return None
    if theory.varies and len(theory.dies) < study.run.dies:
        return None
    with np.errstate(all="ignore"):
        errors = late_errors(theory, eta, study.run.steps)
        scores = np.log(np.maximum(errors, 1e-300) / limit)
    is_lost = np.isnan(scores) | (Margin(eta, len(scores), theory).excess > 0)
    return np.where(is_lost, np.inf, scores)
