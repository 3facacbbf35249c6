"""The products and sums of `algebra`, for any number of dies side by side.

Each die's terms are added in the order that they have when it is alone, so it gets the same bits:
a sum is four chains, of every fourth term. The loops step by hand, since `range` would divide.
"""

from typing import Any

from vlsi_sim.engine.kernels.arithmetic import algebra
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Vector
from vlsi_sim.engine.machine.lanes import WIDE, load_wide, multiply_add, repeat_wide, store
from vlsi_sim.engine.machine.options import inlined, kernel
from vlsi_sim.engine.machine.references import part


@inlined
def _add_term(total: Any, left: Vector, right: Vector, k: int) -> Any:
    return multiply_add(load_wide(left, k), load_wide(right, k), total)


@inlined
def _dot(row: Vector, vector: Vector, k: int, dies: int) -> Any:
    """Σ row·vector, for the dies from number k on."""
    a = b = c = d = repeat_wide(0.0)
    while k + 3 * dies < len(vector):
        a, b = _add_term(a, row, vector, k), _add_term(b, row, vector, k + dies)
        c, d = _add_term(c, row, vector, k + 2 * dies), _add_term(d, row, vector, k + 3 * dies)
        k += 4 * dies
    if k < len(vector):
        a = _add_term(a, row, vector, k)
    if k + dies < len(vector):
        b = _add_term(b, row, vector, k + dies)
    if k + 2 * dies < len(vector):
        c = _add_term(c, row, vector, k + 2 * dies)
    return (a + b) + (c + d)


@kernel
def _products(result: Vector, matrix: Vector, vector: Vector, dies: int) -> None:
    place = first = 0
    while place < len(result):
        row = part(matrix, first, len(vector))
        for die in range(0, dies, WIDE):
            store(result, place + die, _dot(row, vector, die, dies))
        place, first = place + dies, first + len(vector)


@inlined
def product(result: Vector, matrix: Vector, vector: Vector, dies: int) -> None:
    """result = matrix·vector"""
    if dies == 1:
        algebra.product(result, matrix, vector)
    else:
        _products(result, matrix, vector, dies)


@inlined
def _add_multiples(target: Vector, factors: Any, source: Vector, k: int, dies: int) -> None:
    """target += factors·source, for the dies from number k on."""
    while k < len(target):
        store(target, k, multiply_add(factors, load_wide(source, k), load_wide(target, k)))
        k += dies


@kernel
def _add_outers(matrix: Vector, scales: Vector, left: Vector, right: Vector) -> None:
    place = first = 0
    while place < len(left):
        row = part(matrix, first, len(right))
        for die in range(0, len(scales), WIDE):
            factors = load_wide(scales, die) * load_wide(left, place + die)
            _add_multiples(row, factors, right, die, len(scales))
        place, first = place + len(scales), first + len(right)


@inlined
def add_outer(matrix: Vector, scales: Vector, left: Vector, right: Vector) -> None:
    """matrix += scale·left·rightᵀ, with a scale for each die."""
    if len(scales) == 1:
        algebra.add_outer(matrix, scales[0], left, right)
    else:
        _add_outers(matrix, scales, left, right)


@kernel
def add_scaled(target: Vector, scales: Vector, source: Vector) -> None:
    """target += scale·source, with a scale for each die."""
    if len(scales) == 1:
        algebra.add_scaled(target, scales[0], source)
    else:
        for die in range(0, len(scales), WIDE):
            _add_multiples(target, load_wide(scales, die), source, die, len(scales))


@apart
def _transposed_products(result: Vector, matrix: Vector, vector: Vector, dies: int) -> None:
    stride = len(matrix) * dies // len(vector)
    for die in range(0, dies, WIDE):
        k = die
        while k < len(result):
            total, place, at = repeat_wide(0.0), die, k
            while place < len(vector):
                total = multiply_add(load_wide(vector, place), load_wide(matrix, at), total)
                place, at = place + dies, at + stride
            store(result, k, total)
            k += dies


@inlined
def transposed_product(result: Vector, matrix: Vector, vector: Vector, dies: int) -> None:
    """result = matrixᵀ·vector, leaving out a bias column if `result` has no place for it."""
    if dies == 1:
        algebra.transposed_product(result, matrix, vector)
    else:
        _transposed_products(result, matrix, vector, dies)


@inlined
def _add_square(total: Any, values: Vector, targets: Vector, k: int) -> Any:
    misses = load_wide(values, k) - load_wide(targets, k)
    return multiply_add(misses, misses, total)


@kernel
def _half_squared_distances(halves: Vector, values: Vector, targets: Vector) -> None:
    dies = len(halves)
    for die in range(0, dies, WIDE):
        a = b = c = d = last = repeat_wide(0.0)
        k = die
        while k + 3 * dies < len(values):
            a = _add_square(a, values, targets, k)
            b = _add_square(b, values, targets, k + dies)
            c = _add_square(c, values, targets, k + 2 * dies)
            d = _add_square(d, values, targets, k + 3 * dies)
            k += 4 * dies
        while k < len(values):
            last = _add_square(last, values, targets, k)
            k += dies
        store(halves, die, repeat_wide(0.5) * (((a + b) + (c + d)) + last))


@inlined
def half_squared_distance(halves: Vector, values: Vector, targets: Vector) -> None:
    """½·|values − targets|², of each die."""
    if len(halves) == 1:
        halves[0] = algebra.half_squared_distance(values, targets)
    else:
        _half_squared_distances(halves, values, targets)
