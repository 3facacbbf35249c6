"""Kernels that are compiled apart from their callers, when they are first called."""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple, cast

from llvmlite import binding, ir
from numba import types
from numba.core.cgutils import add_global_variable, if_unlikely, is_null

from vlsi_sim.engine.machine.options import Function, primitive
from vlsi_sim.engine.machine.references import numba_type


class NotLoadedError(Exception):
    """What a kernel raises if the loader has left it without an address to call."""


class Part(NamedTuple):
    """A kernel apart, and the word that holds the address of its code, or 0 until there is any."""

    function: Callable[..., None]
    arguments: tuple[Any, ...]
    code: ctypes.c_void_p


PARTS: dict[int, Part] = {}
"""By the address of their `code`."""
LOADER = ctypes.c_void_p()
"""Holds a C function that takes a key of `PARTS`, and fills in that part's `code`."""
_LOADER = "vlsi_sim.loader"
binding.add_symbol(_LOADER, ctypes.addressof(LOADER))


def _word(builder: Any, name: str) -> Any:
    known = builder.module.globals.get(name)
    return known or add_global_variable(builder.module, ir.IntType(64), name)


def apart(function: Function) -> Function:
    """A kernel that only some studies use, so that the others do not wait for it to compile.

    Its annotations are its types, which must be those that a block's fields can have. It fills
    arrays, and gives nothing.
    """
    kinds = (kind for name, kind in function.__annotations__.items() if name != "return")
    part = Part(function, tuple(map(numba_type, kinds)), ctypes.c_void_p())
    name = f"{function.__module__}.{function.__name__}"
    PARTS[ctypes.addressof(part.code)] = part
    binding.add_symbol(name, ctypes.addressof(part.code))

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> None:
        code, convention = _word(builder, name), context.call_conv
        with if_unlikely(builder, is_null(builder, builder.load(code))):
            loader = ir.FunctionType(ir.VoidType(), [code.type]).as_pointer()
            builder.call(builder.inttoptr(builder.load(_word(builder, _LOADER)), loader), [code])
            with if_unlikely(builder, is_null(builder, builder.load(code))):
                convention.return_user_exc(builder, NotLoadedError)
        kind = convention.get_function_type(types.void, part.arguments).as_pointer()
        callee = builder.inttoptr(builder.load(code), kind)
        given = [builder.extract_value(arguments[0], index) for index in range(len(part.arguments))]
        status, _ = convention.call_function(builder, callee, types.void, part.arguments, given)
        with if_unlikely(builder, status.is_error):
            convention.return_status_propagate(builder, status)

    def call(typing: Any, *given: Any) -> Any:
        return types.void(types.StarArgTuple.from_types(part.arguments)), generate

    return cast(Function, primitive(call))
