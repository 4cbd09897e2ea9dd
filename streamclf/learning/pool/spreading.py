"""Spreading labels over a pool: guess the surest texts, learn from them, and guess more."""

from typing import NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts
from streamclf.learning.dataset import FOLDS
from streamclf.learning.lessons import LEFT_OUT, Tick, learn
from streamclf.learning.pool.guesses import EXAMPLE_WEIGHT, GUESS_WEIGHT
from streamclf.learning.pool.mix import held_to
from streamclf.learning.pool.teacher import centroids, ridge
from streamclf.learning.recipes.loader import load_recipe

SHARES = (0.4, 0.55, 0.7, 0.8, 0.85)  # of each label's texts that are guessed, round by round
TEMPERATURE = 0.35
ANCHOR = 0.5  # what the examples' own scores count in later rounds
CENTROIDS = 0.5  # what the teacher counts in later rounds, against its weight in the first


def standardised(scores: Array) -> Array:
    """Scaled halfway by each text's own spread, so that a text with no evidence stays undecided."""
    centred = scores - scores.mean(axis=1, keepdims=True)
    spreads = centred.std(axis=1, keepdims=True)
    return np.asarray(2 * centred / (spreads + spreads.mean() + 1e-9))


def probabilities(scores: Array) -> Array:
    powers = np.exp(np.maximum((scores - scores.max(axis=1, keepdims=True)) / TEMPERATURE, -30))
    return np.asarray(powers / powers.sum(axis=1, keepdims=True))


def _surest(scores: Array, mix: Array, share: float, most: Array | float = np.inf) -> Array:
    """Each text's label under the mix, or LEFT_OUT unless it is among that label's surest."""
    chances = held_to(mix, probabilities(scores))
    guessed = chances.argmax(axis=1)
    order, sizes = np.lexsort((-chances.max(axis=1), guessed)), np.bincount(guessed, minlength=len(mix))
    places = np.empty(len(order), np.int64)
    places[order] = np.arange(len(order)) - (np.cumsum(sizes) - sizes)[guessed[order]]
    return np.where(places < np.minimum(share * sizes, most)[guessed], guessed, LEFT_OUT)


class Spreading(NamedTuple):
    """The rows that may have a target come first in `counts` and `embeddings`, and the pool's follow."""

    counts: Counts
    parts: Array  # the pool's folds
    embeddings: Array | None
    trust: float  # what the teacher's scores count against the model's

    def _scores(self, targets: Array, classes: int, rows: Array) -> Array:
        first = len(targets) - len(self.parts)
        weights = np.where(np.arange(len(targets)) < first, EXAMPLE_WEIGHT, GUESS_WEIGHT)
        trained = learn(load_recipe("default"), self.counts, targets, classes, weights)
        if not trained:
            return np.zeros((len(rows), classes), np.float32)
        return trained.scores(self.counts.rows(first + rows))[0]

    def run(self, taught: Array, mix: Array, most: Array, tick: Tick) -> Array:
        """A guess for each text of the pool, from the targets of the rows before it. A label gets `most`."""
        classes, everything = len(mix), np.arange(len(self.parts))
        targets = np.append(taught, np.full(len(self.parts), LEFT_OUT)).astype(np.int32)
        first = standardised(self._scores(targets, classes, everything))
        if self.embeddings is not None:
            embedded = self.embeddings[len(taught) :]
            by_teacher = standardised(embedded @ ridge(self.embeddings, targets, classes))
            first = standardised(first + self.trust * by_teacher)
        scores = first
        for share in SHARES[:-1]:
            guessed, scores = _surest(scores, mix, share), np.empty_like(first)
            # A model that had learned a text's guess would only repeat it.
            for part in range(FOLDS):
                own = self.parts == part
                targets[len(taught) :] = np.where(own, LEFT_OUT, guessed)
                scores[own] = self._scores(targets, classes, everything[own])
            scores = standardised(scores)
            if self.embeddings is not None:
                by_teacher = embedded @ centroids(self.embeddings, np.append(taught, guessed), classes)
                scores = standardised(scores + CENTROIDS * self.trust * standardised(by_teacher))
            scores = standardised(scores + ANCHOR * first)
            tick()
        return _surest(scores, mix, SHARES[-1], most)
