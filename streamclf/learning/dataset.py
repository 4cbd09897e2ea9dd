"""One pass over the training examples, which keeps all that is needed of them but their text."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from enum import IntEnum
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts, TermCounter
from streamclf.learning.families import families
from streamclf.text.features import text_hashes

MOST_LABELS = 2000
_BATCH_CHARACTERS = 1 << 19
_MISSING: Any = object()


class Origin(IntEnum):
    """Where a row's label came from. Only a person's reaches the memory, the calibration and the gate."""

    PERSON = 0
    GUESS = 1


class Dataset(NamedTuple):
    """A row for each text."""

    counts: Counts
    keys: Array  # of the columns
    hashes: Array  # of the texts
    targets: Array  # indices into the labels
    labels: tuple[str, ...]  # sorted
    weights: Array  # how many times each row counts
    origins: Array
    families: Array  # a hash that near-duplicates share

    def rows(self, chosen: Array) -> "Dataset":
        """Some of the rows, with all the terms and labels."""
        per_row = "hashes", "targets", "weights", "origins", "families"
        parts = {name: getattr(self, name)[chosen] for name in per_row}
        return self._replace(counts=self.counts.rows(chosen), **parts)

    def by_people(self) -> Array:
        return np.flatnonzero(self.origins == Origin.PERSON)

    def weighted(self, rows: Array) -> tuple[Counts, Array]:
        """The counts and targets to learn from. liblinear has no weights, so rows are repeated."""
        repeated = np.repeat(rows, self.weights[rows])
        whole = np.array_equal(repeated, np.arange(len(self.targets)))
        return self.counts if whole else self.counts.rows(repeated), self.targets[repeated]

    def memory(self) -> dict[str, Array]:
        """Each distinct text's hash, and the last label that a person gave it."""
        rows = self.by_people()[::-1]
        hashes, last = np.unique(self.hashes[rows], return_index=True)
        return {"memory_hashes": hashes, "memory_labels": self.targets[rows[last]]}


def _check_label(label: object, number: int) -> None:
    if label is _MISSING:
        raise TrainingError(f"there are more texts than labels: the labels end after {number}")
    if not isinstance(label, str):
        raise TrainingError(f"label {number} is {type(label).__name__}, not str")
    if not label.strip() or any("\ud800" <= character <= "\udfff" for character in label):
        raise TrainingError(f"label {number} is {label!r}, which is blank or not valid Unicode")


def _batches(
    texts: Iterable[str], labels: Iterable[str], numbers: dict[str, int], targets: "array[int]"
) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text, label in zip_longest(texts, labels, fillvalue=_MISSING):
        if text is _MISSING:
            raise TrainingError(f"there are more labels than texts: the texts end after {len(targets)}")
        if not isinstance(text, str):
            raise TrainingError(f"text {len(targets)} is {type(text).__name__}, not str")
        if not isinstance(label, str) or label not in numbers:
            _check_label(label, len(targets))
            if len(numbers) == MOST_LABELS:
                raise TrainingError(f"there are over {MOST_LABELS:,} labels; are texts and labels swapped?")
            numbers[str.__str__(label)] = len(numbers)
        targets.append(numbers[label])
        batch.append(text)
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def read_dataset(
    texts: Iterable[str],
    labels: Iterable[str],
    counter: TermCounter,
    prepare: Callable[[Sequence[str]], Sequence[str]],
    progress: Callable[[int], None],
) -> Dataset:
    """`prepare` is the tokenizer's work on a batch; `progress` hears how many examples were read."""
    if isinstance(texts, str | bytes) or isinstance(labels, str | bytes):
        raise TrainingError("texts and labels must each be a list of str, not one string")
    numbers: dict[str, int] = {}
    targets, hashes = array("i"), []
    for batch in _batches(texts, labels, numbers, targets):
        hashes.append(text_hashes(batch))
        counter.add(prepare(batch))
        progress(len(targets))
    if not numbers:
        raise TrainingError("there are no examples to train on")
    if len(numbers) == 1:
        raise TrainingError(f"every example has the label {next(iter(numbers))!r}; training needs two labels")
    counts, keys = counter.finish()
    if not len(keys):
        raise TrainingError("the examples' texts hold nothing to learn from")
    names = tuple(sorted(numbers))
    renumbered = np.argsort([numbers[name] for name in names]).astype(np.int32)
    weights, origins = np.ones(len(targets), np.int32), np.full(len(targets), Origin.PERSON, np.uint8)
    hashed, numbered = np.concatenate(hashes), renumbered[np.array(targets)]
    return Dataset(counts, keys, hashed, numbered, names, weights, origins, families(counts, hashed))
