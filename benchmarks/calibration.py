"""How often is a design passed whose true yield is just under the target?

Each chip's true yield has a closed form. Name cases to run only those, and give `--seeds` as a
share of the usual number for a quick look.
"""

import argparse
import sys
import time
import warnings
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from scipy import optimize, stats

import vlsi_sim as vs

MOST_WRONG = 0.05
FALSE_ALARM = 0.01
"""The chance that a row is called missed, if its command errs in exactly 5% of seeds."""
JUST_OVER = 1.02
"""The true failure rate, as a multiple of the one that the target allows."""
SEEDS = {"yield": 200, "tolerance": 60, "rare": 40}
DIES_PER_LEVEL = 500

OFFSET = "chip.neuron.offset.mismatch"
SIGNS = np.array([[1.0], [-1.0]])
NORMALS = np.linspace(-8, 8, 1601)
WEIGHTS = stats.norm.pdf(NORMALS) / stats.norm.pdf(NORMALS).sum()


class Case(NamedTuple):
    study: Callable[[int], vs.Study]
    """For a seed."""
    path: str
    failures: Callable[[float], float]
    """The true share of dies that fail, for a value at that path. It rises."""
    span: tuple[float, float]
    target: float = 0.9
    commands: tuple[str, ...] = ("yield", "tolerance")

    def just_missing(self, seed: int) -> vs.Study:
        wanted = JUST_OVER * (1 - self.target)
        value = optimize.brentq(lambda each: self.failures(each) - wanted, *self.span)
        return self.study(seed).replace({self.path: value, "run.seed": seed})


def one_cell(changes: dict) -> vs.Study:
    """A cell that should give x/2 for x = ±1, and does until it is changed."""
    return vs.Study(
        chip={"inputs": 1, "outputs": 1},
        learner={"rule": "gradient", "eta": 0.5},
        task={"data": (SIGNS, SIGNS / 2), "kind": "regression", "test_fraction": 0},
        run={"initial_weights": [[0.5]], "steps": 0, "dies": 200},
        spec={"rms": 0.025},
    ).replace(changes)


def corners() -> Case:
    """The offset moves by ±0.011, so a die passes both corners within ±0.014."""
    shifts = {"cold": -0.011, "hot": 0.011}
    study = one_cell(
        {"sweep.corners": {name: {"chip.neuron.offset.mean": by} for name, by in shifts.items()}}
    )
    return Case(lambda _: study, OFFSET, lambda s: 2 * stats.norm.sf(0.014 / s), (1e-3, 0.1))


def frozen() -> Case:
    """Noise s in each write leaves the weight a variance of s²/(1 − (1 − η)²), at η = 1/2."""
    study = one_cell({"run.steps": 64})

    def failures(noise: float) -> float:
        return 2 * stats.norm.sf(0.025 * np.sqrt(0.75) / noise)

    return Case(lambda _: study, "chip.synapse.update.offset.noise", failures, (1e-3, 0.1))


def teachers() -> Case:
    """With weights of 0, twice the error is the teacher's t²·χ²₂, and the offset's square."""
    study = vs.Study(
        chip={"inputs": 2, "outputs": 1},
        learner={"rule": "gradient", "eta": 0.1},
        task={"teacher_std": 0.01, "input_std": 1.0},
        run={"initial_weights": [[0, 0]], "steps": 0, "dies": 200},
        spec={"rms": 0.03},
    )

    def failures(offset: float) -> float:
        return WEIGHTS @ stats.chi2.sf((0.03**2 - (offset * NORMALS) ** 2) / 0.01**2, 2)

    return Case(lambda _: study, OFFSET, failures, (1e-3, 0.1))


def splits() -> Case:
    """10 of 40 targets are −0.1 and the rest 0. A die's 10 test patterns hold a share f of such.

    With a weight of 0, its mean square error is then f·(0.1 + offset)² + (1 − f)·offset².
    """
    x = np.linspace(-1, 1, 40)[:, None]
    targets = -0.1 * (np.arange(40) % 4 == 0)[:, None]
    changes = {"task.data": (x, targets), "task.test_fraction": 0.25, "spec.rms": 0.075}
    study = one_cell(changes | {"run.initial_weights": None, "run.initial_std": 0.0})
    counts = np.arange(11)
    chances, centre = stats.hypergeom.pmf(counts, 40, 10, 10), -0.1 * counts / 10
    reach = np.sqrt(np.maximum(0.075**2 + 0.1 * centre + centre**2, 0))

    def failures(offset: float) -> float:
        high, low = (stats.norm.cdf((centre + side * reach) / offset) for side in (1, -1))
        return 1 - chances @ (high - low)

    return Case(lambda _: study, OFFSET, failures, (1e-3, 0.1))


