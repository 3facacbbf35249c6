"""Explicit SIMD, for the short rows that LLVM's own vectoriser would mostly do one by one."""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.extending import models, register_model

from vlsi_sim.engine.machine.options import check_bounds, primitive

LANES = 4

_DOUBLE, _INDEX, _LONG = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_VECTOR = ir.VectorType(_DOUBLE, LANES)
_ALL_LANES = _LONG(LANES)
_ALIGNMENT = 8


class _Lanes(types.Type):  # type: ignore[misc]
    """Four float64 values, in as many registers as the processor needs for them."""


_lanes = _Lanes("Lanes")
register_model(_Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _VECTOR))


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    signature = ir.FunctionType(_VECTOR, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, signature, name), arguments)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, LANES)(picks))


def _repeat(builder: Any, value: Any) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, LANES)(None), value, _INDEX(0))
    return _shuffle(builder, single, single, [0] * LANES)


def _address(
    context: Any, builder: Any, signature: Any, arguments: Any, count: Any = _ALL_LANES
) -> Any:
    """Of `count` values from `array[first]` on."""
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    check_bounds(context, builder, arguments[1], count, array.nitems)
    return builder.bitcast(builder.gep(array.data, [arguments[1]]), _VECTOR.as_pointer())


@primitive
def load(typing: Any, array: Any, first: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.load(_address(context, builder, signature, arguments), align=_ALIGNMENT)

    return _lanes(array, types.int64), generate


@primitive
def load_some(typing: Any, array: Any, first: Any, count: Any) -> Any:
    """`count` values from `first` on. The other lanes are zero, and their memory is not read.

    Storing has no such form, because masked stores are very slow on AMD processors.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positions = ir.VectorType(_LONG, LANES)(list(range(LANES)))
        mask = builder.icmp_signed("<", positions, _repeat(builder, arguments[2]))
        address = _address(context, builder, signature, arguments, arguments[2])
        name = "llvm.masked.load.v4f64.p0"
        return _call(builder, name, address, _INDEX(_ALIGNMENT), mask, _VECTOR(None))

    return _lanes(array, types.int64, types.int64), generate


@primitive
def store(typing: Any, array: Any, first: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments)
        builder.store(arguments[2], address, align=_ALIGNMENT)

    return types.void(array, types.int64, _lanes), generate


@primitive
def repeat(typing: Any, value: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _repeat(builder, arguments[0])

    return _lanes(types.float64), generate


@primitive
def multiply_add(typing: Any, factor: Any, other: Any, addend: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _call(builder, "llvm.fmuladd.v4f64", *arguments)

    return _lanes(_lanes, _lanes, _lanes), generate


def _fold(builder: Any, first: Any, second: Any, one: list[int], other: list[int]) -> Any:
    halves = (_shuffle(builder, first, second, picks) for picks in (one, other))
    return builder.fadd(*halves)


@primitive
def totals(typing: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """The sum of each argument's lanes, all four in three additions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        front = _fold(builder, arguments[0], arguments[1], [0, 4, 2, 6], [1, 5, 3, 7])
        back = _fold(builder, arguments[2], arguments[3], [0, 4, 2, 6], [1, 5, 3, 7])
        return _fold(builder, front, back, [0, 1, 6, 7], [2, 3, 4, 5])

    return _lanes(_lanes, _lanes, _lanes, _lanes), generate


@primitive
def total(typing: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = _fold(builder, arguments[0], arguments[0], [0, 1, 0, 1], [2, 3, 2, 3])
        return builder.fadd(*(builder.extract_element(pairs, _INDEX(lane)) for lane in (0, 1)))

    return types.float64(_lanes), generate


def _scale_and_add(builder: Any, value: Any, scale: Any, addend: Any) -> Any:
    scaled = builder.fmul(value, scale, flags=("contract",))
    return builder.fadd(scaled, addend, flags=("contract",))


@primitive
def polynomial(typing: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule, highest power first, written out so that a loop around it can vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, *others = unpack_tuple(builder, arguments[0])
        for coefficient in others:
            value = _scale_and_add(builder, value, arguments[1], coefficient)
        return value

    return coefficients.dtype(coefficients, coefficients.dtype), generate


@primitive
def shallow_polynomial(typing: Any, coefficients: Any, x: Any) -> Any:
    """A polynomial by Estrin's scheme: more work but less waiting, for a short loop."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        terms, power = unpack_tuple(builder, arguments[0])[::-1], arguments[1]
        while len(terms) > 1:
            pairs = zip(terms[::2], terms[1::2], strict=False)
            unpaired = terms[-1:] if len(terms) % 2 else []
            terms = [_scale_and_add(builder, high, power, low) for low, high in pairs] + unpaired
            power = builder.fmul(power, power)
        return terms[0]

    return coefficients.dtype(coefficients, coefficients.dtype), generate


@primitive
def use_wide_vectors(typing: Any) -> Any:
    """Let the calling kernel's loops use 512-bit registers, which LLVM avoids by default."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate
