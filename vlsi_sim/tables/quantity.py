"""Numbers with a prefix and a unit, such as 2mV, 350u and 1meg."""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Literal, NamedTuple

from vlsi_sim.errors import InputError, brief

Suffixes = Literal["si", "spice", "cadence"]
"""Whose suffixes: M is milli only in SPICE, K is kelvin only in SI, F is femto only in SPICE."""

UNITS = ("V", "A", "F", "s", "J", "C", "K", "Ohm", "S", "m", "Hz", "W")
_PREFIXES = {"a": -18, "f": -15, "p": -12, "n": -9, "u": -6, "m": -3, "k": 3, "G": 9, "T": 12}
_PREFIXES |= {"P": -12, "N": -9, "U": -6, "K": 3, "M": 6, "meg": 6, "": 0}
_SPELLINGS = {unit: unit for unit in UNITS} | {"v": "V", "ohm": "Ohm", "hz": "Hz", "HZ": "Hz"}
_LOWER_CASE = {"a": "A", "f": "F", "j": "J", "c": "C", "w": "W"}
"""Units only behind a prefix, as in ua and pf."""
_SPICE = re.compile(r"(?P<prefix>meg|[tgkmunpf])(?P<unit>ohms?|hz|[vafsw]|)")
_SPICE_UNITS = {"": "", "s": "s", "hz": "Hz", "ohm": "Ohm", "ohms": "Ohm"}
_QUANTITY = re.compile(r"([+-]?(?:\d+(?:\.\d*)?|\.\d+))(?:[eE]([+-]?\d{1,4}))?\s*(\D*)", re.ASCII)


class Suffix(NamedTuple):
    """What a suffix stands for: a power of ten, and an SI unit or ""."""

    exponent: int
    unit: str


class AmbiguousSuffixError(InputError):
    """A capital M that may be milli or mega."""


def parse_quantity(text: str, suffixes: Suffixes | None = None) -> tuple[float, str]:
    """The SI value and the unit: "2mV" gives (0.002, "V"), and "350u" gives (0.00035, "").

    A bare m is milli, so a length needs a prefix, as in "2um".
    """
    parts = split_quantity(plain(text))
    scale = parse_suffix(parts[2], suffixes) if parts else None
    if parts is None or scale is None:
        raise InputError(
            f"{brief(text)} is not a number with a unit, such as '2mV' or '1.5 kOhm'. "
            f"Prefixes: a, f, p, n, u, m, k, meg, G, T. Units: {', '.join(UNITS)}"
        )
    value = shifted(parts[0], parts[1] + scale.exponent)
    if not math.isfinite(value):
        raise InputError(f"{brief(text)} is too large")
    return value, scale.unit


def plain(text: str) -> str:
    """Fold typographic forms, such as − and full-width digits, into the typed ones."""
    if not text.isascii():
        # NFKC would turn 10³ into 103.
        text = re.sub("[⁰¹²³⁴-⁹]+", r"^\g<0>", text)
        text = unicodedata.normalize("NFKC", text).replace("−", "-")
    return text.strip()


def split_quantity(text: str) -> tuple[str, int, str] | None:
    """The digits, the power of ten and whatever follows them."""
    match = _QUANTITY.fullmatch(text)
    if match is None:
        return None
    # A mil is 254e-7, and a suffix stands only for the power of ten.
    digits = f"{Decimal(match[1]) * 254:f}" if match[3].lower() == "mil" else match[1]
    return digits, int(match[2] or 0), match[3]


def shifted(digits: str, exponent: int) -> float:
    """The digits times a power of ten, rounded once so that 350u equals 350e-6 exactly."""
    return float(f"{digits}e{exponent}")


def parse_suffix(suffix: str, suffixes: Suffixes | None = None) -> Suffix | None:
    """What follows a number: a prefix, a unit, both or neither. None for anything else."""
    written, suffix = suffix, _respelled(suffix)
    if suffix == "%":
        return Suffix(-2, "")
    if suffix == "K" and suffixes == "cadence":
        return Suffix(3, "")
    if suffixes == "spice" and (scale := _spice_suffix(suffix)):
        return scale
    if suffix in _PREFIXES and suffix != "K":
        return Suffix(_exponent(suffix, "", suffixes), "")
    return parse_unit(written, suffixes)


def _spice_suffix(suffix: str) -> Suffix | None:
    """A suffix as SPICE reads it. Only mixed case, as in nS, tells siemens from seconds."""
    if suffix.lower() == "mil":
        return Suffix(-7, "")
    if not (match := _SPICE.fullmatch(suffix.lower())):
        return None
    prefix, unit = match["prefix"], match["unit"]
    is_siemens = suffix.endswith("S") and not suffix.isupper()
    exponent = _PREFIXES[prefix.upper() if prefix in "tg" else prefix]
    return Suffix(exponent, "S" if is_siemens else _SPICE_UNITS.get(unit, unit.upper()))


def parse_unit(text: str, suffixes: Suffixes | None = None) -> Suffix | None:
    """A unit with or without a prefix, such as "kOhm". None if it is not a known one."""
    shouted = text.startswith("MOHM")
    text = _respelled(text)
    if text in _SPELLINGS:
        return Suffix(0, _SPELLINGS[text])
    prefix = "meg" if text.startswith("meg") else text[:1]
    unit = (_SPELLINGS | _LOWER_CASE).get(text.removeprefix(prefix))
    if unit is None or prefix not in _PREFIXES:
        return None
    return Suffix(_exponent(prefix, "" if shouted else unit, suffixes), unit)


def parse_scale(unit: str, suffixes: Suffixes | None = None) -> Suffix | None:
    """What a column's unit stands for, which may be %. None if it is not a known one."""
    return Suffix(-2, "") if unit == "%" else parse_unit(plain(unit), suffixes)


def is_unit(text: str) -> bool:
    return parse_unit(text, "si") is not None


def _respelled(text: str) -> str:
    if len(text) < 2 and text.isascii():
        return text
    text = re.sub(r"(?i:ohms?)$|Ω$", "Ohm", text.replace("μ", "u"))
    return re.sub(r"(?i)^meg", "meg", text)


def _exponent(prefix: str, unit: str, suffixes: Suffixes | None) -> int:
    if prefix == "M" and suffixes == "spice":
        return -3
    # A chip has megohms and megahertz, but MV is more likely a millivolt in capitals.
    if prefix == "M" and suffixes is None and unit not in ("Ohm", "Hz"):
        raise AmbiguousSuffixError("M is milli in SPICE and mega elsewhere. Write m or meg")
    return _PREFIXES[prefix]
