"""How bad may this part be?"""

import dataclasses
import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Any, Literal

from vlsi_sim.analysis.signoff import binomial
from vlsi_sim.analysis.signoff.boundary import OPPOSITE
from vlsi_sim.analysis.signoff.die_yield import checked_plan, yield_findings
from vlsi_sim.analysis.signoff.judging import corner_findings
from vlsi_sim.analysis.signoff.limit_search import Checked, Limit, LimitSearch, TriedValue
from vlsi_sim.analysis.signoff.yield_count import DieYield
from vlsi_sim.devices.schema.physics import Direction
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import Finding, announce
from vlsi_sim.runs.plan import CornerName, Plan
from vlsi_sim.runs.result import StudyResult
from vlsi_sim.search.parameter import Parameter, parameter_of
from vlsi_sim.search.planning import resolve
from vlsi_sim.study import Study
from vlsi_sim.support.progress import Progress, silent
from vlsi_sim.support.resources import Resources

Status = Literal["limited", "no limit found", "no value"]

DEFAULT_TARGET = 0.9


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Tolerance(StudyResult):
    """The worst value that a field may have.

    Values are in the field's own unit, and in SI units where it was written as text. `value` is the
    best estimate of the limit, so the true yield there is often a little under the target. At
    `safe` the whole interval reaches the target.
    """

    parameter: Parameter
    target_yield: float
    status: Status
    worse: Direction | None
    value: float | None = None
    safe: float | None = None
    other_limit: float | None = None
    """Where the target is lost in the opposite direction, for a field that has a window."""
    fresh: DieYield | None = None
    """The yield at `value`, on dies that the search never saw."""
    abandoned: Checked | None = None
    trials: tuple[TriedValue, ...]
    plan: Plan

    reporter = "signoff.tolerance"
    keys = (
        *("path", "value", "unit", "written", "worse", "status", "safe", "other_limit"),
        *("present", "target_yield", "confirmed", "confirmation", "retreated_from"),
        *("eta", "steps", "trials", "corner", "corners"),
    )

    @property
    def path(self) -> str:
        return self.parameter.path

    @property
    def unit(self) -> str:
        return self.parameter.shown_unit

    @property
    def written(self) -> Any:
        """`value` in the form that a study takes."""
        return None if self.value is None else self.parameter.written(abs(self.value))

    @property
    def present(self) -> float | None:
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
        """The trials whose count reached the target, though some dies' η is above its bound."""
        return [t for t in self.trials if t.unstable and t.fraction >= self.target_yield]

    @property
    def eta(self) -> float | None:
        return self.study.learner.eta

    @property
    def steps(self) -> int | None:
        return self.study.run.steps

    @property
    def meets_spec(self) -> bool:
        return self.confirmed


def _count(fresh: DieYield) -> dict[str, Any]:
    names = ("fraction", "low", "high", "passed", "dies", "settled", "frozen_fraction")
    return {name: getattr(fresh, name) for name in names}


def tolerance(
    study: Study,
    vary: str,
    target_yield: float = DEFAULT_TARGET,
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
        The field's dotted path.
    target_yield
        The share of dies that must pass.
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
        The limit as `value`, and whether fresh dies `confirmed` it.

    Examples
    --------
    >>> study = vs.load("examples/small.toml")
    >>> limit = vs.tolerance(study, "chip.readout.offset.noise", target_yield=0.8)
    >>> limit.worse, limit.value > limit.present
    ('up', True)
    """
    binomial.check_target(target_yield)
    plan, resources = checked_plan(study, target_yield), Resources(threads, progress)
    if worse not in (None, *OPPOSITE):
        raise InputError(f"worse = {brief(worse)}: must be 'up' or 'down'")
    parameter = parameter_of(study, vary)
    _check_free(study, parameter.path)
    if parameter.path.startswith(("learner.", "run.steps")):
        study.run.require_training(f"a limit on {parameter.path}")
    binomial.check_resolvable(target_yield, study.run.dies)
    early = announce(_still_true(yield_findings(plan, target_yield), parameter))
    plan = resolve(dataclasses.replace(plan, findings=early), resources)
    search = LimitSearch(plan, parameter_of(plan.study, vary), target_yield, resources)
    result = _result(search, search.find(worse), worse)
    findings = announce(_doubts(search, result), known=plan.findings)
    return dataclasses.replace(result, findings=findings)


def _check_free(study: Study, path: str) -> None:
    for name, changes in study.sweep.corners:
        for own in changes:
            if f"{path}.".startswith(f"{own}.") or own.startswith(f"{path}."):
                raise InputError(
                    f"{path}: corner {brief(name)} sets {own} itself, so no one value holds at all "
                    f"corners. Find that corner's limit with --corner, or `at_corner` in Python"
                )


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
    )
    if limit is None:
        return nothing
    return dataclasses.replace(
        nothing,
        study=limit.fresh.study,
        status="limited" if limit.edge.is_limit else "no limit found",
        worse=limit.edge.worse,
        value=parameter.number(limit.edge.setting),
        safe=None if limit.safe is None else parameter.number(limit.safe),
        other_limit=None if limit.other is None else parameter.number(limit.other),
        fresh=limit.fresh,
        abandoned=limit.abandoned,
    )


def _still_true(findings: Iterable[Finding], parameter: Parameter) -> Iterator[Finding]:
    """Less those about a setting that is idle only while the varied field is 0."""
    when_on = corner_findings(Plan.at_corners(parameter.at(parameter.start)))
    return (each for each in findings if each.code != "no-effect" or each in when_on)


def _doubts(search: LimitSearch, result: Tolerance) -> Iterator[Finding]:
    if unstable := result.unstable_trials:
        nearest = min(unstable, key=lambda each: abs(each.value - (result.value or 0)))
        shown = result.parameter.show(abs(nearest.value))
        yield Finding(
            "above-bound",
            "learner.eta",
            f"η is above its bound at {result.path} = {shown}, so "
            "the mean error grows there even if these dies' do not. Such dies count as failures",
        )
    if result.value is None or result.fresh is None:
        shortfall = partial(search.boundary.shortfall, needed=search.needed)
        best = min(search.boundary.tried, key=shortfall)
        yield from search.run_doubts[best]
        if math.isinf(shortfall(best)) and not unstable:
            yield Finding(
                "diverged",
                "learner.eta",
                "too many dies diverged at every value that was tried. Lower learner.eta",
            )
        return
    yield from _still_true(corner_findings(search.plan.of(result.study)), result.parameter)
    yield from result.fresh.doubts()
    if result.parameter.worse is not None:
        yield from _reversals(result, abs(result.value))


def _reversals(result: Tolerance, limit: float) -> Iterator[Finding]:
    sign, target = 1 if result.worse == "up" else -1, result.target_yield
    first = result.abandoned.setting if result.abandoned else limit
    beyond = [each for each in result.trials if sign * (abs(each.value) - first) > 0]
    within = [each for each in result.trials if sign * (abs(each.value) - limit) < 0]
    for what, odd in (
        ("missed at", [each for each in within if each.high < target]),
        ("met again at", [each for each in beyond if each.low >= target and not each.unstable]),
    ):
        if odd:
            values = ", ".join(result.parameter.show(abs(each.value)) for each in odd)
            yield Finding(
                "not-monotonic",
                result.path,
                f"the yield is not monotonic in {result.path}: the target is {what} {values}",
            )
