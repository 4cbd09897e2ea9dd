"""The compiled scorer: keys, look-up, counts, rows of weights.

A term's row in the table is its key, two floats (its weight in the document's vector, and the
scale of what follows), then an int8 for each class. With up to 16 classes that is half a cache line.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.jit.lanes import LANES, lanes, load, prefetch, store
from streamclf.jit.perfect_hash import CACHE_LINE, propose
from streamclf.text.features import scan

U, F = np.uint64, np.float32

HIGHEST_COUNT = 0xFFFF
TERM_WEIGHT, ROW_SCALE = 2, 3  # in a row seen as floats
ROW_HEAD = 16  # bytes before the classes
LEAST_SHRINK = 0.25
GROUP_TEXTS, GROUP_KEYS = 128, 2000
# A large model does not fit the processor's cache, so each loop asks for the rows that it will need this
# many steps later, and computes while they come.
AHEAD, _WIDE_AHEAD = 96, 24
_AT_ONCE = 4  # wide rows that are added up before their sum is stored


def row_bytes(lanes: int) -> int:
    """A row that ends 16 bytes short of a cache line is padded, or every other one would cross one more."""
    size = ROW_HEAD + lanes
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
    characters, flags, pilots, rows = vocabulary[:4]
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
    propose(pilots, rows, keys[:filled], slots)
    for j in range(min(filled, AHEAD)):
        prefetch(rows, slots[j] * rows.shape[1])
    return texts, start


@step
def _count(text: int, rows: Array, scratch: Any, first: Any) -> tuple[Any, Any, Any]:
    """Count a text's known keys by slot, and list each such slot once in `found`, from `first` on.

    Gives (the list's end, known keys, all keys). No pass branches on a key, which could not be foreseen.
    """
    keys, edges, slots, found, counts = scratch[0][1], scratch[1][0], scratch[2][0], scratch[2][1], scratch[4]
    known = last = first
    for i in range(edges[text], edges[text + 1]):
        prefetch(rows, slots[i + U(AHEAD)] * rows.shape[1])
        slot = found[known] = slots[i]
        known += U(rows[slot, 0] == keys[i])
    for i in range(first, known):
        slot = found[last] = found[i]
        count = counts[slot]
        counts[slot] = count + (count < HIGHEST_COUNT)
        last += U(count == 0)
    return last, np.int64(known - first), np.int64(edges[text + 1] - edges[text])


@step
def _weigh(slot: Any, counts: Array, floats: Array, tf: Array) -> tuple[Any, Any]:
    """Clear a term's count. Gives its squared weight in the text's vector, and its row's multiplier."""
    frequency = tf[counts[slot]]
    counts[slot] = 0
    weight = frequency * floats[slot, TERM_WEIGHT]
    return weight * weight, frequency * floats[slot, ROW_SCALE]


@step
def _term(found: Array, values: Array, width: int, at: Any, end: Any) -> tuple[Any, Any]:
    """Where a term's weights start, and their multiplier. Past the end, the last term with none."""
    place = min(at, end - U(1))
    return np.int64(found[place]) * width + ROW_HEAD, values[place] * F(at < end)


@step
def _add_wide(found: Array, values: Array, start: Any, end: Any, weights: Array, sums: Array) -> None:
    """Add each of these terms' rows, times its value, to `sums`. A row is read once, from end to end."""
    width = weights.shape[1]
    while start < end:
        for later in range(_AT_ONCE):
            row = np.int64(found[start + U(_WIDE_AHEAD + later)]) * width
            prefetch(weights, row + width - 1)
            for line in range(ROW_HEAD, width - LANES, CACHE_LINE):
                prefetch(weights, row + line)
        a, p = _term(found, values, width, start, end)
        b, q = _term(found, values, width, start + U(1), end)
        c, r = _term(found, values, width, start + U(2), end)
        d, s = _term(found, values, width, start + U(3), end)
        for k in range(0, len(sums), LANES):
            one = load(weights, a + k) * p + load(weights, b + k) * q
            other = load(weights, c + k) * r + load(weights, d + k) * s
            store(sums, k, load(sums, k) + (one + other))
        start += U(_AT_ONCE)


@lean_kernel
def score_linear(
    codes: Array, sizes: Array, vocabulary: Any, linear: Any, scratch: Any, scores: Array, shares: Array
) -> None:
    """Each text's scores, and the share of its features that are known.

    scores = bias + the sum of each term's row times its multiplier / the vector's length
    """
    rows, floats, tf, unknown_weight, normalise = vocabulary[3:]
    weights, bias = linear
    ends, found, values, counts = scratch[1][1], scratch[2][1], scratch[3], scratch[4]
    wide, start, done = len(bias) > LANES, 0, 0
    while done < len(sizes):
        texts, characters = _read_group(codes[start:], sizes[done:], vocabulary, scratch)
        for i in range(texts):
            first = ends[i] if wide else U(0)
            last, known, features = _count(i, rows, scratch, first)
            # Two sums, as each must wait for its last addition.
            square, one, other = F(0), lanes(0), lanes(0)
            for j in range(first, last):
                more, value = _weigh(found[j], counts, floats, tf)
                square += more
                if wide:
                    values[j] = value
                else:
                    one, other = other, one + load(weights, found[j] * weights.shape[1] + ROW_HEAD) * value
            square += unknown_square(known, np.int64(last - first), features, unknown_weight)
            shrink = F(1) / np.sqrt(F(square)) if normalise and square > 0 else F(1)
            ends[i + 1], shares[done + i] = last, known / features if known else 0.0
            if wide:
                scores[done + i, 0] = shrink
            else:
                store(scores[done + i], 0, (one + other) * shrink + load(bias, 0))
        # Wide rows wait for the whole group, so that fetching can run on into the next text's.
        for i in range(texts if wide else 0):
            sums = scores[done + i]
            shrink = sums[0]
            for k in range(0, len(sums), LANES):
                store(sums, k, lanes(0))
            _add_wide(found, values, ends[i], ends[i + 1], weights, sums)
            for k in range(0, len(sums), LANES):
                store(sums, k, load(sums, k) * shrink + load(bias, k))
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
    found, counts = scratch[2][1], scratch[4]
    start = done = filled = 0
    while done < len(sizes):
        texts, characters = _read_group(codes[start:], sizes[done:], vocabulary, scratch)
        for i in range(texts):
            last, _, features = _count(i, vocabulary[3], scratch, U(0))
            for slot in found[:last]:
                terms[filled], tallies[filled] = slot, counts[slot]
                filled += 1
                counts[slot] = 0
            ends[done + i], totals[done + i] = filled, features
        start, done = start + characters, done + texts
