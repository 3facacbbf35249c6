"""Improves the settings that vary smoothly, within a trust region on logarithmic axes.

Each round tries every axis a step up and a step down, all at once. A parabola through each three
points stands in for the runs while SLSQP finds the best move. Steps are large, so that the
roughness that noise and quantisers leave in a quantile does not mislead it.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass

import numpy as np

from vlsi_sim.analysis.sizing.problem import (
    WALL,
    Design,
    Problem,
    Standing,
    best_of,
    changed,
    standing,
)
from vlsi_sim.support.statistics import Array

WIDE = math.log(3)
NEAR = math.log(1.4)
NARROWEST = math.log(1.08)
WORTHWHILE = 0.004
"""A smaller relative gain ends the search, once the steps are small."""
SLACK = 0.002
"""How far inside its limits a move aims."""
CORRECTIONS = 3
MOST_ROUNDS = 40


def descend(problem: Problem, design: Design, free: Sequence[int], radius: float = WIDE) -> Design:
    """The best design found by moving the `free` axes. It need not pass at the start or the end."""
    for _ in range(MOST_ROUNDS):
        if not free or radius < NARROWEST or problem.is_spent:
            break
        model = _Model.around(problem, design, free, radius)
        better = best_of(problem, [design, *model.stencil, *_moves(problem, model)])
        gain = _gain(standing(problem, design), standing(problem, better))
        stride = float(np.abs(np.log(np.divide(better, design))).max())
        design = better
        if gain < WORTHWHILE and radius <= NEAR:
            break
        if gain < WORTHWHILE or stride < 0.9 * radius:
            radius = max(radius / 2.5, min(stride, radius / 1.5) if gain >= WORTHWHILE else 0)
        elif gain > 20 * WORTHWHILE:
            radius = min(1.5 * radius, WIDE)
    return design


def _gain(old: Standing, new: Standing) -> float:
    if old.violation:
        return old.violation - new.violation if new.violation else math.inf
    if old.cost != new.cost:
        return (old.cost - new.cost) / max(abs(old.cost), abs(new.cost))
    return (old.shortfall - new.shortfall) / 4


def _limits(problem: Problem, designs: Sequence[Design]) -> Array:
    return np.hstack([problem.shortfalls(designs), [problem.overruns(each) for each in designs]])


def _moves(problem: Problem, model: "_Model") -> list[Design]:
    """The model's best move, aimed again by what the runs say until it lands on the limits."""
    tried: list[Design] = []
    error = np.zeros(len(model.centre) - 1)
    for _ in range(CORRECTIONS):
        design = model.design(model.best_move(error))
        if design in (model.origin, *tried):
            break
        tried.append(design)
        (limits,) = _limits(problem, [design])
        expected = model(model.move_to(design))[1:] + error
        if limits.max() >= WALL or np.abs(limits - expected).max() < SLACK:
            break
        if max(limits.max(), expected.max()) < -10 * SLACK or min(limits.max(), expected.max()) > 0:
            break
        error += limits - expected
    if tried and standing(problem, tried[-1]).violation:
        # Between a design that passes and one that does not, the limit is about in proportion.
        here, there = _limits(problem, [model.origin, tried[-1]]).max(axis=1)
        share = (here + SLACK) / (here - there) if here < -SLACK and there < WALL else 0.3
        tried.append(model.design(share * model.move_to(tried[-1])))
    return tried


