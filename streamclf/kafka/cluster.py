"""A cluster's address and security, from which every client is made, and what can be asked of it."""

import threading
import time
from collections import deque
from collections.abc import Callable, Collection, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property, partial
from typing import Any, NamedTuple, TypeVar

from confluent_kafka import (
    OFFSET_INVALID,
    Consumer,
    KafkaError,
    KafkaException,
    TopicCollection,
    TopicPartition,
)
from confluent_kafka.admin import AdminClient, ClusterMetadata, OffsetSpec, TopicMetadata  # type: ignore[attr-defined]

from streamclf.errors import BrokerError, SettingsError
from streamclf.kafka.embedded import is_embedded
from streamclf.kafka.positions import Position
from streamclf.kafka.rights import Forbidden, Right, forbidden, refusal
from streamclf.kafka.tokens import token_source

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
# For a consumer that waits, unpolled, between uses, and is replaced when a use fails. Otherwise it would
# start over from the bootstrap servers twenty times a second in an outage, and queue an error each time.
REPLACEABLE = {"metadata.recovery.strategy": "none"}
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


class MissingTopic(BrokerError):
    pass


class Cluster:
    """Safe to share between threads."""

    def __init__(
        self, brokers: str, properties: Mapping[str, str], token_provider: str | None = None
    ) -> None:
        self.brokers = brokers
        self.awaited: Collection[str] = ()
        """Topics that read as empty for as long as nobody has made them."""
        self._properties: dict[str, Any] = dict(properties)
        self._token = token = token_source(token_provider, brokers) if token_provider else None
        if token:
            login = {"security.protocol": "SASL_SSL", "sasl.mechanism": "OAUTHBEARER"}
            self._properties = login | self._properties | {"oauth_cb": lambda _: token()}
        self._troubles = deque[KafkaError](maxlen=1)
        self._askers: dict[str, Consumer] = {}
        self._asking = threading.Lock()
        # A method as the callback would make a cycle, and the clients would outlive their last user.
        self.admin = self.client(AdminClient, {"error_cb": partial(_note, self._troubles)})
        cap = self._properties.get("message.max.bytes", "")
        self.most_bytes = int(cap) if cap.isdigit() else None
        """The user's own limit on a message that is written."""

    def client(self, kind: Callable[[dict[str, Any]], _Client], defaults: Mapping[str, Any]) -> _Client:
        common = {**_COMMON, "log_level": 7} if "debug" in self._properties else _COMMON
        if self._token:
            # librdkafka would only say, ten seconds later, that it has no token.
            self._token()
        own = dict(self._properties)
        if "client.id" in defaults and "client.id" in own:
            # A group's members sort by this name, so the caller's part leads.
            own["client.id"] = f"{defaults['client.id']}-{own['client.id']}"
        if kind is Consumer:
            # It is meant for writing. In a consumer, librdkafka would demand fetches as large.
            own.pop("message.max.bytes", None)
        try:
            return kind({**common, **defaults, **own, "bootstrap.servers": self.brokers})
        except KafkaException as error:
            raise SettingsError(f"a Kafka property is wrong: {error.args[0].str()}") from None

    def metadata(self, topic: str | None = None) -> ClusterMetadata:
        deadline = time.monotonic() + CONNECT_SECONDS
        self.admin.poll(0)
        self._troubles.clear()
        patience = 0.5
        while True:
            try:
                return self.admin.list_topics(topic, timeout=patience)
            except KafkaException:
                self.admin.poll(0)
                patience = min(2 * patience, deadline - time.monotonic())
                trouble = next(iter(self._troubles.copy()), None)
                if patience <= 0 or (trouble and trouble.code() in _REFUSALS):
                    raise self._unreachable(trouble) from None

    @cached_property
    def embedded(self) -> bool:
        return is_embedded(self.metadata())

    def exists(self, topic: str) -> bool:
        """Raises Forbidden where this user may not know."""
        try:
            return persistently(lambda: bool(self._describe(topic)), CONNECT_SECONDS - 1, MissingTopic)
        except MissingTopic:
            return False

    def topic_id(self, topic: str) -> str | None:
        """Differs once the topic is deleted and made anew.

        None before Kafka 2.8, and on the embedded broker, which cannot delete a topic.
        """
        return None if self.embedded else self._ask(topic, self._topic_id, None)

    def spans(self, topic: str) -> dict[int, OffsetRange]:
        """The offsets that each partition holds now."""
        return self._ask(topic, self.offsets, {})

    def offsets(self, topic: str) -> dict[int, OffsetRange]:
        """One try at `spans`."""
        specs = OffsetSpec.earliest(), OffsetSpec.latest()  # type: ignore[no-untyped-call]
        starts, ends = self._list_offsets(topic, self._describe(topic).partitions, *specs)
        return {number: OffsetRange(starts[number], end) for number, end in ends.items()}

    def spans_since(self, topic: str, since: datetime) -> dict[int, OffsetRange]:
        """From each partition's first message of that time or later. Older ones may follow it.

        The embedded broker cannot search by time, and gives all.
        """
        spans = self.spans(topic)
        if self.embedded or not spans:
            return spans
        spec = OffsetSpec.for_timestamp(milliseconds(since))
        [firsts] = persistently(lambda: self._list_offsets(topic, spans, spec), CONNECT_SECONDS - 1)
        return {
            number: OffsetRange(firsts[number] if 0 <= firsts[number] < end else end, end)
            for number, (_, end) in spans.items()
        }

    def offset_at(self, topic: str, partition: int, instant: int) -> int | None:
        """Of the first message of that time in milliseconds, or later."""
        [found] = self._list_offsets(topic, [partition], OffsetSpec.for_timestamp(instant))
        return found[partition] if found[partition] >= 0 else None

    def _list_offsets(self, topic: str, partitions: Collection[int], *specs: Any) -> list[dict[int, int]]:
        action = f"cannot read the offsets of {topic}"
        with explained(action, Right("Describe", "topic", topic)):
            asked = [
                self.admin.list_offsets(
                    {TopicPartition(topic, partition): spec for partition in partitions},
                    request_timeout=REQUEST_SECONDS,
                )
                for spec in specs
            ]
            found = [{at.partition: answer.result().offset for at, answer in each.items()} for each in asked]
        # For a leader that dies or is silent, librdkafka gives this and no error, as if the topic were empty.
        if any(OFFSET_INVALID in offsets.values() for offsets in found):
            raise BrokerError(
                f"{action}: the leader of a partition did not answer",
                code="unreachable",
                brokers=self.brokers,
            )
        return found

    def _ask(self, topic: str, ask: Callable[[str], _Answer], unmade: _Answer) -> _Answer:
        if topic not in self.awaited:
            return persistently(lambda: ask(topic), CONNECT_SECONDS - 1)
        try:
            return persistently(lambda: ask(topic), CONNECT_SECONDS - 1, MissingTopic)
        except MissingTopic:
            return unmade

    def _describe(self, topic: str) -> TopicMetadata:
        found: TopicMetadata = self.metadata(topic).topics[topic]
        if found.error:
            raise _topic_error(topic, found.error)
        return found

    def _topic_id(self, topic: str) -> str | None:
        # In an outage this may be the only request, and the client's errors pile up until they are polled.
        self.admin.poll(0)
        try:
            asked = self.admin.describe_topics(TopicCollection([topic]), request_timeout=REQUEST_SECONDS)
            found = asked[topic].result().topic_id
        except KafkaException as error:
            raise _topic_error(topic, error.args[0]) from None
        return str(found) if found.get_most_significant_bits() or found.get_least_significant_bits() else None

    def backlog(self, topic: str, group: str) -> dict[int, OffsetRange]:
        """The offsets of each partition that the group has yet to commit."""
        spans = self.spans(topic)
        committed = self.committed(topic, group, spans)
        return {
            number: OffsetRange(min(max(start, committed.get(number, 0)), end), end)
            for number, (start, end) in spans.items()
        }

    def committed(self, topic: str, group: str, partitions: Collection[int]) -> dict[int, int]:
        """Of those partitions that have a commit. One made for an earlier topic of this name counts as 0."""
        topic_id, asked = self.topic_id(topic), [TopicPartition(topic, number) for number in partitions]
        commits = persistently(lambda: self._commits(group, asked), REQUEST_SECONDS) if asked else []
        return {at.partition: max(Position.of(at, topic_id).committed, 0) for at in commits if at.offset >= 0}

    def lag(self, topic: str, group: str) -> int:
        return sum(end - start for start, end in self.backlog(topic, group).values())

    def _commits(self, group: str, partitions: list[TopicPartition]) -> list[TopicPartition]:
        # Not by the admin client, which crashes when a group's coordinator moves (librdkafka issue 5040).
        with (
            self._asking,
            explained(f"cannot read the offsets of the group {group}", Right("Describe", "group", group)),
        ):
            if group not in self._askers:
                own = {"group.id": group, "enable.auto.commit": False, **REPLACEABLE}
                self._askers[group] = self.client(Consumer, own)
            try:
                return _ask_for_commits(self._askers[group], partitions)
            except KafkaException:
                self._askers.pop(group).close()
                raise

    def _unreachable(self, trouble: KafkaError | None) -> BrokerError:
        advice = (
            "start a broker (`make kafka`), or name yours with --brokers or STREAMCLF_BROKERS; "
            "if it needs TLS or a login, set kafka.security.protocol"
        )
        if trouble:
            advice = f"{_REFUSALS.get(trouble.code(), advice)} ({trouble.str()})"
        return BrokerError(
            f"cannot reach Kafka at {self.brokers}: {advice}", code="unreachable", brokers=self.brokers
        )


