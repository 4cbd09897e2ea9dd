"""The default recipe's selector, weighting and learner."""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.learning.counting import Counts
from streamclf.learning.linear import Linear, one_against_rest
from streamclf.learning.weighting import Weighting, smooth_idf
from streamclf.text.folding import Array

MOST_TERMS = 200_000


def select(counts: Counts, targets: Array, classes: int) -> Array:
    """The terms that are in most documents."""
    frequencies = counts.frequencies()
    commonest = np.argsort(-frequencies, kind="stable")[: min(MOST_TERMS, np.count_nonzero(frequencies))]
    return np.sort(commonest)


def weigh(counts: Counts, targets: Array, classes: int) -> Weighting:
    return smooth_idf(counts, targets, classes)


def learn(vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]) -> Linear:
    return one_against_rest(vectors, targets, classes, tick, "-s 1 -c 1 -e 0.3")
