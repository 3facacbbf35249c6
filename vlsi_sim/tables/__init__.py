"""Reads the tables that users bring: spreadsheets, simulator output and bench logs."""

from vlsi_sim.tables.cells import is_missing
from vlsi_sim.tables.numbers import Numbers
from vlsi_sim.tables.options import TableOptions
from vlsi_sim.tables.quantity import parse_quantity
from vlsi_sim.tables.reader import parse_table, read_table
from vlsi_sim.tables.table import Column, Table

__all__ = [
    "Column",
    "Numbers",
    "Table",
    "TableOptions",
    "is_missing",
    "parse_quantity",
    "parse_table",
    "read_table",
]
