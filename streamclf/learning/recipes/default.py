"""The default recipe's selector, weighting and learner.

The constants were chosen by cross-validation on training sets. They are the same for every corpus.
"""

from collections.abc import Callable

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.learning.class_sums import add_by_class
from streamclf.learning.counting import Counts
from streamclf.learning.linear import LiblinearProblem, Linear
from streamclf.learning.weighting import Weighting

MOST_TERMS = 150_000
MOST_WEIGHTS = 40_000_000  # terms x classes
IDF_POWER = 0.4
POSITIVE_COST = 2.0
TOLERANCE = 0.5
BAYES_SMOOTHING = 0.01
BAYES_SHARE = 0.12
LONG_TEXT = 100  # distinct terms; at this length naive Bayes has half its share
RIVALS, RANDOM_RIVALS = 12, 4
SMALL_JOB = 10_000_000  # matrix entries x classes
_BLOCK = 1 << 15  # rows whose dense scores are held at once


def select(counts: Counts, targets: Array, classes: int) -> Array:
    """The terms that are in most documents."""
    frequencies = counts.frequencies()
    kept = min(MOST_TERMS, MOST_WEIGHTS // classes, int(np.count_nonzero(frequencies)))
    return np.sort(np.argsort(-frequencies, kind="stable")[:kept])


def _cells(matrix: csr_matrix, targets: Array, classes: int, presence: bool) -> tuple[Array, ...]:
    """(class, term, sum) wherever a class has a term."""
    sums = add_by_class(np.zeros((classes, matrix.shape[1]), np.float32), matrix, targets, presence=presence)
    cells = np.flatnonzero(sums > 0)
    return *np.divmod(cells, max(matrix.shape[1], 1)), sums.ravel()[cells]


def weigh(counts: Counts, targets: Array, classes: int) -> Weighting:
    """A damped idf, times how far the term keeps to few classes. An unknown term weighs as one seen once."""
    _, terms, documents = _cells(counts.matrix, targets, classes, presence=True)
    df = np.append(np.bincount(terms, documents, counts.matrix.shape[1]), 1)
    shares = documents / df[terms]
    entropy = np.bincount(terms, -shares * np.log(shares), len(df)) / np.log(classes)
    # weight = idf ** 0.4 * sqrt((1 - entropy) * df / (df + 1)); the last factor doubts a rare term's purity.
    idf = np.log((1 + len(targets)) / (1 + df)) + 1
    weights = idf**IDF_POWER * np.sqrt(np.maximum(1 - entropy, 0.001) * df / (df + 1))
    return Weighting(weights[:-1], unknown=float(weights[-1]))


def _bayes(vectors: csr_matrix, targets: Array, classes: int) -> Array:
    """Multinomial naive Bayes, with all classes scaled to one size: ln(1 + the term's mass / smoothing)."""
    of_class, terms, sums = _cells(vectors, targets, classes, presence=False)
    masses = np.bincount(of_class, sums, classes)
    matrix = np.zeros((vectors.shape[1], classes), np.float32)
    matrix[terms, of_class] = np.log1p(sums * masses.mean() / masses[of_class] / BAYES_SMOOTHING)
    return matrix


def _rivals(vectors: csr_matrix, bayes: Array) -> Array:
    """Classes x examples: the examples that each class is trained against.

    An example opposes the classes that naive Bayes finds likeliest for it and a few at random. The
    others would hardly move the SVM, so the time stops growing with the number of classes.
    """
    rows, classes = vectors.shape[0], bayes.shape[1]
    chosen, random = np.empty((classes, rows), np.bool_), np.random.default_rng(0)
    for start in range(0, rows, _BLOCK):
        scores = vectors[start : start + _BLOCK] @ bayes
        likely = scores > np.partition(scores, -RIVALS - 1, axis=1)[:, -RIVALS - 1, None]
        drawn = random.random(scores.shape, np.float32) < max(RANDOM_RIVALS / classes, 0.03)
        chosen[:, start : start + _BLOCK] = (likely | drawn).T
    return chosen


def learn(vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]) -> Linear:
    """A one-against-rest SVM, plus a share of naive Bayes, which helps short texts and harms long ones."""
    matrix, bias = _bayes(vectors, targets, classes), np.empty(classes, np.float32)
    few = classes <= 1.5 * (RIVALS + RANDOM_RIVALS) or vectors.nnz * classes < SMALL_JOB
    rivals = None if few else _rivals(vectors, matrix)
    matrix *= BAYES_SHARE / (1 + (vectors.nnz / len(targets) / LONG_TEXT) ** 2)
    # A small class's examples cost more to get wrong, so that one example can teach a label.
    sizes = np.maximum(np.bincount(targets, minlength=classes), 1)
    costs = POSITIVE_COST * np.sqrt(np.maximum(sizes.mean() / sizes, 1))
    problem, svm = LiblinearProblem(vectors, bias=1.0), np.empty(matrix.T.shape, np.float32)
    for k in range(classes):
        own = targets == k
        chosen = slice(None) if rivals is None else np.flatnonzero(rivals[k] | own)
        svm[k], bias[k] = problem.solve(own, f"-s 1 -c 1 -e {TOLERANCE} -w1 {costs[k]}", chosen)
        tick()
    matrix += svm.T
    # What a term adds to every class alike decides nothing, and would use up the stored byte's range.
    matrix -= matrix.mean(axis=1, keepdims=True)
    return Linear(matrix, bias)
