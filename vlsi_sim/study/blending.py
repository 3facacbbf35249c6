"""The studies that lie between two corners."""

from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

from vlsi_sim.devices import ArrayModel, Chip, Surface, Term
from vlsi_sim.devices.layer import common_layer
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.frozen_table import FrozenTable
from vlsi_sim.devices.schema.values import values
from vlsi_sim.devices.units.quantities import has_unit, sizes_and_unit, spelled
from vlsi_sim.study.physical import normalised
from vlsi_sim.study.resolution import Block, unresolved_block
from vlsi_sim.study.study import Study

Blend = Callable[[float], Any]
"""Gives a setting at any share of the way from one corner to the other."""

_LABELS = ("base", "source", "library")
"""These only say where numbers came from."""


class DiffersError(Exception):
    """Two settings have nothing between them. Its argument is their dotted path."""


def between(one: Study, other: Study) -> Callable[[float], Study]:
    """The study at any share of the way from one corner to the other.

    Numbers move as they are written, so a temperature rises evenly and its leakage doubles.
    """
    try:
        return _between(one, other)
    except DiffersError:  # One may have volts or transistors where the other has a plain number.
        return _between(normalised(one), normalised(other))


def _between(one: Study, other: Study) -> Callable[[float], Study]:
    blends = _blends({name: vars(one)[name] for name in ("chip", "learner", "task")}, other, "")

    is_plain = not any(each.chip._originals or each.learner._originals for each in (one, other))

    def study(share: float) -> Study:
        # Numbers between valid ones are valid, and plain ones need no resolving either.
        tables = {name: each(share) for name, each in blends.items()}
        return _with(one, tables) if is_plain else one._with_tables(tables, are_known_to_fit=True)

    return study


def _blends(fields: Mapping[str, Any], other: Component, prefix: str) -> dict[str, Blend]:
    """The way to the other's value, for each of these fields in which it differs."""
    found = {
        name: _blend(own, vars(other)[name], prefix + name)
        for name, own in fields.items()
        if name not in _LABELS
    }
    return {name: blend for name, blend in found.items() if blend}


def _blend(one: Any, other: Any, path: str) -> Blend | None:
    """The way from one setting to the other, and None if they are the same."""
    if one is other or one == other:
        return None
    if isinstance(one, Component) and type(one) is type(other) and not isinstance(one, ArrayModel):
        return _component(one, other, path)
    if path.endswith(".terms"):
        return _terms(one, other, path)
    if path == "chip.layers":
        pairs = enumerate(zip(one, other, strict=True))
        blends = [(own, _blend(own, theirs, f"{path}.{k}")) for k, (own, theirs) in pairs]
        return lambda share: tuple(blend(share) if blend else own for own, blend in blends)
    try:
        return _numbers(one, other)
    except (ValueError, TypeError):
        raise DiffersError(path) from None


def _component(one: Component, other: Component, path: str) -> Blend:
    one, other = unresolved_block(one), unresolved_block(other)
    if isinstance(one, Chip) and isinstance(other, Chip) and (one.layers or other.layers):
        one, other = _with_layers(one), _with_layers(other)
    if isinstance(one, Surface) and isinstance(other, Surface):
        one, other = _on_common_components(one, other, path)
    blends = _blends(vars(one), other, f"{path}.")
    return lambda share: _with(one, {name: each(share) for name, each in blends.items()})


def _with(component: Block, fields: dict[str, Any]) -> Block:
    """A copy with these fields changed. `model_copy` takes several times as long."""
    originals = {k: v for k, v in component._originals.items() if k not in fields}
    copy = component._holding(fields, originals or None)
    copy.model_fields_set.update(fields)
    return copy


def _with_layers(chip: Chip) -> Chip:
    if chip.layers:
        return chip
    return chip.model_copy(update={"layers": (common_layer(chip),) * chip.depth})


def _on_common_components(one: Surface, other: Surface, path: str) -> tuple[Surface, Surface]:
    """Two surfaces on the components of both, so that each sample moves in a line."""
    if (one.degree, one.sample_count) != (other.degree, other.sample_count):
        raise DiffersError(path)
    if one.components == other.components:
        return one, other
    first, second = (np.reshape(each.samples, (one.sample_count, -1)) for each in (one, other))
    scores = np.hstack([first, 0 * second]), np.hstack([0 * first, second])
    components = one.components + other.components
    one, other = (
        each.model_copy(update={"components": components, "samples": values(own)})
        for each, own in zip((one, other), scores, strict=True)
    )
    return one, other


def _terms(one: Mapping[str, Term], other: Mapping[str, Term], path: str) -> Blend:
    """The way between two tables of terms. One that a corner lacks has a size of 0 there."""
    blends = {}
    for name, term in {**one, **other}.items():
        own, theirs = (each.get(name) or Term(size=0, shared=term.shared) for each in (one, other))
        blends[name] = own, _blend(own, theirs, f"{path}.{name}")
    return lambda share: FrozenTable(
        {name: blend(share) if blend else own for name, (own, blend) in blends.items()}
    )


def _numbers(one: Any, other: Any) -> Blend:
    if isinstance(one, float) and isinstance(other, float):
        return lambda share: one + share * (other - one)
    (start, unit), (end, other_unit) = _sizes(one), _sizes(other)
    if unit != other_unit and start.any() and end.any():
        raise ValueError("only 0 is the same in any unit")
    way, unit = end - start, unit if start.any() else other_unit
    return lambda share: _written((start + share * way).tolist(), unit)


def scaled(written: Any, factor: float) -> Any:
    """A number or an array times a factor, in the unit that it was written in."""
    return _numbers(0.0, written)(factor)


def _sizes(written: Any) -> tuple[Any, str]:
    sizes, unit = sizes_and_unit(written) if has_unit(written) else (written, "")
    if np.asarray(sizes).dtype != float:
        raise TypeError("nothing lies between two counts or two choices")
    return np.asarray(sizes), unit


def _written(sizes: Any, unit: str) -> Any:
    if isinstance(sizes, float):
        return spelled(sizes, unit, 15) if unit else sizes
    return tuple(_written(each, unit) for each in sizes)
