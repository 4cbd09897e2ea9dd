"""`Lanes`: sixteen floats that add, subtract, multiply and divide as one.

numba vectorises a loop over one row of weights, but keeps the sums in memory between rows, and a
loop of ten classes is over before its vectors start. Lanes stay in a register; LLVM maps them to
whatever vectors the processor has.
"""

import operator
from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

LANES = 16
_FLOATS = ir.VectorType(ir.FloatType(), LANES)
_INDICES = ir.VectorType(ir.IntType(32), LANES)


class Lanes(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Lanes")


register_model(Lanes)(lambda manager, kind: models.PrimitiveModel(manager, kind, _FLOATS))


def whole_lanes(count: int) -> int:
    return -(-count // LANES) * LANES


def spread(builder: Any, number: Any) -> Any:
    """For intrinsics: a vector with this number in every lane."""
    first = builder.insert_element(ir.VectorType(number.type, LANES)(None), number, ir.IntType(32)(0))
    return builder.shuffle_vector(first, first, ir.Constant(_INDICES, None))


def _vector(context: Any, builder: Any, kind: Any, value: Any) -> Any:
    return (
        value
        if isinstance(kind, Lanes)
        else spread(builder, context.cast(builder, value, kind, types.float32))
    )


def items(context: Any, builder: Any, kind: Any, array: Any, at: Any, count: Any) -> Any:
    """For intrinsics: point at so many items of a flat array. NUMBA_BOUNDSCHECK checks both ends."""
    array = context.make_array(kind)(context, builder, array)
    if context.enable_boundscheck:
        for edge in (at, builder.add(at, count)):
            cgutils.do_boundscheck(context, builder, edge, builder.add(array.nitems, at.type(1)))
    return builder.gep(array.data, [at])


def _address(context: Any, builder: Any, kind: Any, array: Any, at: Any) -> Any:
    vector = ir.VectorType(context.get_data_type(kind.dtype), LANES)
    return builder.bitcast(items(context, builder, kind, array, at, at.type(LANES)), vector.as_pointer())


@intrinsic  # type: ignore[untyped-decorator]
def lanes(typing: Any, number: Any) -> Any:
    """The number, sixteen times."""
    return Lanes()(number), lambda context, builder, _, values: _vector(context, builder, number, values[0])


@intrinsic  # type: ignore[untyped-decorator]
def load(typing: Any, array: Any, at: Any) -> Any:
    """array.flat[at : at + 16], of int8 or float32."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        loaded = builder.load(_address(context, builder, array, *values), align=1)
        return loaded if array.dtype == types.float32 else builder.sitofp(loaded, _FLOATS)

    return Lanes()(array, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def store(typing: Any, array: Any, at: Any, vector: Any) -> Any:
    """array[at : at + 16] = vector"""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        builder.store(values[2], _address(context, builder, array, *values[:2]), align=1)

    return types.none(array, types.intp, vector), build


@intrinsic  # type: ignore[untyped-decorator]
def add_product(typing: Any, base: Any, vector: Any, number: Any) -> Any:
    """base + vector * number, in one instruction where the processor has it."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind = ir.FunctionType(_FLOATS, [_FLOATS] * 3)
        fused = cgutils.get_or_insert_function(builder.module, kind, f"llvm.fmuladd.v{LANES}f32")
        return builder.call(fused, [values[1], _vector(context, builder, number, values[2]), values[0]])

    return Lanes()(base, vector, number), build


@intrinsic  # type: ignore[untyped-decorator]
def leading(typing: Any, vector: Any, count: Any) -> Any:
    """The first `count` lanes, and 0 in any others."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kept = builder.icmp_signed("<", _INDICES(list(range(LANES))), spread(builder, values[1]))
        return builder.select(kept, values[0], _FLOATS(None))

    return Lanes()(vector, types.int32), build


def _across_lanes(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """One number of all sixteen, taken in halves: the same order, and so result, on every processor."""

    def operation(typing: Any, vector: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            left = values[0]
            for half in (8, 4, 2, 1):
                swapped = ir.Constant(_INDICES, [lane ^ half for lane in range(LANES)])
                left = emit(builder, left, builder.shuffle_vector(left, left, swapped))
            return builder.extract_element(left, ir.IntType(32)(0))

        return types.float32(vector), build

    return intrinsic(operation)


total, multiplied = _across_lanes(ir.IRBuilder.fadd), _across_lanes(ir.IRBuilder.fmul)


@intrinsic  # type: ignore[untyped-decorator]
def prefetch(typing: Any, array: Any, at: Any) -> Any:
    """Start to bring array.flat[at] into the cache. It is a hint, and no index can make it fail."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        address = builder.gep(context.make_array(array)(context, builder, values[0]).data, [values[1]])
        for_reading, to_keep, as_data = (ir.IntType(32)(number) for number in (0, 3, 1))
        arguments = builder.bitcast(address, cgutils.voidptr_t), for_reading, to_keep, as_data
        kind = ir.FunctionType(ir.VoidType(), [argument.type for argument in arguments])
        builder.call(cgutils.get_or_insert_function(builder.module, kind, "llvm.prefetch.p0"), arguments)

    return types.none(array, types.intp), build


@intrinsic  # type: ignore[untyped-decorator]
def copy_bytes(typing: Any, target: Any, at: Any, source: Any, start: Any, size: Any) -> Any:
    """target[at : at + size] = source[start : start + size], for a few bytes much quicker than a loop."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> None:
        to = items(context, builder, target, values[0], values[1], count := values[4])
        cgutils.raw_memcpy(
            builder, to, items(context, builder, source, values[2], values[3], count), count, 1
        )

    return types.none(target, types.intp, source, types.intp, types.intp), build


def _lane_by_lane(emit: Callable[[Any, Any, Any], Any]) -> Any:
    """An operation on lanes and either more lanes or one number."""

    def operation(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return emit(builder, values[0], _vector(context, builder, right, values[1]))

        return Lanes()(left, right), build

    return intrinsic(operation)


def _overload(symbol: Any, operation: Any) -> None:
    def apply(left, right):  # type: ignore[no-untyped-def]  # numba compares the two signatures
        return operation(left, right)

    overload(symbol)(lambda left, right: apply if isinstance(left, Lanes) else None)


_overload(operator.add, _lane_by_lane(ir.IRBuilder.fadd))
_overload(operator.sub, _lane_by_lane(ir.IRBuilder.fsub))
_overload(operator.mul, _lane_by_lane(ir.IRBuilder.fmul))
_overload(operator.truediv, _lane_by_lane(ir.IRBuilder.fdiv))
# The right side also stands in for a left one that is not a number.
at_least = _lane_by_lane(lambda builder, a, b: builder.select(builder.fcmp_ordered(">", a, b), a, b))
