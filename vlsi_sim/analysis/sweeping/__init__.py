"""What if? A study at every point of its `[sweep]` table. xarray is imported only when run."""

from vlsi_sim.analysis.sweeping.running import load_sweep, sweep

__all__ = ["load_sweep", "sweep"]
