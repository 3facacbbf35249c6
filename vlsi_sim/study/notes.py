"""Keeps what has been worked out about a table, for all the studies that share it.

A search or a sweep asks the same of one chip at each η and σ.
"""

import weakref
from collections.abc import Callable, Hashable
from typing import Any, TypeVar

from vlsi_sim.devices import Chip
from vlsi_sim.devices.effects import Active, active_effects
from vlsi_sim.devices.schema.component import Component

Answer = TypeVar("Answer")

_notes: dict[int, dict[Hashable, Any]] = {}
"""By identity, since comparing tables takes longer than most answers. No copy inherits them."""


def notes_on(table: Component) -> dict[Hashable, Any]:
    """What is kept of a table. It lasts as long as the table does, so nothing may refer to that."""
    if (notes := _notes.get(id(table))) is None:
        weakref.finalize(table, _notes.pop, id(table), None)
        notes = _notes.setdefault(id(table), {})
    return notes


def noted(table: Component, question: Hashable, answer: Callable[[], Answer]) -> Answer:
    notes = notes_on(table)
    if question not in notes:
        notes[question] = answer()
    return notes[question]  # type: ignore[no-any-return]


def effects_of(chip: Chip) -> tuple[Active, ...]:
    """The chip's effects that are on, whether or not a rule makes use of them."""
    return noted(chip, "effects", lambda: tuple(active_effects("chip", chip)))
