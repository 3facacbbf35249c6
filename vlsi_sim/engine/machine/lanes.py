"""Explicit SIMD, for the short rows that LLVM's own vectoriser would mostly do one by one."""

import operator
from typing import Any

from llvmlite import ir
from numba import types
from numba.core.cgutils import get_or_insert_function, unpack_tuple
from numba.extending import lower_builtin, models, register_model, type_callable

from vlsi_sim.engine.machine.options import check_bounds, primitive

LANES = 4
"""The terms of one die's sum that an instruction takes."""
WIDE = 8
"""What one takes where nothing is summed across it: dies that lie side by side, or elements."""

_DOUBLE, _INDEX, _LONG = ir.DoubleType(), ir.IntType(32), ir.IntType(64)
_ALIGNMENT = 8


class _Lanes(types.Type):  # type: ignore[misc]
    """Some float64 values, in as many registers as the processor needs. They have +, − and ·."""

    def __init__(self, count: int) -> None:
        self.count = count
        super().__init__(f"Lanes({count})")


_lanes = _Lanes(LANES)
_VECTOR = ir.VectorType(_DOUBLE, LANES)


@register_model(_Lanes)  # type: ignore[untyped-decorator]
def _model(manager: Any, kind: _Lanes) -> Any:
    return models.PrimitiveModel(manager, kind, ir.VectorType(_DOUBLE, kind.count))


def _define(operation: Any, instruction: str) -> None:
    type_callable(operation)(lambda _: lambda a, b: a if isinstance(a, _Lanes) else None)
    lower_builtin(operation, _Lanes, _Lanes)(
        lambda context, builder, signature, arguments: getattr(builder, instruction)(*arguments)
    )


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")


def _call(builder: Any, name: str, *arguments: Any) -> Any:
    """Call one of LLVM's functions, whose result is of the kind of its last argument."""
    signature = ir.FunctionType(arguments[-1].type, [argument.type for argument in arguments])
    return builder.call(get_or_insert_function(builder.module, signature, name), arguments)


def _multiply_add(builder: Any, factor: Any, other: Any, addend: Any) -> Any:
    kind = addend.type
    name = f"v{kind.count}f64" if isinstance(kind, ir.VectorType) else kind.intrinsic_name
    return _call(builder, f"llvm.fmuladd.{name}", factor, other, addend)


def _shuffle(builder: Any, first: Any, second: Any, picks: list[int]) -> Any:
    return builder.shuffle_vector(first, second, ir.VectorType(_INDEX, len(picks))(picks))


def _repeat(builder: Any, value: Any, count: int) -> Any:
    single = builder.insert_element(ir.VectorType(value.type, count)(None), value, _INDEX(0))
    return _shuffle(builder, single, single, [0] * count)


def _address(context: Any, builder: Any, signature: Any, arguments: Any, count: Any) -> Any:
    """Of `count` values from `array[first]` on."""
    if signature.args[0].layout != "C":
        raise TypeError("lanes need values that lie next to each other")
    array = context.make_array(signature.args[0])(context, builder, arguments[0])
    check_bounds(context, builder, arguments[1], count, array.nitems)
    return builder.gep(array.data, [arguments[1]])


