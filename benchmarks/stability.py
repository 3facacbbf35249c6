"""Sets the measured η bound beside the exact one, and counts how often the interval holds it.

Run it as `python -m benchmarks.stability [accuracy | coverage | means]`. It exits with 1 on a
miss.
"""

import json
import sys
import time
import warnings
from collections.abc import Iterator
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
from scipy.stats import binom

from vlsi_sim import Study, StudyWarning, simulate
from vlsi_sim.analysis.stability import stability

REFERENCE = Path(__file__).parents[1] / "tests" / "theory" / "linear-moments.json"
RULES, SCHEDULES = ("gradient", "node", "weight"), ("parallel", "serial")
SIGMA = 0.01
G = {"eligibility": {"perturbation": {"noise": SIGMA}}}
SEEDS, COVERAGE_EFFORT = 40, 0.02
RANDOM_CHIPS, RANDOM_EFFORT = 20, 0.1


def study_of(rule: str, schedule: str, outputs: int, inputs: int, **chip: Any) -> Study:
    learner = {"rule": rule, "schedule": schedule, "sigma": SIGMA}
    chip |= {"outputs": outputs, "inputs": inputs}
    return Study.model_validate({"chip": chip, "learner": learner})


def reference_cases() -> Iterator[tuple[str, Study]]:
    """Those with every tensor on that their rule has."""
    for index, case in enumerate(json.loads(REFERENCE.read_text(encoding="utf-8"))):
        study = Study.model_validate(case["study"])
        learner = study.learner
        has = {"gradient": "af", "node": "abdefg", "weight": "abdeg"}[learner.rule]
        if set(has) <= set(case["tensors"]):
            yield f"reference {index}: {learner.rule} {learner.schedule}", study


def accuracy_cases() -> Iterator[tuple[str, Study, float]]:
    for (outputs, inputs), tolerance in {(25, 20): 0.05, (3, 4): 0.1}.items():
        for rule, schedule, chip in product(RULES, SCHEDULES, ({}, G)):
            if rule != "gradient" or not chip:  # Gradient descent has no g.
                name = f"{outputs}×{inputs} {rule} {schedule}{' with g' if chip else ''}"
                yield name, study_of(rule, schedule, outputs, inputs, **chip), tolerance
    for name, study in reference_cases():
        yield name, study, 0.1


def accuracy() -> bool:
    print(f"{'':36}{'exact':>11}{'measured':>10}{'interval':>18}{'CPU s':>7}{'wall s':>8}")
    passed = True
    for name, study, tolerance in accuracy_cases():
        cpu, wall = time.process_time(), time.perf_counter()
        result = stability(study)
        cpu, wall = time.process_time() - cpu, time.perf_counter() - wall
        off, low, high = np.array([result.eta_max, result.low, result.high]) / result.predicted - 1
        passed &= (is_close := abs(off) <= tolerance)
        figures = f"{result.predicted:11.4g}{off:+10.1%}{low:+11.1%}{high:+7.1%}"
        print(f"{name:36}{figures}{cpu:7.1f}{wall:8.1f}{'' if is_close else '  MISS'}", flush=True)
    return passed


def coverage_cases() -> Iterator[tuple[str, Study, float | None]]:
    """Each with its true bound, unless that is the predicted one."""
    yield "3×4 node parallel", study_of("node", "parallel", 3, 4), None
    yield "3×4 weight serial", study_of("weight", "serial", 3, 4), None
    yield "25×20 node parallel with g", study_of("node", "parallel", 25, 20, **G), None
    yield *list(reference_cases())[-1], None
    mismatch = {"eligibility": {"perturbation": {"mismatch": SIGMA}}}
    one_die = study_of("node", "serial", 3, 4, **mismatch).replace({"run.dies": 1})
    yield "3×4 node serial, mismatch on g", one_die, None
    second = study_of("node", "parallel", 3, 4, stimulus={"baseline_error": {"noise": SIGMA}})
    second = second.replace({"run.steps": 500})
    yield "3×4 node, c ≠ a (learning limit)", second, tenth_failing(second)


def tenth_failing(study: Study) -> float:
    """The learning limit by plain simulation of 4,000 other dies."""
    from scipy.optimize import brentq

    def excess(eta: float) -> float:
        run = simulate(study.replace({"learner.eta": eta, "run.dies": 4000, "run.seed": SEEDS}))
        return 0.9 - float(np.mean(run.die_residuals < 0.8 * run.trained.errors[:, 0]))

    return float(brentq(excess, 0.003, 0.06, rtol=0.01))


def coverage() -> bool:
    print(f"Of {SEEDS} seeds at effort {COVERAGE_EFFORT}, the 95% interval holds the true bound in")
    passed = True
    for name, study, truth in coverage_cases():
        runs = (study.replace({"run.seed": seed}) for seed in range(SEEDS))
        results = [stability(run, effort=COVERAGE_EFFORT) for run in runs]
        held = sum(each.low <= (truth or each.predicted) <= each.high for each in results)
        passed &= (is_honest := held >= binom.ppf(1e-3, SEEDS, 0.95))
        print(f"{name:36}{held:4}{'' if is_honest else '  MISS'}", flush=True)
    return passed


def chip_with_large_means(seed: int) -> Study:
    """Means on a, b, f and g that are comparable with the signals, and so shear the weights."""
    random = np.random.default_rng(seed)
    rule, schedule = RULES[seed % 3], SCHEDULES[seed % 2]
    changes = {"run.seed": seed, "chip.stimulus.error.mean": random.normal(0, 0.6, 4)}
    if rule != "weight":
        changes["chip.eligibility.input.mean"] = random.normal(0, 0.6, 4)
    if rule != "gradient":
        shape = (3,) if rule == "node" else (3, 4)
        spread = SIGMA / np.sqrt(np.prod(shape))
        for path in ("chip.perturbation.error.mean", "chip.eligibility.perturbation.mean"):
            changes[path] = random.normal(0, spread, shape)
    return study_of(rule, schedule, 3, 4).replace(changes)


def means() -> bool:
    print(f"Random 3×4 chips with large means, at effort {RANDOM_EFFORT}")
    print(f"{'':20}{'exact':>10}{'measured':>10}{'low':>10}{'high':>10}")
    held = 0
    for seed in range(RANDOM_CHIPS):
        result = stability(study := chip_with_large_means(seed), effort=RANDOM_EFFORT)
        held += bool(result.agrees)
        etas = (result.predicted, result.eta_max, result.low, result.high)
        name = f"{study.learner.rule} {study.learner.schedule}"
        figures = "".join(f"{eta:10.4g}" for eta in etas)
        print(f"{name:20}{figures}{'' if result.agrees else '  outside'}", flush=True)
    return bool(held >= binom.ppf(1e-3, RANDOM_CHIPS, 0.95))


if __name__ == "__main__":
    warnings.simplefilter("ignore", StudyWarning)
    stability(study_of("gradient", "parallel", 1, 1), effort=0.01)  # Loads the engine.
    parts = {"accuracy": accuracy, "coverage": coverage, "means": means}
    outcomes = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(0 if all(outcomes) else 1)
