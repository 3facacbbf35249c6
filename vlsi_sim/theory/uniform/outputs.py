"""The moments of the outputs' factor of a step: the error signal that each output's weights get.

Under node perturbation that is h·q/σ², with the eligibility q = ζ + g. With the outputs' errors
y = W·u and the label's noise n, the readout h = ½|y + ζ + b − n|² − ½|y + e − n|² + d is

    h = rest + slope·ζ + ½·|ζ|²,

so every moment needs only the second, fourth and sixth moments of ζ.
"""

from typing import NamedTuple

import numpy as np

from vlsi_sim.theory.accuracy import norm, slope_of
from vlsi_sim.theory.die import Array, LinearDie
from vlsi_sim.theory.stimulus import Zeta, as_diagonal, diagonal_of, inner, outer, symmetrised
from vlsi_sim.theory.uniform.bases import BasisPlan


class _OutputSquare(NamedTuple):
    """The mean of h² over everything but ζ, as a polynomial in the ζ of each output."""

    constant: float
    linear: Array
    quadratic: Array
    cubic: Array
    quartic: float


class PerturbedOutputs:
    """The factor q·δᵀ/σ² of node perturbation, with δ = ζ + b − e.

    Its mean is p·(I + μ_g·μ_δᵀ/σ²).
    """

    def __init__(self, die: LinearDie) -> None:
        self.die, self.zeta, shape = die, Zeta.of(die), (die.outputs,)
        self.curved = 0.0 if die.two_sided else 1.0
        """The factor on the term of h that is quadratic in ζ, which a two-sided readout cancels."""
        self.offset, per_pass = die.output.filled(shape)
        self.b, b_variance = die.b.filled(shape)
        self.e, e_variance = die.e.filled(shape)
        self.g, self.g_variance = die.g.filled(shape)
        self.b_variance, self.e_variance = b_variance + per_pass, e_variance + per_pass
        self.delta, self.delta_variance = self.b - self.e, self.b_variance + self.e_variance
        self.g_square = self.g**2 + self.g_variance
        self.scaled_g = self.g / self.zeta.second
        every_site = die.serial or (die.binary and self.delta.any())
        noise = np.diag(self.delta_variance)
        self.plan = BasisPlan("diagonal" if every_site else "few", noise, self.delta, self.scaled_g)

    def noise(self, forms: Array) -> Array:
        """E[δ·δᵀ·(qᵀYq)]/σ⁴."""
        forms, zeta, power = symmetrised(forms), self.zeta, self.zeta.second
        diagonal = diagonal_of(forms)
        if self.die.serial:
            along_g = diagonal * self.g
            total = (diagonal @ (power + self.g_square))[..., None]
            result = as_diagonal(diagonal * (zeta.fourth + power * self.g_square))
        else:
            along_g = forms @ self.g
            total = (diagonal @ (power + self.g_variance) + along_g @ self.g)[..., None]
            own = total * power + diagonal * (zeta.fourth - 3 * power**2)
            result = 2 * power**2 * forms + as_diagonal(own)
        result += as_diagonal(total * self.delta_variance)
        result += symmetrised(outer(4 * power * along_g + total * self.delta, self.delta))
        return self.die.duty / power**2 * result

    def mean_signal(self) -> Array:
        """The mean error signal at W = 0."""
        readout = self._mean_rest(self.offset)
        if self.die.serial:
            readout += self.curved * self.zeta.second / 2
        return self.die.duty * (self.offset + self.b + self.scaled_g * readout)

    def second_moment(self, error: Array) -> Array:
        """The second moment of the error signal, when W·u is `error`."""
        error = error + self.offset
        square = self._square(error)
        if self.die.serial:
            moment = np.diag(self.zeta.times_eligibility(square, self.g, self.g_square))
        else:
            moment = self._parallel_moment(square, error + self.b)
        return self.die.duty / self.zeta.second**2 * moment

    def moment_slopes(self, basis: Array) -> Array:
        """The gradient of `second_moment` at no error, along each matrix of the basis."""
        axes = np.eye(len(self.offset))
        origin = np.zeros(len(axes))
        reach = np.sqrt(norm(self.second_moment(origin)) / norm(self.noise(axes)))
        return np.array(
            [inner(basis, slope_of(self.second_moment, origin, x, reach)) for x in axes]
        ).T

    def _mean_rest(self, error: Array) -> float:
        """E[rest]. In parallel, `rest` takes in the mean of the term that is quadratic in ζ."""
        noise = np.sum(self.b_variance - self.e_variance)
        if not self.die.serial:
            noise += self.curved * self.die.outputs * self.zeta.second
        return float((self.delta @ (2 * error + self.b + self.e) + noise) / 2 + self.die.d.mean)

    def _rest_variance(self, error: Array) -> float:
        perturbed = self.b_variance @ ((error + self.b) ** 2 + self.b_variance / 2)
        baseline = self.e_variance @ ((error + self.e) ** 2 + self.e_variance / 2)
        label = self.die.label_variance * np.sum(self.delta**2 + self.delta_variance)
        return float(perturbed + baseline + label + self.die.d.variance)

    def _slope_square(self, slope: Array) -> Array:
        """The mean square of each output's slope, from its mean."""
        return slope**2 + self.b_variance + self.die.label_variance

    def _square(self, error: Array) -> _OutputSquare:
        rest, slope = self._mean_rest(error), error + self.b
        rest_times_slope = (rest + self.b_variance) * slope + self.die.label_variance * self.delta
        return _OutputSquare(
            constant=rest * rest + self._rest_variance(error),
            linear=2 * rest_times_slope,
            quadratic=self._slope_square(slope) + self.curved * rest,
            cubic=self.curved * slope,
            quartic=self.curved / 4,
        )

    def _parallel_moment(self, square: _OutputSquare, slope: Array) -> Array:
        """E[h²·qqᵀ], from E[h²], E[h²·ζ] and E[h²·(ζζᵀ − σ²I)]."""
        zeta, power = self.zeta, self.zeta.second
        plain = square.constant + power * self._slope_square(slope).sum()
        plain += self.die.outputs * zeta.square_variance * square.quartic
        times_zeta = power * square.linear + zeta.square_variance * square.cubic
        own = zeta.square_variance * square.quadratic + zeta.square_skew * square.quartic
        moment = 2 * power**2 * outer(slope, slope)
        np.fill_diagonal(moment, own + (power + self.g_variance) * plain)
        return moment + symmetrised(outer(2 * times_zeta + plain * self.g, self.g))


class PlainOutputs:
    """The factor of gradient descent: each output's own error, in the steps that write it."""

    def __init__(self, die: LinearDie) -> None:
        self.duty = die.duty
        self.delta = self.scaled_g = np.zeros(die.outputs)
        self.offset, variance = die.output.filled((die.outputs,))
        self.variance = variance + die.label_variance
        self.plan = BasisPlan("identity", np.eye(die.outputs), self.delta, self.scaled_g)

    def noise(self, forms: Array) -> Array:
        return self.duty * forms

    def mean_signal(self) -> Array:
        return self.duty * self.offset

    def second_moment(self, error: Array) -> Array:
        return self.duty * np.diag((error + self.offset) ** 2 + self.variance)

    def moment_slopes(self, basis: Array) -> Array:
        return 2 * self.duty * basis @ self.offset


def outputs_of(die: LinearDie) -> PerturbedOutputs | PlainOutputs:
    return PerturbedOutputs(die) if die.rule == "node" else PlainOutputs(die)
