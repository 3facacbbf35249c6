"""One reader for each simulator, instrument or container, known by its own signature."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Generic, TypeVar

from vlsi_sim.tables.formats import (
    arrays,
    b1500,
    cadence,
    crosssim,
    hspice,
    keithley,
    ltspice,
    matlab,
    ngspice,
    raw,
    viva,
    workbook,
    xyce,
)
from vlsi_sim.tables.formats.blocks import Block
from vlsi_sim.tables.options import Format, TableOptions
from vlsi_sim.tables.rows import TextLine

Content = TypeVar("Content")


@dataclass(frozen=True)
class Reader(Generic[Content]):
    title: str
    """What messages call such a file."""
    matches: Callable[[Content], bool]
    read: Callable[[Content, TableOptions], list[Block]]


TEXT: dict[Format, Reader[list[TextLine]]] = {
    "hspice": Reader("HSPICE measure file", hspice.matches, hspice.read),
    "ltspice-log": Reader("LTspice log", ltspice.is_log, ltspice.read_log),
    "ltspice-export": Reader("LTspice export", ltspice.is_export, ltspice.read_export),
    "ngspice": Reader("ngspice listing", ngspice.matches, ngspice.read),
    "xyce": Reader("Xyce print file", xyce.matches, xyce.read),
    "cadence": Reader("Cadence table", cadence.matches, cadence.read),
    "viva": Reader("ViVA export", viva.matches, viva.read),
    "b1500": Reader("B1500 export", b1500.matches, b1500.read),
    "keithley": Reader("Keithley export", keithley.matches, keithley.read),
    "crosssim": Reader("CrossSim step table", crosssim.matches, crosssim.read),
}
BINARY: dict[Format, Reader[bytes]] = {
    "raw": Reader("SPICE raw file", raw.is_raw, raw.read),
    "matlab": Reader("MATLAB file", matlab.matches, matlab.read),
    "numpy": Reader("NumPy file", arrays.is_numpy, arrays.read_numpy),
    "idx": Reader("idx file", arrays.is_idx, arrays.read_idx),
}


def binary_format(content: bytes) -> Format | None:
    found = next((name for name, reader in BINARY.items() if reader.matches(content)), None)
    return found or ("workbook" if workbook.matches(content) else None)


def text_format(lines: list[TextLine], options: TableOptions) -> Format | None:
    """The format of a text file, or None for a general table, which `skip` or `header` ask for."""
    if options.format:
        return options.format if options.format in TEXT else None
    found = next((name for name, reader in TEXT.items() if lines and reader.matches(lines)), None)
    if options.skip is not None or options.header is not None or options.layout == "assignments":
        # No option makes one run of each of their rows.
        return found if found in ("hspice", "ltspice-export") else None
    return None if found == "ngspice" and ngspice.has_assignments_as_data(lines, options) else found
