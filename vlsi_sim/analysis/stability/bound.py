"""A measured bound on η. It has its own file so that importing it does not load the engine."""

from dataclasses import dataclass

from vlsi_sim.support.statistics import CONFIDENCE

TAIL = (1 - CONFIDENCE) / 2


@dataclass(frozen=True, kw_only=True)
class Bound:
    """An η with its confidence interval, and what it was measured on."""

    eta_max: float
    low: float
    high: float
    dies: int
    """Counted from the first that the seed fabricates."""
    steps: int
    """Of all populations together, or of one training run."""
