"""Turns pydantic's findings into sentences that name the field, the value and what is valid."""

import re
from typing import Any

from pydantic import ValidationError
from pydantic_core import ErrorDetails, InitErrorDetails, PydanticCustomError

from vlsi_sim.errors import FieldError, InputError, brief, printable, suggest

_PLAINER = {
    "model_type": "must be a table",
    "model_attributes_type": "must be a table",
    "tuple_type": "must be a list",
    "bool_type": "must be true or false",
}


class SettingError(InputError, ValidationError):
    """A constructor's refusal. It reads like any `InputError`, and is pydantic's error too."""

    def __str__(self) -> str:
        return printable(explain(self))

    def __repr__(self) -> str:
        return f"{type(self).__name__}({str(self)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return InputError, (str(self),)  # The faults hold values that may not be picklable.


def setting_error(title: str, faults: list[ErrorDetails]) -> ValidationError:
    """A `SettingError` with these faults, which may be of any type that a user's validator gave."""
    details = [
        InitErrorDetails(
            type=PydanticCustomError(fault["type"], fault["msg"], fault.get("ctx")),
            loc=fault["loc"],
            input=fault["input"],
        )
        for fault in faults
    ]
    return SettingError.from_exception_data(title, details)


def explain(error: ValidationError, root: str = "") -> str:
    """One line for each fault."""
    return "\n".join(dict.fromkeys(_sentence(fault, root) for fault in error.errors()))


def _sentence(fault: ErrorDetails, root: str) -> str:
    path = ".".join(str(part) for part in (root, *fault["loc"]) if part != "")
    cause = fault.get("ctx", {}).get("error")
    if isinstance(cause, FieldError):
        return f"{path}.{cause}" if path else str(cause)
    if isinstance(cause, InputError) and not path:
        return str(cause)
    if fault["type"] == "missing":
        return f"{path}: is required"
    return f"{path} = {brief(fault['input'])}: {cause or _problem(fault)}"


def _problem(fault: ErrorDetails) -> str:
    if fault["type"] == "literal_error":
        choices = re.findall(r"'([^']*)'", fault["ctx"]["expected"])
        return f"no such choice. {suggest(fault['input'], choices)}"
    return _PLAINER.get(fault["type"], fault["msg"].replace("Input should", "must"))
