"""One object of each class that the manuals show, from studies small enough to take moments."""

from pathlib import Path

import vlsi_sim as vs
from tests.release.record import STUDY
from vlsi_sim.tables import parse_table

NOISE = "chip.readout.offset.noise"
BENCH = Path(__file__).parents[2] / "examples" / "gilbert" / "bench.toml"
QUICK_BENCH = {"cell.samples": 8, "cell.points": 7}
QUICK_PAPER = {"chip.inputs": 2, "chip.outputs": 2, "run.dies": 4, "run.steps": 40}


def tiny(changes=None):
    chip = {
        "inputs": 2,
        "outputs": 1,
        "neuron": {"offset": {"mismatch": 0.01}},
        "readout": {"full_scale": "0.5V", "offset": {"noise": "1mV"}},
        "cost": {"read_time": "1us", "write_time": "2us"},
    }
    learner = {"rule": "node", "eta": 0.02, "sigma": 0.05}
    study = vs.Study(chip=chip, learner=learner, run={"dies": 8, "steps": 300})
    return study.replace({"spec.error": 0.01} | (changes or {}))


def characterised():
    return vs.characterise(BENCH, changes=QUICK_BENCH)


def verified():
    characterised().save("cell.toml")
    chip = vs.Chip(inputs=2, outputs=1, base="cell.toml")
    learner = vs.WeightPerturbation(eta=0.2, sigma="1mV")
    study = vs.Study(chip=chip, learner=learner, run=vs.Run(steps=3))
    return vs.verify(study, BENCH, dies=1, changes=QUICK_BENCH)


def sized():
    bits = {"size.vary": {"chip.driver.bits": [3, 8]}, "chip.driver.range": 4}
    return vs.size(tiny(bits), "bits", target_yield=0.5)


def classifier():
    chip = vs.Chip(inputs=2, outputs=1, hidden=[2], bias=True)
    run = vs.Run(dies=2, steps=12, record=["outputs", "angle", "steps_to_target"])
    study = vs.Study(chip=chip, learner=vs.NodePerturbation(eta=0.01), run=run)
    return study.replace({"task.data": "xor", "spec.error": 0.5})


MAKERS = {
    "Budget": lambda: vs.budget(tiny()),
    "Catalogue": lambda: vs.catalogue(),
    "Characterisation": characterised,
    "Column": lambda: MAKERS["Table"]().column("a"),
    "Design": lambda: vs.catalogue()["reram"],
    "DieYield": lambda: vs.die_yield(tiny(), 0.5),
    "Dies": lambda: vs.fabricate(tiny()),
    "Evaluation": lambda: vs.evaluate(tiny()),
    "Numbers": lambda: MAKERS["Column"]().numbers(),
    "OptimalSigma": lambda: vs.optimal_sigma(tiny()),
    "Prediction": lambda: vs.predict(tiny()),
    "PulseFit": lambda: vs.fit_pulses("pulses.csv"),
    "RareFailures": lambda: vs.rare_failures(tiny({"spec.error": 0.002}), dies_per_level=440),
    "Report": lambda: vs.report(tiny(), "review.html"),
    "Reproduction": lambda: vs.reproduce("figure-2", QUICK_PAPER),
    "SampleFit": lambda: vs.fit_samples("samples.csv", full_scale="0.5V"),
    "Simulation": lambda: vs.simulate(classifier()),
    "Sizing": sized,
    "Stability": lambda: vs.stability(tiny(), effort=0.1),
    "SurfaceFit": lambda: vs.fit_surface("surface.csv"),
    "SweepResult": lambda: vs.sweep(vs.Study.model_validate(STUDY)),
    "Table": lambda: parse_table("a,b\n1,2\n3,4\n"),
    "Tolerance": lambda: vs.tolerance(tiny(), NOISE, 0.5),
    "Trace": lambda: vs.trace(tiny(), steps=3),
    "Tuning": lambda: vs.tune(tiny()),
    "Verification": verified,
}
"""Each runs in a folder that holds the tables of `record.write_measurements`."""
NEED_NGSPICE = ("Characterisation", "Verification")
