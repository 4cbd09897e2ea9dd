"""One pass over the training examples, which keeps all that is needed of them but their text."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple

import numpy as np

from streamclf.corpus.label_names import label_key
from streamclf.errors import TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.counting import Counts, TermCounter
from streamclf.learning.families import families
from streamclf.learning.recipes.loader import Recipe
from streamclf.model.tokenizer import load_tokenizer
from streamclf.text.features import text_hashes
from streamclf.text.folding import current_folding

Progress = Callable[[float, float | None], None]

FOLDS = 3
MOST_LABELS = 2000
_BATCH_CHARACTERS = 1 << 19
_MISSING: Any = object()


class Dataset(NamedTuple):
    """A row for each example."""

    counts: Counts
    keys: Array  # of the columns
    hashes: Array  # of the texts
    targets: Array  # indices into the labels
    labels: tuple[str, ...]  # sorted
    families: Array  # a hash that near-duplicates share

    def rows(self, chosen: Array) -> "Dataset":
        """Some of the rows, with all the terms and labels."""
        parts = {name: getattr(self, name)[chosen] for name in ("hashes", "targets", "families")}
        return self._replace(counts=self.counts.rows(chosen), **parts)

    def spelling(self, label: str) -> str:
        """The label as the examples write it."""
        if label in self.labels:
            return label
        return next((name for name in self.labels if label_key(name) == label_key(label)), label)

    def memory(self) -> dict[str, Array]:
        """Each distinct text's hash, and the last label that it was given."""
        hashes, last = np.unique(self.hashes[::-1], return_index=True)
        return {"memory_hashes": hashes, "memory_labels": self.targets[::-1][last]}


def folds_of(families: Array) -> Array:
    """By a hash, so that near-duplicates share a fold and a text stays in its fold as the corpus grows."""
    return (families % np.uint64(FOLDS)).astype(np.int32)


def unheard(done: float, total: float | None) -> None:
    pass


def _batches(texts: Iterable[str], what: str) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for number, text in enumerate(texts):
        if not isinstance(text, str):
            raise TrainingError(f"{what} {number} is {type(text).__name__}, not str")
        batch.append(text)
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    yield batch


def count_texts(
    recipe: Recipe, texts: Iterable[str], report: Progress = unheard, what: str = "text"
) -> tuple[Counts, Array, Array]:
    """The counts, their columns' keys and the texts' hashes. `report` hears how many texts were read."""
    folding, features = current_folding(), recipe.tokenizer.features()
    prepare = load_tokenizer(recipe.tokenizer_name, recipe.carried, folding) if features.cut else list
    counter, hashes = TermCounter(folding, features), []
    for batch in _batches(texts, what):
        hashes.append(text_hashes(batch))
        counter.add(prepare(batch))
        report(sum(map(len, hashes)), None)
    return *counter.finish(), np.concatenate(hashes)


def _number(label: object, numbers: dict[str, int], place: int) -> int:
    if not isinstance(label, str):
        raise TrainingError(f"label {place} is {type(label).__name__}, not str")
    if label not in numbers:
        if not label.strip() or any("\ud800" <= character <= "\udfff" for character in label):
            raise TrainingError(f"label {place} is {label!r}, which is blank or not valid Unicode")
        if len(numbers) == MOST_LABELS:
            raise TrainingError(f"there are over {MOST_LABELS:,} labels; are texts and labels swapped?")
        numbers[str.__str__(label)] = len(numbers)
    return numbers[label]


def dataset_for(
    recipe: Recipe,
    texts: Iterable[str],
    labels: Iterable[str],
    report: Progress = unheard,
    described: Iterable[str] = (),
) -> Dataset:
    """The `described` labels need no example. One that an example spells differently is that example's."""
    if isinstance(texts, str | bytes) or isinstance(labels, str | bytes):
        raise TrainingError("texts and labels must each be a list of str, not one string")
    numbers: dict[str, int] = {}
    targets = array("i")

    def labelled() -> Iterator[str]:
        for text, label in zip_longest(texts, labels, fillvalue=_MISSING):
            if text is _MISSING:
                raise TrainingError(f"there are more labels than texts: the texts end after {len(targets)}")
            if label is _MISSING:
                raise TrainingError(f"there are more texts than labels: the labels end after {len(targets)}")
            targets.append(_number(label, numbers, len(targets)))
            yield text

    counts, keys, hashes = count_texts(recipe, labelled(), report)
    taught = set(map(label_key, numbers))
    for place, name in enumerate(described):
        if label_key(name) not in taught:
            _number(name, numbers, place)
    if not numbers:
        raise TrainingError("there are no examples to train on")
    if len(numbers) == 1:
        raise TrainingError(f"every example has the label {next(iter(numbers))!r}; training needs two labels")
    if targets and not len(keys):
        raise TrainingError("the examples' texts hold nothing to learn from")
    names = tuple(sorted(numbers))
    renumbered = np.argsort([numbers[name] for name in names]).astype(np.int32)
    return Dataset(counts, keys, hashes, renumbered[np.array(targets)], names, families(counts, hashes))
