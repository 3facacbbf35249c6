"""Marks a number that stood alone for a variation, so that it is still known once in a table."""

from typing import Any


class Bare:
    """A mean that no one has called one."""


class _BareInt(Bare, int): ...


class _BareFloat(Bare, float): ...


class _BareText(Bare, str): ...


_MARKED: dict[type, Any] = {int: _BareInt, float: _BareFloat, str: _BareText}


def as_bare(mean: Any) -> Any:
    """An equal value that is a `Bare`. An array is left as it is, since it can only be a mean."""
    return _MARKED[type(mean)](mean) if type(mean) in _MARKED else mean
