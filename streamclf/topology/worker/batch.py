"""One batch of documents in; its results, reviews, labelled results and dead letters out."""

from collections.abc import Container, Iterable, Sequence

import numpy as np
from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.kafka.batches import Batch
from streamclf.kafka.headers import Headers
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.model import Model
from streamclf.topology.codec.batch_decoder import Columns
from streamclf.topology.codec.decoder import trace_of
from streamclf.topology.codec.encoder import Encoder
from streamclf.topology.runtime.dead_letters import DeadLetterWriter, Refused
from streamclf.topology.runtime.metrics import Metrics
from streamclf.topology.sampling import is_sampled
from streamclf.topology.settings import Settings
from streamclf.topology.topics import label_topic

# Room for a result's key, trace headers and excerpt.
_EXTRA_BYTES = 24 * 1024


class BatchHandler:
    """Serves one model. The labels in `without_topic` are those whose topic Kafka will not make."""

    def __init__(
        self,
        model: Model,
        settings: Settings,
        publisher: Publisher,
        metrics: Metrics,
        without_topic: Container[str] = (),
    ) -> None:
        self.model = model
        self._settings = settings
        self._publisher = publisher
        self._metrics = metrics
        self._dead_letters = DeadLetterWriter(settings.dead_letters_topic, publisher, metrics)
        self._encoder = Encoder(settings, model)
        self._counters = [metrics.results.labels(label) for label in ("", *model.labels)]
        self._label_topics = {
            number: label_topic(settings.prefix, label)
            for number, label in enumerate(model.labels)
            if settings.label_topics and label not in without_topic
        }
        self._outputs = [settings.results_topic, settings.review_topic, *self._label_topics.values()]

    def answer(self, batch: Batch, documents: Columns) -> None:
        settings = self._settings
        messages, partitions, offsets = batch.messages, batch.partitions, batch.offsets
        if len(documents.rows) < len(messages):
            self._metrics.tombstones.inc(
                len(messages) - len(documents.rows) - len(documents.refused) - len(documents.files)
            )
            messages = [messages[row] for row in documents.rows]
            kept = np.array(documents.rows, np.intp)
            partitions, offsets = partitions[kept], offsets[kept]
        ids, answers = documents.ids, self.model.classify(documents.texts)
        results = self._encoder.results(documents, answers, partitions, offsets)

        sendable = np.ones(len(results), np.bool_)
        room = min(map(self._publisher.room, self._outputs)) - _EXTRA_BYTES
        if results and max(map(len, results)) > room:
            sendable = np.array([len(result) <= room for result in results])
            error = ExtractionError("too_large", "its result is too big for the topics that it must go to")
            documents.refused += [(messages[row], error) for row in np.flatnonzero(~sendable)]
        traces = _traces(messages)

        def send(topic: str, rows: Sequence[int], values: Iterable[bytes] | None = None) -> None:
            whole = len(rows) == len(ids)
            keys = ids if whole else map(ids.__getitem__, rows)
            if values is None:
                values = results if whole else map(results.__getitem__, rows)
            self._publisher.send_all(topic, keys, values, traces and [traces[row] for row in rows])

        send(settings.results_topic, range(len(ids)) if sendable.all() else np.flatnonzero(sendable).tolist())
        sampled = is_sampled(partitions, offsets, settings.sample_rate) & ~answers.human
        asked = np.flatnonzero((answers.review | sampled) & sendable)
        send(settings.review_topic, asked.tolist(), self._encoder.reviews(documents, results, asked, sampled))
        best = answers.top[:, 0]
        if settings.label_topics:
            sure = ~answers.review & sendable & (best >= 0)
            for label in np.unique(best[sure]).tolist():
                rows = np.flatnonzero(sure & (best == label)).tolist()
                if label in self._label_topics:
                    send(self._label_topics[label], rows)
                else:
                    self._metrics.unrouted.inc(len(rows))

        counts = np.bincount(best[sendable] + 1)
        for label in np.flatnonzero(counts).tolist():
            self._counters[label].inc(int(counts[label]))
        self._metrics.uncertain.inc(int(np.count_nonzero(answers.review & sendable)))
        self._dead_letters.send(
            [Refused(message, why, Source.of(message)) for message, why in documents.refused]
        )


def _traces(messages: list[Message]) -> list[Headers] | None:
    try:
        if not any(map(Message.headers, messages)):
            return None
    except (UnicodeDecodeError, SystemError):
        pass
    traces = list(map(trace_of, messages))
    return traces if any(traces) else None
