"""One pass over the training examples, which keeps all that is needed of them but their text."""

from array import array
from collections.abc import Callable, Iterable, Iterator
from itertools import zip_longest
from typing import Any, NamedTuple, cast

import numpy as np

from streamclf.corpus.label_names import label_key
from streamclf.corpus.label_sets import MOST_OF_A_TEXT, Given, is_set, joined, members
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
    targets: Array  # indices into the answers
    labels: tuple[str, ...]  # sorted
    families: Array  # a hash that near-duplicates share
    sets: tuple[str, ...] = ()  # sorted: the answers that are not one label

    @property
    def answers(self) -> tuple[str, ...]:
        return self.labels + self.sets

    def members(self) -> Array | None:
        """Answers x labels: which labels each has. None where every answer is one label."""
        if not self.sets:
            return None
        found, numbers = np.eye(len(self.answers), len(self.labels), dtype=np.bool_), self._numbers()
        for row, answer in enumerate(self.sets, len(self.labels)):
            found[row, [numbers[label] for label in members(answer)]] = True
        return found

    def sizes(self) -> Array:
        """How many examples have each label."""
        counts, table = np.bincount(self.targets, minlength=len(self.answers)), self.members()
        return counts if table is None else np.asarray(counts @ table)

    def _numbers(self) -> dict[str, int]:
        return {label: number for number, label in enumerate(self.labels)}

    def rows(self, chosen: Array) -> "Dataset":
        """Some of the rows, with all the terms and labels."""
        parts = {name: getattr(self, name)[chosen] for name in ("hashes", "targets", "families")}
        return self._replace(counts=self.counts.rows(chosen), **parts)

    def spelling(self, label: str) -> str:
        """The label as the examples write it."""
        if label in self.labels:
            return label
        return next((name for name in self.labels if label_key(name) == label_key(label)), label)

    def memory(self, most: int = 0) -> dict[str, Array]:
        """Each distinct text's hash, and the last answer that it was given. Sets are `most` labels wide."""
        hashes, last = np.unique(self.hashes[::-1], return_index=True)
        arrays = {"memory_hashes": hashes, "memory_labels": self.targets[::-1][last]}
        if self.sets:
            numbers, arrays["memory_sets"] = self._numbers(), np.zeros((len(self.sets), most), np.int32)
            for row, labels in zip(arrays["memory_sets"], map(members, self.sets), strict=True):
                row[: len(labels)] = [numbers[label] + 1 for label in labels]
        return arrays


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


class _Numbering:
    """Numbers answers as they first come, and checks their labels."""

    def __init__(self) -> None:
        self.answers: dict[str, int] = {}
        self.labels: set[str] = set()

    def __call__(self, given: object, place: int) -> int:
        if type(given) is str and given in self.answers:
            return self.answers[given]
        several = isinstance(given, list | tuple | set | frozenset | np.ndarray)
        names = list(cast(Iterable[object], given)) if several else [given]
        for name in names:
            if not isinstance(name, str):
                raise TrainingError(
                    f"label {place} is {type(name).__name__}, not str"
                    + "; list each text's labels by name" * several
                )
        answer = joined(label for name in names for label in members(str.__str__(name)))
        if answer not in self.answers:
            self._check(members(answer), place)
        return self.answers.setdefault(answer, len(self.answers))

    def _check(self, labels: tuple[str, ...], place: int) -> None:
        for label in labels:
            if not label.strip() or any("\ud800" <= character <= "\udfff" for character in label):
                raise TrainingError(f"label {place} is {label!r}, which is blank or not valid Unicode")
        if len(labels) > MOST_OF_A_TEXT:
            raise TrainingError(f"text {place} has {len(labels):,} labels, and may have {MOST_OF_A_TEXT}")
        self.labels.update(labels)
        if len(self.labels) > MOST_LABELS:
            raise TrainingError(f"there are over {MOST_LABELS:,} labels; are texts and labels swapped?")


def dataset_for(
    recipe: Recipe,
    texts: Iterable[str],
    labels: Iterable[Given],
    report: Progress = unheard,
    described: Iterable[str] = (),
) -> Dataset:
    """The `described` labels need no example. One that an example spells differently is that example's."""
    if isinstance(texts, str | bytes) or isinstance(labels, str | bytes):
        raise TrainingError("texts and labels must each be a list of str, not one string")
    number, targets = _Numbering(), array("i")

    def labelled() -> Iterator[str]:
        for text, label in zip_longest(texts, labels, fillvalue=_MISSING):
            if text is _MISSING:
                raise TrainingError(f"there are more labels than texts: the texts end after {len(targets)}")
            if label is _MISSING:
                raise TrainingError(f"there are more texts than labels: the labels end after {len(targets)}")
            targets.append(number(label, len(targets)))
            yield text

    counts, keys, hashes = count_texts(recipe, labelled(), report)
    taught = set(map(label_key, number.labels))
    for place, name in enumerate(described):
        if label_key(name) not in taught:
            number(name, place)
    names, sets = tuple(sorted(number.labels)), tuple(sorted(filter(is_set, number.answers)))
    if not names:
        raise TrainingError("no example has a label" if targets else "there are no examples to train on")
    if len(names) == 1:
        which = "the examples have only the label" if sets else "every example has the label"
        raise TrainingError(f"{which} {names[0]!r}; training needs two labels")
    if targets and not len(keys):
        raise TrainingError("the examples' texts hold nothing to learn from")
    if sets and not recipe.learner.adjustable:
        raise TrainingError(
            f"the recipe {recipe.name} gives each text one label, and some of these have several or none; "
            "use the recipe default"
        )
    places = {answer: place for place, answer in enumerate(names + sets)}
    renumbered = np.array([places[answer] for answer in number.answers], np.int32)
    return Dataset(counts, keys, hashes, renumbered[np.array(targets)], names, families(counts, hashes), sets)
