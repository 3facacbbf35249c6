"""Moments of one perturbation of a uniform die: the readout h and the eligibility q = ζ + g.

With u the stimulus, h = ½|(W + ζ + b)u − n|² − ½|(W + e)u − n|² + d. It is a quadratic in ζ,

    h = rest + slope·ζ + ½·Σ_i (ζ_i·u)²,

so every moment needs only the second, fourth and sixth moments of ζ. Arrays over the sites have
the shape (outputs, length of u).
"""

from functools import cached_property
from typing import NamedTuple

import numpy as np

from vlsi_sim.theory.die import Array, LinearDie, fill
from vlsi_sim.theory.stimulus import (
    CONSTANT,
    Normal,
    Zeta,
    as_diagonal,
    diagonal_of,
    inner,
    outer,
    symmetrised,
)


class GainTerms(NamedTuple):
    """The terms of E[(qᵀYq)·δδᵀ]/σ⁴, for δ = ζ + b − e.

    It is copies·Y + diag(diagonal) + cross·μ_δᵀ + μ_δ·crossᵀ.
    """

    copies: float
    diagonal: Array
    cross: Array
    power: Array
    """E[qᵀYq]/σ⁴."""


class SecondMomentTerms(NamedTuple):
    """The terms of E[h²·qqᵀ]/σ⁴.

    Block (i, k) is δ_ik·blocks_i + E[uuᵀ(slope_i·u)(slope_k·u)] + μ_g·crossᵀ + cross·μ_gᵀ.
    """

    blocks: Array
    slope: Array
    cross: Array


class _Readout(NamedTuple):
    """Moments of the parts of h, over everything but ζ."""

    square: float
    """E[rest²]."""
    times_stimulus: Array
    """E[rest·uuᵀ]."""
    times_slope: Array
    """E[rest·slope]."""
    slope_square: Array
    """E[slope_i·slope_iᵀ] for each row."""


