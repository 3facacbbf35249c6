"""Where is the η bound, by simulation?"""

from vlsi_sim.analysis.stability.question import Stability, stability

__all__ = ["Stability", "stability"]
