"""The work that `benchmarks.speed` times. It uses only what the release has too.

As a script it reads the name of a job and a seed from each line, and prints the job's CPU time.
"""

import sys
import time
import warnings
from functools import partial
from pathlib import Path
from typing import NamedTuple

import vlsi_sim as vs

SMALL = Path(__file__).parent.parent / "examples" / "small.toml"
RULES = ("gradient", "node", "weight")
GAIN_MISMATCH, OFFSET_MISMATCH, SIGMA = 0.05, 0.02, 0.01


class Shape(NamedTuple):
    widths: tuple[int, ...]
    steps: int
    goal: float
    """Times as fast as the release."""
    dies: int = 96
    batch: int = 1

    @property
    def is_deep(self):
        return len(self.widths) > 2

    def eta(self, rule):
        """Well below the bound of each rule."""
        inputs, neurons = max(self.widths), sum(self.widths[1:])
        return 0.1 / inputs / (1 if rule == "gradient" else neurons)


SHAPES = {
    "4→2": Shape((4, 2), 20_000, 5),
    "2-2-1 tanh": Shape((2, 2, 1), 12_000, 5),
    "8→4": Shape((8, 4), 12_000, 2.5),
    "10-10-10 tanh": Shape((10, 10, 10), 2000, 1.3),
    "25×20": Shape((20, 25), 10_000, 1, dies=16),
    "784-128-10 in batches": Shape((784, 128, 10), 100, 1, dies=1, batch=64),
}
PULSE = {"step": 0.002, "up": {"softness": 0.5}, "down": {"softness": 0.5}, "device_spread": 0.1}


def study_of(shape, rule):
    neuron = {"offset": {"mismatch": OFFSET_MISMATCH}}
    chip = {
        "inputs": shape.widths[0],
        "hidden": shape.widths[1:-1],
        "outputs": shape.widths[-1],
        "synapse": {"gain": {"mismatch": GAIN_MISMATCH}},
        "neuron": neuron | {"activation": "tanh" if shape.is_deep else "linear"},
    }
    learner = {"rule": rule, "eta": shape.eta(rule), "batch": shape.batch}
    learner |= {} if rule == "gradient" else {"sigma": SIGMA}
    run = {"steps": shape.steps, "dies": shape.dies}
    return vs.Study(chip=chip, learner=learner, run=run, task={"test_patterns": 16})


def pulsed(eta, cycle_spread):
    """Label noise keeps |δ·x| near 0.7, so that a cell gets about 0.7·η/step pulses a step."""
    changes = {"chip.synapse.range": 1, "task.label_noise": 1, "learner.eta": eta}
    changes["chip.synapse.update.pulse"] = PULSE | {"cycle_spread": cycle_spread}
    return study_of(Shape((20, 25), 2000, 1.8, dies=4), "gradient").replace(changes)


def area(study):
    """Of matched transistors, by Pelgrom's law."""
    return study.chip.neuron.offset.mismatch**-2


def jobs():
    """Each name's question and study."""
    small = vs.load(SMALL)
    sigmas = {"from": 0.005, "to": 0.1, "points": 10, "scale": "log"}
    bits = {"size.vary": {"chip.driver.bits": [3, 8]}, "chip.driver.range": 4}
    spread = {
        "size.vary": {"chip.neuron.offset.mismatch": [0.005, 0.1], "learner.sigma": [0.005, 0.1]}
    }
    steps = {
        f"{name}, {rule}": (vs.simulate, study_of(shape, rule))
        for name, shape in SHAPES.items()
        for rule in RULES
    }
    return steps | {
        "seven pulses": (vs.simulate, pulsed(0.018, 0)),
        "seven pulses, with cycle spread": (vs.simulate, pulsed(0.018, 0.3)),
        "half a pulse, with cycle spread": (vs.simulate, pulsed(0.001, 0.3)),
        "yield of 10,000 dies": (vs.die_yield, small.replace({"run.dies": 10_000})),
        "tune": (vs.tune, small),
        "size, of a mismatch and σ": (partial(vs.size, minimise=area), small.replace(spread)),
        "size, of bits": (partial(vs.size, minimise="bits", target_yield=0.8), small.replace(bits)),
        "sweep by theory": (
            partial(vs.sweep, theory_only=True),
            small.replace({"sweep": {"learner.sigma": sigmas}}),
        ),
    }


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    known = jobs()
    for line in sys.stdin:
        name, _, seed = line.rpartition(" ")
        question, study = known[name]
        study = study.replace(
            {"run.seed": int(seed)}
        )  # Nothing that a round keeps serves the next.
        start = time.process_time()
        question(study, threads=1)
        print(time.process_time() - start, flush=True)
