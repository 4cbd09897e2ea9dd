"""The topology's topics, and the connection to them that every service and client starts from."""

import hashlib
import re
from collections.abc import Iterable
from functools import cache

from anyascii import anyascii

from streamclf.kafka.cluster import Cluster
from streamclf.kafka.embedded import is_embedded
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.topics import Topic, ensure_topics
from streamclf.topology.settings import Settings

_HOUR_MS = 3600 * 1000
# Kafka compacts only closed segments, and by default closes one a week.
_COMPACT_SOON = {
    "segment.bytes": str(128 * 2**20),
    "segment.ms": str(_HOUR_MS),
    "min.cleanable.dirty.ratio": "0.2",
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


class Topology:
    """Nothing reaches the broker until `connect`, or a request, needs it."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.cluster = Cluster(settings.brokers, settings.kafka_properties)
        self.reader = Reader(self.cluster, f"{settings.prefix}.readers")
        # Room for the largest document as base64, with its id, meta and headers.
        self.message_bytes = large = settings.max_document_bytes * 4 // 3 + 2**20
        self.limits: dict[str, int] = {}
        """Each topic's largest message."""
        self._topics = [
            Topic(settings.documents_topic, settings.partitions, large),
            Topic(settings.results_topic, settings.partitions, large),
            Topic(settings.review_topic, 1, large),
            Topic(settings.dead_letters_topic, 1, large, config=_A_MONTH),
            Topic(settings.feedback_topic, 1, large, config=_A_MONTH),
            Topic(settings.examples_topic, 1, large, compacted=True, config=_COMPACT_SOON),
            Topic(settings.state_topic, 1, large, compacted=True, config=_COMPACT_SOON),
            Topic(settings.models_topic, compacted=True, config=_COMPACT_SOON),
            Topic(settings.status_topic, config=_AN_HOUR),
        ]

    def connect(self) -> None:
        """The first call creates the topics that are missing, and checks the others."""
        if not self.limits:
            self.recheck()

    def recheck(self) -> None:
        self.limits.update(ensure_topics(self.cluster, list(self._topics)))

    def publisher(self, patience: float = 30.0) -> Publisher:
        self.connect()
        return Publisher(self.cluster, self.limits, patience)

    def ensure_label_topics(self, labels: Iterable[str]) -> None:
        names = {label_topic(self.settings.prefix, label) for label in labels} - self.limits.keys()
        if topics := [Topic(name, 1, self.message_bytes) for name in sorted(names)]:
            self.limits.update(ensure_topics(self.cluster, topics))
            self._topics += topics

    def size_warnings(self) -> list[str]:
        settings = self.settings
        if is_embedded(self.cluster.metadata(settings.documents_topic)):
            # Its limits cannot be changed, and the demo states them.
            return []
        return [
            f"the topic {name} takes messages of {self.limits[name] / 2**20:.1f} MB at most, too little for "
            f"max_document_mb={settings.max_document_mb:g}; set its max.message.bytes to "
            f"{self.message_bytes}, or lower the setting"
            for name in (settings.documents_topic, settings.dead_letters_topic)
            if self.limits[name] < self.message_bytes
        ]
