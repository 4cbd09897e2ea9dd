"""The compiled scorer: keys, look-up, counts, rows of weights, softmax.

A term's row in the table is its key, two floats (its weight in the document's vector, and the
scale of what follows), then an int8 for each class. With up to 16 classes that is half a cache line.
"""

from typing import Any

import numpy as np
from numba.extending import register_jitable

from streamclf.model.compiled import LANES, at_least, lanes, lean_kernel, load, prefetch, step, store, total
from streamclf.text.features import scan, text_hash
from streamclf.text.folding import Array
from streamclf.text.lookup import find, propose

U, F = np.uint64, np.float32

TOP = 3
HIGHEST_COUNT = 0xFFFF
TERM_WEIGHT, ROW_SCALE = 2, 3  # in a row seen as floats
ROW_HEAD = 16  # bytes before the classes
_CLASS = (1 << 30) - 1
_TINY = F(1e-24)


def whole_lanes(classes: int) -> int:
    return -(-classes // LANES) * LANES


@register_jitable  # type: ignore[untyped-decorator]
def unknown_square(known: Any, distinct: Any, features: Any, weight: float) -> Any:
    """What a text's unknown features add to its vector's squared length, for numbers or arrays.

    They are not counted one by one, but taken to repeat as often as the `known` ones do.
    """
    return (features - known) * distinct / (known + (known == 0)) * weight**2


@step
def _count(
    keys: Array, pilots: Array, rows: Array, counts: Array, slots: Array, found: Array
) -> tuple[Any, Any]:
    """Count the known keys by slot, and list their slots. Gives (distinct terms, unknown occurrences).

    Each pass is short and has no branch, so the processor has many of its cache misses under way at once.
    """
    propose(pilots, rows, keys, slots)
    for i in range(len(keys)):
        prefetch(rows, slots[i] * rows.shape[1])
        prefetch(rows, (slots[i] + 1) * rows.shape[1] - 1)
    known = distinct = U(0)
    for i in range(len(keys)):
        slot = found[known] = slots[i]
        known += U(rows[slot, 0] == keys[i])
    for i in range(known):
        slot = slots[distinct] = found[i]
        count = counts[slot]
        counts[slot] = count + (count < HIGHEST_COUNT)
        distinct += U(count == 0)
    return np.int64(distinct), len(keys) - np.int64(known)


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


@step
def _exp(x: Any) -> Any:
    """e ** x in each lane, for x <= 0, as (e ** (x / 64)) ** 64: within 0.00001."""
    y = at_least(x, -60) * (1 / 64)
    power = (((y * (1 / 24) + 1 / 6) * y + 1 / 2) * y + 1) * y + 1
    for _ in range(6):
        power = power * power
    return power


@step
def _leaders(scores: Array, classes: int) -> tuple[Any, Any]:
    """The best three classes, each as a number to take from `classes`, and the scores' variance."""
    first = second = third = np.int64(0)
    gaps = square = F(0)
    for k in range(classes):
        gap = scores[k] - scores[0]
        gaps += gap
        square += gap * gap
        # A float's bits can be made to order as it does. With the class below them, sorting needs no branch.
        bits = np.int64(F(scores[k]).view(np.int32))
        entry = ((bits ^ (bits >> 31 & 0x7FFFFFFF)) + 0x80000000) << 30 | classes - k
        third = max(third, min(second, entry))
        second = max(second, min(first, entry))
        first = max(first, entry)
    mean = gaps / F(classes)
    return (first & _CLASS, second & _CLASS, third & _CLASS), square / F(classes) - mean * mean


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
    """Fill in text i's answer, given the share of its features that the model knows. Overwrites `scores`.

    Past the last class, scores are minus infinity.
    Probabilities are softmax(sharpness * doubt ** 2 * scores / divisor). The divisor is the square root
    of the scores' standard deviation, or of the usual one if that is more: strong evidence is damped,
    and weak evidence is not blown up. With `relative`, it is that power of the best score.
    """
    sharpness, familiar, threshold, relative, spread = calibration
    leaders, variance = _leaders(scores, classes)
    doubt = known / familiar if known < familiar else 1.0
    least = F(spread * spread) + _TINY
    factor = F(sharpness * doubt * doubt) / np.sqrt(np.sqrt(variance if variance > least else least))
    best, sums = scores[classes - leaders[0]], lanes(0)
    if relative:
        factor = F(sharpness * doubt * doubt / max(best, 1e-6) ** relative)
    for block in range(0, len(scores), LANES):
        powers = _exp((load(scores, block) - best) * factor)
        store(scores, block, powers)
        sums = sums + powers
    share = F(1) / total(sums)
    for place in range(TOP):
        answered = known > 0 and place < classes
        top[i, place] = classes - leaders[place] if answered else -1
        top_scores[i, place] = scores[classes - leaders[place]] * share if answered else F(0)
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
    keys, slots, found, values, counts, scores = scratch
    start = 0
    for i in range(len(sizes)):
        low, high = scan(codes[start : start + sizes[i]], characters, flags, keys, None)
        start += sizes[i]
        distinct, unknown = _count(keys[low:high], pilots, rows, counts, slots, found)
        square = _weigh(slots[:distinct], counts, floats, tf, values)
        square += unknown_square(high - low - unknown, distinct, high - low, unknown_weight)
        shrink = F(1) / np.sqrt(F(square)) if normalise and square > 0 else F(1)
        _add_rows(slots[:distinct], values, weights, shrink, bias, scores)
        accepted = reject == -np.inf
        if not accepted:
            for k in range(classes):
                accepted |= scores[k] >= reject
        known = 1 - unknown / (high - low) if accepted and high > low else 0.0
        _answer(scores, classes, known, calibration, first + i, top, top_scores, review)


@lean_kernel
def _answer_rows(
    scores: Array, known: Array, calibration: Any, row: Array, top: Array, top_scores: Array, review: Array
) -> None:
    for i in range(len(scores)):
        for k in range(len(row)):
            row[k] = scores[i, k] if k < scores.shape[1] else -np.inf
        _answer(row, scores.shape[1], known[i], calibration, i, top, top_scores, review)


def answer_each(
    scores: Array, known: Array, calibration: Any, top: Array, top_scores: Array, review: Array
) -> None:
    """Answers from any scorer's float32 scores."""
    _answer_rows(
        scores, known, calibration, np.zeros(whole_lanes(scores.shape[1]), F), top, top_scores, review
    )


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
    terms: Array,
    tallies: Array,
    totals: Array,
) -> None:
    """Each text's slots and their counts, as a sparse matrix, and how many features it has in all."""
    characters, flags, pilots, rows = vocabulary[:4]
    keys, slots, found, _, counts, _ = scratch
    start = filled = 0
    for i in range(len(sizes)):
        low, high = scan(codes[start : start + sizes[i]], characters, flags, keys, None)
        start += sizes[i]
        distinct, _ = _count(keys[low:high], pilots, rows, counts, slots, found)
        for slot in slots[:distinct]:
            terms[filled], tallies[filled] = slot, counts[slot]
            filled += 1
            counts[slot] = 0
        ends[i], totals[i] = filled, high - low
