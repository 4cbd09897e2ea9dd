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
        self.recreated = False
        """Whether the last read began again, because the topic was deleted and made anew."""
        self.missed = 0
        """The offsets that the last read passed over: deleted, or older than the latest."""

    def read(self) -> Iterator[Message]:
        """What was read counts only once the iterator is used up, so after an error it comes again."""
        spans = self._reader.cluster.spans(self._topic)
        self.recreated = any(span.end < self._ends.get(number, 0) for number, span in spans.items())
        known = {number: 0 if self.recreated else self._ends.get(number, 0) for number in spans}
        unread = {
            number: OffsetRange(max(start, known[number], end - self._latest), end)
            for number, (start, end) in spans.items()
        }
        self.missed = sum(span.start - known[number] for number, span in unread.items())
        return self._messages(unread)

    def skip(self) -> None:
        """Count all that the topic holds now as read."""
        self._ends = {number: span.end for number, span in self._reader.cluster.spans(self._topic).items()}

    def _messages(self, unread: dict[int, OffsetRange]) -> Iterator[Message]:
        yield from self._reader.read(self._topic, unread)
        self._ends = {number: span.end for number, span in unread.items()}
