"""Flat passes and matrix products. Matrices are flat too, one row after another.

Each loop takes whole groups of lanes, and then the few elements that are left. Products and sums
are of one die, and `abreast` has the same ones for dies that lie side by side.
"""

from typing import Any

from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Singles, Vector
from vlsi_sim.engine.machine.lanes import (
    LANES,
    WIDE,
    load,
    load_some,
    load_wide,
    multiply_add,
    repeat,
    repeat_wide,
    store,
    total,
    totals,
    use_wide_vectors,
)
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part


@inlined
def clear(values: Vector) -> None:
    for k in range(len(values)):
        values[k] = 0.0


@inlined
def copy(target: Vector, source: Vector) -> None:
    """Fill the front of `target`, so that a bias input behind it stays."""
    whole = len(source) & -LANES
    for k in range(0, whole, LANES):
        store(target, k, load(source, k))
    for k in range(whole, len(source)):
        target[k] = source[k]


@kernel
def copy_scaled(target: Vector, scale: float, draws: Singles) -> None:
    use_wide_vectors()
    for k in range(len(draws)):
        target[k] = scale * draws[k]


@kernel
def rescale(values: Vector, factor: float) -> None:
    use_wide_vectors()
    for k in range(len(values)):
        values[k] *= factor


@kernel
def multiply(target: Vector, values: Vector, factors: Vector) -> None:
    """target = values·factors"""
    wide, whole = len(factors) & -WIDE, len(factors) & -LANES
    for k in range(0, wide, WIDE):
        store(target, k, load_wide(values, k) * load_wide(factors, k))
    if wide < whole:
        store(target, wide, load(values, wide) * load(factors, wide))
    for k in range(whole, len(factors)):
        target[k] = values[k] * factors[k]


@kernel
def multiply_sum(
    target: Vector, base: Vector, scale: float, source: Vector, factors: Vector
) -> None:
    """target = (base + scale·source)·factors, in one pass."""
    use_wide_vectors()
    for k in range(len(factors)):
        target[k] = multiply_add(scale, source[k], base[k]) * factors[k]


@inlined
def _combine(target: Vector, base: Vector, scale: float, source: Vector) -> None:
    wide, whole = len(source) & -WIDE, len(source) & -LANES
    for k in range(0, wide, WIDE):
        store(target, k, multiply_add(repeat_wide(scale), load_wide(source, k), load_wide(base, k)))
    if wide < whole:
        store(target, wide, multiply_add(repeat(scale), load(source, wide), load(base, wide)))
    for k in range(whole, len(source)):
        target[k] = multiply_add(scale, source[k], base[k])


@kernel
def combine(target: Vector, base: Vector, scale: float, source: Vector) -> None:
    """target = base + scale·source"""
    _combine(target, base, scale, source)


@inlined
def add_scaled(target: Vector, scale: float, source: Vector) -> None:
    combine(target, target, scale, source)


@inlined
def _add_to(matrix: Vector, at: int, factor: float, values: Any) -> None:
    store(matrix, at, multiply_add(repeat(factor), values, load(matrix, at)))


@inlined
def _add_wide_to(matrix: Vector, at: int, factor: float, values: Any) -> None:
    store(matrix, at, multiply_add(repeat_wide(factor), values, load_wide(matrix, at)))


@inlined
def _add_four_outers(block: Vector, scale: float, left: Vector, right: Vector) -> None:
    columns = len(right)
    wide, whole = columns & -WIDE, columns & -LANES
    a, b, c, d = scale * left[0], scale * left[1], scale * left[2], scale * left[3]
    for k in range(0, wide, WIDE):
        values = load_wide(right, k)
        _add_wide_to(block, k, a, values)
        _add_wide_to(block, k + columns, b, values)
        _add_wide_to(block, k + 2 * columns, c, values)
        _add_wide_to(block, k + 3 * columns, d, values)
    if wide < whole:
        last = load(right, wide)
        _add_to(block, wide, a, last)
        _add_to(block, wide + columns, b, last)
        _add_to(block, wide + 2 * columns, c, last)
        _add_to(block, wide + 3 * columns, d, last)
    for k in range(whole, columns):
        block[k] = multiply_add(a, right[k], block[k])
        block[k + columns] = multiply_add(b, right[k], block[k + columns])
        block[k + 2 * columns] = multiply_add(c, right[k], block[k + 2 * columns])
        block[k + 3 * columns] = multiply_add(d, right[k], block[k + 3 * columns])


