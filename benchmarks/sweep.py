"""Times sweeps: theory alone, the cost beyond the engine's, and growth with points and dies.

Run it as `python -m benchmarks.sweep`. It exits with 1 if a requirement is missed. With `--cpu`
it reads the process's CPU time and not the clock, for a machine that is busy with other work.
"""

import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from functools import partial
from pathlib import Path
from statistics import median
from typing import Any

import vlsi_sim as vs
from vlsi_sim.runs.checkpoints import checkpoints_of
from vlsi_sim.runs.training import train
from vlsi_sim.support.resources import Resources

THEORY_SECONDS, MOST_OVERHEAD, MOST_GROWTH = 5.0, 1.10, 13.0
ROUNDS = 15
MOST_MEMORY = 3.0
"""Per byte of results: writing a file and averaging curves each take a passing copy."""

clock = time.process_time if "--cpu" in sys.argv else time.perf_counter
STUDY = vs.Study(
    chip=vs.Chip(inputs=20, outputs=25, readout=vs.Readout(offset=vs.Variation(noise=1e-3))),
    learner=vs.NodePerturbation(sigma=0.01),
)
NOISES = ("readout.offset", "eligibility.perturbation")
ONE_POINT = STUDY.replace({"sweep": {"run.steps": [10]}})


def spaced(first: float, last: float, points: int) -> dict[str, Any]:
    return {"from": first, "to": last, "points": points, "scale": "log"}


def sweep(study: vs.Study, **options: Any) -> Any:
    """Whole: checking, the journal and the netCDF file included."""
    with tempfile.TemporaryDirectory() as folder:
        return vs.sweep(study, out=Path(folder) / "sweep.nc", **options)


def seconds(work: Callable[[], object]) -> float:
    start = clock()
    work()
    return clock() - start


def peak_bytes(work: Callable[[], object]) -> int:
    tracemalloc.start()
    work()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak


def noise_by_sigma(points: int) -> vs.Study:
    noise, sigma = spaced(1e-5, 1e-2, 100), spaced(1e-3, 0.1, points // 100)
    return STUDY.replace({"sweep": {"learner.sigma": sigma, "chip.readout.offset.noise": noise}})


def theory_only() -> bool:
    taken = seconds(partial(sweep, noise_by_sigma(10_000), theory_only=True))
    share = taken / THEORY_SECONDS
    print(f"10,000 points by theory: {taken:.2f} s, {share:.2f} of the limit of 5 s")
    noises = {f"chip.{name}.noise": spaced(1e-5, 1e-2, 100) for name in NOISES}
    taken = seconds(partial(sweep, STUDY.replace({"sweep": noises}), theory_only=True))
    print(f"The same with a different chip at every point: {taken:.2f} s")
    return share < 1


def fixed_cost() -> None:
    """Nearly all of it is writing the netCDF file."""
    taken = seconds(partial(sweep, ONE_POINT))
    print(f"One point of ten steps, with its file: {taken:.2f} s")


def overhead(threads: int) -> bool:
    """Against bare training of the same points, already planned, in alternating rounds."""
    study = STUDY.replace({"sweep": {"learner.sigma": spaced(3e-3, 0.1, 10)}})
    result = sweep(study, threads=threads)
    plans = zip(study.sweep.points(), result["eta"].values, result["steps"].values, strict=True)
    points = [study.replace(at | {"learner.eta": eta, "run.steps": n}) for at, eta, n in plans]

    def engine() -> None:
        for point in points:
            train(point, checkpoints_of(point), Resources(threads))

    whole = partial(sweep, study, threads=threads)
    rounds = [(seconds(whole), seconds(engine)) for _ in range(ROUNDS)]
    ratio, bare = median(a / b for a, b in rounds), median(b for _, b in rounds)
    print(f"Simulated, threads = {threads}: {ratio:.3f} × the engine's {bare:.2f} s (under 1.10)")
    return ratio < MOST_OVERHEAD


def growth(name: str, studies: list[vs.Study], results: list[int], **options: Any) -> bool:
    runs = [partial(sweep, study, threads=1, **options) for study in studies]
    small, large = map(seconds, runs)
    low, high = map(peak_bytes, runs)
    memory = (high - low) / (results[1] - results[0])
    print(
        f"Ten times the {name}: time × {large / small:.1f}; "
        f"peak memory {low / 1e6:.1f} to {high / 1e6:.1f} MB, {memory:.2f} × the results' growth"
    )
    return large / small < MOST_GROWTH and memory < MOST_MEMORY


def growth_with_points() -> bool:
    each = sweep(noise_by_sigma(1000), theory_only=True).nbytes
    studies = [noise_by_sigma(2000), noise_by_sigma(20_000)]
    return growth("points", studies, [2 * each, 20 * each], theory_only=True)


def growth_with_dies() -> bool:
    """The results that grow are the curves and weights of the one point that is under way."""
    study = STUDY.replace({"sweep": {"learner.sigma": [0.01, 0.02]}, "run.steps": 1000})
    each = vs.simulate(study.replace({"run.dies": 1})).trained
    size = each.errors.nbytes + each.accuracies.nbytes + each.weights[0].nbytes
    counts = (500, 5000)
    studies = [study.replace({"run.dies": count}) for count in counts]
    return growth("dies", studies, [count * size for count in counts])


if __name__ == "__main__":
    sweep(ONE_POINT)  # Imports, and loads the engine.
    fixed_cost()
    passed = [theory_only(), overhead(1), overhead(2), growth_with_points(), growth_with_dies()]
    sys.exit(0 if all(passed) else 1)
