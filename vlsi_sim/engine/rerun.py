"""Lets a search build its dies once, and run them again at each η, σ and size of an error."""

from collections import deque
from collections.abc import Sequence

from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.machine.blocks import Integers
from vlsi_sim.study import Study


class RerunLot(Lot):
    """A lot that keeps a copy of its memory as it was built, and so can start again."""

    def __init__(self, study: Study, dies: Sequence[int], stop: Integers | None = None) -> None:
        super().__init__(study, dies, stop)
        self._as_built = [(each, each.copy()) for each in self.wiring.builder.ledger.buffers]
        self._designs = [each.design for each in self.wiring.cells]

    def serves(self, study: Study) -> bool:
        """Whether it has the wiring for a study. A user's model has a state that is not copied."""
        if self.wiring.has_wires or self.wiring.callbacks:
            return False
        # What programming left depends on the amounts.
        if self.programming and study.chip != self.study.chip:
            return False
        return self.wiring.suits(study)

    def restart(self, study: Study, stop: Integers) -> None:
        """Become the lot that a study which it `serves` would give."""
        self.stop, wiring = stop, self.wiring
        wiring.refill(study)
        for buffer, first in self._as_built:
            buffer[:] = first
        if [each.design for each in wiring.cells] != self._designs:
            wiring.set_weights([each.first_weights() for each in wiring.cells])


def taken_from(kept: deque[RerunLot], study: Study, dies: range, stop: Integers) -> RerunLot:
    """One of these lots of the same dies, started again, or else a new one."""
    for lot in filter(lambda each: each.serves(study), kept.copy()):
        try:
            kept.remove(lot)
        except ValueError:  # Another thread has just taken it.
            continue
        lot.restart(study, stop)
        return lot
    return RerunLot(study, dies, stop)
