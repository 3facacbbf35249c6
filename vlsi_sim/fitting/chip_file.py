"""A fit as a chip file, which a study can paste in or name as its `chip.base`."""

import textwrap
from collections.abc import Container, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from vlsi_sim.devices import Chip
from vlsi_sim.devices.schema.refusal import explain
from vlsi_sim.devices.units.quantities import rounded, spelled
from vlsi_sim.errors import InputError, printable
from vlsi_sim.findings import Finding, announce
from vlsi_sim.runs.result import Result
from vlsi_sim.study.editing import document, inline_toml, with_changes
from vlsi_sim.support.outputs import inputs_so_far, write_output

DIGITS = 6
_WIDTH = 92


@dataclass(frozen=True, kw_only=True, eq=False, repr=False)
class Fit(Result):
    """A fit's settings for a chip, as `Study.replace` takes them and as TOML."""

    fitted: dict[str, Any]
    """The settings by dotted path, which are none if the measurements make no component."""
    assumed: tuple[str, ...] = ()
    """The paths of the settings that the measurements do not show."""
    remarks: tuple[str, ...]
    """The comments at the top of the TOML."""
    warnings: tuple[str, ...]
    _files_read: frozenset[Path] = field(default_factory=inputs_so_far)
    """Known where the function that fits is `remembering_inputs`."""

    @property
    def changes(self) -> dict[str, Any]:
        """Values by dotted path, as `Study.replace` takes them."""
        if not self.fitted:  # A study would else run without the component.
            raise InputError(" ".join(self.remarks))
        return self.fitted

    @property
    def toml(self) -> str:
        """The text of a chip file that holds them."""
        return chip_toml(self.fitted, self.remarks, self.assumed) if self.fitted else ""

    def save(self, path: str | Path, *, force: bool = False) -> None:
        """Write the TOML as a chip file."""
        if not self.fitted:
            raise InputError(f"{path}: there is nothing to write. {' '.join(self.remarks)}")
        check_ending(Path(path))
        write_output(path, self.toml, force, self._files_read)

    def _announce(self) -> None:
        announce(Finding("fit", "", warning) for warning in self.warnings)

    def _input_files(self) -> frozenset[Path]:
        return self._files_read

    def _provenance(self) -> tuple[str, ...]:
        keys = ("toml", "warnings", "version")
        return ("changes", *keys) if self.fitted else keys


def check_ending(path: Path) -> None:
    if path.suffix.lower() != ".toml":
        raise InputError(f"{path}: a chip file's name must end in .toml")


def written(value: float, unit: str = "", digits: int = DIGITS) -> float | str:
    """A value as a study file has it: "2.5mV", or a plain number."""
    if not unit:
        return rounded(value, digits)
    return spelled(value, unit, digits).replace(" ", "").replace("µ", "u")


def checked(fitted: Mapping[str, Any], extra: Mapping[str, Any] | None) -> dict[str, Any]:
    """The fitted settings and the user's own on top, once they are known to make a chip."""
    changes = {**fitted, **(extra or {})}
    for path in changes:
        if not str(path).startswith("chip."):
            raise InputError(f"{path}: a fit writes a chip file, so paths must start with 'chip.'")
    chip_of(changes)
    return changes


def chip_of(changes: Mapping[str, Any]) -> Chip:
    tables = with_changes({"chip": {"inputs": 1, "outputs": 1}}, changes)
    try:
        return Chip.model_validate(tables["chip"])
    except ValidationError as error:
        raise InputError(explain(error, "chip")) from None


def chip_toml(
    changes: Mapping[str, Any], remarks: Iterable[str], assumed: Container[str] = ()
) -> str:
    lines = (line for remark in remarks for line in textwrap.wrap(printable(remark), _WIDTH - 2))
    tables = _tables(document(with_changes({}, changes)), "", assumed)
    return "".join(f"# {line}\n" for line in lines) + "\n".join(tables)


def _tables(table: Mapping[str, Any], path: str, assumed: Container[str]) -> Iterator[str]:
    # Laid out here, since tomli_w would give each point of a curve a line.
    own = {name: value for name, value in table.items() if not isinstance(value, Mapping)}
    if own or (path and not table):  # An empty table, such as chip.backward, switches a part on.
        marks = {name: "  # assumed" if f"{path}.{name}" in assumed else "" for name in own}
        lines = (f"{name} = {_value(value)}{marks[name]}\n" for name, value in own.items())
        yield f"[{path}]\n" + "".join(lines)
    for name, value in table.items():
        if name not in own:
            yield from _tables(value, f"{path}.{name}".lstrip("."), assumed)


def _value(value: Any) -> str:
    text = inline_toml(value)
    if len(text) < _WIDTH - 20 or not isinstance(value, list) or '"' in text:
        return text
    lines = textwrap.wrap(text[1:-1], _WIDTH - 4, break_on_hyphens=False)
    return "[\n" + "".join(f"    {line}\n" for line in lines) + "]"
