"""Reading chosen offsets of a topic, outside any group and without commits."""

import logging
import time
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress

from confluent_kafka import Consumer, KafkaError, Message, TopicPartition

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import REPLACEABLE, REQUEST_SECONDS, Cluster, OffsetRange, explained
from streamclf.kafka.rights import Right, refusal
from streamclf.kafka.source import Source

log = logging.getLogger(__name__)

# librdkafka triples its buffer until a zstd batch fits, and gives up at this size. So this is three times
# the largest message that any setting allows.
UNPACKING = {"receive.message.max.bytes": 300 * 2**20}
_UNREADABLE = (KafkaError._BAD_COMPRESSION, KafkaError._BAD_MSG, KafkaError._NOT_IMPLEMENTED)
_STALL_SECONDS = 20.0
_PARTITIONS_SECONDS = 5.0
_ENDLESS = 2**62
# Reading through a gap of this many messages is quicker than asking again beyond it.
_NEAR = 500


def take(consumer: Consumer, most: int, wait: float) -> list[Message]:
    """What has arrived, as soon as anything has. `consume` alone would wait for all of `most`."""
    messages = consumer.consume(most, 0)
    return messages or consumer.consume(1, wait)


def until_unreadable(events: list[Message]) -> tuple[list[Message], dict[int, Message]]:
    """The events before each partition's first batch that cannot be unpacked, and those batches' errors."""
    if not any(map(Message.error, events)):
        return events, {}
    readable: list[Message] = []
    errors: dict[int, Message] = {}
    for event in events:
        if (number := event.partition() or 0) in errors:
            continue
        error, offset = event.error(), event.offset()
        if error and error.code() in _UNREADABLE and offset is not None and offset >= 0:
            errors[number] = event
        else:
            readable.append(event)
    return readable, errors


