"""Moves what Python reads and sets between an array for each die and the dies side by side."""

from typing import cast

import numpy as np

from vlsi_sim.engine.machine.apart import apart
from vlsi_sim.engine.machine.blocks import Integers, block
from vlsi_sim.engine.machine.references import of_die, part

INWARD, OUTWARD = cast(list[bool], [np.True_, np.False_])


@block
class Exchange:
    """The same values in two orders. They count as integers, since only their bits are moved."""

    side_by_side: Integers
    by_die: Integers


@apart
def exchange(exchanges: list[Exchange], die: int, dies: int, inward: bool) -> None:
    """Copy one die's values: in for the kernels, or out for Python."""
    for index in range(len(exchanges)):
        inside = of_die(exchanges[index].side_by_side, die, dies)
        outside = part(exchanges[index].by_die, die * len(inside), len(inside))
        for k in range(len(inside)):
            if inward:
                inside[k] = outside[k]
            else:
                outside[k] = inside[k]
