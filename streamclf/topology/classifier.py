"""One batch of documents in; its results, reviews, labelled results and dead letters out."""

from collections.abc import Iterable, Sequence

import numpy as np
from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.kafka.batches import Batch
from streamclf.kafka.headers import Headers
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.model import Model
from streamclf.text.code_points import heads
from streamclf.topology.columns import ColumnReader
from streamclf.topology.intake import NO_META, trace_of
from streamclf.topology.layout import label_topic
from streamclf.topology.messages import EXCERPT_CHARS
from streamclf.topology.metrics import Metrics
from streamclf.topology.refusals import Refusals, Refused
from streamclf.topology.rendering import Renderer, as_review, with_text
from streamclf.topology.sampling import is_sampled
from streamclf.topology.settings import Settings

# Room for a result's key, trace headers and excerpt.
_EXTRA_BYTES = 24 * 1024


class Classifier:
    """Serves one model. Making it compiles and tries the model, so that no batch has to wait for that."""

    def __init__(
        self, model: Model, settings: Settings, reader: ColumnReader, publisher: Publisher, metrics: Metrics
    ) -> None:
        self.version = model.version
        self._model = model
        self._settings = settings
        self._reader = reader
        self._publisher = publisher
        self._metrics = metrics
        self._refusals = Refusals(settings.dead_letters_topic, publisher, metrics)
        self._renderer = Renderer(model, settings.documents_topic)
        self._counters = [metrics.results.labels(label) for label in ("", *model.labels)]
        self._label_topics = [label_topic(settings.prefix, x) for x in model.labels if settings.label_topics]
        self._outputs = [settings.results_topic, settings.review_topic, *self._label_topics]
        trial, nowhere = ["试", "test"], np.zeros(2, np.int64)
        self._renderer.render(trial, [NO_META] * 2, model.classify(trial), nowhere, nowhere)

    def handle(self, batch: Batch) -> int:
        """Returns how many of the batch's messages were dealt with."""
        settings = self._settings
        documents = self._reader.read(batch.messages)
        messages, partitions, offsets = batch.messages, batch.partitions, batch.offsets
        if len(documents.rows) < len(messages):
            self._metrics.tombstones.inc(documents.done - len(documents.rows) - len(documents.refused))
            messages = [messages[row] for row in documents.rows]
            kept = np.array(documents.rows, np.intp)
            partitions, offsets = partitions[kept], offsets[kept]
        ids, texts = documents.ids, documents.texts
        answers = self._model.classify(texts)
        results = self._renderer.render(ids, documents.metas, answers, partitions, offsets)
        if settings.include_text:
            results = list(map(with_text, results, texts))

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
        rows, excerpts = asked.tolist(), heads(texts, asked, EXCERPT_CHARS)
        reviews = map(as_review, map(results.__getitem__, rows), excerpts, sampled[asked].tolist())
        send(settings.review_topic, rows, reviews)
        best = answers.top[:, 0]
        if self._label_topics:
            sure = ~answers.review & sendable & (best >= 0)
            for label in np.unique(best[sure]).tolist():
                send(self._label_topics[label], np.flatnonzero(sure & (best == label)).tolist())

        counts = np.bincount(best[sendable] + 1)
        for label in np.flatnonzero(counts).tolist():
            self._counters[label].inc(int(counts[label]))
        self._metrics.uncertain.inc(int(np.count_nonzero(answers.review & sendable)))
        self._refusals.send([Refused(message, why, Source.of(message)) for message, why in documents.refused])
        return documents.done


def _traces(messages: list[Message]) -> list[Headers] | None:
    try:
        if not any(map(Message.headers, messages)):
            return None
    except (UnicodeDecodeError, SystemError):
        pass
    traces = list(map(trace_of, messages))
    return traces if any(traces) else None
