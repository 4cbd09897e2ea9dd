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
from streamclf.jit.perfect_hash import propose
from streamclf.text.features import scan

U, F = np.uint64, np.float32

HIGHEST_COUNT = 0xFFFF
TERM_WEIGHT, ROW_SCALE = 2, 3  # in a row seen as floats
ROW_HEAD = 16  # bytes before the classes
LEAST_SHRINK = 0.25
GROUP_TEXTS, GROUP_KEYS = 32, 300


@register_jitable  # type: ignore[untyped-decorator]
def unknown_square(known: Any, distinct: Any, features: Any, weight: float) -> Any:
    """What a text's unknown features add to its vector's squared length, for numbers or arrays.

    They are not counted one by one, but taken to repeat as often as the `known` ones do.
    """
    return (features - known) * distinct / (known + (known == 0)) * weight**2


@step
def _read_group(codes: Array, sizes: Array, vocabulary: Any, scratch: Any) -> tuple[int, int]:
    """Scan the first few texts, propose a slot for each key, and start to fetch those rows.

    Short texts go in groups so that they wait for memory once, together. Text i's keys and slots run
    from edges[i] to edges[i + 1]. Gives how many texts and characters were read.
    """
    characters, flags, pilots, rows = vocabulary[:4]
    scanned, keys, edges, slots = scratch[:4]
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
    for j in range(filled):
        prefetch(rows, slots[j] * rows.shape[1])
        prefetch(rows, (slots[j] + 1) * rows.shape[1] - 1)
    return texts, start


@step
def _count(keys: Array, slots: Array, rows: Array, counts: Array, found: Array) -> tuple[Any, Any]:
    """Count the known keys by slot, and leave each such slot once at the start of `slots`.

    Gives (distinct terms, known occurrences). No pass branches on a key, which could not be foreseen.
    """
    known = distinct = U(0)
    for i in range(len(keys)):
        slot = found[known] = slots[i]
        known += U(rows[slot, 0] == keys[i])
    for i in range(known):
        slot = slots[distinct] = found[i]
        count = counts[slot]
        counts[slot] = count + (count < HIGHEST_COUNT)
        distinct += U(count == 0)
    return np.int64(distinct), np.int64(known)


@step
def _weigh(slots: Array, counts: Array, floats: Array, tf: Array, values: Array) -> Any:
    """Give each term its row's multiplier, and clear its count. Gives the vector's squared length."""
    square = F(0)
    for i in range(len(slots)):
        slot = slots[i]
        frequency = tf[counts[slot]]
        counts[slot] = 0
        weight = frequency * floats[slot, TERM_WEIGHT]
        square += weight * weight
        values[i] = frequency * floats[slot, ROW_SCALE]
    return square


@step
def _add_rows(slots: Array, values: Array, weights: Array, shrink: Any, bias: Array, scores: Array) -> None:
    """scores = bias + shrink * the sum of each row times its value"""
    width, block = weights.shape[1], 0
    while block < len(scores):
        # Two sums at a time, as each must wait for its last addition: of two blocks, or of two rows.
        one = other = lanes(0)
        if block + LANES < len(scores):
            for i in range(len(slots)):
                at = slots[i] * width + ROW_HEAD + block
                one = one + load(weights, at) * values[i]
                other = other + load(weights, at + LANES) * values[i]
            store(scores, block + LANES, other * shrink + load(bias, block + LANES))
        else:
            for i in range(len(slots)):
                one, other = other, one + load(weights, slots[i] * width + ROW_HEAD + block) * values[i]
            one = one + other
        store(scores, block, one * shrink + load(bias, block))
        block += 2 * LANES


@lean_kernel
def score_linear(
    codes: Array, sizes: Array, vocabulary: Any, linear: Any, scratch: Any, scores: Array, shares: Array
) -> None:
    """Each text's scores, and the share of its features that are known."""
    rows, floats, tf, unknown_weight, normalise = vocabulary[3:]
    weights, bias = linear
    _, keys, edges, slots, found, values, counts = scratch
    start = done = 0
    while done < len(sizes):
        texts, characters = _read_group(codes[start:], sizes[done:], vocabulary, scratch)
        for i in range(texts):
            own = slots[edges[i] : edges[i + 1]]
            distinct, known = _count(keys[edges[i] : edges[i + 1]], own, rows, counts, found)
            square = _weigh(own[:distinct], counts, floats, tf, values)
            square += unknown_square(known, distinct, len(own), unknown_weight)
            shrink = F(1) / np.sqrt(F(square)) if normalise and square > 0 else F(1)
            _add_rows(own[:distinct], values, weights, shrink, bias, scores[done + i])
            shares[done + i] = known / len(own) if known else 0.0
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
    _, keys, edges, slots, found, _, counts = scratch
    start = done = filled = 0
    while done < len(sizes):
        texts, characters = _read_group(codes[start:], sizes[done:], vocabulary, scratch)
        for i in range(texts):
            own = slots[edges[i] : edges[i + 1]]
            distinct, _ = _count(keys[edges[i] : edges[i + 1]], own, vocabulary[3], counts, found)
            for slot in own[:distinct]:
                terms[filled], tallies[filled] = slot, counts[slot]
                filled += 1
                counts[slot] = 0
            ends[done + i], totals[done + i] = filled, len(own)
        start, done = start + characters, done + texts
