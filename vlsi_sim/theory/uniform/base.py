"""What the recursions of uniform dies share."""

from functools import cached_property
from typing import Self

import numpy as np

from vlsi_sim.theory.die import Array, LinearDie, Numbers, fill


def uniform_error(die: LinearDie, weights: Array, variance: Numbers = 0.0) -> float:
    """The mean reported error of independent weights, with the forward path's own faults."""
    covariance, (mean, noise) = die.covariance_matrix(), die.output.filled((die.outputs,))
    scatter = fill(die.read_variance + variance, die.shape) @ np.diag(covariance)
    return float(np.sum(weights @ covariance * weights) + np.sum(mean**2 + noise + scatter)) / 2


class UniformRecursion:
    """The base of a uniform die's recursion, which is its own `Update` at every η."""

    die: LinearDie
    error_form: Array
    leaked: Array | None = None

    def independent(self, variance: Array) -> Array:
        raise NotImplementedError

    def at(self, eta: float) -> Self:
        return self

    @property
    def first_form(self) -> Array:
        return self.error_form

    @cached_property
    def writes(self) -> Array:
        return self.independent(self.die.duty * fill(self.die.write_variance, self.die.shape))

    def error(self, weights: Array) -> float:
        return uniform_error(self.die, weights)

    def error_slope(self, weights: Array) -> Array:
        return weights @ self.die.covariance_matrix()
