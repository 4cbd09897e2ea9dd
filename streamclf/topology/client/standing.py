"""What already stands for a document that is classified again: people's word, and its latest result."""

import sqlite3
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress

import numpy as np
from confluent_kafka import Message

from streamclf.corpus.label_sets import Parent, count_labels, is_set, members
from streamclf.errors import RequestError
from streamclf.jit.arrays import Array
from streamclf.kafka.batches import Batch
from streamclf.kafka.source import Source
from streamclf.model.predictions import Predictions
from streamclf.model.results import UNREADABLE, read_result
from streamclf.topology.examples import key_of
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.state import FORGOTTEN, RESTATE, state_table, under
from streamclf.topology.training_set import examples_table

Place = tuple[int, int]
"""A partition and an offset of the documents topic."""


class PeoplesLabels:
    """The training set as it is now, which may be ahead of the live model's memory."""

    def __init__(self, topology: Topology, revision: int) -> None:
        self._topic, self._revision = topology.settings.documents_topic, revision
        self._examples, self._state = examples_table(topology), state_table(topology)
        self._labels: dict[str, str] = {}
        self._forgotten: set[str] = set()
        # Documents that the trainer answers, each with the key of the only text that we may answer it for.
        self._claimed: dict[Place, str | None] = {}
        self.names: set[str] = set()

    def refresh(self) -> None:
        if not any([self._examples.refresh(), self._state.refresh()]):
            return
        examples = self._examples.rows
        self._labels = {key: example.label for key, example in examples.items() if example.label}
        self._forgotten = set(under(self._state, FORGOTTEN)) - examples.keys()
        claimed = {
            source: key if example.revision < self._revision else None
            for key, example in examples.items()
            for source in example.sources
        } | dict.fromkeys(under(self._state, RESTATE))
        self._claimed = {
            source[1:]: key
            for name, key in claimed.items()
            if (source := Source.parse(name)) and source.topic == self._topic
        }
        self.names = set(count_labels(self._labels.values()))

    def overrule(self, answers: Predictions, texts: Sequence[str], places: list[Place]) -> Array:
        """Give labelled texts their labels, and return which documents may be answered at all."""
        free = np.ones(len(places), np.bool_)
        if not (self._labels or self._forgotten or self._claimed):
            return free
        keys, numbers = list(map(key_of, texts)), {label: at for at, label in enumerate(answers.names)}
        taught = {row: self._labels[key] for row, key in enumerate(keys) if key in self._labels}
        width = answers.top.shape[1] if answers.multi_label else 1
        for row, answer in list(taught.items()):
            # A set that the live model has no room for is left to the trainer, whose next model will.
            if is_set(answer) and (not answers.multi_label or len(members(answer)) > width):
                free[row] = False
                del taught[row]
        if rows := list(taught):
            given = ([numbers[label] for label in members(answer)] for answer in taught.values())
            answers.settle(np.array(rows), np.array([each + [-1] * (width - len(each)) for each in given]))
            answers.matched[rows], answers.human[rows] = -1, True
        if self._forgotten or self._claimed:
            free &= [
                key not in self._forgotten and self._claimed.get(place, key) == key
                for key, place in zip(keys, places, strict=True)
            ]
        return free


class LatestResults:
    """The label and flag of each document's highest revision, in a temporary file, since they may be many."""

    def __init__(self, topic: str, results: Iterable[Message]) -> None:
        self._database = sqlite3.connect("")
        try:
            # The id tells a document from another at the same offset of a topic that was made anew.
            self._database.execute(
                "CREATE TABLE latest (part, at, id, revision, label, review, PRIMARY KEY (part, at, id)) "
                "WITHOUT ROWID"
            )
            self._database.executemany(
                "INSERT INTO latest VALUES (?, ?, ?, ?, ?, ?) ON CONFLICT (part, at, id) DO UPDATE "
                "SET revision = excluded.revision, label = excluded.label, review = excluded.review "
                "WHERE excluded.revision > revision",
                _rows(topic, results),
            )
        except sqlite3.OperationalError as error:
            raise RequestError(
                f"cannot keep the earlier results in a temporary file ({error}); "
                "point TMPDIR at a folder with room, or take a shorter time"
            ) from None

    def changed(self, batch: Batch, places: list[Place], ids: list[str], answers: Predictions) -> Array:
        """True too where Kafka holds no earlier result."""
        latest = {
            row
            for run in batch.runs(0, len(batch.messages))
            for row in self._database.execute(
                "SELECT part, at, id, label, review FROM latest WHERE part = ? AND at BETWEEN ? AND ?", run
            )
        }
        new = zip(
            places, ids, answers.answers, map(_doubt, answers.review.tolist(), answers.parents), strict=True
        )
        return np.array([(*place, *rest) not in latest for place, *rest in new], np.bool_)

    def close(self) -> None:
        self._database.close()


def _doubt(review: bool, parent: Parent | None) -> str | None:
    """None for a sure answer, and otherwise its parent, if that is sure."""
    return None if not review else parent.label if parent and not parent.review else ""


def _rows(
    topic: str, results: Iterable[Message]
) -> Iterator[tuple[int, int, str, int, str | None, str | None]]:
    for message in results:
        with suppress(*UNREADABLE):
            result = read_result(message.value() or b"")
            if (source := Source.parse(result.source)) and source.topic == topic:
                yield (
                    source.partition,
                    source.offset,
                    result.id,
                    result.revision,
                    result.answer,
                    _doubt(result.review, result.parent),
                )
