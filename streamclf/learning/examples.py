"""One pass over the training examples, which keeps all that is needed of them but their text."""

from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from streamclf.errors import TrainingError
from streamclf.learning.counting import Counter, Counts
from streamclf.text.features import text_hashes
from streamclf.text.folding import Array

MOST_LABELS = 2000
_BATCH_CHARACTERS = 1 << 19
_MISSING: Any = object()


class Examples(NamedTuple):
    counts: Counts
    keys: Array  # of the columns
    hashes: Array  # of the texts
    targets: Array  # indices into the labels
    labels: tuple[str, ...]  # sorted

    def memory(self) -> dict[str, Array]:
        """Each distinct text's hash, and the last label that it was given."""
        hashes, last = np.unique(self.hashes[::-1], return_index=True)
        return {"memory_hashes": hashes, "memory_labels": self.targets[::-1][last]}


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


def read_examples(
    texts: Iterable[str],
    labels: Iterable[str],
    counter: Counter,
    prepare: Callable[[Sequence[str]], Sequence[str]],
    progress: Callable[[int], None],
) -> Examples:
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
    return Examples(counts, keys, np.concatenate(hashes), renumbered[np.array(targets)], names)
