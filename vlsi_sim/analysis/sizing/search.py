"""Alternates between optimising on paired dies and checking the answer on fresh ones.

Each lot of fresh dies also shows how far the paired dies were off, which the next round mends.
"""

import bisect
import math
from functools import partial
from typing import NamedTuple

import numpy as np

from vlsi_sim.analysis.rare.question import ORDINARY_DIES, rare_of
from vlsi_sim.analysis.rare.result import RareFailures
from vlsi_sim.analysis.rare.subset import score_at
from vlsi_sim.analysis.rare.tail import DIES_PER_LEVEL, Tail
from vlsi_sim.analysis.signoff.counting import scores
from vlsi_sim.analysis.signoff.die_yield import DieYield, yield_of
from vlsi_sim.analysis.sizing.optimiser import optimise
from vlsi_sim.analysis.sizing.problem import WALL, Design, changed, is_priced, standing
from vlsi_sim.analysis.sizing.trials import DesignTrials, Sample, is_quicker_by_theory
from vlsi_sim.runs.plan import Plan, with_run
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import CONFIDENCE

FRESH_FACTOR = 5
FEWEST_FAILURES = 60
"""That a lot of fresh dies would have at exactly the target."""
MOST_COUNTED = 100_000
"""Where a count would need more dies, subset simulation takes its place."""
ASSURANCE = 1.5
"""Standard errors by which a design aims above what fresh dies must show."""
RARE_MARGIN = 3.0
"""The factor on the failure rate by which a design aims higher under subset simulation."""
MOST_LOTS, MOST_RARE_LOTS = 4, 8
TAIL_DIES = 100
MOST_FOR_STUCK = 0.9
WORTH_ANOTHER_LOT = 0.01
"""The least share of the cost that is worth checking another design for."""


class CheckedDesign(NamedTuple):
    design: Design
    fresh: DieYield | RareFailures
    is_shown: bool
    """Whether it demonstrates the target, allowing for the other lots that had the chance to."""


