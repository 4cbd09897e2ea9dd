"""The compiled scorer: keys, look-up, counts, rows of weights, softmax.

A term's row in the table is its key, two floats (its weight in the document's vector, and the
scale of what follows), then an int8 for each class. With up to 16 classes that is half a cache line.
"""

from typing import Any

import numpy as np

from streamclf.model.compiled import LANES, add_scaled, lean_kernel, no_lanes, step, store_lanes
from streamclf.model.lookup import find
from streamclf.text.features import scan, text_hash
from streamclf.text.folding import Array

U, F = np.uint64, np.float32

TOP = 3
HIGHEST_COUNT = 0xFFFF
TERM_WEIGHT, ROW_SCALE = 2, 3  # in a row seen as floats
ROW_HEAD = 16  # bytes before the classes


@step
def _count(keys: Array, pilots: Array, rows: Array, counts: Array, slots: Array) -> tuple[int, int]:
    """Count the known keys by slot, and list their slots. Gives (distinct terms, unknown occurrences)."""
    for i in range(len(keys)):
        slots[i] = find(pilots, rows, keys[i])
    missing = U(len(rows) - 1)
    distinct = unknown = U(0)
    for i in range(len(keys)):
        slot = slots[i]
        count = counts[slot]
        counts[slot] = count + (count < HIGHEST_COUNT)
        slots[distinct] = slot
        distinct += U(count == 0)
        unknown += U(slot == missing)
    return np.int64(distinct), np.int64(unknown)  # type: ignore[return-value]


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
def _add_rows(slots: Array, values: Array, weights: Array, scores: Array) -> None:
    width, block = weights.shape[1], 0
    while block + 2 * LANES <= len(scores):
        low, high = no_lanes(), no_lanes()
        for i in range(len(slots)):
            at = slots[i] * width + ROW_HEAD + block
            low = add_scaled(low, weights, at, values[i])
            high = add_scaled(high, weights, at + LANES, values[i])
        store_lanes(scores, block, low)
        store_lanes(scores, block + LANES, high)
        block += 2 * LANES
    if block < len(scores):
        low = no_lanes()
        for i in range(len(slots)):
            low = add_scaled(low, weights, slots[i] * width + ROW_HEAD + block, values[i])
        store_lanes(scores, block, low)


@step
def _exp(x: Any) -> Any:
    """e ** x for x <= 0, as (e ** (x / 64)) ** 64: within 0.00001, and it runs in vector lanes."""
    y = (x if x > F(-60) else F(-60)) * F(1 / 64)
    power = F(1) + y * (F(1) + y * (F(1 / 2) + y * (F(1 / 6) + y * F(1 / 24))))
    for _ in range(6):
        power *= power
    return power


@step
def _rank(scores: Array, classes: int, sharpness: Any, top: Array, top_scores: Array) -> None:
    """The best three of softmax(sharpness * scores). Overwrites `scores`."""
    best = scores[0]
    for k in range(classes):
        best = scores[k] if scores[k] > best else best
    for k in range(len(scores)):
        scores[k] = _exp((scores[k] - best) * sharpness)
    # Positive floats order as their bits do. With the class below them, sorting needs no branch.
    first = second = third = np.int64(0)
    total = F(0)
    for k in range(classes):
        total += scores[k]
        entry = np.int64(F(scores[k]).view(np.int32)) << 32 | classes - k
        third = max(third, min(second, entry))
        second = max(second, min(first, entry))
        first = max(first, entry)
    for place, entry in enumerate((first, second, third)):
        if place < classes:
            top[place] = classes - (entry & 0xFFFFFFFF)
            top_scores[place] = scores[top[place]] / total


@step
def _answer(
    scores: Array,
    classes: int,
    known: Any,
    calibration: Any,
    i: int,
    top: Array,
    top_scores: Array,
    review: Array,
) -> None:
    """Fill in text i's answer, given the share of its features that the model knows."""
    sharpness, familiar, threshold = calibration
    for place in range(TOP):
        top[i, place], top_scores[i, place] = -1, 0
    if known > 0:
        doubt = F(known / familiar if known < familiar else 1)
        _rank(scores, classes, F(sharpness) * doubt * doubt, top[i], top_scores[i])
    review[i] = known <= 0 or known < familiar or not top_scores[i, 0] >= threshold


@lean_kernel
def classify_linear(
    codes: Array,
    sizes: Array,
    vocabulary: Any,
    linear: Any,
    calibration: Any,
    scratch: Any,
    first: int,
    top: Array,
    top_scores: Array,
    review: Array,
) -> None:
    characters, flags, pilots, rows, floats, tf, unknown_weight, normalise = vocabulary
    weights, bias, classes, reject = linear
    keys, slots, values, counts, scores = scratch
    start = 0
    for i in range(len(sizes)):
        low, high = scan(codes[start : start + sizes[i]], characters, flags, keys, None)
        start += sizes[i]
        distinct, unknown = _count(keys[low:high], pilots, rows, counts, slots)
        square = _weigh(slots[:distinct], counts, floats, tf, values) + unknown * unknown_weight**2
        _add_rows(slots[:distinct], values, weights, scores)
        shrink = F(1 / np.sqrt(square) if normalise and square > 0 else 1)
        accepted = 0
        for k in range(len(scores)):
            scores[k] = scores[k] * shrink + bias[k]
            accepted += scores[k] >= reject
        known = 1 - unknown / (high - low) if accepted and high > low else 0.0
        _answer(scores, classes, known, calibration, first + i, top, top_scores, review)


@lean_kernel
def answer_each(
    scores: Array, known: Array, calibration: Any, top: Array, top_scores: Array, review: Array
) -> None:
    """Answers from any scorer's float32 scores, which it overwrites."""
    for i in range(len(scores)):
        _answer(scores[i], scores.shape[1], known[i], calibration, i, top, top_scores, review)


@lean_kernel
def recall(
    codes: Array,
    sizes: Array,
    pilots: Array,
    rows: Array,
    first: int,
    top: Array,
    top_scores: Array,
    review: Array,
    human: Array,
) -> None:
    """Give a training text the label that it was taught. A row is its hash and 1 + that label."""
    start = 0
    for i in range(first, first + len(sizes)):
        size = sizes[i - first]
        taught = rows[find(pilots, rows, text_hash(codes[start : start + size])), 1]
        start += size
        if taught:
            for place in range(TOP):
                top[i, place], top_scores[i, place] = -1, 0
            top[i, 0], top_scores[i, 0], review[i], human[i] = taught - U(1), 1, False, True


@lean_kernel
def count_terms(
    codes: Array,
    sizes: Array,
    vocabulary: Any,
    scratch: Any,
    ends: Array,
    found: Array,
    tallies: Array,
    totals: Array,
) -> None:
    """Each text's slots and their counts, as a sparse matrix, and how many features it has in all."""
    characters, flags, pilots, rows = vocabulary[:4]
    keys, slots, _, counts, _ = scratch
    start = filled = 0
    for i in range(len(sizes)):
        low, high = scan(codes[start : start + sizes[i]], characters, flags, keys, None)
        start += sizes[i]
        distinct, _ = _count(keys[low:high], pilots, rows, counts, slots)
        for slot in slots[:distinct]:
            if slot != len(rows) - 1:
                found[filled], tallies[filled] = slot, counts[slot]
                filled += 1
            counts[slot] = 0
        ends[i], totals[i] = filled, high - low
