"""Several recipes, each trained and tested on the same examples."""

import contextlib
import tempfile
import time
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import IO, Any

import numpy as np

from streamclf.corpus.label_sets import Given, count_labels, joined
from streamclf.errors import CorpusError, TrainingError
from streamclf.jit.arrays import Array
from streamclf.learning.evaluation import Evaluation, score
from streamclf.learning.recipes.loader import Recipe
from streamclf.learning.training import train
from streamclf.model import Model
from streamclf.text.features import text_hashes

COVERAGES = tuple(range(5, 101, 5))  # per cent of the texts
_BINS = 10
_BATCH_CHARACTERS = 1 << 20
_WARM_UP = 60


@dataclass(frozen=True)
class Outcome:
    """Times are CPU time on one core. `precision[c]` is among the c% of the texts that were answered most
    confidently; where a recipe answers fewer, the rest count as wrong."""

    recipe: str
    parts: dict[str, dict[str, Any]]
    accuracy: float
    macro_f1: float
    precision_at_95: float
    answered: float
    calibration_error: float
    train_seconds: float
    documents_per_second: float
    model_bytes: int
    precision: dict[int, float]
    evaluation: Evaluation


@dataclass(frozen=True)
class Comparison:
    """`dataclasses.asdict` makes it JSON. `repeated` test texts are among the training texts too."""

    train_examples: int
    test_examples: int
    repeated: int
    labels: int
    recipes: list[Outcome]
    failures: dict[str, str]


