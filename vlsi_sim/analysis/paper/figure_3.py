"""Figure 3: on a two-layer tanh network the rules part one by one as η grows."""

import math
from dataclasses import replace

from vlsi_sim.analysis.evaluation.evaluation import Evaluation
from vlsi_sim.analysis.paper.conclusions import Claim, Conclusions, Panel, claim, learning_curve
from vlsi_sim.analysis.paper.equal_rates import widest_gaps
from vlsi_sim.analysis.paper.planner import CHOSEN, COMPARED, Experiment, Planner, Plans, Runs
from vlsi_sim.analysis.paper.rows import MeasuredValue, paired_ratio, shown
from vlsi_sim.runs.plan import Plan

STEPS = {2e-4: 100_000, 4e-3: 20_000, 4e-2: 5_000}
"""By η."""
LEARNED, FAILED = 0.1, 0.5
"""A rule learns if it ends below one share of its initial error, and fails above the other."""
SAME_CURVE = 1.25


def plans(planner: Planner) -> Plans:
    return {
        _label(rule, eta): Plan(
            planner.study(rule, {"learner.eta": eta, "run.steps": steps}), eta_source=CHOSEN
        )
        for eta, steps in STEPS.items()
        for rule in COMPARED
    }


def conclusions(runs: Runs) -> Conclusions:
    small, middle, large = STEPS
    left = [_share_left(label, run) for label, run in runs.items()]
    gaps = widest_gaps([runs[_label(rule, small)] for rule in COMPARED])
    claims = [
        _fail_at(small, (), "all three rules learn", runs),
        claim(
            f"There their curves nearly coincide, within a factor of {SAME_CURVE}.",
            [gap.below(SAME_CURVE) for gap in gaps],
            [f"{gap.name}: {gap}" for gap in gaps],
        ),
        _fail_at(middle, ("weight",), "weight perturbation fails and the others learn", runs),
        _fail_at(large, ("node", "weight"), "node perturbation fails too", runs),
    ]
    return Conclusions(claims, [*left, *gaps], [_panel(runs, eta) for eta in STEPS])


def _label(rule: str, eta: float) -> str:
    return f"{rule}, η = {eta:g}"


def _share_left(label: str, run: Evaluation) -> MeasuredValue:
    """The last quarter's error over the initial one. A diverged die makes it unbounded."""
    measured, name = run.measured, f"{label}: final over initial error"
    row = paired_ratio(name, measured.die_residuals, measured.trained.errors[:, 0])
    return replace(row, measured=math.inf, margin=0.0) if measured.diverged else row


def _fail_at(eta: float, failing: tuple[str, ...], outcome: str, runs: Runs) -> Claim:
    judgements, shares = [], []
    for rule in COMPARED:
        run = runs[_label(rule, eta)]
        left = _share_left(rule, run)
        judgement = left.above(FAILED) if rule in failing else left.below(LEARNED)
        # While the error is falling, a longer run might still learn.
        is_early = run.measured.status == "still falling" and judgement is (rule in failing)
        judgements.append(None if is_early else judgement)
        shares.append(f"{rule} {shown(left.measured, '.1%')}{' and falling' * is_early}")
    evidence = f"left of the initial error: {', '.join(shares)}"
    return claim(f"At η = {eta:g}, {outcome}.", judgements, [evidence])


def _panel(runs: Runs, eta: float) -> Panel:
    series = [each for rule in COMPARED for each in learning_curve(rule, runs[_label(rule, eta)])]
    return Panel(f"η = {eta:g}", series, y="test error")


FIGURE_3 = Experiment(
    name="figure-3",
    section="Figure 3",
    summary="On a two-layer tanh network, weight and then node perturbation fail as η grows",
    plans=plans,
    conclusions=conclusions,
    defaults={
        "chip.inputs": 10,
        "chip.hidden": [10],
        "chip.outputs": 10,
        "chip.neuron.activation": "tanh",
        "task.test_patterns": 100,
    },
)
