"""The scorer of every learner that ends as a weight matrix."""

import numpy as np

from streamclf.model.file import Header, take
from streamclf.model.kernels import ROW_HEAD, ROW_SCALE
from streamclf.model.vocabulary import Vocabulary
from streamclf.text.folding import Array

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
        classes, terms = len(header.labels), len(take(arrays, "keys", np.uint64, None))
        weights = take(arrays, "weights", np.int8, terms, classes)
        self.vocabulary = vocabulary = Vocabulary(header, arrays, classes)
        rows = vocabulary.table.rows.view(np.int8)
        rows[vocabulary.slots, ROW_HEAD : ROW_HEAD + classes] = weights
        with np.errstate(over="ignore"):
            scales = take(arrays, "scales", np.float32, terms) * vocabulary.term_weights
        vocabulary.floats[vocabulary.slots, ROW_SCALE] = scales
        bias = np.full(vocabulary.lanes, -np.inf, np.float32)
        bias[:classes] = take(arrays, "bias", np.float32, classes)
        self.arguments = rows, bias, classes, -np.inf if header.reject is None else header.reject

    def support(self, slots: Array, label: int) -> Array:
        """How much more these terms of the table add to the label's score than to the mean class's."""
        rows, _, classes, _ = self.arguments
        weights = rows[slots, ROW_HEAD : ROW_HEAD + classes]
        return np.asarray(
            (weights[:, label] - weights.mean(axis=1)) * self.vocabulary.floats[slots, ROW_SCALE]
        )
