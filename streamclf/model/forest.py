"""A random forest as flat arrays. Each tree casts one vote.

Nodes are in depth-first order, so a node's left child is the next node. A leaf has the term -1, and its
class where an inner node has its right child.
"""

from typing import Any

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.jit.compiler import kernel, step
from streamclf.model.file import damaged, take
from streamclf.model.neighbours import Vectors

LEAF = -1


@step
def _leaf(node: int, nodes: Any, dense: Array) -> int:
    terms, thresholds, rights = nodes
    while terms[np.uint32(node)] != LEAF:
        at = np.uint32(node)
        node = rights[at] if dense[np.uint32(terms[at])] > thresholds[at] else node + 1
    return node


@kernel
def _vote(
    values: Array, terms: Array, rows: Array, roots: Array, nodes: Any, size: int, votes: Array
) -> None:
    dense = np.zeros(size, np.float32)
    for i in range(len(rows) - 1):
        for j in range(rows[i], rows[i + 1]):
            dense[terms[j]] = values[j]
        for root in roots:
            votes[i, nodes[2][_leaf(root, nodes, dense)]] += 1
        for j in range(rows[i], rows[i + 1]):
            dense[terms[j]] = 0


@kernel
def _credit(dense: Array, roots: Array, nodes: Any, label: int, classes: int) -> Array:
    terms, thresholds, rights = nodes
    credits = np.zeros(len(dense))
    for root in roots:
        node, turns = root, []
        while terms[node] != LEAF:
            if dense[terms[node]] > thresholds[node]:
                turns.append(terms[node])
                node = rights[node]
            else:
                node += 1
        for term in turns:
            credits[term] += ((rights[node] == label) - 1 / classes) / len(turns)
    return credits / len(roots)


class Forest:
    name = "forest"

    def __init__(self, arrays: dict[str, Array], terms: int, classes: int) -> None:
        self._arrays, self._terms, self._classes = arrays, terms, classes
        asked = take(arrays, "forest_terms", np.int32, None)
        rights = take(arrays, "forest_rights", np.int32, len(asked))
        self._nodes = asked, take(arrays, "forest_thresholds", np.float32, len(asked)), rights
        self._roots = take(arrays, "forest_roots", np.int64, None, below=len(asked), ascending=True)
        if not len(self._roots) or self._roots[0]:
            raise damaged("its forest has no first tree")
        # Every step leads onward inside its own tree, so every walk ends.
        ends = np.append(self._roots[1:], len(asked))
        end_of, place = np.repeat(ends, ends - self._roots), np.arange(len(asked))
        inner = (asked >= 0) & (asked < terms) & (rights > place) & (rights < end_of)
        if not np.where(asked == LEAF, (rights >= 0) & (rights < classes), inner).all():
            raise damaged("a node of its forest points outside its tree")

    def arrays(self) -> dict[str, Array]:
        return self._arrays

    def votes(self, vectors: Vectors, trees: slice = slice(None)) -> Array:
        rows = vectors.indptr.astype(np.int64)
        votes = np.zeros((len(rows) - 1, self._classes), np.float32)
        _vote(vectors.data, vectors.indices, rows, self._roots[trees], self._nodes, self._terms, votes)
        return votes

    def scores(self, vectors: Vectors) -> Array:
        return shares(self.votes(vectors))

    def credits(self, vector: Vectors, label: int) -> Array:
        """Each tree's vote, less the mean class's, shared among the terms that turned it on its way."""
        dense = np.zeros(self._terms, np.float32)
        dense[vector.indices] = vector.data
        return np.asarray(_credit(dense, self._roots, self._nodes, label, self._classes)[vector.indices])


def shares(votes: Array) -> Array:
    return np.asarray(votes / np.maximum(votes.sum(axis=1, keepdims=True), 1))