@dataclass(frozen=True)
class _Model:
    """A model of the cost, in row 0, and of each limit, over the logarithm of each setting."""

    problem: Problem
    origin: Design
    free: Sequence[int]
    stencil: list[Design]
    centre: Array
    slopes: Array
    bends: Array
    box: Array

    @classmethod
    def around(
        cls, problem: Problem, origin: Design, free: Sequence[int], radius: float
    ) -> "_Model":
        stencil = [
            changed(origin, index, problem.axes[index].moved(origin[index], step))
            for index in free
            for step in (-radius, radius)
        ]
        designs = [origin, *stencil]
        values = np.column_stack([_scaled_costs(problem, designs), _limits(problem, designs)])
        sides = (values[1:] - values[0]).reshape(len(free), 2, -1)
        box = np.log(np.divide(stencil, origin)).sum(axis=1).reshape(-1, 2)
        is_open = (values[1:].max(axis=1) < WALL).reshape(-1, 2) & (box != 0)
        slopes, bends = np.zeros((2, values.shape[1], len(free)))
        for axis, (steps, rises, usable) in enumerate(zip(box, sides, is_open, strict=True)):
            if usable.all():
                powers = np.column_stack([steps, steps**2])
                slopes[:, axis], bends[:, axis] = np.linalg.solve(powers, rises)
            elif usable.any():
                slopes[:, axis] = rises[usable][0] / steps[usable][0]
        box = np.where(is_open, box, box / 4)
        return cls(problem, origin, free, stencil, values[0], slopes, bends, box)

    def __call__(self, move: Array) -> Array:
        return np.asarray(self.centre + self.slopes @ move + self.bends @ move**2)

    def design(self, move: Array) -> Design:
        design = self.origin
        for index, step in zip(self.free, move, strict=True):
            setting = self.problem.axes[index].snap(design[index] * math.exp(step))
            design = changed(design, index, setting)
        return design

    def move_to(self, design: Design) -> Array:
        return np.asarray(np.log(np.divide(design, self.origin))[list(self.free)])

    def best_move(self, error: Array) -> Array:
        """The cheapest move that keeps the limits, or else the one that comes nearest."""

        def room(move: Array) -> Array:
            return np.asarray(-SLACK - error - self(move)[1:])

        def slopes(move: Array) -> Array:
            return np.asarray(self.slopes + 2 * self.bends * move)

        def cost(move: Array) -> tuple[float, Array]:
            """The cost and its slopes, with a little of the worst limit to settle free axes."""
            values, rises = self(move), slopes(move)
            worst = 1 + values[1:].argmax()
            return values[0] + 1e-3 * values[worst], rises[0] + 1e-3 * rises[worst]

        # The last variable is the least room, which is made as large as it can be.
        start = np.append(np.zeros(len(self.free)), room(np.zeros(len(self.free))).min())
        last = np.eye(len(start))[-1]
        safest = _solve(
            lambda x: (-x[-1], -last),
            lambda x: room(x[:-1]) - x[-1],
            lambda x: -np.column_stack([slopes(x[:-1])[1:], np.ones(len(error))]),
            start,
            [*self.box, (None, None)],
        )[:-1]
        if room(safest).min() < 0 or not (self.slopes[0].any() or self.bends[0].any()):
            return safest
        return _solve(cost, room, lambda x: -slopes(x)[1:], safest, list(self.box))


def _scaled_costs(problem: Problem, designs: Sequence[Design]) -> Array:
    """Costs as logarithms, in which sizes are straight lines. A user's own may be 0 or less."""
    costs = np.array([problem.cost(each) for each in designs])
    known = costs[np.isfinite(costs)]
    if not len(known):
        return np.zeros(len(costs))
    costs = np.where(np.isfinite(costs), costs, known[0])
    if known.min() > 0:
        return np.asarray(np.log(costs / known[0]))
    return np.asarray((costs - known[0]) / (np.ptp(known) or 1.0))


def _solve(
    objective: Callable[[Array], tuple[float, Array]],
    room: Callable[[Array], Array],
    slopes_of_room: Callable[[Array], Array],
    start: Array,
    bounds: Sequence[object],
) -> Array:
    """The least of an objective, which gives its slopes too, where no `room` is negative."""
    import warnings

    from scipy.optimize import minimize

    constraints = {"type": "ineq", "fun": room, "jac": slopes_of_room}
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Values in x were outside bounds")
        found = minimize(
            objective, start, method="SLSQP", jac=True, bounds=bounds, constraints=constraints
        )
    return np.asarray(found.x if np.isfinite(found.x).all() else start)
