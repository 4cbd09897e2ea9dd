"""Scanning long texts out of JSON messages, straight into the code points that the scorer reads.

Making a str of an article costs half as much as classifying it, and twice as much where its Chinese is
written as \\u escapes. This pass reads the text alone; the JSON parser checks what is left of the message.
"""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.text.code_points import CodePoints
from streamclf.text.features import is_space

U = np.uint64

_QUOTE, _BACKSLASH, _LETTER_U, _COLON, _SPACE, _ZERO = b'"\\u: 0'
_OPEN, _CLOSE, _EITHER_BRACKET = ord("{"), ord("}"), 0x20
_INVALID = U(0xFFFFFFFF)
_HIGH_SURROGATE, _LOW_SURROGATE, _AFTER_SURROGATES, _LAST_CODE_POINT = 0xD800, 0xDC00, 0xE000, 0x10FFFF
# No JSON holds a NUL, so one ends each message, and a few more let an escape be read without a check.
_PADDING = 16

_ESCAPES, _DIGITS = np.full((2, 256), _INVALID, np.uint32)
_ESCAPES[list(b'"\\/bfnrt')] = list(b'"\\/\b\f\n\r\t')
_DIGITS[list(b"0123456789abcdefABCDEF")] = [*range(16), *range(10, 16)]


class TextScanner:
    """For one thread. The texts that it gives last until its next call, which uses their memory again."""

    def __init__(self, field: str) -> None:
        self._key = np.frombuffer(f'"{field}"'.encode(), np.uint8)
        self._codes, self._rest = np.empty(0, np.uint32), np.empty(0, np.uint8)

    def scan(self, values: list[bytes]) -> tuple[CodePoints, list[bytes]] | None:
        """Each message's text, and the message with 0 in its place.

        None unless every message has the field once, as a valid string that is not blank.
        """
        data = np.frombuffer(b"\0".join([*values, bytes(_PADDING)]), np.uint8)
        if len(data) > len(self._rest):
            self._codes, self._rest = np.empty(2 * len(data), np.uint32), np.empty(2 * len(data), np.uint8)
        ends = np.zeros(len(values) + 1, np.int64)
        size = _scan(data, self._key, _ESCAPES, _DIGITS, self._codes, ends, self._rest)
        if size < 0:
            return None
        # Read-only, like the code points of a str, so that the same compiled scorer takes both.
        codes = self._codes.view()
        codes.flags.writeable = False
        return CodePoints(codes, ends), self._rest[: size - 1].tobytes().split(b"\0")


@step
def _hexadecimal(data: Array, at: Any, digits: Array) -> Any:
    """The number in a \\u escape at `at`; something past U+FFFF if there is none."""
    value = U(data[at] != _BACKSLASH or data[at + U(1)] != _LETTER_U)
    for place in range(2, 6):
        value = value << U(4) | U(digits[data[at + U(place)]])
    return value


@step
def _escaped(data: Array, at: Any, escapes: Array, digits: Array) -> tuple[Any, Any]:
    if data[at + U(1)] != _LETTER_U:
        return U(escapes[data[at + U(1)]]), U(2)
    code = _hexadecimal(data, at, digits)
    if U(_HIGH_SURROGATE) <= code < U(_LOW_SURROGATE):
        low = _hexadecimal(data, at + U(6), digits)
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
def _is_blank(codes: Array) -> bool:
    for code in codes:  # noqa: SIM110 (numba has no generators here)
        if not is_space(code):
            return False
    return True


@step
def _read_text(
    data: Array, at: Any, escapes: Array, digits: Array, codes: Array, filled: Any
) -> tuple[Any, Any]:
    """Decode from inside a string to its end. Gives the place after it, or 0 if it is invalid."""
    while True:
        first = U(data[at])
        if first >> U(4) == U(0xE):
            # Three bytes: all common Chinese and Tibetan characters.
            second, third = U(data[at + U(1)]) ^ U(0x80), U(data[at + U(2)]) ^ U(0x80)
            code, size = (first & U(0xF)) << U(12) | second << U(6) | third, U(3)
            if (second | third) >= U(0x40) or code < U(0x800):
                return U(0), filled
        elif first >= U(0x80):
            code, size = _multibyte(data, at)
        elif first == U(_BACKSLASH):
            code, size = _escaped(data, at, escapes, digits)
        elif first == U(_QUOTE):
            return at + U(1), filled
        else:
            code, size = (first if first >= U(_SPACE) else _INVALID), U(1)
        if code >= U(_HIGH_SURROGATE) and (code < U(_AFTER_SURROGATES) or code > U(_LAST_CODE_POINT)):
            return U(0), filled
        codes[filled] = code
        filled += U(1)
        at += size


@step
def _skip_string(data: Array, at: Any) -> tuple[Any, bool]:
    """From an opening quote: the place after the string, or of the message's end, and if it has escapes."""
    at, escaped = at + U(1), False
    while data[at] and data[at] != _QUOTE:
        if data[at] == _BACKSLASH and data[at + U(1)]:
            at, escaped = at + U(1), True
        at += U(1)
    return at + U(data[at] != 0), escaped


@step
def _skip_spaces(data: Array, at: Any) -> Any:
    while data[at] in (9, 10, 13, _SPACE):
        at += U(1)
    return at


@step
def _is_key(data: Array, at: Any, key: Array) -> bool:
    for place in range(len(key)):  # noqa: SIM110
        if data[at + U(place)] != key[place]:
            return False
    return True


@lean_kernel
def _scan(
    data: Array, key: Array, escapes: Array, digits: Array, codes: Array, ends: Array, rest: Array
) -> int:
    """Gives the size of what is left of the messages, each with its NUL, or -1."""
    at = filled = size = U(0)
    for row in range(1, len(ends)):
        depth = found = 0
        while data[at]:
            start, bracket = at, data[at] | _EITHER_BRACKET
            depth += (bracket == _OPEN) - (bracket == _CLOSE)
            at, escaped = _skip_string(data, at) if data[at] == _QUOTE else (at + U(1), False)
            wanted = False
            if depth == 1 and data[start] == _QUOTE and data[_skip_spaces(data, at)] == _COLON:
                if escaped:
                    # It might spell our key in another way.
                    return -1
                wanted = at - start == U(len(key)) and _is_key(data, start, key)
                at = _skip_spaces(data, _skip_spaces(data, at) + U(1))
            for place in range(start, at):
                rest[size] = data[place]
                size += U(1)
            if wanted:
                if data[at] != _QUOTE:
                    return -1
                at, filled = _read_text(data, at + U(1), escapes, digits, codes, filled)
                if not at:
                    return -1
                # The space keeps whatever follows from joining the number.
                rest[size], rest[size + U(1)] = _ZERO, _SPACE
                size += U(2)
                found += 1
        ends[row], rest[size] = filled, 0
        at, size = at + U(1), size + U(1)
        if found != 1 or _is_blank(codes[ends[row - 1] : ends[row]]):
            return -1
    # Anything else means that a message held a NUL of its own.
    return int(np.int64(size)) if at == U(len(data) - _PADDING) else -1
