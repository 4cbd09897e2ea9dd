"""Adding up each class's documents."""

import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import lean_kernel


@lean_kernel
def _add(
    starts: Array,
    terms: Array,
    values: Array | None,
    rows: Array,
    targets: Array,
    weights: Array,
    sums: Array,
) -> None:
    for i in range(len(rows)):
        own = sums[targets[i]]
        for j in range(starts[rows[i]], starts[rows[i] + 1]):
            own[terms[j]] += weights[i] * (1 if values is None else values[j])


def add_by_class(
    sums: Array,
    matrix: csr_matrix,
    targets: Array,
    *,
    rows: Array | None = None,
    weights: Array | None = None,
    presence: bool = False,
) -> Array:
    """Add the rows, all by default, to `sums[their target]`. With `presence`, each term counts 1."""
    rows = np.arange(len(targets)) if rows is None else rows
    weights = np.ones(len(rows)) if weights is None else weights
    _add(matrix.indptr, matrix.indices, None if presence else matrix.data, rows, targets, weights, sums)
    return sums


def class_sums(vectors: csr_matrix, targets: Array, classes: int, weights: Array | None = None) -> Array:
    """Terms x classes."""
    sums = np.zeros((vectors.shape[1], classes), np.float32)
    return add_by_class(sums.T, vectors, targets, weights=weights).T
