"""A multiplier's own offsets: a cell gives ŵ·(u + input_offset) + output_offset."""

from vlsi_sim.engine.kernels.chip.variations import Varying, draw
from vlsi_sim.engine.machine.blocks import Vector, block
from vlsi_sim.engine.machine.lanes import use_wide_vectors
from vlsi_sim.engine.machine.options import reordering
from vlsi_sim.engine.machine.references import part


@block
class Offsets:
    """The offsets at each multiplier's input and output."""

    at_input: Varying
    at_output: Varying


@reordering
def add_input_offsets(sums: Vector, weights: Vector, values: Vector) -> None:
    """sums += Σ ŵ·input_offset"""
    use_wide_vectors()
    columns = len(weights) // len(sums)
    for i in range(len(sums)):
        row, offsets = part(weights, i * columns, columns), part(values, i * columns, columns)
        total = 0.0
        for j in range(columns):
            total += row[j] * offsets[j]
        sums[i] += total


@reordering
def add_output_offsets(sums: Vector, offset: Varying) -> None:
    """sums += Σ output_offset"""
    use_wide_vectors()
    values = draw(offset, 0, len(offset.static))
    columns = len(values) // len(sums)
    for i in range(len(sums)):
        offsets, total = part(values, i * columns, columns), 0.0
        for j in range(columns):
            total += offsets[j]
        sums[i] += total
