"""Finds the changes, by dotted path, that turn one study's tables into another's."""

from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import Any

from vlsi_sim.devices.schema.component import ABSENT, as_table
from vlsi_sim.devices.schema.frozen_table import FrozenTable
from vlsi_sim.study.editing import UNSET
from vlsi_sim.study.sections.sweep_table import FILE_FIELDS, TABLES


def differences(
    one: Any, other: Any, names: Iterable[str] = TABLES, fixed: Collection[str] = ()
) -> dict[str, Any]:
    """What `with_changes` needs to turn these tables of one study into those of the other.

    Whatever lies at a `fixed` path is listed even where the two agree.
    """
    near = {path[:end] for path in fixed for end, each in enumerate(path) if each == "."}

    def changes(path: str, old: Any, new: Any, is_fixed: bool) -> Iterator[tuple[str, Any]]:
        is_fixed |= path in fixed
        if old is new and (old is UNSET or not (is_fixed or path in near)):
            return
        olds, news = _parts(path, old), _parts(path, new)
        if not news and not (olds and new is UNSET):
            if is_fixed or _hashable(old) != _hashable(new):
                yield path, _hashable(new)
            return
        if olds is None and old is not UNSET:
            yield path, UNSET
        olds, news = olds or {}, news or {}
        for name in olds | news:
            yield from changes(
                f"{path}.{name}", olds.get(name, UNSET), news.get(name, UNSET), is_fixed
            )

    olds, news = as_table(one) or {}, as_table(other) or {}
    each = (changes(name, olds.get(name, UNSET), news.get(name, UNSET), False) for name in names)
    return {path: value for found in each for path, value in found}


def _parts(path: str, value: Any) -> dict[str, Any] | None:
    """A table's fields. Data and weights change as a whole."""
    return None if path in FILE_FIELDS else as_table(value)


def _hashable(value: Any) -> Any:
    if isinstance(value, Mapping):
        return FrozenTable({name: _hashable(each) for name, each in value.items()})
    if isinstance(value, list):
        return tuple(map(_hashable, value))
    if (table := as_table(value)) == {}:
        return FrozenTable(table)
    return ABSENT if value is None else value
