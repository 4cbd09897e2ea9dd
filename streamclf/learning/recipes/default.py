"""The default recipe's selector, weighting and learner.

The constants were chosen by cross-validation on training sets. They are the same for every corpus.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.learning.class_sums import add_by_class, class_sums
from streamclf.learning.counting import Counts
from streamclf.learning.linear import Linear
from streamclf.learning.recipes.svm import add_svms
from streamclf.learning.weighting import Weighting

MOST_TERMS = 150_000
MOST_WEIGHTS = 40_000_000  # terms x classes
IDF_POWER = 0.4
POSITIVE_COST = 2.0
BAYES_SMOOTHING = 0.01
BAYES_SHARE = 0.12
LONG_TEXT = 100  # distinct terms; at this length naive Bayes has half its share


def best_terms(scores: Array, kept: int) -> Array:
    """The columns of the highest scores, ascending.

    Ties are broken all over the range. Columns ascend by key, and a model's table needs keys that are spread.
    """
    least = np.partition(scores, -kept)[-kept]
    better, tied = np.flatnonzero(scores > least), np.flatnonzero(scores == least)
    wanted = kept - len(better)
    return np.sort(np.append(better, tied[np.arange(wanted) * len(tied) // wanted]))


def select(counts: Counts, targets: Array, classes: int) -> Array:
    """The terms that are in most documents."""
    frequencies = counts.frequencies()
    seen = np.flatnonzero(frequencies)
    kept = min(MOST_TERMS, MOST_WEIGHTS // classes)
    return seen if len(seen) <= kept else best_terms(frequencies, kept)


def weigh(counts: Counts, targets: Array, classes: int) -> Weighting:
    """A damped idf, times how far the term keeps to few classes. An unknown term weighs as one seen once."""
    sums = np.zeros((counts.matrix.shape[1], classes), np.float32)
    add_by_class(sums.T, counts.matrix, targets, presence=True)
    cells = np.flatnonzero(sums > 0)
    terms, documents = cells // classes, sums.ravel()[cells]
    df = np.append(np.bincount(terms, documents, counts.matrix.shape[1]), 1)
    shares = documents / df[terms]
    entropy = np.bincount(terms, -shares * np.log(shares), len(df)) / np.log(classes)
    # weight = idf ** 0.4 * sqrt((1 - entropy) * df / (df + 1)); the last factor doubts a rare term's purity.
    idf = np.log((1 + len(targets)) / (1 + df)) + 1
    weights = idf**IDF_POWER * np.sqrt(np.maximum(1 - entropy, 0.001) * df / (df + 1))
    return Weighting(weights[:-1], unknown=float(weights[-1]))


def _bayes(vectors: csr_matrix, targets: Array, classes: int, weights: Array) -> Array:
    """Multinomial naive Bayes, with all classes scaled to one size: ln(1 + the term's mass / smoothing)."""
    masses = np.bincount(targets, weights * (vectors @ np.ones(vectors.shape[1], np.float32)), classes)
    scales = masses.mean() / np.maximum(masses, 1e-9) / BAYES_SMOOTHING
    matrix = class_sums(vectors, targets, classes, weights * scales[targets])
    cells = np.flatnonzero(matrix > 0)
    matrix.ravel()[cells] = np.log1p(matrix.ravel()[cells])
    return matrix


def learn(
    vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None], weights: Array | None = None
) -> Linear:
    """A one-against-rest SVM, plus a share of naive Bayes, which helps short texts and harms long ones."""
    weights = np.ones(len(targets)) if weights is None else weights.astype(np.float64)
    matrix = _bayes(vectors, targets, classes, weights)
    matrix *= BAYES_SHARE / (1 + (vectors.nnz / len(targets) / LONG_TEXT) ** 2)
    # A small class's examples cost more to get wrong, so that one example can teach a label.
    sizes = np.maximum(np.bincount(targets, weights, classes), 1)
    costs = POSITIVE_COST * np.sqrt(np.maximum(sizes.mean() / sizes, 1))
    matrix, bias = add_svms(matrix, vectors, targets, weights * costs[targets], weights, tick)
    # What a term adds to every class alike decides nothing, and would use up the stored byte's range.
    matrix -= matrix.mean(axis=1, keepdims=True)
    return Linear(matrix, bias)
