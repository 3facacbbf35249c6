"""Surfaces against ngspice: python -m benchmarks.transistors [GF180MCU_FOLDER] [--only NAME]

The folder holds design.ngspice and sm141064.ngspice. Without it only the generic cell is run.
Times are CPU seconds, ngspice's included, and so are those of one core.
"""

import argparse
import json
import os
import tempfile
import threading
import time
import warnings
from pathlib import Path

import numpy as np
from numpy.polynomial.chebyshev import chebvander2d

import vlsi_sim as vs
from vlsi_sim.spice.bench import load_bench
from vlsi_sim.spice.circuit import circuit

EXAMPLE = Path(__file__).parent.parent / "examples" / "gilbert"
SAMPLES, FRESH, POINTS = 200, 100, 40
GF180 = """.include design.ngspice
.include gilbert.cir
.subckt nfet d g s b w=1u l=1u
x1 d g s b nmos_3p3 w={w} l={l}
.ends
"""
# Each case's bias, and its span on both ports.
CASES = {"generic": (10e-6, 0.2), "gf180-10uA": (10e-6, 0.2), "gf180-10nA": (10e-9, 0.1)}


def cpu():
    times = os.times()
    return time.process_time() + times.children_user + times.children_system


def write_bench(folder, case, models):
    (bias, span), netlist = CASES[case], EXAMPLE / "gilbert.cir"
    library, parameters = EXAMPLE / "generic.lib", f"bias = {bias}"
    if case != "generic":
        (folder / "gilbert.cir").symlink_to(netlist.resolve())
        (folder / "design.ngspice").symlink_to(models.resolve() / "design.ngspice")
        netlist, library = folder / "gf180.cir", models / "sm141064.ngspice"
        netlist.write_text(GF180)
        parameters += ", sw_stat_global = 0, sw_stat_mismatch = 1"
    (folder / "bench.toml").write_text(
        f"[cell]\nnetlist = {json.dumps(str(netlist.resolve()))}\nsubcircuit = 'synapse'\n"
        f"weight = {span}\ninput = {span}\nsamples = {SAMPLES}\nparameters = {{ {parameters} }}\n"
        f"timeout = 600\n[corners.typical]\n"
        f"library = [{json.dumps(str(library.resolve()))}, 'typical']\n"
    )
    return folder / "bench.toml"