def _surface(cells: int, dies: int, target: float, commands: tuple[str, ...]) -> Case:
    """Each cell's gain is normal, and each seed has another 200 samples of it."""

    def study(seed: int) -> vs.Study:
        gains = np.random.default_rng(seed).normal(size=(200, 1))
        surface = {"mean": [[0, 0], [0, 1]], "components": [[[0, 0], [0, 0.02]]], "samples": gains}
        return one_cell(
            {"chip.outputs": cells, "chip.synapse.surface": surface, "run.dies": dies}
            | {"task.data": (SIGNS, SIGNS.repeat(cells, axis=1) / 2)}
            | {"run.initial_weights": [[0.5]] * cells, "spec": {"error": cells * 0.01**2 / 2}}
        )

    def failures(factor: float) -> float:
        return stats.chi2.sf(cells / factor**2, cells)

    return Case(study, "chip.synapse.surface.mismatch", failures, (0.05, 5), target, commands)


def surface_of_1() -> Case:
    return _surface(1, 2000, 0.988, ("yield",))


def surface_of_40() -> Case:
    return _surface(40, 200, 0.9, ("yield", "tolerance"))


def surface_far_out() -> Case:
    return _surface(1, 100, 1 - 1e-5, ("rare",))


def _ways(synapse_gain: float) -> Case:
    """From 0, the weight closes in by 1 − η·g·h a step, for the gains g of a write and h of a read.

    A die fails if its offset is large, or if a gain is near 0, of which ordinary dies show nothing.
    """
    changes = {"chip.synapse.update.gain.mismatch": 0.2, "chip.synapse.gain.mismatch": synapse_gain}
    changes |= {"learner.batch": 2, "task.order": "cyclic", "spec.weights": "frozen"}
    study = one_cell(changes | {"run.steps": 48, "run.initial_weights": [[0]]})
    gains = np.outer(1 + 0.2 * NORMALS, 1 + synapse_gain * NORMALS)
    left = np.sqrt(np.maximum(0.025**2 - (0.5 * (1 - 0.5 * gains) ** 48) ** 2, 0))
    chances, edges = np.histogram(left, 2000, (0, 0.025), weights=np.outer(WEIGHTS, WEIGHTS))

    def failures(offset: float) -> float:
        return chances @ (2 * stats.norm.sf(np.append(0, edges[2:]) / offset))

    # The gains alone use up the target, so the offset, which ordinary dies show, adds only 2%.
    return Case(lambda _: study, OFFSET, failures, (1e-3, 0.1), 1 - failures(1e-3), ("rare",))


def two_ways() -> Case:
    return _ways(0)


def three_ways() -> Case:
    return _ways(0.2)


def by_yield(case: Case, study: vs.Study) -> tuple[bool, bool | None]:
    """Whether it passes wrongly, and whether its interval holds the truth."""
    return _judged(case, vs.die_yield(study, case.target, threads=1))


def by_rare(case: Case, study: vs.Study) -> tuple[bool, bool | None]:
    rare = vs.rare_failures(study, case.target, dies_per_level=DIES_PER_LEVEL, threads=1)
    return _judged(case, rare)


def _judged(case: Case, result: vs.DieYield | vs.RareFailures) -> tuple[bool, bool]:
    truth = 1 - JUST_OVER * (1 - case.target)
    return result.decision == "pass", result.low <= truth <= result.high


def by_tolerance(case: Case, study: vs.Study) -> tuple[bool, bool | None]:
    safe = vs.tolerance(study, case.path, case.target, threads=1).safe
    assert safe is not None, "each of these chips has a safe value"
    return bool(case.failures(safe) > 1 - case.target), None


COMMANDS = {"yield": by_yield, "tolerance": by_tolerance, "rare": by_rare}
CASES = (
    *(corners, frozen, teachers, splits),
    *(surface_of_1, surface_of_40, surface_far_out, two_ways, three_ways),
)


def is_calibrated(name: str, case: Case, command: str, seeds: int) -> bool:
    start = time.process_time()
    found = [COMMANDS[command](case, case.just_missing(seed)) for seed in range(seeds)]
    passes, holds = zip(*found, strict=True)
    most = int(stats.binom.isf(FALSE_ALARM, seeds, MOST_WRONG))
    held = "" if None in holds else f", and {sum(holds)} intervals hold the truth"
    print(
        f"{name}, {command}: {sum(passes)} of {seeds} seeds pass, where chance allows {most}{held} "
        f"({time.process_time() - start:.0f} s){'  MISSED' * (sum(passes) > most)}",
        flush=True,
    )
    return sum(passes) <= most


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cases", nargs="*", help=", ".join(each.__name__ for each in CASES))
    parser.add_argument("--seeds", type=float, default=1.0)
    asked = parser.parse_args()
    warnings.simplefilter("ignore", vs.StudyWarning)
    by_name = {each.__name__: each for each in CASES}
    cases = {name: by_name[name]() for name in asked.cases or by_name}
    rows = [
        is_calibrated(name, case, command, max(round(asked.seeds * SEEDS[command]), 1))
        for name, case in cases.items()
        for command in case.commands
    ]
    sys.exit(not all(rows))
