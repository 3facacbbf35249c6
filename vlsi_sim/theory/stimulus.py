"""Moments of ζ and of a normal vector such as x + a, and the matrix algebra that they need."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from vlsi_sim.theory.die import Array, LinearDie, Numbers, Tensor


def transposed(matrices: Array) -> Array:
    return np.swapaxes(matrices, -1, -2)


def symmetrised(matrices: Array) -> Array:
    return (matrices + transposed(matrices)) / 2


def outer(left: Array, right: Array) -> Array:
    return left[..., :, None] * right[..., None, :]


def diagonal_of(matrices: Array) -> Array:
    return np.diagonal(matrices, axis1=-2, axis2=-1)


def as_diagonal(entries: Array) -> Array:
    return entries[..., None] * np.eye(entries.shape[-1])


def is_diagonal(matrix: Array) -> bool:
    return np.array_equal(matrix, np.diag(np.diag(matrix)))


def is_scalar(matrix: Array) -> bool:
    """Whether it is a multiple of I."""
    return np.array_equal(matrix, matrix[0, 0] * np.eye(len(matrix)))


def inner(matrices: Array, matrix: Array) -> Array:
    """tr(AᵀB) for each A of a stack."""
    return matrices.reshape(*matrices.shape[:-2], -1) @ matrix.ravel()


@dataclass(frozen=True)
class Normal:
    """A normal vector u. Methods that take a matrix also take a stack of them."""

    mean: Array
    covariance: Array

    @classmethod
    def of_inputs(cls, die: LinearDie, error: Tensor) -> "Normal":
        """The die's inputs x, plus an error that is independent of them."""
        mean, variance = error.filled((die.inputs,))
        return cls(mean, die.covariance_matrix() + np.diag(variance))

    @cached_property
    def means(self) -> Array:
        return outer(self.mean, self.mean)

    @cached_property
    def second(self) -> Array:
        """S = E[u·uᵀ]."""
        return self.covariance + self.means

    def fourth(self, form: Array) -> Array:
        """E[u·uᵀ·(uᵀZu)] for the matrix Z."""
        second, means = self.second, self.means
        paired = second @ (form + transposed(form)) @ second
        traced = inner(form, second)[..., None, None] * second
        return paired + traced - 2 * inner(form, means)[..., None, None] * means


@dataclass(frozen=True)
class Zeta:
    """Moments of one element of the perturbation."""

    second: float
    fourth: float
    sixth: float
    square_variance: float
    """E[(ζ² − σ²)²]."""
    square_skew: float
    """E[(ζ² − σ²)³]."""

    @classmethod
    def of(cls, die: LinearDie) -> "Zeta":
        power = die.sigma**2
        if die.binary:
            return cls(power, power**2, power**3, 0.0, 0.0)
        return cls(power, 3 * power**2, 15 * power**3, 2 * power**2, 8 * power**3)

    def times_eligibility(self, terms: Sequence[Numbers], g: Array, g_square: Array) -> Array:
        """E[(ζ + g)²·Σ termsₖ·ζᵏ] for a quartic, from the mean and the mean square of g."""
        constant, linear, quadratic, cubic, quartic = terms
        plain = constant + quadratic * self.second + quartic * self.fourth
        times_zeta = linear * self.second + cubic * self.fourth
        times_square = constant * self.second + quadratic * self.fourth + quartic * self.sixth
        return times_square + 2 * g * times_zeta + g_square * plain
