"""Writes one small file of each kind into `files/`. Run it once for a release, on its own code:

    cd RELEASE && PYTHONPATH=. python THIS_FILE NAME_OF_THE_RELEASE

The files stand for those that users keep, so they are never written again.
"""

import json
import sys
import warnings
from contextlib import chdir, suppress
from pathlib import Path

import numpy as np
from typer.testing import CliRunner

import vlsi_sim as vs
from vlsi_sim.cli.app import app

STUDY = {
    "chip": {
        "inputs": 3,
        "outputs": 2,
        "synapse": {
            "range": 2,
            "full_scale": "0.25V",
            "offset": {"mismatch": "2mV"},
            "gain": {"mismatch": 0.05},
            "update": {"pulse": {"step": 0.002, "up": {"softness": 0.5}}},
        },
        "neuron": {"full_scale": "0.25V", "offset": {"mismatch": "1mV", "noise": "0.25mV"}},
        "readout": {"full_scale": "0.5V", "offset": {"noise": "0.3mV"}},
        "cost": {"read_time": "1us", "write_time": "3us"},
    },
    "learner": {"rule": "node", "eta": 0.01, "sigma": "10mV"},
    "task": {"input_std": [1, 0.7, 0.5]},
    "run": {"dies": 3, "steps": 12, "seed": 7},
    "spec": {"error": 0.5},
    "sweep": {
        "learner.sigma": {"from": "5mV", "to": "20mV", "points": 2, "scale": "log"},
        "corners": {"typical": {}, "hot": {"chip.readout.offset.noise": "1mV"}},
    },
}
LAYERED = {
    "chip": {
        "base": "subthreshold-cmos",
        "inputs": 2,
        "hidden": [2],
        "outputs": 1,
        "bias": True,
        "layers": {"0": {"neuron": {"activation": "tanh"}}},
    },
    "learner": {"rule": "weight", "eta": 0.01, "sigma": 0.02},
    "task": {"data": "xor"},
    "run": {"dies": 2, "steps": 12, "hold": "1s"},
}
COMMANDS = (
    "init starter.toml",
    "fit samples samples.csv --full-scale=0.5V --out=fit_samples.toml",
    "fit pulses pulses.csv --out=fit_pulses.toml",
    "fit pulses pulses.csv --form=table --out=fit_pulse_table.toml",
    "simulate study.toml --out=simulation.nc",
    "simulate layered.toml --out=simulation_layered.nc",
    "sweep study.toml --out=sweep.nc",
    "sweep study.toml --out=sweep.csv",
)
SINCE_7BE7C4B = (
    "fit surface surface.csv --out=fit_surface.toml",
    "characterise BENCH --set=cell.samples=8 --set=cell.points=7 --degree=3 --out=fit_netlist.toml",
    'sweep study.toml --set=run.record=["curves"] --out=sweep_curves.nc',
    "trace study.toml --die=1 --out=trace.nc",
    "trace study.toml --die=1 --out=trace.csv",
    "simulate layered.toml --weights=weights.npz",
    "simulate layered.toml --weights=weights.safetensors",
)


def write_measurements():
    """Made-up tables for the three fits, in the current folder."""
    rng, pulses = np.random.default_rng(1), np.arange(40)[:, None]
    up = 60 - 50 * 0.94 ** (rng.normal(1, 0.1, 3) * pulses)
    down = 8 + 47 * 0.92 ** (rng.normal(1, 0.1, 3) * pulses)
    run, w, x = np.mgrid[1:9, -1:1:7j, -1:1:7j].reshape(3, -1)
    traces = ",".join(f"{way}{cell} (uS)" for way in ("up", "down") for cell in "ABC")
    tables = {
        "samples.csv": ("offset (mV)", rng.normal(0, 2, 40)),
        "pulses.csv": (traces, np.hstack([up, down]) + rng.normal(0, 0.3, (40, 6))),
        "surface.csv": ("run,weight,input,output", np.c_[run, w, x, (1 + run / 100) * w * x]),
    }
    for name, (header, rows) in tables.items():
        np.savetxt(name, rows, "%.6g", ",", header=header, comments="")
    return list(tables)


def write_unfinished_sweep():
    def interrupt(activity, fraction):
        if activity == "Sweeping" and fraction and fraction >= 0.5:
            raise KeyboardInterrupt

    with suppress(KeyboardInterrupt):
        vs.sweep(vs.load("study.toml"), out="unfinished.nc", threads=1, progress=interrupt)


def meaning(path):
    """What a study or a chip file comes to, in normalised numbers."""
    if path.name.startswith("fit_"):
        return vs.Chip(base=path, inputs=2, outputs=2)
    return vs.load(path)


def write_files(bench):
    measurements = write_measurements()
    vs.Study.model_validate(STUDY).save("study.toml")
    vs.Study.model_validate(STUDY).save("study.json")
    vs.Study.model_validate(LAYERED).save("layered.toml")
    for command in COMMANDS + (SINCE_7BE7C4B if hasattr(vs, "trace") else ()):
        words = [str(bench) if word == "BENCH" else word for word in command.split()]
        result = CliRunner().invoke(app, words, catch_exceptions=False)
        assert result.exit_code in (0, 1), result.output
    write_unfinished_sweep()
    for name in measurements:
        Path(name).unlink()
    # The numbers of a starter and of the catalogue may be corrected later.
    paths = sorted([*Path().glob("fit_*"), *Path().glob("study.*")])
    dumps = {p.name: meaning(p).model_dump(mode="json", exclude_defaults=True) for p in paths}
    lines = (f"{json.dumps(name)}: {json.dumps(dump)}" for name, dump in dumps.items())
    Path("meanings.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")


if __name__ == "__main__":
    warnings.simplefilter("ignore", vs.StudyWarning)
    folder = Path(__file__).parent / "files" / sys.argv[1]
    folder.mkdir()
    bench = Path("examples/gilbert/bench.toml").resolve()
    with chdir(folder):
        write_files(bench)
