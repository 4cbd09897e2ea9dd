"""Producing messages, and knowing whether Kafka has them."""

import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import repeat, starmap
from operator import length_hint
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import Cluster, explained
from streamclf.kafka.headers import Headers
from streamclf.kafka.rights import Right, refusal

# What nearly every cluster takes. It stands in for a limit that is not shown.
SAFE_BYTES = 1_000_000
_BY_KEY = -1
_FRAMING_BYTES = 256
_HEADER_FRAMING_BYTES = 10
_QUEUE_BYTES = 128 * 2**20
TUNING = {
    "enable.idempotence": True,
    "linger.ms": 5,
    # The same key goes to the same partition as it would from a Java client.
    "partitioner": "murmur2_random",
    "queue.buffering.max.kbytes": _QUEUE_BYTES // 1024,
    "queue.buffering.max.messages": 200_000,
    # How long a write to a deleted topic waits for it to come back.
    "topic.metadata.propagation.max.ms": 10_000,
}


class MessageTooLarge(BrokerError):
    code = "over_topic_limit"


class Publisher:
    """For one thread at a time.

    `send` only queues, and `flush` returns once Kafka has everything. When either raises a BrokerError,
    anything sent since the last flush may be missing.

    `prepare` is called before the first use of a topic that `limits` lacks, and adds it there.
    """

    def __init__(
        self,
        cluster: Cluster,
        limits: Mapping[str, int | None],
        patience: float = 30.0,
        prepare: Callable[[str], None] = lambda _: None,
    ) -> None:
        self._cluster = cluster
        self._limits = limits
        self._patience = patience
        self._prepare = prepare
        self._failures: list[BrokerError] = []
        self._producer: Producer | None = None
        self._topics: set[str] = set()
        """Those that this producer has been given messages for."""
        self._batch_bytes = 0

    def room(self, topic: str) -> int:
        """The most bytes of key, value and headers that a message to this topic is sure to hold."""
        if topic not in self._limits:
            self._prepare(topic)
        limit = self._limits.get(topic) or SAFE_BYTES
        return min(limit, self._cluster.most_bytes or limit) - _FRAMING_BYTES

    def fits(self, topic: str, key: str | bytes | None, value: bytes | None, headers: Headers = ()) -> bool:
        size = len(key.encode() if isinstance(key, str) else key or b"") + len(value or b"")
        size += sum(len(name.encode()) + len(data or b"") + _HEADER_FRAMING_BYTES for name, data in headers)
        return size <= self.room(topic)

    def send(
        self,
        topic: str,
        key: str | bytes | None,
        value: bytes | None,
        headers: Headers = (),
        partition: int = _BY_KEY,
    ) -> None:
        producer = self._open(topic)
        extra: dict[str, Any] = {"headers": list(headers)} if headers else {}
        while True:
            try:
                return producer.produce(topic, value, key, partition, **extra)
            except BufferError:
                self.flush()
            except KafkaException as error:
                self.discard()
                raise _failure(topic, error.args[0]) from None

    def offer(self, topic: str, key: str, value: bytes, headers: Headers = ()) -> bool:
        """Send it unless it is too large. Where the topic's limit is not shown, the broker decides."""
        if self.fits(topic, key, value, headers):
            self.send(topic, key, value, headers)
            return True
        if self._limits.get(topic):
            return False
        # Alone, so that a refusal takes no other message with it.
        self.flush()
        try:
            self.send(topic, key, value, headers)
            self.flush()
        except MessageTooLarge:
            return False
        return True

    def send_all(
        self,
        topic: str,
        keys: Sequence[str | bytes | None],
        values: Sequence[bytes],
        headers: Sequence[Headers | None] | None = None,
    ) -> None:
        """`send` for many messages, with no Python loop over them."""
        assert len(keys) == len(values) == len(headers or keys)
        left = iter(keys)
        columns: list[Any] = [repeat(topic), values, left]
        if headers:
            # By position, since the client looks up each of its eight keywords if one is given.
            columns += *map(repeat, (_BY_KEY, None, None, 0)), headers
        calls = zip(*columns, strict=False)
        while length_hint(left):
            produce = self._open(topic).produce
            try:
                deque(starmap(produce, calls), 0)
            except (BufferError, KafkaException):
                row = len(keys) - length_hint(left) - 1
                self.send(topic, keys[row], values[row], (headers and headers[row]) or ())

    def collect(self) -> None:
        """Free what has been delivered, while it is still in the processor's cache."""
        if self._producer is not None:
            with explained("cannot write to Kafka"):
                self._producer.poll(0)

    def flush(self) -> None:
        """Wait for as long as deliveries keep arriving."""
        producer, brokers = self._producer, self._cluster.brokers
        if producer is None:
            return
        try:
            with explained("cannot write to Kafka"):
                left, deadline = len(producer), time.monotonic() + self._patience
                while (now_left := producer.flush(0.5)) and not self._failures:
                    if now_left < left:
                        left, deadline = now_left, time.monotonic() + self._patience
                    elif time.monotonic() > deadline:
                        raise BrokerError(
                            f"Kafka at {brokers} took no message for {self._patience:g} seconds",
                            code="unreachable",
                            brokers=brokers,
                        )
            if self._failures:
                raise self._failures[0]
        except BrokerError:
            self.discard()
            raise

    def discard(self) -> None:
        """Drop what is not yet delivered. The next message gets a new producer, as this one may be broken."""
        producer, self._producer = self._producer, None
        if producer is not None:
            _close(producer)

    def _open(self, topic: str) -> Producer:
        if self._producer is not None and topic in self._topics:
            return self._producer
        if self.room(topic) < self._batch_bytes:
            # The broker holds a whole batch to a topic's message limit, and a producer has one batch size.
            self.flush()
            self.discard()
        if self._producer is None:
            self._producer, self._topics = self._new_producer(topic), set()
        self._topics.add(topic)
        return self._producer

    def _new_producer(self, first_topic: str) -> Producer:
        failures = self._failures = []

        def report(error: KafkaError | None, message: Message) -> None:
            if error and not failures:
                failures.append(_failure(message.topic() or "", error))

        self._batch_bytes = min([SAFE_BYTES - _FRAMING_BYTES, *map(self.room, list(self._limits))])
        producer = self._cluster.client(
            Producer,
            {
                "on_delivery": report,
                "delivery.report.only.error": True,
                "message.max.bytes": _QUEUE_BYTES,
                "batch.size": self._batch_bytes,
                **TUNING,
            },
        )
        with suppress(KafkaException):
            # Without a connection already up, librdkafka asks for its producer id half a second late.
            producer.list_topics(first_topic, timeout=1)
        return producer


def _close(producer: Producer) -> None:
    """Now, since an error's traceback may hold on to it, and it keeps its threads and sockets until then."""
    # `close` waits for every message, and one that was half sent comes back to the queue after a purge.
    while len(producer):
        producer.purge()
        with suppress(KafkaException):
            producer.flush(0.01)
    with suppress(KafkaException):
        producer.close()


def _failure(topic: str, error: KafkaError) -> BrokerError:
    failure = refusal(f"cannot write to {topic}", error, Right("Write", "topic", topic))
    return MessageTooLarge(str(failure)) if error.code() == KafkaError.MSG_SIZE_TOO_LARGE else failure
