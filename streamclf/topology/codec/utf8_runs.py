"""Decoding the inside of a JSON string sixteen characters at a time.

Each function reads sixteen characters' bytes from `at`, writes sixteen code points from `filled`, and gives
how many of them, from the first on, are right.
"""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba import types
from numba.extending import intrinsic

from streamclf.jit.lanes import LANES, items

MOST_READ = 3 * LANES
_CODES, _BITS = ir.VectorType(ir.IntType(32), LANES), ir.IntType(LANES)


def _all(number: int) -> Any:
    return _CODES([number] * LANES)


def _run(size: int, decode: Callable[..., tuple[Any, list[Any]]]) -> Any:
    """`decode` takes each of a character's `size` bytes, and gives its code point and all that must hold."""

    def operation(typing: Any, data: Any, at: Any, codes: Any, filled: Any) -> Any:
        def build(context: Any, builder: Any, _: Any, values: Any) -> Any:
            source = items(context, builder, data, values[0], values[1], values[1].type(size * LANES))
            target = items(context, builder, codes, values[2], values[3], values[3].type(LANES))
            read = builder.load(source, align=1, typ=ir.VectorType(ir.IntType(8), size * LANES))
            places = (_CODES(list(range(first, size * LANES, size))) for first in range(size))
            parts = (builder.zext(builder.shuffle_vector(read, read, each), _CODES) for each in places)
            decoded, (right, *others) = decode(builder, *parts)
            for other in others:
                right = builder.and_(right, other)
            builder.store(decoded, builder.bitcast(target, _CODES.as_pointer()), align=1)
            wrong = builder.not_(builder.bitcast(right, _BITS))
            return builder.zext(builder.cttz(wrong, ir.IntType(1)(0)), ir.IntType(64))

        return types.uint64(data, types.intp, codes, types.intp), build

    return intrinsic(operation)


def _ascii(builder: Any, byte: Any) -> tuple[Any, list[Any]]:
    tests = (">=", ord(" ")), ("<", 0x80), ("!=", ord('"')), ("!=", ord("\\"))
    return byte, [builder.icmp_unsigned(symbol, byte, _all(number)) for symbol, number in tests]


def _three_bytes(builder: Any, *parts: Any) -> tuple[Any, list[Any]]:
    """1110xxxx 10xxxxxx 10xxxxxx, neither overlong nor a surrogate."""
    code, tests = _all(0), []
    for part, mark, limit in zip(parts, (0xE0, 0x80, 0x80), (0x10, 0x40, 0x40), strict=True):
        bits = builder.xor(part, _all(mark))
        code = builder.or_(builder.shl(code, _all(6)), bits)
        tests.append(builder.icmp_unsigned("<", bits, _all(limit)))
    block = builder.lshr(code, _all(11))
    return code, [*tests, *(builder.icmp_unsigned("!=", block, _all(at >> 11)) for at in (0, 0xD800))]


ascii_run, three_byte_run = _run(1, _ascii), _run(3, _three_bytes)
