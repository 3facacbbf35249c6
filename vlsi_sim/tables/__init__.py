"""Reads the tables that users bring: spreadsheets, simulator output and bench logs."""

from vlsi_sim.tables.cells import is_missing
from vlsi_sim.tables.column import Column
from vlsi_sim.tables.numbers import Numbers
from vlsi_sim.tables.options import DecimalMark, Delimiter, Format, Layout, TableOptions
from vlsi_sim.tables.quantity import Suffixes, parse_quantity
from vlsi_sim.tables.reader import parse_table, read_table
from vlsi_sim.tables.table import Table

__all__ = [
    "Column",
    "DecimalMark",
    "Delimiter",
    "Format",
    "Layout",
    "Numbers",
    "Suffixes",
    "Table",
    "TableOptions",
    "is_missing",
    "parse_quantity",
    "parse_table",
    "read_table",
]
