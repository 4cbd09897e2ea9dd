"""The compiled pass that runs an Avro schema's program over a batch, and writes JSON."""

from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step

U = np.uint64

# A program's step is one of these, and two numbers:
LITERAL = 0  # write that many of the literals from there
STRING, INTEGER, BOOLEAN = 1, 2, 3
LEAVE_GAP = 4  # for a value of this size, or a COUNTED one, which that speller will write
CHOOSE = 5  # read which of the next so many steps to take
JUMP, CALL, RETURN = 6, 7, 8
BEGIN_ITEMS, NEXT_ITEM = 9, 10  # after the last item, go there
COUNTED = -1

WRITTEN, DAMAGED, TOO_LARGE, _FULL = range(4)

_QUOTE, _BACKSLASH, _COMMA, _MINUS, _ZERO, _SPACE, _LETTER_U = b'"\\,-0 u'
_WORDS = np.frombuffer(b"falsetrue", np.uint8)
_HEXADECIMAL = np.frombuffer(b"0123456789abcdef", np.uint8)
_DEEPEST = 200
# An array of nulls takes no bytes, whatever its length. So a message's JSON may be only this much longer.
_MOST_GROWTH, _FREE_BYTES = 256, 2**16
# Enough for a number, a word, or a string's quotes. An escape is six bytes.
_SLACK, _LONGEST_ESCAPE = 32, 6
_RUN = 32  # bytes that the processor checks and copies at once


class Transcoded(NamedTuple):
    text: bytes
    """Every message's JSON, less the values that are left as gaps."""
    ends: Array
    """Where each message ends in the text, and how many gaps come before that."""
    gaps: Array
    """Each one's speller, its start and end in the data, and its place in the text."""
    outcomes: Array


