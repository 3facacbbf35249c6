"""Trains changed copies of a study on the same dies, at its η and σ or at their own."""

import math
from typing import Literal, NamedTuple

import numpy as np

from vlsi_sim.analysis.signoff.imperfections import ideal
from vlsi_sim.runs.curves.trend import ROUNDING_LEVEL
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.running import simulation_of
from vlsi_sim.runs.simulation import Simulation
from vlsi_sim.search.retuning import retuned
from vlsi_sim.search.trials import UNRECORDED, for_choosing
from vlsi_sim.study import Study
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import STANDARD_ERRORS, Array, mean_of
from vlsi_sim.verdicts.dies import State, states_of

Metric = Literal["error", "misclassified", "added cost"]

ACTIVITY = "Removing each imperfection in turn"
NEGLIGIBLE = 0.01
"""A run that leaves less than this share of the total need not have settled."""


class Variant(NamedTuple):
    """All that is kept of one run."""

    losses: Array
    """By die, and NaN where it diverged."""
    settled: bool
    eta: float
    sigma: float | None
    retuned: bool = False
    """The best η for a run of this length uses all of it, so such a run need not settle."""

    @property
    def loss(self) -> float:
        """The mean, which is infinite if a die diverged."""
        return math.inf if np.isnan(self.losses).any() else float(self.losses.mean())


class Variants:
    """The runs of a budget, each made once. `count` is how many the progress should expect.

    A plant's costs are counted from an ideal chip's, which is retuned if there are `search_dies`.
    """

    def __init__(
        self, measured: Simulation, count: int, resources: Resources, search_dies: int = 0
    ) -> None:
        self.metric = metric_of(measured)
        self._weights = weights_of(measured, self.metric)
        self._count, self._resources = count, resources
        self._origin = np.zeros(measured.dies)
        if self.metric == "added cost":
            bare = ideal(measured.study)
            tuned = [retuned(bare, search_dies, resources)] if search_dies else []
            self._origin = min(map(self._costs_of, [bare, *tuned]), key=np.mean)
        losses = self._losses(measured)
        self._total = mean_of(losses[np.isfinite(losses)]).value
        self._held = {measured.study.narrowed(): self._summary(measured)}
        self._retuned: dict[Study, Variant] = {}

    def held(self, study: Study) -> Variant:
        if (key := study.narrowed()) not in self._held:
            index = min(len(self._held), self._count - 1)
            resources = self._resources.stage(ACTIVITY, index, self._count)
            run = simulation_of(Plan(study.replace(UNRECORDED)), resources)
            self._held[key] = self._summary(run)
        return self._held[key]

    def tried(self, study: Study, dies: int) -> float:
        """The loss of its first few dies, to choose by."""
        return self.held(for_choosing(study).replace({"run.dies": min(dies, study.run.dies)})).loss

    def retuned(self, study: Study, search_dies: int) -> Variant:
        """The study's own η and σ stand where the new ones do no better on all the dies."""
        if (key := study.narrowed()) not in self._retuned:
            found = retuned(study, search_dies, self._resources)
            best = min(study, found, key=lambda each: _badness(self.held(for_choosing(each))))
            self._retuned[key] = self.held(best)._replace(retuned=True)
        return self._retuned[key]

    def _costs_of(self, study: Study) -> Array:
        """What a plant's costs are counted from. A die that diverged gets the others' mean."""
        run = simulation_of(Plan(study.replace(UNRECORDED)), self._resources.quiet())
        costs = losses_of(run, self.metric, self._weights)
        is_known = np.isfinite(costs)
        return np.where(is_known, costs, costs[is_known].mean() if is_known.any() else 0.0)

    def _losses(self, run: Simulation) -> Array:
        return losses_of(run, self.metric, self._weights) - self._origin[: run.dies]

    def _summary(self, run: Simulation) -> Variant:
        losses, learner = self._losses(run), run.study.learner
        left = mean_of(losses[np.isfinite(losses)]).value
        is_spent = run.diverged == run.dies or left < NEGLIGIBLE * self._total
        sigma = learner.sigma if learner.perturbs else None
        return Variant(losses, run.still_moving is None or is_spent, run.eta, sigma)


def _badness(variant: Variant) -> tuple[int, float]:
    return int(np.isnan(variant.losses).sum()), float(np.nansum(variant.losses))


def metric_of(measured: Simulation) -> Metric:
    study = measured.study
    if study.source.loss.is_signed:
        return "added cost"
    by_accuracy = study.error_limit is None and study.spec.accuracy is not None
    return "misclassified" if by_accuracy and measured.accuracy is not None else "error"


def weights_of(measured: Simulation, metric: Metric) -> State:
    """One state for all runs. Frozen weights are the noisier, so they must be clearly the worse."""
    first, *others = states_of(measured.study)
    for other in others:
        excess = losses_of(measured, metric, other) - losses_of(measured, metric, first)
        worse = mean_of(excess[np.isfinite(excess)])
        first = other if worse.value > STANDARD_ERRORS * worse.sem else first
    return first


def losses_of(run: Simulation, metric: Metric, weights: State) -> Array:
    errors, accuracies = run.judged(weights)
    losses = 1 - accuracies if metric == "misclassified" else errors
    if metric != "added cost":  # Shares of floating-point rounding would mean nothing.
        losses = np.where(losses <= ROUNDING_LEVEL * run.initial_error, 0.0, losses)
    return np.where(run.trained.survived, losses, np.nan)
