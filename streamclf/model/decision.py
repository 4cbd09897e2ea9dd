"""Deciding: from scores to answers: the best labels, their probabilities, review, and memory."""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.jit.lanes import LANES, at_least, lanes, load, multiplied, store, total
from streamclf.jit.perfect_hash import find
from streamclf.text.features import text_hash

U, F = np.uint64, np.float32

TOP = 3
_CLASS = (1 << 30) - 1
_TINY = F(1e-24)


def whole_lanes(classes: int) -> int:
    return -(-classes // LANES) * LANES


def in_lanes(scores: Array) -> Array:
    """A copy, with minus infinity from the last class to the end of its lanes."""
    padded = np.full((len(scores), whole_lanes(scores.shape[1])), -np.inf, F)
    padded[:, : scores.shape[1]] = scores
    return padded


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
def _answer(scores: Array, classes: int, known: Any, calibration: Any, i: int, answers: Any) -> None:
    """Fill in text i's answer, given the share of its features that the model knows. Overwrites `scores`.

    The share is negative for an untaught subject. Past the last class, scores are minus infinity.
    Probabilities are softmax(sharpness * doubt ** 2 * scores / divisor). The divisor is the square root
    of the scores' standard deviation, or of the usual one if that is more: strong evidence is damped,
    and weak evidence is not blown up. With `relative`, it is that power of the best score.
    """
    sharpness, familiar, threshold, relative, spread, reject = calibration
    top, top_scores, review, unfamiliar = answers
    untaught, known = known < 0, abs(known)
    leaders, variance = _leaders(scores, classes)
    unfamiliar[i] = untaught or known <= 0 or known < familiar
    if scores[classes - leaders[0]] < reject:
        known = 0.0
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
    review[i] = unfamiliar[i] or known <= 0 or not top_scores[i, 0] >= threshold


@lean_kernel
def decide(scores: Array, known: Array, classes: int, calibration: Any, first: int, answers: Any) -> None:
    """Fill in the answers from `first` on. Overwrites `scores`, which are in whole lanes."""
    for i in range(len(scores)):
        _answer(scores[i], classes, known[i], calibration, first + i, answers)


@step
def _following(scores: Array, classes: int, last: Any) -> Any:
    """The class that ranks next after `last`."""
    found = -1
    for k in range(classes):
        lower = scores[k] < scores[last] or (scores[k] == scores[last] and k > last)
        if lower and (found < 0 or scores[k] > scores[found]):
            found = k
    return found


@lean_kernel
def decide_sets(
    scores: Array,
    known: Array,
    classes: int,
    calibration: Any,
    cuts: Any,
    first: int,
    answers: Any,
    more: Any,
) -> None:
    """As `decide`, with each label decided by itself. `scores` become the labels' probabilities.

    A set's certainty is a power of the product, over all labels, of the probability of the likelier side,
    or for the best label, of the side that was chosen.
    """
    sharpness, familiar, threshold = calibration[:3]
    offset, bonus, cut, power = F(cuts[0]), F(cuts[1]), F(cuts[2]), F(cuts[3])
    always = cuts[4] > 0
    top, top_scores, review, unfamiliar = answers
    sizes, certainty = more
    for row in range(len(scores)):
        i, own, share = first + row, scores[row], abs(known[row])
        unfamiliar[i] = known[row] <= 0 or share < familiar
        leaders, _ = _leaders(own, classes)
        own[classes - leaders[0]] += bonus
        size = 0
        for place in range(top.shape[1]):
            label = -1
            if share > 0 and place < min(classes, TOP):
                label = classes - leaders[place]
            elif share > 0 and place < classes and size == place:
                label = _following(own, classes, top[i, place - 1])
            chosen = label >= 0 and (own[label] + offset > cut or (always and place == 0))
            top[i, place] = label if chosen or place < TOP else -1
            size += chosen
        doubt = share / familiar if share < familiar else 1.0
        factor, product = F(sharpness * doubt * doubt) + _TINY, lanes(1)
        for block in range(0, len(own), LANES):
            # With yes = e ** min(x, 0) and no = e ** min(-x, 0), the probability is yes / (yes + no).
            leads = at_least((load(own, block) + offset) * factor, -60)
            above = at_least(leads, 0)
            yes = _exp(leads - above)
            both = yes + _exp(above * -1)
            store(own, block, yes / both)
            product = product * both
        against, best = multiplied(product), own[classes - leaders[0]]
        if size and best < 0.5:
            against *= (1 - best) / best
        sizes[i], certainty[i] = size, against**-power if share > 0 else F(0)
        for place in range(top.shape[1]):
            top_scores[i, place] = own[top[i, place]] if top[i, place] >= 0 else F(0)
        review[i] = unfamiliar[i] or not certainty[i] >= threshold


@lean_kernel
def sum_parents(chances: Array, families: Array, exclusive: bool, child: Array, confidence: Array) -> None:
    """Each text's likeliest family, and the chance that one of its labels is right.

    Chances of `exclusive` labels are relative to their total. Others are probabilities, taken as independent.
    """
    for i in range(len(chances)):
        own, whole, best = chances[i], F(0), families[0]
        for k in range(len(families)):
            whole += own[k]
        for k in range(len(families)):
            if families[k] != k:
                own[families[k]] += own[k] if exclusive else own[k] * (1 - own[families[k]])
        for k in range(len(families)):
            if own[families[k]] > own[best]:
                best = families[k]
        child[i], confidence[i] = best, min(own[best] / whole if exclusive else own[best], F(1))


@lean_kernel
def recall(
    codes: Array, sizes: Array, pilots: Array, rows: Array, first: int, answers: Any, human: Array
) -> None:
    """Give a training text the label that it was taught. A row is its hash and 1 + that label.

    Past the labels, that number is one of the model's sets of them.
    """
    top, top_scores, review, unfamiliar = answers
    start = 0
    for i in range(first, first + len(sizes)):
        size = sizes[i - first]
        taught = rows[find(pilots, rows, text_hash(codes[start : start + size])), 1]
        start += size
        if taught:
            for place in range(TOP):
                top[i, place], top_scores[i, place] = -1, 0
            top[i, 0], top_scores[i, 0], human[i] = taught - U(1), 1, True
            review[i] = unfamiliar[i] = False
