"""Noise with a memory, which advances at each use. Its values here are of unit size."""

import math

from vlsi_sim.engine.kernels.arithmetic.algebra import clear
from vlsi_sim.engine.kernels.arithmetic.streams import Stream, fine_uniform, take
from vlsi_sim.engine.machine.blocks import OFF, Vector, block
from vlsi_sim.engine.machine.lanes import use_wide_vectors
from vlsi_sim.engine.machine.options import kernel
from vlsi_sim.engine.machine.references import part


@block
class SlowNoise:
    """A flicker or a telegraph noise, with its state."""

    on: bool
    sizes: Vector
    """Of each element."""
    values: Vector
    """One for each independent source, which elements may share."""
    states: Vector
    """Flicker has one for each pole and source. A telegraph's is 1 while high, and else 0."""
    kept: Vector
    """The correlation of a state from one use to the next, for each pole."""
    stream: Stream
    share_high: float = OFF


@kernel
def advance_flicker(noise: SlowNoise, first: int, count: int) -> None:
    """s ← a·s + √(1 − a²)·n for each pole, and the value is their sum."""
    use_wide_vectors()
    values = part(noise.values, first, count)
    clear(values)
    for pole in range(len(noise.kept)):
        kept, normals = noise.kept[pole], take(noise.stream, count)
        fresh = math.sqrt((1 - kept) * (1 + kept))
        states = part(noise.states, pole * len(noise.values) + first, count)
        for k in range(count):
            states[k] = kept * states[k] + fresh * normals[k]
            values[k] += states[k]


@kernel
def advance_telegraph(noise: SlowNoise, first: int, count: int) -> None:
    """P(high next) = p + (s − p)·λ, and the value is s − p."""
    states, values = part(noise.states, first, count), part(noise.values, first, count)
    draws, share = take(noise.stream, 2 * count), noise.share_high
    for k in range(count):
        chance = share + (states[k] - share) * noise.kept[0]
        states[k] = fine_uniform(draws[k], draws[count + k]) < chance
        values[k] = states[k] - share
