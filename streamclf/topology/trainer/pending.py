"""Feedback that came before its document's result. It waits in the state topic, so a restart keeps it."""

import time
from dataclasses import dataclass, field

from confluent_kafka import Message

from streamclf.errors import ExtractionError
from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table
from streamclf.topology.topics import Topology

MOST_WAITING = 200_000
_PREFIX = "waiting/"
_KEY, _TIME = "streamclf.key", "streamclf.time"


@dataclass
class FeedbackMessage:
    """A message from the feedback topic."""

    message: Message
    source: Source
    sent: float
    since: float = field(default_factory=time.monotonic)
    ahead: dict[int, OffsetRange] | None = None
    """Once its time is up, the documents that the workers must still finish before it is given up."""


class PendingFeedback:
    def __init__(self, topology: Topology, publisher: Publisher) -> None:
        self._topology = topology
        self._topic = topology.settings.state_topic
        self._publisher = publisher
        table = Table(topology.reader, self._topic, _restored)
        table.refresh()
        self.messages = {received.source: received for received in table.rows.values()}

    def add(self, received: FeedbackMessage) -> None:
        message, key = received.message, f"{_PREFIX}{received.source}"
        headers = [*headers_of(message), (_KEY, message.key()), (_TIME, str(received.sent).encode())]
        if len(self.messages) >= MOST_WAITING or not self._publisher.fits(
            self._topic, key, message.value(), headers
        ):
            raise ExtractionError("unknown_document", "its document has no result yet, and it cannot wait")
        self._publisher.send(self._topic, key, message.value(), headers)
        self.messages[received.source] = received

    def overdue(self) -> set[Source]:
        """Those whose time is up, and whose document cannot be among the workers' backlog either."""
        settings, cluster = self._topology.settings, self._topology.cluster
        deadline = time.monotonic() - settings.feedback_wait
        late = [received for received in self.messages.values() if received.since <= deadline]
        if not late:
            return set()
        backlog = cluster.backlog(settings.documents_topic, settings.workers_group)
        for received in late:
            received.ahead = received.ahead or backlog
        return {
            received.source
            for received in late
            if all(backlog[number].start >= span.end for number, span in (received.ahead or {}).items())
        }

    def remove(self, sources: list[Source]) -> None:
        # What became of them must be in Kafka before they leave it.
        self._publisher.flush()
        for source in sources:
            self._publisher.send(self._topic, f"{_PREFIX}{source}", None)
            del self.messages[source]


def _restored(copy: Message) -> FeedbackMessage | None:
    key = (copy.key() or b"").decode(errors="replace")
    source = Source.parse(key.removeprefix(_PREFIX)) if key.startswith(_PREFIX) else None
    if source is None:
        return None
    *theirs, (_, original_key), (_, sent) = headers_of(copy)
    return FeedbackMessage(
        Message(key=original_key, value=copy.value(), headers=[*theirs]), source, float(sent or 0)
    )
