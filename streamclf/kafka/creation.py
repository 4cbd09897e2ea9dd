"""Creating topics with as much of what is wanted as the cluster allows.

Managed services refuse some settings and cap others, each in its own words. So a refused topic is not
judged by the error's text: each wish is put to the cluster alone, in a request that creates nothing.
"""

from bisect import bisect_left
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import partial

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import AdminClient, ConfigResource, NewTopic, ResourceType  # type: ignore[attr-defined]

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import REQUEST_SECONDS, Cluster, explained, persistently
from streamclf.kafka.rights import Forbidden, Right, refusal

BROKER_DEFAULT_BYTES = 1_048_588
BROKERS_CHOICE = -1
_MOST_REPLICAS = 3
_MIB = 2**20
_NEGOTIABLE = {
    KafkaError.POLICY_VIOLATION,
    KafkaError.INVALID_CONFIG,
    KafkaError.INVALID_REQUEST,
    KafkaError.INVALID_REPLICATION_FACTOR,
}


@dataclass(frozen=True)
class Topic:
    name: str
    partitions: int = 1
    max_bytes: int | None = BROKER_DEFAULT_BYTES
    compacted: bool = False
    config: Mapping[str, str] = field(default_factory=dict)
    """Wishes, which the cluster may refuse."""
    replicas: int | None = None
    """None asks for up to three."""

    @property
    def full_config(self) -> dict[str, str]:
        policy = {"cleanup.policy": "compact"} if self.compacted else {}
        return (
            policy | ({"max.message.bytes": str(self.max_bytes)} if self.max_bytes else {}) | {**self.config}
        )


def create_topics(cluster: Cluster, topics: Sequence[Topic]) -> dict[str, BrokerError]:
    """Return why, for each that the cluster refused. One that exists already is left as it is."""
    if not topics:
        return {}
    if cluster.embedded:
        # It has no admin API, but makes a topic when asked about it.
        asker = cluster.client(AdminClient, {"allow.auto.create.topics": True})
        for topic in topics:
            with explained(f"cannot create the topic {topic.name}"):
                asker.list_topics(topic.name, timeout=REQUEST_SECONDS)
        return {}
    usual = _usual_replicas(cluster)
    errors = _request(cluster, [replace(topic, replicas=topic.replicas or usual) for topic in topics])
    again = [topic for topic in topics if topic.name in errors and errors[topic.name].code() in _NEGOTIABLE]
    for topic in again:
        del errors[topic.name]
        errors |= _request(cluster, [_allowed(cluster, topic, usual)])
    # A topic is announced a moment before its partitions' leaders answer.
    for topic in topics:
        if topic.name not in errors:
            persistently(partial(cluster.offsets, topic.name), 3 * REQUEST_SECONDS)
    return {name: _refusal(name, error) for name, error in errors.items()}


def _usual_replicas(cluster: Cluster) -> int:
    """One a broker, up to three, or the broker's own default if that is higher."""
    brokers = cluster.metadata().brokers
    wanted = min(_MOST_REPLICAS, len(brokers))
    asked = ConfigResource(ResourceType.BROKER, str(min(brokers)))
    try:
        config = cluster.admin.describe_configs([asked], request_timeout=REQUEST_SECONDS)[asked].result()
    except KafkaException:
        # A lone broker may be the first of several to be up, and its default then knows better.
        return wanted if wanted > 1 else BROKERS_CHOICE
    default = config.get("default.replication.factor")
    return max(wanted, int(default.value or 1) if default else 1)


def _allowed(cluster: Cluster, topic: Topic, usual_replicas: int) -> Topic:
    """Compaction and the partitions are never given up, nor a number of replicas that the user chose."""

    def allows(candidate: Topic) -> bool:
        return not _request(cluster, [candidate], validate_only=True)

    bare = replace(topic, max_bytes=None, config={})
    choices = [topic.replicas] if topic.replicas else [usual_replicas, BROKERS_CHOICE, _MOST_REPLICAS]
    agreed = next(filter(allows, (replace(bare, replicas=count) for count in choices)), None)
    if agreed is None:
        return replace(bare, replicas=choices[0])
    for name, value in topic.config.items():
        if allows(wider := replace(agreed, config={**agreed.config, name: value})):
            agreed = wider
    sizes = [*range(2 * _MIB, topic.max_bytes, _MIB), topic.max_bytes] if topic.max_bytes else []
    allowed = bisect_left(sizes, True, key=lambda size: not allows(replace(agreed, max_bytes=size)))
    return replace(agreed, max_bytes=sizes[allowed - 1]) if allowed else agreed


def _request(cluster: Cluster, topics: Sequence[Topic], validate_only: bool = False) -> dict[str, KafkaError]:
    requests = [
        NewTopic(topic.name, topic.partitions, topic.replicas or BROKERS_CHOICE, config=topic.full_config)
        for topic in topics
    ]
    outcomes = cluster.admin.create_topics(
        requests, request_timeout=3 * REQUEST_SECONDS, validate_only=validate_only
    )
    errors = {}
    for name, outcome in outcomes.items():
        try:
            outcome.result()
        except KafkaException as failure:
            error = failure.args[0]
            # librdkafka's own codes are negative. Silence must not be taken for the refusal of a wish.
            if error.code() < 0 or error.code() == KafkaError.REQUEST_TIMED_OUT:
                raise _refusal(name, error) from None
            if error.code() != KafkaError.TOPIC_ALREADY_EXISTS:
                errors[name] = error
    return errors


def _refusal(name: str, error: KafkaError) -> BrokerError:
    found = refusal(f"cannot create the topic {name}", error, Right("Create", "topic", name))
    if isinstance(found, Forbidden):
        return found
    return BrokerError(f"{str(found).rstrip('.')}; to make it by hand, see `streamclf topics`")
