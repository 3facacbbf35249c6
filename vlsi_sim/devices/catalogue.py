"""The chip designs that ship with the library, and chip files that users keep."""

from importlib import resources
from pathlib import Path
from typing import Any

from vlsi_sim.errors import InputError
from vlsi_sim.support.reading import read_document


def catalogue_files() -> dict[str, Path]:
    """Each design's file, by the name that `chip.base` knows it by."""
    files = (Path(str(entry)) for entry in resources.files("vlsi_sim_devices").iterdir())
    return {path.stem: path for path in sorted(files) if path.suffix == ".toml"}


def read_chip_table(path: Path) -> dict[str, Any]:
    """The `[chip]` table of a catalogue entry, a chip file or a whole study."""
    table = read_document(path).get("chip")
    if not isinstance(table, dict):
        raise InputError(f"{path}: has no [chip] table")
    return table