class Reader:
    """Safe to share between threads. It passes over a batch that cannot be unpacked, and logs that."""

    def __init__(self, cluster: Cluster, group: str) -> None:
        self.cluster = cluster
        self._group = group
        self._group_right = Right("Describe", "group", group)
        self._idle: list[Consumer] = []

    def read(self, topic: str, spans: Mapping[int, OffsetRange]) -> Iterator[Message]:
        """Each partition's span in order, less what Kafka has deleted or compacted."""
        spans = {number: span for number, span in spans.items() if span.start < span.end}
        ends = {number: span.end for number, span in spans.items()}
        if not ends:
            return
        with self._assigned(topic, spans) as consumer:
            deadline = time.monotonic() + _STALL_SECONDS
            while ends:
                messages, unreadable = until_unreadable(take(consumer, 1000, 0.5))
                for message in messages:
                    number, offset = message.partition() or 0, message.offset() or 0
                    at_end = self._is_end(message, topic)
                    if number not in ends:
                        continue
                    if not at_end and spans[number].start <= offset < ends[number]:
                        yield message
                    if at_end or offset + 1 >= ends[number]:
                        del ends[number]
                for number in unreadable.keys() & ends.keys():
                    self._pass_over(consumer, unreadable[number])
                if messages or unreadable:
                    deadline = time.monotonic() + _STALL_SECONDS
                elif time.monotonic() > deadline:
                    raise self._stalled(topic)

    def latest(self, topic: str, count: int) -> Iterator[Message]:
        """The last `count` messages of each partition."""
        spans = self.cluster.spans(topic)
        return self.read(
            topic, {n: OffsetRange(max(start, end - count), end) for n, (start, end) in spans.items()}
        )

    def pick(self, sources: Iterable[Source]) -> Iterator[Message]:
        """Those of these messages that Kafka holds, in order within each partition."""
        wanted: dict[str, dict[int, set[int]]] = defaultdict(lambda: defaultdict(set))
        for source in sources:
            wanted[source.topic][source.partition].add(source.offset)
        for topic, partitions in wanted.items():
            runs = {
                number: _runs(offset for offset in partitions[number] if start <= offset < end)[::-1]
                for number, (start, end) in self.cluster.spans(topic).items()
            }
            while spans := {number: left.pop() for number, left in runs.items() if left}:
                for message in self.read(topic, spans):
                    if message.offset() in partitions[message.partition() or 0]:
                        yield message

    def follow(self, topic: str, starts: Mapping[int, int], idle: float | None) -> Iterator[Message]:
        """Messages from `starts` on, as they come, until none has for `idle` seconds.

        It keeps its place through an outage. One that outlasts `idle` is an error, and no quiet topic.
        """
        with self._assigned(
            topic, {n: OffsetRange(start, _ENDLESS) for n, start in starts.items()}
        ) as consumer:
            known, last = set(starts), time.monotonic()
            checked, away = last, False
            while idle is None or time.monotonic() - last < idle:
                messages, unreadable = until_unreadable(take(consumer, 1000, 0.1))
                for message in messages:
                    if not self._is_end(message, topic):
                        yield message
                        last = time.monotonic()
                for error in unreadable.values():
                    self._pass_over(consumer, error)
                    last = time.monotonic()
                if time.monotonic() - checked > _PARTITIONS_SECONDS:
                    try:
                        added = set(self.cluster.metadata(topic).topics[topic].partitions) - known
                    except BrokerError as error:
                        if not away:
                            log.warning("waiting to go on with %s: %s", topic, error)
                        added, away = set(), True
                    else:
                        away = False
                    if added:
                        consumer.incremental_assign([TopicPartition(topic, number, 0) for number in added])
                    known, checked = known | added, time.monotonic()
            if away:
                raise self._stalled(topic)

    def unreadable_span(self, error: Message) -> OffsetRange:
        """The offsets of the batch that caused this error. Empty if it can be read after all."""
        topic, number, start = Source.of(error)

        def is_outside(offset: int) -> bool:
            with self._assigned(topic, {number: OffsetRange(offset, _ENDLESS)}) as consumer:
                events, unreadable = until_unreadable(consumer.consume(1, _STALL_SECONDS))
                if unreadable:
                    return unreadable[number].offset() != start
                if not events:
                    raise self._stalled(topic)
                self._is_end(events[0], topic)
                return True

        # The error names only the first offset, but a read from any offset in the batch repeats it.
        later = range(start, self.cluster.spans(topic)[number].end)
        return OffsetRange(start, start + bisect_left(later, True, key=is_outside))

    def _is_end(self, message: Message, topic: str) -> bool:
        return is_end(message, topic, self._group_right)

    def close(self) -> None:
        with suppress(IndexError):  # another thread may take the last one
            while True:
                self._idle.pop().close()

    def _pass_over(self, consumer: Consumer, error: Message) -> None:
        source, span = Source.of(error), self.unreadable_span(error)
        if span.start < span.end:
            log.warning("passing over %s: %s", source, why_unreadable(error, span))
        consumer.seek(TopicPartition(source.topic, source.partition, span.end))

    def _stalled(self, topic: str) -> BrokerError:
        return BrokerError(
            f"Kafka at {self.cluster.brokers} stopped answering reads of {topic}",
            code="unreachable",
            brokers=self.cluster.brokers,
        )

    @contextmanager
    def _assigned(self, topic: str, spans: Mapping[int, OffsetRange]) -> Iterator[Consumer]:
        try:
            consumer = self._idle.pop()
        except IndexError:
            consumer = self.cluster.client(
                Consumer,
                {
                    "group.id": self._group,
                    "enable.auto.commit": False,
                    "enable.auto.offset.store": False,
                    "enable.partition.eof": True,
                    "auto.offset.reset": "earliest",
                    # The next read waits behind this one's last, empty, fetch.
                    "fetch.wait.max.ms": 20,
                    "fetch.queue.backoff.ms": 5,
                    "fetch.error.backoff.ms": 50,
                    # Most reads want little, and what is fetched beyond a span is thrown away.
                    "fetch.max.bytes": 2**20,
                    "queued.min.messages": 5000,
                    "queued.max.messages.kbytes": 4096,
                    **UNPACKING,
                    **REPLACEABLE,
                },
            )
        sound = True
        try:
            with explained(f"cannot read {topic}"):
                # Otherwise librdkafka looks for the partitions' leaders at its next tick, a second later.
                consumer.list_topics(topic, timeout=REQUEST_SECONDS)
                consumer.assign([TopicPartition(topic, number, span.start) for number, span in spans.items()])
                yield consumer
        except BrokerError:
            sound = False
            raise
        finally:
            if sound:
                consumer.unassign()
                self._idle.append(consumer)
            else:
                consumer.close()
                # The others may know only brokers that have gone, as this one may have.
                self.close()


def is_end(message: Message, topic: str, group_right: Right) -> bool:
    """Whether this marks a partition's end and is no message. Any other error is raised."""
    error = message.error()
    if error and error.code() != KafkaError._PARTITION_EOF:
        raise refusal(f"cannot read {topic}", error, Right("Read", "topic", topic), group_right)
    return error is not None


def why_unreadable(error: Message, span: OffsetRange) -> str:
    cause = error.error()
    return (
        f"the batch of offsets {span.start} to {span.end - 1} is damaged, or too large once unpacked; "
        f"have its producer send those messages again ({cause and cause.str()})"
    )


def _runs(offsets: Iterable[int]) -> list[OffsetRange]:
    runs: list[OffsetRange] = []
    for offset in sorted(offsets):
        start = runs.pop().start if runs and offset - runs[-1].end < _NEAR else offset
        runs.append(OffsetRange(start, offset + 1))
    return runs
