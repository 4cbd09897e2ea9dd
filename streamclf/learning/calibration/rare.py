"""Rare labels. A model that never answers one loses so little accuracy that nothing else would notice.

Examples say little about how rare a label will be in the stream. So a label that the model mostly misses
counts as if it had more examples, in setting its bias and the review threshold.
"""

import numpy as np

from streamclf.jit.arrays import Array

LEAST_SIZE = 1 / 3  # of the mean label's, with two labels. With more, several may be rare, and each gets less
RARE = (0.3, 0.7)  # of the mean label's examples: fully rare, and not at all
MISSED = (0.35, 0.7)  # the same, in recall
FEWEST_EXAMPLES = 3  # with fewer, a fold's model may not have seen the label at all
_BLUR = 0.15  # of the gaps' standard deviation, so that one example does not fix the bias
_STEPS, _BINS = 40, 1000


def _neglect(scores: Array, targets: Array) -> Array:
    """From 0 to 1: how rare each label is, and how often missed. It has no step, at which a few more
    examples would undo a label's lift."""
    classes = scores.shape[1]
    sizes = np.bincount(targets, minlength=classes)
    recall = np.bincount(targets, scores.argmax(axis=1) == targets, classes) / np.maximum(sizes, 1)
    rarity = np.interp(sizes * classes / max(len(targets), 1), RARE, (1, 0))
    return np.asarray((sizes >= FEWEST_EXAMPLES) * rarity * np.interp(recall, MISSED, (1, 0)))


def importance(scores: Array, targets: Array) -> Array:
    """How many times each label's examples count, given their out-of-fold scores."""
    classes = scores.shape[1]
    least = LEAST_SIZE * np.sqrt(2 / classes) * len(targets) / classes
    shortfall = np.maximum(least / np.maximum(np.bincount(targets, minlength=classes), 1) - 1, 0)
    return np.asarray(1 + _neglect(scores, targets) * shortfall)


def lifts(scores: Array, targets: Array, times: Array) -> Array:
    """What to add to each neglected label's score for the most right answers, counted so many `times`."""
    found, neglect = np.zeros(scores.shape[1], np.float32), _neglect(scores, targets)
    best, right = scores.max(axis=1), scores.argmax(axis=1) == targets
    for label in np.flatnonzero(neglect):
        gaps = best - scores[:, label]
        at_stake = np.where(targets == label, times[label], -1.0 * right) * (gaps > 0)
        blur, tried = _BLUR * gaps.std() + 1e-9, np.linspace(0, np.median(gaps), _STEPS)
        stakes, edges = np.histogram(gaps.astype(np.float64), _BINS, weights=at_stake)
        middles = (edges[:-1] + edges[1:]) / 2
        lift = tried[np.argmax(np.tanh((tried[:, None] - middles) / (2 * blur)) @ stakes)]
        found[label] = neglect[label] * lift
    return found
