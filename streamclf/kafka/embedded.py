"""librdkafka's in-process cluster: the Kafka protocol on loopback, in memory, with nothing to install."""

from typing import Self

from confluent_kafka import Producer
from confluent_kafka.admin import ClusterMetadata  # type: ignore[attr-defined]

PARTITIONS = 4
PARTITION_BYTES = 5 * 2**20
"""Past this a partition drops its oldest messages, even in a topic that should be compacted."""


def is_embedded(metadata: ClusterMetadata) -> bool:
    return str(metadata.cluster_id).startswith("mockCluster")


class EmbeddedBroker:
    """Serves any client at `address` until it is closed."""

    def __init__(self) -> None:
        self._host = Producer({"test.mock.num.brokers": 1, "log_level": 2})
        (broker,) = self._host.list_topics(timeout=10).brokers.values()
        self.address = f"{broker.host}:{broker.port}"

    def close(self) -> None:
        self._host.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()
