"""Exact predictions of how a linear chip learns. Nothing here samples or knows of the engine."""

from vlsi_sim.theory import printed
from vlsi_sim.theory.die import Outcome
from vlsi_sim.theory.sigma import SigmaOptimum, best_sigma
from vlsi_sim.theory.solution import attempt, reference, solve
from vlsi_sim.theory.theory import Theory

__all__ = [
    "Outcome",
    "SigmaOptimum",
    "Theory",
    "attempt",
    "best_sigma",
    "printed",
    "reference",
    "solve",
]
