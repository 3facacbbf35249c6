"""A rule that needs only a comparator: try a random change, and keep it if the error fell."""

from typing import Literal

import vlsi_sim as vs


class KeepIfBetter(vs.Learner):
    rule: Literal["keep-if-better"] = "keep-if-better"

    def step(self, dies, state):
        zeta, difference = dies.draw_perturbation(), 0
        for _ in range(self.batch):
            x, _ = dies.next_pattern()
            dies.forward(x, at_weights=zeta)
            tried = dies.loss
            dies.forward(x, baseline=True)
            difference += tried - dies.loss
        is_better = dies.read_out(difference / self.batch) < 0
        dies.write([self.eta * is_better[:, None, None] * each for each in zeta])


chip = vs.Chip(inputs=4, outputs=3, readout={"bits": 1, "range": 1, "offset": {"noise": 1e-4}})
learner = KeepIfBetter(eta=1, sigma=0.01, batch=2)  # With η = 1, all of a change is kept.
result = vs.simulate(vs.Study(chip=chip, learner=learner, run={"steps": 2000, "dies": 20}))
errors = {"at first": result.initial_error, "trained": result.residual}

print(f"{result.initial_error:.2g} fell to {result.residual:.2g} in {result.passes:,} passes")
