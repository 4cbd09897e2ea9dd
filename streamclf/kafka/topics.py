"""Creating the topics that are missing, and checking those that exist without altering them."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from streamclf.errors import BrokerError, SettingsError
from streamclf.kafka import embedded
from streamclf.kafka.cluster import REQUEST_SECONDS, Cluster, explained, persistently

BROKER_DEFAULT_BYTES = 1_048_588


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int = 1
    max_bytes: int = BROKER_DEFAULT_BYTES
    compacted: bool = False
    config: Mapping[str, str] = field(default_factory=dict)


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
