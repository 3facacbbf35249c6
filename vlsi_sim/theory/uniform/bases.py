"""Small orthonormal bases of square matrices that the moment recursion never leaves.

On either side of the array, outputs or inputs, a step turns Y into a sum of Y, its transpose,
some diagonal matrices and r·vᵀ. Here r is `read_mean`, and v is a multiple of r or of
Y·`write_mean`. So few matrices are ever reached, and they can be written down.
"""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from vlsi_sim.theory.die import Array
from vlsi_sim.theory.stimulus import as_diagonal, outer, symmetrised, transposed

ROUNDING = 1e-14
"""The share of the strongest direction below which another is rounding error."""


@dataclass(frozen=True)
class BasisPlan:
    """The matrices that a basis must hold, so that its size is known before it is built."""

    kind: Literal["identity", "few", "diagonal", "eigen", "all"]
    matrix: Array
    """What the noise adds under "few", and the covariance under "eigen"."""
    read_mean: Array
    """r, the mean that the error is read along: of b − e for outputs, or of u for inputs."""
    write_mean: Array
    """The mean that the update is written along: of g/σ² for outputs, or of x + f for inputs."""

    @property
    def size(self) -> int:
        """An upper bound on the number of matrices in the basis."""
        order, is_bordered = len(self.matrix), self.read_mean.any()
        if self.kind == "identity":
            return 1
        if self.kind == "few":
            return 9 if is_bordered else 2
        if self.kind == "all":
            return order**2
        return 3 * order if is_bordered else order

    def basis(self) -> Array:
        order = len(self.matrix)
        identity = np.eye(order)
        if self.kind == "identity" or order == 1:
            return np.asarray(identity[None] / np.sqrt(order))
        if self.kind == "all":
            return np.eye(order**2).reshape(-1, order, order)
        if self.kind == "eigen":
            axes = np.linalg.eigh(self.matrix)[1].T
            return outer(axes, axes)
        if self.kind == "diagonal":
            cores = as_diagonal(identity)
            return self._bordered(cores, identity) if self.read_mean.any() else cores
        cores = np.array([identity, self.matrix / (np.abs(self.matrix).max() or 1.0)])
        return self._bordered(cores, None) if self.read_mean.any() else _orthonormal_forms(cores)

    def _bordered(self, cores: Array, borders: Array | None) -> Array:
        """The cores as seen across r, then r·vᵀ and v·rᵀ, then r·rᵀ.

        The groups are orthogonal by construction, so no choice of rank can break the closure.
        """
        frame = np.linalg.qr(self.read_mean[:, None], mode="complete")[0]
        along, across = frame[:, 0], frame[:, 1:]
        inner_cores = _orthonormal_forms(across.T @ cores @ across)
        if borders is None:
            write_mean = self.write_mean / (np.abs(self.write_mean).max() or 1.0)
            borders = np.array(
                [cores[1] @ along, *(inner_cores @ (write_mean @ across) @ across.T)]
            )
        edges = outer(along, _orthonormal(borders @ across) @ across.T)
        corner = outer(along, along)[None]
        return np.concatenate([across @ inner_cores @ across.T, edges, transposed(edges), corner])


def _orthonormal(rows: Array) -> Array:
    """A basis of the span of rows whose entries are at most about 1."""
    _, strengths, directions = np.linalg.svd(rows, full_matrices=False)
    return np.asarray(directions[strengths > ROUNDING * max(strengths[0], 1.0)])


def _orthonormal_forms(forms: Array) -> Array:
    """A basis of the span of symmetric matrices, made twice since weak ones magnify rounding."""
    shape = forms.shape[1:]
    weak = _orthonormal(forms.reshape(len(forms), -1)).reshape(-1, *shape)
    return _orthonormal(symmetrised(weak).reshape(len(weak), -1)).reshape(-1, *shape)
