"""What the cluster says of topics that exist. Nothing here alters one."""

import math
import time
from collections.abc import Mapping, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from typing import NamedTuple

from confluent_kafka import KafkaError, KafkaException
from confluent_kafka.admin import ConfigResource, ResourceType  # type: ignore[attr-defined]

from streamclf.errors import SettingsError
from streamclf.kafka import embedded
from streamclf.kafka.cluster import REQUEST_SECONDS, Cluster, explained
from streamclf.kafka.creation import Topic, create_topics

Limits = dict[str, int | None]
"""The largest message that each topic takes, or None where the cluster will not say."""

_ASK_SECONDS = 0.25
_WITHHELD = {
    KafkaError.TOPIC_AUTHORIZATION_FAILED,
    KafkaError.UNKNOWN_TOPIC_OR_PART,
    KafkaError.UNSUPPORTED_VERSION,
    KafkaError.INVALID_REQUEST,
    KafkaError._UNSUPPORTED_FEATURE,
}


class Retention(NamedTuple):
    compacted: bool
    seconds: float
    """The longest that a message stays once written or, if compacted, once replaced. May be infinite."""


def retention(cluster: Cluster, topic: str) -> Retention | None:
    """None where the cluster will not say."""
    return retention_of(configurations(cluster, [topic]).get(topic, {}))


def retention_of(config: Mapping[str, str]) -> Retention | None:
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


def ensure_topics(cluster: Cluster, topics: Sequence[Topic]) -> Limits:
    """Create those that are missing, and check the others."""
    missing = [topic for topic in topics if not cluster.exists(topic.name)]
    for error in create_topics(cluster, missing).values():
        raise error
    return checked_limits(cluster, topics)


def checked_limits(cluster: Cluster, topics: Sequence[Topic]) -> Limits:
    if cluster.embedded:
        most = embedded.PARTITION_BYTES // 2
        return {topic.name: min(topic.max_bytes or most, most) for topic in topics}
    configs = configurations(cluster, [topic.name for topic in topics])
    return {topic.name: checked_limit(topic, configs.get(topic.name, {})) for topic in topics}


def checked_limit(topic: Topic, config: Mapping[str, str]) -> int | None:
    """Raises where the topic would lose what it stores."""
    policy = config.get("cleanup.policy", "compact")
    if topic.compacted and policy != "compact":
        raise SettingsError(
            f"the topic {topic.name} has cleanup.policy={policy}, so Kafka would delete what it stores; "
            "set cleanup.policy=compact on it, or name another topic"
        )
    return int(config["max.message.bytes"]) if "max.message.bytes" in config else None


class TopicWatch:
    """Notices that a topic was deleted and made anew, which librdkafka's consumer does not report.

    For one thread. It asks on another, so that a broker that does not answer holds up no batch.
    """

    def __init__(self, cluster: Cluster, topic: str) -> None:
        self._cluster, self._topic = cluster, topic
        self._thread = ThreadPoolExecutor(1, "topic-id")
        self._answer: Future[str | None] | None = None
        self._ask_at = 0.0
        self.topic_id: str | None = None

    def begin(self) -> None:
        """Take the topic that has the name now as the one meant."""
        self.topic_id, self._answer = self._cluster.topic_id(self._topic), None

    def recreated(self) -> bool:
        if self._answer and self._answer.done():
            answer, self._answer = self._answer, None
            # The consumer itself reports a missing topic or broker.
            return not answer.exception() and answer.result() != self.topic_id
        if self.topic_id and not self._answer and time.monotonic() > self._ask_at:
            self._answer = self._thread.submit(self._cluster.topic_id, self._topic)
            self._ask_at = time.monotonic() + _ASK_SECONDS
        return False
