"""A table that has been read, its columns, and the ways to pick one."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, Self

import numpy as np
from numpy.typing import NDArray

from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.tables.cells import NumberCells, mostly_numbers, taken
from vlsi_sim.tables.headings import Heading, matching_key
from vlsi_sim.tables.numbers import CellError, Numbers, read_numbers
from vlsi_sim.tables.options import DecimalMark, Format, TableOptions
from vlsi_sim.tables.rows import sample

Role = Literal["data", "index", "scale", "repeat", "run", "setting", "step"]
"""What a column holds. An index only counts, and a scale is the time or what was swept.

A repeat is a scale that wrdata wrote again. A run numbers the runs where each has several rows,
and a setting is what was stepped between them. A step numbers the runs of a file that does not
say what was stepped.
"""
_MOST_LISTED = 20


@dataclass(frozen=True)
class Column:
    """One column. Its cells stay text until asked for, so an unused column is never at fault."""

    source: str
    number: int
    """Its place in the file, from 1."""
    heading: Heading | None
    cells: Sequence[str] = field(repr=False)
    lines: Sequence[int] = field(repr=False)
    """The file's own line number for each cell."""
    options: TableOptions = field(repr=False)
    usual_decimal: DecimalMark | None = field(repr=False)
    role: Role = "data"
    place: str = field(default="line", repr=False)
    """What `lines` counts, in a file that has none: "point" or "row"."""

    @property
    def name(self) -> str:
        """The name without the unit, and "" if the file gives none."""
        return self.heading.name if self.heading else ""

    @property
    def label(self) -> str:
        """How messages refer to the column."""
        return f"column {self.number} ('{self.name}')" if self.name else f"column {self.number}"

    @property
    def is_numeric(self) -> bool:
        if isinstance(self.cells, NumberCells):
            return True
        # A column of (1.5) or 1.5- is to be refused for its numbers, not passed over as text.
        filled = sample([cell for cell in self.cells if cell], 100)
        return mostly_numbers([cell.strip("()<>~").rstrip("-") or cell for cell in filled])

    def where(self, index: int) -> str:
        """The place of one cell, to start a message with."""
        return f"{self.source}: {self.place} {self.lines[index]}, {self.label}"

    def rows(self, chosen: NDArray[np.intp]) -> Self:
        """The same column with only these rows, from 0."""
        lines = tuple(np.asarray(self.lines)[chosen].tolist())
        return replace(self, cells=taken(self.cells, chosen), lines=lines)

    def numbers(self, *, si: bool = True) -> Numbers:
        """The values in SI units or, if not `si`, in the unit that the heading states."""
        unit = self.heading.unit if self.heading else ""
        try:
            return read_numbers(self.cells, unit, si, self.options, self.usual_decimal)
        except CellError as error:
            raise InputError(f"{self.where(error.index)}: {error}") from None
        except InputError as error:
            raise InputError(f"{self.source}: {self.label}: {error}") from None


@dataclass(frozen=True)
class Table:
    source: str
    columns: tuple[Column, ...]
    skipped: tuple[int, ...] = ()
    """The lines left out as titles, metadata, comments, repeated headers or summaries."""
    format: Format = "table"

    @property
    def measured(self) -> list[Column]:
        """The columns of numbers, less any that only count rows or hold a sweep's scale."""
        return [column for column in self.columns if column.role == "data" and column.is_numeric]

    def column(self, key: str | int | None = None) -> Column:
        """A column by name in any letter case, by number from 1, or else the only measured one."""
        if key is None:
            return self._only_column()
        found = self._named(key) if isinstance(key, str) else []
        if not found and str(key).isdecimal():
            found = [column for column in self.columns if column.number == int(key)]
        if len(found) > 1:
            raise InputError(
                f"{self.source}: {brief(key)} names {listed(found)}. Give one by its number"
            )
        if not found:
            raise InputError(f"{self.source}: has no column {brief(key)}. {self._choices(key)}")
        return found[0]

    def with_role(self, role: Role) -> Column | None:
        """The first column that has this role."""
        return next((column for column in self.columns if column.role == role), None)

    def rows(self, chosen: NDArray[np.intp]) -> Self:
        """The same table with only these rows, from 0."""
        self.check_lengths(self.columns)
        return replace(self, columns=tuple(column.rows(chosen) for column in self.columns))

    def check_lengths(self, columns: Sequence[Column]) -> None:
        """Refuse columns that differ in length, as those from `name = value` lines may."""
        if len({len(column.cells) for column in columns}) > 1:
            raise InputError(f"{self.source}: {listed(columns)} differ in length")

    def refuse_steps(self) -> None:
        """Refuse a step table, whose rows are quantiles, and neither samples nor patterns."""
        if self.format == "crosssim":
            raise InputError(
                f"{self.source}: is a CrossSim step table, which only fit pulses takes"
            )

    def _named(self, key: str) -> list[Column]:
        headed = [(column, column.heading) for column in self.columns if column.heading]
        exact = [column for column, heading in headed if key in (heading.text, heading.name)]
        return exact or [
            column
            for column, heading in headed
            if matching_key(key) in (matching_key(heading.text), matching_key(heading.name))
        ]

    def _only_column(self) -> Column:
        measured = self.measured
        if not measured:
            raise InputError(f"{self.source}: has no column of numbers")
        if len(measured) > 1:
            raise InputError(
                f"{self.source}: has {len(measured)} columns of numbers. "
                f"Choose a column by name or number: {listed(measured)}"
            )
        return measured[0]

    def _choices(self, key: str | int) -> str:
        names = [column.name for column in self.columns if column.name]
        if isinstance(key, str) and 0 < len(names) <= _MOST_LISTED:
            return suggest(key, names)
        return f"It has {listed(self.columns)}"


def listed(columns: Iterable[Column]) -> str:
    labels = [column.label for column in columns]
    if len(labels) > _MOST_LISTED:
        labels = [*labels[:3], "…", labels[-1]]
    return ", ".join(labels)
