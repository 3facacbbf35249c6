"""What a file's rows of data look like, as a yardstick for the rows around them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

from vlsi_sim.errors import InputError
from vlsi_sim.tables.cells import is_marked_number, is_number, is_text, is_word, mostly_numbers
from vlsi_sim.tables.rows import Row, sample


@dataclass(frozen=True)
class Shape:
    width: int
    numeric: tuple[int, ...]
    """The positions of the columns that hold numbers."""

    @classmethod
    def of(cls, rows: Sequence[Row]) -> Self:
        """Judged by the lower half of the rows with numbers, clear of any metadata."""
        numbered = [row for row in sample(rows, 60) if any(map(is_number, row.cells))]
        numbered = numbered or [row for row in rows if any(map(is_number, row.cells))][:60]
        if not numbered:
            raise InputError("holds no rows of numbers")
        lower = numbered[len(numbered) // 2 :]
        usual = Counter(len(row.cells) for row in lower).most_common(1)[0][0]
        typical = [row for row in lower if len(row.cells) >= usual]
        numeric = [i for i in range(usual) if mostly_numbers([row.cell(i) for row in typical])]
        # Ragged columns have ended by the lower half.
        extent = max(row.extent for row in (*rows[:60], *numbered) if len(row.cells) == usual)
        ended = [i for i in range(extent) if not any(row.cell(i) for row in typical)]
        numeric += [i for i in ended if any(is_number(row.cell(i)) for row in rows[:60])]
        return cls(extent, tuple(sorted(numeric)) or (0,))

    def _numeric_cells(self, row: Row) -> list[str]:
        return [row.cell(index) for index in self.numeric]

    def has_numbers(self, row: Row) -> bool:
        return any(is_number(row.cell(index)) for index in self.numeric)

    def has_text(self, row: Row) -> bool:
        """Whether there is text where numbers belong."""
        return any(map(is_text, self._numeric_cells(row)))

    def marked_numbers(self, row: Row) -> list[str]:
        """Cells such as (1.5), if they are all that keeps the row from being data."""
        texts = [cell for cell in self._numeric_cells(row) if is_text(cell)]
        is_metadata = row.cells[0].endswith((":", "="))
        return texts if all(map(is_marked_number, texts)) and not is_metadata else []

    def is_data(self, row: Row) -> bool:
        """Beyond doubt: neither a header, nor metadata such as "Temperature, 25"."""
        label = row.cells[0]
        is_short = row.filled < min(self.width, 4)
        is_metadata = is_word(label) and (is_short or label.endswith((":", "=")))
        return self.has_numbers(row) and not self.has_text(row) and not is_metadata

    def is_names(self, row: Row) -> bool:
        """Words where numbers belong, across the table and not in one corner like a title."""
        if self.has_numbers(row) or len(row.cells) < self.width:
            return False
        words = [cell for cell in self._numeric_cells(row) if is_word(cell)]
        spans = row.filled > 1 or self.width == 1 or (self.width == 2 and not row.cells[0])
        return bool(words) and spans
