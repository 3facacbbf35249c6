"""Activity-based node perturbation, which never learns what noise it was given.

It correlates the change of the error with the change of each neuron's own sum, so it needs no copy
of ζ, and an error g in that copy cannot harm it.
"""

from typing import Literal

import numpy as np

import vlsi_sim as vs


class ActivityBased(vs.Learner):
    rule: Literal["activity-based"] = "activity-based"
    site = "neuron"

    def step(self, dies, state):
        x, _ = dies.next_pattern()
        dies.forward(x, at_neurons=dies.draw_perturbation())
        noisy_loss, noisy_sums = dies.loss, dies.sums
        dies.forward(x, baseline=True)
        shifts = [after - before for after, before in zip(noisy_sums, dies.sums, strict=True)]
        difference = noisy_loss - dies.loss
        scale = -self.eta * dies.read_out(difference) / np.mean(np.hstack(shifts) ** 2, axis=1)
        layers = zip(shifts, dies.input_copies(), strict=True)
        dies.write([np.einsum("d,dm,dn->dmn", scale, shift, inputs) for shift, inputs in layers])


chip = vs.Chip(
    inputs=4,
    hidden=[4],
    outputs=2,
    neuron={"activation": "tanh"},
    eligibility={"perturbation": {"noise": 0.1}},
)
learner = ActivityBased(eta=0.01, sigma=0.01)
study = vs.Study(chip=chip, learner=learner, run={"steps": 2000, "dies": 20})
errors = {
    rule: vs.simulate(study.replace({"learner.rule": rule})).residual
    for rule in ("node", "activity-based")
}

for rule, error in errors.items():
    print(f"{rule:16}{error:.2g}")
