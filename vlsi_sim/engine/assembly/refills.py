"""Gives built dies the amounts of another study that has the same `outline`."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from numpy.typing import ArrayLike

from vlsi_sim.engine.assembly.flat_arrays import side_by_side
from vlsi_sim.engine.machine.blocks import Adjustable, Vector
from vlsi_sim.fabrication import Cells
from vlsi_sim.study import Study

Numbers = Callable[[Study], Sequence[float]]


class Amount(NamedTuple):
    """An array of one layer that follows the study."""

    array: Vector
    layer: int
    values: Callable[[Cells], ArrayLike]
    source: Callable[[Cells], object]
    """Gives all that its values depend on."""


class Refills:
    """The arrays and the blocks' numbers that follow the study, with what gives each."""

    def __init__(self) -> None:
        self.amounts: list[Amount] = []
        self._numbers: list[tuple[list[Adjustable], Numbers]] = []

    def numbers(self, study: Study, values: Numbers) -> list[Any]:
        """Stand-ins for these numbers of a block."""
        self._numbers.append((list(map(Adjustable, values(study))), values))
        return self._numbers[-1][0]

    def refill(self, layers: list[Cells], before: list[Cells], abreast: int) -> None:
        for array, layer, values, source in self.amounts:
            new, old = source(layers[layer]), source(before[layer])
            if new is not old and new != old:
                own = array.reshape(len(array), -1, abreast)
                own[:] = side_by_side(values(layers[layer]), abreast)
        study = layers[0].wafer.study
        for numbers, give in self._numbers:
            for number, value in zip(numbers, give(study), strict=True):
                number.set(value)
