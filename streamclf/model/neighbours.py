"""Cosine k-NN over an inverted index of the training vectors. Each neighbour votes with its cosine."""

from typing import Any, NamedTuple

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel, step
from streamclf.model.file import damaged, take

MOST_NEIGHBOURS = 1000


class Vectors(NamedTuple):
    """Weighted vectors under the names that scipy's CSR matrix uses, which serves as well."""

    data: Array
    indices: Array
    indptr: Array


@step
def _nearest(values: Array, terms: Array, index: Any, sums: Array, cosines: Array, nearest: Array) -> int:
    """Fill in the neighbours of one vector, nearest first, and count them. `sums` is left as zeros."""
    starts, documents, weights = index
    square = 0.0
    for j in range(len(terms)):
        value = values[j]
        square += value * value
        for at in range(np.uint64(starts[terms[j]]), np.uint64(starts[terms[j] + 1])):
            sums[np.uint32(documents[at])] += value * weights[at]
    found, least = 0, np.float32(0)
    for document in range(len(sums)):
        total = sums[document]
        sums[document] = 0
        if total > least:
            place = min(found, len(nearest) - 1)
            found = place + 1
            while place and cosines[place - 1] < total:
                cosines[place], nearest[place] = cosines[place - 1], nearest[place - 1]
                place -= 1
            cosines[place], nearest[place] = total, document
            if found == len(nearest):
                least = cosines[found - 1]
    for place in range(found):
        cosines[place] /= np.sqrt(square)
    return found


@kernel
def _search(values: Array, terms: Array, rows: Array, index: Any, documents: int, k: int) -> Any:
    """Each vector's neighbours and their cosines; where there are fewer than k, the other cosines are 0."""
    cosines, nearest = np.zeros((len(rows) - 1, k), np.float32), np.zeros((len(rows) - 1, k), np.int32)
    sums = np.zeros(documents, np.float32)
    for i in range(len(rows) - 1):
        start, stop = rows[i], rows[i + 1]
        _nearest(values[start:stop], terms[start:stop], index, sums, cosines[i], nearest[i])
    return cosines, nearest


class Neighbours:
    name = "knn"

    def __init__(self, arrays: dict[str, Array], terms: int, classes: int) -> None:
        self._arrays, self._classes = arrays, classes
        self._k = int(take(arrays, "knn_k", np.int32, 1, below=MOST_NEIGHBOURS + 1)[0])
        self._labels = take(arrays, "knn_labels", np.int32, None, below=classes)
        documents = take(arrays, "knn_documents", np.int32, None, below=len(self._labels))
        starts = take(arrays, "knn_starts", np.int64, terms + 1, below=len(documents) + 1)
        values = take(arrays, "knn_values", np.float16, len(documents)).astype(np.float32)
        if not self._k or not len(self._labels) or (np.diff(starts) < 0).any():
            raise damaged("its index of neighbours is empty or out of order")
        self._index = starts, documents, values

    def arrays(self) -> dict[str, Array]:
        return self._arrays

    def _neighbours(self, vectors: Vectors) -> Any:
        rows = vectors.indptr.astype(np.int64)
        return _search(vectors.data, vectors.indices, rows, self._index, len(self._labels), self._k)

    def scores(self, vectors: Vectors) -> Array:
        """Each class's sum of its neighbours' cosines."""
        cosines, nearest = self._neighbours(vectors)
        cells = np.arange(len(nearest))[:, None] * self._classes + self._labels[nearest]
        votes = np.bincount(cells.ravel(), cosines.ravel(), len(nearest) * self._classes)
        return votes.reshape(-1, self._classes).astype(np.float32)

    def credits(self, vector: Vectors, label: int) -> Array:
        """What each term of one vector adds to the label's votes, less what it adds to the mean class's."""
        (cosines,), (nearest,) = self._neighbours(vector)
        nearest, sides = nearest[cosines > 0], np.zeros(len(self._labels), np.float32)
        sides[nearest] = (self._labels[nearest] == label) - 1 / self._classes
        starts, documents, values = self._index
        postings = (slice(starts[term], starts[term + 1]) for term in vector.indices.tolist())
        sums = np.array([values[each] @ sides[documents[each]] for each in postings])
        return np.asarray(sums * vector.data / (np.linalg.norm(vector.data) or 1))
