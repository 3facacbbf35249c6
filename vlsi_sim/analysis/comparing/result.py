"""How each way did, and which does best."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from vlsi_sim.devices.schema.values import SMALLEST
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.search.trials import ALIKE
from vlsi_sim.study import Study
from vlsi_sim.support.statistics import CONFIDENCE, Array, mean_of


@dataclass(frozen=True)
class WayResult:
    """How the dies did under one way, at its worst corner. One that cannot run has only a note."""

    name: str
    note: str = ""
    error: float | None = None
    """The mean over the dies that did not diverge."""
    error_sem: float | None = None
    accuracy: float | None = None
    accuracy_sem: float | None = None
    fraction: float | None = None
    """The share of dies that pass at all corners, from `fraction_low` to `fraction_high`."""
    fraction_low: float | None = None
    fraction_high: float | None = None
    diverged: int = 0
    passes: int | None = None
    """The passes of training, on the die or on the chip that the weights were copied from."""
    time: float | None = None
    """What one die takes for programming and training, in s, and its `energy` in J."""
    energy: float | None = None
    eta: float | None = None
    sigma: float | None = None
    outside: float | None = None
    """The share of the cells that programming left outside its window."""
    corner: str | None = None
    over: tuple[str, ...] = ()
    """Its costs that are over their limits in `[spec]`."""


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class WayComparison(StudyResult):
    """The same dies under each way of getting weights onto them.

    By the name of a way, `studies` has its tuned study, and `die_errors` and `die_accuracies` have
    each die's result. A copy has a study if it fine-tunes given weights for one task.
    """

    ways: tuple[WayResult, ...]
    """How the dies did under each way."""
    passes: int
    """What each way was allowed."""
    studies: dict[str, Study]
    die_errors: dict[str, Array]
    """By way and die, and NaN where one diverged."""
    die_accuracies: dict[str, Array]
    assumed: dict[str, Any]
    """The settings of programming that the study leaves out, with what was taken for each."""
    negligible: float
    """An error that is only rounding."""

    reporter = "comparing"
    keys = ("ways", "passes", "dies", "best", "ties", "assumed")

    @property
    def dies(self) -> int:
        return self.study.run.dies

    @property
    def by_accuracy(self) -> bool:
        """Whether the ways are ranked by their accuracy, and not by their error."""
        has_classes = any(each.accuracy is not None for each in self.ways)
        return ranks_by_accuracy(self.study, has_classes)

    def losses(self, name: str) -> Array:
        """What each die of a way is ranked by. Lower is better."""
        return 1 - self.die_accuracies[name] if self.by_accuracy else self.die_errors[name]

    @property
    def ranked(self) -> list[WayResult]:
        """The ways that ran, best first. One that costs too much, or diverges more, is worse."""

        def badness(way: WayResult) -> tuple[tuple[bool, int], float]:
            return _faults(way), float(np.nansum(self.losses(way.name)))

        return sorted((each for each in self.ways if each.name in self.die_errors), key=badness)

    @property
    def best(self) -> str:
        """The name of the way that does best."""
        return self.ranked[0].name

    @property
    def ties(self) -> list[str]:
        """The ways that these dies cannot tell from the best."""
        best, *others = self.ranked
        return [each.name for each in others if not self._is_worse(each, best)]

    def _is_worse(self, way: WayResult, best: WayResult) -> bool:
        """Whether its dies differ from the best way's by more than chance and tuning explain.

        The ratio counts too, since one very bad die would widen the standard error of a difference.
        """
        from scipy.special import stdtrit

        pairs = np.array([self.losses(way.name), self.losses(best.name)])
        own, least = pairs = pairs[:, np.isfinite(pairs).all(axis=0)]
        if _faults(way) > _faults(best) or len(own) < 2:
            return _faults(way) > _faults(best)
        has_ratio = not (self.by_accuracy or self.study.source.loss.is_signed)
        if own.mean() - least.mean() <= max(has_ratio * ALIKE * least.mean(), self.negligible):
            return False
        scales = [pairs, *[np.log(np.maximum(pairs, self.negligible or SMALLEST))] * has_ratio]
        # Any way might have come out first, so all ordered pairs share the chance of a mistake.
        ways = len(self.die_errors)
        limit = stdtrit(len(own) - 1, 1 - (1 - CONFIDENCE) / (len(scales) * ways * (ways - 1)))
        means = (mean_of(each[0] - each[1]) for each in scales)
        return any(each.value > limit * each.sem for each in means)


def _faults(way: WayResult) -> tuple[bool, int]:
    return bool(way.over), way.diverged


def ranks_by_accuracy(study: Study, has_classes: bool) -> bool:
    return has_classes and study.error_limit is None
