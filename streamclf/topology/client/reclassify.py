"""Classifying past documents again, with the workers' decoder and batch handler, outside their group."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, closing
from datetime import datetime
from typing import Literal

import msgspec
import numpy as np
from confluent_kafka import Message
from pydantic import BaseModel

from streamclf.corpus.label_sets import with_parents
from streamclf.errors import ExtractionError, RequestError, StreamclfError
from streamclf.kafka.batches import BATCH_MESSAGES, Batch
from streamclf.kafka.cluster import milliseconds
from streamclf.kafka.source import Source
from streamclf.model.classifier import Classifier
from streamclf.topology.client.standing import LatestResults, PeoplesLabels
from streamclf.topology.codec.batch_decoder import BatchDecoder, Columns
from streamclf.topology.codec.decoder import Decoder
from streamclf.topology.registry import Registry
from streamclf.topology.rules import RuleStore
from streamclf.topology.runtime.batch_loop import isolated
from streamclf.topology.runtime.metrics import Metrics
from streamclf.topology.runtime.records import read_record, write_record
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.state import REVISION, LastRevision
from streamclf.topology.worker.batch import BatchHandler

log = logging.getLogger(__name__)

_KEY = "reclassified"
_BATCH_BYTES = 8 * 2**20
_REFRESH_SECONDS = 1.0
_TOLERATED_FAULTS = 10

Progress = Callable[[float, float | None], None]


class Reclassified(BaseModel):
    """`documents` is the sum of the four counts after it."""

    model: str
    revision: int
    documents: int = 0
    sent: int = 0
    unchanged: int = 0
    """Passed over on account of `changed_only`."""
    left_alone: int = 0
    """Forgotten texts, and documents whose answer is the trainer's to give."""
    unreadable: int = 0
    first_unreadable: str | None = None
    """Its source, and the cause."""
    unrouted: dict[str, str] = {}
    """Why Kafka will not make these labels' topics. Their results went to the results topic alone."""


class _RunRecord(msgspec.Struct):
    format: Literal[1]
    revision: int


class _WithLabels(Classifier):
    """Its labels also include some that it never gives, for answers that people overrule."""

    def __init__(self, live: Classifier, more: Iterable[str]) -> None:
        super().__init__(live.model, live.rules)
        self.labels = list(dict.fromkeys([*self.labels, *sorted(more)]))


def reclassify(
    topology: Topology,
    registry: Registry,
    since: datetime,
    until: datetime | None,
    changed_only: bool,
    progress: Progress,
) -> Reclassified:
    cluster, settings = topology.cluster, topology.settings
    if until and until.timestamp() <= since.timestamp():
        raise RequestError(f"until ({until:%F %T}) must be later than since ({since:%F %T})")
    topology.check_attached()
    catalogue, rules = registry.catalogue(), RuleStore(registry).get()
    live = Classifier(registry.load(catalogue.live), rules.rules if rules else ())
    # The trainer's models remember the training set of their day, with labels that may be withdrawn by now.
    manifest = catalogue.find(live.version)
    memory = manifest is not None and manifest.verdict == "published"
    spans = cluster.spans_since(settings.documents_topic, since)
    with ExitStack() as stack:
        latest = None
        if changed_only:
            results = topology.reader.read(
                settings.results_topic, cluster.spans_since(settings.results_topic, since)
            )
            latest = stack.enter_context(closing(LatestResults(settings.documents_topic, results)))
        decoder = stack.enter_context(closing(Decoder(settings)))
        run = _Run(topology, decoder, live, memory, _next_revision(topology), latest)
        total, done = sum(end - start for start, end in spans.values()), 0
        first, last = milliseconds(since), milliseconds(until) if until else 2**63
        # Producers stamp their own messages, so times are not in order, and no later one ends the search.
        for messages in _batches(topology.reader.read(settings.documents_topic, spans)):
            if wanted := [message for message in messages if first <= message.timestamp()[1] < last]:
                run.handle(Batch.of(wanted))
            progress(done := done + len(messages), total)
        return run.finish()


def _next_revision(topology: Topology) -> int:
    """One above any so far. The trainer's are its clock's microseconds, so a later correction's is higher.

    This machine's clock has no part in it: were it ahead, a person's next label would lose to these results.
    """
    earlier = read_record(topology, _KEY, _RunRecord), read_record(topology, REVISION, LastRevision)
    revision = 1 + max(record.revision if record else 0 for record in earlier)
    write_record(topology, _KEY, _RunRecord(1, revision))
    return revision


