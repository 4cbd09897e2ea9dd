"""What `Model.classify` returns."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import Literal

import numpy as np

from streamclf.corpus.label_sets import Parent, joined, parent_of
from streamclf.corpus.rules import RuleMatch
from streamclf.jit.arrays import Array
from streamclf.model.decision import TOP
from streamclf.model.routes import routes_of


class Predictions:
    """One entry a text.

    `top` holds indices into `names`, best first, padded with -1, and `top_scores` their
    probabilities. `human` marks a text that was answered from the memory of training examples.
    `unfamiliar` marks one that is for review because it is unlike what the model was taught.
    `matched` holds an index into `matches` where a rule answered, and otherwise -1.

    A multi-label model gives a text up to `most` labels: the first `sizes` of its `top`.
    """

    def __init__(self, names: Sequence[str], count: int, most: int = 0) -> None:
        self.names, self.multi_label = names, most > 0
        self.top: Array = np.empty((count, max(TOP, most)), np.int32)
        self.top_scores: Array = np.empty((count, max(TOP, most)), np.float32)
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
        """The best label. None where the model knows nothing in the text, or gives it no label."""
        names, best = (*self.names, None), self.best
        if len(best) > 4 * len(names):  # enough to pay for the array
            return np.array(names, object).take(best).tolist()  # type: ignore[no-any-return]
        return [names[index] for index in best.tolist()]

    @cached_property
    def all_labels(self) -> list[list[str]]:
        """Best first."""
        sizes = self.sizes if self.multi_label else self.top[:, 0] >= 0
        names = np.array(self.names, object)
        # Most texts have one label, and numpy makes those lists much faster than a loop does.
        found: list[list[str]] = names[self.top[:, :1]].tolist()
        for size in np.flatnonzero(np.bincount(sizes)).tolist():
            rows = np.flatnonzero(sizes == size) if size != 1 else np.empty(0, np.intp)
            for row, labels in zip(rows.tolist(), names[self.top[rows, :size]].tolist(), strict=True):
                found[row] = labels
        return found

    @cached_property
    def answers(self) -> list[str | None]:
        """Each text's labels as one string, to compare. None where the model knows nothing in the text."""
        if not self.multi_label:
            return self.labels
        pairs = zip(self.all_labels, self.top[:, 0].tolist(), (~self.review).tolist(), strict=True)
        return [joined(labels) if best >= 0 or sure else None for labels, best, sure in pairs]

    @cached_property
    def parents(self) -> list[Parent | None]:
        names = (*map(parent_of, self.names), None)
        if not any(names):
            return [None] * len(self)
        columns = zip(*(column.tolist() for column in self.parent_columns), strict=True)
        return [Parent(name, *rest) if (name := names[child]) else None for child, *rest in columns]

    @cached_property
    def parent_columns(self) -> tuple[Array, Array, Array]:
        """The index of one of each parent's children or -1, and the parents' confidence and review."""
        return np.full(len(self), -1, np.int32), np.ones(len(self), np.float32), np.zeros(len(self), np.bool_)

    @cached_property
    def sizes(self) -> Array:
        """Only where `multi_label`."""
        return np.zeros(len(self), np.int32)

    @cached_property
    def certainty(self) -> Array:
        """How likely each whole answer is to be right, which is what the threshold judges."""
        return np.ones(len(self), np.float32) if self.multi_label else self.top_scores[:, 0]

    def chosen(self, rows: slice = slice(None)) -> Array:
        """`top`, with only the labels that are answered."""
        if not self.multi_label:
            return self.top[rows, :1]
        return np.where(np.arange(self.top.shape[1]) < self.sizes[rows, None], self.top[rows], -1)

    def tally(self, rows: Array | slice = slice(None)) -> Array:
        """How many of these texts have no label, and then how many have each."""
        chosen = self.chosen()[rows]
        counts = np.bincount(chosen.ravel() + 1, minlength=1)
        if self.multi_label:
            counts[0] = np.count_nonzero(chosen[:, 0] < 0)
        return counts

    def routes(self) -> Iterable[tuple[str, Array]]:
        """Each label or parent on whose topic some texts belong, with a mask of those texts."""
        children, _, doubted = self.parent_columns
        # Texts that agree in all of these go the same ways, so one of each kind is asked.
        table = np.column_stack([self.review, doubted, children, self.chosen()])
        whole_rows = table.view(f"V{table.itemsize * table.shape[1]}").ravel()
        _, firsts, kinds = np.unique(whole_rows, return_index=True, return_inverse=True)
        goes = defaultdict[str, Array](lambda: np.zeros(len(firsts), np.bool_))
        for kind, (review, doubt, child, *chosen) in enumerate(table[firsts].tolist()):
            name = parent_of(self.names[child]) if child >= 0 else None
            labels = (self.names[label] for label in chosen if label >= 0)
            for route in routes_of(labels, review, Parent(name, 0, doubt) if name else None):
                goes[route][kind] = True
        return ((route, marked[kinds]) for route, marked in goes.items())

    def settle(self, rows: Array, labels: Array) -> None:
        """Answer these rows beyond doubt, each with a row of labels that is padded with -1."""
        self.top[rows], self.top_scores[rows] = -1, 0
        self.top[rows, : labels.shape[1]], self.top_scores[rows, : labels.shape[1]] = labels, labels >= 0
        self.review[rows] = self.unfamiliar[rows] = False
        child, confidence, review = self.parent_columns
        child[rows], confidence[rows], review[rows] = labels[:, 0], 1, False
        if self.multi_label:
            self.sizes[rows], self.certainty[rows] = (labels >= 0).sum(axis=1), 1

    @property
    def best(self) -> Array:
        return np.where(self.sizes > 0, self.top[:, 0], -1) if self.multi_label else self.top[:, 0]

    @cached_property
    def matched(self) -> Array:
        return np.full(len(self), -1, np.int32)

    @cached_property
    def rule(self) -> list[RuleMatch | None]:
        """Which rule answered, if any did."""
        return [self.matches[index] if index >= 0 else None for index in self.matched.tolist()]

    @property
    def confidence(self) -> Array:
        """Of the best label."""
        return self.top_scores[:, 0] * (self.sizes > 0) if self.multi_label else self.top_scores[:, 0]
