"""What a chip learns."""

from vlsi_sim.tasks.dataset import Dataset
from vlsi_sim.tasks.plant import Plant
from vlsi_sim.tasks.splitting import Patterns
from vlsi_sim.tasks.task import Task

__all__ = ["Dataset", "Patterns", "Plant", "Task"]
