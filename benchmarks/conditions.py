"""A run through conditions beside the plain one: python -m benchmarks.conditions

Each is a whole `simulate` of 10,000 steps on one thread, with the study built anew. Rounds
alternate, and each figure is their median, in CPU time. It exits with 1 if the goal is missed.
"""

import sys
import time
from statistics import median

import vlsi_sim as vs
from benchmarks.workloads import SHAPES, study_of

STEPS, DIES, ROUNDS, GOAL = 10_000, 100, 11, 1.5
PULSE_STEP = "chip.synapse.update.pulse.step"
RAILS = {"chip.synapse.range": 4.0}
CAPACITOR = {"capacitance": "1pF", "swing": "1V", "leakage": "1fA"}
CHANGES = {
    "mismatch": ({}, {"chip.synapse.gain.terms.heat.size": 0.05, "chip.neuron.offset.mean": 0.02}),
    "temperature": (
        RAILS | {"chip.synapse.capacitor": CAPACITOR, "chip.cost.step_time": "1us"},
        {"chip.synapse.capacitor.temperature": "85°C"},
    ),
    "pulse step": (RAILS | {PULSE_STEP: 0.001}, {PULSE_STEP: 0.002}),
    "rails": (RAILS, {"chip.synapse.range": 3.5}),
}
"""The chip's own settings, and those of its hot corner."""
ROWS = [(shape, "mismatch") for shape in ("4→2", "8→4", "10-10-10 tanh")]
ROWS += [("8→4", change) for change in ("temperature", "pulse step", "rails")]


def seconds(study, changes):
    start = time.process_time()
    vs.simulate(study.replace(changes), threads=1)
    return time.process_time() - start


def ratio(shape, change):
    own, hot = CHANGES[change]
    study = study_of(SHAPES[shape], "node").replace(own | {"run.steps": STEPS, "run.dies": DIES})
    route = {"run.conditions": [[0, "room"], [STEPS, "hot"]]}
    route["sweep.corners"] = {"room": {}, "hot": hot}
    rounds = [[seconds(study, each) for each in (hot, route)] for _ in range(ROUNDS)]
    plain, warming = map(median, zip(*rounds, strict=True))
    times = median(slow / fast for fast, slow in rounds)
    verdict = "" if times <= GOAL else "  missed"
    print(f"{shape:15}{change:13}{plain:8.3f} s{warming:8.3f} s{times:7.2f}×{verdict}")
    return times


if __name__ == "__main__":
    print(f"{'chip':15}{'what changes':13}{'plain':>10}{'warming':>10}{'ratio':>8}")
    sys.exit(max(ratio(*row) for row in ROWS) > GOAL)
