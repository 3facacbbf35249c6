"""One column of a table, as it was written."""

from dataclasses import dataclass, field
from typing import Literal

from vlsi_sim.errors import InputError
from vlsi_sim.tables.cells import mostly_numbers
from vlsi_sim.tables.headings import Heading
from vlsi_sim.tables.numbers import CellError, Numbers, read_numbers
from vlsi_sim.tables.options import DecimalMark, TableOptions
from vlsi_sim.tables.rows import sample

Role = Literal["data", "index", "scale", "repeat"]
"""An index numbers the rows. ngspice's wrdata writes a scale, and then repeats it."""


@dataclass(frozen=True)
class Column:
    """Cells stay text until their numbers are asked for, so an unused column is never at fault."""

    source: str
    number: int
    """Its place in the file, from 1."""
    heading: Heading | None
    cells: tuple[str, ...] = field(repr=False)
    lines: tuple[int, ...] = field(repr=False)
    """The file's own line number for each cell."""
    options: TableOptions = field(repr=False)
    usual_decimal: DecimalMark | None = field(repr=False)
    role: Role = "data"

    @property
    def name(self) -> str:
        """Without the unit, and "" if the file gives none."""
        return self.heading.name if self.heading else ""

    @property
    def label(self) -> str:
        """How messages refer to the column."""
        return f"column {self.number} ('{self.name}')" if self.name else f"column {self.number}"

    @property
    def is_numeric(self) -> bool:
        # A column of (1.5) or 1.5- is to be refused for its numbers, not passed over as text.
        filled = sample([cell for cell in self.cells if cell], 100)
        return mostly_numbers([cell.strip("()<>~").rstrip("-") or cell for cell in filled])

    def where(self, index: int) -> str:
        """The place of one cell, to start a message with."""
        return f"{self.source}: line {self.lines[index]}, {self.label}"

    def numbers(self, *, si: bool = True) -> Numbers:
        """The values in SI units or, if not `si`, in the unit that the heading states."""
        unit = self.heading.unit if self.heading else ""
        try:
            return read_numbers(self.cells, unit, si, self.options, self.usual_decimal)
        except CellError as error:
            raise InputError(f"{self.where(error.index)}: {error}") from None
        except InputError as error:
            raise InputError(f"{self.source}: {self.label}: {error}") from None
