"""Hebbian learning."""

from typing import Any, Literal

from vlsi_sim.learners.dies import TrainableDies
from vlsi_sim.learners.direct import PERTURBATION_SETTINGS, DirectRule
from vlsi_sim.learners.updates import apply_outer, outer_sums


class Hebbian(DirectRule):
    """Hebbian learning: Δw = η·(y·(x + f)ᵀ − λ·w) in each layer. The target plays no part."""

    rule: Literal["hebbian"] = "hebbian"

    ignores = (
        *PERTURBATION_SETTINGS,
        "task.label_noise",
        "chip.readout.input_offset",
        "chip.backward",
    )
    uses_target = False
    kernel = "hebbian"
    title = "Hebbian learning"

    def step(self, dies: TrainableDies, state: dict[str, Any]) -> None:
        (eta, _), patterns = self.annealed(dies), []
        for _ in range(self.batch):
            dies.forward(dies.next_pattern()[0])
            patterns.append((dies.activations, dies.input_copies()))
        if not self.decay:
            apply_outer(self, dies, state, eta / self.batch, patterns)
            return
        layers = zip(outer_sums(1 / self.batch, patterns), dies.weights, strict=True)
        self.apply(dies, state, [eta * (growth - self.decay * w) for growth, w in layers])
