"""How far a group has come in one partition, and how a commit holds that.

The committed offset is that of the oldest unfinished message, as any Kafka tool expects. The commit's
metadata adds the topic's id, since a re-created topic uses the same offsets again. It also names the later
messages that are unfinished, so that whoever takes over repeats none of the others.
"""

import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import accumulate, pairwise
from typing import Literal, Self

import msgspec
from confluent_kafka import OFFSET_BEGINNING, TopicPartition

# A broker's default offset.metadata.max.bytes.
MOST_METADATA_BYTES = 4096


class _Metadata(msgspec.Struct, omit_defaults=True):
    format: Literal[1]
    topic_id: str | None
    offset: int
    steps: bytes = b""
    """From `offset` to each later postponed offset, and then to the next unread one. Compressed JSON."""


@dataclass
class Position:
    next: int = OFFSET_BEGINNING
    """Every message before this one is finished or postponed."""
    postponed: set[int] = field(default_factory=set)

    @classmethod
    def of(cls, commit: TopicPartition, topic_id: str | None) -> Self:
        """The beginning, where there is no commit or it was made for an earlier topic of this name."""
        if commit.offset < 0:
            return cls()
        try:
            metadata = msgspec.json.decode(commit.metadata or "", type=_Metadata)
            steps = (
                msgspec.json.decode(zlib.decompress(metadata.steps), type=list[int]) if metadata.steps else []
            )
        except (msgspec.MsgspecError, zlib.error):
            return cls(commit.offset)
        if metadata.offset != commit.offset:
            # A tool moved or mirrored the offset, and copied metadata that no longer describes it.
            return cls(commit.offset)
        if topic_id and metadata.topic_id and topic_id != metadata.topic_id:
            return cls()
        *postponed, unread = accumulate(steps, initial=commit.offset)
        return cls(unread, set(postponed))

    @property
    def committed(self) -> int:
        return min([self.next, *self.postponed])

    def commit(self, topic: str, partition: int, topic_id: str | None) -> TopicPartition:
        marks = [*sorted(offset for offset in self.postponed if offset < self.next), self.next]
        while True:
            steps = [after - before for before, after in pairwise(marks)]
            packed = zlib.compress(msgspec.json.encode(steps)) if steps else b""
            metadata = msgspec.json.encode(_Metadata(1, topic_id, marks[0], packed))
            if len(metadata) <= MOST_METADATA_BYTES:
                return TopicPartition(topic, partition, marks[0], metadata.decode())
            # The last mark that is kept then counts as unread, which can only cause repeats.
            marks = marks[: len(marks) * 3 // 4]


@dataclass(frozen=True)
class Start:
    """Where a group begins in the partitions that have no commit."""

    topic_id: str | None = None
    offsets: Mapping[int, int] = field(default_factory=dict)

    def offset(self, partition: int, topic_id: str | None, first: int, end: int) -> int | None:
        """None for the beginning: in a partition that was added since, or a topic that was made anew."""
        offset = self.offsets.get(partition)
        if offset is None or topic_id != self.topic_id or offset > end:
            return None
        return max(offset, first)
