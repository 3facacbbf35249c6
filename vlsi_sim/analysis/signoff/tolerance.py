"""How bad may this part be?"""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from vlsi_sim.analysis.signoff.boundary import OPPOSITE
from vlsi_sim.analysis.signoff.die_yield import DieYield
from vlsi_sim.analysis.signoff.judging import signoff_plan, target_of
from vlsi_sim.analysis.signoff.limit_search import Checked, Limit, LimitSearch, TriedValue
from vlsi_sim.analysis.signoff.terms import PREFIX, term_factor
from vlsi_sim.analysis.stability.measured_bound import held_to_bounds
from vlsi_sim.checks.concerns import corner_findings
from vlsi_sim.checks.judged_patterns import shares_a_test_set
from vlsi_sim.devices.layer_tables import holds
from vlsi_sim.devices.schema.physics import Direction
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import CornerName, Finding, Findings, announce, doubt, failure
from vlsi_sim.runs.plan import Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.search.parameter import Parameter, parameter_of
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.study.overrides import is_overridden
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources
from vlsi_sim.verdicts import binomial
from vlsi_sim.verdicts.count import Count
from vlsi_sim.verdicts.rules import on_the_passing_dies, on_the_runs

Status = Literal["limited", "no limit found", "no value"]
OF_TRAINING = ("learner.", "run.steps")


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tolerance(StudyResult):
    """The worst value that a field may have.

    Values are in the field's own unit, and in SI units where it was written as text.
    """

    parameter: Parameter
    target_yield: float
    status: Status
    """"limited", "no limit found" where the last value tried passes, or "no value"."""
    worse: Direction | None
    """The side on which the limit lies: "up" or "down"."""
    value: float | None = None
    """The best estimate of the edge, to 1%. The true yield there is often under the target."""
    safe: float | None = None
    """The limit to design to: the worst value at which `yield` passes. None with too few dies."""
    other_limit: float | None = None
    """Where the target is lost in the opposite direction, for a field that has a window."""
    other_safe: float | None = None
    """The safe value on the side of `other_limit`."""
    fresh: DieYield | None = None
    """The yield at `value`, on dies that the search never saw."""
    abandoned: Checked | None = None
    trials: tuple[TriedValue, ...]
    """The yield at each value that was tried."""
    longer_steps: int | None = None
    """The steps in which the limit on a delay passed too, where `steps` could hide ringing."""
    plan: Plan
    of_the_runs: Findings
    """What the search's dies left in doubt at the safe values, or else at the best value."""

    judges = True
    reporter = "signoff.tolerance"
    keys = (
        *("path", "value", "unit", "written", "worse", "status", "safe", "other_limit"),
        "other_safe",
        *("present", "target_yield", "confirmed", "confirmation", "retreated_from"),
        *("eta", "steps", "longer_steps", "trials", "corner", "corners"),
    )

    @property
    def path(self) -> str:
        return self.parameter.path

    @property
    def unit(self) -> str:
        return self.parameter.shown_unit

    @property
    def written(self) -> Any:
        """`safe` in the form that a study takes, or `value` where the dies are too few for it."""
        return self.parameter.written(abs(self.ends[0])) if self.ends else None

    @property
    def ends(self) -> list[float]:
        """What is handed out: the safe values, or the estimates where the dies are too few."""
        safe, estimated = (self.safe, self.other_safe), (self.value, self.other_limit)
        return [each for each in (estimated if self.safe is None else safe) if each is not None]

    @property
    def present(self) -> float | None:
        """The study's own value."""
        return (
            None
            if self.parameter.present is None
            else self.parameter.number(self.parameter.present)
        )

    @property
    def confirmed(self) -> bool:
        """Whether the interval of the fresh dies includes the target, or lies above it."""
        return self.fresh is not None and self.fresh.high >= self.target_yield

    @property
    def confirmation(self) -> dict[str, Any] | None:
        """The count of fresh dies at `value`, with the keys of `DieYield`."""
        return None if self.fresh is None else _count(self.fresh)

    @property
    def corner(self) -> CornerName:
        """The corner that sets the limit, or that fails the best of the values tried."""
        if self.fresh is not None:
            return self.fresh.corner
        return max(self.trials, key=lambda trial: trial.fraction).corner

    @property
    def corners(self) -> list[dict[str, Any]]:
        """The fresh dies' yield at `value`, at each corner."""
        return [] if self.fresh is None else self.fresh.corners

    @property
    def retreated_from(self) -> dict[str, Any] | None:
        """The first value found, with the count of the fresh dies that contradicted it."""
        if self.abandoned is None:
            return None
        return {"value": self.parameter.number(self.abandoned.setting)} | _count(
            self.abandoned.fresh
        )

    @property
    def unstable_trials(self) -> list[TriedValue]:
        """The trials at which some dies' η is above its bound."""
        return [each for each in self.trials if each.unstable]

    @property
    def eta(self) -> float | None:
        return self.study.learner.eta

    @property
    def steps(self) -> int | None:
        return self.study.run.steps

    def _grounds(self) -> Iterator[Finding]:
        if self.fresh is None:
            is_missed = all(each.high < self.target_yield for each in self.trials)
            message = f"no value of {self.path} that was tried reaches the target yield"
            yield (failure if is_missed else doubt)("yield-missed", self.path, message)
        elif not self.confirmed:
            yield doubt("not-confirmed", "run.dies", "fresh dies miss the target. Raise run.dies")
        elif self.safe is None:
            remedy = "Raise run.dies" + ", or run.steps" * bool(self.fresh.count.blurred)
            message = f"no value shows the target with its whole interval. {remedy}"
            yield doubt("yield-not-shown", "run.dies", message)
        yield from self.of_the_runs
        yield from _missed_within(self)


