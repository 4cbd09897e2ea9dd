"""Rare labels. A model that never answers one loses so little accuracy that nothing else would notice.

Examples say little about how rare a label will be in the stream. So a label that the model mostly misses
counts as if it had a third of the mean label's examples, in setting its bias and the review threshold.
"""

import numpy as np

from streamclf.jit.arrays import Array

LEAST_SIZE = 1 / 3  # of the mean label's
FEWEST_EXAMPLES = 3  # with fewer, a fold's model may not have seen the label at all
_BLUR = 0.15  # of the gaps' standard deviation, so that one example does not fix the bias
_STEPS = 40


def importance(scores: Array, targets: Array) -> Array:
    """How many times each label's examples count, given their out-of-fold scores."""
    classes = scores.shape[1]
    sizes = np.bincount(targets, minlength=classes)
    found = np.bincount(targets, scores.argmax(axis=1) == targets, classes)
    missed = (sizes >= FEWEST_EXAMPLES) & (2 * found < sizes)
    times = np.rint(LEAST_SIZE * len(targets) / classes / np.maximum(sizes, 1)).astype(np.int64)
    return np.where(missed, np.maximum(times, 1), 1)


def lifts(scores: Array, targets: Array, times: Array) -> Array:
    """What to add to each label's score for the most right answers, counted so many `times`."""
    found = np.zeros(scores.shape[1], np.float32)
    for label in np.flatnonzero(times > 1):
        gaps, own = scores.max(axis=1) - scores[:, label], targets == label
        at_stake = np.where(own, times[label], -1 * (scores.argmax(axis=1) == targets)) * (gaps > 0)
        blur = _BLUR * gaps.std() + 1e-9
        tried = np.linspace(0, np.median(gaps), _STEPS)
        found[label] = max(tried, key=lambda lift: at_stake @ np.tanh((lift - gaps) / (2 * blur)))
    return found
