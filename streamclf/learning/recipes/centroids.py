"""Learners that answer by cosine to a centroid of each class."""

from collections.abc import Callable, Iterator
from itertools import count, islice
from typing import Annotated, ClassVar, NamedTuple

import msgspec
import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel
from streamclf.learning.class_sums import class_sums
from streamclf.learning.linear import Linear
from streamclf.learning.recipes.part import LearnerPart, Share
from streamclf.learning.recipes.selectors import CutOffs

PATIENCE = 5  # rounds without a gain
# Leaving a document out undersells the later rounds. In cross-validation, keeping those that are within
# this much of the best accuracy did as well or better on each of six corpora.
TOLERANCE = 0.01


def _lengths(matrix: Array) -> Array:
    """Of the columns, and 1 for an empty one."""
    lengths = np.sqrt(np.einsum("tc,tc->c", matrix, matrix))
    return np.where(lengths > 0, lengths, 1)


def _unit_columns(matrix: Array) -> Array:
    matrix /= _lengths(matrix)
    return matrix


def _without_bias(matrix: Array) -> Linear:
    return Linear(matrix, np.zeros(matrix.shape[1], np.float32))


class _ByCosine(LearnerPart, frozen=True):
    relative: ClassVar[float] = 0.75


class Centroid(_ByCosine, tag="centroid", frozen=True):
    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]) -> Linear:
        return _without_bias(_unit_columns(class_sums(vectors, targets, classes)))


@lean_kernel
def _add_squares(starts: Array, values: Array, squares: Array) -> None:
    for i in range(len(squares)):
        for j in range(starts[i], starts[i + 1]):
            squares[i] += values[j] * values[j]


class BoostingRound(NamedTuple):
    """The centroids and the training documents' cosines, each times the round's alpha. A document's cosine
    to its own class is to the centroid without it."""

    centroids: Array
    cosines: Array


def boost(vectors: csr_matrix, targets: Array, classes: int, leave_one_out: bool) -> Iterator[BoostingRound]:
    """AdaBoost, until a round is perfect or useless."""
    squares, own = np.zeros(len(targets)), (np.arange(len(targets)), targets)
    _add_squares(vectors.indptr, vectors.data, squares)
    # No weight can teach a document that has no terms.
    weights = (squares > 0).astype(np.float64)
    many = max(len(np.unique(targets)) - 1, 1)
    for number in count():
        centroids = class_sums(vectors, targets, classes, weights)
        lengths = _lengths(centroids)
        centroids /= lengths
        cosines = vectors @ centroids
        answers = None if leave_one_out else cosines.argmax(axis=1)
        # x.(s - wx) / |s - wx|, where s is the sum of x's class and w the weight of x in it
        length = lengths[targets].astype(np.float64)
        dots = cosines[own] * length
        rest = length**2 - 2 * weights * dots + weights**2 * squares
        cosines[own] = (dots - weights * squares) / np.sqrt(np.maximum(rest, length**2 * 1e-4))
        wrong = (cosines.argmax(axis=1) if answers is None else answers) != targets
        error = weights[wrong].sum() / (weights.sum() or 1)
        # alpha = ln((1 - e) / e) / 2, and SAMME adds ln(M - 1) / 2
        odds = (1 - error) / max(error, 0.5 / len(targets)) * (many if error >= 0.5 else 1)
        if odds <= 1:
            if number == 0:
                yield BoostingRound(centroids, cosines)
            return
        alpha = float(np.log(odds) / 2)
        centroids *= alpha
        cosines *= alpha
        yield BoostingRound(centroids, cosines)
        if error == 0:
            return
        weights *= np.where(wrong, np.exp(alpha), np.exp(-alpha))
        weights /= weights.mean()


class BoostedCentroid(_ByCosine, tag="boosted-centroid", frozen=True):
    """Stops when held-out accuracy stops rising; each document is held out of its own centroid.

    With `leave_one_out`, a round's mistakes are found in that way too. Otherwise a heavy document soon is
    its own centroid, and later rounds learn little.
    """

    max_rounds: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 30
    leave_one_out: bool = True

    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]) -> Linear:
        rounds = islice(boost(vectors, targets, classes, self.leave_one_out), self.max_rounds)
        total, scores = next(rounds)
        kept, best, waited = total.copy(), np.sum(scores.argmax(axis=1) == targets), 0
        for centroids, cosines in rounds:
            total += centroids
            scores += cosines
            right, waited = np.sum(scores.argmax(axis=1) == targets), waited + 1
            if right >= best - TOLERANCE * len(targets):
                kept[:] = total
            if right > best:
                best, waited = right, 0
            elif waited == PATIENCE:
                break
        # However many rounds each ran, a fold's scores and the model's must have one scale.
        kept /= np.sqrt(np.mean(_lengths(kept) ** 2))
        return _without_bias(kept)


class Concentration(CutOffs, _ByCosine, tag="concentration", frozen=True):
    """A text whose best cosine is under `reject` gets no answer."""

    reject: Share = 0.0

    @property
    def lowest_score(self) -> float:
        return self.reject

    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]) -> Linear:
        # CW = DIDF CIDF FC = ln(N / df + 0.1) ln(M / m + 0.001) FC. Normalising DIDF and CIDF over the
        # terms would scale all centroids alike, which no cosine can see.
        df, holders, survivors = self.concentrations(vectors, targets)
        rarity = np.log(len(targets) / np.maximum(df, 1) + 0.1)
        rarity *= np.log(len(survivors) / np.maximum(holders, 1) + 0.001)
        matrix = np.zeros((vectors.shape[1], classes), np.float32)
        for label, terms, focus, _ in survivors:
            matrix[terms, label] = rarity[terms] * focus
        return _without_bias(_unit_columns(matrix))
