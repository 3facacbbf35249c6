"""Draws the state of a slow noise, as it is at a time that has nothing to do with any other."""

from typing import NamedTuple

from vlsi_sim.engine.machine.blocks import Vector
from vlsi_sim.fabrication.wafer import Wafer


class SlowState(NamedTuple):
    """The state of a flicker or a telegraph noise on each die, with the key of its draws."""

    values: Vector
    effect: str
    layer: int
    share_high: float | None
    """Of a telegraph."""

    def draw(self, wafer: Wafer, time: str) -> None:
        """Set the state of a named time. It is part of a die's noise, and not of its silicon."""
        own = Wafer(wafer.study, wafer.dies)  # So that copies of one die each have their own.
        key = f"{self.effect} {time}", self.values.shape[1:], self.layer
        if self.share_high is None:
            self.values[:] = own.normals(*key)
        else:
            self.values[:] = own.uniforms(*key) < self.share_high
