"""How a symmetric matrix over all the weights is held, by as little of it as the error reaches.

Block (i, k) joins the weights of output i to those of output k. Vectors over the weights have
the shape (outputs, length), and several of them at once a further last axis.
"""

from functools import cached_property

import numpy as np

from vlsi_sim.theory.die import Array
from vlsi_sim.theory.stimulus import as_diagonal, diagonal_of, inner, outer, transposed


class Blocks:
    """The blocks with i = k, and after them, if the outputs are coupled, those with i < k.

    Each of the latter stands for two, so it carries √2, and a dot product is that of the matrices.
    """

    def __init__(self, outputs: int, coupled: bool = False) -> None:
        self.outputs, self.coupled, self.own = outputs, coupled and outputs > 1, slice(outputs)
        own = np.arange(outputs)
        upper = np.triu_indices(outputs, 1) if coupled else (own[:0],) * 2
        self.rows, self.columns = (np.concatenate([own, index]) for index in upper)
        self.scales = np.where(self.rows == self.columns, 1.0, np.sqrt(2))[:, None, None]

    def shaped(self, form: Array, length: int) -> Array:
        return form.reshape(-1, length, length)

    def held(self, matrices: Array) -> Array:
        """As much of these matrices as a block holds."""
        return matrices

    def alone(self, matrices: Array) -> Array:
        """One matrix for each output, and nothing between outputs."""
        blocks = np.zeros((len(self.rows), *matrices.shape[1:]), matrices.dtype)
        blocks[self.own] = matrices
        return blocks

    def _is_alone(self, blocks: Array) -> bool:
        """Whether the blocks between outputs are all 0, as in what a serial step writes."""
        return self.coupled and not (blocks[-1].any() or blocks[self.outputs :].any())

    def diagonal(self, blocks: Array) -> Array:
        return diagonal_of(blocks[self.own])

    def as_diagonal(self, entries: Array) -> Array:
        return as_diagonal(entries)

    def transposed(self, blocks: Array) -> Array:
        return transposed(blocks)

    def symmetric(self, blocks: Array) -> Array:
        blocks, own = blocks.copy(), blocks[self.own]
        blocks[self.own] = (own + self.transposed(own)) / 2
        return blocks

    def each(self, numbers: Array) -> Array:
        """One number for each block, shaped to multiply it."""
        return numbers[:, None, None]

    def trace(self, blocks: Array, matrix: Array) -> Array:
        """tr(blockᵀ·matrix), shaped to multiply a block."""
        return self.each(inner(blocks, matrix))

    def over_outputs(self, shares: Array) -> Array:
        return np.asarray(shares.sum(axis=0, keepdims=True))

    def _sides(self, factors: Array) -> tuple[Array, Array]:
        return (factors[self.rows], factors[self.columns]) if self.coupled else (factors, factors)

    def products(self, entries: Array) -> Array:
        """What scaling the weights by these entries multiplies each element by."""
        return outer(*self._sides(entries))

    def sums(self, entries: Array) -> Array:
        left, right = self._sides(entries)
        return left[:, :, None] + right[:, None, :]

    def sandwich(self, factor: Array, blocks: Array) -> Array:
        """F·Y·Fᵀ, where F has one matrix for each output, or one for all."""
        if self._is_alone(blocks):
            return self.alone(factor @ blocks[self.own] @ transposed(factor))
        left, right = self._sides(factor) if factor.ndim == 3 else (factor, factor)
        return np.asarray(left @ blocks @ transposed(right))

    def either_side(self, factor: Array, blocks: Array) -> Array:
        """F·Y + Y·Fᵀ."""
        left, right = self._sides(factor)
        return np.asarray(left @ blocks + blocks @ transposed(right))

    def pairs(self, left: Array, right: Array) -> Array:
        """left·rightᵀ + right·leftᵀ."""
        left, right = np.atleast_3d(left), np.atleast_3d(right)
        firsts = np.concatenate([left, right], axis=2)[self.rows] * self.scales
        return np.asarray(firsts @ transposed(np.concatenate([right, left], axis=2))[self.columns])

    def times(self, blocks: Array, vectors: Array) -> Array:
        """Y·vectors."""
        columns = np.atleast_3d(vectors)
        if self._is_alone(blocks):
            return np.asarray((blocks[self.own] @ columns).reshape(vectors.shape))
        result = blocks @ columns[self.columns]
        if self.coupled:
            terms = np.empty((self.outputs, *columns.shape), result.dtype)
            terms[self.columns, self.rows] = transposed(blocks) @ columns[self.rows] / self.scales
            terms[self.rows, self.columns] = result / self.scales
            result = terms.sum(axis=1)
        return np.asarray(result.reshape(vectors.shape))

    def mixed(self, blocks: Array, numbers: Array) -> Array:
        """Σ_k Y_ik·numbers_k, for symmetric blocks."""
        if not self.coupled:
            return blocks * self.each(numbers)
        into_rows, into_columns = self._gathering
        mixing = into_rows * numbers[self.columns] + into_columns * numbers[self.rows]
        return np.tensordot(mixing, blocks, 1)

    def spread(self, matrices: Array, numbers: Array) -> Array:
        """matrices_i·numbers_k + matrices_k·numbers_i."""
        axes = np.eye(self.outputs)
        mixing = axes[self.rows] * numbers[self.columns, None]
        mixing += axes[self.columns] * numbers[self.rows, None]
        return np.tensordot(mixing * self.scales[:, 0], matrices, 1)

    @cached_property
    def _gathering(self) -> tuple[Array, Array]:
        """Matrices that sum the blocks of each row, and the mirror images of those above it."""
        axes = np.eye(self.outputs)
        above = (self.rows != self.columns) / np.sqrt(2)
        return axes[:, self.rows] / self.scales.ravel(), axes[:, self.columns] * above


class Variances(Blocks):
    """The diagonal alone, for a die on which every matrix of a step is diagonal."""

    def shaped(self, form: Array, length: int) -> Array:
        return form.reshape(-1, length)

    def held(self, matrices: Array) -> Array:
        return diagonal_of(matrices)

    def diagonal(self, blocks: Array) -> Array:
        return blocks

    def as_diagonal(self, entries: Array) -> Array:
        return entries

    def transposed(self, blocks: Array) -> Array:
        return blocks

    def symmetric(self, blocks: Array) -> Array:
        return blocks

    def each(self, numbers: Array) -> Array:
        return numbers[:, None]

    def trace(self, blocks: Array, matrix: Array) -> Array:
        return self.each(blocks @ matrix.diagonal())

    def products(self, entries: Array) -> Array:
        return entries**2

    def sums(self, entries: Array) -> Array:
        return 2 * entries

    def sandwich(self, factor: Array, blocks: Array) -> Array:
        # A factor is not square where the constant input has no weight.
        entries = diagonal_of(factor)
        length = entries.shape[-1]
        result = np.zeros((self.outputs, factor.shape[-2]))
        result[:, :length] = entries**2 * blocks[:, :length]
        return result

    def either_side(self, factor: Array, blocks: Array) -> Array:
        return np.asarray(2 * diagonal_of(factor) * blocks)

    def pairs(self, left: Array, right: Array) -> Array:
        return 2 * left * right

    def times(self, blocks: Array, vectors: Array) -> Array:
        return blocks * vectors


def applied(matrices: Array, vectors: Array) -> Array:
    """Each output's matrix times its vector."""
    return np.asarray((matrices @ vectors[..., None])[..., 0])