def _ask_for_commits(asker: Consumer, partitions: list[TopicPartition]) -> list[TopicPartition]:
    with suppress(KafkaException):
        commits = asker.committed(partitions, timeout=1)
        asker.consume(100, 0)
        return commits
    # A missing right is only told as an event, once to each client, while the request times out.
    for event in asker.consume(100, 0):
        if (error := event.error()) and error.code() == KafkaError.GROUP_AUTHORIZATION_FAILED:
            raise KafkaException(error)
    return asker.committed(partitions, timeout=REQUEST_SECONDS)


def _note(troubles: deque[KafkaError], error: KafkaError) -> None:
    if error.code() != KafkaError._ALL_BROKERS_DOWN:
        troubles.append(error)


def milliseconds(moment: datetime) -> int:
    """As a message's timestamp. Kafka has none before 1970, and gives negative ones other meanings."""
    return max(int(moment.timestamp() * 1000), 0)


def _topic_error(topic: str, error: KafkaError) -> BrokerError:
    action = f"cannot read the topic {topic}"
    if error.code() == KafkaError.UNKNOWN_TOPIC_OR_PART:
        return MissingTopic(f"{action}: it does not exist")
    if error.code() == KafkaError.TOPIC_AUTHORIZATION_FAILED:
        return forbidden(action, f"{Right('Describe', 'topic', topic)}, which comes with Read or Write")
    return refusal(action, error)


@contextmanager
def explained(action: str, *needs: Right) -> Iterator[None]:
    """Turn librdkafka's exceptions into errors that say what was being done, and which right it lacked."""
    try:
        yield
    except KafkaException as error:
        raise refusal(action, error.args[0], *needs) from None


def persistently(ask: Callable[[], _Answer], seconds: float, *final: type[BrokerError]) -> _Answer:
    """For requests that fail while a leader or a coordinator is being chosen, but for `final` errors."""
    deadline = time.monotonic() + seconds
    while True:
        try:
            return ask()
        except BrokerError as error:
            if isinstance(error, (Forbidden, *final)) or time.monotonic() > deadline:
                raise
            time.sleep(0.1)
