"""Gradient descent."""

from typing import Any, Literal

from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.learners.direct import DirectRule
from vlsi_sim.learners.updates import apply_outer
from vlsi_sim.support.statistics import Array


class GradientDescent(DirectRule):
    """Δw = −η·δ·(x + f)ᵀ, where δ is y − target, backpropagated exactly or by the array."""

    rule: Literal["gradient"] = "gradient"

    uses_slope = True
    trains_step_neurons = False
    assumes_unit_gains = True
    linear_form = "gradient"
    kernel = "gradient"
    title = "gradient descent"

    def step(self, dies: TrainableDies, state: dict[str, Any]) -> None:
        eta, _ = self.annealed(dies)
        patterns = [(self.deltas(dies), dies.input_copies()) for _ in range(self.batch)]
        apply_outer(self, dies, state, -eta / self.batch, patterns)

    def deltas(self, dies: TrainableDies) -> list[Array]:
        """Each layer's δ on the next pattern."""
        return dies.backward(self._show_next(dies))
