"""The compiled scorer: keys, look-up, counts, rows of weights.

A term has a cell and a row. Its cell is the top of its key, above a count. Cells are small enough to stay
in the processor's cache, and each thread has its own. Its row is an int8 for each class, and ends in two
floats: its weight in the document's vector, and the scale of the int8s. Only a text's distinct known terms
need their rows.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from streamclf.jit.arrays import CACHE_LINE, Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.jit.lanes import LANES, add_product, lanes, load, prefetch, store, whole_lanes
from streamclf.jit.perfect_hash import propose
from streamclf.text.features import LONGEST_TEXT, room, scan

U, F = np.uint64, np.float32

HIGHEST_COUNT = 0xFFFF
_COUNT = U((1 << room(LONGEST_TEXT).bit_length()) - 1)  # the bits of a cell that no text can overflow
KEY_BITS = ~_COUNT
TERM_WEIGHT, ROW_SCALE = -2, -1  # in a row seen as floats
_FLOAT_BYTES = 8
LEAST_SHRINK = 0.25
GROUP_TEXTS, GROUP_KEYS = 128, 2000
# A large model does not fit the processor's cache, so each loop asks for what it will need this many steps
# later, and computes while it comes.
AHEAD, _NEARER = 64, 32
_AT_ONCE = 4  # wide rows that are added up before their sum is stored


def row_bytes(classes: int) -> int:
    """A row that ends 16 bytes short of a cache line is padded, or every other one would cross one more."""
    size = whole_lanes(classes + _FLOAT_BYTES)
    return size + LANES * (size % CACHE_LINE == CACHE_LINE - LANES)


@register_jitable  # type: ignore[untyped-decorator]
def unknown_square(known: Any, distinct: Any, features: Any, weight: float) -> Any:
    """What a text's unknown features add to its vector's squared length, for numbers or arrays.

    They are not counted one by one, but taken to repeat as often as the `known` ones do.
    """
    return (features - known) * distinct / (known + (known == 0)) * weight**2


@step
def _read_group(codes: Array, sizes: Array, vocabulary: Any, scratch: Any) -> tuple[int, int]:
    """Scan the first few texts, and propose a slot for each key. Gives how many texts and characters.

    Short texts go in groups, so that one's rows are fetched while another is counted. Text i's keys and
    slots run from edges[i] to edges[i + 1].
    """
    characters, flags, pilots = vocabulary[:3]
    scanned, keys, edges, slots = scratch[0][0], scratch[0][1], scratch[1][0], scratch[2][0]
    texts = start = filled = 0
    while texts < min(len(sizes), GROUP_TEXTS) and filled < GROUP_KEYS:
        low, high = scan(codes[start : start + sizes[texts]], characters, flags, scanned, None)
        for j in range(high - low):
            keys[U(filled + j)] = scanned[U(low + j)]
        start += sizes[texts]
        filled += high - low
        texts += 1
        edges[texts] = filled
    propose(pilots, scratch[4], keys[:filled], slots)
    return texts, start


@step
def _count(text: int, scratch: Any, first: Any) -> tuple[Any, Any]:
    """Count a text's known keys in their cells, and list each such slot once in `found`, from `first` on.

    Gives the list's end, and how many keys the text has. A branch on a key could not be foreseen, so none is.
    """
    keys, edges, slots, found, cells = scratch[0][1], scratch[1][0], scratch[2][0], scratch[2][1], scratch[4]
    last = first
    for i in range(edges[text], edges[text + 1]):
        prefetch(cells, slots[i + U(_NEARER)])
        slot = found[last] = slots[i]
        cell = cells[slot]
        count = cell ^ (keys[i] & KEY_BITS)  # or more than any count, if this is another key's cell
        cells[slot] = cell + U(count <= _COUNT)
        last += U(count == 0)
    return last, np.int64(edges[text + 1] - edges[text])


@step
def _take_count(cells: Array, slot: Any) -> Any:
    """Leaves the cell ready for the next text."""
    cell = cells[slot]
    cells[slot] = cell & KEY_BITS
    return cell & _COUNT


@step
def _weigh(floats: Array, slot: Any, frequency: Any) -> tuple[Any, Any, Any]:
    """Where a term's row starts, its multiplier, and the term's squared weight in the text's vector."""
    weight = frequency * floats[slot, TERM_WEIGHT]
    return np.int64(slot) * floats.strides[0], frequency * floats[slot, ROW_SCALE], weight * weight


@step
def _add_narrow(
    found: Array, tfs: Array, start: Any, end: Any, rows: Array, floats: Array, sums: Array
) -> Any:
    """Set `sums` to these terms' rows, each times its multiplier. Gives the sum of their squared weights."""
    # Two sums, as each must wait for its last addition.
    square, one, other = F(0), lanes(0), lanes(0)
    for j in range(start, end):
        prefetch(rows, found[j + U(AHEAD)] * rows.shape[1])
        row, multiplier, more = _weigh(floats, found[j], tfs[j])
        square, one, other = square + more, other, add_product(one, load(rows, row), multiplier)
    store(sums, 0, one + other)
    return square


