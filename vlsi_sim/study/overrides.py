"""Finds changes to a chip's own field that reach no layer, since each has a value of its own."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import suppress
from functools import cache, partial
from typing import Any

from vlsi_sim.devices import Chip, Layer
from vlsi_sim.errors import InputError, brief
from vlsi_sim.findings import Bearing, CornerName, Finding


def is_inherited(path: str) -> bool:
    """Whether this is a field of the chip that a layer may override."""
    table, _, rest = path.partition(".")
    return table == "chip" and rest.partition(".")[0] in Layer.model_fields


def in_any_layer(path: str) -> str:
    """The path of the chip's field or table that a layer's lies over."""
    return re.sub(r"^chip\.layers(\.\w+)?", "chip", path)


def is_overridden(path: str, chips: Iterable[Chip]) -> bool:
    """Whether chips that differ at this path have the same layers all the same."""
    if not is_inherited(path):
        return False
    block, others, differ = path.split(".")[1], iter(chips), False
    first = next(others)
    if not first.layers:
        return False
    for chip in others:
        if chip.layers != first.layers:
            return False
        differ |= getattr(chip, block) != getattr(first, block)
    return differ


def overridden_among(
    changes: Mapping[str, Any], chip: Chip, changed: Callable[[Mapping[str, Any]], Chip]
) -> Iterator[str]:
    """Those of a corner's changes that reach no layer, and that it does not repeat for one."""
    own = [f"{in_any_layer(each)}." for each in changes if each.startswith("chip.layers")]
    whole = cache(partial(changed, changes))
    for path in filter(is_inherited, changes if chip.layers or own else ()):
        if not any(each.startswith(f"{path}.") or f"{path}.".startswith(each) for each in own):
            others = {key: value for key, value in changes.items() if key != path}
            with suppress(InputError):  # The corner's other changes may need this one.
                if is_overridden(path, (whole(), changed(others))):
                    yield path


def reaches_no_layer(path: str, is_judged: bool, corner: CornerName = None) -> Finding:
    """Of a corner's or an axis's change. A verdict would be on a chip that has not met it."""
    where = f" (in corner {brief(corner)})" if corner else ""
    bearing: Bearing = "obstacle" if is_judged else "note"
    return Finding("no-effect", path, overridden(path) + where, corner, bearing)


def overridden(path: str) -> str:
    own = path.replace("chip.", "chip.layers.0.", 1)
    return f"{path}: every layer overrides it, so it has no effect. Vary a layer's, as {own}"
