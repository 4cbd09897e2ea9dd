"""One compiled pass over a batch of JSON messages: it checks each, and reads its id, text and meta.

Texts go straight into the code points that the scorer reads. Making a str of an article costs half as much
as classifying it, and twice as much where its Chinese is written as \\u escapes.

The scanner takes only what it is sure of. `Decoder` reads the rest, and says what is wrong with it.
"""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.text.code_points import CodePoints, code_points, spell
from streamclf.topology.codec.json_records import UNSENT
from streamclf.topology.codec.json_tokens import (
    MINUS,
    QUOTE,
    ZERO,
    U,
    is_blank,
    read_string,
    skip_number,
    skip_spaces,
    skip_word,
)
from streamclf.topology.codec.packed import Packed
from streamclf.topology.codec.utf8_runs import MOST_READ
from streamclf.topology.messages import MAX_ID_CHARS

# What became of a message. An untidy one has a null in the result's field, or white space at its end.
LEFT, TAKEN, UNTIDY = range(3)

# Each path and each start of a path is a node. Every other place in a message is the first node.
_ELSEWHERE, _ROOT = range(2)
# A node's columns: what it is, which text field, and its run of edges. An edge is a key that leads on.
_ROLE, _FIELD, _FIRST_EDGE, _AFTER_EDGES = range(4)
_KEY_START, _KEY_SIZE, _TARGET = range(3)
_TEXT, _ID, _META, _FILE, _RESULT, _PARENT = (1 << bit for bit in range(6))

_OBJECT, _LIST, _COMMA, _COLON, _NEWLINE = b"{[,:\n"
_TO_CLOSING = ord("}") - ord("{")
_LETTER_N, _UNDERSCORE = b"n_"
_UNSENT_SIZE = len(UNSENT)
_DEEPEST, _LONGEST_NUMBER = 64, 100
# No JSON holds a NUL, so one ends each message, and a few more let characters be read without a check.
_PADDING = bytes(MOST_READ)


class Scanned(NamedTuple):
    """`outcomes` has an entry for each message, and the rest for each that was taken."""

    outcomes: Array
    ids: list[str]
    """Empty where a message has none."""
    texts: CodePoints
    metas: Array | None
    """Where each starts and ends in its message, or 0 and 0. None if no message has any."""


class JsonScanner:
    """For one thread. The texts that it gives last until its next call, which uses their memory again."""

    def __init__(self, id_field: str, text_fields: Sequence[str], enrich: str | None) -> None:
        roles = dict.fromkeys(text_fields, _TEXT) | {id_field: _ID, "meta": _META, "content_base64": _FILE}
        self._paths = _path_tables(roles | ({enrich: _RESULT} if enrich else {}), text_fields)
        shapes = len(self._paths[0]), (_DEEPEST, 2), (len(text_fields), 2)
        self._notes = tuple(np.zeros(shape, np.uint64) for shape in shapes)
        self._make_room(0)

    def scan(self, values: Sequence[bytes], sizes: Array) -> Scanned:
        """Packed values must be whole JSON, as a schema's program writes it: no NUL parts them."""
        parts, gap = ([values.data], 0) if isinstance(values, Packed) else (values, 1)
        data = np.frombuffer(b"\0".join([*parts, _PADDING]), np.uint8)
        if len(data) > len(self._ids):
            self._make_room(2 * len(data))
        outcomes, ends = np.zeros(len(values), np.uint8), np.zeros(len(values) + 1, np.int64)
        metas = np.empty((len(values), 2), np.int64)
        found = self._codes, self._ids, metas
        taken, spelled, any_meta = _scan(data, sizes, gap, self._paths, self._notes, found, ends, outcomes)
        ids, texts = spell(self._ids[:spelled]).split("\0"), CodePoints(self._read_only, ends[: taken + 1])
        ids.pop()
        return Scanned(outcomes, ids, texts, metas[:taken] if any_meta else None)

    def _make_room(self, size: int) -> None:
        # A message's text fields may need room twice, to be put in order.
        self._codes, self._ids = np.empty(2 * size, np.uint32), np.empty(size, np.uint32)
        # Like the code points of a str, so that the same compiled scorer takes both.
        self._read_only = self._codes.view()
        self._read_only.flags.writeable = False


