"""The trainer's place in the feedback topic, kept with the examples that the feedback became."""

from collections.abc import Sequence

from confluent_kafka import Message
from msgspec.structs import replace

from streamclf.kafka.publisher import Publisher
from streamclf.kafka.table import WritableTable
from streamclf.topology.topics import Topology
from streamclf.topology.trainer.state import PLACE, FeedbackPlace, StateRecord, record


class Bookmark:
    def __init__(self, topology: Topology, publisher: Publisher, state: WritableTable[StateRecord]) -> None:
        self._cluster, self._topic = topology.cluster, topology.settings.feedback_topic
        self._publisher, self._state = publisher, state
        self.place = record(state, PLACE, FeedbackPlace)
        self._group = topology.settings.trainers_group
        self._check_topic()
        if not self.place.offsets:
            self.follow_group()

    def follow_group(self) -> None:
        backlog = self._cluster.backlog(self._topic, self._group)
        self.place = replace(self.place, offsets={number: span.start for number, span in backlog.items()})

    def unread(self, messages: Sequence[Message]) -> list[bool]:
        if not all(map(self._is_unread, messages)):
            self._check_topic()
        return list(map(self._is_unread, messages))

    def advance(self, messages: Sequence[Message], **changes: object) -> None:
        offsets = dict(self.place.offsets)
        for message in filter(self._is_unread, messages):
            offsets[message.partition() or 0] = (message.offset() or 0) + 1
        self.place = replace(self.place, offsets=offsets, **changes)
        # Kafka must have what the messages led to before it has the word that they are done.
        self._publisher.flush()
        self._state.put(PLACE, self.place)

    def _is_unread(self, message: Message) -> bool:
        return (message.offset() or 0) >= self.place.offsets.get(message.partition() or 0, 0)

    def _check_topic(self) -> None:
        """Offsets in a topic that has since been deleted mean nothing."""
        identity, spans = self._cluster.topic_id(self._topic), self._cluster.spans(self._topic)
        within = all(n in spans and offset <= spans[n].end for n, offset in self.place.offsets.items())
        same = within and self.place.topic_id in (None, identity)
        self.place = replace(
            self.place, topic_id=identity, offsets=self.place.offsets if same else dict.fromkeys(spans, 0)
        )
