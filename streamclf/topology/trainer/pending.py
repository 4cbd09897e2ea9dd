"""Feedback that came before its document's result. It waits in the state topic, so a restart keeps it."""

import time
from dataclasses import dataclass, field
from functools import cached_property

from confluent_kafka import Message
from pydantic import ValidationError

from streamclf.errors import ExtractionError
from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table
from streamclf.topology.codec.json_records import parse_json
from streamclf.topology.examples import Example, Opinion
from streamclf.topology.messages import COMMAND_HEADER, AnyCommand, Command, Feedback, describe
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

    @cached_property
    def content(self) -> Feedback | AnyCommand | ExtractionError:
        try:
            given = parse_json(self.message.value() or b"")
            is_command = COMMAND_HEADER in dict(headers_of(self.message))
            return Command.model_validate(given).root if is_command else Feedback.model_validate(given)
        except ValidationError as error:
            return ExtractionError("invalid_message", describe(error))
        except ExtractionError as error:
            return error.detached()

    def as_example(self) -> Example | None:
        """With no text yet, so that a command can be tried on it."""
        if isinstance(feedback := self.content, Feedback) and feedback.answer:
            return Example.of("", [Opinion(feedback.answer, feedback.annotator, self.sent, 0)], None)
        return None


def read_pending(topology: Topology) -> list[FeedbackMessage]:
    table = Table(topology.reader, topology.settings.state_topic, _restored)
    table.refresh()
    return list(table.rows.values())


class PendingFeedback:
    def __init__(self, topology: Topology, publisher: Publisher) -> None:
        self._topology = topology
        self._topic = topology.settings.state_topic
        self._publisher = publisher
        self.messages = {received.source: received for received in read_pending(topology)}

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
