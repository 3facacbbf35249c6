"""Reads what the fields of a component declare, with those of the components inside it."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from typing import Any, get_args, get_origin

from pydantic.fields import FieldInfo

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import STAGES, Effect, Setting, Stage

UNDECLARED = Effect(STAGES, worse=None, why="does not declare what it does")


@dataclass(frozen=True)
class Declared:
    """One field, with what it left to its holders filled in."""

    name: str
    """Its dotted path from the component that was read."""
    physics: Setting | None
    """None for a table, which leaves the declaring to its own fields."""
    default: Any
    types: tuple[type, ...]
    """What it may hold, alone or in a list."""
    holder: "Declared | None" = None
    """The nearest effect that it lies inside."""
    is_declared: bool = True
    description: str = ""

    @cached_property
    def effect(self) -> Effect:
        """What it declares as an effect. Only a field that `is_effect` may be asked."""
        assert isinstance(self.physics, Effect), f"{self.name} is no effect"
        return self.physics

    @property
    def is_effect(self) -> bool:
        return isinstance(self.physics, Effect)

    @property
    def is_whole(self) -> bool:
        return int in self.types and float not in self.types and str not in self.types

    @cached_property
    def ideal(self) -> Any:
        return self.default if self.effect.ideal is ... else self.effect.ideal

    def acts(self, stage: Stage) -> bool:
        return stage in self.effect.acts


@cache
def declarations(kind: type[Component]) -> dict[str, Declared]:
    """Every field at any depth, by its dotted path. Lists of components are not entered."""
    return {each.name: each for each in _walk(kind, "", None)}


def _walk(kind: type[Component], prefix: str, holder: Declared | None) -> Iterator[Declared]:
    for name, info in kind.model_fields.items():
        field = _read(kind, prefix + name, info, holder)
        yield field
        if get_origin(info.annotation) is tuple:
            continue
        for inner in field.types:
            if issubclass(inner, Component):
                yield from _walk(inner, f"{field.name}.", field if field.is_effect else holder)


def _read(kind: type[Component], name: str, info: FieldInfo, holder: Declared | None) -> Declared:
    leaves = list(_leaves(info.rebuild_annotation()))
    types = tuple(each for each in leaves if isinstance(each, type) and each is not type(None))
    stated = [each for each in leaves if isinstance(each, Setting)]
    if not stated and types and all(map(_is_table, types)):
        return Declared(name, None, info.default, types, holder)
    physics = stated[-1] if stated else UNDECLARED
    if physics.stand_in:
        types += (physics.stand_in,)
    if isinstance(physics, Effect):
        acts = physics.acts or (holder.effect.acts if holder else kind.acts)
        acts = (acts,) if isinstance(acts, str) else acts
        physics = replace(physics, acts=acts, per=physics.per or kind.elements)
    return Declared(
        name, physics, info.default, types, holder, bool(stated), info.description or ""
    )


def _is_table(kind: type) -> bool:
    return issubclass(kind, Component) and kind.is_table and bool(kind.model_fields)


def _leaves(annotation: Any) -> Iterator[Any]:
    """The types in a union or a list, and whatever is annotated on them."""
    parts = get_args(annotation)
    if not parts:
        yield annotation
    for part in parts:
        yield from _leaves(part)
