"""The default learner, where a text may have any number of labels.

Each label's SVM sees a term scaled by the square root of its log-count ratio: how much commoner the term is
with that label than without (after Wang and Manning, 2012). The constants were chosen by cross-validation
on training sets.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.learning.class_sums import add_by_class
from streamclf.learning.counting import Counts
from streamclf.learning.linear import Linear
from streamclf.learning.recipes.svm import add_svms

COST, POSITIVE_COST = 2.0, 4.0
SMOOTHING = 0.2
MANY_TERMS = 100_000


def rarest(targets: Array, members: Array) -> Array:
    """Each example's rarest label, for what can count only one. With none, it is one past the labels."""
    sizes = np.bincount(targets, minlength=len(members)) @ members
    rarity = np.column_stack([members / (sizes + 1), np.full(len(members), 1e-12)])
    return np.asarray(rarity.argmax(axis=1).astype(np.int32)[targets])


def worth_keeping(columns: Array, counts: Counts) -> Array:
    """Among many terms, those that only one text has add no accuracy, and slow every answer."""
    return columns[counts.frequencies()[columns] > 1] if len(columns) > MANY_TERMS else columns


def learn_sets(
    vectors: csr_matrix, targets: Array, members: Array, tick: Callable[[], None], weights: Array
) -> Linear:
    """A target is a row of `members`, which marks its labels."""
    terms, holders = vectors.shape[1], np.zeros((1, vectors.shape[1]), np.float32)
    add_by_class(holders, vectors, np.zeros_like(targets), weights=weights, presence=True)

    def ratios(labels: slice) -> Array:
        rows, columns = np.nonzero(members[:, labels][targets])
        inside = np.zeros((terms, members[:, labels].shape[1]), np.float32)
        add_by_class(
            inside.T, vectors, columns.copy(), rows=rows.copy(), weights=weights[rows], presence=True
        )
        outside = holders.T - inside + SMOOTHING
        inside += SMOOTHING
        inside *= outside.sum(axis=0) / inside.sum(axis=0)
        return np.asarray(np.abs(np.log(inside / outside)))

    start = np.zeros((terms, members.shape[1]), np.float32)
    return add_svms(start, vectors, targets, POSITIVE_COST * weights, COST * weights, tick, members, ratios)
