"""Users' subclasses whose additions nothing would read."""

from collections.abc import Iterator
from typing import Any

from vlsi_sim.devices import ArrayModel, Chip
from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.extensible import Extensible
from vlsi_sim.devices.schema.subclasses import added_fields, is_users, overridden_methods
from vlsi_sim.errors import listed
from vlsi_sim.findings import Finding
from vlsi_sim.study import Study


def idle_subclasses(study: Study) -> Iterator[Finding]:
    for kind in dict.fromkeys(_users_classes(study)):
        fields = added_fields(kind)
        if overridden_methods(kind):
            continue
        if issubclass(kind, Extensible):
            advice = f"Override {listed(kind.hooks, 'or')}"
        else:
            advice = "For a device of your own, subclass ArrayModel"
        if fields:
            yield Finding(
                "no-effect",
                kind.__name__,
                f"{kind.__name__} adds {listed(fields)} but overrides no method, so what it adds "
                f"has no effect. {advice}",
            )
        elif issubclass(kind, ArrayModel):
            yield Finding(
                "no-effect",
                kind.__name__,
                f"{kind.__name__} overrides no method, so it has no effect. {advice}",
            )


def _users_classes(holder: Any) -> Iterator[type[Component]]:
    if is_users(type(holder)):
        yield type(holder)
    given = holder.model_fields_set
    for name, value in vars(holder).items():
        if name not in given:
            continue
        for each in value if name == "layers" and isinstance(holder, Chip) else (value,):
            if isinstance(each, Component):
                yield from _users_classes(each)
