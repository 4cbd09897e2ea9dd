"""Counts to weighted vectors, by the arithmetic that the compiled scorer repeats."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel
from streamclf.learning.counting import Counts
from streamclf.model.file import Tf
from streamclf.model.kernels import unknown_square
from streamclf.model.vocabulary import tf_table


class Weighting(NamedTuple):
    """A term's value is tf(count) * terms[term], over the vector's length if `normalise`.

    Features that are not terms add to that length as terms of weight `unknown` would, so a
    text that the model barely knows gets small scores.
    """

    terms: Array
    tf: Tf = "log"
    normalise: bool = True
    unknown: float = 0.0

    def apply(self, counts: Counts) -> csr_matrix:
        matrix = counts.matrix
        values = np.empty(matrix.nnz, np.float32)
        squares = unknown_square(counts.known(), np.diff(matrix.indptr), counts.totals, float(self.unknown))
        weights = tf_table(self.tf), self.terms.astype(np.float32)
        _weigh(matrix.indptr, matrix.indices, matrix.data, *weights, squares, self.normalise, values)
        return csr_matrix((values, matrix.indices.copy(), matrix.indptr), matrix.shape)


@lean_kernel
def _weigh(
    starts: Array,
    terms: Array,
    counts: Array,
    tf: Array,
    weights: Array,
    squares: Array,
    normalise: bool,
    values: Array,
) -> None:
    for i in range(len(squares)):
        square = squares[i]
        for j in range(starts[i], starts[i + 1]):
            values[j] = tf[counts[j]] * weights[terms[j]]
            square += values[j] * values[j]
        if normalise and square > 0:
            shrink = 1 / np.sqrt(square)
            for j in range(starts[i], starts[i + 1]):
                values[j] *= shrink
