"""Chebyshev series in a weight and an input: fitting them, judging them and storing many."""

import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.polynomial import chebyshev, legendre
from numpy.typing import NDArray

from vlsi_sim.support.statistics import Array

FOLDS = 5
SPARE_LINES = 3
"""Beyond the degree. With fewer, a series that fits one side of a symmetric cell gets the held-out
line on the other side for nothing, and so seems exact however it swings between the lines."""
GOOD_ENOUGH = 1e-4
"""The held-out rms error, as a share of full scale, at which no higher degree is tried."""
HIGHEST_TRIED = 12
NEAR_THE_BEST = 1.05
_SINGULAR = 1e-7
_DECIMALS, _SCORE_DECIMALS = 8, 4


class Grid(NamedTuple):
    """The samples that were measured at the same points. Both arguments lie within ±1."""

    samples: Sequence[int]
    weight: Array
    input: Array
    output: Array
    """By sample and point."""


class UndeterminedError(Exception):
    """The points are too few for this degree."""


def fitted(grids: Sequence[Grid], degree: int) -> Array:
    """The coefficients, by sample, weight's order and input's order."""
    result = np.empty((sum(len(grid.samples) for grid in grids), degree + 1, degree + 1))
    for grid in grids:
        solved = _solve(basis_of(grid, degree), grid.output)
        result[list(grid.samples)] = solved.reshape(-1, degree + 1, degree + 1)
    return result


def held_out_misses(grids: Sequence[Grid], degree: int) -> Array:
    """What fits miss at the points that they did not see."""
    misses = []
    for grid in grids:
        basis = basis_of(grid, degree)
        for unseen in _folds(grid, degree):
            solved = _solve(basis[~unseen], grid.output[:, ~unseen])
            misses.append((solved @ basis[unseen].T - grid.output[:, unseen]).ravel())
    return np.concatenate(misses)


def best_degree(grids: Sequence[Grid], full_scale: float) -> int:
    """The lowest degree that is good enough on unseen points, or else about as good as any."""
    errors: list[float] = []
    for degree in range(1, HIGHEST_TRIED + 1):
        try:
            errors.append(rms(held_out_misses(grids, degree)) / full_scale)
        except UndeterminedError:
            if not errors:
                raise
            break
        if errors[-1] <= GOOD_ENOUGH:
            return degree
    return 1 + int(np.argmax(np.array(errors) <= NEAR_THE_BEST * min(errors)))


def values_of(coefficients: Array, weight: Array, inputs: Array) -> Array:
    """The series' values, by any leading axes, weight and input."""
    degree = coefficients.shape[-1] - 1
    by_weight, by_input = (chebyshev.chebvander(x, degree) for x in (weight, inputs))
    return np.asarray(by_weight @ coefficients @ by_input.T)


def rms(values: Array) -> float:
    return math.sqrt(np.mean(np.square(values)))


def surface_rms(coefficients: Array) -> float:
    """A surface's rms value over the whole square, and over the samples if there are several."""
    return rms(np.linalg.norm(_weighed(coefficients), axis=-1))


def compressed(coefficients: Array, tolerance: float) -> tuple[Array, Array, Array]:
    """The mean, the principal components and each sample's scores, rounded for a file.

    The components that are left out have an rms of at most `tolerance` together.
    """
    count, mean = len(coefficients), coefficients.mean(axis=0)
    directions, sizes, _ = np.linalg.svd(_weighed(coefficients - mean), full_matrices=False)
    left_out = np.sqrt(np.cumsum(sizes[::-1] ** 2)[::-1] / count)
    scores = directions[:, left_out > tolerance] * math.sqrt(count)
    components = np.tensordot(scores.T, coefficients - mean, 1) / count
    # Adding 0 turns −0.0 into 0.0.
    return (
        mean.round(_DECIMALS) + 0.0,
        components.round(_DECIMALS) + 0.0,
        scores.round(_SCORE_DECIMALS) + 0.0,
    )


def _weighed(coefficients: Array) -> Array:
    """Flat values whose sum of squares is the surface's mean square, by Gauss's quadrature."""
    x, weights = legendre.leggauss(coefficients.shape[-1])
    values = values_of(coefficients, x, x) * np.sqrt(np.outer(weights, weights) / 4)
    return np.asarray(values.reshape(*values.shape[:-2], -1))


def basis_of(grid: Grid, degree: int) -> Array:
    """Each term of the series at each point of the grid."""
    return np.asarray(chebyshev.chebvander2d(grid.weight, grid.input, (degree, degree)))


def _solve(basis: Array, outputs: Array) -> Array:
    solution, _, rank, _ = np.linalg.lstsq(basis, outputs.T, rcond=_SINGULAR)
    if rank < basis.shape[1]:
        raise UndeterminedError
    return np.asarray(solution.T, np.float64)


def _folds(grid: Grid, degree: int) -> Iterator[NDArray[np.bool_]]:
    """The points that each fold holds out: whole lines, since a series can swing between them."""
    lines = [np.unique(x.round(6), return_inverse=True)[1] for x in (grid.weight, grid.input)]
    if min(line.max() + 1 for line in lines) < degree + SPARE_LINES:
        raise UndeterminedError
    for fold in range(FOLDS):
        inner = [(line % FOLDS == fold) & (line > 0) & (line < line.max()) for line in lines]
        if (unseen := inner[0] | inner[1]).any():
            yield unseen
