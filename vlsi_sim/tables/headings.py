"""Takes a column's heading apart into its name and its unit."""

import re
from typing import NamedTuple

from vlsi_sim.errors import printable
from vlsi_sim.tables.quantity import UNITS, is_unit, plain

_BRACKETED = re.compile(r"(.*?)( ?)([(\[])\s?([^()\[\]]+?)\s?[)\]]")
_APPENDED = re.compile(r"(.+?)(?: in |, ?| ?/ ?|[_ ])(\w+)")
# Other lower-case endings are too often subscripts, as in V_fs.
_SAFE_ENDING = re.compile(
    r"(?:[afpnuμmkMG]|meg)(?:[VAFJCSWΩ]|[Oo]hms?|Hz)|[muμnp]s|[uμn]m|[Oo]hms?"
)
_SIGNAL = re.compile(r"(?:max|min|avg|rms|pp)\((.+)\)|\{(.+)\}|(.*)")
_SIGNAL_UNITS = {
    "V": re.compile(r"v\([^()]+\)(?: ?- ?v\([^()]+\))?"),
    "A": re.compile(r"-?i[xbcedgs]?\([^()]+\)|[\w.]+#branch"),
}


class Heading(NamedTuple):
    text: str
    name: str
    unit: str
    """As written, such as "uA", or ""."""


def named(name: str, unit: str = "") -> Heading:
    """A heading from a format that states the unit apart, or has none."""
    return Heading(printable(name), printable(name), printable(unit))


def parse_heading(text: str) -> Heading:
    """Reads I (uA), R [kOhm], I/uA and I_uA, and leaves a signal such as v(out) whole."""
    text = printable(" ".join(plain(text).split()))
    if match := _BRACKETED.fullmatch(text):
        name, space, bracket, unit = match.groups()
        if _is_bracketed_unit(name, unit, set_apart=bool(space) or bracket == "["):
            return Heading(text, name or text, unit)
    elif (match := _APPENDED.fullmatch(text)) and _SAFE_ENDING.fullmatch(match[2]):
        return Heading(text, match[1], match[2])
    return Heading(text, text, "")


def _is_bracketed_unit(name: str, unit: str, set_apart: bool) -> bool:
    if set_apart:
        return not re.fullmatch(r"[-\d]+|[ijkn]", unit)
    if name.lower() in ("v", "i") and unit.islower() and unit.isascii():
        return False  # SPICE writes node names in lower case: v(na) is not in nanoamperes.
    return unit == "%" or is_unit(unit)


def signal_unit(expression: str) -> str:
    """The unit of a SPICE signal such as v(out), {I(V1)} or MAX(v(out)), or ""."""
    match = _SIGNAL.fullmatch(expression.lower())
    signal = "".join(match.groups("")) if match else ""
    return next((unit for unit, form in _SIGNAL_UNITS.items() if form.fullmatch(signal)), "")


def with_unit(heading: Heading, cell: str) -> Heading:
    """A heading with the unit from a row of units below it."""
    unit = printable(plain(cell).strip("()[]- "))
    return heading._replace(unit=unit) if unit else heading


def are_units(cells: list[str]) -> bool:
    """Whether a row holds units rather than names."""
    filled = [plain(cell) for cell in cells if cell]
    known = [cell for cell in filled if cell[0] in "([-%°" or is_unit(cell)]
    if any(len(cell) > 1 and cell not in UNITS and is_unit(cell.strip("()[]")) for cell in known):
        return True
    return len(known) == len(filled) or (2 * len(known) >= len(filled) and "V" in known)


def matching_key(name: str) -> str:
    """What names are compared by, so that letter case and word spacing do not matter."""
    return re.sub(r"[\s_]+", " ", plain(name)).casefold()