def _path_tables(roles: dict[str, int], text_fields: Sequence[str]) -> tuple[Array, Array, Array]:
    """Nodes, edges and the edges' keys. A key may have dots, so each node leads to all that are below it."""
    parts = [tuple(path.split(".")) for path in roles]
    names = list(dict.fromkeys(path[:size] for path in parts for size in range(len(path) + 1)))
    nodes, edges, keys = [(0, 0, 0, 0)], list[tuple[int, int, int]](), ""
    for name in names:
        first, path = len(edges), ".".join(name)
        for target, other in enumerate(names, _ROOT):
            if len(other) > len(name) and other[: len(name)] == name:
                key = ".".join(other[len(name) :])
                edges.append((len(keys), len(key), target))
                keys += key
        role = (roles.get(path, 0) if name else 0) | _PARENT * (len(edges) > first)
        nodes.append((role, text_fields.index(path) if role & _TEXT else 0, first, len(edges)))
    return np.array(nodes, np.uint64), np.array(edges, np.uint64), code_points(keys).copy()


@step
def _follow(paths: Any, node: Any, codes: Array, start: Any, size: Any) -> Any:
    """The node to which the key at `start` leads."""
    nodes, edges, keys = paths
    for edge in range(nodes[node, _FIRST_EDGE], nodes[node, _AFTER_EDGES]):
        if edges[edge, _KEY_SIZE] == size:
            same = U(0)
            while same < size and keys[edges[edge, _KEY_START] + same] == codes[start + same]:
                same += U(1)
            if same == size:
                return edges[edge, _TARGET]
    return U(_ELSEWHERE)


@step
def _copy(source: Array, start: Any, end: Any, target: Array, filled: Any) -> Any:
    for place in range(end - start):
        target[filled + place] = source[start + place]
    return filled + (end - start)


@step
def _put_in_order(codes: Array, fields: Array, first: Any, filled: Any) -> None:
    spare = filled
    for field in range(len(fields)):
        spare = _copy(codes, fields[field, 0], fields[field, 1], codes, spare)
    _copy(codes, filled, spare, codes, first)


@step
def _read_scalar(data: Array, at: Any, role: Any, codes: Array, filled: Any) -> tuple[Any, Any, bool]:
    """Gives the place after it or 0, the end of its spelling in `codes`, and whether it is null."""
    if data[at] == QUOTE:
        at, filled = read_string(data, at + U(1), codes, filled)
        return at, filled, False
    if data[at] > _LIST:
        at, null = skip_word(data, at)
        return (at if null or not role & U(_TEXT | _ID) else U(0)), filled, null
    end, whole = skip_number(data, at)
    if not end or end - at > U(_LONGEST_NUMBER):
        return U(0), filled, False
    if role & U(_TEXT | _ID):
        minus_zero = whole and data[at] == MINUS and data[at + U(1)] == ZERO
        if minus_zero or (role & U(_ID) and not whole):
            return U(0), filled, False
        filled = _copy(data, at, end, codes, filled)
    return end, filled, False


@step
def _read_key(data: Array, at: Any, paths: Any, node: Any, codes: Array, spare: Any) -> tuple[Any, Any]:
    """Gives the place of the key's value or 0, and that value's node."""
    if data[at] != QUOTE:
        return U(0), node
    at, end = read_string(data, at + U(1), codes, spare)
    colon = skip_spaces(data, at)
    if not at or data[colon] != _COLON:
        return U(0), node
    return skip_spaces(data, colon + U(1)), _follow(paths, node, codes, spare, end - spare)


@step
def _is_plain_id(codes: Array, start: Any, end: Any) -> bool:
    """A NUL would be taken for the id's end."""
    for place in range(start, end):
        if not codes[place]:
            return False
    return bool(end - start <= U(MAX_ID_CHARS))


