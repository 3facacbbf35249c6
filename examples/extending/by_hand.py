"""Node perturbation, driven call by call, with a pause of an hour at the end."""

import numpy as np

import vlsi_sim as vs

ETA, SIGMA = 0.01, 0.05

chip = vs.Chip(
    inputs=4,
    outputs=3,
    synapse={"gain": {"mismatch": 0.1}, "leak": 1e-7},
    readout={"offset": {"noise": 1e-3}},
    cost={"step_time": "1ms"},
)
dies = vs.fabricate(vs.Study(chip=chip, learner=vs.NodePerturbation(), run={"dies": 20}))
errors = {"at first": dies.error().mean()}

for _ in range(1000):
    x, _ = dies.next_pattern()
    zeta = SIGMA * dies.normal(3)
    dies.forward(x, at_neurons=[zeta])
    perturbed = dies.loss
    dies.forward(x, baseline=True)
    reading = dies.read_out(perturbed - dies.loss)
    dies.write([-ETA / SIGMA**2 * np.einsum("d,dm,dn->dmn", reading, zeta, x)])
errors["trained"] = dies.error().mean()

dies.wait("1h")
errors["an hour later"] = dies.error().mean()

for when, error in errors.items():
    print(f"{when:15}{error:.2g}")
