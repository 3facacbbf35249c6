"""Lets a search build its dies once, and run them again at each η and σ."""

from collections.abc import Sequence
from dataclasses import replace

from vlsi_sim.engine.lot import Lot
from vlsi_sim.engine.machine.blocks import Integers
from vlsi_sim.study import Study


class RerunLot(Lot):
    """A lot that keeps a copy of its memory as it was built, and so can start again."""

    def __init__(self, study: Study, dies: Sequence[int], stop: Integers | None = None) -> None:
        super().__init__(study, dies, stop)
        self._as_built = [(each, each.copy()) for each in self._builder.buffers]

    def serves(self, study: Study) -> bool:
        """Whether a study differs from its own in nothing but η and σ.

        Wires are solved to a share of σ, and a user's model has a state that is not copied.
        """
        if self._has_wires or self._callbacks:
            return False
        return _all_but_rates(study) == _all_but_rates(self.wafer.study)

    def restart(self, study: Study, stop: Integers) -> None:
        """Become the lot that a study which it `serves` would give."""
        for buffer, first in self._as_built:
            buffer[:] = first
        self.wafer, self.stop = replace(self.wafer, study=study), stop
        self._packed.set_float("eta", study.learner.eta or 0.0)
        self._packed.set_float("perturber.sigma", study.learner.sigma)


def _all_but_rates(study: Study) -> object:
    learner = vars(study.learner) | {"eta": None, "sigma": None}
    return study.chip, study.task, study.run, type(study.learner), learner
