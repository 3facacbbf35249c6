"""Small studies for the tests of sweeps."""

from typing import Any

import vlsi_sim as vs

TOML = """
[chip]
inputs = 4
outputs = 3
readout.offset = { noise = 1e-3 }

[learner]
rule = "node"
sigma = 0.02

[run]
dies = 6
steps = 1500
seed = 3

[sweep]
"learner.sigma" = [0.01, 0.02, 0.05]
"learner.eta" = [0.005, 0.02, 0.5]
"""


def small(sweep: dict[str, Any], changes: dict[str, Any] | None = None) -> vs.Study:
    chip = vs.Chip(inputs=4, outputs=3, readout=vs.Readout(offset=vs.Variation(noise=1e-3)))
    study = vs.Study(
        chip=chip, learner=vs.NodePerturbation(sigma=0.02), run=vs.Run(dies=6, steps=1500, seed=3)
    )
    return study.replace({**(changes or {}), "sweep": sweep})


def grid() -> vs.Study:
    """The study of `TOML`. Its last η diverges."""
    return small({"learner.sigma": [0.01, 0.02, 0.05], "learner.eta": [0.005, 0.02, 0.5]})
