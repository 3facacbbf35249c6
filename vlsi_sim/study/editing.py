"""Changing a study's tables by dotted path, and turning them into a document."""

import os
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np

from vlsi_sim.devices.layer_tables import LAST, by_name
from vlsi_sim.devices.schema.bare import Bare
from vlsi_sim.devices.schema.component import ABSENT, as_table, as_variation_table
from vlsi_sim.errors import InputError, brief

UNSET = "unset"
"""As a change, takes a field out, as if it had not been written."""


def with_changes(tables: Any, changes: Mapping[str, Any]) -> Any:
    """The tables with new values at dotted paths, not yet checked."""
    for path, value in changes.items():
        if not isinstance(path, str) or not all(names := path.split(".")):
            raise InputError(f"{brief(path)} is not a dotted path, such as 'learner.sigma'")
        if isinstance(value, str) and value == UNSET:
            tables = _without(tables, names)
        else:
            tables = _with_value(tables, names, value, dotted_keys=names[0] in ("sweep", "size"))
    return tables


def _without(parent: Any, path: list[str]) -> Any:
    """A table less one field, and less any table on its path that held nothing else."""
    name, *rest = path
    if (table := as_table(parent)) is None or name not in table:
        return parent
    if rest and (less := _without(table[name], rest)) is table[name]:
        return parent
    if rest and less:
        return table | {name: less}
    return {key: value for key, value in table.items() if key != name}


def _with_value(parent: Any, path: list[str], value: Any, dotted_keys: bool) -> Any:
    """A table with a new value. Only the tables on its path are taken apart and checked again."""
    if not path:
        return value
    name, *rest = path
    table = as_table(parent)
    if isinstance(parent, list | tuple) and name == LAST:
        table = by_name(parent)
    elif isinstance(parent, list | tuple) and name.isdecimal():
        items = list(parent)
        items += [{}] * (int(name) == len(items))
        if int(name) < len(items):
            items[int(name)] = _with_value(items[int(name)], rest, value, dotted_keys)
            return items
        table = by_name(parent)
    elif table is None:
        table = as_variation_table(parent, [name]) or {}
    elif dotted_keys:
        for length in range(2, len(path) + 1):
            if ".".join(path[:length]) in table:
                name, rest = ".".join(path[:length]), path[length:]
    return table | {name: _with_value(table.get(name), rest, value, dotted_keys)}


def dotted(
    table: Mapping[Any, Any],
    is_value: Callable[[str, Any], bool] = lambda *_: False,
    prefix: str = "",
) -> Iterator[tuple[str, Any]]:
    """Each value of nested tables with its dotted path. A table that `is_value` stays whole."""
    for name, value in table.items():
        if isinstance(value, Mapping) and value and not is_value(f"{prefix}{name}", value):
            yield from dotted(value, is_value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value


def document(value: Any, spell: Callable[[Path], str] = str) -> Any:
    """A study or any part of one, as it was written, in what TOML and JSON can hold.

    `spell` gives the text for the path of a file.
    """
    if (table := as_table(value)) is not None:
        return {name: document(item, spell) for name, item in table.items()}
    if isinstance(value, list | tuple):
        return [document(item, spell) for item in value]
    if isinstance(value, Path):
        return spell(value)
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    return ABSENT if value is None else value


def with_bare_means(value: Any) -> Any:
    """A document in which a number that stood alone does so again, and is not called a mean."""
    if not isinstance(value, dict):
        return value
    if value.keys() == {"mean"} and isinstance(value["mean"], Bare):
        return value["mean"]
    return {name: with_bare_means(item) for name, item in value.items()}


def relative_to(folder: Path) -> Callable[[Path], str]:
    """A `spell` for `document`, which names a path as a file in this folder would."""
    return lambda path: Path(os.path.relpath(path, folder)).as_posix()


def as_toml(tables: dict[str, Any]) -> str:
    import tomli_w

    # tomli_w would move ranges, which are tables, behind lists, and so reorder the axes.
    axes = dict(tables.get("sweep", {}))
    corners = {name: axes.pop(name) for name in ("corners", "from_here") if name in axes}
    text = tomli_w.dumps({name: table for name, table in tables.items() if name != "sweep"})
    if axes:
        lines = (f"{inline_toml(path)} = {inline_toml(axis)}\n" for path, axis in axes.items())
        text += "\n[sweep]\n" + "".join(lines)
    if corners:
        text += "\n" + tomli_w.dumps({"sweep": corners})
    return text


def inline_toml(value: Any) -> str:
    """A value of a `document`, on one line."""
    import tomli_w

    if isinstance(value, dict):
        pairs = (f"{inline_toml(name)} = {inline_toml(item)}" for name, item in value.items())
        return f"{{ {', '.join(pairs)} }}"
    if isinstance(value, list):
        return f"[{', '.join(map(inline_toml, value))}]"
    return tomli_w.dumps({"v": value}).removeprefix("v = ").rstrip("\n")