def _batches(messages: Iterable[Message]) -> Iterator[list[Message]]:
    batch: list[Message] = []
    size = 0
    for message in messages:
        batch.append(message)
        size += len(message)
        if len(batch) == BATCH_MESSAGES or size >= _BATCH_BYTES:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch


class _Run:
    def __init__(
        self,
        topology: Topology,
        decoder: Decoder,
        live: Classifier,
        memory: bool,
        revision: int,
        latest: LatestResults | None,
    ) -> None:
        self._topology, self._decoder, self._latest = topology, decoder, latest
        self._classifier, self._memory = live, memory
        self._batch_decoder = BatchDecoder(topology.settings, decoder)
        self._publisher = topology.publisher()
        self._people = PeoplesLabels(topology, revision)
        self._handler: BatchHandler | None = None
        self._refresh_at = 0.0
        self._faults = 0
        self._outcome = Reclassified(model=live.version, revision=revision)

    def handle(self, batch: Batch) -> None:
        self._refresh()
        isolated(batch, self._process, self._blame)

    def finish(self) -> Reclassified:
        self._publisher.flush()
        outcome = self._outcome
        outcome.documents = outcome.sent + outcome.unchanged + outcome.left_alone + outcome.unreadable
        return outcome

    def _refresh(self) -> None:
        """People go on labelling and forgetting during a long run."""
        self._publisher.collect()
        if time.monotonic() < self._refresh_at:
            return
        self._publisher.flush()
        self._people.refresh()
        if not (self._handler and self._people.names.issubset(self._classifier.labels)):
            settings, outcome = self._topology.settings, self._outcome
            self._classifier = _WithLabels(self._classifier, self._people.names)
            if settings.label_topics:
                outcome.unrouted = self._topology.ensure_label_topics(with_parents(self._classifier.labels))
            self._handler = BatchHandler(
                self._classifier,
                settings,
                self._publisher,
                Metrics("worker"),
                outcome.unrouted,
                revision=outcome.revision,
            )
        self._refresh_at = time.monotonic() + _REFRESH_SECONDS

    def _process(self, batch: Batch) -> int:
        documents = self._batch_decoder.read(batch.messages)
        self._answer(batch, documents)
        for file in documents.files:
            isolated(Batch.of([file]), self._process_file, self._blame)
        return len(batch.messages)

    def _process_file(self, batch: Batch) -> int:
        [message] = batch.messages
        try:
            document = self._decoder.read(message)
        except ExtractionError as error:
            self._refuse(message, str(error))
        else:
            self._refresh()
            self._answer(batch, Columns.of(batch.messages, [document]))
        return 1

    def _answer(self, batch: Batch, documents: Columns) -> None:
        assert self._handler
        rows, outcome, unread = np.array(documents.rows, np.intp), self._outcome, len(documents.refused)
        places = list(zip(batch.partitions[rows].tolist(), batch.offsets[rows].tolist(), strict=True))
        answers = self._classifier.classify(documents.texts, memory=self._memory)
        answers.names = self._classifier.labels
        wanted = free = self._people.overrule(answers, documents.texts, places)
        if self._latest:
            wanted = free & self._latest.changed(batch, places, documents.ids, answers)
        self._handler.publish(batch, documents, answers, wanted)
        outcome.sent += int(wanted.sum()) - (len(documents.refused) - unread)
        outcome.unchanged += int(free.sum() - wanted.sum())
        outcome.left_alone += int((~free).sum())
        for message, error in documents.refused:
            self._refuse(message, str(error))

    def _blame(self, message: Message, error: Exception) -> None:
        self._faults += 1
        if self._faults == 1:
            log.exception("unexpected error on a message")
        if self._faults > _TOLERATED_FAULTS + self._outcome.sent + self._outcome.unchanged:
            raise StreamclfError(
                f"most documents cause an unexpected {type(error).__name__}, so the fault is not theirs; "
                "roll the model back, or mend the installation"
            )
        self._refuse(message, f"it caused an unexpected {type(error).__name__}")

    def _refuse(self, message: Message, why: str) -> None:
        self._outcome.unreadable += 1
        self._outcome.first_unreadable = self._outcome.first_unreadable or f"{Source.of(message)}: {why}"
