"""The perceptron rule."""

from typing import Any, Literal

from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.learners.direct import DirectRule
from vlsi_sim.learners.updates import apply_outer


class Perceptron(DirectRule):
    """The perceptron rule for one layer: Δw = η·(target − y)(x + f)ᵀ, whatever the activation."""

    rule: Literal["perceptron"] = "perceptron"

    single_layer = True
    assumes_unit_gains = True
    kernel = "perceptron"
    title = "the perceptron rule"

    def step(self, dies: TrainableDies, state: dict[str, Any]) -> None:
        eta, _ = self.annealed(dies)
        patterns = [([self._show_next(dies)], dies.input_copies()) for _ in range(self.batch)]
        apply_outer(self, dies, state, -eta / self.batch, patterns)
