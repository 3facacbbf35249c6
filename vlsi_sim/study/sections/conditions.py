"""The fields that take dies from one corner to another: `run.conditions` and `spec.trained_at`."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Annotated, Any, Protocol

from pydantic import BeforeValidator, PlainSerializer, PlainValidator

from vlsi_sim.devices import Chip
from vlsi_sim.devices.components.cost import NEEDS_STEP_TIME
from vlsi_sim.devices.effects import EFFECTS, is_per_layer, value_at
from vlsi_sim.devices.placement import placements
from vlsi_sim.devices.schema.frozen_table import FrozenTable
from vlsi_sim.devices.schema.values import is_list, pair, whole
from vlsi_sim.devices.units.quantities import quantity
from vlsi_sim.errors import FieldError, brief, suggest
from vlsi_sim.learners import Learner
from vlsi_sim.tasks import Task

CONDITIONS, TRAINED_AT = "run.conditions", "spec.trained_at"
EACH = "each"
MOST_ENTRIES = 1000
LAST_STEP = 10**15
_SHAPE = ("inputs", "hidden", "outputs", "bias")
_BITS = tuple(name for name, field in EFFECTS.items() if field.effect.counts_bits)
_OF_THE_WORLD = frozenset(
    {"input_std", "input_covariance", "label_noise", "test_patterns", "output_weights"}
    | {"teacher_std", "teacher_weights", "teacher_drift"}
)
"""The settings of a task that may change while a die stays wired to the same patterns."""

Condition = tuple[int | str, str]
"""A step or a time, and the corner at which the dies are then."""


class Tables(Protocol):
    """A study at one corner."""

    @property
    def chip(self) -> Chip: ...

    @property
    def task(self) -> Task: ...


def _entry(given: Any) -> Condition:
    form = "a list of [step or time, corner], as in [[0, 'room'], ['2s', 'hot']], or [] for none"
    when, corner = pair(given, form)
    if not isinstance(corner, str):
        raise ValueError(f"must be {form}")
    if isinstance(when, str):
        size, unit = quantity(when)
        if unit == "s" and size >= 0:
            return when, corner
    elif isinstance(when, float) and not when.is_integer():
        raise ValueError(f"{when:g} is no whole step. Write a time with its unit, as in '2s'")
    elif 0 <= whole(when) <= LAST_STEP:
        return whole(when), corner
    raise ValueError(f"{brief(when)} must be a step from 0, or a time such as '2s'")


def _entries(given: Any) -> tuple[Condition, ...]:
    if is_list(given) and len(given) > MOST_ENTRIES:
        raise ValueError(f"has {len(given):,} entries, and the limit is {MOST_ENTRIES:,}")
    return tuple(map(_entry, given if is_list(given) else [given]))


def _trained_at(given: Any) -> str | FrozenTable:
    if isinstance(given, str):
        return given
    if isinstance(given, Mapping) and all(isinstance(each, str) for each in given.values()):
        return FrozenTable(given)
    raise ValueError(f"must be a corner, '{EACH}', or a table such as {{ ss_hot = 'ss_room' }}")


Conditions = Annotated[tuple[Condition, ...], BeforeValidator(_entries)]
TrainedAt = Annotated[
    str | Mapping[str, str],
    PlainValidator(_trained_at),
    PlainSerializer(lambda given: given if isinstance(given, str) else dict(given), Any),
]


def check_names(
    conditions: Sequence[Condition],
    trained_at: str | Mapping[str, str] | None,
    corners: Mapping[str, Mapping[str, Any]],
) -> None:
    """Refuse a corner that does not exist, or that changes what it may not."""
    if conditions and trained_at not in (None, EACH):
        problem = f"cannot be given with {CONDITIONS}, through which the dies keep learning"
        raise FieldError(TRAINED_AT, trained_at, problem)
    named = [(CONDITIONS, corner) for _, corner in conditions]
    if isinstance(trained_at, Mapping):
        named += [(TRAINED_AT, name) for both in trained_at.items() for name in both]
    elif trained_at not in (None, EACH):
        named.append((TRAINED_AT, str(trained_at)))
    # A study at one corner keeps `trained_at` as it was.
    is_one_of_several = len(corners) == 1 and not any(corners.values()) and not conditions
    for path, name in named:
        if name not in corners and not is_one_of_several:
            hint = suggest(name, corners) if corners else "The study has no [sweep.corners]"
            raise FieldError(path, name, f"no such corner. {hint}")
    visited = {corner for _, corner in conditions}
    for name, changes in corners.items():
        whole_study = ("run.", "spec.") if name in visited else (CONDITIONS, TRAINED_AT)
        for path in (each for each in changes if each.startswith(whole_study)):
            problem = "holds for all the corners that the dies move between, so none can set it"
            raise FieldError(f"sweep.corners.{name}.{path}", changes[path], problem)


def steps_of(conditions: Sequence[Condition], step_times: Sequence[float | None]) -> list[int]:
    """The step of each entry, given how long a step takes at each entry's corner."""
    steps, step, seconds = [], 0.0, 0.0
    for (when, _), ends in zip(conditions, pairwise([step_times[0], *step_times]), strict=True):
        pace = sum(each or 0.0 for each in ends) / 2
        if isinstance(when, str) and not all(step_times):
            raise FieldError(CONDITIONS, when, NEEDS_STEP_TIME)
        span = (quantity(when).value - seconds) / pace if isinstance(when, str) else when - step
        step, seconds = step + span, seconds + span * pace
        steps.append(round(min(step, LAST_STEP)))
    for (_, before), (entry, after) in pairwise(zip(conditions, steps, strict=True)):
        if after <= before:
            problem = f"is at step {after:,}, but must come after the entry at step {before:,}"
            raise FieldError(CONDITIONS, list(entry), problem)
    return steps


