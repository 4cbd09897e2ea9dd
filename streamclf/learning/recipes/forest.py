"""A random forest: grown by scikit-learn, kept as arrays."""

from collections.abc import Callable
from typing import Annotated, Any

import msgspec
import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.learning.recipes.part import Count, LearnerPart
from streamclf.model.forest import LEAF, Forest, shares


class GrownForest(Forest):
    """`out_of_bag` holds each training document's scores by the trees that never saw it."""

    out_of_bag: Array


def flatten(grown: Any) -> dict[str, Array]:
    """A fitted RandomForestClassifier's nodes. It numbers them depth first, as `Forest` wants them."""
    trees = [estimator.tree_ for estimator in grown.estimators_]
    roots = np.cumsum([0] + [tree.node_count for tree in trees[:-1]], dtype=np.int64)
    terms, rights = [], []
    for root, tree in zip(roots, trees, strict=True):
        is_leaf = tree.children_right < 0
        terms.append(np.where(is_leaf, LEAF, tree.feature))
        rights.append(
            np.where(is_leaf, grown.classes_[tree.value[:, 0].argmax(axis=1)], root + tree.children_right)
        )
    # Rounded down, a threshold parts the 32-bit values exactly as it did.
    exact = np.concatenate([tree.threshold for tree in trees])
    rounded = exact.astype(np.float32)
    return {
        "forest_roots": roots,
        "forest_terms": np.concatenate(terms).astype(np.int32),
        "forest_thresholds": np.where(rounded > exact, np.nextafter(rounded, np.float32(-np.inf)), rounded),
        "forest_rights": np.concatenate(rights).astype(np.int32),
    }


class RandomForest(LearnerPart, tag="forest", frozen=True):
    trees: Annotated[int, msgspec.Meta(ge=1, le=5000)] = 100
    max_depth: Count | None = None

    @property
    def bags(self) -> bool:
        return self.trees >= 50

    def __call__(
        self, vectors: csr_matrix, targets: Array, classes: int, tick: Callable[[], None]
    ) -> GrownForest:
        from sklearn.ensemble import RandomForestClassifier

        grown = RandomForestClassifier(self.trees, max_depth=self.max_depth, random_state=0)
        grown.fit(vectors.tocsc(), targets)
        forest = GrownForest(flatten(grown), vectors.shape[1], classes)
        votes = np.zeros((len(targets), classes), np.float32)
        for tree, seen in enumerate(grown.estimators_samples_):
            unseen = np.flatnonzero(np.bincount(seen, minlength=len(targets)) == 0)
            votes[unseen] += forest.votes(vectors[unseen], slice(tree, tree + 1))
        forest.out_of_bag = shares(votes)
        return forest