class PerturbationMoments:
    """The moments of the update of a uniform die under node or weight perturbation."""

    def __init__(self, die: LinearDie) -> None:
        self.die, self.zeta = die, Zeta.of(die)
        self.curved = 0.0 if die.two_sided else 1.0
        """The factor on the term of h that is quadratic in ζ, which a two-sided readout cancels."""
        output_variance = fill(die.output.variance, (die.outputs,))[:, None]
        if die.rule == "node":
            self.u, per_pass = CONSTANT, output_variance
            self.output_variance = np.zeros_like(output_variance)
        else:
            self.u, per_pass = Normal.of_inputs(die, die.a), fill(die.read_variance, die.shape)
            self.output_variance = output_variance
        self.b, self.b_variance = die.on_sites(die.b)
        self.e, self.e_variance = die.on_sites(die.e)
        self.g, self.g_variance = die.on_sites(die.g)
        self.b_variance, self.e_variance = self.b_variance + per_pass, self.e_variance + per_pass
        self.delta = self.b - self.e
        self.delta_variance = self.b_variance + self.e_variance
        self.g_square = self.g**2 + self.g_variance

    @cached_property
    def scaled_g(self) -> Array:
        """μ_g/σ², so that E[qδᵀ]/σ² = p·(I + scaled_g·μ_δᵀ)."""
        return self.g / self.zeta.second

    @cached_property
    def alignment(self) -> float:
        """The one eigenvalue of I + scaled_g·μ_δᵀ that is not 1. At or below 0, learning fails."""
        return 1 + float(np.sum(self.scaled_g * self.delta))

    def mean_update(self, weights: Array) -> Array:
        """E[h·q]/σ² at these weights."""
        second, form = self.u.second, self._form(weights)
        readout = np.sum(second * form) + self.die.d.mean
        if self.die.serial:
            readout = readout + self.curved * self.zeta.second * np.diag(second) / 2
        return np.asarray(self.die.duty * ((weights + self.b) @ second + self.scaled_g * readout))

    def gain(self, diagonal: Array, along_g: Array) -> GainTerms:
        """The gain of a stack of symmetric Y, from their diagonals and products with μ_g."""
        zeta = self.zeta
        power, scale = zeta.second, self.die.duty / zeta.second**2
        if self.die.serial:
            total = inner(diagonal, power + self.g_square)[..., None, None]
            own = diagonal * (zeta.fourth + power * self.g_square)
            copies, along_g = 0.0, diagonal * self.g
        else:
            total = inner(diagonal, power + self.g_variance) + inner(along_g, self.g)
            total = total[..., None, None]
            own = total * power + diagonal * (zeta.fourth - 3 * power**2)
            copies = 2.0
        cross = 2 * power * along_g + total * self.delta / 2
        own = own + total * self.delta_variance
        return GainTerms(copies, scale * own, scale * cross, scale * total)

    def second_moment(self, weights: Array) -> SecondMomentTerms:
        """The second moment of the update at these weights."""
        perturbed, readout = weights + self.b, self._readout(weights)
        if self.die.serial:
            return self._serial_moment(perturbed, readout)
        return self._parallel_moment(perturbed, readout)

    def _serial_moment(self, perturbed: Array, readout: _Readout) -> SecondMomentTerms:
        zeta, cubes = self.zeta, self.curved * self.u.cubes
        # h² as a polynomial in the one ζ that is on.
        constant, linear = readout.square, 2 * readout.times_slope
        quadratic = diagonal_of(readout.slope_square + self.curved * readout.times_stimulus)
        cubic, quartic = perturbed @ cubes.T, np.diag(cubes) / 4
        terms = constant, linear, quadratic, cubic, quartic
        sites = zeta.times_eligibility(terms, self.g, self.g_square)
        nothing = np.zeros_like(sites)
        return SecondMomentTerms(
            as_diagonal(sites * self.die.duty / zeta.second**2), nothing, nothing
        )

    def _parallel_moment(self, perturbed: Array, readout: _Readout) -> SecondMomentTerms:
        zeta, power = self.zeta, self.zeta.second
        cubes = self.curved * self.u.cubes
        own = np.diag(cubes)
        others = self.curved * self.u.times_norm - cubes
        curvature = power**2 * np.trace(others) / 2 + zeta.square_variance * own.sum() / 4
        plain = readout.square + power * diagonal_of(readout.slope_square).sum()
        plain += self.die.outputs * curvature
        times_zeta = 2 * power * readout.times_slope
        times_zeta += perturbed @ (2 * power**2 * others + zeta.square_variance * cubes).T
        # E[(ζζᵀ − σ²I)·h²] within a row: first between two sites, then at one site.
        quadratic = readout.slope_square + self.curved * readout.times_stimulus
        blocks = 2 * power**2 * (quadratic + power * (others - cubes.T))
        blocks += zeta.square_variance * power * (cubes + cubes.T)
        sites = zeta.square_variance * (diagonal_of(quadratic) + power * np.diag(others))
        sites += zeta.square_skew * own / 4 + (power + self.g_variance) * plain
        blocks = np.where(np.eye(len(own), dtype=bool), as_diagonal(sites), blocks)
        blocks = blocks / power**2 - 2 * self.u.fourth(outer(perturbed, perturbed))
        return SecondMomentTerms(
            blocks, np.sqrt(2) * perturbed, (times_zeta + self.g * plain / 2) / power**2
        )

    def _form(self, weights: Array) -> Array:
        """H, such that `rest` is uᵀHu + μ_d on average.

        In parallel, `rest` takes in the mean of the term that is quadratic in ζ.
        """
        noise = np.sum(self.b_variance - self.e_variance, axis=0)
        if not self.die.serial:
            noise += self.curved * self.die.outputs * self.zeta.second
        means = symmetrised(self.delta.T @ (2 * weights + self.b + self.e))
        return np.asarray((means + np.diag(noise)) / 2)

    @cached_property
    def _noise_moments(self) -> tuple[Array, Array]:
        """E[uuᵀ·(b_i·u)²] for the noise of b in each row, and the same for e."""
        fourth = self.u.fourth
        return fourth(as_diagonal(self.b_variance)), fourth(as_diagonal(self.e_variance))

    def _readout(self, weights: Array) -> _Readout:
        u, d, label = self.u, self.die.d, self.die.label_variance
        perturbed, form = weights + self.b, self._form(weights)
        b_noise, e_noise = self._noise_moments
        mean = np.sum(u.second * form) + d.mean
        square = mean**2 + u.variance_of(form) + d.variance
        square += self._pass_variance(perturbed, self.b_variance, b_noise)
        square += self._pass_variance(weights + self.e, self.e_variance, e_noise)
        square += label * self._output_power(self.delta, self.delta_variance).sum()
        times_stimulus = u.fourth(form) + d.mean * u.second
        times_slope = perturbed @ times_stimulus + np.einsum("ijl,il->ij", b_noise, perturbed)
        times_slope += (label * self.delta + self.output_variance * perturbed) @ u.second
        slope_square = u.fourth(outer(perturbed, perturbed)) + b_noise
        slope_square += (label + self.output_variance[..., None]) * u.second
        return _Readout(float(square), times_stimulus, times_slope, slope_square)

    def _pass_variance(self, mean: Array, variance: Array, moments: Array) -> float:
        """What the noise of one pass, on its sites and its outputs, adds to E[rest²]."""
        on_sites = np.sum(moments * outer(mean, mean)) + np.sum(variance * diagonal_of(moments)) / 2
        noise = self.output_variance[:, 0]
        on_outputs = self._output_power(mean, variance) + self.die.label_variance + noise / 2
        return float(on_sites + noise @ on_outputs)

    def _output_power(self, mean: Array, variance: Array) -> Array:
        """E[(w_i·u)²] for each row of a random matrix w."""
        second = self.u.second
        return np.asarray(np.sum(mean @ second * mean, axis=1) + variance @ np.diag(second))