def training_corner(trained_at: str | Mapping[str, str], corner: str) -> str:
    """Where the frozen weights of a corner are trained. One that a table leaves out has its own."""
    if isinstance(trained_at, str):
        return corner if trained_at == EACH else trained_at
    return trained_at.get(corner, corner)


def libraries(chip: Chip) -> list[str]:
    """The transistor models that each layer's cells were characterised with, where known."""
    surfaces = (chip.layer(index).synapse.surface for index in range(chip.depth))
    return [each.library if each else "" for each in surfaces]


def other_design(one: Tables, other: Tables, minds_bits: bool = True) -> str | None:
    """The path of a setting that gives two corners other arrays, patterns, bits or draws."""
    if one.chip.shapes != other.chip.shapes:
        names = (name for name in _SHAPE if getattr(one.chip, name) != getattr(other.chip, name))
        return f"chip.{next(names, 'layers')}"
    for name, own in vars(one.task).items() if one.task is not other.task else ():
        theirs = vars(other.task)[name]
        is_plant = name == "plant" and type(own) is type(theirs)
        if own != theirs and not (is_plant or name in _OF_THE_WORLD):
            return f"task.{name}"
    teachers = {(each.task.teacher_std, each.task.teacher_weights) for each in (one, other)}
    if len(teachers) > 1 and (one.task.teacher_drift or other.task.teacher_drift):
        return "the teacher that drifts"
    for name in _BITS if minds_bits else ():
        for layer in range(one.chip.depth if is_per_layer(name) else 1):
            holders = (e.chip.layer(layer) if is_per_layer(name) else e.chip for e in (one, other))
            if len({value_at(each, name) for each in holders}) > 1:
                return f"chip.{name}"
    return _shared_in_two_ways(one.chip, other.chip) if minds_bits else None


def _shared_in_two_ways(*chips: Chip) -> str | None:
    first: dict[str, str | None] = {}
    for placed in (each for chip in chips for each in placements(chip, "neuron")):
        for name, term in placed.variation.terms.items():
            if first.setdefault(name, term.shared) != term.shared:
                return f"{placed.path}.terms.{name}.shared"
    return None


def why_no_move(one: str, other: str, path: str) -> str:
    """Why no die can move between two corners."""
    return f"corners {brief(one)} and {brief(other)} differ in {path}, so no die is both"


def other_rule(one: Learner, other: Learner) -> str | None:
    """The path of what is no plain number, and in which two learners differ."""
    if type(one) is not type(other):
        return "learner.rule"
    pairs = ((name, own, vars(other)[name]) for name, own in vars(one).items() if name != "eta")
    return next((f"learner.{k}" for k, a, b in pairs if a != b and type(a) is not float), None)
