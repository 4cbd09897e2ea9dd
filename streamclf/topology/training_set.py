"""The examples topic, held in memory: read by anyone, written by the active trainer alone."""

import logging
import shlex
import time
from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from itertools import accumulate, islice

import msgspec
from confluent_kafka import Message
from pydantic import BaseModel

from streamclf.corpus.label_sets import count_labels, members
from streamclf.errors import CorpusError, ExtractionError
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table, WritableTable
from streamclf.topology.examples import FORMAT, Example
from streamclf.topology.sampling import Estimate, Trend
from streamclf.topology.topics import Topology

log = logging.getLogger(__name__)

_RECENT_AUDITS = 1000
_BRIEF_BYTES, _BRIEF_GROUPS = 100_000, 50
# Left free in a new record, for the opinions and the gate's reasons that may join it later.
_GROWTH_BYTES = 16_384


class _Versioned(msgspec.Struct):
    format: int


_decode_example = msgspec.json.Decoder(Example).decode


def _decode(message: Message) -> Example | None:
    value = message.value() or b""
    try:
        example = _decode_example(value)
        if 1 <= example.format <= FORMAT:
            return example
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass
    try:
        if msgspec.json.decode(value, type=_Versioned).format > FORMAT:
            raise CorpusError(
                f"a newer streamclf wrote the example at {Source.of(message)}; upgrade this one"
            )
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError):
        pass
    log.warning(
        "%s is not an example and is passed over; labels belong on the feedback topic", Source.of(message)
    )
    return None


def examples_table(topology: Topology) -> Table[Example]:
    return Table(topology.reader, topology.settings.examples_topic, _decode)


def read_examples(topology: Topology) -> dict[str, Example]:
    table = examples_table(topology)
    table.refresh()
    return table.rows


class TrainingSet:
    """Ahead of Kafka until the publisher is flushed, so it must be read afresh after any failure."""

    def __init__(self, topology: Topology, publisher: Publisher, earlier: "TrainingSet | None") -> None:
        self._topic = topology.settings.examples_topic
        self._publisher = publisher
        self._table: WritableTable[Example] = WritableTable(
            topology.reader,
            publisher,
            self._topic,
            _decode,
            msgspec.json.encode,
            earlier._table if earlier else None,
        )
        self.examples = self._table.rows
        self.repair = self._table.repair
        serials = (opinion.serial for example in self.examples.values() for opinion in example.opinions)
        self.serial = max(serials, default=0)
        self.changes = 0
        self.sizes = count_labels(example.label for example in self.examples.values())

    def next_serial(self) -> int:
        """Microseconds, so that numbers keep rising even if the latest examples were withdrawn."""
        self.serial = max(self.serial + 1, time.time_ns() // 1000)
        return self.serial

    def put(self, key: str, example: Example | None) -> None:
        before = self.examples.get(key)
        if example == before:
            return
        room = self._publisher.room(self._topic) - _GROWTH_BYTES
        if before is None and len(msgspec.json.encode(example)) > room:
            raise ExtractionError(
                "too_large", f"the text is too long for the topic {self._topic}", code="over_topic_limit"
            )
        self._table.put(key, example)
        for label in members(before and before.label):
            self.sizes[label] -= 1
        for label in members(example and example.label):
            self.sizes[label] += 1
        self.changes += 1


def retract_command(annotator: str | None) -> str:
    whose = f"--annotator={shlex.quote(annotator)}" if annotator else "--unnamed"
    return f"streamclf feedback retract {whose}"


class SetAside(BaseModel):
    annotator: str | None
    reason: str
    count: int
    since: datetime
    until: datetime


class Summary(BaseModel):
    examples: int
    labels: dict[str, int]
    set_aside: list[SetAside]
    live_accuracy: Estimate | None
    """From the latest documents that were drawn at random and then labelled by a person."""
    confident_accuracy: Estimate | None
    """The same, for results that were not flagged for review."""
    unlisted_labels: int = 0
    pool: int | None = None
    """Documents in the active trainer's sample of the stream."""
    unfamiliar: Trend | None = None
    """Of those, the ones whose subject no label covers."""

    def brief(self) -> "Summary":
        """Small enough for a heartbeat, however many labels were made by mistake."""
        sizes = accumulate(len(label.encode()) + 16 for label in self.labels)
        labels = dict(islice(self.labels.items(), sum(size < _BRIEF_BYTES for size in sizes)))
        largest = sorted(self.set_aside, key=lambda group: -group.count)[:_BRIEF_GROUPS]
        unlisted = len(self.labels) - len(labels)
        return self.model_copy(update={"labels": labels, "set_aside": largest, "unlisted_labels": unlisted})


def summarise(examples: Iterable[Example]) -> Summary:
    labels = Counter[str]()
    asides: dict[tuple[str | None, str], list[float]] = {}
    audits: list[tuple[float, bool, bool]] = []
    for example in examples:
        if example.label is not None:
            labels[example.label] += 1
            if audit := example.audit:
                audits.append((audit.time, audit.review, audit.label == example.label))
        for opinion in example.opinions:
            if opinion.aside:
                asides.setdefault((opinion.annotator, opinion.aside), []).append(opinion.time)
    recent = sorted(audits)[-_RECENT_AUDITS:]
    return Summary(
        examples=labels.total(),
        labels=dict(count_labels(labels.elements()).most_common()),
        set_aside=[
            SetAside(
                annotator=annotator,
                reason=reason,
                count=len(times),
                since=datetime.fromtimestamp(min(times), UTC),
                until=datetime.fromtimestamp(max(times), UTC),
            )
            for (annotator, reason), times in asides.items()
        ],
        live_accuracy=Estimate.of([right for _, _, right in recent]),
        confident_accuracy=Estimate.of([right for _, review, right in recent if not review]),
    )
