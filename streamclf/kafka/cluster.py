"""A cluster's address and security, from which every client is made, and what can be asked of it."""

import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import Consumer, KafkaError, KafkaException, TopicCollection, TopicPartition
from confluent_kafka.admin import AdminClient, ClusterMetadata, OffsetSpec  # type: ignore[attr-defined]

from streamclf.errors import BrokerError, SettingsError
from streamclf.kafka.embedded import is_embedded

CONNECT_SECONDS = 5.0
REQUEST_SECONDS = 10.0

_COMMON = {
    "client.id": "streamclf",
    # A topic that the broker made by itself would lack compaction and the size limit.
    "allow.auto.create.topics": False,
    "reconnect.backoff.max.ms": 2000,
    "socket.keepalive.enable": True,
    "socket.nagle.disable": True,
    "topic.metadata.refresh.interval.ms": 10_000,
    # Failures come back as errors that name the cause; librdkafka's own log would only repeat them.
    "log_level": 2,
}
_REFUSALS = {
    KafkaError._AUTHENTICATION: "it refused the login; check the user name, the password and sasl.mechanism",
    KafkaError._SSL: "TLS failed; check security.protocol and ssl.ca.location",
}

_Client = TypeVar("_Client")
_Answer = TypeVar("_Answer")


class OffsetRange(NamedTuple):
    """The offsets from `start` up to, and not including, `end`."""

    start: int
    end: int


class Cluster:
    """Safe to share between threads."""

    def __init__(self, brokers: str, properties: Mapping[str, str]) -> None:
        self.brokers = brokers
        self._properties = properties
        self._trouble: KafkaError | None = None
        self._askers: dict[str, Consumer] = {}
        self._asking = threading.Lock()
        self.admin = self.client(AdminClient, {"error_cb": self._note})

    def client(self, kind: Callable[[dict[str, Any]], _Client], defaults: Mapping[str, Any]) -> _Client:
        common = {**_COMMON, "log_level": 7} if "debug" in self._properties else _COMMON
        properties = {**common, **defaults, **self._properties, "bootstrap.servers": self.brokers}
        if "client.id" in defaults and "client.id" in self._properties:
            # A group's members sort by this name, so the caller's part leads.
            properties["client.id"] = f"{defaults['client.id']}-{self._properties['client.id']}"
        try:
            return kind(properties)
        except KafkaException as error:
            raise SettingsError(f"a Kafka property is wrong: {error.args[0].str()}") from None

    def metadata(self, topic: str | None = None) -> ClusterMetadata:
        deadline = time.monotonic() + CONNECT_SECONDS
        self.admin.poll(0)
        self._trouble, patience = None, 0.5
        while True:
            try:
                return self.admin.list_topics(topic, timeout=patience)
            except KafkaException:
                self.admin.poll(0)
                patience = min(2 * patience, deadline - time.monotonic())
                if patience <= 0 or (self._trouble and self._trouble.code() in _REFUSALS):
                    raise self._unreachable() from None

    @cached_property
    def embedded(self) -> bool:
        return is_embedded(self.metadata())

    def topic_id(self, topic: str) -> str | None:
        """Differs once the topic is deleted and made anew.

        None before Kafka 2.8, and on the embedded broker, which cannot delete a topic.
        """
        return None if self.embedded else persistently(lambda: self._topic_id(topic), CONNECT_SECONDS - 1)

    def _topic_id(self, topic: str) -> str | None:
        with explained(f"cannot read the topic {topic}"):
            asked = self.admin.describe_topics(TopicCollection([topic]), request_timeout=REQUEST_SECONDS)
            found = asked[topic].result().topic_id
        return str(found) if found.get_most_significant_bits() or found.get_least_significant_bits() else None

    def spans(self, topic: str) -> dict[int, OffsetRange]:
        """The offsets that each partition holds now."""
        return persistently(lambda: self._spans(topic), CONNECT_SECONDS - 1)

    def _spans(self, topic: str) -> dict[int, OffsetRange]:
        found = self.metadata(topic).topics[topic]
        if found.error:
            raise BrokerError(f"cannot read the topic {topic}: {found.error.str()}")
        with explained(f"cannot read the offsets of {topic}"):
            starts, ends = (
                self.admin.list_offsets(
                    {TopicPartition(topic, partition): spec for partition in found.partitions},
                    request_timeout=REQUEST_SECONDS,
                )
                for spec in (OffsetSpec.earliest(), OffsetSpec.latest())  # type: ignore[no-untyped-call]
            )
            return {
                at.partition: OffsetRange(starts[at].result().offset, ends[at].result().offset) for at in ends
            }

    def backlog(self, topic: str, group: str) -> dict[int, OffsetRange]:
        """The offsets of each partition that the group has yet to commit."""
        spans = self.spans(topic)
        asked = [TopicPartition(topic, number) for number in spans]
        committed = persistently(lambda: self._committed(group, asked), REQUEST_SECONDS)
        return {
            number: OffsetRange(min(max(start, committed.get(number, 0)), end), end)
            for number, (start, end) in spans.items()
        }

    def lag(self, topic: str, group: str) -> int:
        return sum(end - start for start, end in self.backlog(topic, group).values())

    def has_passed(self, topic: str, group: str, spans: Mapping[int, OffsetRange]) -> bool:
        """Whether the group has committed all that the spans held."""
        backlog = self.backlog(topic, group)
        return all(backlog[number].start >= span.end for number, span in spans.items())

    def _committed(self, group: str, partitions: list[TopicPartition]) -> dict[int, int]:
        # Not by the admin client, which crashes when a group's coordinator moves (librdkafka issue 5040).
        with self._asking, explained(f"cannot read the offsets of the group {group}"):
            if group not in self._askers:
                self._askers[group] = self.client(Consumer, {"group.id": group, "enable.auto.commit": False})
            asker = self._askers[group]
            asker.consume(100, 0)
            return {at.partition: at.offset for at in asker.committed(partitions, timeout=REQUEST_SECONDS)}

    def _note(self, error: KafkaError) -> None:
        if error.code() != KafkaError._ALL_BROKERS_DOWN:
            self._trouble = error

    def _unreachable(self) -> BrokerError:
        trouble = self._trouble
        advice = (
            "start a broker (`make kafka`), or name yours with --brokers or STREAMCLF_BROKERS; "
            "if it needs TLS or a login, set kafka.security.protocol"
        )
        if trouble:
            advice = f"{_REFUSALS.get(trouble.code(), advice)} ({trouble.str()})"
        return BrokerError(f"cannot reach Kafka at {self.brokers}: {advice}")


@contextmanager
def explained(action: str) -> Iterator[None]:
    """Turn librdkafka's exceptions into errors that say what was being done."""
    try:
        yield
    except KafkaException as error:
        raise BrokerError(f"{action}: {error.args[0].str()}") from None


def persistently(ask: Callable[[], _Answer], seconds: float) -> _Answer:
    """For requests that fail while a leader or a coordinator is being chosen."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return ask()
        except BrokerError:
            if time.monotonic() > deadline:
                raise
            time.sleep(0.1)
