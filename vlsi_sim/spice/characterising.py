"""What does my cell compute, and how much do its copies differ?"""

import math
import threading
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.errors import InputError
from vlsi_sim.fitting.chip_file import checked
from vlsi_sim.fitting.surface.fit import SurfaceFit, check_degree, fit_corners
from vlsi_sim.fitting.surface.measures import CornerFit
from vlsi_sim.fitting.surface.series import Grid
from vlsi_sim.spice.bench import Bench, load_bench, parted
from vlsi_sim.spice.circuit import BATCH, circuit, ngspice_seed
from vlsi_sim.spice.diagnosis import checked_parameters
from vlsi_sim.spice.process import program, side_by_side
from vlsi_sim.support.outputs import remembering_inputs
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.support.statistics import Array

BY_CHANCE = 1e-6
_ACTIVITY = "Running ngspice"


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Characterisation(SurfaceFit):
    """A surface that was measured in ngspice, with the bench as it was run."""

    bench: Bench

    def _provenance(self) -> tuple[str, ...]:
        return ("bench", *super()._provenance())


@remembering_inputs
def characterise(
    bench: str | Path,
    *,
    degree: int | None = None,
    changes: Mapping[str, Any] | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Characterisation:
    """Run a Monte Carlo of a subcircuit in ngspice, at each corner, and fit its surface.

    Parameters
    ----------
    bench
        The bench file.
    degree
        Of the series. By default the lowest that is good on held-out points.
    changes
        By dotted path: to the bench, as in "cell.samples", or more settings for the chip file.
    threads
        How many ngspice processes run at once; one a core by default. The result is the same.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Characterisation
        Its `save` writes a file for `chip.base` and `sweep.corners`.

    Examples
    --------
    >>> quick = {"cell.samples": 8, "cell.points": 7}
    >>> cell = vs.characterise("examples/gilbert/bench.toml", changes=quick)
    >>> cell.save("cell.toml")
    """
    check_degree(degree)
    own, extra = parted(changes)
    loaded = load_bench(bench, own)
    checked({"chip.synapse.surface.mean": [[0, 0], [0, 1]], "chip.synapse.range": 1}, extra)
    program()
    expected = {name: checked_parameters(loaded, name) for name in loaded.corners}
    count = math.ceil(loaded.cell.samples / BATCH)
    # Batch by batch over the corners, so that a fault in the last corner shows early.
    jobs = [
        partial(measure_batch, loaded, name, expected[name], k)
        for k in range(count)
        for name in loaded.corners
    ]
    workers = Resources(threads).most_threads
    done = side_by_side(jobs, workers, lambda n: progress(_ACTIVITY, n / len(jobs)))
    batches = {name: done[k :: len(loaded.corners)] for k, name in enumerate(loaded.corners)}
    measured = {name: [_joined(each)] for name, each in batches.items()}
    source = f"subcircuit {loaded.cell.subcircuit} in {loaded.cell.netlist.name}"
    libraries = {
        name: f"{each.library[0].name} {each.library[1].lower()}"
        for name, each in loaded.corners.items()
        if each.library
    }
    fit = fit_corners(measured, loaded.axes, source, degree, extra, libraries=libraries)
    for corner in fit.corners if loaded.cell.samples > 1 else ():
        _check_samples([grid.output for grid in batches[corner.name]], corner)
    fit._announce()
    return Characterisation(**vars(fit), bench=loaded)


def measure_batch(
    bench: Bench, corner: str, parameters: Mapping[str, float], batch: int, stop: threading.Event
) -> Grid:
    """One run of the bench's Monte Carlo, in which the parameters must have these values."""
    lines = [0] * min(BATCH, bench.cell.samples - batch * BATCH)
    seed = ngspice_seed(bench.cell.seed, batch, "samples")
    with circuit(bench, corner, lines, seed, stop) as cells:
        cells.confirm(parameters)
        return cells.sweep()


def _joined(batches: list[Grid]) -> Grid:
    output = np.vstack([batch.output for batch in batches])
    return batches[0]._replace(samples=range(len(output)), output=output)


def _check_samples(outputs: list[Array], corner: CornerFit) -> None:
    """Refuse samples that are not so many independent draws of the mismatch."""
    where = f"at corner '{corner.name}'"
    if not corner.components:
        raise InputError(
            f"all samples are equal {where}, so mismatch is off, and every die would be perfect. "
            "Most kits switch it on with a parameter or a section of their library. For a cell "
            "without mismatch, set cell.samples = 1"
        )
    if len(outputs) < 2:
        return
    if np.array_equal(outputs[0][: len(outputs[1])], outputs[1]):
        raise InputError(
            f"the samples repeat after {BATCH} {where}. Remove what sets ngspice's seed from the "
            "netlist, the library or the .spiceinit"
        )
    if _differ_by_run(outputs):
        raise InputError(
            f"the samples of one ngspice run share part of their variation {where}, as a kit's "
            "global variation makes them. As mismatch it would average out over a die. Switch it "
            "off, and use corners for it"
        )


def _differ_by_run(outputs: list[Array]) -> bool:
    """Whether runs differ, by an analysis of variance where their means lie furthest apart."""
    from scipy.special import fdtrc

    everything, runs = np.vstack(outputs), len(outputs)
    between = np.sum([len(x) * (x.mean(0) - everything.mean(0)) ** 2 for x in outputs], axis=0)
    within = np.sum([len(x) * x.var(0) for x in outputs], axis=0)
    k, left = int(np.argmax(between)), len(everything) - runs
    if between[k] <= len(everything) * (1e-5 * np.ptp(everything)) ** 2:
        return False
    ratio = between[k] / (runs - 1) / max(within[k] / left, 1e-12 * between[k])
    return bool(fdtrc(runs - 1, left, ratio) < BY_CHANCE)
