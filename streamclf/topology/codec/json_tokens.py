"""The steps that check JSON's strings, numbers and words, for the compiled scanner.

Each takes a place in the data and gives the place after its token, or 0 if that is invalid.
"""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import step
from streamclf.text.features import is_space
from streamclf.topology.codec.utf8_runs import ascii_run, three_byte_run

U = np.uint64

QUOTE, BACKSLASH, LETTER_U, SPACE = b'"\\u '
MINUS, _PLUS, _POINT, ZERO, _NINE, _LETTER_E = b"-+.09e"
_LOWER_CASE = 0x20
_NULL, _TRUE, _FALS = (int.from_bytes(word) for word in (b"null", b"true", b"fals"))
_INVALID = U(0xFFFFFFFF)
_HIGH_SURROGATE, _LOW_SURROGATE, _AFTER_SURROGATES, _LAST_CODE_POINT = 0xD800, 0xDC00, 0xE000, 0x10FFFF

_ESCAPES, _DIGITS = np.full((2, 256), _INVALID, np.uint32)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


@step
def _hexadecimal(data: Array, at: Any) -> Any:
    """The number in a \\u escape at `at`; something past U+FFFF if there is none."""
    value = U(data[at] != BACKSLASH or data[at + U(1)] != LETTER_U)
    for place in range(2, 6):
        value = value << U(4) | U(_DIGITS[data[at + U(place)]])
    return value


@step
def _escaped(data: Array, at: Any) -> tuple[Any, Any]:
    if data[at + U(1)] != LETTER_U:
        return U(_ESCAPES[data[at + U(1)]]), U(2)
    code = _hexadecimal(data, at)
    if U(_HIGH_SURROGATE) <= code < U(_LOW_SURROGATE):
        low = _hexadecimal(data, at + U(6))
        if U(_LOW_SURROGATE) <= low < U(_AFTER_SURROGATES):
            return U(0x10000) + ((code & U(0x3FF)) << U(10) | low & U(0x3FF)), U(12)
    return (code if code <= U(0xFFFF) else _INVALID), U(6)


@step
def _multibyte(data: Array, at: Any) -> tuple[Any, Any]:
    """A UTF-8 sequence of two or four bytes."""
    first, second, third, fourth = U(data[at]), U(data[at + U(1)]), U(data[at + U(2)]), U(data[at + U(3)])
    if U(0xC2) <= first < U(0xE0) and second >> U(6) == U(2):
        return (first & U(0x1F)) << U(6) | second & U(0x3F), U(2)
    code = (
        (first & U(7)) << U(18) | (second & U(0x3F)) << U(12) | (third & U(0x3F)) << U(6) | fourth & U(0x3F)
    )
    whole = first >> U(3) == U(0x1E) and second >> U(6) == third >> U(6) == fourth >> U(6) == U(2)
    return (code if whole and code >= U(0x10000) else _INVALID), U(4)


@step
def is_blank(codes: Array) -> bool:
    for code in codes:  # noqa: SIM110 (numba has no generators here)
        if not is_space(code):
            return False
    return True


@step
def read_string(data: Array, at: Any, codes: Array, filled: Any) -> tuple[Any, Any]:
    """Decode from inside a string to its end, into `codes` from `filled` on."""
    while True:
        first = U(data[at])
        if first == U(QUOTE):
            return at + U(1), filled
        if U(SPACE) <= first < U(0x80) and first != U(BACKSLASH):
            count = ascii_run(data, at, codes, filled)
            filled, at = filled + count, at + count
            continue
        if first >> U(4) == U(0xE):
            # Three bytes: all common Chinese and Tibetan characters.
            count = three_byte_run(data, at, codes, filled)
            if not count:
                return U(0), filled
            filled, at = filled + count, at + U(3) * count
            continue
        if first < U(SPACE):
            return U(0), filled
        code, size = _escaped(data, at) if first == U(BACKSLASH) else _multibyte(data, at)
        if code >= U(_HIGH_SURROGATE) and (code < U(_AFTER_SURROGATES) or code > U(_LAST_CODE_POINT)):
            return U(0), filled
        codes[filled] = code
        filled += U(1)
        at += size


@step
def skip_spaces(data: Array, at: Any) -> Any:
    while data[at] <= SPACE and data[at] in (SPACE, 9, 10, 13):
        at += U(1)
    return at


@step
def _skip_digits(data: Array, at: Any) -> Any:
    start = at
    while ZERO <= data[at] <= _NINE:
        at += U(1)
    return at if at > start else U(0)


@step
def skip_number(data: Array, at: Any) -> tuple[Any, bool]:
    """Also gives whether it has neither a fraction nor an exponent."""
    at += U(data[at] == MINUS)
    at = whole = at + U(1) if data[at] == ZERO else _skip_digits(data, at)
    if at and data[at] == _POINT:
        at = _skip_digits(data, at + U(1))
    if at and data[at] | _LOWER_CASE == _LETTER_E:
        at = _skip_digits(data, at + U(1) + U(data[at + U(1)] in (MINUS, _PLUS)))
    return at, at == whole


@step
def skip_word(data: Array, at: Any) -> tuple[Any, bool]:
    """Also gives whether it is null."""
    word = U(0)
    for place in range(4):
        word = word << U(8) | U(data[at + U(place)])
    if word == U(_NULL) or word == U(_TRUE):
        return at + U(4), word == U(_NULL)
    return (at + U(5) if word == U(_FALS) and data[at + U(4)] == _LETTER_E else U(0)), False