def fresh_cells(bench, points):
    """A separate Monte Carlo: each cell's grid, and its operating points away from that grid."""
    grids, outputs = [], []
    for seed in range(1, FRESH // 25 + 1):
        with circuit(load_bench(bench), "typical", [0] * 25, seed, threading.Event()) as cells:
            grids.append(cells.sweep())
            outputs.append([cells.currents(np.full(25, w), np.array([u]), 0, 0) for w, u in points])
    return grids[0], np.vstack([grid.output for grid in grids]), np.hstack(outputs).T


def fabricated(cell, points):
    """What the engine's cells give at those points, by cell and point, in A."""
    chip = {"inputs": 1, "outputs": 4000, "synapse": {"surface": cell.surface}}
    zeros = {"initial_weights": np.zeros((4000, 1))}
    dies = vs.fabricate(vs.Study(chip=chip, learner={"rule": "weight"}, run=zeros), [0])
    outputs = [dies.forward([u], at_weights=[np.full((4000, 1), w)])[0] for w, u in points]
    return np.transpose(outputs) * cell.output_scale


def judge_fit(bench, cell):
    points = np.random.default_rng(0).uniform(-1, 1, (POINTS, 2))
    grid, on_grid, spice = fresh_cells(bench, points)
    degrees, full_scale = (cell.degree,) * 2, cell.corners[0].full_scale
    series = np.linalg.lstsq(chebvander2d(grid.weight, grid.input, degrees), on_grid.T)[0]
    misses = ((chebvander2d(*points.T, degrees) @ series).T - spice) / full_scale
    rms, worst = np.sqrt(np.mean(misses**2)), np.abs(misses).max()
    print(f"  unseen points of fresh cells: {rms:.4%} rms, {worst:.4%} at worst")
    ours, share = fabricated(cell, points), 1 / FRESH + 1 / SAMPLES
    means = (ours.mean(0) - spice.mean(0)) / (spice.std(0) * np.sqrt(share))
    spreads = np.log(ours.std(0) / spice.std(0, ddof=1)) / np.sqrt(share / 2)
    print(
        f"  fabricated against fresh cells, in standard errors at the worst of {POINTS} points: "
        f"mean {np.abs(means).max():.1f}, spread {np.abs(spreads).max():.1f}"
    )


def judge_training(bench, cell, dies):
    cell.save(bench.with_name("cell.toml"))
    own = {"chip.base": str(bench.with_name("cell.toml")), "sweep": {}, "learner.sigma": 0.005}
    study = vs.load(EXAMPLE / "study.toml", own | {"task.teacher_std": 0.3})
    right = vs.verify(study, bench, dies=dies, state_cost=lambda text: None)
    print(
        f"  {dies} dies over {right.steps:,} steps: agrees {right.agrees}, weights within "
        f"{right.weight_difference:.1e}, residual {right.netlist_residual:.3g} within "
        f"{right.residual_difference:.3%}, cells within "
        f"{max(right.mean.score, right.spread.score):.1f} standard errors"
    )
    hot = {"corners.typical.temperature": "85°C"}
    short = study.replace({"run.steps": 1, "task.test_patterns": 1})
    wrong = vs.verify(short, bench, changes=hot, state_cost=lambda text: None)
    print(
        f"  against the netlist at 85 °C: agrees {wrong.agrees}, "
        f"{wrong.mean.term} off by {wrong.mean.score:.1f} standard errors"
    )


def time_steps(bench):
    """Weight perturbation at 25×20 and degree 5."""
    surface = vs.characterise(bench, degree=5, changes={"cell.samples": 25}).surface
    ideal = vs.Study(
        chip={"inputs": 20, "outputs": 25},
        learner={"rule": "weight", "eta": 0.005},
        task={"input_std": 0.3},
    )
    lots = [vs.fabricate(s, [0]) for s in (ideal, ideal.replace({"chip.synapse.surface": surface}))]
    best, steps = [np.inf, np.inf], 10_000
    for _ in range(9):
        for index, dies in enumerate(lots):
            start = time.process_time()
            dies.train(steps)
            best[index] = min(best[index], (time.process_time() - start) / steps)

    def in_ngspice(count):
        start, rng = cpu(), np.random.default_rng(0)
        lines = list(range(20)) * 25
        with circuit(load_bench(bench), "typical", lines, 1, threading.Event()) as cells:
            for _ in range(count):
                weights, inputs = rng.uniform(-0.5, 0.5, 500), rng.uniform(-0.5, 0.5, 20)
                for shift in (1e-3, 0.0):
                    cells.currents(weights + shift, inputs, 0, 0)
        return cpu() - start

    spice = (in_ngspice(7) - in_ngspice(1)) / 6
    print(
        f"  a step at 25×20: {1e6 * best[1]:.2f} µs, which is {best[1] / best[0]:.1f} ideal steps, "
        f"and {spice / best[1]:,.0f} times as fast as ngspice's {spice:.2f} s"
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("models", nargs="?", type=Path)
    parser.add_argument("--only", choices=[*CASES, "speed"])
    parser.add_argument("--dies", type=int, default=4)
    options = parser.parse_args()
    warnings.simplefilter("ignore", vs.StudyWarning)
    everything = [*(CASES if options.models else ["generic"]), "speed"]
    for case in [options.only] if options.only else everything:
        with tempfile.TemporaryDirectory() as folder:
            print(case, flush=True)
            bench = write_bench(Path(folder), case.replace("speed", "generic"), options.models)
            if case == "speed":
                time_steps(bench)
                continue
            start = cpu()
            cell = vs.characterise(bench)
            print(
                f"  {SAMPLES} samples in {cpu() - start:.1f} s: degree {cell.degree}, "
                f"{cell.corners[0].components} components, held-out error {cell.fit_error:.4%}, "
                f"mismatch {cell.corners[0].mismatch:.2%} of ±{cell.corners[0].full_scale:.3g} A",
                *cell.warnings,
            )
            judge_fit(bench, cell)
            judge_training(bench, cell, options.dies)


if __name__ == "__main__":
    main()
