"""Reads the file that a task names, into a form that a study can carry to another machine."""

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from numpy.lib.npyio import NpzFile
from numpy.typing import NDArray
from pydantic import Field

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Plain
from vlsi_sim.errors import InputError, brief
from vlsi_sim.support.memory import require_memory
from vlsi_sim.support.reading import current_content, npz_archive, npz_member, unpacked_size
from vlsi_sim.tables import Table, TableOptions, parse_table
from vlsi_sim.tables.formats import binary_format, matlab
from vlsi_sim.tables.messages import about
from vlsi_sim.tables.reader import decoded, parse_content, read_content
from vlsi_sim.tasks.arrays import Arrays

_BASE64 = "data:;base64,"
"""A binary file is carried as a data URL."""
DATA_FIELDS = ("data", "labels", "test_data", "test_labels")
"""The fields of a task that may name a file."""
_WRITE = "Write it with numpy.savez(file, x=x, y=y)"


class TableText(Component):
    """A table's file as text. Which of its columns are inputs depends on the chip."""

    shown_whole = True

    text: Plain[str] = Field(description="The content of the file")
    source: Plain[str] = Field("task.data", description="What messages call the data")

    @property
    def digest(self) -> str:
        return hashlib.sha256(self.text.encode()).hexdigest()

    def table(self, options: TableOptions) -> Table:
        if not self.text.startswith(_BASE64):
            return parse_table(self.text, options, self.source)
        try:
            content = base64.b64decode(self.text.removeprefix(_BASE64))
        except ValueError:
            raise InputError(f"{self.source}: its content is damaged") from None
        return parse_content(content, options, self.source)

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield "source", self.source


def _read_table(path: Path) -> Arrays | TableText:
    """What a file holds: a table, or two arrays if it is a MATLAB file of x and y."""
    content = read_content(path)
    if (format := binary_format(content)) is None:
        return TableText(text=decoded(content), source=str(path))
    if format == "matlab":
        with about(f"{path}: MATLAB file"):
            found = {name.lower(): own for name, own in matlab.variables(content).items()}
            if found.keys() == {"x", "y"}:
                x, y = (own.T if len(own) == 1 else own for own in (found["x"], found["y"]))
                return Arrays.of_file(x, y, path)
    return TableText(text=_BASE64 + base64.b64encode(content).decode(), source=str(path))


def is_npz(path: Path) -> bool:
    return path.suffix.lower() == ".npz"


def read_data(path: Path) -> Arrays | TableText:
    """What the file holds now."""
    return current_content(path, _read)


def _read(path: Path) -> Arrays | TableText:
    return _read_npz(path) if is_npz(path) else _read_table(path)


def _read_npz(path: Path) -> Arrays:
    with npz_archive(path, _WRITE, "Use fewer patterns") as archive:
        x, y = _member(archive, "x", path), _member(archive, "y", path)
        # In float64, both as it was read and as it is split and scaled.
        size = unpacked_size(archive) + 16 * (x.size + y.size)
        require_memory(size, f"{path}: its data", "Use fewer patterns")
        tests = tuple(name for name in archive.files if "test" in name.lower())
    with about(str(path)):
        arrays = Arrays.of_file(x, y, path)
    arrays._unread_tests = tests
    return arrays


def _member(archive: NpzFile[Any], name: str, path: Path) -> NDArray[Any]:
    found = [member for member in archive.files if member.lower() == name]
    if len(found) != 1:
        raise InputError(
            f"{path}: needs one array named '{name}', but holds {brief(archive.files)}. {_WRITE}"
        )
    advice = "Save it again after astype(float), or astype(str) for the names of classes"
    return npz_member(archive, found[0], path, advice)
