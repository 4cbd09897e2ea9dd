"""Scoring: from a text to a number for each label. `decision.py` turns those into answers."""

from collections.abc import Callable
from typing import Protocol

from streamclf.jit.arrays import Array
from streamclf.model.file import Header
from streamclf.model.linear import LinearScorer
from streamclf.model.vocabulary import Vocabulary
from streamclf.model.voting import VOTERS, VotingScorer


class Scorer(Protocol):
    """Its texts are those that the vocabulary scans: a tokenizer's words, if the model has one."""

    vocabulary: Vocabulary

    def score(self, codes: Array, sizes: Array) -> tuple[Array, Array]:
        """A chunk's scores, in whole lanes, and the share of each text's features that are known.

        The share is negative where the text's subject is one that no label covers.
        """

    def support(self, text: str, slots: Array, label: int) -> Array:
        """What these terms of the table say for the label in this text, before its tf and its length."""


SCORERS: dict[str, Callable[[Header, dict[str, Array]], Scorer]] = {
    "linear": LinearScorer,
    **dict.fromkeys(VOTERS, VotingScorer),
}
