"""At one small η all three rules follow one curve, and at a larger one they part."""

from collections.abc import Sequence

import numpy as np

from vlsi_sim.analysis.evaluation.evaluation import Evaluation
from vlsi_sim.analysis.paper.conclusions import Conclusions, Panel, agreement, claim, learning_curve
from vlsi_sim.analysis.paper.planner import COMPARED, PERTURBING, Experiment, Planner, Plans, Runs
from vlsi_sim.analysis.paper.rows import MeasuredValue, decay_row, paired_ratio, ratio

SHARES = {"small": 0.01, "large": 0.5}
"""Each η, as a share of the bound of weight perturbation, which is the strictest."""
TIME_CONSTANTS = 3
SAME_SPEED = 0.03
SAME_CURVE = 1.1


def plans(planner: Planner) -> Plans:
    """A study for each rule, with as many steps as gradient descent needs."""
    bound, found = planner.theory(planner.study("weight")).eta_max, {}
    for size, share in SHARES.items():
        first = planner.plan(planner.study("gradient"), share * bound, TIME_CONSTANTS)
        found[_label("gradient", size)] = first
        for rule in PERTURBING:
            study = planner.study(rule, {"run.steps": first.study.run.steps})
            found[_label(rule, size)] = planner.plan(study, share * bound)
    return found


def conclusions(runs: Runs) -> Conclusions:
    speeds = {label: decay_row(label, run) for label, run in runs.items()}
    shares = {
        label: ratio(f"{label}: speed over gradient's", speeds[label], speeds[reference])
        for size in SHARES
        for rule in PERTURBING
        for label, reference in [(_label(rule, size), _label("gradient", size))]
    }
    small = [shares[_label(rule, "small")] for rule in PERTURBING]
    large = shares[_label("weight", "large")]
    gaps = widest_gaps([runs[_label(rule, "small")] for rule in COMPARED])
    claims = [
        agreement(list(speeds.values())),
        claim(
            f"At one small η, all three rules learn at the same speed, within {SAME_SPEED:.0%}.",
            [row.above(1 - SAME_SPEED) and row.below(1 + SAME_SPEED) for row in small],
            [f"{rule} over gradient: {row}" for rule, row in zip(PERTURBING, small, strict=True)],
        ),
        claim(
            f"Their mean curves stay within a factor of {SAME_CURVE} of each other.",
            [gap.below(SAME_CURVE) for gap in gaps],
            [f"{gap.name}: {gap}" for gap in gaps],
        ),
        claim(
            "The η must be small: at the fastest η of weight perturbation, that rule lags.",
            [large.below(1 - SAME_SPEED)],
            [f"weight over gradient: {large}"],
        ),
    ]
    return Conclusions(
        claims, [*speeds.values(), *shares.values()], [_panel(runs, s) for s in SHARES]
    )


def widest_gaps(runs: Sequence[Evaluation]) -> list[MeasuredValue]:
    """For each pair of rules, the largest factor between their mean curves at any step."""
    return [_widest_gap(one, other) for k, one in enumerate(runs) for other in runs[:k]]


def _widest_gap(one: Evaluation, other: Evaluation) -> MeasuredValue:
    _, ours, theirs = np.intersect1d(one.measured.step, other.measured.step, return_indices=True)
    pair = one.measured.trained.errors[:, ours], other.measured.trained.errors[:, theirs]
    means = np.array([errors.mean(axis=0) for errors in pair])
    with np.errstate(divide="ignore", invalid="ignore"):
        index = int(np.argmax(means.max(axis=0) / means.min(axis=0)))
    low, high = sorted((errors[:, index] for errors in pair), key=np.mean)
    name = f"widest gap of {one.study.learner.rule} and {other.study.learner.rule}"
    return paired_ratio(name, high, low)


def _label(rule: str, size: str) -> str:
    return f"{rule}, {size} η"


def _panel(runs: Runs, size: str) -> Panel:
    eta = runs[_label("weight", size)].measured.eta
    series = [each for rule in COMPARED for each in learning_curve(rule, runs[_label(rule, size)])]
    return Panel(f"η = {eta:.3g}, {SHARES[size]:.0%} of the weight rule's bound", series)


EQUAL_RATES = Experiment(
    name="equal-rates",
    section="Section 3.1",
    summary="At one small η, the three rules follow the same learning curve",
    plans=plans,
    conclusions=conclusions,
    defaults={"run.dies": 20},
)