def _count(fresh: DieYield) -> dict[str, Any]:
    names = ("fraction", "low", "high", "passed", "dies", "settled", "frozen_fraction")
    return {name: getattr(fresh, name) for name in names}


def tolerance(
    study: Study,
    vary: str,
    target_yield: float | None = None,
    *,
    worse: Direction | None = None,
    threads: int | None = None,
    progress: Progress = silent,
) -> Tolerance:
    """Find the worst value of one field that gives the target yield at every corner.

    Parameters
    ----------
    study
        With a `[spec]`. Its η and steps are held.
    vary
        The field's dotted path, or "terms.NAME" for a factor on all of a term's sizes.
    target_yield
        The share of dies that must pass. By default 0.9, or `size.target_yield` if higher.
    worse
        Which limit to find, for a field that can be too large or too small. By default it is the
        one nearer to the present value.
    threads
        How many to use; one for each core by default.
    progress
        Is called with each stage's name and the share that is done, as a `ProgressBar` is.

    Returns
    -------
    Tolerance
        The `decision`, the limit to design to as `safe`, and the estimated edge as `value`.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> limit = vs.tolerance(study, "chip.readout.offset.noise", target_yield=0.8)
    >>> limit.worse, limit.safe > limit.present
    ('up', True)
    """
    target_yield = target_of(study, target_yield)
    plan, resources = signoff_plan(study, target_yield), Resources(threads, progress)
    if worse not in (None, *OPPOSITE):
        raise InputError(f"worse = {brief(worse)}: must be 'up' or 'down'")
    find = term_factor if str(vary).startswith(PREFIX) else parameter_of
    parameter = find(study, vary)
    _check_free(study, parameter)
    if parameter.path.startswith(OF_TRAINING):
        study.run.require_training(f"a limit on {parameter.path}")
    binomial.check_resolvable(target_yield, study.run.dies)
    early = announce(_still_true(plan.findings, parameter))
    plan = resolve(dataclasses.replace(plan, findings=early), resources)
    parameter = find(plan.study, vary)
    search = LimitSearch(plan, parameter, target_yield, resources.keeping_dies())
    result = _result(search, limit := search.find(worse), worse)
    at_the_limit = _still_true(corner_findings(plan.of(result.study)), parameter)
    result = dataclasses.replace(result, noted=announce(at_the_limit, known=plan.findings))
    return held_to_bounds(result, resources, *_at_safe_values(search, limit))


