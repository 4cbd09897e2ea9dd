"""The scorers that are not linear: they take whole vectors, and their answer is a vote."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from streamclf.model.answers import answer_each
from streamclf.model.file import Header
from streamclf.model.forest import Forest
from streamclf.model.neighbours import Neighbours, Vectors
from streamclf.model.vocabulary import Vocabulary
from streamclf.text.folding import Array

VOTERS: dict[str, type[Neighbours | Forest]] = {Neighbours.name: Neighbours, Forest.name: Forest}


class VotingScorer:
    """Its texts are those that the vocabulary scans: a tokenizer's words, if the model has one."""

    def __init__(self, header: Header, arrays: dict[str, Array]) -> None:
        self.vocabulary = Vocabulary(header, arrays)
        self._voter = VOTERS[header.scorer](arrays, len(self.vocabulary.slots), len(header.labels))

    def answer(self, texts: Sequence[str], calibration: Any, *answers: Array) -> None:
        *vectors, known = self.vocabulary.vectors(texts)
        scores = self._voter.scores(Vectors(*vectors))
        answer_each(scores, np.where(scores.any(axis=1), known, 0), calibration, *answers)

    def support(self, text: str, slots: Array, label: int) -> Array:
        """What these terms of the table say for the label in this text, before its tf and its length."""
        vector = Vectors(*self.vocabulary.vectors([text])[:3])
        weights = self.vocabulary.term_weights[vector.indices]
        by_slot = np.zeros(len(self.vocabulary.table.rows))
        credits = self._voter.credits(vector, label) * weights / np.where(vector.data, vector.data, 1)
        by_slot[self.vocabulary.slots[vector.indices]] = credits
        return np.asarray(by_slot[slots])
