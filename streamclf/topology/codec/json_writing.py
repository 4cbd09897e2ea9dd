"""The steps that write JSON's strings and numbers, for the compiled writers.

Each takes how much of `out` is filled, and gives how much is filled after it.
"""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import step
from streamclf.jit.lanes import copy_bytes
from streamclf.topology.codec.json_tokens import BACKSLASH, LETTER_U, MINUS, QUOTE, SPACE, ZERO, U

LONGEST_ESCAPE = 6
_HEXADECIMAL = np.frombuffer(b"0123456789abcdef", np.uint8)
_NEWLINE, _LETTER_N = b"\nn"
_RUN = 32  # bytes that are checked and copied at once, so `out` needs that many to spare


@step
def write_byte(value: Any, out: Array, filled: Any) -> Any:
    out[filled] = value
    return filled + U(1)


@step
def write_bytes(source: Array, start: Any, size: Any, out: Array, filled: Any) -> Any:
    copy_bytes(out, filled, source, start, size)
    return filled + U(size)


@step
def write_digits(value: Any, width: Any, out: Array, filled: Any) -> Any:
    for place in range(width):
        out[filled + U(width) - U(place + 1)] = U(ZERO) + value % U(10)
        value //= U(10)
    return filled + U(width)


@step
def write_whole(value: Any, out: Array, filled: Any) -> Any:
    """Of 64 bits with no sign."""
    width, shorter = 1, value
    while shorter >= U(10):
        width, shorter = width + 1, shorter // U(10)
    return write_digits(value, width, out, filled)


@step
def write_integer(value: int, out: Array, filled: Any) -> Any:
    out[filled] = MINUS
    return write_whole(U(0) - U(value) if value < 0 else U(value), out, filled + U(value < 0))


@step
def _is_special(byte: Any) -> Any:
    return (byte < SPACE) | (byte == QUOTE) | (byte == BACKSLASH)


@step
def _write_escaped(byte: Any, out: Array, filled: Any) -> Any:
    """One byte of a string."""
    if not _is_special(byte):
        return write_byte(byte, out, filled)
    filled = write_byte(BACKSLASH, out, filled)
    if byte >= SPACE:
        return write_byte(byte, out, filled)
    if byte == _NEWLINE:
        return write_byte(_LETTER_N, out, filled)
    filled = write_digits(U(0), 2, out, write_byte(LETTER_U, out, filled))
    return write_byte(_HEXADECIMAL[byte & U(15)], out, write_byte(_HEXADECIMAL[byte >> U(4)], out, filled))


@step
def write_string(data: Array, at: Any, size: Any, out: Array, filled: Any) -> Any:
    """From UTF-8, which is checked by whoever reads the JSON."""
    filled, end = write_byte(QUOTE, out, filled), at + size
    while at < end:
        stop, special = min(at + U(_RUN), end), at + U(_RUN) > U(len(data))
        if not special:
            for place in range(_RUN):
                special |= _is_special(data[at + U(place)]) & (at + U(place) < stop)
        if special:
            for each in range(at, stop):
                filled = _write_escaped(U(data[each]), out, filled)
        else:
            filled = write_bytes(data, at, U(_RUN), out, filled) - U(_RUN) + (stop - at)
        at = stop
    return write_byte(QUOTE, out, filled)


@step
def write_code_points(codes: Array, out: Array, filled: Any) -> Any:
    """As a string in UTF-8. None may be a surrogate."""
    filled = write_byte(QUOTE, out, filled)
    for each in codes:
        code = U(each)
        if code < U(0x80):
            filled = _write_escaped(code, out, filled)
            continue
        if code < U(0x800):
            filled = write_byte(U(0xC0) | code >> U(6), out, filled)
        else:
            if code < U(0x10000):
                filled = write_byte(U(0xE0) | code >> U(12), out, filled)
            else:
                filled = write_byte(U(0xF0) | code >> U(18), out, filled)
                filled = write_byte(U(0x80) | code >> U(12) & U(0x3F), out, filled)
            filled = write_byte(U(0x80) | code >> U(6) & U(0x3F), out, filled)
        filled = write_byte(U(0x80) | code & U(0x3F), out, filled)
    return write_byte(QUOTE, out, filled)
