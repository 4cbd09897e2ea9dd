"""A group's messages in batches, committed only once all that they led to has been delivered."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import numpy as np
from confluent_kafka import Consumer, KafkaException, Message, TopicPartition
from numpy.typing import NDArray

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import REQUEST_SECONDS, explained
from streamclf.kafka.positions import Position, Start
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import UNPACKING, Reader, is_end, take, until_unreadable, why_unreadable
from streamclf.kafka.rights import Right
from streamclf.kafka.source import Source
from streamclf.kafka.topics import TopicWatch

log = logging.getLogger(__name__)

BATCH_MESSAGES = 2000
# A batch's fixed cost is that of several hundred short messages, so those come in larger batches.
_MOST_MESSAGES, _BATCH_BYTES, _SAMPLE_STEP = 10_000, 4 * 2**20, 50
# For the same reason, after a batch of few messages the next has this long to gather.
_FEW_MESSAGES, _GATHER_SECONDS = 100, 0.005
COMMIT_SECONDS = 0.5
MOST_POSTPONED = 1000
"""A partition with this many is not read further until half of them are done. A commit can name that many."""
_POSTPONED_WAIT_SECONDS = 0.01
TUNING = {
    "fetch.queue.backoff.ms": 10,
    "fetch.wait.max.ms": 100,
    "queued.min.messages": 50_000,
    "queued.max.messages.kbytes": 32 * 1024,
}


@dataclass(frozen=True)
class Batch:
    messages: list[Message]
    partitions: NDArray[np.int64]
    offsets: NDArray[np.int64]

    @classmethod
    def of(cls, messages: list[Message]) -> "Batch":
        return cls(messages, _column(Message.partition, messages), _column(Message.offset, messages))

    def halves(self) -> tuple["Batch", "Batch"]:
        middle = len(self.messages) // 2
        first, second = (
            Batch(self.messages[part], self.partitions[part], self.offsets[part])
            for part in (slice(middle), slice(middle, None))
        )
        return first, second

    def runs(self, start: int, end: int) -> Iterator[tuple[int, int, int]]:
        """(partition, first offset, last offset) of each run of consecutive offsets."""
        partitions, offsets = self.partitions[start:end], self.offsets[start:end]
        breaks = (partitions[1:] != partitions[:-1]) | (offsets[1:] != offsets[:-1] + 1)
        edges = [start, *(np.flatnonzero(breaks) + start + 1).tolist()]
        for first, after in zip(edges, [*edges[1:], end], strict=True):
            if first < after:
                yield int(self.partitions[first]), int(self.offsets[first]), int(self.offsets[after - 1])


class BatchConsumer:
    """For one thread, which calls `poll`, hands the batch's output to the publisher, and calls `finish`.

    Rebalances happen only inside `poll`, so they never meet half a batch. After any error call `abandon`:
    the next `poll` joins the group again and repeats all that was not committed.

    A slow message can be postponed. Those after it go on, and the committed offset waits for it.

    An `exclusive` consumer reads every partition or none, so that one member works and the rest stand by.
    `on_loss` is told how many messages Kafka deleted unread, and `on_unreadable` where a batch cannot be
    unpacked, and why.
    """

    def __init__(
        self,
        reader: Reader,
        topic: str,
        group: str,
        publisher: Publisher,
        on_loss: Callable[[int], None],
        on_unreadable: Callable[[Source, str], None],
        exclusive: bool = False,
        start: Start | None = None,
    ) -> None:
        self._reader = reader
        self._cluster = reader.cluster
        self._topic = topic
        self._group = group
        self._group_right = Right("Read", "group", group)
        self._publisher = publisher
        self._on_loss = on_loss
        self._on_unreadable = on_unreadable
        self._exclusive = exclusive
        self._start = start or Start()
        self._consumer: Consumer | None = None
        # Members sort by this name and the first gets partition 0, so a newcomer displaces nobody.
        self._name = {"client.id": f"streamclf-{time.time_ns()}"} if exclusive else {}
        self._positions: dict[int, Position] = {}
        self._uncommitted: set[int] = set()
        self._paused: set[int] = set()
        self._ends: dict[int, int] = {}
        self._committed_at = self._poll_at = 0.0
        self._most = BATCH_MESSAGES
        self._watch = TopicWatch(self._cluster, topic)
        self.term = 0
        """Goes up whenever the assignment changes."""
        self.joined = False

    @property
    def active(self) -> bool:
        return bool(self._positions)

    @property
    def topic_id(self) -> str | None:
        """Of the topic that this term's offsets belong to."""
        return self._watch.topic_id

    @property
    def reached(self) -> dict[int, int]:
        """What a commit would say now."""
        return {number: max(position.committed, 0) for number, position in self._positions.items()}

    def poll(self, wait: float) -> Batch | None:
        if self.active and self._watch.recreated():
            log.warning("the topic %s was deleted and made anew; reading it from its start", self._topic)
            self._publisher.flush()
            self.abandon()
        consumer = self._consumer or self._join()
        if time.monotonic() - self._committed_at >= COMMIT_SECONDS:
            self.commit()
        time.sleep(max(0, self._poll_at - time.monotonic()))
        self._publisher.collect()
        with explained(f"cannot read {self._topic}", self._group_right):
            if self.count_postponed() or self._paused:
                self._throttle(consumer)
                # The caller has postponed messages to finish between polls.
                wait, self._most = min(wait, _POSTPONED_WAIT_SECONDS), BATCH_MESSAGES
            term = self.term
            messages, unreadable = self._sift(take(consumer, self._most, wait))
            self._most = _next_size(messages)
            self._poll_at = time.monotonic() + (_GATHER_SECONDS if len(messages) < _FEW_MESSAGES else 0)
            batch = Batch.of(messages)
            if term != self.term:
                # Some of these may belong to another member by now; ours come again.
                self._rewind({*batch.partitions.tolist(), *unreadable})
                return None
            for error in unreadable.values():
                self._meet_unreadable(consumer, error, batch)
            if not messages:
                self.finish(batch, 0)
                return None
            self._check_gaps(batch)
            return batch

    def finish(self, batch: Batch, done: int) -> None:
        """The first `done` messages are dealt with, or postponed; any others come again."""
        for partition, _, last in batch.runs(0, done):
            self._advance(partition, last + 1)
        with explained(f"cannot seek in {self._topic}"):
            if done < len(batch.messages):
                return self._rewind(set(batch.partitions[done:].tolist()))
            # A partition may end in a transaction's marker, which would otherwise count as lag for ever.
            for partition, end in self._ends.items():
                if partition in self._positions and (expected := self._positions[partition].next) < end:
                    self._check_gap(partition, expected, end)
                    self._advance(partition, end)

    def postpone(self, sources: Iterable[Source]) -> None:
        """Before `finish`: these stay unfinished, for whoever reads their partition, until `release`."""
        for source in sources:
            self._positions[source.partition].postponed.add(source.offset)

    def release(self, sources: Iterable[Source], deleted: bool = False) -> None:
        """Postponed messages of this term whose output is with the publisher, or that Kafka has `deleted`."""
        released = list(sources)
        for source in released:
            self._positions[source.partition].postponed.remove(source.offset)
            self._uncommitted.add(source.partition)
        if deleted and released:
            self._report_loss(len(released), f"{self._topic} ({released[0]} is the first)")

    def postponed(self) -> list[Source]:
        """At the start of a term, those that an earlier one left unfinished. No poll brings them."""
        return [
            Source(self._topic, partition, offset)
            for partition, position in self._positions.items()
            for offset in sorted(position.postponed)
        ]

    def count_postponed(self) -> int:
        return sum(len(position.postponed) for position in self._positions.values())

    def commit(self) -> None:
        # 1. Everything that the finished messages led to is in Kafka, or this raises.
        self._publisher.flush()
        # 2. Only then do their offsets move. A refusal, as in a rebalance, can only cause repeats.
        if self._uncommitted and self._store(self._uncommitted):
            self._uncommitted.clear()
        self._committed_at = time.monotonic()

    def confirm_membership(self) -> bool:
        """Ask the group, since a member that was frozen does not know yet that it was replaced."""
        self.commit()
        known = [partition for partition, position in self._positions.items() if position.next >= 0]
        return self.active and (not known or self._store(known))

    def abandon(self) -> None:
        self._forget()
        self._paused.clear()
        self._publisher.discard()
        consumer, self._consumer = self._consumer, None
        if consumer:
            with suppress(KafkaException):
                consumer.close()

    def close(self) -> None:
        try:
            self.commit()
            if self._consumer and self._uncommitted:
                # A rebalance refused that commit; leaving revokes the partitions, which tries again.
                consumer = self._consumer
                consumer.close()
                self._consumer = None
        finally:
            self.abandon()

    def _join(self) -> Consumer:
        self._consumer = self._cluster.client(
            Consumer,
            {
                "group.id": self._group,
                **self._name,
                "enable.auto.commit": False,
                "enable.auto.offset.store": False,
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                # Members keep no state worth a sticky assignment, and an eager rebalance accepts the
                # commits made during it, where a cooperative one may refuse them and cause repeats.
                "partition.assignment.strategy": "range",
                "session.timeout.ms": 10_000,
                "heartbeat.interval.ms": 1000,
                **UNPACKING,
                **TUNING,
            },
        )
        self._consumer.subscribe(
            [self._topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
        )
        return self._consumer

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._forget()
        if self._paused:
            # A pause outlasts the assignment.
            consumer.resume([TopicPartition(self._topic, number) for number in self._paused])
            self._paused.clear()
        self._watch.begin()
        spans = self._cluster.spans(self._topic)
        if self._exclusive:
            leads = any(at.partition == 0 for at in partitions)
            partitions = [TopicPartition(self._topic, number) for number in spans] if leads else []
        for at in consumer.committed(partitions, timeout=REQUEST_SECONDS) if partitions else []:
            if at.error:
                raise BrokerError(f"cannot read the offsets of the group {self._group}: {at.error}")
            position = self._positions[at.partition] = Position.of(at, self.topic_id)
            if position.next < 0 <= at.offset:
                log.warning("%s/%d was made anew; reading it from its start", self._topic, at.partition)
            if (span := spans.get(at.partition)) is None:
                continue
            if at.offset >= 0:
                self._skip_deleted(at.partition, position.next, span.start)
            elif (start := self._start.offset(at.partition, self.topic_id, *span)) is not None:
                self._advance(at.partition, start)
        consumer.assign([TopicPartition(self._topic, n, at.next) for n, at in self._positions.items()])
        self.joined = True
        log.info("reading %d partitions of %s", len(self._positions), self._topic)

    def _revoked(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        try:
            self.commit()
        finally:
            self._forget()

    def _lost(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        log.warning("dropped from the group %s; what was not committed will be repeated", self._group)
        self._forget()
        self._publisher.discard()

    def _forget(self) -> None:
        self._positions.clear()
        self._uncommitted.clear()
        self.term += 1
        self.joined = False

    def _advance(self, partition: int, offset: int) -> None:
        self._positions[partition].next = offset
        self._uncommitted.add(partition)

    def _store(self, partitions: Iterable[int]) -> bool:
        assert self._consumer
        commits = [self._positions[n].commit(self._topic, n, self.topic_id) for n in partitions]
        try:
            stored = self._consumer.commit(offsets=commits, asynchronous=False)
        except KafkaException as error:
            log.warning("the group %s refused a commit: %s", self._group, error.args[0].str())
            return False
        return not any(at.error for at in stored)

    def _rewind(self, partitions: set[int]) -> None:
        assert self._consumer
        for partition in partitions & self._positions.keys():
            self._consumer.seek(TopicPartition(self._topic, partition, self._positions[partition].next))

    def _throttle(self, consumer: Consumer) -> None:
        for number, position in self._positions.items():
            if number not in self._paused and len(position.postponed) >= MOST_POSTPONED:
                consumer.pause([TopicPartition(self._topic, number)])
                self._paused.add(number)
            elif number in self._paused and len(position.postponed) <= MOST_POSTPONED // 2:
                # The pause threw away what had been fetched ahead.
                self._rewind({number})
                consumer.resume([TopicPartition(self._topic, number)])
                self._paused.remove(number)

    def _sift(self, events: list[Message]) -> tuple[list[Message], dict[int, Message]]:
        """The messages, and the error of each partition whose next batch cannot be unpacked."""
        self._ends = {}
        if not any(map(Message.error, events)):
            return events, {}
        events, unreadable = until_unreadable(events)
        self._ends = {
            event.partition() or 0: event.offset() or 0
            for event in events
            if is_end(event, self._topic, self._group_right)
        }
        return [event for event in events if not event.error()], unreadable

    def _meet_unreadable(self, consumer: Consumer, error: Message, batch: Batch) -> None:
        _, partition, resume_at = source = Source.of(error)
        # Where messages before it are still to be handled, it is left to come again.
        if partition not in batch.partitions:
            span = self._reader.unreadable_span(error)
            if span.start < span.end:
                self._check_gap(partition, self._positions[partition].next, span.start)
                self._on_unreadable(source, why_unreadable(error, span))
                self._advance(partition, resume_at := span.end)
            else:
                resume_at = max(resume_at, self._positions[partition].next)
        consumer.seek(TopicPartition(self._topic, partition, resume_at))

    def _check_gaps(self, batch: Batch) -> None:
        expected = {partition: position.next for partition, position in self._positions.items()}
        for partition, first, last in batch.runs(0, len(batch.messages)):
            self._check_gap(partition, expected[partition], first)
            expected[partition] = last + 1

    def _check_gap(self, partition: int, expected: int, found: int) -> None:
        """Transactions and compaction leave gaps too, so only one below the log's start is a loss."""
        if 0 <= expected < found and self._consumer:
            start, _ = self._consumer.get_watermark_offsets(
                TopicPartition(self._topic, partition), cached=True
            )
            self._skip_deleted(partition, expected, min(start, found))

    def _skip_deleted(self, partition: int, offset: int, log_start: int) -> None:
        if 0 <= offset < log_start:
            self._report_loss(
                log_start - offset, f"{self._topic}/{partition} (offsets {offset} to {log_start - 1})"
            )
            if offset == self._positions[partition].next:
                self._advance(partition, log_start)

    def _report_loss(self, count: int, place: str) -> None:
        log.error(
            "offset reset: Kafka deleted %d messages of %s before they were read; "
            "raise the topic's retention, or add workers",
            *(count, place),
        )
        self._on_loss(count)


def _next_size(messages: list[Message]) -> int:
    """More only after a full batch, which shows a backlog and how long its messages are."""
    if len(messages) < BATCH_MESSAGES:
        return BATCH_MESSAGES
    sample = messages[::_SAMPLE_STEP]
    fitting = _BATCH_BYTES * len(sample) // max(sum(map(len, sample)), 1)
    return max(BATCH_MESSAGES, min(fitting, _MOST_MESSAGES))


def _column(field: Callable[[Message], int | None], messages: list[Message]) -> NDArray[np.int64]:
    return np.fromiter(cast("Iterator[int]", map(field, messages)), np.int64, len(messages))
