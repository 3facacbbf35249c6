"""What a user's subclass of a component adds to it."""

import hashlib
import inspect
from types import CodeType

from pydantic import BaseModel

_BOOKKEEPING = ("__", "_abc_", "model_", "class_name")
"""How the names start that Python, pydantic and this library put into every subclass."""


def is_users(kind: type) -> bool:
    # A class that `exec` defined claims to be from `builtins`, so that module tells nothing.
    return kind is not object and kind.__module__.partition(".")[0] not in ("vlsi_sim", "pydantic")


def built_in_base(kind: type[BaseModel]) -> type[BaseModel]:
    return next(each for each in kind.__mro__ if not is_users(each) and issubclass(each, BaseModel))


def added_fields(kind: type[BaseModel]) -> list[str]:
    return [name for name in kind.model_fields if name not in built_in_base(kind).model_fields]


def overrides(kind: type[BaseModel]) -> bool:
    """Whether a user's class replaces a method or a declaration of the library's."""
    base = built_in_base(kind)
    names = [name for users in filter(is_users, kind.__mro__) for name in vars(users)]
    return any(
        hasattr(base, name) and not name.startswith(_BOOKKEEPING)
        for name in (*names, *added_fields(kind))
    )


def code_digest(kind: type) -> bytes:
    """A digest of the methods and constants of a user's class, without the functions they call."""
    members = [
        (name, content)
        for users in filter(is_users, kind.__mro__)
        for name, member in vars(users).items()
        if (inspect.isfunction(member) or not name.startswith("__"))
        and (content := _content(member)) is not None
    ]
    return hashlib.sha256(repr(members).encode()).digest()


def _content(member: object) -> object:
    """Code and plain constants, and None for what would differ from one process to the next."""
    if isinstance(member, property):
        return _content(member.fget)
    if isinstance(member, staticmethod | classmethod):
        return _content(member.__func__)
    if not inspect.isfunction(member):
        return _constant(member)
    held = [*(member.__defaults__ or ()), *(member.__kwdefaults__ or {}).values()]
    held += [cell.cell_contents for cell in member.__closure__ or ()]
    return _meaning(member.__code__), _constant(tuple(held))


def _constant(value: object) -> object:
    # A list may be a log that grows as the rule runs.
    if isinstance(value, tuple):
        return [_constant(each) for each in value]
    return value if isinstance(value, int | float | str) else None


def _meaning(code: CodeType) -> tuple[object, ...]:
    """What compiled code does, without its file and lines, and with its sets in one order."""
    constants = [
        _meaning(each)
        if isinstance(each, CodeType)
        else sorted(map(repr, each))
        if isinstance(each, frozenset)
        else each
        for each in code.co_consts
    ]
    return code.co_code, code.co_names, constants
