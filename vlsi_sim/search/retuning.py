"""Chooses η and σ anew, quickly, for a chip that differs a little from one they suited."""

from contextlib import suppress
from functools import cache, partial

from vlsi_sim.search.nested import NestedSearch, clear_of_cliffs, minimum_near
from vlsi_sim.search.trials import (
    ALIKE,
    DECADE,
    LEGAL,
    OutOfTrialsError,
    Trials,
    at_indices,
    index_of,
    on_dies,
)
from vlsi_sim.study import Study
from vlsi_sim.support.log_search import GRID, bracket_minimum, narrow_minimum
from vlsi_sim.support.resources import Resources

MOST_TRIALS = 120
TRIAL_WORK, MOST_DIES = 2e7, 16
STRIDE = DECADE // 2
LARGEST_SIGMA = 0.5
"""A linear model can gain from any σ, but no circuit injects one as large as its signals."""
ACTIVITY = "Choosing η and σ anew"


def retuned(study: Study, fewest_dies: int, resources: Resources) -> Study:
    """The best that a walk from the study's own η and σ finds, on its first few dies.

    Unlike `tune`, it does not look for a second valley, and confirms nothing.
    """
    learner = study.learner
    assert learner.eta is not None, "only a resolved study is retuned"
    few = on_dies(study.replace({"spec": {}}), TRIAL_WORK, fewest_dies, MOST_DIES)
    trials = Trials(few, MOST_TRIALS, resources.reporting(ACTIVITY, lambda _: None))
    start = index_of(learner.eta, 1)
    sigma = index_of(learner.sigma, 1) if learner.perturbs else None
    bottom = cache(partial(_bottom, trials, start))
    found = None
    with suppress(OutOfTrialsError):
        trials(start, sigma)
        trials.centre_on_the_best()
        bottom(sigma)
        if sigma is not None:
            ways = _ways(sigma, STRIDE, index_of(LARGEST_SIGMA, 1))
            narrow_minimum(bottom, bracket_minimum(bottom, sigma, ways, _is_futile), GRID, 1)
        eta, sigma = trials.best
        assert eta is not None
        eta = minimum_near(lambda each: trials(each, sigma).score, eta)
        found = clear_of_cliffs(lambda each: trials(each, sigma), eta), sigma
    resources.progress(ACTIVITY, 1.0)
    return at_indices(study, *(found or trials.best))


def _bottom(trials: Trials, start: int, sigma: int | None) -> float:
    """The score at roughly the best η. That of the best σ so far is near, if it learns here."""
    eta = trials.best[0] if trials.outcomes else start
    assert eta is not None
    if not trials.learns(trials(eta, sigma)):
        return NestedSearch(trials).enter(eta, sigma).score

    def score(each: int) -> float:
        return trials(each, sigma).score

    ways = _ways(eta, STRIDE // 2, LEGAL[-1])
    return min(map(score, bracket_minimum(score, eta, ways, _is_futile)))


def _ways(start: int, stride: int, end: int) -> tuple[range, range]:
    return range(start - stride, LEGAL[0], -stride), range(start + stride, end, stride)


def _is_futile(score: float, least: float) -> bool:
    return score > least - ALIKE
