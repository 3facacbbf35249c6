"""The moments of the inputs' factor of a step: the stimulus u = x + a and its copy v = x + f."""

from functools import cached_property

import numpy as np

from vlsi_sim.theory.die import Array, LinearDie
from vlsi_sim.theory.stimulus import (
    Normal,
    as_diagonal,
    diagonal_of,
    inner,
    is_diagonal,
    is_scalar,
    outer,
    symmetrised,
)
from vlsi_sim.theory.uniform.bases import BasisPlan


class Inputs:
    """The inputs' factor of J, u·vᵀ."""

    def __init__(self, die: LinearDie) -> None:
        self.covariance = die.covariance_matrix()
        self.u, self.v = Normal.of_inputs(die, die.a), Normal.of_inputs(die, die.f)
        self.mean = self.covariance + outer(self.u.mean, self.v.mean)
        self.one_column = die.serial and die.rule == "gradient"
        """Whether a step uses one element of v alone."""

    @cached_property
    def plan(self) -> BasisPlan:
        covariance, noisy = self.covariance, self.u.covariance
        white = is_scalar(covariance)
        read, write = self.u.mean, self.v.mean
        if white and not self.one_column:
            return BasisPlan("few", noisy, read, write)
        if white or (is_diagonal(covariance) and not read.any()):
            return BasisPlan("diagonal", noisy, read, write)
        if not read.any() and not self.one_column and np.array_equal(noisy, covariance):
            return BasisPlan("eigen", covariance, read, write)
        return BasisPlan("all", noisy, read, write)

    def written(self, forms: Array) -> Array:
        """The part of each matrix that one step's v meets."""
        return as_diagonal(diagonal_of(forms)) if self.one_column else symmetrised(forms)

    def noise(self, forms: Array) -> Array:
        """E[u·uᵀ·(vᵀYv)]."""
        forms, u, v = self.written(forms), self.u, self.v
        means = inner(forms, outer(v.mean, v.mean))[..., None, None] * outer(u.mean, u.mean)
        traced = inner(forms, v.second)[..., None, None] * u.second
        return traced + 2 * (self.mean @ forms @ self.mean.T - means)
