"""One batch of documents in; its results, reviews, labelled results and dead letters out."""

from collections.abc import Container, Sequence
from itertools import chain
from operator import itemgetter
from typing import Any

import numpy as np

from streamclf.corpus.label_sets import with_parents
from streamclf.errors import ExtractionError
from streamclf.jit.arrays import Array
from streamclf.kafka.batches import Batch
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.model.classifier import Classifier
from streamclf.model.predictions import Predictions
from streamclf.topology.codec.batch_decoder import Columns
from streamclf.topology.codec.encoder import Encoder, keys_and_headers, traces_in
from streamclf.topology.codec.json_reviews import render_reviews
from streamclf.topology.codec.packed import LazyBytes, Packed
from streamclf.topology.messages import CORRECTION_HEADER
from streamclf.topology.runtime.dead_letters import DeadLetterWriter, Refused
from streamclf.topology.runtime.metrics import Metrics
from streamclf.topology.sampling import is_sampled
from streamclf.topology.settings import Settings
from streamclf.topology.topics import label_topic

# Room for a review's key, trace headers and excerpt.
_EXTRA_BYTES = 24 * 1024
# A header's name is at most this many bytes a character, and Kafka adds its lengths.
_CHARACTER_BYTES, _HEADER_BYTES = 4, 10


class BatchHandler:
    """Serves one classifier. The labels in `without_topic` are those whose topic Kafka will not make.

    With a `revision`, its results are later answers, and it writes neither reviews nor dead letters.
    """

    def __init__(
        self,
        classifier: Classifier,
        settings: Settings,
        publisher: Publisher,
        metrics: Metrics,
        without_topic: Container[str] = (),
        revision: int = 0,
    ) -> None:
        self.classifier = classifier
        self._settings = settings
        self._publisher = publisher
        self._metrics = metrics
        self._revision = revision
        self._dead_letters = DeadLetterWriter(settings.dead_letters_topic, publisher, metrics)
        self._encoder = Encoder(settings, classifier, revision)
        self._counters = [metrics.results.labels(label) for label in ("", *classifier.labels)]
        self._label_topics = {
            label: label_topic(settings.prefix, label)
            for label in with_parents(classifier.labels)
            if settings.label_topics and label not in without_topic
        }
        self._outputs = [settings.results_topic, *self._label_topics.values()]

    def answer(self, batch: Batch, documents: Columns) -> None:
        self.publish(batch, documents, self.classifier.classify(documents.texts))

    def publish(
        self, batch: Batch, documents: Columns, answers: Predictions, keep: Array | None = None
    ) -> None:
        """Only the documents that `keep` marks, if it is given. Those too large join `documents.refused`."""
        settings = self._settings
        messages, partitions, offsets = batch.messages, batch.partitions, batch.offsets
        if len(documents.rows) < len(messages):
            self._metrics.tombstones.inc(
                len(messages) - len(documents.rows) - len(documents.refused) - len(documents.files)
            )
            messages = [messages[row] for row in documents.rows]
            kept = np.array(documents.rows, np.intp)
            partitions, offsets = partitions[kept], offsets[kept]
        results = self._encoder.results(documents, answers, partitions, offsets)
        values = self._encoder.enriched(documents, results)
        keys, headers = keys_and_headers(messages, documents.ids, documents.records)
        if self._revision:
            headers = [[*(own or ()), (CORRECTION_HEADER, b"true")] for own in headers or [()] * len(keys)]

        sendable = np.ones(len(results), np.bool_) if keep is None else keep.copy()
        for row in self._too_large(results, keys, values, headers):
            if sendable[row]:
                error = ExtractionError(
                    "too_large",
                    "its result is too big for the topics that it must go to",
                    code="result_too_large",
                )
                documents.refused.append((messages[row], error))
                sendable[row] = False

        made = list(values) if settings.label_topics or not sendable.all() else values  # to be picked from

        def send(topic: str, chosen: Array) -> None:
            rows = None if chosen.all() else np.flatnonzero(chosen).tolist()
            self._publisher.send_all(topic, _at(keys, rows), _at(made, rows), headers and _at(headers, rows))

        send(settings.results_topic, sendable)
        for name, routed in answers.routes() if settings.label_topics else ():
            if name in self._label_topics:
                send(self._label_topics[name], routed & sendable)
            else:
                self._metrics.unrouted.inc(int(np.count_nonzero(routed & sendable)))

        counts = answers.tally(sendable)
        for label in np.flatnonzero(counts).tolist():
            self._counters[label].inc(int(counts[label]))
        self._metrics.classified.inc(int(np.count_nonzero(sendable)))
        self._metrics.uncertain.inc(int(np.count_nonzero(answers.review & sendable)))
        if self._revision:
            return

        # A rule's answers are sampled too, since nothing else would show a bad rule to a person.
        sampled = is_sampled(partitions, offsets, settings.sample_rate) & ~answers.human
        asked = np.flatnonzero((answers.review | sampled) & sendable)
        reviews, rows = render_reviews(results, documents.texts, asked, sampled), asked.tolist()
        traces = headers and traces_in(_at(headers, rows))
        self._publisher.send_all(settings.review_topic, _at(documents.ids, rows), reviews, traces)
        self._dead_letters.send(
            [Refused(message, why, Source.of(message)) for message, why in documents.refused]
        )

    def _too_large(
        self, results: Packed, keys: Sequence[Any], values: LazyBytes, headers: Sequence[Any] | None
    ) -> list[int]:
        tightest = min(self._outputs, key=self._publisher.room)
        room = self._publisher.room(tightest)
        review_room = (
            room if self._revision else self._publisher.room(self._settings.review_topic)
        ) - _EXTRA_BYTES
        if values is results:
            all_fit = results.longest() <= min(room - _EXTRA_BYTES, review_room)
        else:
            beside = _CHARACTER_BYTES * _longest(filter(None, keys)) + _most_header_bytes(headers or ())
            longest = values.longest()
            all_fit = longest + beside <= room and longest <= review_room
        if all_fit:
            return []
        return [
            row
            for row, (result, key, value) in enumerate(zip(results, keys, values, strict=True))
            if len(result) > review_room
            or not self._publisher.fits(tightest, key, value, (headers and headers[row]) or ())
        ]


def _at(column: Sequence[Any], rows: list[int] | None) -> Sequence[Any]:
    return column if rows is None else [column[row] for row in rows]


def _longest(items: Any) -> int:
    return max(map(len, items), default=0)


def _most_header_bytes(headers: Sequence[Any]) -> int:
    """No message's headers take more than this."""
    distinct = set(chain.from_iterable(lists := list(filter(None, headers))))
    largest = _CHARACTER_BYTES * _longest(map(itemgetter(0), distinct)) + _HEADER_BYTES
    return _longest(lists) * (largest + _longest(filter(None, map(itemgetter(1), distinct))))
