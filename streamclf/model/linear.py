"""The scorer of every learner that ends as a weight matrix."""

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.model.file import Header, take
from streamclf.model.kernels import ROW_SCALE, mark_unfamiliar, score_linear
from streamclf.model.vocabulary import Vocabulary
from streamclf.text.features import CHUNK

_LEVELS = 127


def linear_arrays(matrix: Array, bias: Array) -> dict[str, Array]:
    """A terms x classes matrix as it is stored: one byte a weight and one scale a term."""
    scales = (np.maximum(matrix.max(axis=1), -matrix.min(axis=1)) / _LEVELS).astype(np.float32)
    levels = matrix / np.where(scales > 0, scales, 1)[:, None]
    return {
        "weights": np.rint(levels, out=levels).astype(np.int8),
        "scales": scales,
        "bias": bias.astype(np.float32),
    }


class LinearScorer:
    def __init__(self, header: Header, arrays: dict[str, Array]) -> None:
        classes = len(header.labels) + bool(header.added.clear_lead)
        terms = len(take(arrays, "keys", np.uint64, None))
        weights = take(arrays, "weights", np.int8, terms, classes)
        self.vocabulary = vocabulary = Vocabulary(header, arrays, classes)
        vocabulary.rows[vocabulary.slots, :classes] = weights
        with np.errstate(over="ignore"):
            scales = take(arrays, "scales", np.float32, terms) * vocabulary.term_weights
        vocabulary.floats[vocabulary.slots, ROW_SCALE] = scales
        bias = np.full(vocabulary.lanes, -np.inf, np.float32)
        bias[:classes] = take(arrays, "bias", np.float32, classes)
        self._bias, self._classes = bias, len(header.labels)
        self._clear_lead = header.added.clear_lead

    def score(self, codes: Array, sizes: Array) -> tuple[Array, Array]:
        vocabulary, count = self.vocabulary, len(sizes)
        scores, known = np.empty((count, vocabulary.lanes), np.float32), np.empty(count)
        scratch = vocabulary.scratch(len(codes) if len(codes) <= CHUNK else sizes.max())
        score_linear(codes, sizes, vocabulary.arguments, self._bias, scratch, scores, known)
        if self._clear_lead:
            mark_unfamiliar(scores, known, self._classes, self._clear_lead)
        return scores, known

    def support(self, text: str, slots: Array, label: int) -> Array:
        """How much more these terms of the table add to the label's score than to the mean class's."""
        weights = self.vocabulary.rows[slots, : self._classes]
        return np.asarray(
            (weights[:, label] - weights.mean(axis=1)) * self.vocabulary.floats[slots, ROW_SCALE]
        )