class Search:
    """The rounds of one sizing, with the samples that they use and the designs that they check."""

    def __init__(
        self, plan: Plan, trials: DesignTrials, target: float, resources: Resources
    ) -> None:
        self.trials, self._target = trials, target
        self._resources = resources
        dies = plan.study.run.dies
        needed = math.ceil(round(FEWEST_FAILURES / (1 - target), 6))
        self.fresh_dies = max(FRESH_FACTOR * dies, needed)
        self.is_rare = needed > max(MOST_COUNTED, FRESH_FACTOR * dies)
        self.aim = 1 - (1 - target) / RARE_MARGIN if self.is_rare else _aim(target, self.fresh_dies)
        level = min(self.aim, max(1 - 3 / dies, 0.5))
        self.samples = [
            Sample(name, range(dies), level, by_theory=is_quicker_by_theory(each))
            for name, each in plan.studies.items()
        ]
        self.checked: list[CheckedDesign] = []
        self.ignored: list[int] = []
        self._is_blurred = False
        self._free = list(range(len(trials.axes)))

    def run(self, start: Design) -> CheckedDesign:
        """The cheapest design that demonstrated the target, or else the last that was checked."""
        design = self._optimised(start, is_near=False)
        self.ignored = self._ignored(design)
        for index in self.ignored:
            design = changed(design, index, start[index])
            self._free.remove(index)
        for lot in range(1, 1 + (MOST_RARE_LOTS if self.is_rare else MOST_LOTS)):
            self.checked.append(self._checked(design, lot))
            _, fresh, is_shown = self.checked[-1]
            if is_shown and lot > 1 and 1 - fresh.fraction > (1 - self.aim) / 2.5:
                break
            self._learn(design, fresh)
            following = self._optimised(design, is_near=True)
            old, new = standing(self.trials, design), standing(self.trials, following)
            is_cheaper = new.cost < old.cost - WORTH_ANOTHER_LOT * abs(old.cost)
            if is_shown and (new.violation or not is_cheaper):
                break
            is_stalled = following == design or new.violation > max(old.violation - 0.02, 0)
            if not is_shown and is_stalled:
                break
            design = following
        shown = [each for each in self.checked if each.is_shown]
        best = min(shown, key=lambda e: self.trials.cost(e.design), default=self.checked[-1])
        if self.is_rare and best.is_shown and best is not self.checked[0]:
            # Such an interval has no exact wider form. So only the first and this last one count.
            self.checked.append(best := self._checked(best.design, len(self.checked) + 1))
        return best

    def _optimised(self, design: Design, is_near: bool) -> Design:
        """The cheapest design on the paired dies. A corner joins once the design misses it."""
        trials, is_first = self.trials, True
        while True:
            trials.measure([design], self.samples)
            worst = max(self.samples, key=lambda each: each.shortfall(design))
            is_new = worst not in trials.active and (is_first or worst.shortfall(design) > 0)
            if is_new:
                trials.active.append(worst)
            elif not is_first:
                return design
            design = optimise(trials, design, self._free, is_near or not is_first)
            is_first = False

    def _ignored(self, design: Design) -> list[int]:
        """The fields that change neither a cost nor any corner's dies."""
        trials, found = self.trials, []
        for index, axis in enumerate(trials.axes):
            designs = [design, *(changed(design, index, end) for end in (axis.low, axis.high))]
            if is_priced(trials, design, index):
                continue
            for sample in sorted(self.samples, key=lambda each: each not in trials.active):
                trials.measure(designs, [sample])
                seen = [sample.quantiles[each] for each in designs]
                if np.ptp(seen) > 1e-9 or seen[0] >= WALL:
                    break
            else:
                found.append(index)
        return found

    def _checked(self, design: Design, lot: int) -> CheckedDesign:
        plan = self.trials.space.at(design)
        assert plan is not None, "the start is valid, and no invalid design is ever better"
        fresh = self.check(plan, lot)
        is_enough = self.is_rare or fresh.fraction >= share_needed(self._target, self.fresh_dies)
        return CheckedDesign(design, fresh, fresh.demonstrated and is_enough)

    def check(self, plan: Plan, lot: int) -> DieYield | RareFailures:
        """The yield of one lot of fresh dies. They count from 1."""
        if self.is_rare:
            few = plan.changed(partial(with_run, dies=ORDINARY_DIES))
            return rare_of(few, self._target, DIES_PER_LEVEL, self._resources, 1 - self.aim, lot)
        checking = self._resources.stage(f"Checking on {self.fresh_dies:,} fresh dies")
        first = lot * self.fresh_dies
        return yield_of(plan, self._target, checking, range(first, first + self.fresh_dies))

    def _learn(self, design: Design, fresh: DieYield | RareFailures) -> None:
        """Make the samples say of this design what the fresh dies said."""
        if fresh.unstable and not self.trials.minds_bounds:
            self.trials.minds_bounds = True
            for sample in self.samples:
                sample.quantiles.clear()
        if isinstance(fresh, RareFailures):
            truths = self._add_tails(fresh)
        else:
            self._is_blurred |= any(each.code == "blurred" for each in fresh.grounds)
            truths, apart = {}, _lost_beyond_the_worst_corner(fresh, self._is_blurred)
            for sample in self.samples:
                results = fresh.count.corners[sample.corner]
                own = scores(results)
                if results.margin and self.trials.minds_bounds:
                    own = np.maximum(own, np.resize(results.margin.excess, len(own)))
                truths[sample] = float(
                    np.quantile(own, 1 - (1 - self.aim) / apart, method="higher")
                )
        self.trials.measure([design], list(truths))
        for sample, truth in truths.items():
            if math.isinf(truth):
                # More dies diverged than the paired ones showed, so ask more of those.
                sample.level, sample.offset = 1.0, max(sample.offset, 0) + 0.3
                sample.quantiles.clear()
            elif sample.quantiles[design] < WALL:
                sample.offset = truth - sample.quantiles[design]

    def _add_tails(self, fresh: RareFailures) -> dict[Sample, float]:
        """Keep a lot's worst dies as samples, and return the score that each should have.

        They are among the worst of any other design too.
        """
        truths = {}
        at_worst = max(fresh.rate_at(name)[2] for name in fresh.tails)
        apart = max(fresh.failure_high / at_worst, 1) if at_worst else 1
        for name, tails in fresh.tails.items():
            for tail, allowed in _allowances(tails, (1 - self._target) / apart):
                dies = tail.deepest.dies
                truth = score_at(tail.deepest, allowed / RARE_MARGIN / tail.group.share)
                rows = np.flatnonzero(dies.scores >= truth)
                some = dies.pick(rows[:: math.ceil(len(rows) / TAIL_DIES)])
                self.samples.append(Sample(name, tail.to_fabricate(some), 0.5))
                truths[self.samples[-1]] = truth
        return truths


def _lost_beyond_the_worst_corner(fresh: DieYield, is_blurred: bool) -> float:
    """How many times as many dies count against the yield as fail at the worst corner.

    Other corners fail other dies, and in a blurred count those that noise may have passed add.
    """
    at_worst = fresh.dies - fresh.count.at(fresh.corner).passed
    lost = fresh.dies - fresh.passed + is_blurred * fresh.misjudged
    return lost / at_worst if at_worst else 1.0


def _allowances(tails: list[Tail], allowed: float) -> list[tuple[Tail, float]]:
    """Each tail's share of the allowed failures. Rare states keep theirs, if that leaves room."""
    stuck = sum(each.rate.high for each in tails[:-1])
    if stuck < MOST_FOR_STUCK * allowed:
        return [(tails[-1], allowed - stuck)]
    # The other dies come first, so that they are sized even if no size helps a stuck cell.
    is_turn_of_stuck = tails[-1].rate.value < allowed / 2
    return [(each, allowed / 2) for each in (tails if is_turn_of_stuck else tails[-1:])]


def share_needed(target: float, dies: int) -> float:
    """What one lot must show, so that all lots together pass a poor design at most once in 20."""
    from scipy.special import bdtrc

    def is_rare_luck(passed: int) -> bool:
        return bool(bdtrc(passed - 1, dies, target) <= (1 - CONFIDENCE) / MOST_LOTS)

    return bisect.bisect_left(range(dies), True, key=is_rare_luck) / dies


def _aim(target: float, dies: int) -> float:
    """The true yield at which a lot of so many dies will most likely demonstrate the target."""
    needed = share_needed(target, dies)
    # Twice the variance, since the design itself is set by one such lot.
    return needed + ASSURANCE * math.sqrt(2 * needed * (1 - needed) / dies)
