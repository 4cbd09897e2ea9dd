"""What is amiss with the topics as they stand on the cluster."""

import math
from collections.abc import Iterable, Iterator

from streamclf.kafka.cluster import Cluster
from streamclf.kafka.creation import Topic
from streamclf.kafka.publisher import SAFE_BYTES
from streamclf.kafka.topics import checked_limit, configurations, retention_of
from streamclf.topology.settings import Settings


def topic_warnings(settings: Settings, cluster: Cluster, own: Iterable[Topic]) -> list[str]:
    """Of the topics that this user can see. Raises where one would lose what it stores."""
    if cluster.embedded:
        # Its limits cannot be changed, and the demo states them.
        return []
    metadata = cluster.metadata()
    topics = [topic for topic in own if topic.name in metadata.topics]
    configs = configurations(cluster, [topic.name for topic in topics])
    warnings = [
        warning for topic in topics for warning in _of_config(settings, topic, configs.get(topic.name, {}))
    ]
    if withheld := [topic.name for topic in topics if topic.name not in configs]:
        warnings.append(
            f"cannot read the configuration of {', '.join(withheld)}, which takes the right DescribeConfigs: "
            f"messages that the services write there are kept under {SAFE_BYTES / 1e6:g} MB, and compaction "
            "is not checked"
        )
    documents = metadata.topics.get(settings.documents_topic)
    if documents and len(documents.partitions) == 1 < settings.partitions:
        warnings.append(
            f"the topic {settings.documents_topic} has one partition, so only one worker can read it; "
            "add partitions to it, or set partitions=1"
        )
    lone = [
        topic.name
        for topic in topics
        if topic.compacted
        and any(len(p.replicas) == 1 for p in metadata.topics[topic.name].partitions.values())
    ]
    if lone and len(metadata.brokers) > 1 and settings.replicas != 1:
        warnings.append(
            f"one broker holds the only copy of {', '.join(lone)}; add replicas, or set replicas=1"
        )
    return warnings


def _of_config(settings: Settings, topic: Topic, config: dict[str, str]) -> Iterator[str]:
    limit, wanted = checked_limit(topic, config), topic.max_bytes or 0
    if limit and limit < wanted and topic.name in (settings.documents_topic, settings.dead_letters_topic):
        yield (
            f"the topic {topic.name} takes messages of {limit / 2**20:.1f} MB at most, too little for "
            f"max_document_mb={settings.max_document_mb:g}; set its max.message.bytes to {wanted} if the "
            "cluster allows it, or lower the setting"
        )
    kept = retention_of(config)
    if kept and kept.seconds == math.inf and topic.name in (settings.examples_topic, settings.state_topic):
        yield (
            f"a withdrawn text may stay in {topic.name} without end; set its max.compaction.lag.ms to "
            f"{topic.config['max.compaction.lag.ms']} if the cluster allows it"
        )
