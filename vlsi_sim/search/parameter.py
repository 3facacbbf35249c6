"""One field of a study as a positive number that a search can turn up and down."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import accumulate, chain
from typing import Any

import numpy as np

from vlsi_sim.devices import Transistors, Variation
from vlsi_sim.devices.components.variation import PARTS
from vlsi_sim.devices.effects import gain_of_mean, ideal_mean, is_variation
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.declarations import Declared, declarations
from vlsi_sim.devices.schema.physics import Direction, Effect, Setting
from vlsi_sim.devices.units.quantities import has_unit, rounded, sizes_and_unit, spelled
from vlsi_sim.errors import InputError, brief
from vlsi_sim.study import Study
from vlsi_sim.study.overrides import is_overridden, overridden
from vlsi_sim.study.physical import (
    Written,
    as_written,
    least_size,
    own_unit,
    physical_form,
    with_unit,
)
from vlsi_sim.study.sections.fields import field_at

DIGITS = 4
STEP_FACTOR = 4.0
MOST_STEPS = 12
MOST_DOUBLINGS = 5
"""Of a size or a number of steps, each of which doubles the work."""

_NOT_THE_DESIGN = ("spec", "sweep", "size", "run.dies", "run.seed", "task.split_seed")


@dataclass(frozen=True)
class Parameter:
    """One field, whose setting is its magnitude. An array is scaled, by its largest entry."""

    study: Study
    path: str
    present: float | None
    """The study's own setting, and None where the field is absent."""
    unit: str
    """Empty for a plain number."""
    pattern: Any
    """The field at a setting of 1: a sign, or an array."""
    is_whole: bool

    @property
    def name(self) -> str:
        return self.path.rpartition(".")[2]

    @property
    def declared(self) -> Declared | None:
        return _declared(self.study, self.path)

    @property
    def physics(self) -> Setting:
        return (self.declared and self.declared.physics) or Setting()

    @property
    def counts_bits(self) -> bool:
        return isinstance(self.physics, Effect) and self.physics.counts_bits

    @property
    def is_signal(self) -> bool:
        """Whether it is an offset or a noise, which can dither a signal or cancel another."""
        if ".terms." in self.path:  # One block's share of a draw may cancel another's.
            return True
        whole = self.declared and self.declared.holder  # As the offset, for its noise.
        effects = (self.physics, whole and whole.physics)
        return any(isinstance(each, Effect) and (each.adds or each.scale) for each in effects)

    @property
    def shown_unit(self) -> str:
        """The unit of `number`. Empty for a count, a ratio or a normalised signal."""
        return self.unit or self.physics.unit

    @property
    def worse(self) -> Direction | None:
        """The way in which it does harm. None if both ways may, as with σ, a range or a gain."""
        eased = {each.field.effect.eased_by for each in self.study.effects()}
        if self.path in eased:
            return "down"
        return None if gain_of_mean(self.declared) else self.physics.worse

    @property
    def start(self) -> float:
        first = self.present or self.physics.first_try or (1 if self.is_whole else 1e-3)
        return max(first, self.least)

    @property
    def least(self) -> float:
        """The process kit's least setting, under which no search goes. 0 where there is none."""
        return rounded(least_size(self.study, self.path) * (1e-6 if self.unit else 1))

    @property
    def ideal(self) -> float | None:
        """The setting at which the part is as good as it can be, if there is one."""
        best = 32 if self.counts_bits else 0.0 if self.worse == "up" else None
        return best if best is not None and self.allows(best) else None

    def number(self, setting: float) -> float:
        """A setting with the field's sign."""
        return self.snap(setting if np.ndim(self.pattern) else setting * self.pattern, 15)

    def written(self, setting: float) -> Any:
        """What to put in a study."""
        if not np.ndim(self.pattern):
            return self._spelled(self.number(setting))
        return np.vectorize(self._spelled, [object])(setting * self.pattern).tolist()

    def at(self, setting: float) -> Study:
        return self.study.replace({self.path: self.written(setting)})

    def allows(self, setting: float) -> bool:
        try:
            self.at(setting)
        except InputError:
            return False
        return setting >= self.least

    def snap(self, setting: float, digits: int = DIGITS) -> float:
        return round(setting) if self.is_whole else rounded(setting, digits)

    def outward(self, setting: float, direction: Direction) -> Iterator[float]:
        """Settings ever further one way. The last may be the end of what the field allows."""
        is_count = self.is_whole and self.ideal is None  # Bits and a delay add no work.
        for _ in range(MOST_DOUBLINGS if is_count and direction == "up" else MOST_STEPS):
            wanted = self._step(setting, 1 if direction == "up" else -1)
            allowed = wanted if self.allows(wanted) else self._last_allowed(setting, wanted)
            if allowed != setting:
                yield allowed
            if allowed != wanted or allowed == setting:
                return
            setting = allowed

    def show(self, setting: float) -> str:
        """A setting as text, with its unit or with its voltage beside it."""
        number = self.number(setting)
        if self.shown_unit:
            return with_unit(number, self.shown_unit)
        physical = physical_form(self.study, self.path, number) if number else None
        text = f"{number:,}" if self.is_whole else f"{number:.{DIGITS}g}"
        return f"{text} ({physical})" if physical else text

    def _spelled(self, number: float) -> float | str:
        return spelled(number, self.unit, 15) if self.unit else number

    def _step(self, setting: float, sign: int) -> float:
        if self.counts_bits:
            return setting + sign * max(setting // 4, 1)
        return self.snap(setting * (2.0 if self.is_whole else STEP_FACTOR) ** sign)

    def _last_allowed(self, good: float, bad: float) -> float:
        if bad < self.least <= good and self.allows(self.least):
            return self.least
        for _ in range(20):
            middle = self.snap((good + bad) / 2)
            good, bad = (middle, bad) if self.allows(middle) else (good, middle)
        return good


def parameter_of(study: Study, path: str) -> Parameter:
    """Refuses a field that is not a number, or that could not change the yield."""
    parameter = any_parameter(study, path)
    _check_effect(parameter)
    return parameter


def any_parameter(study: Study, path: str) -> Parameter:
    """The field at a path as a number, whether or not it has an effect."""
    if not isinstance(path, str) or f"{path}.".startswith(tuple(f"{p}." for p in _NOT_THE_DESIGN)):
        raise InputError(f"vary = {brief(path)}: must be a field of the design, by its dotted path")
    path = _with_part(study, path)
    written = _written(study, path)
    value, unit, declared = written.value, written.unit, _declared(study, path)
    if isinstance(value, tuple) and value and not isinstance(value[0], Component | int):
        sizes, unit = sizes_and_unit(value) if has_unit(value) else (value, "")
        present = float(np.abs(sizes).max())
        pattern = np.divide(sizes, present) if present else 1.0
        parameter = Parameter(study, path, present, unit, pattern, False)
    elif written.number is not None:
        is_whole = isinstance(value, int) and not own_unit(path)
        parameter = Parameter(
            study, path, abs(written.number), unit, -1 if written.number < 0 else 1, is_whole
        )
    elif value is None:
        parameter = Parameter(study, path, None, "", 1, bool(declared and declared.is_whole))
    else:
        raise InputError(f"{path}: is not a number, so it has no worst value. {_instead(value)}")
    return parameter


def _declared(study: Study, path: str) -> Declared | None:
    """A field of a user's own class is known only to the component that holds it."""
    if (declared := field_at(path)) or "." not in path:
        return declared
    table, _, name = path.rpartition(".")
    holder = as_written(study, table).value
    return declarations(type(holder)).get(name) if isinstance(holder, Component) else None


def _written(study: Study, path: str) -> Written:
    try:
        return as_written(study, path)
    except InputError:
        tables = accumulate(path.split(".")[:-1], "{}.{}".format)
        if not (part := next((e for e in tables if as_written(study, e).value is None), None)):
            raise
    try:
        study.replace({path: 1 if (declared := field_at(path)) and declared.is_whole else 1e-3})
    except InputError as error:
        problem = f"the study has no {part}, so add that first. With this field alone:\n{error}"
        raise InputError(f"{path}: {problem}") from None
    return Written(None, None, "")


def _general(path: str) -> str:
    """The path of the chip's own field, for one of a layer."""
    names = path.split(".")
    return ".".join(["chip", *names[3:]]) if names[:2] == ["chip", "layers"] else path


def _with_part(study: Study, path: str) -> str:
    """A whole variation stands for the one part of it that is on, and a term for its size."""
    if path.rpartition(".")[0].endswith(".terms"):
        return f"{path}.size"
    declared = field_at(path)
    if declared is None or not is_variation(declared):
        return path
    value = _written(study, path).value
    ideal = {"mean": ideal_mean(declared)}
    parts = value.unresolved().parts if isinstance(value, Variation) else {"mean": value}
    on = [part for part, given in parts.items() if given not in (None, ideal.get(part, 0.0))]
    if not on and declared.effect.per_step:
        on = ["mean"]
    if len(on) != 1:
        choices = ", ".join(f"{path}.{part}" for part in dict.fromkeys([*PARTS, *on]))
        raise InputError(f"{path}: has several parts, so name the one to vary. Valid: {choices}")
    return f"{path}.{on[0]}"


def _instead(value: Any) -> str:
    if isinstance(value, Transistors):
        return "Add .width or .length to the path"
    if isinstance(value, Component):
        return f"Add one of its fields to the path: {', '.join(type(value).model_fields)}"
    if isinstance(value, tuple) and value:
        return "Add the number of one entry to the path, from 0"
    return "Use `sweep` to compare choices"


def _check_effect(parameter: Parameter) -> None:
    study, general = parameter.study, _general(parameter.path)
    first = parameter.at(parameter.start)
    for prefix, cause in study.unused_settings().items():
        if f"{general}.".startswith(f"{prefix}."):
            raise InputError(
                f"{parameter.path}: has no effect under {cause}, so it has no worst value"
            )
    others = (
        parameter.at(next(parameter.outward(parameter.start, way), parameter.start))
        for way in ("up", "down")
    )
    if is_overridden(parameter.path, (each.chip for each in chain([first], others))):
        raise InputError(overridden(parameter.path))