@kernel
def add_outer(matrix: Vector, scale: float, left: Vector, right: Vector) -> None:
    """matrix += scale·left·rightᵀ, four rows at a time."""
    rows, columns = len(left), len(right)
    for row in range(0, rows & -LANES, LANES):
        block = part(matrix, row * columns, LANES * columns)
        _add_four_outers(block, scale, part(left, row, LANES), right)
    for row in range(rows & -LANES, rows):
        target = part(matrix, row * columns, columns)
        _combine(target, target, scale * left[row], right)


@inlined
def _four_products(block: Vector, vector: Vector) -> Any:
    columns = len(vector)
    whole, rest = columns & -LANES, columns & (LANES - 1)
    a = b = c = d = repeat(0.0)
    for k in range(0, whole, LANES):
        values = load(vector, k)
        a = multiply_add(load(block, k), values, a)
        b = multiply_add(load(block, k + columns), values, b)
        c = multiply_add(load(block, k + 2 * columns), values, c)
        d = multiply_add(load(block, k + 3 * columns), values, d)
    if rest:
        values = load_some(vector, whole, rest)
        a = multiply_add(load_some(block, whole, rest), values, a)
        b = multiply_add(load_some(block, whole + columns, rest), values, b)
        c = multiply_add(load_some(block, whole + 2 * columns, rest), values, c)
        d = multiply_add(load_some(block, whole + 3 * columns, rest), values, d)
    return totals(a, b, c, d)


@inlined
def _dot(row: Vector, vector: Vector) -> float:
    whole, rest, sums = len(vector) & -LANES, len(vector) & (LANES - 1), repeat(0.0)
    for k in range(0, whole, LANES):
        sums = multiply_add(load(row, k), load(vector, k), sums)
    if rest:
        sums = multiply_add(load_some(row, whole, rest), load_some(vector, whole, rest), sums)
    return float(total(sums))


@kernel
def product(result: Vector, matrix: Vector, vector: Vector) -> None:
    """result = matrix·vector, four rows at a time."""
    rows, columns = len(result), len(vector)
    for row in range(0, rows & -LANES, LANES):
        store(result, row, _four_products(part(matrix, row * columns, LANES * columns), vector))
    for row in range(rows & -LANES, rows):
        result[row] = _dot(part(matrix, row * columns, columns), vector)


@inlined
def _add_four_rows(result: Vector, block: Vector, factors: Vector) -> None:
    columns, whole = len(block) // LANES, len(result) & -LANES
    for k in range(0, whole, LANES):
        sums = load(result, k)
        sums = multiply_add(repeat(factors[0]), load(block, k), sums)
        sums = multiply_add(repeat(factors[1]), load(block, k + columns), sums)
        sums = multiply_add(repeat(factors[2]), load(block, k + 2 * columns), sums)
        sums = multiply_add(repeat(factors[3]), load(block, k + 3 * columns), sums)
        store(result, k, sums)
    for k in range(whole, len(result)):
        last = multiply_add(factors[0], block[k], result[k])
        last = multiply_add(factors[1], block[k + columns], last)
        last = multiply_add(factors[2], block[k + 2 * columns], last)
        result[k] = multiply_add(factors[3], block[k + 3 * columns], last)


@apart
def transposed_product(result: Vector, matrix: Vector, vector: Vector) -> None:
    """result = matrixᵀ·vector, leaving out a bias column if `result` has no place for it."""
    rows, columns = len(vector), len(matrix) // len(vector)
    clear(result)
    for row in range(0, rows & -LANES, LANES):
        block = part(matrix, row * columns, LANES * columns)
        _add_four_rows(result, block, part(vector, row, LANES))
    for row in range(rows & -LANES, rows):
        _combine(result, result, vector[row], part(matrix, row * columns, len(result)))


@kernel
def half_squared_distance(values: Vector, targets: Vector) -> float:
    whole = len(values) & -LANES
    squares = repeat(0.0)
    for k in range(0, whole, LANES):
        misses = load(values, k) - load(targets, k)
        squares = multiply_add(misses, misses, squares)
    last = 0.0
    for k in range(whole, len(values)):
        last = multiply_add(values[k] - targets[k], values[k] - targets[k], last)
    return 0.5 * (float(total(squares)) + last)
