"""The delta rule."""

from typing import Any, Literal

from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.learners.direct import DirectRule
from vlsi_sim.learners.updates import apply_outer
from vlsi_sim.support.statistics import Array


class DeltaRule(DirectRule):
    """Gradient descent on a single layer. A step neuron is trained as if it gave v + ½."""

    rule: Literal["delta"] = "delta"

    single_layer = True
    uses_slope = True
    assumes_unit_gains = True
    linear_form = "gradient"
    kernel = "delta"
    title = "the delta rule"

    def step(self, dies: TrainableDies, state: dict[str, Any]) -> None:
        eta, _ = self.annealed(dies)
        patterns = [([self.delta(dies)], dies.input_copies()) for _ in range(self.batch)]
        apply_outer(self, dies, state, -eta / self.batch, patterns)

    def delta(self, dies: TrainableDies) -> Array:
        """(y − target)·φ′ on the next pattern."""
        miss = self._show_next(dies)
        if dies.study.chip.layer(0).neuron.activation == "step":
            return dies.sums[0] + 0.5 - dies.target + (dies.sensed_outputs - dies.activations[0])
        return miss * dies.slopes[0]
