"""The mean learning curve of one die, from the general moment recursion.

With V = W − centre, the second moment of V, its mean and the constant 1 obey one linear
recursion. It is projected on small subspaces and then raised to each power.
"""

import itertools
from typing import NamedTuple

import numpy as np

from vlsi_sim.theory.accuracy import UnsolvedError, advance, norm, overflow_as_infinity, slope_of
from vlsi_sim.theory.die import Array, Numbers, Steps, WeightMoments, fill
from vlsi_sim.theory.recursion import MomentStep, Recursion
from vlsi_sim.theory.subspace import MOST_VECTORS, ROUNDING, Subspace

TOLERANCE = 1e-9
"""The fraction by which a round of new forms may move the curve when the subspace is complete."""
SAMPLES_PER_ROUND = 8
TIME_CONSTANTS = 15
GOLDEN = (5**0.5 - 1) / 2
"""The number whose multiples, modulo 1, spread evenly however many are taken."""


class ProjectedCurve(NamedTuple):
    """The projected recursion: the error after t steps is error·(I + change)ᵗ·state.

    A leading axis holds several.
    """

    change: Array
    state: Array
    error: Array
    rate: Numbers

    def at(self, steps: Steps) -> Array:
        with np.errstate(over="ignore", invalid="ignore"):
            states = advance(self.change, self.state, steps, self.rate)
            return overflow_as_infinity((self.error[..., None, :] @ states)[..., 0, :])


def errors_along(curves: list[ProjectedCurve], steps: Steps) -> Array:
    """Each curve's errors. Those of one size are raised to their powers together."""
    errors, sizes = np.empty((len(curves), len(steps))), np.array([len(e.state) for e in curves])
    for size in np.unique(sizes):
        (alike,) = np.nonzero(sizes == size)
        stacked = zip(*(curves[index] for index in alike), strict=True)
        errors[alike] = ProjectedCurve(*map(np.array, stacked)).at(steps)
    return errors


def learning_curve(space: Subspace, start: WeightMoments, eta: float) -> ProjectedCurve:
    recursion = space.recursion
    transient = _Transient(recursion, start, eta)
    decay = space.decay(eta)
    if not space.is_whole:
        space.add(recursion.error_form)
        _grow(space, transient, decay)
    return transient.projected(space, decay)


def _grow(space: Subspace, transient: "_Transient", decay: float) -> None:
    """Sample the resolvent on all time scales. The test points ignore the steps asked for."""
    eta = transient.eta
    slow = max(abs(decay), 1e-3 * abs(transient.update.slowest), 1e-18 / eta)
    checks = np.geomspace(1, max(min(TIME_CONSTANTS / (eta * slow), 1e18), 2), 40).astype(np.int64)
    fractions = (index * GOLDEN % 1 for index in itertools.count())
    previous = np.inf * np.ones(len(checks))
    if decay > 0:
        space.accumulated_error(eta)
    for _ in range(MOST_VECTORS):
        fast = max(np.abs(np.linalg.eigvals(space.generator(eta))).max(), slow)
        for fraction in itertools.islice(fractions, SAMPLES_PER_ROUND):
            space.sample(eta, decay - slow / 4 * (4 * fast / slow) ** fraction)
        # This also purges any false mode of the projection that would outlast the slowest.
        space.decay(eta, may_forget=False)
        errors = transient.projected(space, decay).at(checks)
        if np.allclose(errors, previous, rtol=TOLERANCE + ROUNDING * space.condition(eta), atol=0):
            return
        previous = errors
    raise UnsolvedError


class _Transient:
    """The parts of the recursion that do not depend on the subspace of forms."""

    def __init__(self, recursion: Recursion, start: WeightMoments, eta: float) -> None:
        self.recursion, self.eta, die = recursion, eta, recursion.die
        self.update, first = recursion.at(eta), fill(start.mean, die.shape)
        scatter = recursion.independent(fill(start.variance, die.shape))
        self.centre, mean_update = self._centre(first, float(scatter @ recursion.error_form))
        offset = first - self.centre
        self.directions, self.projected_j = _mean_subspace(self.update, offset + mean_update)
        self.offset, self.mean_update = (
            np.tensordot(self.directions, x) for x in (offset, mean_update)
        )
        self.moment = scatter + recursion.product(offset, offset)
        self.sources = self._sources(mean_update)
        gradient = recursion.error_slope(self.centre)
        self.linear_error = np.append(
            np.tensordot(self.directions, gradient), recursion.error(self.centre)
        )

    def _centre(self, first: Array, scatter: float) -> tuple[Array, Array]:
        """The better of the two ends, so that the error is never a difference of larger terms.

        The mean of J·W + k there comes with it.
        """
        recursion, update = self.recursion, self.update
        if update.slowest > 0:
            last = update.fixed_point()
            if recursion.error(last) <= recursion.error(first) + scatter:
                return last, np.zeros_like(last)
        return first, update.mean_j(first) + update.mean_k

    def _sources(self, mean_update: Array) -> Array:
        """What a step adds to the second moment per unit of each mean direction, and always."""
        recursion, eta, update = self.recursion, self.eta, self.update
        moment, form = update.second_moment(self.centre), recursion.first_form
        reach = np.sqrt(norm(moment) * norm(form) / norm(recursion.noise(form)))
        sources = np.empty((len(self.directions) + 1, len(moment)))
        for source, direction in zip(sources, self.directions, strict=False):
            source[:] = eta * (eta * slope_of(update.second_moment, self.centre, direction, reach))
            if mean_update.any():
                source -= 2 * eta * recursion.product(mean_update, direction)
        sources[-1] = eta * (eta * moment) + recursion.writes  # η² alone may underflow.
        return sources

    def projected(self, space: Subspace, decay: float) -> ProjectedCurve:
        forms, eta = space.count, self.eta
        state = np.concatenate([space.basis @ self.moment, self.offset, [1.0]])
        change = np.zeros((len(state), len(state)))
        change[:forms] = np.hstack([-eta * space.generator(eta).T, space.basis @ self.sources.T])
        change[forms:-1, forms:] = -eta * np.column_stack([self.projected_j, self.mean_update])
        error = np.concatenate([space.basis @ self.recursion.error_form, self.linear_error])
        return ProjectedCurve(change, state, error, eta * decay)


def _mean_subspace(update: MomentStep, first: Array) -> tuple[Array, Array]:
    """Orthonormal directions that the mean of W moves along, and J̄ among them, by Arnoldi."""
    directions, images = np.empty((0, first.size)), np.empty((0, first.size))
    fresh, projected_j = first.ravel(), np.empty((0, 0))
    while fresh.any() and len(directions) < first.size:
        directions = np.vstack([directions, fresh / norm(fresh)])
        fresh = update.mean_j(directions[-1].reshape(first.shape)).ravel()
        images = np.vstack([images, fresh])
        for _ in range(2):
            fresh = fresh - directions @ fresh @ directions
        projected_j = directions @ images.T
        if norm(fresh) <= 1e-14 * norm(projected_j) or _is_resolved(projected_j, norm(fresh)):
            break
    return directions.reshape(-1, *first.shape), projected_j


def _is_resolved(projected_j: Array, leftover: float) -> bool:
    """Whether J̄·x = first is solved within the subspace, far beyond rounding.

    That is the slowest part of the update, and the last to converge.
    """
    leftovers = np.log(np.append(np.abs(np.diag(projected_j, -1)), leftover)).sum()
    return bool(leftovers - np.linalg.slogdet(projected_j)[1] < np.log(1e-16))
