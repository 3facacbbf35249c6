"""What is doubtful about a data set's patterns, whatever is asked of them."""

from collections.abc import Iterator

import numpy as np

from vlsi_sim.findings import Finding, doubt
from vlsi_sim.support.statistics import Array
from vlsi_sim.tasks.coding import Levels
from vlsi_sim.tasks.samples import Samples
from vlsi_sim.tasks.settings import DataSettings
from vlsi_sim.tasks.splitting import Patterns

LOPSIDED = 20.0
"""Inputs whose size is further than this factor from 1, or from their spread, draw a warning."""
FAIR_CROSS_ENTROPY = 0.01
MOST_REPEATED = 0.05
"""Test patterns that were trained on can lower the error by their share, and no more."""

PATH = "task.data"


def data_findings(
    samples: Samples, settings: DataSettings, train: Patterns, test: Patterns, reach: Levels
) -> Iterator[Finding]:
    """What is doubtful about the patterns, for outputs that `reach` from a least to a most."""
    y = np.concatenate([train.y, test.y]).reshape(-1, train.y.shape[-1])
    found = [Finding("rows-left-out", PATH, each) for each in samples.warnings]
    found += [doubt("doubtful-table", PATH, each) for each in samples.doubts]
    found += (_bounded_logits if settings.loss == "cross-entropy" else _out_of_reach)(y, *reach)
    if len(samples.x) > 1 and settings.kind is None:
        found += _one_target(y)
    if settings.scale is None and not isinstance(settings.data, str):
        found += _badly_scaled(train.x.reshape(-1, train.x.shape[-1]))
    if settings.judged_on == "test":
        found += _repeated(train, test)
    return (each._replace(message=f"{samples.source}: {each.message}") for each in found)


def _out_of_reach(y: Array, low: float, high: float) -> Iterator[Finding]:
    if y.min() < low or y.max() > high:
        message = (
            f"the targets run from {y.min():g} to {y.max():g}, but the output neurons "
            f"give only {low:g} to {high:g}, so part of the error cannot be learnt away"
        )
        yield Finding("out-of-reach", PATH, message)


def _bounded_logits(y: Array, low: float, high: float) -> Iterator[Finding]:
    margin = high - low if y.shape[1] > 1 else min(high, -low)
    least = np.log1p(max(y.shape[1] - 1, 1) * np.exp(-margin))
    if least > FAIR_CROSS_ENTROPY:
        message = (
            f"the output neurons give only {low:g} to {high:g}, so the cross-entropy cannot fall "
            f"under {least:.2g}. It takes the outputs as logits, as a linear last layer gives them"
        )
        yield Finding("out-of-reach", PATH, message)


def _one_target(y: Array) -> Iterator[Finding]:
    """A doubt if all targets are equal: any chip learns that, so a wrong column would pass."""
    if not np.ptp(y, axis=0).any():
        message = (
            "every pattern has the same target, so the inputs are ignored. "
            'If that is meant, state task.kind = "regression"'
        )
        yield doubt("one-target", PATH, message)


def _badly_scaled(x: Array) -> Iterator[Finding]:
    """Inputs so unlike in size that learning slows. A few that hardly vary do no harm."""
    varies = np.ptp(x, axis=0) > 0
    if not varies.any():
        return
    sizes = np.maximum(x.max(axis=0), -x.min(axis=0))[varies]
    spread = np.sqrt(x.var(axis=0)[varies].mean())
    if not 1 / LOPSIDED <= np.median(sizes) <= LOPSIDED:
        fault = f"reach about {np.median(sizes):.3g}, where a chip expects about 1"
    elif np.abs(x.mean(axis=0)[varies]).max() > LOPSIDED * spread:
        fault = "vary little about a large mean"
    elif sizes.max() > LOPSIDED**2 * np.quantile(sizes, 0.25, method="lower"):
        fault = "differ widely in size"
    else:
        return
    message = f'the inputs {fault}, so learning may stall. task.scale = "standard" rescales them'
    yield Finding("badly-scaled", "task.scale", message)


def _repeated(train: Patterns, test: Patterns) -> Iterator[Finding]:
    learnt = set(_fingerprints(train))
    count = sum(each in learnt for each in _fingerprints(test))
    if count > MOST_REPEATED * len(test.x):
        message = (
            f"{count:,} of the {len(test.x):,} test patterns are in the training set too, so they "
            "can be learnt by heart. Remove the copies. If the chip will meet no other patterns, "
            "give task.test_fraction = 0 and no test_data"
        )
        yield doubt("repeated-patterns", PATH, message)


def _fingerprints(patterns: Patterns) -> Iterator[int]:
    return (hash(x.tobytes() + y.tobytes()) for x, y in zip(patterns.x, patterns.y, strict=True))