def _load_and_repeat(count: int) -> tuple[Any, Any]:
    """The two ways to fill so many lanes: from an array, and with one value."""

    def load(typing: Any, array: Any, first: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            address = _address(context, builder, signature, arguments, _LONG(count))
            pointer = builder.bitcast(address, ir.VectorType(_DOUBLE, count).as_pointer())
            return builder.load(pointer, align=_ALIGNMENT)

        return _Lanes(count)(array, types.int64), generate

    def repeat(typing: Any, value: Any) -> Any:
        def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
            return _repeat(builder, arguments[0], count)

        return _Lanes(count)(types.float64), generate

    return primitive(load), primitive(repeat)


load, repeat = _load_and_repeat(LANES)
load_wide, repeat_wide = _load_and_repeat(WIDE)


@primitive
def load_some(typing: Any, array: Any, first: Any, count: Any) -> Any:
    """`count` values from `first` on. The other lanes are zero, and their memory is not read.

    Storing has no such form, because masked stores are very slow on AMD processors.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        positions = ir.VectorType(_LONG, LANES)(list(range(LANES)))
        mask = builder.icmp_signed("<", positions, _repeat(builder, arguments[2], LANES))
        address = _address(context, builder, signature, arguments, arguments[2])
        # Numba 0.61 still has typed pointers.
        name, pointer = "llvm.masked.load.v4f64.p0", builder.bitcast(address, _VECTOR.as_pointer())
        return _call(builder, name, pointer, _INDEX(_ALIGNMENT), mask, _VECTOR(None))

    return _lanes(array, types.int64, types.int64), generate


@primitive
def bits_below(typing: Any, values: Any, limit: Any) -> Any:
    """A word with a bit set for each of the first 16 float32 values that is below the limit."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, (arguments[0], _LONG(0)), _LONG(16))
        limits = _repeat(builder, arguments[1], 16)
        loaded = builder.load(builder.bitcast(address, limits.type.as_pointer()), align=4)
        bits = builder.bitcast(builder.fcmp_ordered("<", loaded, limits), ir.IntType(16))
        return builder.zext(bits, _INDEX)

    return types.uint32(values, types.float32), generate


@primitive
def shared_bits(typing: Any, word: Any, words: Any, first: Any) -> Any:
    """How many set bits `word` shares with each of the WIDE words from `first` on."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        array = types.void(*signature.args[1:])
        address = _address(context, builder, array, arguments[1:], _LONG(WIDE))
        own = _repeat(builder, arguments[0], WIDE)
        others = builder.load(builder.bitcast(address, own.type.as_pointer()), align=4)
        counts = _call(builder, f"llvm.ctpop.v{WIDE}i32", builder.and_(own, others))
        return builder.sitofp(counts, ir.VectorType(_DOUBLE, WIDE))

    return _Lanes(WIDE)(types.uint32, words, types.int64), generate


@primitive
def store(typing: Any, array: Any, first: Any, values: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _LONG(values.count))
        pointer = builder.bitcast(address, arguments[2].type.as_pointer())
        builder.store(arguments[2], pointer, align=_ALIGNMENT)

    return types.void(array, types.int64, values), generate


@primitive
def store_words(typing: Any, words: Any, first: Any, values: Any) -> Any:
    """Store lanes that hold small whole numbers as 32-bit words."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        address = _address(context, builder, signature, arguments, _LONG(values.count))
        whole = builder.fptosi(arguments[2], ir.VectorType(_INDEX, values.count))
        builder.store(whole, builder.bitcast(address, whole.type.as_pointer()), align=4)

    return types.void(words, types.int64, values), generate


@primitive
def least(typing: Any, first: Any, second: Any) -> Any:
    """The smaller in each lane."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return builder.select(builder.fcmp_ordered("<", *arguments), *arguments)

    return first(first, first), generate


@primitive
def multiply_add(typing: Any, factor: Any, other: Any, addend: Any) -> Any:
    """factor·other + addend, of numbers or of lanes. Both round it in the same way."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        return _multiply_add(builder, *arguments)

    return addend(addend, addend, addend), generate


def _fold(builder: Any, first: Any, second: Any, one: list[int], other: list[int]) -> Any:
    halves = (_shuffle(builder, first, second, picks) for picks in (one, other))
    return builder.fadd(*halves)


@primitive
def totals(typing: Any, first: Any, second: Any, third: Any, fourth: Any) -> Any:
    """The `total` of each argument, all four in three additions."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        front = _fold(builder, arguments[0], arguments[1], [0, 4, 2, 6], [1, 5, 3, 7])
        back = _fold(builder, arguments[2], arguments[3], [0, 4, 2, 6], [1, 5, 3, 7])
        return _fold(builder, front, back, [0, 1, 6, 7], [2, 3, 4, 5])

    return _lanes(_lanes, _lanes, _lanes, _lanes), generate


@primitive
def total(typing: Any, values: Any) -> Any:
    """(a + b) + (c + d), of four lanes."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        pairs = _fold(builder, arguments[0], arguments[0], [0, 2], [1, 3])
        return builder.fadd(*(builder.extract_element(pairs, _INDEX(lane)) for lane in (0, 1)))

    return types.float64(_lanes), generate


@primitive
def polynomial(typing: Any, coefficients: Any, x: Any) -> Any:
    """Horner's rule, highest power first, written out so that a loop around it can vectorise."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        value, *others = unpack_tuple(builder, arguments[0])
        for coefficient in others:
            value = _multiply_add(builder, value, arguments[1], coefficient)
        return value

    return coefficients.dtype(coefficients, coefficients.dtype), generate


@primitive
def use_wide_vectors(typing: Any) -> Any:
    """Let the calling kernel's loops use 512-bit registers, which LLVM avoids by default."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        # llvmlite's own `add` knows only the attributes that have no value.
        set.add(builder.function.attributes, '"prefer-vector-width"="512"')

    return types.void(), generate


@primitive
def stay_a_call(typing: Any) -> Any:
    """Keep LLVM from pasting the calling kernel into its callers."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        builder.function.attributes.add("noinline")

    return types.void(), generate
