"""The scorers that are not linear: they take whole vectors, and their answer is a vote."""

import numpy as np

from streamclf.jit.arrays import Array
from streamclf.model.decision import in_lanes
from streamclf.model.file import Header
from streamclf.model.forest import Forest
from streamclf.model.neighbours import Neighbours, Vectors
from streamclf.model.vocabulary import Vocabulary
from streamclf.text.code_points import CodePoints

VOTERS: dict[str, type[Neighbours | Forest]] = {Neighbours.name: Neighbours, Forest.name: Forest}


class VotingScorer:
    def __init__(self, header: Header, arrays: dict[str, Array]) -> None:
        self.vocabulary = Vocabulary(header, arrays)
        self._voter = VOTERS[header.scorer](arrays, len(self.vocabulary.slots), len(header.labels))

    def score(self, codes: Array, sizes: Array) -> tuple[Array, Array]:
        *vectors, known = self.vocabulary.vectors(CodePoints(codes, np.append(0, np.cumsum(sizes))))
        scores = self._voter.scores(Vectors(*vectors))
        return in_lanes(scores), np.where(scores.any(axis=1), known, 0)

    def support(self, text: str, slots: Array, label: int) -> Array:
        vector = Vectors(*self.vocabulary.vectors([text])[:3])
        weights = self.vocabulary.term_weights[vector.indices]
        by_slot = np.zeros(len(self.vocabulary.rows))
        credits = self._voter.credits(vector, label) * weights / np.where(vector.data, vector.data, 1)
        by_slot[self.vocabulary.slots[vector.indices]] = credits
        return np.asarray(by_slot[slots])
