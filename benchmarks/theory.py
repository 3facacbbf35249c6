"""Times the theory: the general solver, the closed forms, and a study that is too large.

Run it as `python -m benchmarks.theory`. It exits with 1 if a requirement is missed.
"""

import resource
import sys
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from itertools import product
from typing import Any

import numpy as np

from vlsi_sim.study import Study
from vlsi_sim.theory import Theory, solve

GENERAL_SECONDS, GENERAL_BYTES, CLOSED_FORM_SECONDS = 5.0, 1e9, 1e-3
GAIN_SECONDS, FAULTY_SECONDS, FAULTY_BYTES = 0.1, 20.0, 2e9
RULES, SCHEDULES = ("gradient", "node", "weight"), ("parallel", "serial")
SIGMA = 0.01
SCALES = {
    "stimulus.error": 0.1,
    "perturbation.error": 0.2 * SIGMA,
    "perturbation.leak": 0.2 * SIGMA,
    "readout.offset": SIGMA**2,
    "eligibility.input": 0.1,
    "eligibility.perturbation": 0.2 * SIGMA,
}


GAINS = ("driver", "synapse", "neuron", "synapse.update")
OFFSETS = (
    *("driver.offset", "neuron.offset"),
    *("synapse.offset", "synapse.input_offset", "synapse.output_offset"),
)


def even_study(rule: str, schedule: str, outputs: int, inputs: int, **chip: Any) -> Study:
    learner = {"rule": rule, "schedule": schedule, "sigma": SIGMA}
    chip |= {"outputs": outputs, "inputs": inputs}
    return Study.model_validate({"chip": chip, "learner": learner})


def uneven_study(rule: str, schedule: str, outputs: int, inputs: int) -> Study:
    """Every tensor on, every element different, label noise and correlated inputs."""
    study, random = even_study(rule, schedule, outputs, inputs), np.random.default_rng(0)
    mixing = random.normal(size=(inputs, 4 * inputs))
    changes = {"task.input_covariance": mixing @ mixing.T / (4 * inputs), "task.label_noise": 0.01}
    for name, scale in SCALES.items():
        shape = study.place(name).shape
        mean, noise = random.uniform(-1, 1, shape), random.uniform(0.5, 1.5, shape)
        changes[f"chip.{name}"] = {"mean": scale * mean, "noise": scale * noise}
    return study.replace(changes)


def gain_study(rule: str, schedule: str) -> Study:
    """White inputs and gain mismatch."""
    changes = {f"chip.{name}.gain.mismatch": 0.1 for name in GAINS}
    return even_study(rule, schedule, 25, 20).replace(changes | {"task.label_noise": 0.01})


def faulty_study(rule: str, schedule: str) -> Study:
    """Everything that the theory covers."""
    study = uneven_study(rule, schedule, 25, 20)
    changes: dict[str, Any] = {f"chip.{name}.gain.mismatch": 0.1 for name in GAINS}
    changes |= {f"chip.{name}.mismatch": 0.02 for name in OFFSETS}
    for name in ("leak", "drift", "update.offset"):
        changes[f"chip.synapse.{name}"] = {"mean": 1e-8, "mismatch": 3e-9}
    if rule == "weight":  # The bias is one more site.
        for name in ("perturbation.error", "perturbation.leak", "eligibility.perturbation"):
            changes[f"chip.{name}"] = {"mismatch": 0.1 * SIGMA, "noise": 0.2 * SIGMA}
    changes |= {"chip.bias": True, "chip.synapse.range": 100, "learner.batch": 4, "run.hold": 1}
    return study.replace(changes | {"chip.cost": {"read_time": "1us", "write_time": "1us"}})


def predict(study: Study) -> Theory:
    """The η bound, the fastest η, and α and the residual there."""
    theory = solve(study)
    if not (theory.exact and np.isfinite(theory.at(theory.eta_fastest).residual).all()):
        raise RuntimeError(f"Nothing was solved: {theory.reason}")
    return theory


