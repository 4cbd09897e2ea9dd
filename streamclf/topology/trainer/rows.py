"""The training sets that one snapshot of the examples gives: the present one, and those to compare it to."""

import hashlib
from collections.abc import Callable, Mapping, Set
from itertools import chain
from typing import NamedTuple

import numpy as np

from streamclf.corpus.descriptions import LabelDescription
from streamclf.corpus.label_sets import WITHDRAWN
from streamclf.jit.arrays import Array
from streamclf.learning.pool.guesses import Guesses
from streamclf.learning.pool.mix import fair_sample
from streamclf.topology.examples import Example, Opinion


class Hints(NamedTuple):
    """What a model may learn from beside people's labels."""

    descriptions: tuple[LabelDescription, ...] = ()
    guesses: Guesses | None = None


NO_HINTS = Hints()


class Rows(NamedTuple):
    """A training set in the order of its keys, so that the same examples always give the same model."""

    keys: list[str]
    texts: list[str]
    labels: list[str]
    plain: str
    """A fingerprint of these and the recipe."""
    hints: Hints = NO_HINTS

    @property
    def fingerprint(self) -> str:
        if self.hints == NO_HINTS:
            return self.plain
        descriptions, guesses = self.hints
        more = f"{self.plain} {descriptions!r} {guesses.fingerprint if guesses else ''}"
        return hashlib.sha256(more.encode()).hexdigest()[:32]

    def differences(self, other: "Rows") -> int:
        """How many examples only one of the two has, or has under another label."""
        theirs = dict(zip(other.keys, other.labels, strict=True))
        changed = sum(
            theirs.pop(key, None) != label for key, label in zip(self.keys, self.labels, strict=True)
        )
        return changed + len(theirs)


def fair_rows(examples: Mapping[str, Example], rows: Rows) -> Array:
    picked = (examples[key].first_answer is not None and not examples[key].audit for key in rows.keys)
    return fair_sample(np.fromiter(picked, np.bool_, len(rows.keys)), rows.labels)


class History:
    """The examples are read and sorted once. Each training set then looks only at those that it changes."""

    def __init__(self, examples: Mapping[str, Example], salt: str) -> None:
        self.examples, self._salt = examples, salt
        keys = [key for key, example in examples.items() if example.label is not None]
        counting = [example for example in examples.values() if example.label is not None]
        order = np.array(sorted(range(len(keys)), key=keys.__getitem__), np.int64)
        self._keys = np.array(keys, object)[order]
        self._texts = np.array([example.text for example in counting], object)[order]
        self._labels = np.array([example.label for example in counting], object)[order]
        self._serials = np.array([o.serial for o in map(Example.opinion, counting) if o], np.int64)[order]
        self._answered = np.array([example.first_answer is not None for example in counting], np.bool_)[order]
        # Feedback changes few examples, so whoever looks for it need not read the others.
        self._disputed = [e for e in examples.values() if e.label is None or len(e.opinions) > 1]
        self.present = self._rows(slice(None), self._labels)

    def after(self, serial: int) -> list[tuple[str, Opinion]]:
        """The texts and labels that came after this serial number or are set aside, in their order."""
        new = (self.examples[key] for key in self._keys[self._serials > serial])
        found = [
            (example.text, opinion)
            for example in chain(self._disputed, (each for each in new if len(each.opinions) == 1))
            for opinion in example.opinions
            if (opinion.aside or opinion.serial > serial) and opinion.label != WITHDRAWN
        ]
        return sorted(found, key=lambda pair: pair[1].serial)

    def answered(self) -> list[tuple[str, Example]]:
        """The examples that a model answered before their label came, with their keys, oldest first."""
        found = ((key, self.examples[key]) for key in self._keys[self._answered])
        return sorted(found, key=lambda pair: (pair[1].opinions[0].time, pair[1].opinions[0].serial))

    def through(self, serial: int) -> Rows:
        return self._revised(self._serials > serial, lambda example: example.opinion(serial))

    def without(self, serials: Set[int]) -> Rows:
        def remaining(example: Example) -> Opinion | None:
            opinions = reversed(example.opinions)
            return next((o for o in opinions if not o.aside and o.serial not in serials), None)

        return self._revised(np.isin(self._serials, list(serials)), remaining)

    def first_corpus(self) -> Rows:
        """Examples that came before any model could answer them were not picked by one."""
        return self._revised(self._answered, lambda _: None)

    def _revised(self, affected: Array, choose: Callable[[Example], Opinion | None]) -> Rows:
        if not affected.any():
            return self.present
        labels, kept = self._labels.copy(), ~affected
        for row in np.flatnonzero(affected).tolist():
            if opinion := choose(self.examples[self._keys[row]]):
                labels[row], kept[row] = opinion.label, True
        return self._rows(kept, labels)

    def _rows(self, kept: Array | slice, column: Array) -> Rows:
        keys, texts, labels = (each[kept].tolist() for each in (self._keys, self._texts, column))
        digest = hashlib.sha256("\0".join([self._salt, *keys, *labels]).encode())
        return Rows(keys, texts, labels, digest.hexdigest()[:32])
