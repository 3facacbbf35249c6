"""Teaches Numba to read the fields of a block, and to take part of an array at no cost."""

import operator
from typing import Any, get_args, get_origin

import numba
import numpy as np
from llvmlite import ir
from numba import types
from numba.core.cgutils import unpack_tuple
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    infer_getattr,
    lower_builtin,
    lower_getattr_generic,
    models,
    register_model,
    type_callable,
)
from numba.np.arrayobj import populate_array

from vlsi_sim.engine.machine.blocks import ELEMENTS, WORD, layout
from vlsi_sim.engine.machine.options import check_bounds, primitive

_SCALARS = {bool: types.boolean, int: types.int64, float: types.float64}
_ONE = ir.IntType(64)(1)


class _Reference(types.Type):  # type: ignore[misc]
    """The address of a block."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        super().__init__(name=f"Block({cls.__module__}.{cls.__name__})")


class _List(types.Type):  # type: ignore[misc]
    """The address of two words: where a list of blocks starts, and its length."""

    def __init__(self, cls: type) -> None:
        self.cls = cls
        super().__init__(name=f"Blocks({cls.__module__}.{cls.__name__})")


register_model(_Reference)(models.OpaqueModel)
register_model(_List)(models.OpaqueModel)


def numba_type(kind: Any) -> Any:
    if kind in _SCALARS:
        return _SCALARS[kind]
    if kind in ELEMENTS:
        return types.Array(numba.from_dtype(np.dtype(ELEMENTS[kind])), 1, "C")
    return _List(get_args(kind)[0]) if get_origin(kind) is list else _Reference(kind)


@infer_getattr
class _FieldTypes(AttributeTemplate):  # type: ignore[misc]
    key = _Reference

    def generic_resolve(self, reference: _Reference, name: str) -> Any:
        fields = layout(reference.cls)[0]
        return numba_type(fields[name][1]) if name in fields else None


def _word_address(builder: Any, address: Any, word: int) -> Any:
    return builder.gep(address, [ir.IntType(64)(word * WORD)])


def _load(builder: Any, address: Any, word: int, as_type: Any) -> Any:
    value = builder.load(
        builder.bitcast(_word_address(builder, address, word), as_type.as_pointer())
    )
    # Kernels never write to a block, so LLVM may lift these loads out of loops.
    value.set_metadata("invariant.load", builder.module.add_metadata([]))
    return value


def _array_at(
    context: Any, builder: Any, array_type: Any, data: Any, size: Any, step: Any = _ONE
) -> Any:
    """Generate a flat array over memory that something else owns."""
    array = context.make_array(array_type)(context, builder)
    itemsize = context.get_constant(types.intp, array_type.dtype.bitwidth // 8)
    populate_array(array, data, [size], [builder.mul(step, itemsize)], itemsize, meminfo=None)
    return array._getvalue()


@lower_getattr_generic(_Reference)  # type: ignore[untyped-decorator]
def _field(context: Any, builder: Any, reference: _Reference, address: Any, name: str) -> Any:
    first, kind = layout(reference.cls)[0][name]
    field_type, integer = numba_type(kind), ir.IntType(64)
    if kind is bool:
        return builder.icmp_signed("!=", _load(builder, address, first, integer), integer(0))
    if kind in _SCALARS:
        return _load(builder, address, first, context.get_value_type(field_type))
    if kind in ELEMENTS:
        data = _load(builder, address, first, context.get_data_type(field_type.dtype).as_pointer())
        size = _load(builder, address, first + 1, integer)
        return _array_at(context, builder, field_type, data, size)
    return _word_address(builder, address, first)


@type_callable(len)  # type: ignore[untyped-decorator]
def _length_type(typing: Any) -> Any:
    return lambda blocks: types.int64 if isinstance(blocks, _List) else None


@lower_builtin(len, _List)  # type: ignore[untyped-decorator]
def _length(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    return _load(builder, arguments[0], 1, ir.IntType(64))


@type_callable(operator.getitem)  # type: ignore[untyped-decorator]
def _item_type(typing: Any) -> Any:
    return lambda blocks, index: _Reference(blocks.cls) if isinstance(blocks, _List) else None


@lower_builtin(operator.getitem, _List, types.Integer)  # type: ignore[untyped-decorator]
def _item(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
    """Indices count from the front only."""
    address, index = arguments
    check_bounds(context, builder, index, index.type(1), _load(builder, address, 1, index.type))
    offset = builder.mul(index, index.type(layout(signature.return_type.cls)[1] * WORD))
    return builder.gep(_load(builder, address, 0, address.type), [offset])


def reader(cls: type) -> Any:
    """A primitive that takes one of `Packed.addresses` as a block of this class."""

    @primitive
    def block_at(typing: Any, address: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return builder.inttoptr(arguments[0], context.get_value_type(signature.return_type))

        return _Reference(cls)(types.int64), generate

    return block_at


@primitive
def part(typing: Any, array: Any, first: Any, count: Any) -> Any:
    """`array[first : first + count]`, without the clamping that makes a slice slow."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(array)(context, builder, arguments[0])
        check_bounds(context, builder, arguments[1], arguments[2], whole.nitems)
        data = builder.gep(whole.data, [arguments[1]])
        return _array_at(context, builder, array, data, arguments[2])

    return array(array, types.int64, types.int64), generate


@primitive
def of_die(typing: Any, array: Any, die: Any, dies: Any) -> Any:
    """`array[die::dies]`: one die's values, of those that lie side by side."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        whole = context.make_array(array)(context, builder, arguments[0])
        check_bounds(context, builder, arguments[1], _ONE, arguments[2])
        data, size = (
            builder.gep(whole.data, [arguments[1]]),
            builder.udiv(whole.nitems, arguments[2]),
        )
        return _array_at(context, builder, signature.return_type, data, size, arguments[2])

    return array.copy(layout="A")(array, types.int64, types.int64), generate


@primitive
def address_of(typing: Any, array: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(array)(context, builder, arguments[0]).data
        return builder.ptrtoint(data, ir.IntType(64))

    return types.int64(array), generate


@primitive
def call(typing: Any, address: Any, words: Any) -> Any:
    """Call the C function at an address on a tuple of integers or addresses. It gives nothing."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        function = ir.FunctionType(ir.VoidType(), [ir.IntType(64)] * len(words))
        pointer = builder.inttoptr(arguments[0], function.as_pointer())
        builder.call(pointer, unpack_tuple(builder, arguments[1]))

    return types.void(types.int64, types.UniTuple(types.int64, len(words))), generate
