"""Learners that answer by cosine to a centroid of each class."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import Annotated

import msgspec
import numpy as np
from scipy.sparse import csr_matrix

from streamclf.learning.linear import Linear
from streamclf.learning.part import Part, Share
from streamclf.learning.selectors import CutOffs
from streamclf.model.compiled import lean_kernel
from streamclf.text.folding import Array

HELD_OUT_PART = 5
PATIENCE = 3  # rounds without a gain on the held-out part


@lean_kernel
def _add_up(starts: Array, terms: Array, values: Array, targets: Array, weights: Array, sums: Array) -> None:
    for i in range(len(targets)):
        for j in range(starts[i], starts[i + 1]):
            sums[terms[j], targets[i]] += weights[i] * values[j]


def class_sums(vectors: csr_matrix, targets: Array, classes: int, weights: Array) -> Array:
    """Terms x classes: the weighted sum of each class's vectors."""
    sums = np.zeros((vectors.shape[1], classes), np.float32)
    _add_up(vectors.indptr, vectors.indices, vectors.data, targets, weights, sums)
    return sums


def _unit_columns(matrix: Array) -> Array:
    lengths = np.sqrt(np.einsum("tc,tc->c", matrix, matrix))
    matrix /= np.where(lengths > 0, lengths, 1)
    return matrix


def _without_bias(matrix: Array) -> Linear:
    return Linear(matrix, np.zeros(matrix.shape[1], np.float32))


class Centroid(Part, tag="centroid", frozen=True):
    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]) -> Linear:
        return _without_bias(_unit_columns(class_sums(vectors, targets, classes, np.ones(len(targets)))))


def boost(vectors: csr_matrix, targets: Array, classes: int) -> Iterator[Array]:
    """AdaBoost. Yields each round's centroids times its alpha, until a round is perfect or useless."""
    weights = np.ones(len(targets))
    # No weight can teach a document that has no terms.
    weights[np.diff(vectors.indptr) == 0] = 0
    many = max(len(np.unique(targets)) - 1, 1)
    first, samme = True, False
    while True:
        centroids = _unit_columns(class_sums(vectors, targets, classes, weights))
        wrong = (vectors @ centroids).argmax(axis=1) != targets
        error = weights[wrong].sum() / (weights.sum() or 1)
        # alpha = ln((1 - e) / e) / 2, and SAMME adds ln(M - 1) / 2
        samme = error >= 0.5
        odds = (1 - error) / max(error, 0.5 / len(targets)) * (many if samme else 1)
        if odds <= 1:
            if first:
                yield centroids
            return
        alpha, first = np.log(odds) / 2, False
        centroids *= alpha
        yield centroids
        if error == 0:
            return
        weights *= np.exp(np.where(wrong, alpha, -alpha))
        weights /= weights.mean()


class BoostedCentroid(Part, tag="boosted-centroid", frozen=True):
    max_rounds: Annotated[int, msgspec.Meta(ge=1, le=1000)] = 30

    def rounds(self, vectors: csr_matrix, targets: Array, classes: int) -> int:
        """The number of rounds after which accuracy on a held-out part stops rising."""
        held = np.random.default_rng(0).permutation(len(targets)) < len(targets) // HELD_OUT_PART
        unseen, scores = vectors[held], np.zeros((np.count_nonzero(held), classes), np.float32)
        best, chosen = -1, 1
        each = islice(boost(vectors[~held], targets[~held], classes), self.max_rounds)
        for number, centroids in enumerate(each, 1):
            scores += unseen @ centroids
            right = np.count_nonzero(scores.argmax(axis=1) == targets[held])
            if right > best:
                best, chosen = int(right), number
            elif number - chosen >= PATIENCE:
                break
        return chosen

    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]) -> Linear:
        total = np.zeros((vectors.shape[1], classes), np.float32)
        for centroids in islice(boost(vectors, targets, classes), self.rounds(vectors, targets, classes)):
            total += centroids
        # The sum of the alphas is divided out, so that a fold's scores and the model's have one scale.
        total /= np.sqrt(np.einsum("tc,tc->", total, total) / classes) or 1
        return _without_bias(total)


class Concentration(CutOffs, tag="concentration", frozen=True):
    """A text whose best cosine is under `reject` gets no answer."""

    reject: Share = 0.0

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
