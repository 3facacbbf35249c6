"""Compiled training of many dies. Importing this loads Numba."""

from vlsi_sim.engine.batch import Trained, train
from vlsi_sim.engine.lot import Lot

__all__ = ["Lot", "Trained", "train"]
