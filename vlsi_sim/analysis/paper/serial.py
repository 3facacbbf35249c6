"""One site at a time against all at once, each at its fastest η."""

import math
from collections.abc import Callable

from vlsi_sim.analysis.evaluation.evaluation import Evaluation
from vlsi_sim.analysis.paper.conclusions import Conclusions, Panel, agreement, claim, learning_curve
from vlsi_sim.analysis.paper.planner import PERTURBING, Experiment, Planner, Plans, Runs, sites
from vlsi_sim.analysis.paper.rows import MeasuredValue, decay_row, ratio, residual_row

PARALLEL, EQUAL_SIGMA, EQUAL_POWER = "parallel", "serial at equal σ", "serial at equal power"
SCHEDULES = (PARALLEL, EQUAL_SIGMA, EQUAL_POWER)


def plans(planner: Planner) -> Plans:
    """The serial and parallel studies to compare.

    One site of variance D·σ² injects as much power as D sites of variance σ².
    """
    found = {}
    for rule in PERTURBING:
        parallel = planner.study(rule)
        serial = parallel.replace({"learner.schedule": "serial"})
        loud = serial.replace({"learner.sigma": serial.learner.sigma * math.sqrt(sites(serial))})
        for schedule, study in zip(SCHEDULES, (parallel, serial, loud), strict=True):
            found[f"{rule}, {schedule}"] = planner.plan(study)
    return found


def conclusions(runs: Runs) -> Conclusions:
    measured = [row(label, run) for row in (decay_row, residual_row) for label, run in runs.items()]
    speeds = _over_parallel(runs, EQUAL_SIGMA, decay_row, "speed")
    quiet = _over_parallel(runs, EQUAL_SIGMA, residual_row, "residual")
    loud = _over_parallel(runs, EQUAL_POWER, residual_row, "residual")
    dimensions = {rule: sites(runs[f"{rule}, {PARALLEL}"].study) for rule in PERTURBING}
    thirds = {rule: (count + 2) / (3 * count) for rule, count in dimensions.items()}
    claims = [
        agreement(measured),
        claim(
            "Serial learning has a third of the speed of parallel: (D + 2)/3D, with D sites.",
            [row.near(thirds[rule]) for rule, row in speeds.items()],
            [f"{rule}: {row} against {thirds[rule]:.4g}" for rule, row in speeds.items()],
        ),
        claim(
            "At equal σ, serial learning leaves the smaller residual.",
            [row.below(1) for row in quiet.values()],
            [f"{rule}: {row} times the parallel one" for rule, row in quiet.items()],
        ),
        claim(
            "At equal injected power, that advantage is gone.",
            [row.above(1) for row in loud.values()],
            [f"{rule}: {row} times the parallel one" for rule, row in loud.items()],
        ),
    ]
    table = [*measured, *speeds.values(), *quiet.values(), *loud.values()]
    return Conclusions(claims, table, [_panel(runs, rule) for rule in PERTURBING])


def _over_parallel(
    runs: Runs, schedule: str, row: Callable[[str, Evaluation], MeasuredValue], quantity: str
) -> dict[str, MeasuredValue]:
    return {
        rule: ratio(
            f"{rule}, {schedule}: {quantity} over parallel",
            row(rule, runs[f"{rule}, {schedule}"]),
            row(rule, runs[f"{rule}, {PARALLEL}"]),
        )
        for rule in PERTURBING
    }


def _panel(runs: Runs, rule: str) -> Panel:
    curves = (learning_curve(each, runs[f"{rule}, {each}"]) for each in SCHEDULES)
    return Panel(f"{rule} perturbation", [series for curve in curves for series in curve])


SERIAL = Experiment(
    name="serial",
    section="Sections 3.3 and 4.1",
    summary="Serial against parallel perturbation, at equal σ and at equal injected power",
    plans=plans,
    conclusions=conclusions,
    defaults={"run.dies": 20},
    fixes=("learner.schedule",),
)
