"""Batches of 64 on 784-128-10, beside float64 NumPy, in one run: python -m benchmarks.batches

Times are milliseconds for a step of one die, on one thread and one BLAS thread, the best of five.
The engine's are those of `simulate`, fabrication and measuring included.
"""

from itertools import pairwise

import numpy as np
import scipy.linalg  # noqa: F401  Only a BLAS that is loaded can be held to one thread.
from threadpoolctl import threadpool_limits

import vlsi_sim as vs
from benchmarks.engine import TANH, best_times, timer_of

WIDTHS, BATCH, ROWS, SIGMA = (784, 128, 10), 64, 4096, 1e-3
ETAS = {"gradient": 2e-2, "node": 1e-4, "weight": 1e-5}
GOALS = {"gradient": 0.9, "node": 1.1, "weight": 1.5}
NUMPY_STEPS, ENGINE_STEPS = 300, 1200


def error(y, target):
    return 0.5 * np.sum((y - target) ** 2) / len(y)


def in_numpy(rule, data, steps):
    """As a careful user would write it: the node rule works out the first sums only once."""
    random, eta = np.random.default_rng(0), ETAS[rule]
    first, second = (
        random.standard_normal((rows, fan_in)) / np.sqrt(fan_in)
        for fan_in, rows in pairwise(WIDTHS)
    )
    for _ in range(steps):
        rows = random.integers(len(data.train.x), size=BATCH)
        x, target = data.train.x[rows], data.train.y[rows]
        sums = x @ first.T
        hidden = np.tanh(sums)
        y = np.tanh(hidden @ second.T)
        if rule == "weight":
            zetas = [SIGMA * random.standard_normal(each.shape) for each in (first, second)]
            moved = np.tanh(np.tanh(x @ (first + zetas[0]).T) @ (second + zetas[1]).T)
            scale = eta / SIGMA**2 * (error(moved, target) - error(y, target))
            first -= scale * zetas[0]
            second -= scale * zetas[1]
            continue
        if rule == "gradient":
            above = eta / BATCH * (y - target) * (1 - y**2)
            below = (above @ second) * (1 - hidden**2)
        else:
            below, above = (SIGMA * random.standard_normal(each.shape) for each in (hidden, y))
            moved = np.tanh(np.tanh(sums + below) @ second.T + above)
            scale = eta / SIGMA**2 * (error(moved, target) - error(y, target))
            below, above = scale * below, scale * above
        first -= below.T @ x
        second -= above.T @ hidden
    return error(np.tanh(np.tanh(data.test.x @ first.T) @ second.T), data.test.y)


def compare(rule, data):
    chip = {"inputs": WIDTHS[0], "hidden": WIDTHS[1:-1], "outputs": WIDTHS[-1]} | TANH
    learner = {"rule": rule, "eta": ETAS[rule], "batch": BATCH}
    task = {"data": data, "kind": "regression", "test_fraction": BATCH / ROWS, "split_seed": 0}
    study = vs.Study(chip=chip, learner=learner, task=task, run={"steps": ENGINE_STEPS, "dies": 1})
    errors, split = [], study.task.dataset(study.chip)
    slow, fast = best_times(
        timer_of(lambda: errors.append(in_numpy(rule, split, NUMPY_STEPS)), 1e6 * NUMPY_STEPS),
        timer_of(lambda: vs.simulate(study, threads=1), 1e6 * ENGINE_STEPS),
    )
    own = vs.simulate(study.replace({"run.steps": NUMPY_STEPS})).error[-1]
    print(
        f"{rule:9}{slow:7.2f} ms{fast:7.2f} ms{slow / fast:7.2f}×{GOALS[rule]:6.1f}×"
        f"    errors {errors[0]:.3g} and {own:.3g}"
    )


if __name__ == "__main__":
    source = np.random.default_rng(1)
    inputs = source.standard_normal((ROWS, WIDTHS[0]))
    targets = np.tanh(inputs @ source.standard_normal(WIDTHS[::2]) / np.sqrt(WIDTHS[0]))
    print(f"{'':9}{'NumPy':>10}{'engine':>10}{'ratio':>8}{'goal':>7}")
    with threadpool_limits(1):
        for each in ETAS:
            compare(each, (inputs, targets))
