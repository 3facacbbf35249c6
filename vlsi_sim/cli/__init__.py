"""The `vlsi-sim` command: parse, call, print."""

from vlsi_sim.cli.app import main

__all__ = ["main"]
