"""Flat passes and matrix products. Matrices are flat too, one row after another."""

from vlsi_sim.engine.machine.blocks import Singles, Vector
from vlsi_sim.engine.machine.lanes import (
    LANES,
    load,
    multiply_add,
    repeat,
    store,
    total,
    use_wide_vectors,
)
from vlsi_sim.engine.machine.options import inlined, kernel


@inlined
def clear(values: Vector) -> None:
    for k in range(len(values)):
        values[k] = 0.0


@kernel
def copy(target: Vector, source: Vector) -> None:
    """Fill the front of `target`, so that a bias input behind it stays."""
    whole = len(source) & -LANES
    for k in range(0, whole, LANES):
        store(target, k, LANES, load(source, k, LANES))
    rest = len(source) - whole
    store(target, whole, rest, load(source, whole, rest))


@kernel
def copy_scaled(target: Vector, scale: float, draws: Singles) -> None:
    use_wide_vectors()
    for k in range(len(draws)):
        target[k] = scale * draws[k]


@kernel
def multiply(values: Vector, factors: Vector) -> None:
    use_wide_vectors()
    for k in range(len(factors)):
        values[k] *= factors[k]


@inlined
def _add_row(target: Vector, at: int, scale: float, source: Vector, first: int, count: int) -> None:
    whole, factor = count & -LANES, repeat(scale)
    for k in range(0, whole, LANES):
        sums = multiply_add(factor, load(source, first + k, LANES), load(target, at + k, LANES))
        store(target, at + k, LANES, sums)
    rest = count - whole
    sums = multiply_add(factor, load(source, first + whole, rest), load(target, at + whole, rest))
    store(target, at + whole, rest, sums)


@kernel
def add_scaled(target: Vector, scale: float, source: Vector) -> None:
    _add_row(target, 0, scale, source, 0, len(source))


@kernel
def add_outer(matrix: Vector, scale: float, left: Vector, right: Vector) -> None:
    """matrix += scale·left·rightᵀ"""
    columns = len(right)
    for row in range(len(left)):
        _add_row(matrix, row * columns, scale * left[row], right, 0, columns)


@kernel
def product(result: Vector, matrix: Vector, vector: Vector) -> None:
    """result = matrix·vector"""
    columns = len(vector)
    whole = columns & -LANES
    rest = columns - whole
    tail = load(vector, whole, rest)
    for row in range(len(result)):
        first = row * columns
        sums = multiply_add(load(matrix, first + whole, rest), tail, repeat(-0.0))
        for k in range(0, whole, LANES):
            sums = multiply_add(load(matrix, first + k, LANES), load(vector, k, LANES), sums)
        result[row] = total(sums)


@kernel
def transposed_product(result: Vector, matrix: Vector, vector: Vector) -> None:
    """result = matrixᵀ·vector, leaving out a bias column if `result` has no place for it."""
    columns = len(matrix) // len(vector)
    clear(result)
    for row in range(len(vector)):
        _add_row(result, 0, vector[row], matrix, row * columns, len(result))


@kernel
def half_squared_distance(values: Vector, targets: Vector) -> float:
    squares = 0.0
    for k in range(len(values)):
        squares += (values[k] - targets[k]) * (values[k] - targets[k])
    return 0.5 * squares
