"""The study as a result records it, with corners that still lead to what was run.

A record spells out every field of every layer in normalised numbers. A corner as it was written
may then reach nothing: the layers override it, or the volts that it rescales are gone.
"""

from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from vlsi_sim.devices.layer_tables import by_name
from vlsi_sim.devices.recorded import as_designed
from vlsi_sim.devices.schema.array_files import names_a_file
from vlsi_sim.errors import InputError
from vlsi_sim.study.differences import differences
from vlsi_sim.study.editing import document, relative_to
from vlsi_sim.study.overrides import in_any_layer, is_inherited
from vlsi_sim.study.study import Study

Dump = Callable[[BaseModel], dict[str, Any]]


def record_of(study: Study, dump: Dump) -> dict[str, Any]:
    """Its `dump`. Corners that would mean something else there are spelled out too."""
    record = dump(study)
    try:
        corners = {name: study._changed_by(name) for name, changes in study.sweep.named if changes}
    except InputError:  # It was not run there, and the record is refused there in the same words.
        return record
    if not corners or _leads_to(corners, study, record):
        return record
    spelled = {name: _changes(study, each, dump) for name, each in corners.items()}
    sweep = document(study.sweep.changed_at(spelled), relative_to(Path.cwd()))
    paths = [f"{path}." for changes in spelled.values() for path in changes]
    for axis in study.sweep.axes:
        if any(path.startswith(f"{axis.path}.") for path in paths):  # It would undo a corner.
            del sweep[axis.path]
    if study.run.conditions and study.spec.rms is not None:
        record["spec"]["rms"] = min(each.spec.rms or 0.0 for each in study.others.values())
    return record | {"sweep": sweep}


def _leads_to(corners: dict[str, Study], study: Study, record: dict[str, Any]) -> bool:
    """Whether the record, with the corners as they were written, gives these studies."""
    with suppress(InputError):
        tables = {name: record[name] for name in ("chip", "learner", "spec")}
        again = study.replace(tables | {"run.program": record["run"]["program"]})
        return all(again._changed_by(name) == each for name, each in corners.items())
    return False


def _changes(study: Study, other: Study, dump: Dump) -> dict[str, Any]:
    names = [name for name in study.corner_tables if getattr(study, name) != getattr(other, name)]
    old, new = ({name: dump(getattr(each, name)) for name in names} for each in (study, other))
    are_layers_alike = len(study.chip.layers) == len(other.chip.layers)
    for each in (old, new) if "chip" in names else ():
        each["chip"] = chip = as_designed(each["chip"])
        if are_layers_alike:
            chip["layers"] = by_name(chip["layers"])
    changes = differences(old, new, names)
    if are_layers_alike and other.chip.layers:
        # Said of a layer too, a change to the chip's field is not refused for reaching none.
        first = {e.replace("chip.", "chip.layers.0.", 1) for e in filter(is_inherited, changes)}
        changes = differences(old, new, names, first)
    files = _files_of(study, other)
    return {path: files.get((_field(path), each), each) for path, each in changes.items()}


def _files_of(study: Study, other: Study) -> dict[tuple[str, Any], Any]:
    """The file that a corner names for each field and array, which then needs no copy."""
    written = dict(study.sweep.named)[other.sweep.places[0].name]
    files = {path: each for path, each in written.items() if names_a_file(each)}
    return {
        (_field(path), array): file
        for path, array in differences(study, other, ["chip"] if files else []).items()
        for own, file in files.items()
        if isinstance(array, tuple) and f"{path}.".startswith(f"{own}.")
    }


def _field(path: str) -> str:
    """The same for a chip and its layers, and for a mean that stands alone or in a table."""
    return in_any_layer(path).removesuffix(".mean")
