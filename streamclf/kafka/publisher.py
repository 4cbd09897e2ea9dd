"""Producing messages, and knowing whether Kafka has them."""

import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

from confluent_kafka import KafkaError, KafkaException, Message, Producer

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import Cluster, explained
from streamclf.kafka.headers import Headers
from streamclf.kafka.topics import BROKER_DEFAULT_BYTES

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
}


class Publisher:
    """For one thread at a time.

    `send` only queues, and `flush` returns once Kafka has everything. When either raises a BrokerError,
    anything sent since the last flush may be missing.
    """

    def __init__(self, cluster: Cluster, limits: Mapping[str, int], patience: float = 30.0) -> None:
        self._cluster = cluster
        self._limits = limits
        self._patience = patience
        self._failures: list[str] = []
        self._producer: Producer | None = None

    def room(self, topic: str) -> int:
        """The most bytes of key, value and headers that a message to this topic may hold."""
        return self._limits.get(topic, BROKER_DEFAULT_BYTES) - _FRAMING_BYTES

    def fits(self, topic: str, key: str | bytes | None, value: bytes | None, headers: Headers = ()) -> bool:
        size = len(key.encode() if isinstance(key, str) else key or b"") + len(value or b"")
        size += sum(len(name.encode()) + len(data or b"") + _HEADER_FRAMING_BYTES for name, data in headers)
        return size <= self.room(topic)

    def send(self, topic: str, key: str | bytes | None, value: bytes | None, headers: Headers = ()) -> None:
        producer = self._open()
        extra: dict[str, Any] = {"headers": list(headers)} if headers else {}
        while True:
            try:
                return producer.produce(topic, value, key, **extra)
            except BufferError:
                self.flush()
            except KafkaException as error:
                self.discard()
                raise BrokerError(f"cannot write to {topic}: {error.args[0].str()}") from None

    def send_all(
        self,
        topic: str,
        keys: Iterable[str],
        values: Iterable[bytes],
        headers: Iterable[Headers] | None = None,
    ) -> None:
        """`send` for many messages, at half the cost where they have no headers."""
        if headers:
            for key, value, own in zip(keys, values, headers, strict=True):
                self.send(topic, key, value, own)
            return
        produce = self._open().produce
        for key, value in zip(keys, values, strict=True):
            try:
                produce(topic, value, key)
            except (BufferError, KafkaException):
                self.send(topic, key, value)

    def collect(self) -> None:
        """Free what has been delivered, while it is still in the processor's cache."""
        if self._producer is not None:
            with explained("cannot write to Kafka"):
                self._producer.poll(0)

    def flush(self) -> None:
        """Wait for as long as deliveries keep arriving."""
        producer = self._producer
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
                            f"Kafka at {self._cluster.brokers} took no message for {self._patience:g} seconds"
                        )
            if self._failures:
                raise BrokerError(self._failures[0])
        except BrokerError:
            self.discard()
            raise

    def discard(self) -> None:
        """Drop what is not yet delivered. The next message gets a new producer, as this one may be broken."""
        producer, self._producer = self._producer, None
        if producer is not None:
            producer.purge(blocking=False)
            producer.poll(0)

    def _open(self) -> Producer:
        if self._producer is not None:
            return self._producer
        failures = self._failures = []

        def report(error: KafkaError | None, message: Message) -> None:
            if error and not failures:
                failures.append(f"cannot write to {message.topic()}: {error.str()}")

        sizes = [BROKER_DEFAULT_BYTES, *self._limits.values()]
        self._producer = self._cluster.client(
            Producer,
            {
                "on_delivery": report,
                "delivery.report.only.error": True,
                "message.max.bytes": min(max(sizes), _QUEUE_BYTES),
                # The broker holds a whole batch to a topic's message limit.
                "batch.size": min(sizes) - _FRAMING_BYTES,
                **TUNING,
            },
        )
        with suppress(KafkaException):
            # Without a connection already up, librdkafka asks for its producer id half a second late.
            self._producer.list_topics(next(iter(self._limits), None), timeout=1)
        return self._producer
