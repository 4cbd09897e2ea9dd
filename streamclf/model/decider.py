"""Which of `decision.py`'s ways a model decides in, with all that it needs for that."""

from collections.abc import Sequence
from copy import copy
from typing import Self

import numpy as np

from streamclf.corpus.label_sets import parent_of
from streamclf.jit.arrays import Array
from streamclf.model.decision import decide, decide_sets, in_lanes, sum_parents
from streamclf.model.file import Calibration, Sets
from streamclf.model.predictions import Predictions

_JUST_OVER = 1e-4


class Decider:
    def __init__(self, labels: Sequence[str], calibration: Calibration, reject: float | None = None) -> None:
        self._labels, self._arguments = labels, calibration.arguments(reject)
        self._threshold, self._sets = calibration.threshold, calibration.sets or None
        own = calibration.own or {}
        # With a last entry for the index -1, which is no label.
        thresholds = [own[label].threshold if label in own else calibration.threshold for label in labels]
        self._thresholds = np.array([*thresholds, 0], np.float32) if own else None
        self._eldest = eldest_siblings(labels)

    def sharpened(self, sharpness: float) -> Self:
        other = copy(self)
        other._arguments = (sharpness, *self._arguments[1:])
        return other

    def blank(self, count: int) -> Predictions:
        return Predictions(self._labels, count, self._sets.most if self._sets else 0)

    def __call__(self, scores: Array, known: Array) -> Predictions:
        self.fill(in_lanes(scores), known, 0, out := self.blank(len(scores)))
        return out

    def fill(self, scores: Array, known: Array, first: int, out: Predictions) -> None:
        """The answers from `first` on. Overwrites `scores`, which are in whole lanes."""
        classes = len(self._labels)
        if sets := self._sets:
            if sets.common:
                places = np.arange(len(scores)), favourites(scores, sets)
                least = sets.cut - sets.offset + _JUST_OVER if sets.always_another else -np.inf
                scores[places] = np.maximum(scores[places] + sets.bonus, least)
            cuts, more = (
                (sets.offset, 0.0 if sets.common else sets.bonus, sets.cut, sets.power, float(sets.always)),
                (out.sizes, out.certainty),
            )
            decide_sets(scores, known, classes, self._arguments, cuts, first, out.arguments(), more)
        else:
            decide(scores, known, classes, self._arguments, first, out.arguments())
        if self._thresholds is None and self._eldest is None:
            return
        rows = slice(first, first + len(scores))
        hopeless = out.unfamiliar[rows] | (out.top[rows, 0] < 0)
        if self._thresholds is not None:
            chosen = out.chosen(rows)
            needed = np.where(chosen[:, 0] < 0, self._threshold, self._thresholds[chosen].max(axis=1))
            out.review[rows] = hopeless | (out.certainty[rows] < needed)
            hopeless |= needed > 1
        if self._eldest is not None:
            child, confidence, review = (column[rows] for column in out.parent_columns)
            sum_parents(scores, self._eldest, not sets, child, confidence)
            child[out.chosen(rows)[:, 0] < 0] = -1
            review[:] = out.review[rows] & (
                hopeless | (confidence < (sets.parents if sets else self._threshold))
            )


def favourites(scores: Array, sets: Sets) -> Array:
    """Each text's label that gets the bonus."""
    common = np.isin(np.arange(scores.shape[1]), sets.common)
    return np.asarray(np.where(common, -np.inf, scores).argmax(axis=1))


def eldest_siblings(labels: Sequence[str]) -> Array | None:
    """For each label, its parent's first child, which stands for them all.

    It is None if no label has a parent.
    """
    parents = list(map(parent_of, labels))
    first = {parent: k for k, parent in reversed(list(enumerate(parents))) if parent}
    found = [
        first.get(parent or label, k) for k, (label, parent) in enumerate(zip(labels, parents, strict=True))
    ]
    return np.array(found, np.int32) if first else None
