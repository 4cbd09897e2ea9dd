"""Creating the topics that are missing, and checking those that exist without altering them."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from streamclf.errors import BrokerError, SettingsError
from streamclf.kafka import embedded
from streamclf.kafka.cluster import REQUEST_SECONDS, Cluster, explained, persistently

BROKER_DEFAULT_BYTES = 1_048_588
_WITHHELD = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNSUPPORTED_VERSION,
    KafkaError._UNSUPPORTED_FEATURE,
}


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int = 1
    max_bytes: int = BROKER_DEFAULT_BYTES
    compacted: bool = False
    config: Mapping[str, str] = field(default_factory=dict)


class Retention(NamedTuple):
    compacted: bool
    seconds: float
    """The longest that a message stays once written or, if compacted, once replaced. May be infinite."""


def retention(cluster: Cluster, topic: str) -> Retention | None:
    """None where the cluster will not say."""
    config = configurations(cluster, [topic]).get(topic, {})
    if "cleanup.policy" not in config:
        return None

    def seconds(name: str) -> float:
        milliseconds = int(config.get(name, -1))
        return milliseconds / 1000 if 0 <= milliseconds < 2**62 else math.inf

    if config["cleanup.policy"] == "compact":
        return Retention(True, seconds("max.compaction.lag.ms"))
    # Kafka deletes a segment whole, once its newest message is old enough.
    rolled = seconds("segment.ms") if "segment.ms" in config else 0
    return Retention(False, seconds("retention.ms") + rolled)


def configurations(cluster: Cluster, topics: Sequence[str]) -> dict[str, dict[str, str]]:
    """Of those topics whose configuration the cluster will show."""
    if cluster.embedded or not topics:
        return {}
    resources = [ConfigResource(ResourceType.TOPIC, topic) for topic in topics]
    found = {}
    for resource, answer in cluster.admin.describe_configs(
        resources, request_timeout=REQUEST_SECONDS
    ).items():
        with explained(f"cannot read the configuration of the topic {resource.name}"):
            try:
                entries = answer.result().values()
            except KafkaException as error:
                if error.args[0].code() in _WITHHELD:
                    continue
                raise
        found[resource.name] = {entry.name: entry.value for entry in entries if entry.value is not None}
    return found


def ensure_topics(cluster: Cluster, topics: Sequence[Topic]) -> dict[str, int]:
    """Return the size of the largest message that each topic takes."""
    metadata = cluster.metadata()
    missing = [topic for topic in topics if topic.name not in metadata.topics]
    if embedded.is_embedded(metadata):
        # It has no admin API, but makes a topic when asked about it.
        asker = cluster.client(AdminClient, {"allow.auto.create.topics": True})
        for topic in missing:
            with explained(f"cannot create the topic {topic.name}"):
                asker.list_topics(topic.name, timeout=REQUEST_SECONDS)
        return {topic.name: min(topic.max_bytes, embedded.PARTITION_BYTES // 2) for topic in topics}
    if missing:
        _create(cluster, missing)
    return _check(cluster, topics)


def _create(cluster: Cluster, topics: Sequence[Topic]) -> None:
    requests = []
    for topic in topics:
        config = {"max.message.bytes": str(topic.max_bytes), **topic.config}
        if topic.compacted:
            config["cleanup.policy"] = "compact"
        requests.append(NewTopic(topic.name, topic.partitions, config=config))
    for name, outcome in cluster.admin.create_topics(requests, request_timeout=3 * REQUEST_SECONDS).items():
        try:
            outcome.result()
        except KafkaException as error:
            if error.args[0].code() != KafkaError.TOPIC_ALREADY_EXISTS:
                raise BrokerError(f"cannot create the topic {name}: {error.args[0].str()}") from None
    # A topic is announced a moment before its partitions' leaders answer.
    for topic in topics:
        persistently(partial(cluster.spans, topic.name), 3 * REQUEST_SECONDS)


def _check(cluster: Cluster, topics: Sequence[Topic]) -> dict[str, int]:
    resources = [ConfigResource(ResourceType.TOPIC, topic.name) for topic in topics]
    answers = cluster.admin.describe_configs(resources, request_timeout=REQUEST_SECONDS)
    limits = {}
    for topic, resource in zip(topics, resources, strict=True):
        with explained(f"cannot read the configuration of the topic {topic.name}"):
            config = answers[resource].result()
        policy = config["cleanup.policy"].value
        if topic.compacted and policy != "compact":
            raise SettingsError(
                f"the topic {topic.name} has cleanup.policy={policy}, so Kafka would delete what it stores; "
                "set cleanup.policy=compact on it, or name another topic"
            )
        limits[topic.name] = int(config["max.message.bytes"].value)
    return limits
