"""What a user can say about a file, where the file itself leaves doubt."""

import json
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.tables.quantity import Suffixes

Delimiter = Literal[",", ";", "tab", "space", "|"]
DecimalMark = Literal[".", ","]
Layout = Literal["columns", "assignments"]
Format = Literal[
    "table", "hspice", "ltspice-log", "ltspice-export", "raw", "xyce", "ngspice", "cadence",
    "viva", "b1500", "keithley", "crosssim", "workbook", "matlab", "numpy", "idx",
]  # fmt: skip

_NUMBERS = {int: Integral, float: Real}
KEYWORDS, FLAGS = "{name} = {value}", "--{name} {value}"


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. Whatever is left at None is worked out from the file, or asked for.

    The fields of `task.table` and the flags of `fit` are made from these annotations.
    """

    delimiter: Annotated[Delimiter | None, "MARK", "The mark between the cells of a row"] = None
    decimal: Annotated[DecimalMark | None, "MARK", "The decimal mark"] = None
    header: Annotated[bool | None, "true|false", "Whether the first row names the columns"] = None
    skip: Annotated[int | None, "N", "Ignore this many lines at the top of the file"] = None
    suffixes: Annotated[
        Suffixes | None, "STYLE", "Whether 1M is 0.001, as in SPICE, or a million"
    ] = None
    layout: Annotated[
        Layout | None, "KIND", "Read the columns of numbers, or the lines like `vos = 1.2e-3`"
    ] = None
    format: Annotated[Format | None, "NAME", "The file's format, if it is not recognised"] = None
    sheet: Annotated[
        str | int | None, "NAME", "The sheet, analysis or array to read, by name or number"
    ] = None
    where: Annotated[
        str | None, "NAME=VALUE", "Keep only these rows, as in temp=27,vdd=1.2. temp=all keeps all"
    ] = None
    at: Annotated[
        str | float | None, "VALUE", "Read each run at this time or swept value, as in 1ms"
    ] = None
    spelling: str = KEYWORDS
    """How messages write an option: as `KEYWORDS`, as `FLAGS`, or as a line of TOML."""

    def __post_init__(self) -> None:
        for option in OPTIONS:
            value = getattr(self, option.name)
            if option.choices and value is not None and value not in option.choices:
                valid = suggest(value, (f"'{choice}'" for choice in option.choices))
                raise InputError(f"{option.name} = {brief(value)}: no such choice. {valid}")
            kinds = tuple(_NUMBERS.get(each, each) for each in option.types)
            if not option.choices and not isinstance(value, kinds):
                names = " or ".join(each.__name__ for each in option.types[:-1])
                raise InputError(f"{option.name} = {brief(value)}: must be of type {names}")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"skip = {self.skip}: must be 0 or more")

    def spell(self, name: str, value: str | int | bool) -> str:
        """An option as the user would write it."""
        is_python = self.spelling == KEYWORDS and isinstance(value, bool)
        text = str(value) if is_python else json.dumps(value, ensure_ascii=False)
        name = name.replace("_", "-") if self.spelling == FLAGS else name
        return self.spelling.format(name=name, value=text)

    def either(self, flag: str, keyword: str) -> str:
        """An option whose flag is not spelt like its keyword."""
        return flag if self.spelling == FLAGS else keyword

    def check_choice(self, name: str, value: str, literal: Any) -> None:
        """Refuse an option of a fit that is none of a `Literal`'s words."""
        if value not in get_args(literal):
            raise InputError(f"{self.spell(name, value)}: {suggest(value, get_args(literal))}")


class Option(NamedTuple):
    """One field of `TableOptions` that a user can set."""

    name: str
    annotation: Any
    placeholder: str
    """What stands for its value in a command's help."""
    meaning: str

    @property
    def types(self) -> tuple[Any, ...]:
        """The types that its value may have, with that of None last."""
        return get_args(self.annotation)

    @property
    def choices(self) -> tuple[str, ...]:
        """Its valid values, if it takes only some words."""
        return get_args(self.types[0])


OPTIONS = [
    Option(each.name, *get_args(each.type))
    for each in fields(TableOptions)
    if get_origin(each.type) is Annotated
]
