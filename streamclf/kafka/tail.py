"""Reading what a topic has gained since the last look."""

from collections.abc import Iterator

from confluent_kafka import Message

from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.reader import Reader


class Tail:
    """For one thread. A read gives at most the `latest` messages of each partition."""

    def __init__(self, reader: Reader, topic: str, latest: int = 2**62) -> None:
        self._reader, self._topic, self._latest = reader, topic, latest
        self._ends: dict[int, int] = {}
        self.topic_id: str | None = None
        """Of the topic that was last read to its end."""
        self.recreated = False
        """Whether the last read began again, because the topic was deleted and made anew."""
        self.missed = 0
        """The offsets that the last read passed over: deleted, or older than the latest."""

    def read(self) -> Iterator[Message]:
        """What was read counts only once the iterator is used up, so after an error it comes again."""
        topic_id, spans = self._look()
        # Brokers before Kafka 2.8 give no id, and there only a partition that shrank can tell.
        self.recreated = self.topic_id not in (None, topic_id) or any(
            end > (spans[number].end if number in spans else 0) for number, end in self._ends.items()
        )
        known = {number: 0 if self.recreated else self._ends.get(number, 0) for number in spans}
        unread = {
            number: OffsetRange(max(start, known[number], end - self._latest), end)
            for number, (start, end) in spans.items()
        }
        self.missed = sum(span.start - known[number] for number, span in unread.items())
        return self._messages(topic_id, unread)

    def skip(self) -> None:
        """Count all that the topic holds now as read."""
        self._reach(*self._look())

    def _look(self) -> tuple[str | None, dict[int, OffsetRange]]:
        # The id comes first, so that the next read notices a topic that is replaced during this one.
        cluster = self._reader.cluster
        return cluster.topic_id(self._topic), cluster.spans(self._topic)

    def _messages(self, topic_id: str | None, unread: dict[int, OffsetRange]) -> Iterator[Message]:
        yield from self._reader.read(self._topic, unread)
        self._reach(topic_id, unread)

    def _reach(self, topic_id: str | None, spans: dict[int, OffsetRange]) -> None:
        self.topic_id = topic_id
        self._ends = {number: span.end for number, span in spans.items()}