@step
def _term(found: Array, tfs: Array, floats: Array, at: Any, end: Any) -> tuple[Any, Any, Any]:
    """Past the end, the last term with no weight."""
    place = min(at, end - U(1))
    return _weigh(floats, found[place], tfs[place] * F(at < end))


@step
def _add_wide(found: Array, tfs: Array, start: Any, end: Any, rows: Array, floats: Array, sums: Array) -> Any:
    """As `_add_narrow`, for more classes than lanes. A row is read once, from end to end."""
    square, width = F(0), rows.shape[1]
    for k in range(0, len(sums), LANES):
        store(sums, k, lanes(0))
    while start < end:
        for later in range(_AT_ONCE):
            row = np.int64(found[start + U(_NEARER + later)]) * width
            prefetch(rows, row + width - 1)
            for line in range(0, width - LANES, CACHE_LINE):
                prefetch(rows, row + line)
        a, p, first = _term(found, tfs, floats, start, end)
        b, q, second = _term(found, tfs, floats, start + U(1), end)
        c, r, third = _term(found, tfs, floats, start + U(2), end)
        d, s, fourth = _term(found, tfs, floats, start + U(3), end)
        square += (first + second) + (third + fourth)
        for k in range(0, len(sums), LANES):
            half = add_product(add_product(load(sums, k), load(rows, a + k), p), load(rows, b + k), q)
            store(sums, k, add_product(add_product(half, load(rows, c + k), r), load(rows, d + k), s))
        start += U(_AT_ONCE)
    return square


@lean_kernel
def score_linear(
    codes: Array, sizes: Array, vocabulary: Any, bias: Array, scratch: Any, scores: Array, shares: Array
) -> None:
    """Each text's scores, and the share of its features that are known.

    scores = bias + the sum of each term's row times its multiplier / the vector's length
    """
    rows, floats, tf, unknown_weight, normalise = vocabulary[3:]
    ends, found, tfs, cells = scratch[1][1], scratch[2][1], scratch[3], scratch[4]
    start = done = 0
    while done < len(sizes):
        texts, characters = _read_group(codes[start:], sizes[done:], vocabulary, scratch)
        for i in range(texts):
            last, features = _count(i, scratch, ends[i])
            known = np.int64(0)
            for j in range(ends[i], last):
                count = _take_count(cells, found[j])
                known, tfs[j] = known + np.int64(count), tf[min(count, U(HIGHEST_COUNT))]
            ends[i + 1], shares[done + i] = last, known / features if known else 0.0
            scores[done + i, 0] = unknown_square(known, np.int64(last - ends[i]), features, unknown_weight)
        # Rows wait for the whole group, so that fetching can run on into the next text's.
        for j in range(min(ends[texts], U(AHEAD))):
            prefetch(rows, found[j] * rows.shape[1])
        for i in range(texts):
            sums = scores[done + i]
            square = sums[0]
            if len(bias) > LANES:
                square += _add_wide(found, tfs, ends[i], ends[i + 1], rows, floats, sums)
            else:
                square += _add_narrow(found, tfs, ends[i], ends[i + 1], rows, floats, sums)
            shrink = F(1) / np.sqrt(square) if normalise and square > 0 else F(1)
            for k in range(0, len(sums), LANES):
                store(sums, k, add_product(load(bias, k), load(sums, k), shrink))
        start, done = start + characters, done + texts


@lean_kernel
def mark_unfamiliar(scores: Array, shares: Array, labels: int, clear_lead: float) -> None:
    """Take away the class after the labels, that of unfamiliar subjects. Where it beats them all, negate
    the text's share. Where the best label lacks a clear lead over it, shrink the scores, and so confidence.
    """
    for i in range(len(shares)):
        best = scores[i, 0]
        for k in range(labels):
            best = max(best, scores[i, k])
        lead, scores[i, labels] = best - scores[i, labels], -np.inf
        if lead < clear_lead:
            shares[i] = -shares[i] if lead < 0 else shares[i]
            shrink = F(LEAST_SHRINK + (1 - LEAST_SHRINK) * max(lead, 0) / clear_lead)
            for k in range(labels):
                scores[i, k] *= shrink


@lean_kernel
def count_terms(
    codes: Array,
    sizes: Array,
    vocabulary: Any,
    scratch: Any,
    ends: Array,
    terms: Array,
    tallies: Array,
    totals: Array,
) -> None:
    """Each text's slots and their counts, as a sparse matrix, and how many features it has in all."""
    found, cells = scratch[2][1], scratch[4]
    start = done = filled = 0
    while done < len(sizes):
        texts, characters = _read_group(codes[start:], sizes[done:], vocabulary, scratch)
        for i in range(texts):
            last, features = _count(i, scratch, U(0))
            for slot in found[:last]:
                terms[filled], tallies[filled] = slot, min(_take_count(cells, slot), U(HIGHEST_COUNT))
                filled += 1
            ends[done + i], totals[done + i] = filled, features
        start, done = start + characters, done + texts
