"""What `Model.classify` returns."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from streamclf.corpus.rules import RuleMatch
from streamclf.jit.arrays import Array
from streamclf.model.decision import TOP


class Predictions:
    """One entry a text.

    `top` holds indices into `names`, best first, padded with -1, and `top_scores` their
    probabilities. `human` marks a text that was answered from the memory of training examples.
    `unfamiliar` marks one that is for review because it is unlike what the model was taught.
    `matched` holds an index into `matches` where a rule answered, and otherwise -1.
    """

    def __init__(self, names: Sequence[str], count: int) -> None:
        self.names = names
        self.top: Array = np.empty((count, TOP), np.int32)
        self.top_scores: Array = np.empty((count, TOP), np.float32)
        self.review: Array = np.empty(count, np.bool_)
        self.unfamiliar: Array = np.zeros(count, np.bool_)
        self.human: Array = np.zeros(count, np.bool_)
        self.matches: Sequence[RuleMatch] = ()

    def __len__(self) -> int:
        return len(self.top)

    def __repr__(self) -> str:
        return f"Predictions(labels={self.labels}, confidence={self.confidence}, review={self.review})"

    def arguments(self) -> tuple[Array, ...]:
        """As `decide` takes them."""
        return self.top, self.top_scores, self.review, self.unfamiliar

    @cached_property
    def review_reason(self) -> list[Literal["uncertain", "unfamiliar"] | None]:
        pairs = zip(self.review.tolist(), self.unfamiliar.tolist(), strict=True)
        return [("unfamiliar" if strange else "uncertain") if review else None for review, strange in pairs]

    @cached_property
    def labels(self) -> list[str | None]:
        """None where the model knows nothing in the text."""
        names = (*self.names, None)
        return [names[index] for index in self.top[:, 0].tolist()]

    @cached_property
    def matched(self) -> Array:
        return np.full(len(self), -1, np.int32)

    @cached_property
    def rule(self) -> list[RuleMatch | None]:
        """Which rule answered, if any did."""
        return [self.matches[index] if index >= 0 else None for index in self.matched.tolist()]

    @property
    def confidence(self) -> Array:
        return self.top_scores[:, 0]
