"""Node perturbation."""

from typing import Any, Literal

from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.learners.perturbing import PerturbingRule
from vlsi_sim.learners.updates import Factors, apply_outer


class NodePerturbation(PerturbingRule):
    """Node perturbation, which learns from how a nudge to each neuron changes the error.

    Δw = −(η/σ²)·ΔE·(ζ + g)(x + f)ᵀ, with ζ added to each neuron's pre-activation.
    """

    rule: Literal["node"] = "node"

    site = "neuron"
    ignores = ("learner.decay", "chip.backward")
    linear_form = "node"
    title = "node perturbation"

    def step(self, dies: TrainableDies, state: dict[str, Any]) -> None:
        eta, sigma = self.annealed(dies)
        factors: list[Factors] = []
        for _ in range(self.readings_per_step):
            differences, copies = [], []
            for _ in range(self.batch // self.readings_per_step):
                zeta = dies.draw_perturbation()
                differences.append(self.error_difference(dies, zeta))
                copies.append((dies.perturbation_copies(zeta), dies.input_copies()))
            scale = -eta / sigma**2 * self.reading(dies, state, differences)
            factors += [([(each.T * scale).T for each in post], pre) for post, pre in copies]
        apply_outer(self, dies, state, 1 / self.readings_per_step, factors)