def transcode(steps: Array, literals: Array, data: bytes, sizes: Array, most: int) -> Transcoded:
    room = (_LONGEST_ESCAPE + 1) * len(data) + len(sizes) * min(len(literals), _FREE_BYTES) + 4 * _SLACK
    outcomes, ends = np.zeros(len(sizes), np.uint8), np.zeros((len(sizes), 2), np.int64)
    given = steps, literals, np.frombuffer(data, np.uint8), sizes, most, np.zeros(_DEEPEST, np.int64)
    while True:
        out, gaps = np.empty(room, np.uint8), np.empty((room // 32, 4), np.int64)
        size, count = _transcode(*given, (out, gaps), ends, outcomes)
        if size >= 0:
            return Transcoded(out[:size].tobytes(), ends, gaps[:count], outcomes)
        room *= 4


@step
def _read_long(data: Array, at: Any, end: Any) -> tuple[int, Any]:
    """A zigzag varint. The place after it is past `end` if it is cut off or too long."""
    value = shift = U(0)
    while at < end and shift < U(64):
        byte = U(data[at])
        value, shift, at = value | (byte & U(0x7F)) << shift, shift + U(7), at + U(1)
        if byte < U(0x80):
            return int(np.int64(value >> U(1)) ^ -np.int64(value & U(1))), at
    return 0, end + U(1)


@step
def _copy(source: Array, start: Any, size: Any, out: Array, filled: Any) -> Any:
    for place in range(size):
        out[filled + place] = source[start + place]
    return filled + size


@step
def _write_integer(value: int, out: Array, filled: Any) -> Any:
    out[filled] = _MINUS
    filled += U(value < 0)
    rest = shorter = U(0) - U(value) if value < 0 else U(value)
    while shorter >= U(10):
        shorter, filled = shorter // U(10), filled + U(1)
    place = filled
    while rest >= U(10):
        out[place] = U(_ZERO) + rest % U(10)
        rest, place = rest // U(10), place - U(1)
    out[place] = U(_ZERO) + rest
    return filled + U(1)


@step
def _write_string(data: Array, at: Any, size: Any, out: Array, filled: Any) -> Any:
    """Its UTF-8 is checked by whoever reads the JSON."""
    out[filled] = _QUOTE
    filled += U(1)
    end = at + size
    while at < end:
        if end - at >= U(_RUN) and _is_plain(data, at):
            filled, at = _copy(data, at, U(_RUN), out, filled), at + U(_RUN)
            continue
        filled, at = _escape(data, at, min(at + U(_RUN), end), out, filled), min(at + U(_RUN), end)
    out[filled] = _QUOTE
    return filled + U(1)


@step
def _is_plain(data: Array, at: Any) -> bool:
    special = False
    for place in range(_RUN):
        byte = data[at + U(place)]
        special |= (byte < _SPACE) | (byte == _QUOTE) | (byte == _BACKSLASH)
    return not special


@step
def _escape(data: Array, start: Any, end: Any, out: Array, filled: Any) -> Any:
    for place in range(start, end):
        byte = data[place]
        if byte < _SPACE:
            out[filled], out[filled + U(1)] = _BACKSLASH, _LETTER_U
            out[filled + U(2)] = out[filled + U(3)] = _ZERO
            out[filled + U(4)], out[filled + U(5)] = _HEXADECIMAL[byte >> 4], _HEXADECIMAL[byte & 15]
            filled += U(_LONGEST_ESCAPE)
            continue
        if byte == _QUOTE or byte == _BACKSLASH:  # noqa: SIM109
            out[filled] = _BACKSLASH
            filled += U(1)
        out[filled] = byte
        filled += U(1)
    return filled


@step
def _run(
    steps: Array,
    literals: Array,
    data: Array,
    at: Any,
    end: Any,
    stack: Array,
    found: Any,
    filled: Any,
    count: int,
    limit: Any,
) -> tuple[int, Any, int]:
    """One message. Gives its outcome, and how much of `out` and of `gaps` is then filled.

    For each open record, the stack holds the step to return to. For each open array, it holds whether an item
    has been written, and how many are left in the block.
    """
    out, gaps = found
    here, depth, earlier = 0, 0, count
    while at <= end:
        action, first, second = steps[U(here), 0], steps[U(here), 1], steps[U(here), 2]
        here += 1
        if filled + U(count - earlier) > limit or depth >= _DEEPEST - 1:
            return TOO_LARGE, filled, count
        if filled + U(second * (action == LITERAL) + _SLACK) > U(len(out)) or count == len(gaps):
            return _FULL, filled, count
        if action == LITERAL:
            filled = _copy(literals, U(first), U(second), out, filled)
        elif action == STRING or action == LEAVE_GAP:  # noqa: SIM109
            size = first
            if action == STRING or size == COUNTED:
                size, at = _read_long(data, at, end)
            if at > end or U(size) > end - at:
                break
            if action == LEAVE_GAP:
                gaps[count, 0], gaps[count, 1], gaps[count, 2] = second, at, at + U(size)
                gaps[count, 3], count = filled, count + 1
            elif filled + U(_LONGEST_ESCAPE * size + _SLACK) > U(len(out)):
                return _FULL, filled, count
            else:
                filled = _write_string(data, at, U(size), out, filled)
            at += U(size)
        elif action == INTEGER:
            value, at = _read_long(data, at, end)
            filled = _write_integer(value, out, filled)
        elif action == BOOLEAN:
            if at == end or data[at] > 1:
                break
            filled, at = _copy(_WORDS, U(5 * data[at]), U(5) - U(data[at]), out, filled), at + U(1)
        elif action == CHOOSE:
            value, at = _read_long(data, at, end)
            if not 0 <= value < first:
                break
            here = steps[U(here + value), 1]
        elif action == JUMP:
            here = first
        elif action == CALL:
            stack[depth], depth, here = here, depth + 1, first
        elif action == RETURN:
            if not depth:
                return (WRITTEN if at == end else DAMAGED), filled, count
            here, depth = stack[depth - 1], depth - 1
        elif action == BEGIN_ITEMS:
            stack[depth], stack[depth + 1], depth = 0, 0, depth + 2
        else:
            if not stack[depth - 1]:
                value, at = _read_long(data, at, end)
                stack[depth - 1] = abs(value)
                if value < 0:
                    # The block's size in bytes follows, for readers that skip it.
                    _, at = _read_long(data, at, end)
            if not stack[depth - 1]:
                here, depth = first, depth - 2
                continue
            stack[depth - 1] -= 1
            out[filled] = _COMMA
            filled += U(stack[depth - 2])
            stack[depth - 2] = 1
    return DAMAGED, filled, count


@lean_kernel
def _transcode(
    steps: Array,
    literals: Array,
    data: Array,
    sizes: Array,
    most: int,
    stack: Array,
    found: Any,
    ends: Array,
    outcomes: Array,
) -> tuple[int, int]:
    """Gives how much of `out` and of `gaps` is filled, or -1 where either is too small."""
    at = filled = U(0)
    count = 0
    for row in range(len(sizes)):
        end = at + U(sizes[row])
        limit = filled + U(min(_MOST_GROWTH * sizes[row] + _FREE_BYTES + len(literals), most))
        outcome, written, gaps = _run(steps, literals, data, at, end, stack, found, filled, count, limit)
        if outcome == _FULL:
            return -1, 0
        if outcome == WRITTEN:
            filled, count = written, gaps
        outcomes[row], ends[row, 0], ends[row, 1], at = outcome, filled, count, end
    return int(np.int64(filled)), count
