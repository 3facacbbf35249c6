"""The results of Werfel, Xie and Seung (2005), simulated anew and judged on the data."""

from vlsi_sim.analysis.paper.reproduction import Contents, Reproduction, contents, reproduce

__all__ = ["Contents", "Reproduction", "contents", "reproduce"]
