"""Where a chip's patterns come from: a teacher on Gaussian inputs, a data set or a plant."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from vlsi_sim.devices.components.neuron import Activation
from vlsi_sim.devices.schema.values import Frozen
from vlsi_sim.devices.shape import NetworkShape
from vlsi_sim.findings import Findings
from vlsi_sim.support.statistics import Array
from vlsi_sim.tasks.dataset import Dataset
from vlsi_sim.tasks.loss import Loss
from vlsi_sim.tasks.plant import Plant
from vlsi_sim.tasks.splitting import PatternPool, Patterns

SINGULAR = 1e-14
"""The share of a covariance's largest eigenvalue within which another counts as 0."""


class Teacher(NamedTuple):
    """The network that gives the targets. It has no bias."""

    shapes: NetworkShape
    activations: list[Activation]
    weights: tuple[Frozen, ...] | None
    """None where they are drawn."""
    std: float | None
    """Of drawn weights; 1/√fan-in if None."""
    is_shared: bool
    """Whether all dies have the same."""

    @property
    def is_linear(self) -> bool:
        return all(each == "linear" for each in self.activations)


class Gaussian(NamedTuple):
    """Inputs that are drawn anew for each pattern, with a mean of 0."""

    size: int
    std: Frozen
    """Of all inputs, or of each. It is 1 where they are correlated."""
    correlated: Frozen | None
    """Σ, where it was given as a matrix."""

    @property
    def covariance(self) -> Array:
        """Σ, the covariance of the inputs."""
        return np.diag(self.variances) if self.correlated is None else np.array(self.correlated)

    @property
    def is_singular(self) -> bool:
        """Whether the inputs lie in a subspace."""
        if self.correlated is None:
            return not np.all(self.std)
        variances = np.linalg.eigvalsh(self.covariance)
        return bool(variances[0] <= SINGULAR * variances[-1])

    @property
    def factor(self) -> Array:
        """A lower triangular L with Σ = LLᵀ."""
        if not self.is_singular:
            return np.asarray(np.linalg.cholesky(self.covariance), float)
        variances, axes = np.linalg.eigh(self.covariance)
        spreads = np.sqrt(np.where(variances > SINGULAR * variances[-1], variances, 0.0))
        return np.asarray(np.linalg.qr((axes * spreads).T).R.T, float)

    @property
    def variances(self) -> Array:
        if self.correlated is not None:
            return np.diag(self.correlated)
        return np.broadcast_to(np.square(self.std), self.size)


class Source(ABC):
    """What a task offers a chip. Whatever a source does not offer is None, false or empty."""

    loss: Loss

    @property
    @abstractmethod
    def noun(self) -> str:
        """What a sentence calls it."""

    @property
    @abstractmethod
    def input_powers(self) -> Array:
        """The mean square of each input."""

    @property
    def gaussian(self) -> Gaussian | None:
        """The distribution of the inputs, if they are drawn."""
        return None

    @property
    def teacher(self) -> Teacher | None:
        """The network that gives the targets, if one does."""
        return None

    @property
    def plant(self) -> Plant | None:
        """The user's code that gives the inputs and the cost, if any does."""
        return None

    @property
    def training(self) -> Patterns | None:
        """The patterns to learn, if they are listed."""
        return None

    @property
    def test(self) -> Patterns | None:
        """The patterns that the error is measured on, if they are listed."""
        return None

    @property
    def pool(self) -> PatternPool | None:
        """What each die draws its own split from. `training` and `test` are then one example."""
        return None

    @property
    def coding(self) -> tuple[float, float] | None:
        """The targets for a wrong and the right class, if there are classes."""
        return None

    @property
    def differs_by_die(self) -> bool:
        """Whether each die draws a task of its own."""
        return False

    @property
    def nbytes(self) -> int:
        """The memory that its patterns take."""
        return 0

    @property
    def findings(self) -> Findings:
        """What is doubtful about the patterns. Asking reads them, and so refuses bad ones."""
        return ()


@dataclass(frozen=True)
class TeacherSource(Source):
    """A teacher network on Gaussian inputs."""

    loss: Loss
    _inputs: Gaussian
    _teacher: Teacher

    @property
    def noun(self) -> str:
        return "a teacher"

    @property
    def input_powers(self) -> Array:
        return self._inputs.variances

    @property
    def gaussian(self) -> Gaussian:
        return self._inputs

    @property
    def teacher(self) -> Teacher:
        return self._teacher

    @property
    def differs_by_die(self) -> bool:
        return not self._teacher.is_shared


@dataclass(frozen=True)
class DataSource(Source):
    """A data set, which is read only when its patterns are asked for."""

    loss: Loss
    _read: Callable[[], Dataset]
    _has_one_split: bool = False

    @cached_property
    def _dataset(self) -> Dataset:
        return self._read()

    @property
    def noun(self) -> str:
        return "a data set"

    @property
    def input_powers(self) -> Array:
        x = self.training.x
        return np.asarray(np.mean(np.square(x.reshape(-1, x.shape[-1])), axis=0))

    @property
    def training(self) -> Patterns:
        return self._dataset.train

    @property
    def test(self) -> Patterns:
        return self._dataset.test

    @property
    def pool(self) -> PatternPool | None:
        return None if self._has_one_split else self._dataset.pool

    @property
    def differs_by_die(self) -> bool:
        return self.pool is not None

    @property
    def coding(self) -> tuple[float, float] | None:
        return self._dataset.coding

    @property
    def nbytes(self) -> int:
        return self.training.x.nbytes + self.test.x.nbytes * (self.test is not self.training)

    @property
    def findings(self) -> Findings:
        return self._dataset.findings


@dataclass(frozen=True)
class PlantSource(Source):
    """A user's plant, whose inputs are unknown until it runs."""

    loss: Loss
    _plant: Plant
    _inputs: int

    @property
    def noun(self) -> str:
        return "a plant"

    @property
    def input_powers(self) -> Array:
        return np.ones(self._inputs)

    @property
    def plant(self) -> Plant:
        return self._plant
