"""A deformable mirror follows turbulence by weight perturbation, through a loop with a delay.

The chip drives the mirror's modes and sees one number, the brightness in the focus. Its weights
are the mirror's shape. A faster loop follows better, until the delay makes it ring. The figures
of the air and of the readout are assumed.
"""

import matplotlib.pyplot as plt
import numpy as np

import vlsi_sim as vs

MODES = 6


class Mirror(vs.Plant):
    """Each mode of the wavefront wanders on its own. The cost is minus the Strehl ratio."""

    spread: float = 0.4  # Of one mode, in radians.
    coherence: float = 1000  # The steps in which the air forgets its state.

    def observe(self, dies, state):
        if not state:
            state["wavefront"] = self.spread * dies.normal(MODES)
        return [1.0]

    def cost(self, dies, state, outputs):
        return -np.exp(-np.square(state["wavefront"] - outputs).sum(axis=1))

    def act(self, dies, state, outputs):
        kept = np.exp(-1 / self.coherence)
        gust = self.spread * np.sqrt(1 - kept**2) * dies.normal(MODES)
        state["wavefront"] = kept * state["wavefront"] + gust


study = vs.Study(
    chip=vs.Chip(
        inputs=1,
        outputs=MODES,
        synapse=vs.Synapse(range=2),
        readout=vs.Readout(offset=vs.Variation(noise=0.002)),
    ),
    learner=vs.WeightPerturbation(
        eta=0.04, sigma=0.05, distribution="binary", baseline="two-sided", delay=4
    ),
    task=vs.Task(plant=Mirror()),
    run=vs.Run(steps=600, dies=50, initial_std=0),
    spec=vs.Spec(error=-0.9, weights="learning"),  # A Strehl ratio of 0.9.
)

if __name__ == "__main__":
    print(vs.tolerance(study, "learner.delay"))
    figure, axes = plt.subplots(layout="constrained")
    for delay in (0, 4, 10, 16):
        result = vs.simulate(study.replace({"learner.delay": delay}))
        axes.plot(result.step, -result.error, label=f"{delay} steps late")
    axes.set(xlabel="step", ylabel="Strehl ratio, mean of the dies", ylim=(0, 1))
    axes.legend()
    figure.savefig("mirror.png")
