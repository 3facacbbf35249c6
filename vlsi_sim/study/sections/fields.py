"""What each field of a study declares, by its dotted path."""

import re
from functools import lru_cache

from vlsi_sim.devices.chip import Chip
from vlsi_sim.devices.components.variation import Variation
from vlsi_sim.devices.effects import is_on
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.declarations import Declared, declarations
from vlsi_sim.learners.learner import Learner
from vlsi_sim.study.sections.run import Run
from vlsi_sim.study.sections.spec import Spec
from vlsi_sim.tasks import Task

_TABLES: dict[str, type[Component]] = {
    "chip": Chip,
    "learner": Learner,
    "task": Task,
    "run": Run,
    "spec": Spec,
}
STUDY_FIELDS = {
    f"{table}.{name}": field
    for table, kind in _TABLES.items()
    for name, field in declarations(kind).items()
}
_LAYER_OR_ENTRY = re.compile(
    r"(?<=^chip)\.layers\.(?:\d+|last)(?=\.)|\.\d+(?=\.|$)|(?<=\.terms)\.[^.]+(?=\.)"
)


@lru_cache(maxsize=1024)
def field_at(path: str) -> Declared | None:
    """What the field at a dotted path declares.

    A layer's field is the chip's, an entry of a list is its list, and all terms have the same
    fields. None if there is none.
    """
    return STUDY_FIELDS.get(_LAYER_OR_ENTRY.sub("", path))


def is_idle(path: str, variation: Variation) -> bool:
    """Whether a variation is spelled out, but changes nothing."""
    field = field_at(path)
    return field is not None and not is_on(field, variation)
