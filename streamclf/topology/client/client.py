"""`streamclf.Client`: what programs, the commands and the console use to talk to a topology."""

import os
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from datetime import datetime
from itertools import chain
from typing import TYPE_CHECKING, Any, Self

from confluent_kafka import Message

from streamclf.corpus.label_sets import Given
from streamclf.errors import ExtractionError, RequestError
from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.source import Source
from streamclf.model.results import Result, Review, read_result, read_review
from streamclf.topology.client.dead_letters import DeadLetterClient
from streamclf.topology.client.pool import PoolClient
from streamclf.topology.client.sender import Sender
from streamclf.topology.client.training_set import TrainingSetClient
from streamclf.topology.codec.decoder import DecodedDocument, Decoder
from streamclf.topology.marks import Marks
from streamclf.topology.registry import Registry
from streamclf.topology.rules import RuleStore
from streamclf.topology.settings import Settings, parse_time
from streamclf.topology.status import Status, read_status, workers_settings
from streamclf.topology.topics import Topology

if TYPE_CHECKING:
    from streamclf.topology.client.reclassify import Reclassified


class Client:
    """Keywords are settings, such as `prefix`; the rest come from the environment and the settings file.

    Threads may share a client. A call that writes returns once Kafka has the message.
    """

    def __init__(self, brokers: str | Settings | None = None, **settings: Any) -> None:
        self.settings = (
            brokers if isinstance(brokers, Settings) else Settings.load(brokers=brokers, **settings)
        )
        self.topology = Topology(self.settings)
        # No part refers back to the client, so its connections end with it and wait for no collector.
        self.models = Registry(self.topology, self.topology.publisher(patience=10.0))
        self.rules = RuleStore(self.models)
        self.training_set = TrainingSetClient(self.topology, self.rules)
        self.dead_letters = DeadLetterClient(self.topology)
        self.marks = Marks(self.topology)
        self.pool = PoolClient(self.topology, self.models, self.training_set.records, self.marks)
        self._decoder = Decoder(self.settings)
        self._idle: list[Sender] = []
        self._lock = threading.Lock()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        self._idle.clear()
        self.topology.reader.close()
        self._decoder.close()
        self.pool.close()

    @contextmanager
    def batch(self) -> Iterator[Sender]:
        """`send` and `feedback` for many messages: they wait for Kafka once, at the end of the block."""
        with self._lock:
            sender = self._idle.pop() if self._idle else Sender(self.topology)
        try:
            yield sender
        finally:
            sender.flush()
            self._idle.append(sender)

    def send(
        self, document: str | bytes | os.PathLike[str], *, id: str | None = None, meta: Any = None
    ) -> str:
        """Send a text, a file's bytes, or a file by its `Path`, and return its id."""
        with self.batch() as batch:
            return batch.send(document, id=id, meta=meta)

    def feedback(
        self,
        label: Given | None,
        *,
        text: str | None = None,
        source: str | None = None,
        id: str | None = None,
        annotator: str | None = None,
    ) -> None:
        """Label a document, named by its text, a result's source, or its id. None withdraws the example.

        A list gives the document all of its labels.
        """
        with self.batch() as batch:
            batch.feedback(label, text=text, source=source, id=id, annotator=annotator)

    def teach(self, examples: Iterable[tuple[str, Given]], *, annotator: str | None = None) -> int:
        """Send (text, label) pairs as feedback, and return how many there were."""
        count = 0
        with self.batch() as batch, batch.corpus(annotator) as add:
            for text, label in examples:
                add(text, label)
                count += 1
        return count

    def results(self, *, last: int | None = None, timeout: float | None = None) -> Iterator[Result]:
        """The `last` results, or all that Kafka holds, and then new ones until none comes for `timeout` s."""
        messages = self.tail(self.settings.results_topic, last=last, timeout=timeout)
        return (read_result(value) for value in map(Message.value, messages) if value)

    def reviews(self, *, last: int | None = None, timeout: float | None = None) -> Iterator[Review]:
        """Like `results`, for the documents that a person should look at."""
        messages = self.tail(self.settings.review_topic, last=last, timeout=timeout)
        return (read_review(value) for value in map(Message.value, messages) if value)

    def tail(self, topic: str, *, last: int | None = None, timeout: float | None = None) -> Iterator[Message]:
        """Like `results`, for the raw messages of any topic."""
        reader, spans = self.topology.reader, self.topology.cluster.spans(topic)
        if not spans:
            return self._once_made(topic, timeout)
        later = reader.follow(topic, {number: span.end for number, span in spans.items()}, timeout)
        if last is None:
            return chain(reader.read(topic, spans), later)
        recent = reader.read(
            topic, {n: OffsetRange(max(start, end - last), end) for n, (start, end) in spans.items()}
        )
        ordered = sorted(recent, key=lambda message: message.timestamp()[1])
        return chain(ordered[max(0, len(ordered) - last) :], later)

    def _once_made(self, topic: str, timeout: float | None) -> Iterator[Message]:
        started = time.monotonic()
        while not self.topology.cluster.spans(topic):
            if timeout is not None and time.monotonic() - started >= timeout:
                return
            time.sleep(0.2)
        yield from self.tail(topic, timeout=timeout)

    def document(self, source: str) -> DecodedDocument:
        """The id, whole text and meta of the document that a result's `source` names."""
        for _, found in self._decoder.fetch(self.topology.reader, filter(None, [Source.parse(source)])):
            if isinstance(found, ExtractionError):
                raise found
            return found
        raise RequestError(f"{self.settings.documents_topic} does not hold {source}")

    def reclassify(
        self,
        since: datetime | str,
        until: datetime | str | None = None,
        *,
        changed_only: bool = False,
        progress: Callable[[float, float | None], None] = lambda done, total: None,
    ) -> "Reclassified":
        """New results for the documents from `since` up to `until`, by the live model and rules."""
        from streamclf.topology.client.reclassify import reclassify

        first, last = _time(since), None if until is None else _time(until)
        self.training_set.catch_up()
        with Client(workers_settings(self.topology)) as client:
            return reclassify(client.topology, self.models, first, last, changed_only, progress)

    def status(self) -> Status:
        return read_status(self.topology, self.models)


def _time(given: datetime | str) -> datetime:
    try:
        return given if isinstance(given, datetime) else parse_time(given)
    except ValueError as error:
        raise RequestError(f"{given!r} is no time: {error}") from None
