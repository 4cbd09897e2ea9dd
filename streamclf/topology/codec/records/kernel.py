"""The compiled pass that runs a schema's program over a batch, and writes JSON."""

from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.topology.codec.json_tokens import U
from streamclf.topology.codec.json_writing import (
    LONGEST_ESCAPE,
    write_byte,
    write_bytes,
    write_integer,
    write_string,
    write_whole,
)
from streamclf.topology.codec.packed import Packed

# A program's step is one of these, and two numbers:
LITERAL = 0  # write that many of the literals from there
STRING, BOOLEAN = 1, 2
INTEGER = 3  # stored in this way, and of so many bits
LEAVE_GAP = 4  # for a value of this size, or a COUNTED one, which that speller will write
SKIP = 5  # a value of this size, or a COUNTED one
CHOOSE = 6  # read which of the next so many steps to take
JUMP, CALL, RETURN = 7, 8, 9
COMMA = 10  # unless a bracket has just opened
BEGIN_ITEMS, NEXT_ITEM = 11, 12  # Avro's blocks; after the last item, go there
EXPECT = 13  # go there, unless that number comes next
ENTER, LEAVE = 14, 15  # a stretch that starts with its size
IF_ENDED = 16  # go there at the stretch's end
BEGIN_ONEOFS, END_ONEOFS = 17, 18
MEMBER = 19  # of the oneof that has this bit; give up if it has had one
COUNTED = -1
ZIGZAG, SIGNED, UNSIGNED = range(3)

WRITTEN, DAMAGED, TOO_LARGE, _FULL = range(4)

_COMMA, _OBJECT, _LIST = b",{["
_WORDS = np.frombuffer(b"falsetrue", np.uint8)
_DEEPEST = 200
# An array of nulls takes no bytes, whatever its length. So a message's JSON may be only this much longer.
_MOST_GROWTH, _FREE_BYTES = 256, 2**16
_SLACK = 64  # enough for a number, a word, or what a string needs beyond its characters


class Transcoded(NamedTuple):
    text: Array
    """Every message's JSON, less the values that are left as gaps."""
    ends: Array
    """Two rows, each after a 0: where each message ends in the text, and how many gaps come before that."""
    gaps: Array
    """Each one's speller, its start and end in the data, and its place in the text."""
    outcomes: Array


