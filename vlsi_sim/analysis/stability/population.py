"""A population of copies of one die, far from the fixed point, and how it grows."""

import math
from typing import NamedTuple

import numpy as np
from scipy.linalg import hadamard

from vlsi_sim.analysis.stability.structure import directions_alike, input_moments, seen_directions
from vlsi_sim.engine.machine.blocks import Integers
from vlsi_sim.engine.replicas import Replicas
from vlsi_sim.errors import InputError
from vlsi_sim.fabrication import Wafer
from vlsi_sim.fabrication.seeds import generator
from vlsi_sim.study import Study
from vlsi_sim.support.resources import AbandonedError
from vlsi_sim.support.statistics import Array

FAR = 1e11
"""The weights' distance from zero, in σ. Much further, and rounding would swallow ζ."""
FAR_UNPERTURBED = 1e30
NEGLIGIBLE = 1e-4
"""What a step from zero may move the weights by, as a share of that distance."""
FAMILY = 16
"""How many members are recombined with one another."""
MOST_MEMBERS = 1024
MOVEMENT = 0.15
"""What a generation may change, so that its growth is nearly quadratic in η, as a step's is."""


class Growth(NamedTuple):
    """The share by which a step changes the mean squared weight: −leak − pull·η + scatter·η²."""

    leak: float
    pull: float
    scatter: float

    @classmethod
    def mean_of(cls, growths: list["Growth"]) -> "Growth":
        return cls(*map(float, np.mean(growths, axis=0)))

    def at(self, eta: float) -> float:
        return -self.leak - self.pull * eta + self.scatter * eta**2

    @property
    def root(self) -> float:
        """The η at which it is zero: negative if every η gives growth, ∞ if none does a thing."""
        if not self.scatter:
            return math.inf
        if not self.leak:
            return self.pull / self.scatter
        spread = math.sqrt(self.pull**2 + 4 * self.scatter * self.leak)
        return (self.pull + spread) / (2 * self.scatter)

    def movement(self, eta: float) -> float:
        """The largest of the shares that add up to the change."""
        return max(self.leak, abs(self.pull) * eta, self.scatter * eta**2)


class Population:
    """Copies of one die's weights, which are trained and resampled together.

    Its members' second moment evolves as the die's does, whatever rare steps carry it.
    """

    def __init__(self, study: Study, die: int, number: int, size: int, stop: Integers) -> None:
        """Make `size` members, a power of two. Populations of one `number` share their noise."""
        streams = range(number * MOST_MEMBERS, number * MOST_MEMBERS + size)
        self._replicas, self._stop = Replicas(study, die, streams, stop), stop
        self._random = generator(study.run.seed, number, "population")
        self._retained = 1 - np.clip(Wafer(study, [die]).static("synapse.leak"), 0, 1).reshape(-1)
        self._present = study.chip.shapes[0].present.ravel()
        self._seen, powers = seen_directions(study, die), _input_powers(study, die)
        self.concentration = float(powers.max() / powers.mean())
        """How much faster the fastest direction moves than the average one."""
        self._distance = _distance(study, float(powers.mean()))
        family = min(size, FAMILY)
        self._mixing = hadamard(family) / math.sqrt(family)
        self.scatter_anew()

    def scatter_anew(self) -> None:
        """Forget the direction that was found."""
        draws = self._random.standard_normal(self._replicas.weights.shape)
        self._members: Array = self._as_seen(draws * self._present)
        self._queued: Array = np.zeros(self._replicas.queued.shape)

    def evolve(self, eta: float, steps: int, generations: int) -> Growth:
        """The mean growth in a step, over so many generations of so many steps."""
        retained, sums = self._retained**steps, np.zeros(3)
        for _ in range(generations):
            before, self._replicas.queued[:] = self._renewed()
            self._members = self._trained(before, eta, steps)
            self._queued = self._replicas.queued.copy()
            idle = before * retained
            change = self._members - idle
            lost = _dot(before - idle, before + idle)
            sums += lost, -2 * _dot(idle, change) / eta, _dot(change, change) / eta**2
        squares = len(self._members) * self._distance**2
        return Growth(*map(float, sums / (squares * generations * steps)))

    def is_far(self, eta: float, steps: int) -> bool:
        """Whether what does not scale with the weights is too small to count."""
        moved = self._trained(np.zeros_like(self._members), eta, steps)
        return math.sqrt(_dot(moved, moved) / len(moved)) < NEGLIGIBLE * self._distance

    def _trained(self, weights: Array, eta: float, steps: int) -> Array:
        self._replicas.weights[:] = weights
        self._replicas.advance(eta, steps)
        if self._stop[0]:
            raise AbandonedError
        return self._as_seen(self._replicas.weights.copy())

    def _as_seen(self, members: Array) -> Array:
        if self._seen is None:
            return members
        rows = members.reshape(len(members), len(self._seen), -1)
        return np.asarray(np.einsum("ijk,mik->mij", self._seen, rows).reshape(members.shape))

    def _renewed(self) -> tuple[Array, Array]:
        """Resample the weights by growth, and renormalise. Their queued changes go with them.

        Each new member is a signed sum of old ones, in which those that grew count for more.
        The sums are orthogonal, so unlike drawing by lot they keep the second moment exactly.
        """
        size, squares = len(self._members), _dot(self._members, self._members)
        if not math.isfinite(squares):
            raise InputError("the weights overflow in one step. Check the chip's gains and noises")
        if not squares:  # Every cell is stuck at zero, or loses all that it holds.
            self.scatter_anew()
            return self._renewed()
        scales = np.copysign(
            self._distance * math.sqrt(size / squares), self._random.random(size) - 0.5
        )
        order = self._random.permutation(size)

        def mixed(rows: Array) -> Array:
            if not rows.size:
                return rows
            families = (rows[order] * scales[:, None]).reshape(-1, len(self._mixing), rows.shape[1])
            return np.asarray((self._mixing @ families).reshape(rows.shape))

        return mixed(self._members), mixed(self._queued)


def _dot(left: Array, right: Array) -> float:
    # Not by BLAS, whose sum depends on its number of threads.
    return float(np.einsum("ij,ij", left, right))


def _input_powers(study: Study, die: int) -> Array:
    """The power along each principal input direction, or along one if all are alike."""
    if directions_alike(study):
        power = np.mean(study.source.input_powers)
        return np.array([power + np.mean(np.square(study.chip.stimulus.error.noise))])
    powers: Array = np.asarray(np.linalg.eigvalsh(input_moments(study, die)), np.float64)
    return powers if powers.max() > 0 else np.ones(1)


def _distance(study: Study, input_power: float) -> float:
    learner = study.learner
    if not learner.perturbs:
        return FAR_UNPERTURBED
    return FAR * learner.sigma / (1.0 if learner.site == "weight" else math.sqrt(input_power))
