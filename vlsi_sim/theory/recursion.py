"""What the general solver needs to know of a learning rule.

A step is W ← W − η·(J·W + k), with J and k random and independent of W. The mean of a quadratic
form WᵀYW after the step is again a quadratic in W, whose leading part is

    Y − η·(drift(Y) − η·noise(Y)),    drift(Y) = J̄ᵀY + YJ̄,    noise(Y) = E[JᵀYJ].

A leak takes a further leaked·Y, element by element.

A rule holds Y as a flat vector of coordinates in an orthonormal basis. The basis spans only as
much as the error's own form can reach, which is far less than all MN×MN matrices. Second moments
of W are projected on the same basis, so a dot product of the two is the mean of the form.
"""

from collections.abc import Callable
from typing import Protocol

from vlsi_sim.theory.die import Array, LinearDie


class MomentStep(Protocol):
    """J and k at one η. A leak or an injection does not grow with η, so it counts as itself/η."""

    @property
    def slowest(self) -> float:
        """Twice the least real part among the eigenvalues of J̄."""

    @property
    def mean_k(self) -> Array:
        """The mean of k."""

    @property
    def mean_j(self) -> Callable[[Array], Array]:
        """W → J̄·W."""

    def relax(self, form: Array, shift: float) -> Array:
        """About (drift − shift)⁻¹·Y, for a shift below `slowest`. It only steers iterations."""

    def fixed_point(self) -> Array:
        """The W for which J̄·W + k̄ = 0."""

    def second_moment(self, weights: Array) -> Array:
        """The second moment of J·W + k at these weights."""


class Recursion(Protocol):
    """The moment recursion of one die. Weights have the die's shape."""

    die: LinearDie
    error_form: Array
    """The Y for which WᵀYW is the leading part of the reported error."""
    leaked: Array | None
    """The share of each coordinate of Y that a leak takes in every step, if there is one."""

    @property
    def first_form(self) -> Array:
        """A positive definite Y, which no mode can hide from."""

    @property
    def slowest(self) -> float:
        """The least real part among the eigenvalues of `drift`, on a die with no leak."""

    @property
    def writes(self) -> Array:
        """The second moment that noise adds to the weights in every step, whatever η is."""

    def at(self, eta: float) -> MomentStep: ...

    def drift(self, form: Array) -> Array: ...

    def noise(self, form: Array) -> Array: ...

    def symmetric(self, form: Array) -> Array:
        """(Y + Yᵀ)/2."""

    def error(self, weights: Array) -> float:
        """The reported error of these weights."""

    def error_slope(self, weights: Array) -> Array: ...

    def product(self, left: Array, right: Array) -> Array:
        """The symmetric part of the outer product of two sets of weights."""

    def independent(self, variance: Array) -> Array:
        """The second moment of independent weights with mean 0."""
