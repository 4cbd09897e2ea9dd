"""Learners: weighted vectors in, something that scores vectors and can be stored out."""

from collections.abc import Callable
from typing import Annotated, ClassVar, Literal

import msgspec
import numpy as np
from scipy.sparse import csr_matrix

from streamclf.jit.arrays import Array
from streamclf.learning.class_sums import class_sums
from streamclf.learning.linear import Linear, one_against_rest
from streamclf.learning.recipes import default
from streamclf.learning.recipes.centroids import BoostedCentroid, Centroid, Concentration
from streamclf.learning.recipes.forest import RandomForest
from streamclf.learning.recipes.part import LearnerPart, Positive
from streamclf.model.neighbours import MOST_NEIGHBOURS, Neighbours

Tick = Callable[[], None]


class DefaultLearner(LearnerPart, tag="default", frozen=True):
    quick: ClassVar[bool] = True
    adjustable: ClassVar[bool] = True

    def __call__(
        self, vectors: csr_matrix, targets: Array, classes: int, tick: Tick, weights: Array | None = None
    ) -> Linear:
        return default.learn(vectors, targets, classes, tick, weights)


class Svm(LearnerPart, tag="svm", frozen=True):
    c: Positive = 1.0
    tolerance: Positive = 0.1
    bias: bool = True

    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Tick) -> Linear:
        options = f"-s 1 -c {self.c} -e {self.tolerance}"
        return one_against_rest(vectors, targets, classes, tick, options, float(self.bias))


class Logistic(LearnerPart, tag="logistic", frozen=True):
    c: Positive = 10.0
    tolerance: Positive = 0.01
    bias: bool = True
    penalty: Literal["l1", "l2"] = "l2"

    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Tick) -> Linear:
        options = f"-s {6 if self.penalty == 'l1' else 0} -c {self.c} -e {self.tolerance}"
        return one_against_rest(vectors, targets, classes, tick, options, float(self.bias))


class NaiveBayes(LearnerPart, tag="naive-bayes", frozen=True):
    smoothing: Positive = 0.02

    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Tick) -> Linear:
        # ln P(t | c) = ln((sum of t in c + a) / (sum of all in c + a T))
        logs = class_sums(vectors, targets, classes)
        logs += self.smoothing
        logs /= logs.sum(axis=0, dtype=np.float64).astype(np.float32)
        np.log(logs, out=logs)
        # What a term adds to every class decides nothing, and would use up the stored byte's range.
        logs -= logs.mean(axis=1, keepdims=True)
        priors = np.maximum(np.bincount(targets, minlength=classes), 1e-9) / len(targets)
        return Linear(logs, np.log(priors).astype(np.float32))


class NearestNeighbours(LearnerPart, tag="knn", frozen=True):
    relative: ClassVar[float] = 0.6
    k: Annotated[int, msgspec.Meta(ge=1, le=MOST_NEIGHBOURS)] = 15

    def __call__(self, vectors: csr_matrix, targets: Array, classes: int, tick: Tick) -> Neighbours:
        by_term = vectors.tocsc()
        lengths = np.sqrt(np.bincount(by_term.indices, by_term.data**2, len(targets)))
        values = by_term.data / np.where(lengths > 0, lengths, 1).astype(np.float32)[by_term.indices]
        arrays = {
            "knn_k": np.array([self.k], np.int32),
            "knn_starts": by_term.indptr.astype(np.int64),
            "knn_documents": by_term.indices.astype(np.int32),
            "knn_values": values.astype(np.float16),
            "knn_labels": targets.astype(np.int32),
        }
        return Neighbours(arrays, vectors.shape[1], classes)


Learner = (
    DefaultLearner
    | Svm
    | Logistic
    | NaiveBayes
    | NearestNeighbours
    | Centroid
    | BoostedCentroid
    | Concentration
    | RandomForest
)
