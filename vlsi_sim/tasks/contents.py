"""What a data file holds, in a form that a study can carry to another machine."""

import base64
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pydantic import Field

from vlsi_sim.devices.schema.component import Component
from vlsi_sim.devices.schema.physics import Plain
from vlsi_sim.errors import InputError
from vlsi_sim.tables import Table, TableOptions, parse_table
from vlsi_sim.tables.formats import binary_format, matlab
from vlsi_sim.tables.messages import about
from vlsi_sim.tables.reader import decoded, parse_content, read_content
from vlsi_sim.tasks.arrays import Arrays

_BASE64 = "data:;base64,"
"""A binary file is carried as a data URL."""


class TableText(Component):
    """A table's file as text. Which of its columns are inputs depends on the chip."""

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

    def _departures_under(self, path: str) -> Iterator[tuple[str, Any]]:
        yield path, self

    def __repr_args__(self) -> Iterator[tuple[str, Any]]:
        yield "source", self.source


def file_content(path: Path) -> Arrays | TableText:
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
