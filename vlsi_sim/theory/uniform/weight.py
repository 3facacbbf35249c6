"""The moment recursion of weight perturbation on a uniform die.

Y is held as N×N blocks Y_ik, one for each pair of outputs i ≤ k, in the axes of S = E[u·uᵀ],
where most of a step is elementwise. When b and e have equal means, the error never reaches the
blocks with i ≠ k, and they are left out.

The affine recursion gives the same numbers. It takes up to several times as long, most where b
and g both have means, so it would solve fewer dies within a budget.
"""

import numpy as np

from vlsi_sim.theory.blocks import Blocks
from vlsi_sim.theory.die import Array, LinearDie
from vlsi_sim.theory.stimulus import as_diagonal, outer, transposed
from vlsi_sim.theory.uniform.base import UniformRecursion
from vlsi_sim.theory.uniform.perturbation import PerturbationMoments


class WeightRecursion(UniformRecursion):
    """The recursion in which J̄·W = p·(W·S + μ_g·⟨μ_δ, W·S⟩/σ²), with δ = b − e."""

    def __init__(self, die: LinearDie) -> None:
        self.die, self.perturbation = die, PerturbationMoments(die)
        self.powers, self.axes = np.linalg.eigh(self.perturbation.u.second)
        self.modes = die.duty * self.powers
        self.g, self.scaled_g = (
            self.perturbation.g @ self.axes,
            self.perturbation.scaled_g @ self.axes,
        )
        self.delta = self.perturbation.delta @ self.axes
        self.coupling = np.sum(self.delta * self.scaled_g, axis=0) * self.modes
        self.layout = Blocks(die.outputs, die.couples_outputs)
        mean = self.perturbation.u.mean @ self.axes
        self._moments = np.array([np.diag(self.powers).ravel(), outer(mean, mean).ravel()])
        blocks = self._empty()
        blocks[: die.outputs] = self._turned(die.covariance_matrix()) / 2
        self.error_form = blocks.ravel()
        self.mean_k = self.perturbation.mean_update(np.zeros(die.shape))
        # Each mode is shared by all outputs, and only one of its copies feels the coupling.
        coupled = np.linalg.eigvals(np.diag(self.modes) + self.coupling).real.min()
        self.slowest = 2 * float(coupled if die.outputs == 1 else min(coupled, self.modes[0]))

    def _empty(self) -> Array:
        return np.zeros((len(self.layout.rows), self.die.inputs, self.die.inputs))

    def _blocks(self, form: Array) -> Array:
        return form.reshape(-1, self.die.inputs, self.die.inputs)

    def _turned(self, matrices: Array) -> Array:
        return np.asarray(self.axes.T @ matrices @ self.axes)

    def _fourth(self, blocks: Array) -> Array:
        """E[u·uᵀ·(uᵀZu)] for each block Z, as in `Normal.fourth`, with S diagonal."""
        traces = blocks.reshape(len(blocks), -1) @ self._moments.T
        result = blocks + transposed(blocks)
        result *= outer(self.powers, self.powers)
        result += ((traces * [1, -2]) @ self._moments).reshape(blocks.shape)
        return result

    def drift(self, form: Array) -> Array:
        blocks = self._blocks(form)
        result = blocks * np.add.outer(self.modes, self.modes)
        if self.delta.any():
            result += self.layout.pairs(
                self.delta * self.modes, self.layout.times(blocks, self.scaled_g)
            )
        return np.asarray(result.ravel())

    def noise(self, form: Array) -> Array:
        blocks, own = self._blocks(form), slice(self.die.outputs)
        diagonal = np.sum(self.axes @ blocks[own] * self.axes, axis=2)
        gain = self.perturbation.gain(diagonal, self.layout.times(blocks, self.g) @ self.axes.T)
        spread = gain.copies * blocks
        if self.delta.any():
            spread += self.layout.pairs(gain.cross @ self.axes, self.delta)
        spread[own] += self._turned(as_diagonal(gain.diagonal))
        result = self._fourth(spread)
        result[own] += as_diagonal(2 * gain.power * self.perturbation.output_variance * self.powers)
        return result.ravel()

    def symmetric(self, form: Array) -> Array:
        return self.layout.symmetric(self._blocks(form)).ravel()

    def relax(self, form: Array, shift: float) -> Array:
        """(drift − shift)⁻¹·Y. It is elementwise but for Y·scaled_g, which takes N equations."""
        inverse = 1 / (np.add.outer(self.modes, self.modes) - shift)
        blocks = self._blocks(form) * inverse
        if self.delta.any():
            delta, free = self.delta * self.modes, self.layout.times(blocks, self.scaled_g)
            damping = 1 + inverse @ self.coupling
            system = np.diag(damping) + self.coupling[:, None] * inverse
            overlaps = np.linalg.solve(system, np.sum(free * self.scaled_g, axis=0))
            blocks -= (
                self.layout.pairs(delta, (free - delta * (inverse @ overlaps)) / damping) * inverse
            )
        return np.asarray(blocks.ravel())

    def mean_j(self, weights: Array) -> Array:
        gradient = self.die.duty * weights @ self.perturbation.u.second
        return np.asarray(
            gradient + self.perturbation.scaled_g * np.sum(self.perturbation.delta * gradient)
        )

    def fixed_point(self) -> Array:
        perturbation = self.perturbation
        uncoupled = (
            self.mean_k
            - perturbation.scaled_g
            * np.sum(perturbation.delta * self.mean_k)
            / perturbation.alignment
        )
        return np.asarray(-(uncoupled @ self.axes / self.modes) @ self.axes.T)

    def second_moment(self, weights: Array) -> Array:
        terms = self.perturbation.second_moment(weights)
        blocks = self._empty()
        if not self.die.serial:
            slope = terms.slope @ self.axes
            blocks = self._fourth(self.layout.pairs(slope, slope / 2))
            blocks += self.layout.pairs(self.g, terms.cross @ self.axes)
        blocks[: self.die.outputs] += self._turned(terms.blocks)
        return blocks.ravel()

    def product(self, left: Array, right: Array) -> Array:
        return self.layout.pairs(left @ self.axes, right @ self.axes / 2).ravel()

    def independent(self, variance: Array) -> Array:
        blocks = self._empty()
        blocks[: self.die.outputs] = self._turned(as_diagonal(variance))
        return blocks.ravel()