@step
def _read_message(
    data: Array, at: Any, paths: Any, notes: Any, found: Any, row: int, first: Any, spelled: Any
) -> tuple[Any, Any, Any, bool]:
    """Gives the place after the object or 0, the ends of its text and its id, and if it has a result's field.

    A line break follows each piece of its text. Any other string is decoded past the text, and dropped.
    `stack` has the node and the closing bracket of each open value, and `fields` each text field's span.
    """
    nodes, (seen, stack, fields), (codes, ids, metas) = paths[0], notes, found
    origin, filled, refused = at, first, (U(0), first, spelled, False)
    depth, node, latest_field, in_order, has_result = 0, U(_ROOT), U(0), True, False
    metas[row, 0] = metas[row, 1] = 0
    for place in range(len(fields)):
        fields[place, 0] = fields[place, 1] = 0
    at = skip_spaces(data, at)
    if data[at] != _OBJECT:
        return refused
    while True:
        # 1. A value, which stands at `node`.
        role, opened = nodes[node, _ROLE], data[at] == _OBJECT or data[at] == _LIST
        if role & U(_RESULT):
            if data[at] != _LETTER_N:
                return refused
            has_result = True
        if role & U(_META):
            metas[row, 0] = at - origin
        if opened:
            if depth == _DEEPEST or role & U(_ID | _FILE | (_TEXT if data[at] == _OBJECT else _PARENT)):
                return refused
            stack[depth, 0], stack[depth, 1] = node, data[at] + _TO_CLOSING
            depth, at = depth + 1, at + U(1)
        else:
            at, end, null = _read_scalar(data, at, role, codes, filled)
            if not at or (role & U(_FILE) and not null):
                return refused
            if role & U(_TEXT) and not null:
                if end - filled == U(_UNSENT_SIZE) and codes[filled] == _UNDERSCORE:
                    return refused
                field = nodes[node, _FIELD]
                if not fields[field, 1]:
                    fields[field, 0] = filled
                codes[end] = _NEWLINE
                filled = fields[field, 1] = end + U(1)
                in_order, latest_field = in_order and field >= latest_field, field
            elif role & U(_ID):
                if not _is_plain_id(codes, filled, end):
                    return refused
                spelled = _copy(codes, filled, end, ids, spelled)
            elif role & U(_META):
                metas[row, 1] = at - origin

        # 2. The brackets that close after it, and a comma.
        at = skip_spaces(data, at)
        while data[at] == stack[depth - 1, 1]:
            depth, at, opened = depth - 1, at + U(1), False
            if not depth:
                if not in_order:
                    _put_in_order(codes, fields, first, filled)
                return at, filled, spelled, has_result
            if nodes[stack[depth, 0], _ROLE] & U(_META):
                metas[row, 1] = at - origin
            at = skip_spaces(data, at)
        if not opened:
            if data[at] != _COMMA:
                return refused
            at = skip_spaces(data, at + U(1))

        # 3. Where the next value stands: the items of a list of texts share its node, and others have keys.
        node = stack[depth - 1, 0]
        if stack[depth - 1, 1] == _LIST + _TO_CLOSING:
            node = node if nodes[node, _ROLE] & U(_TEXT) else U(_ELSEWHERE)
            continue
        at, node = _read_key(data, at, paths, node, codes, filled)
        # Seen already means a key that is given twice, or a path that is spelled in two ways.
        if not at or (node and seen[node] == origin + U(1)):
            return refused
        seen[node] = origin + U(1)


@lean_kernel
def _scan(
    data: Array, sizes: Array, gap: int, paths: Any, notes: Any, found: Any, ends: Array, outcomes: Array
) -> tuple[int, int, bool]:
    """Gives how many messages were taken, the length of their ids, each with a NUL, and if any has meta."""
    (codes, ids, metas), seen = found, notes[0]
    for node in range(len(seen)):
        seen[node] = 0
    start = filled = spelled = U(0)
    taken, any_meta = 0, False
    for row in range(len(sizes)):
        end = start + U(sizes[row])
        at, text_end, id_end, has_result = _read_message(
            data, start, paths, notes, found, taken, filled, spelled
        )
        if at and skip_spaces(data, at) == end and not is_blank(codes[filled:text_end]):
            outcomes[row] = UNTIDY if has_result or at != end else TAKEN
            filled, spelled, ids[id_end] = text_end - U(1), id_end + U(1), 0
            any_meta |= metas[taken, 1] > 0
            taken += 1
            ends[taken] = filled
        start = end + U(gap)
    return taken, int(np.int64(spelled)), any_meta
