"""How large a table may be."""

from vlsi_sim.errors import InputError

MAX_BYTES = 500_000_000
"""Of a file, and of what a compressed one unpacks to."""
MAX_LINES = 500_000
MAX_LINE_LENGTH = 250_000
MAX_COLUMNS = 10_000
MAX_CELLS = 5_000_000
"""Of text that is read cell by cell."""
MAX_VALUES = 100_000_000
"""Of a plain table of numbers, or of a binary file."""


def check_unpacked(size: int) -> None:
    if size > MAX_BYTES:
        raise InputError(f"unpacks to more than the limit of {MAX_BYTES // 10**6:,} MB")


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise InputError(f"has more than the limit of {MAX_CELLS:,} cells")


def check_values(count: int) -> None:
    if count > MAX_VALUES:
        raise InputError(f"has more than the limit of {MAX_VALUES:,} values")


def check_columns(count: int) -> None:
    if count > MAX_COLUMNS:
        raise InputError(f"has more than the limit of {MAX_COLUMNS:,} columns")
