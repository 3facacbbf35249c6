"""Multipliers that each have a surface of their own: a cell gives S(ŵ, u + input_offset).

S is a polynomial in ŵ whose coefficients are polynomials in u. Most of the work lies in the
latter, which are kept for as long as the inputs stay the same, as in both passes of a step.
"""

from vlsi_sim.engine.kernels.arithmetic.algebra import add_scaled, copy
from vlsi_sim.engine.kernels.chip.converters import EVENTS, LOSSES, clip
from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Integers, Vector, block
from vlsi_sim.engine.machine.lanes import LANES, load, multiply_add, store, use_wide_vectors
from vlsi_sim.engine.machine.options import inlined, kernel, reordering
from vlsi_sim.engine.machine.references import part

GROUP = 4 * LANES
"""The cells that are worked on together. Arrays over cells are padded to whole groups."""


@block
class Surfaces:
    """Each cell's polynomial in ŵ and u."""

    terms: int
    """The degree plus 1, and 0 without a surface."""
    coefficients: Vector
    """By group, power of ŵ, power of u and cell, with the highest powers first."""
    curves: Vector
    """By group, power of ŵ and cell, at `held_inputs`."""
    held_inputs: Vector
    has_noisy_offsets: bool
    cells: Vector
    """Room for one value a cell."""
    weights_outside: Integers
    inputs_outside: Integers


@inlined
def _horner(result: Vector, coefficients: Vector, x: Vector) -> None:
    """One group's polynomials, as four chains that need not wait for each other."""
    p, q, r, s = load(x, 0), load(x, LANES), load(x, 2 * LANES), load(x, 3 * LANES)
    a, b = load(coefficients, 0), load(coefficients, LANES)
    c, d = load(coefficients, 2 * LANES), load(coefficients, 3 * LANES)
    for k in range(GROUP, len(coefficients), GROUP):
        a = multiply_add(a, p, load(coefficients, k))
        b = multiply_add(b, q, load(coefficients, k + LANES))
        c = multiply_add(c, r, load(coefficients, k + 2 * LANES))
        d = multiply_add(d, s, load(coefficients, k + 3 * LANES))
    store(result, 0, a)
    store(result, LANES, b)
    store(result, 2 * LANES, c)
    store(result, 3 * LANES, d)


@kernel
def _stop_at_the_span(values: Vector) -> None:
    use_wide_vectors()
    for k in range(len(values)):
        values[k] = clip(values[k], -1.0, 1.0)


@kernel
def _count_outside(values: Vector, tally: Integers) -> None:
    use_wide_vectors()
    outside = 0
    for k in range(len(values)):
        outside += abs(values[k]) > 1.0
    tally[EVENTS] += len(values)
    tally[LOSSES] += outside


@inlined
def _holds(surfaces: Surfaces, inputs: Vector) -> bool:
    same = True
    for k in range(len(inputs)):
        same &= inputs[k] == surfaces.held_inputs[k]
    return same


@kernel
def _fix_inputs(surfaces: Surfaces, inputs: Vector, offsets: Vector, count: int) -> None:
    """Put the inputs in, which leaves a polynomial in ŵ for each cell."""
    cells, size = surfaces.cells, surfaces.terms * GROUP
    for first in range(0, count, len(inputs)):
        copy(part(cells, first, len(inputs)), inputs)
    add_scaled(cells, 1.0, offsets)
    _stop_at_the_span(cells)
    for first in range(0, len(cells), GROUP):
        for at in range(first * surfaces.terms, first * surfaces.terms + size, GROUP):
            in_u = part(surfaces.coefficients, at * surfaces.terms, size)
            _horner(part(surfaces.curves, at, GROUP), in_u, part(cells, first, GROUP))
    copy(surfaces.held_inputs, inputs)


@reordering
def _sum_rows(sums: Vector, cells: Vector, columns: int) -> None:
    for i in range(len(sums)):
        row, total = part(cells, i * columns, columns), 0.0
        for j in range(columns):
            total += row[j]
        sums[i] = total


@apart
def sum_surfaces(
    sums: Vector, surfaces: Surfaces, weights: Vector, inputs: Vector, offsets: Vector
) -> None:
    """sums = Σ S(ŵ, u + input_offset), where `offsets` may be empty."""
    cells, size = surfaces.cells, surfaces.terms * GROUP
    _count_outside(inputs, surfaces.inputs_outside)
    _count_outside(weights, surfaces.weights_outside)
    if surfaces.has_noisy_offsets or not _holds(surfaces, inputs):
        _fix_inputs(surfaces, inputs, offsets, len(weights))
    copy(cells, weights)
    _stop_at_the_span(cells)
    for first in range(0, len(cells), GROUP):
        group = part(cells, first, GROUP)
        _horner(group, part(surfaces.curves, first * surfaces.terms, size), group)
    _sum_rows(sums, cells, len(inputs))
