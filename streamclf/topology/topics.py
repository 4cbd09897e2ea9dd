"""The topology's topics, and the connection to them that every service and client starts from."""

import hashlib
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from anyascii import anyascii

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import Cluster, MissingTopic
from streamclf.kafka.creation import Topic, create_topics
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.rights import Forbidden, Right, forbidden
from streamclf.kafka.topics import Limits, checked_limits
from streamclf.topology.settings import Settings
from streamclf.topology.warnings import topic_warnings

_HOUR_MS = 3600 * 1000
# Kafka compacts only closed segments, and by default closes one a week.
_COMPACT_SOON = {
    "segment.bytes": str(128 * 2**20),
    "segment.ms": str(_HOUR_MS),
    "min.cleanable.dirty.ratio": "0.2",
    # However little of the topic has changed, a withdrawn text goes within a week.
    "max.compaction.lag.ms": str(7 * 24 * _HOUR_MS),
}
_A_MONTH = {"retention.ms": str(30 * 24 * _HOUR_MS)}
_AN_HOUR = {"retention.ms": str(_HOUR_MS), "segment.ms": str(_HOUR_MS)}

# No dots, which Kafka confuses with underscores, and no double hyphen, which marks a spelled-out name.
_LEGAL_LABEL = re.compile(r"(?!.*--)[A-Za-z0-9_-]{1,64}")


@cache
def label_topic(prefix: str, label: str) -> str:
    """`sport` keeps its name; `体育` becomes `tiyu--` and ten digits of its hash."""
    if not _LEGAL_LABEL.fullmatch(label):
        spelled = re.sub(r"[^a-z0-9]+", "-", anyascii(label).lower())[:48].strip("-")
        label = f"{spelled}--{hashlib.sha256(label.encode()).hexdigest()[:10]}"
    return f"{prefix}.label.{label}"


def message_bytes(settings: Settings) -> int:
    """Room for the largest document as base64, with its id, meta and headers."""
    return settings.max_document_bytes * 4 // 3 + 2**20


def own_topics(settings: Settings) -> list[Topic]:
    """All that streamclf creates, but for the label topics."""
    large = message_bytes(settings)
    documents = (
        [] if settings.documents_attached else [Topic(settings.documents_topic, settings.partitions, large)]
    )
    topics = [
        *documents,
        Topic(settings.results_topic, settings.partitions, large),
        Topic(settings.review_topic, 1, large),
        Topic(settings.dead_letters_topic, 1, large, config=_A_MONTH),
        Topic(settings.feedback_topic, 1, large, config=_A_MONTH),
        Topic(settings.examples_topic, 1, large, compacted=True, config=_COMPACT_SOON),
        Topic(settings.state_topic, 1, large, compacted=True, config=_COMPACT_SOON),
        Topic(settings.models_topic, compacted=True, config=_COMPACT_SOON),
        Topic(settings.chunks_topic, compacted=True, config=_COMPACT_SOON),
        Topic(settings.status_topic, config=_AN_HOUR),
    ]
    return [replace(topic, replicas=settings.replicas) for topic in topics]


def topic_for_labels(settings: Settings, name: str) -> Topic:
    return Topic(name, 1, message_bytes(settings), replicas=settings.replicas)


class Topology:
    """Nothing reaches the broker until a request needs it.

    A service calls `connect`, which creates the topics. Without that, one that is missing reads as empty,
    and is created by the first write to it.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.cluster = Cluster(settings.brokers, settings.kafka_properties, settings.token_provider)
        self.reader = Reader(self.cluster, settings.readers_group)
        self.limits: Limits = {}
        self._own = {topic.name: topic for topic in own_topics(settings)}
        self._labels: dict[str, Topic] = {}
        self._connected = False
        self.cluster.awaited = self._own.keys()

    def connect(self) -> None:
        """The first call creates the topics that are missing, and checks the others."""
        if not self._connected:
            self.recheck()
            self._connected, self.cluster.awaited = True, ()

    def recheck(self) -> None:
        # A role has rights to some topics only. Should it need another, that use names the right.
        with suppress(Forbidden):
            self.check_attached()
        own = self._own.values()
        known = self.cluster.metadata().topics
        for error in self._ensure([t for t in own if t.name in known or self._is_shown(t.name)]).values():
            raise error
        self._ensure(list(self._labels.values()))

    def check_attached(self) -> None:
        name = self.settings.documents_topic
        if self.settings.documents_attached and not self.cluster.exists(name):
            raise MissingTopic(
                f"the documents_topic {name} does not exist at {self.settings.brokers}, and streamclf does "
                "not create an attached topic; check its name, or create it"
            )

    def publisher(self, patience: float = 30.0) -> Publisher:
        return Publisher(self.cluster, self.limits, patience, self._prepare)

    def ensure_label_topics(self, labels: Iterable[str]) -> dict[str, str]:
        """Return why, for each label whose topic cannot be made. The next call tries those again."""
        names = {label: label_topic(self.settings.prefix, label) for label in labels}
        new = sorted(set(names.values()) - self.limits.keys())
        topics = {name: topic_for_labels(self.settings, name) for name in new}
        refused = self._ensure(list(topics.values()))
        self._labels |= {name: topic for name, topic in topics.items() if name not in refused}
        return {label: str(refused[name]) for label, name in names.items() if name in refused}

    def prompt_compaction(self, publisher: Publisher) -> None:
        """For the active trainer, about once an hour.

        Kafka compacts closed segments only, and closes one only as it writes the next message. In a quiet
        topic, a withdrawn text would stay for ever.
        """
        if self.cluster.embedded:
            return
        for name in (self.settings.examples_topic, self.settings.state_topic):
            for partition in self.cluster.spans(name):
                publisher.send(name, "compaction", None, partition=partition)
        publisher.flush()

    def warnings(self) -> list[str]:
        return topic_warnings(self.settings, self.cluster, self._own.values())

    def _is_shown(self, name: str) -> bool:
        try:
            self.cluster.exists(name)
        except Forbidden:
            return False
        return True

    def _prepare(self, name: str) -> None:
        try:
            if name == self.settings.documents_topic:
                self.check_attached()
            topic = self._own.get(name) or topic_for_labels(self.settings, name)
            missing = [] if self.cluster.exists(name) else [topic]
        except Forbidden:
            raise forbidden(f"cannot write to {name}", Right("Write", "topic", name)) from None
        for error in create_topics(self.cluster, missing).values():
            raise error
        self.limits.update(checked_limits(self.cluster, [topic]))
        if name not in self.settings.topics.values():
            self._labels[name] = topic

    def _ensure(self, topics: Sequence[Topic]) -> dict[str, BrokerError]:
        if not topics:
            return {}
        known = self.cluster.metadata().topics
        refused = create_topics(self.cluster, [topic for topic in topics if topic.name not in known])
        self.limits.update(checked_limits(self.cluster, [t for t in topics if t.name not in refused]))
        for name in refused:
            self.limits.pop(name, None)
        return refused