def _check_free(study: Study, parameter: Parameter) -> None:
    path = parameter.path
    for name, changes in study.sweep.places:
        for own in changes:
            if holds(own, path, study.chip.depth) or holds(path, own, study.chip.depth):
                raise InputError(
                    f"{path}: corner {brief(name)} sets {own} itself, so no one value holds at all "
                    f"corners. Find that corner's limit with --corner, or `at_corner` in Python"
                )
    other = next(parameter.outward(parameter.start, "up"), parameter.start / 2)
    ends = parameter.at(parameter.start), parameter.at(other)
    chips = ((each.visit(name).chip for each in ends) for name, _ in study.sweep.places)
    if study.sweep.places and all(is_overridden(path, each) for each in chips):
        raise InputError(f"{path}: every corner overrides it in every layer, so it has no effect")


def _result(search: LimitSearch, limit: Limit | None, worse: Direction | None) -> Tolerance:
    parameter, plan = search.parameter, search.plan
    nothing = Tolerance(
        study=plan.study,
        parameter=parameter,
        target_yield=search.target,
        status="no value",
        worse=worse or parameter.worse,
        trials=search.trials(),
        plan=plan,
        of_the_runs=(*_of_the_runs(search, limit), *_chosen_on_the_test_set(search, limit)),
    )
    if limit is None:
        return nothing
    return dataclasses.replace(
        nothing,
        study=parameter.at(_decisive(search, limit)),
        status="limited" if limit.edge.is_limit else "no limit found",
        worse=limit.edge.worse,
        value=parameter.number(limit.edge.setting),
        safe=None if limit.safe is None else parameter.number(limit.safe),
        other_limit=None if limit.other is None else parameter.number(limit.other),
        other_safe=None if limit.other_safe is None else parameter.number(limit.other_safe),
        fresh=limit.fresh,
        abandoned=limit.abandoned,
        longer_steps=search.lengthened.get(_decisive(search, limit)),
    )


def _of_the_runs(search: LimitSearch, limit: Limit | None) -> Iterator[Finding]:
    """A safe value is held to all that `yield` asks of it, at both ends of a window."""
    if limit is None or limit.safe is None:
        yield from on_the_runs(search.counts[_decisive(search, limit)])
        return
    for count in _at_safe_values(search, limit):
        yield from on_the_passing_dies(count, search.target)
        yield from on_the_runs(count)


def _at_safe_values(search: LimitSearch, limit: Limit | None) -> list[Count]:
    settings = (limit.safe, limit.other_safe) if limit else ()
    return [search.counts[each] for each in settings if each is not None]


def _chosen_on_the_test_set(search: LimitSearch, limit: Limit | None) -> Iterator[Finding]:
    """The margin of a setting may be measured there, but a better setting may not be sought."""
    parameter = search.parameter
    if limit is None or not (
        parameter.path.startswith(OF_TRAINING) and shares_a_test_set(search.plan.study)
    ):
        return
    if not search.boundary.passes(parameter.start, search.needed):
        yield doubt(
            "chosen-on-test-set",
            parameter.path,
            f"the study's own {parameter.path} misses the target, so the test set chose the values "
            "that meet it. Choose one with `tune` or task.validation_fraction, and ask again",
        )


def _decisive(search: LimitSearch, limit: Limit | None) -> float:
    """The setting that is handed out, or the one that came nearest."""
    if limit is None:
        return min(
            search.boundary.tried, key=partial(search.boundary.shortfall, needed=search.needed)
        )
    return limit.edge.setting if limit.safe is None else limit.safe


def _still_true(findings: Iterable[Finding], parameter: Parameter) -> Iterator[Finding]:
    """Less those about a setting that is idle only while the varied field is 0."""
    when_on = corner_findings(Plan.at_corners(parameter.at(parameter.start)))
    return (each for each in findings if each.code != "no-effect" or each in when_on)


def _missed_within(result: Tolerance) -> Iterator[Finding]:
    """Values that the limits allow, but at which the target was missed."""
    if result.value is None:
        return
    far = math.inf if result.worse == "down" else 0.0
    low, high = sorted([*map(abs, result.ends), far][:2])
    within = (each for each in result.trials if low <= abs(each.value) <= high)
    if missed := [abs(each.value) for each in within if each.high < result.target_yield]:
        values = ", ".join(map(result.parameter.show, missed))
        message = f"the target is missed at {values}, inside the limit. Sweep {result.path} to see"
        yield doubt("not-monotonic", result.path, message)
