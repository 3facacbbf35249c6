"""Weight perturbation."""

from typing import Any, Literal

from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.learners.perturbing import PerturbingRule
from vlsi_sim.learners.updates import added
from vlsi_sim.support.statistics import Array


class WeightPerturbation(PerturbingRule):
    """Weight perturbation: Δw = −(η/σ²)·ΔE·(ζ + g), with ζ added to each stored weight."""

    rule: Literal["weight"] = "weight"

    ignores = ("learner.decay", "chip.eligibility.input", "chip.backward")
    linear_form = "weight"
    title = "weight perturbation"

    def step(self, dies: TrainableDies, state: dict[str, Any]) -> None:
        eta, sigma = self.annealed(dies)
        changes: list[Array] = []
        for _ in range(self.readings_per_step):
            zeta, patterns = dies.draw_perturbation(), self.batch // self.readings_per_step
            differences = [self.error_difference(dies, zeta) for _ in range(patterns)]
            scale = -eta / sigma**2 * self.reading(dies, state, differences)
            scale = scale[:, None, None] / self.readings_per_step
            changes = added(changes, [scale * copy for copy in dies.perturbation_copies(zeta)])
        self.apply(dies, state, changes)
