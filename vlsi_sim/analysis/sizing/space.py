"""The designs that `[size]` spans: its fields with their bounds, and the study at each design."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import lru_cache
from numbers import Real
from typing import Any

from vlsi_sim.analysis.sizing.problem import Design, DesignAxis
from vlsi_sim.devices.effects import value_at
from vlsi_sim.devices.layer_tables import holds
from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.runs.plan import Plan
from vlsi_sim.search.parameter import Parameter, any_parameter
from vlsi_sim.study import Study
from vlsi_sim.study.costs import gate_area, run_costs
from vlsi_sim.study.overrides import is_overridden
from vlsi_sim.study.physical import as_written

Objective = Callable[[Study], float]

_NEEDS = {
    "gate_area": "a mismatch that is given by transistors",
    "area": "chip.cost.cell_area, a capacitor, or transistors and chip.cost.layout_factor",
    "energy": "chip.cost.read_energy and write_energy",
    "time": "chip.cost.step_time, or read_time and write_time",
    "bits": "a number of bits among the fields of size.vary",
}


@dataclass(frozen=True)
class Varied:
    """One field. Its settings are in the form that its lower bound was written in."""

    key: str
    """Its path as `size.vary` has it."""
    parameter: Parameter
    axis: DesignAxis
    start: float
    least: float
    """The kit's least size at any corner, or 0."""

    @property
    def only_helps(self) -> bool:
        """Whether it harms nothing. A longer read lets neurons settle, but also weights leak."""
        return bool(self.axis.better) and self.parameter.worse == self.parameter.physics.worse


def varied_fields(study: Study) -> list[Varied]:
    """The fields of `size.vary`. Refuses, before any work, whatever that cannot mean."""
    if not study.size.vary:
        example = '"chip.neuron.offset.mismatch.width" = [0.5, 50]'
        raise InputError(f"size.vary: names no field. Under [size.vary], write as in {example}")
    fields: list[Varied] = []
    for key, bounds in study.size.vary.items():
        try:
            fields.append(_varied(study, key, *bounds))
            _check_alone(study, fields)
            _check_reach(study, fields[-1])
        except InputError as error:
            raise InputError(f"size.vary.{key} = {brief(list(bounds))}: {error}") from None
    return fields


def _varied(study: Study, key: str, low: Any, high: Any) -> Varied:
    own = any_parameter(study, key)
    path = own.path
    if own.is_whole and any(isinstance(each, str) or each % 1 for each in (low, high)):
        raise InputError("must be whole numbers")
    if own.is_whole:
        low, high = int(low), int(high)
    lowest, highest = study.replace({path: low}), study.replace({path: high})
    parameter = replace(any_parameter(lowest, path), is_whole=own.is_whole)
    first = parameter.present or 0.0
    # Through the values that the study works with, since the three may be in different forms.
    last = first * _value(highest, path) / _value(lowest, path)
    if last <= first:
        raise InputError("must be [low, high], with the lower bound first")
    least = max(
        any_parameter(each, path).least for each in Plan.at_corners(lowest).studies.values()
    )
    if least >= last:
        raise InputError(f"leaves no room above the kit's least size, {parameter.show(least)}")
    better = {"down": 1, "up": -1, None: 0}[replace(own, study=study).worse]
    axis = DesignAxis(max(first, least), parameter.snap(last, 12), own.is_whole, better)
    present = first * _value(study, path) / _value(lowest, path) if own.present else math.nan
    start = axis.snap(present) if present > 0 else axis.at(0.5)
    return Varied(key, parameter, axis, start, least)


def _value(study: Study, path: str) -> float:
    """The size of a setting, as the study holds it, whatever was written. NaN for an array."""
    holder: Any = study
    for name in path.split("."):
        is_entry = name.isdecimal() and isinstance(holder, tuple) and int(name) < len(holder)
        holder = holder[int(name)] if is_entry else getattr(holder, name, None)
    if not isinstance(holder, Real):
        table, _, name = path.rpartition(".")
        holder = value_at(as_written(study, table).value, name)
    return abs(float(holder)) if isinstance(holder, Real) else math.nan


def _check_alone(study: Study, fields: list[Varied]) -> None:
    *earlier, path = (each.parameter.path for each in fields)
    if any(holds(other, path, study.chip.depth) for other in earlier):
        raise InputError(f"{path} is varied twice")
    for name, changes in study.sweep.places:
        for other in changes:
            if holds(other, path, study.chip.depth):
                raise InputError(f"corner {brief(name)} sets {other}, which would undo it")


def _check_reach(study: Study, varied: Varied) -> None:
    ends = (placed(study, [varied], (end,)) for end in (varied.axis.low, varied.axis.high))
    if not reaches_a_die(varied.parameter.path, *ends):
        raise InputError("every layer overrides it, at every corner, so no die would have it")


def reaches_a_die(path: str, one: Study, other: Study) -> bool:
    """Whether two studies that differ at this path still do at some corner, in some layer."""
    pairs = zip(*(Plan.at_corners(each).studies.values() for each in (one, other)), strict=True)
    return any(a != b and not is_overridden(path, (a.chip, b.chip)) for a, b in pairs)


def objective_of(name: str | Objective, study: Study, fields: list[Varied]) -> Objective:
    """The cost to minimise. With corners, a named cost is the highest that any has."""
    if callable(name):
        _checked(name)(study)  # So that a faulty one fails before any work.
        return _checked(name)
    if not isinstance(name, str) or name not in _NEEDS:
        raise InputError(f"minimise = {brief(name)}: no such cost. {suggest(name, _NEEDS)}")
    bits = [each.parameter.path for each in fields if each.parameter.counts_bits]

    def costs(name: str, design: Study) -> Iterator[float | None]:
        for each in Plan.at_corners(design).studies.values():
            if name == "bits":
                yield sum(_value(each, path) for path in bits) if bits else None
            else:
                yield gate_area(each) if name == "gate_area" else run_costs(each)[name]

    with_steps = study.replace({"run.steps": study.run.steps or 1})
    known = [each for each in _NEEDS if None not in costs(each, with_steps)]
    if name not in known:
        others = f". This study can minimise {' or '.join(map(repr, known))}" * bool(known)
        raise InputError(f"size.minimise = {brief(name)}: needs {_NEEDS[name]}{others}")
    return lambda design: max(each or 0.0 for each in costs(name, design))


def _checked(function: Objective) -> Objective:
    def objective(design: Study) -> float:
        cost: Any = function(design)
        if not isinstance(cost, Real) or not math.isfinite(cost):
            raise InputError(f"minimise: must return a finite number, but gave {brief(cost)}")
        return float(cost)

    return objective


def placed(study: Study, fields: list[Varied], design: Design) -> Study:
    pairs = zip(fields, design, strict=True)
    return study.replace({each.parameter.path: each.parameter.written(x) for each, x in pairs})


class Space:
    """The plans at the designs of one search. None where their values do not fit together."""

    def __init__(self, plan: Plan, fields: list[Varied]) -> None:
        self.fields = fields

        @lru_cache(maxsize=512)
        def at(design: Design) -> Plan | None:
            try:
                return plan.of(placed(plan.study, fields, design))
            except InputError:
                return None

        self.at = at
