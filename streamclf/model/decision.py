"""Deciding: from scores to answers: the best labels, their probabilities, review, and memory."""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel, step
from streamclf.jit.lanes import LANES, at_least, lanes, leading, load, multiplied, store, total, whole_lanes
from streamclf.jit.perfect_hash import find
from streamclf.jit.ranks import NUMBER, higher, highest, lower, ranks, under
from streamclf.text.features import hash_each

U, F = np.uint64, np.float32

TOP = 3
_TINY = F(1e-24)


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
    # Each lane keeps its own best three, and the three best of all are among those.
    first = second = third = ranks(lanes(0), 0)
    gaps = squares = lanes(0)
    for block in range(0, classes, LANES):
        own = load(scores, block)
        gap, entry = leading(own - scores[0], classes - block), ranks(own, classes - block)
        gaps, squares = gaps + gap, squares + gap * gap
        third = higher(third, lower(second, entry))
        second = higher(second, lower(first, entry))
        first = higher(first, entry)
    one = highest(first)
    two = highest(higher(under(first, one), second))
    three = highest(higher(higher(under(first, two), under(second, two)), third))
    mean = total(gaps) / F(classes)
    return (one & NUMBER, two & NUMBER, three & NUMBER), total(squares) / F(classes) - mean * mean


@lean_kernel
def decide(scores: Array, known: Array, classes: int, calibration: Any, first: int, answers: Any) -> None:
    """Fill in the answers from `first` on, given the share of each text's features that the model knows.

    The share is negative for an untaught subject. `scores` are in whole lanes, with minus infinity past the
    last class, and are overwritten.

    Probabilities are softmax(sharpness * doubt ** 2 * scores / divisor). The divisor is the square root
    of the scores' standard deviation, or of the usual one if that is more: strong evidence is damped,
    and weak evidence is not blown up. With `relative`, it is that power of the best score.
    """
    sharpness, familiar, threshold, relative, spread, reject = calibration
    top, top_scores, review, unfamiliar = (
        answers[0][first:],
        answers[1][first:],
        answers[2][first:],
        answers[3][first:],
    )
    least = F(spread * spread) + _TINY
    # Each step waits for the one before. In short loops, the processor works on several texts meanwhile.
    for i in range(len(scores)):
        leaders, top_scores[i, 0] = _leaders(scores[i], classes)
        for place in range(TOP):
            top[i, place] = classes - leaders[place] if place < classes else -1
    for i in range(len(scores)):
        share, best, variance = abs(known[i]), scores[i, U(top[i, 0])], top_scores[i, 0]
        unfamiliar[i] = (known[i] <= 0) | (share < familiar)
        doubt = share / familiar if share < familiar else 1.0
        factor = F(sharpness * doubt * doubt) / np.sqrt(np.sqrt(variance if variance > least else least))
        if relative:
            factor = F(sharpness * doubt * doubt / max(best, 1e-6) ** relative)
        top_scores[i, 0], top_scores[i, 1] = factor, best
        if best < reject or not share > 0:
            for place in range(TOP):
                top[i, place] = -1
    for i in range(len(scores)):
        own, sums = scores[i], lanes(0)
        for block in range(0, len(own), LANES):
            powers = _exp((load(own, block) - top_scores[i, 1]) * top_scores[i, 0])
            store(own, block, powers)
            sums = sums + powers
        top_scores[i, 0] = F(1) / total(sums)
    for i in range(len(scores)):
        part = top_scores[i, 0]
        for place in range(TOP):
            top_scores[i, place] = scores[i, U(top[i, place])] * part if top[i, place] >= 0 else F(0)
        review[i] = unfamiliar[i] | (top[i, 0] < 0) | (not top_scores[i, 0] >= threshold)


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
def sum_parents(chances: Array, eldest: Array, exclusive: bool, child: Array, confidence: Array) -> None:
    """Each text's likeliest parent, as its `eldest` child, and the chance that one of its labels is right.

    Chances of `exclusive` labels are relative to their total. Others are probabilities, taken as independent.
    """
    for i in range(len(chances)):
        own, whole, best = chances[i], F(0), eldest[0]
        for k in range(len(eldest)):
            whole += own[k]
        for k in range(len(eldest)):
            if eldest[k] != k:
                own[eldest[k]] += own[k] if exclusive else own[k] * (1 - own[eldest[k]])
        for k in range(len(eldest)):
            if own[eldest[k]] > own[best]:
                best = eldest[k]
        child[i], confidence[i] = best, min(own[best] / whole if exclusive else own[best], F(1))


@lean_kernel
def recall(
    codes: Array,
    sizes: Array,
    pilots: Array,
    rows: Array,
    first: int,
    answers: Any,
    human: Array,
    spare: Array,
) -> None:
    """Give a training text the label that it was taught. A row is its hash and 1 + that label.

    Past the labels, that number is one of the model's sets of them. `spare` has a word for each text.
    """
    top, top_scores, review, unfamiliar = answers
    hash_each(codes, sizes, spare)
    # In a loop of their own, the look-ups wait for memory together.
    for i in range(len(sizes)):
        spare[i] = rows[find(pilots, rows, spare[i]), 1]
    for i in range(first, first + len(sizes)):
        taught = spare[i - first]
        if taught:
            for place in range(TOP):
                top[i, place], top_scores[i, place] = -1, 0
            top[i, 0], top_scores[i, 0], human[i] = taught - U(1), 1, True
            review[i] = unfamiliar[i] = False