class _Spool:
    """Examples with their texts on disk: a corpus may not fit in memory, or be slow to read, or be a pipe."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file, self._ends = file, array("q", [0])
        self.labels: list[str] = []
        self.hashes = array("Q")

    def add(self, examples: Iterable[tuple[str, Given]]) -> Array:
        first = len(self.labels)
        for batch in _batches(self._texts_of(examples)):
            self.hashes.frombytes(text_hashes(batch).tobytes())
            for text in batch:
                self._ends.append(self._ends[-1] + self._file.write(text.encode("utf-8", "surrogatepass")))
        return np.arange(first, len(self.labels))

    def _texts_of(self, examples: Iterable[tuple[str, Given]]) -> Iterator[str]:
        for text, label in examples:
            self.labels.append(joined(label))
            yield text

    def texts(self, chosen: Array) -> Iterator[str]:
        for i in chosen.tolist():
            self._file.seek(self._ends[i])
            yield self._file.read(self._ends[i + 1] - self._ends[i]).decode("utf-8", "surrogatepass")

    def labels_of(self, chosen: Array) -> list[str]:
        return [self.labels[i] for i in chosen.tolist()]


def _batches(texts: Iterable[str]) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        batch.append(text)
        size += len(text) + 1
        if size >= _BATCH_CHARACTERS:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


def hold_out(hashes: Array, labels: Sequence[str], share: float, seed: int) -> Array:
    """Which examples to test on: that share of each label's distinct texts, but never all of them.

    Repeats of a text stay together, or a model would be tested on what it was taught.
    """
    _, first, text_of = np.unique(hashes, return_index=True, return_inverse=True)
    by_label: dict[str, list[int]] = {}
    for text in np.random.default_rng(seed).permutation(len(first)).tolist():
        by_label.setdefault(labels[first[text]], []).append(text)
    held = np.zeros(len(first), np.bool_)
    for texts in by_label.values():
        held[texts[: min(max(round(share * len(texts)), 1), len(texts) - 1)]] = True
    return np.asarray(held[text_of])


def precision_when_answering(right: Array, confidence: Array) -> dict[int, float]:
    sums = np.cumsum(right[np.argsort(-confidence, kind="stable")])
    counts = {coverage: -(-coverage * len(right) // 100) for coverage in COVERAGES}
    return {coverage: int(sums[count - 1]) / count for coverage, count in counts.items()}


def calibration_error(right: Array, confidence: Array) -> float:
    """The mean gap between confidence and accuracy, over ten equal steps of confidence."""
    bins = np.minimum(confidence * _BINS, _BINS - 1).astype(np.int64)
    return float(np.abs(np.bincount(bins, confidence - right)).sum() / len(right))


def _classify(model: Model, texts: Iterable[str]) -> tuple[list[str | None], Array, float]:
    answers: list[str | None] = []
    confidence, seconds = [], 0.0
    for batch in _batches(texts):
        times = []
        for _ in range(2):  # the first run also fills the processor's cache
            started = time.process_time()
            out = model.classify(batch, memory=False)
            labels = out.answers
            times.append(time.process_time() - started)
        answers += labels
        confidence.append(out.certainty)
        seconds += min(times)
    return answers, np.concatenate(confidence), seconds


def _try(recipe: Recipe, spool: _Spool, taught: Array, tested: Array) -> Outcome:
    # Imports and compiling are paid once in a process, and are no part of a recipe's cost.
    with contextlib.suppress(TrainingError):
        few = np.repeat(np.random.default_rng(0).choice(taught, _WARM_UP), 2)
        train((text[:200] for text in spool.texts(few)), spool.labels_of(few), recipe)
    started = time.process_time()
    model = train(spool.texts(taught), spool.labels_of(taught), recipe)
    train_seconds = time.process_time() - started
    answers, confidence, seconds = _classify(model, spool.texts(tested))
    truth = spool.labels_of(tested)
    right = np.array([answer == label for answer, label in zip(answers, truth, strict=True)])
    evaluation, precision = score(truth, answers), precision_when_answering(right, confidence)
    return Outcome(
        recipe=recipe.name,
        parts=recipe.parts(),
        accuracy=evaluation.accuracy,
        macro_f1=evaluation.macro.f1,
        precision_at_95=precision[95],
        answered=1 - answers.count(None) / len(answers),
        calibration_error=calibration_error(right, confidence),
        train_seconds=train_seconds,
        documents_per_second=len(answers) / max(seconds, 1e-6),
        model_bytes=len(model.to_bytes()),
        precision=precision,
        evaluation=evaluation,
    )


def compare(
    examples: Iterable[tuple[str, Given]],
    recipes: Sequence[Recipe],
    test: Iterable[tuple[str, Given]] | None = None,
    *,
    share: float = 0.2,
    seed: int = 0,
    progress: Callable[[float, float | None], None] = lambda done, total: None,
) -> Comparison:
    """Examples are (text, label). Without `test`, that share of each label's examples is held out."""
    names = [recipe.name for recipe in recipes]
    for name in names:
        if names.count(name) > 1:
            raise TrainingError(f'two recipes are called {name}; give one another `name = "..."` in its file')
    if not 0 < share < 1:
        raise TrainingError(f"the share to hold out must be between 0 and 1, such as 0.2, not {share}")
    with tempfile.TemporaryFile() as file:
        spool = _Spool(file)
        taught = spool.add(examples)
        if test is None:
            held = hold_out(np.array(spool.hashes), spool.labels, share, seed)
            taught, tested = taught[~held], taught[held]
        else:
            tested = spool.add(test)
        if not len(taught) or not len(tested):
            raise CorpusError("there is nothing to test on; a label needs two different texts to spare one")
        outcomes, failures = [], {}
        for done, recipe in enumerate(recipes):
            progress(done, len(recipes))
            try:
                outcomes.append(_try(recipe, spool, taught, tested))
            except TrainingError as error:
                failures[recipe.name] = str(error)
    if not outcomes:
        raise TrainingError(next(iter(failures.values()), "there are no recipes to compare"))
    hashes = np.array(spool.hashes)
    repeated = int(np.isin(hashes[tested], hashes[taught]).sum())
    return Comparison(len(taught), len(tested), repeated, len(count_labels(spool.labels)), outcomes, failures)
