"""Explicit SIMD, for the short rows that LLVM's own vectoriser would mostly do one by one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function
from numba.extending import models, register_model

from vlsi_sim.engine.machine.options import primitive

LANES = 8

_DOUBLE, _INDEX, _LONG = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_ALIGNMENT = _INDEX(8)


class _Lanes(types.Type):  # type: ignore[misc]
    """Eight float64 values, in as many registers as the processor needs for them."""


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _call(builder: Any, name: str, result: Any, *arguments: Any, **options: Any) -> Any:
    signature = ir.FunctionType(result, [argument.type for argument in arguments])
    return builder.call(
        get_or_insert_function(builder.module, signature, name), arguments, **options
    )


def _repeat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INDEX(0))
    return builder.shuffle_vector(single, single, ir.VectorType(_INDEX, LANES)(None))


def _access(context: Any, builder: Any, signature: Any, arguments: Any) -> tuple[Any, Any]:
    """The address of `array[first]`, and a mask that selects `count` lanes."""
    array, first, count = arguments[:3]
    data = context.make_array(signature.args[0])(context, builder, array).data
    positions = ir.VectorType(_LONG, LANES)(list(range(LANES)))
    mask = builder.icmp_signed("<", positions, _repeat(builder, count))
    return builder.bitcast(builder.gep(data, [first]), _VECTOR.as_pointer()), mask


@primitive
def load(typing: Any, array: Any, first: Any, count: Any) -> Any:
    """`count` values from `first` on. The other lanes are zero, and their memory is not read."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _access(context, builder, signature, arguments)
        name = "llvm.masked.load.v8f64.p0"
        return _call(builder, name, _VECTOR, address, _ALIGNMENT, mask, _VECTOR(None))

    return _lanes(array, types.int64, types.int64), generate


@primitive
def store(typing: Any, array: Any, first: Any, count: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address, mask = _access(context, builder, signature, arguments)
        name = "llvm.masked.store.v8f64.p0"
        _call(builder, name, ir.VoidType(), arguments[3], address, _ALIGNMENT, mask)

    return types.void(array, types.int64, types.int64, _lanes), generate


@primitive
def repeat(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0])

    return _lanes(types.float64), generate


@primitive
def multiply_add(typing: Any, factor: Any, other: Any, addend: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.fmuladd.v8f64", _VECTOR, *arguments)

    return _lanes(_lanes, _lanes, _lanes), generate


@primitive
def total(typing: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        name = "llvm.vector.reduce.fadd.v8f64"
        return _call(builder, name, _DOUBLE, _DOUBLE(-0.0), arguments[0], fastmath=("reassoc",))

    return types.float64(_lanes), generate


@primitive
def use_wide_vectors(typing: Any) -> Any:
    """Let the calling kernel's loops use 512-bit registers, which LLVM avoids by default."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate
