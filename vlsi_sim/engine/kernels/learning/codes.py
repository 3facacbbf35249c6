"""Perturbations that are not random: each site has its own sinusoid or Walsh code."""

from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Integers, Vector, block
from vlsi_sim.engine.machine.lanes import use_wide_vectors
from vlsi_sim.engine.machine.options import inlined


@block
class Code:
    """The sites' codes. Site s has number s + 1, since the code of number 0 is constant."""

    period: int
    """0 for a random perturbation."""
    time: Integers
    sines: Vector
    """√2·sin(2π·k/period), and empty for Walsh codes."""


@inlined
def _parity(bits: int) -> int:
    bits ^= bits >> 32
    bits ^= bits >> 16
    bits ^= bits >> 8
    bits ^= bits >> 4
    bits ^= bits >> 2
    return (bits ^ (bits >> 1)) & 1


@apart
def fill_code(zeta: Vector, code: Code, first_site: int, sigma: float) -> None:
    """σ·√2·sin(2π·number·time/period), or ±σ by the parity of the bits that those two share."""
    use_wide_vectors()
    time = code.time[0]
    if not len(code.sines):
        for k in range(len(zeta)):
            zeta[k] = -sigma if _parity((first_site + k + 1) & time) else sigma
        return
    phase = first_site * time % code.period
    for k in range(len(zeta)):
        phase += time - code.period if phase + time >= code.period else time
        zeta[k] = sigma * code.sines[phase]


@inlined
def advance_code(code: Code) -> None:
    code.time[0] = (code.time[0] + 1) % code.period
