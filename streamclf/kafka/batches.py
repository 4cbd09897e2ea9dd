"""A group's messages in batches, committed only once all that they led to has been delivered."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from typing import cast

import numpy as np
from confluent_kafka import OFFSET_BEGINNING, Consumer, KafkaException, Message, TopicPartition
from numpy.typing import NDArray

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import REQUEST_SECONDS, Cluster, explained
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import is_end, take

log = logging.getLogger(__name__)

BATCH_MESSAGES = 2000
COMMIT_SECONDS = 0.5
# A batch costs as much as a hundred messages, so after a smaller one the next has this long to gather.
_FEW_MESSAGES, _GATHER_SECONDS = 100, 0.005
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

    An `exclusive` consumer reads every partition or none, so that one member works and the rest stand by.
    """

    def __init__(
        self,
        cluster: Cluster,
        topic: str,
        group: str,
        publisher: Publisher,
        on_loss: Callable[[int], None],
        exclusive: bool = False,
    ) -> None:
        self._cluster = cluster
        self._topic = topic
        self._group = group
        self._publisher = publisher
        self._on_loss = on_loss
        self._exclusive = exclusive
        self._consumer: Consumer | None = None
        # Members sort by this name and the first gets partition 0, so a newcomer displaces nobody.
        self._name = f"streamclf-{time.time_ns()}"
        self._next: dict[int, int] = {}
        self._uncommitted: dict[int, int] = {}
        self._ends: dict[int, int] = {}
        self._committed_at = self._poll_at = 0.0
        self.term = 0
        """Goes up whenever the assignment changes."""
        self.joined = False

    @property
    def active(self) -> bool:
        return bool(self._next)

    def poll(self, wait: float) -> Batch | None:
        consumer = self._consumer or self._join()
        if time.monotonic() - self._committed_at >= COMMIT_SECONDS:
            self.commit()
        time.sleep(max(0, self._poll_at - time.monotonic()))
        self._publisher.collect()
        with explained(f"cannot read {self._topic}"):
            term = self.term
            messages = self._without_ends(take(consumer, BATCH_MESSAGES, wait))
            self._poll_at = time.monotonic() + (_GATHER_SECONDS if len(messages) < _FEW_MESSAGES else 0)
            batch = Batch(messages, _column(Message.partition, messages), _column(Message.offset, messages))
            if term != self.term:
                # Some of these may belong to another member by now; ours come again.
                self._rewind(consumer, batch, 0)
                return None
            if not messages:
                self.finish(batch, 0)
                return None
            self._check_gaps(batch)
            return batch

    def finish(self, batch: Batch, done: int) -> None:
        """The first `done` messages are dealt with; any others come again."""
        assert self._consumer
        for partition, _, last in batch.runs(0, done):
            self._next[partition] = self._uncommitted[partition] = last + 1
        with explained(f"cannot seek in {self._topic}"):
            if done < len(batch.messages):
                return self._rewind(self._consumer, batch, done)
            # A partition may end in a transaction's marker, which would otherwise count as lag for ever.
            for partition, end in self._ends.items():
                if self._next.get(partition, end) < end:
                    self._check_gap(partition, self._next[partition], end)
                    self._next[partition] = self._uncommitted[partition] = end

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
        known = {partition: offset for partition, offset in self._next.items() if offset >= 0}
        return self.active and (not known or self._store(known))

    def abandon(self) -> None:
        self._forget()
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
                "client.id": self._name,
                "enable.auto.commit": False,
                "enable.auto.offset.store": False,
                "enable.partition.eof": True,
                "auto.offset.reset": "earliest",
                # Members keep no state worth a sticky assignment, and an eager rebalance accepts the
                # commits made during it, where a cooperative one may refuse them and cause repeats.
                "partition.assignment.strategy": "range",
                "session.timeout.ms": 10_000,
                "heartbeat.interval.ms": 1000,
                **TUNING,
            },
        )
        self._consumer.subscribe(
            [self._topic], on_assign=self._assigned, on_revoke=self._revoked, on_lost=self._lost
        )
        return self._consumer

    def _assigned(self, consumer: Consumer, partitions: list[TopicPartition]) -> None:
        self._forget()
        spans = self._cluster.spans(self._topic)
        if self._exclusive:
            leads = any(at.partition == 0 for at in partitions)
            partitions = [TopicPartition(self._topic, number) for number in spans] if leads else []
        for at in consumer.committed(partitions, timeout=REQUEST_SECONDS) if partitions else []:
            if at.error:
                raise BrokerError(f"cannot read the offsets of the group {self._group}: {at.error}")
            self._next[at.partition] = at.offset if at.offset >= 0 else OFFSET_BEGINNING
            if at.partition in spans:
                self._skip_deleted(at.partition, at.offset, spans[at.partition].start)
        consumer.assign([TopicPartition(self._topic, *position) for position in self._next.items()])
        self.joined = True
        log.info("reading %d partitions of %s", len(self._next), self._topic)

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
        self._next.clear()
        self._uncommitted.clear()
        self.term += 1
        self.joined = False

    def _store(self, offsets: dict[int, int]) -> bool:
        assert self._consumer
        positions = [TopicPartition(self._topic, *position) for position in offsets.items()]
        try:
            stored = self._consumer.commit(offsets=positions, asynchronous=False)
        except KafkaException as error:
            log.warning("the group %s refused a commit: %s", self._group, error.args[0].str())
            return False
        return not any(at.error for at in stored)

    def _rewind(self, consumer: Consumer, batch: Batch, start: int) -> None:
        for partition in {run[0] for run in batch.runs(start, len(batch.messages))} & self._next.keys():
            consumer.seek(TopicPartition(self._topic, partition, self._next[partition]))

    def _without_ends(self, events: list[Message]) -> list[Message]:
        self._ends = {}
        if not any(map(Message.error, events)):
            return events
        self._ends = {event.partition() or 0: event.offset() or 0 for event in events if is_end(event)}
        return [event for event in events if not event.error()]

    def _check_gaps(self, batch: Batch) -> None:
        expected = dict(self._next)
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

    def _skip_deleted(self, partition: int, position: int, log_start: int) -> None:
        if 0 <= position < log_start:
            log.error(
                "offset reset: Kafka deleted %d messages of %s/%d (offsets %d to %d) before they were read; "
                "raise the topic's retention, or add workers",
                *(log_start - position, self._topic, partition, position, log_start - 1),
            )
            self._on_loss(log_start - position)
            if position == self._next[partition]:
                self._next[partition] = self._uncommitted[partition] = log_start


def _column(field: Callable[[Message], int | None], messages: list[Message]) -> NDArray[np.int64]:
    return np.fromiter(cast("Iterator[int]", map(field, messages)), np.int64, len(messages))