def transcode(code: tuple[Array, Array, bool], payloads: Packed, most: int) -> Transcoded:
    data, count = np.frombuffer(payloads.data, np.uint8), len(payloads)
    room = 2 * len(data) + count * min(len(code[1]), _FREE_BYTES) + 4 * _SLACK
    room += LONGEST_ESCAPE * payloads.longest()
    outcomes, ends = np.zeros(count, np.uint8), np.zeros((2, count + 1), np.int64)
    given = code, data, payloads.sizes, payloads.skip, most, np.zeros(_DEEPEST, np.int64)
    while True:
        out, gaps = np.empty(room, np.uint8), np.empty((room // 32, 4), np.int64)
        if _transcode(*given, (out, gaps), ends, outcomes):
            return Transcoded(out[: ends[0, -1]], ends, gaps[: ends[1, -1]], outcomes)
        room *= 4


def filled_in(text: Array, ends: Array, gaps: Array, spelled: Packed) -> Packed:
    """`spelled` has each speller's values, with a NUL after each."""
    out = np.empty(len(text) + len(spelled.data) - len(gaps), np.uint8)
    _fill_in(text, ends, gaps, np.frombuffer(spelled.data, np.uint8), spelled.ends.copy(), out)
    return Packed(out.tobytes(), ends[0])


@lean_kernel
def _fill_in(text: Array, ends: Array, gaps: Array, spelled: Array, nexts: Array, out: Array) -> None:
    filled, copied = U(0), 0
    for row in range(1, ends.shape[1]):
        for gap in range(ends[1, row - 1], ends[1, row]):
            filled, copied = write_bytes(text, copied, gaps[gap, 3] - copied, out, filled), gaps[gap, 3]
            at = U(nexts[gaps[gap, 0]])
            while spelled[at]:
                filled, at = write_byte(spelled[at], out, filled), at + U(1)
            nexts[gaps[gap, 0]] = at + U(1)
        filled, copied = write_bytes(text, copied, ends[0, row] - copied, out, filled), ends[0, row]
        ends[0, row] = filled


@step
def _read_long(data: Array, at: Any, end: Any, zigzag: bool) -> tuple[int, Any]:
    """A varint. The place after it is past `end` if it is cut off or too long."""
    value = shift = U(0)
    while at < end and shift < U(64):
        byte = U(data[at])
        value, shift, at = value | (byte & U(0x7F)) << shift, shift + U(7), at + U(1)
        if byte < U(0x80):
            return int(np.int64(value >> U(1)) ^ -np.int64(value & U(1)) if zigzag else np.int64(value)), at
    return 0, end + U(1)


@step
def _run(
    code: Any,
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

    For each open record, the stack holds the step to return to. For each open array, it holds how many items
    are left in the block, and for each open stretch, the end of the one around it. For a record with oneofs,
    it also holds a bit for each that has had a member.
    """
    (steps, literals, zigzag), (out, gaps) = code, found
    here, depth, earlier = 0, 0, count
    while at <= end:
        action, first, second = steps[U(here), 0], steps[U(here), 1], steps[U(here), 2]
        here += 1
        if filled + U(count - earlier) > limit or depth == _DEEPEST:
            return TOO_LARGE, filled, count
        if filled + U(second * (action == LITERAL) + _SLACK) > U(len(out)) or count == len(gaps):
            return _FULL, filled, count
        if action == LITERAL:
            filled = write_bytes(literals, first, second, out, filled)
        elif action == STRING or action == LEAVE_GAP or action == SKIP or action == ENTER:  # noqa: SIM109
            size = first
            if action == STRING or action == ENTER or size == COUNTED:  # noqa: SIM109
                size, at = _read_long(data, at, end, zigzag)
            if at > end or U(size) > end - at:
                break
            if action == ENTER:
                stack[depth], depth, end = end, depth + 1, at + U(size)
                continue
            if action == LEAVE_GAP:
                gaps[count, 0], gaps[count, 1], gaps[count, 2] = second, at, at + U(size)
                gaps[count, 3], count = filled, count + 1
            elif action == STRING:
                if filled + U(LONGEST_ESCAPE * size + _SLACK) > U(len(out)):
                    return _FULL, filled, count
                filled = write_string(data, at, U(size), out, filled)
            at += U(size)
        elif action == INTEGER:
            value, at = _read_long(data, at, end, first == ZIGZAG)
            if second == 32 and value != (np.uint32(value) if first == UNSIGNED else np.int32(value)):
                break
            filled = (
                write_whole(U(value), out, filled) if first == UNSIGNED else write_integer(value, out, filled)
            )
        elif action == BOOLEAN:
            if at == end or data[at] > 1:
                break
            filled, at = write_bytes(_WORDS, 5 * data[at], 5 - data[at], out, filled), at + U(1)
        elif action == CHOOSE:
            value, at = _read_long(data, at, end, zigzag)
            if not 0 <= value < first:
                break
            here = steps[U(here + value), 1]
        elif action == JUMP or (action == IF_ENDED and at == end):
            here = first
        elif action == CALL:
            stack[depth], depth, here = here, depth + 1, first
        elif action == RETURN:
            if not depth:
                return (WRITTEN if at == end else DAMAGED), filled, count
            here, depth = stack[depth - 1], depth - 1
        elif action == COMMA:
            # A gap is a value too, though nothing is written yet.
            after_gap = count > earlier and gaps[count - 1, 3] == np.int64(filled)
            out[filled] = _COMMA
            filled += U(after_gap or (out[filled - U(1)] != _OBJECT and out[filled - U(1)] != _LIST))
        elif action == EXPECT:
            value, after = _read_long(data, at, end, False)
            here, at = (here, after) if after <= end and value == second else (first, at)
        elif action == LEAVE:
            if at != end:
                break
            end, depth = U(stack[depth - 1]), depth - 1
        elif action == BEGIN_ITEMS or action == BEGIN_ONEOFS:  # noqa: SIM109
            stack[depth], depth = 0, depth + 1
        elif action == MEMBER:
            if stack[depth - 1] & first:
                break
            stack[depth - 1] |= first
        elif action == END_ONEOFS:
            depth -= 1
        elif action == NEXT_ITEM:
            if not stack[depth - 1]:
                value, at = _read_long(data, at, end, zigzag)
                stack[depth - 1] = abs(value)
                if value < 0:
                    # The block's size in bytes follows, for readers that skip it.
                    _, at = _read_long(data, at, end, zigzag)
            if stack[depth - 1]:
                stack[depth - 1] -= 1
            else:
                here, depth = first, depth - 1
    return DAMAGED, filled, count


@lean_kernel
def _transcode(
    code: Any,
    data: Array,
    sizes: Array,
    skip: int,
    most: int,
    stack: Array,
    found: Any,
    ends: Array,
    outcomes: Array,
) -> bool:
    """False where `out` or `gaps` is too small."""
    at = filled = U(0)
    count = 0
    for row in range(len(sizes)):
        at += U(skip)
        end = at + U(sizes[row])
        limit = filled + U(min(_MOST_GROWTH * sizes[row] + _FREE_BYTES + len(code[1]), most))
        outcome, written, gaps = _run(code, data, at, end, stack, found, filled, count, limit)
        if outcome == _FULL:
            return False
        if outcome == WRITTEN:
            filled, count = written, gaps
        outcomes[row], ends[0, row + 1], ends[1, row + 1], at = outcome, filled, count, end
    return True