def one_die(study: Study) -> tuple[float, float, float]:
    """Seconds to predict, seconds for a curve, and the peak bytes of the whole process."""
    start = time.process_time()
    theory = predict(study)
    solved = time.process_time()
    theory.curve(theory.eta_fastest, np.geomspace(1, 1e6, 200).astype(int))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    unit = 1 if sys.platform == "darwin" else 1024
    return solved - start, time.process_time() - solved, peak * unit


def general_solver(
    title: str, study_of: Callable[[str, str], Study], most_seconds: float, most_bytes: float
) -> bool:
    print(f"\nOne 25×20 die, {title} (under {most_seconds:g} s and {most_bytes / 1e9:g} GB)")
    print(f"{'':20}{'predict':>10}{'curve':>10}{'peak memory':>14}")
    passed = True
    for rule, schedule in product(RULES, SCHEDULES):
        study = study_of(rule, schedule).replace({"run.dies": 1})
        # A process for each, so that its peak is its own and its time includes importing SciPy.
        with ProcessPoolExecutor(1) as process:
            seconds, curve_seconds, peak = process.submit(one_die, study).result()
        print(f"{rule:10}{schedule:10}{seconds:8.2f} s{curve_seconds:8.2f} s{peak / 1e6:11.0f} MB")
        passed &= seconds < most_seconds and peak < most_bytes
    return passed


def gain_mismatch() -> bool:
    print("\nOne 25×20 die, white inputs and all four gains mismatched (under 100 ms)")
    predict(gain_study("node", "parallel").replace({"run.dies": 1, "run.seed": 1}))  # Imports.
    passed = True
    for rule, schedule in product(RULES, SCHEDULES):
        study, start = gain_study(rule, schedule).replace({"run.dies": 1}), time.process_time()
        predict(study)
        seconds = time.process_time() - start
        print(f"{rule:10}{schedule:10}{seconds * 1e3:8.0f} ms")
        passed &= seconds < GAIN_SECONDS
    return passed


def closed_forms() -> bool:
    print("\nClosed forms with d and g, the slowest rule and schedule (under 1 ms)")
    faults = {
        "readout": {"offset": {"noise": 1e-3}},
        "eligibility": {"perturbation": {"noise": 1e-3}},
    }
    passed = True
    for outputs, inputs in ((2, 3), (25, 20), (1000, 1000), (10**6, 10**6)):
        studies = [
            even_study(rule, schedule, outputs, inputs, **faults)
            for rule, schedule in product(RULES, SCHEDULES)
        ]
        seconds = max(
            np.median(timeit.Timer(partial(predict, study), timer=time.process_time).repeat(200, 1))
            for study in studies
        )
        print(f"{f'{outputs}×{inputs}':20}{seconds * 1e3:8.2f} ms")
        passed &= bool(seconds < CLOSED_FORM_SECONDS)
    return passed


def declined() -> bool:
    print("\nDeclining a study that is too large for the general solver")
    leaky = {"perturbation": {"leak": {"mean": 1e-3, "mismatch": 1e-3}}}
    studies = [uneven_study(rule, "parallel", 250, 200) for rule in RULES]
    studies.append(even_study("weight", "parallel", 10**6, 10**6, **leaky))
    studies.append(even_study("node", "parallel", 250, 200, synapse={"gain": {"mismatch": 0.1}}))
    passed = True
    for study in studies:
        start = time.process_time()
        theory = solve(study)
        seconds, size = time.process_time() - start, f"{study.chip.outputs}×{study.chip.inputs}"
        print(f"{study.learner.rule:10}{size:18}{seconds * 1e3:8.2f} ms")
        passed &= not theory.exact
    return passed


if __name__ == "__main__":
    uneven = partial(uneven_study, outputs=25, inputs=20)
    results = [
        general_solver("all tensors on", uneven, GENERAL_SECONDS, GENERAL_BYTES),
        general_solver("everything on", faulty_study, FAULTY_SECONDS, FAULTY_BYTES),
        *(gain_mismatch(), closed_forms(), declined()),
    ]
    sys.exit(0 if all(results) else 1)
