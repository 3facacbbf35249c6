"""What a user can say about a file, where the file itself leaves doubt."""

import json
from dataclasses import dataclass, fields
from typing import Annotated, Any, Literal, NamedTuple, get_args, get_origin

from vlsi_sim.errors import InputError, brief, suggest
from vlsi_sim.tables.quantity import Suffixes

Delimiter = Literal[",", ";", "tab", "space", "|"]
DecimalMark = Literal[".", ","]
Layout = Literal["columns", "assignments"]
Format = Literal[
    "table", "hspice", "ltspice-log", "ltspice-export", "raw", "xyce", "ngspice", "cadence",
    "b1500", "keithley", "crosssim", "workbook", "matlab", "numpy", "idx",
]  # fmt: skip


@dataclass(frozen=True)
class TableOptions:
    """How to read a table. Whatever is left at None is worked out from the file, or asked for.

    The fields of `task.table` and the flags of `fit` are made from these annotations.
    """

    delimiter: Annotated[Delimiter | None, "MARK", "What separates the cells"] = None
    decimal: Annotated[DecimalMark | None, "MARK", "The decimal mark"] = None
    header: Annotated[bool | None, "true|false", "Whether a row of names comes first"] = None
    skip: Annotated[int | None, "LINES", "Lines to pass over at the top"] = None
    suffixes: Annotated[Suffixes | None, "WHOSE", "Whose meaning M, K and F have"] = None
    layout: Annotated[Layout | None, "KIND", "Rows of cells, or `name = value` lines"] = None
    format: Annotated[Format | None, "NAME", "The reader, if not found by the signature"] = None
    sheet: Annotated[str | int | None, "NAME", "Which sheet, analysis or array"] = None
    where: Annotated[str | None, "NAME=VALUE", 'Which rows, as in "temp=27,vdd=1.2"'] = None
    at: Annotated[str | float | None, "VALUE", "The time or swept value to read each run at"] = None
    spelling: str = "{name} = {value}"
    """How messages write an option, such as "--{name} {value}" for a command line."""

    def __post_init__(self) -> None:
        for option in OPTIONS:
            value = getattr(self, option.name)
            if option.choices and value is not None and value not in option.choices:
                valid = suggest(value, (f"'{choice}'" for choice in option.choices))
                raise InputError(f"{option.name} = {brief(value)}: no such choice. {valid}")
        if self.skip is not None and self.skip < 0:
            raise InputError(f"skip = {self.skip}: must be 0 or more")

    def spell(self, name: str, value: str | int | bool) -> str:
        """An option as the user would write it."""
        return self.spelling.format(name=name, value=json.dumps(value))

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
