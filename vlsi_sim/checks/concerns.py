"""What can be said of a study before it runs.

Where the run would leave out something that could fail the chip, that is a doubt or a refusal.
Where it follows the study faithfully, even into a failure, it is a note.
"""

from collections.abc import Iterator

import numpy as np

from vlsi_sim.checks.idle import idle_in_a_run, idle_settings, no_effect
from vlsi_sim.checks.judged_patterns import missing_test_set, pattern_concerns
from vlsi_sim.checks.layer_concerns import layer_concerns
from vlsi_sim.checks.learning import learning_concerns
from vlsi_sim.checks.moves import move_concerns, over_visits
from vlsi_sim.checks.networks import check_module
from vlsi_sim.checks.spec_concerns import obstacles, spec_concerns
from vlsi_sim.checks.surface_fit import poor_surface_fits
from vlsi_sim.devices import Transistors
from vlsi_sim.devices.effects import is_gain
from vlsi_sim.devices.placement import Placement
from vlsi_sim.fabrication import Wafer
from vlsi_sim.findings import Finding, Findings, doubt, over_corners
from vlsi_sim.runs.plan import Plan
from vlsi_sim.study import Study
from vlsi_sim.weights.given import weight_concerns

SIGN_MARGIN = 4.0
"""A normal mismatch whose mean is within this many deviations of 0 changes sign too often."""


def findings_of(study: Study, *, is_judged: bool = True, may_wait: bool = False) -> Findings:
    """All that is doubtful about a study. Dies that are driven by hand `may_wait` at any time."""
    check_module(study)
    moving = move_concerns(study, is_judged)
    if study.run.conditions:
        each = {
            k: findings_of(v, is_judged=is_judged, may_wait=may_wait)
            for k, v in study.others.items()
        }
        return (*moving, *over_visits(each), *study._idle_corners(each if is_judged else ()))
    variations = list(study.placements())
    found = [*obstacles(study), *missing_test_set(study)] if is_judged else []
    found += [*moving, *idle_settings(study, variations)]
    found += study._idle_corners(study.others if is_judged and study.is_specified else ())
    found += () if may_wait else idle_in_a_run(study)
    found += _undersized(variations)
    found += _doubtful_spreads(variations)
    given = Wafer(study, [0]).given_weights or ()
    found += [*spec_concerns(study), *weight_concerns(study.run.initial_weights, given, study.chip)]
    found += learning_concerns(study)
    found += [*study.source.findings, *pattern_concerns(study)]
    found += _inverting_gains(study, variations)
    found += layer_concerns(study)
    found += poor_surface_fits(study)
    return tuple(dict.fromkeys(found))


def corner_findings(plan: Plan) -> Findings:
    """What the checks find, at every corner."""
    found = {name: findings_of(each) for name, each in plan.studies.items()}
    return (*plan.study._idle_corners(dict(plan.study.sweep.corners)), *over_corners(found))


def _inverting_gains(study: Study, variations: list[Placement]) -> Iterator[Finding]:
    """Gains that reverse the update of a rule that takes every gain to be 1."""
    for placed in variations if study.learner.assumes_unit_gains else ():
        is_forward_gain = is_gain(placed.field) and placed.field.acts("forward")
        if is_forward_gain and np.min(placed.variation.mean) < 0:
            yield Finding(
                "unknown-gain",
                placed.path,
                f"{placed.path}: rule '{study.learner.rule}' takes every gain to be 1, so a "
                "negative mean reverses its update",
            )


def _undersized(variations: list[Placement]) -> Iterator[Finding]:
    for placed in variations:
        pair = placed.variation.given("mismatch")
        for name, least in pair.least.items() if isinstance(pair, Transistors) else ():
            if (size := getattr(pair, name)) < least:
                path = f"{placed.path}.mismatch.{name}"
                yield doubt(
                    "undersized",
                    path,
                    f"{path} = {size:g} µm is under the least that "
                    f"{pair.process} has, {least:g} µm, so the kit's figures do not hold for it",
                )


def _doubtful_spreads(variations: list[Placement]) -> Iterator[Finding]:
    for placed in variations:
        variation, path = placed.variation, placed.path
        size, reach = np.abs(variation.mean), SIGN_MARGIN * variation.spread
        if variation.lognormal:
            if variation.has_mismatch and not size.any():
                yield no_effect(f"{path}.mismatch", ", since it is log-normal and the mean is 0")
        elif is_gain(placed.field) and np.any(reach > size):
            yield Finding(
                "changes-sign",
                path,
                f"{path}: its normal mismatch is wide enough to change the sign of some elements. "
                "If the circuit cannot do that, set lognormal = true, which makes it relative",
            )
        elif placed.name == "synapse.leak" and np.any(reach > size):
            yield Finding(
                "changes-sign",
                path,
                f"{path}: its normal mismatch is wide enough to change the sign of some cells' "
                "leak, and those cells do not leak at all. If all do, give the median leak as the "
                "mean, set lognormal = true, and give the spread of its logarithm as the mismatch",
            )
        elif placed.name == "synapse.update.asymmetry" and np.any(size + reach > 1):
            cause = "mean" if np.any(size > 1) else "mismatch"
            yield Finding(
                "reversed-updates",
                path,
                f"{path}: its {cause} is large enough to reverse some updates, since rises are "
                "1 + asymmetry times the wanted change and falls 1 − asymmetry",
            )
