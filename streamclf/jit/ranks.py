"""`Ranks`: sixteen scores, each with its number, as integers that order as the scores do.

With the number in the low bits no two are equal, so the best few are found with no branch.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import intrinsic, models, register_model

from streamclf.jit.lanes import LANES, spread

_NUMBER_BITS = 30
NUMBER = (1 << _NUMBER_BITS) - 1
"""The bits of a rank that hold its number."""
_WORDS, _HALVES = (ir.VectorType(ir.IntType(bits), LANES) for bits in (64, 32))
_NONE = _WORDS(None)


class Ranks(types.Type):  # type: ignore[misc]
    def __init__(self) -> None:
        super().__init__("Ranks")


register_model(Ranks)(lambda manager, kind: models.PrimitiveModel(manager, kind, _WORDS))


@intrinsic  # type: ignore[untyped-decorator]
def ranks(typing: Any, vector: Any, number: Any) -> Any:
    """The lanes are numbered down from `number`. One whose number is under 1 is 0, below every rank."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        # A float's bits order as it does once the sign is flipped, and for a negative one all the others.
        bits = builder.bitcast(values[0], _HALVES)
        flips = builder.or_(builder.ashr(bits, _HALVES([31] * LANES)), _HALVES([-(2**31)] * LANES))
        high = builder.shl(builder.zext(builder.xor(bits, flips), _WORDS), _WORDS([_NUMBER_BITS] * LANES))
        numbers = builder.sub(spread(builder, values[1]), _WORDS(list(range(LANES))))
        return builder.select(builder.icmp_signed(">", numbers, _NONE), builder.or_(high, numbers), _NONE)

    return Ranks()(vector, types.int64), build


def _choice(symbol: str) -> Any:
    def operation(typing: Any, left: Any, right: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            return builder.select(builder.icmp_signed(symbol, *values), *values)

        return Ranks()(left, right), build

    return intrinsic(operation)


higher, lower = _choice(">"), _choice("<")


@intrinsic  # type: ignore[untyped-decorator]
def under(typing: Any, vector: Any, limit: Any) -> Any:
    """With 0 in the place of each rank that is not under the limit."""

    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        return builder.select(
            builder.icmp_signed("<", values[0], spread(builder, values[1])), values[0], _NONE
        )

    return Ranks()(vector, types.int64), build


@intrinsic  # type: ignore[untyped-decorator]
def highest(typing: Any, vector: Any) -> Any:
    def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
        kind, name = ir.FunctionType(_WORDS.element, [_WORDS]), f"llvm.vector.reduce.smax.v{LANES}i64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), values)

    return types.int64(vector), build
