"""A compacted topic as a dictionary, and the one writer that it may have at a time.

A writer that was frozen and replaced may write again when it wakes. So each writer stamps its records with
a term, higher than any before it, and a record of a lower term than its partition has seen does not count.
"""

import logging
import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from confluent_kafka import Message

from streamclf.errors import BrokerError
from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.tail import Tail

log = logging.getLogger(__name__)

_TERM = "streamclf.term"

Row = TypeVar("Row")


class ChangeLog(Tail):
    """What is new in a compacted topic, less the late records of replaced writers."""

    def __init__(self, reader: Reader, topic: str) -> None:
        super().__init__(reader, topic)
        self.terms: dict[int | None, int] = {}
        """The highest that each partition has seen."""
        self.overwritten: set[str] = set()
        """The keys of late records."""

    def changes(self) -> Iterator[tuple[str, Message]]:
        messages = self.read()
        if self.recreated:
            self.terms.clear()
            self.overwritten.clear()
        return ((_key_of(message), message) for message in messages if self._counts(message))

    def _counts(self, message: Message) -> bool:
        if (term := _term_of(message)) is None:
            return True
        if term < self.terms.get(message.partition(), 0):
            self.overwritten.add(_key_of(message))
            return False
        self.terms[message.partition()] = term
        return True


class Table(Generic[Row]):
    """`decode` gives a message's row, or None to pass it over."""

    def __init__(self, reader: Reader, topic: str, decode: Callable[[Message], Row | None]) -> None:
        self.rows: dict[str, Row] = {}
        self._topic = topic
        self._decode = decode
        self._log = ChangeLog(reader, topic)

    def refresh(self) -> bool:
        """Read to the topic's present end, and say whether there was anything new."""
        changes = self._log.changes()
        if changed := self._log.recreated:
            self.rows.clear()
        for key, message in changes:
            changed = True
            if message.value() is None:
                self.rows.pop(key, None)
            elif (row := self._decode(message)) is not None:
                self.rows[key] = row
        return changed


class WritableTable(Table[Row]):
    """Reads the topic once; from then on its own rows are the truth.

    A deleted topic fails its writer, who then starts a new table. Given the `earlier` one, the new table
    keeps the rows that went with the topic, and `repair` writes them back.
    """

    def __init__(
        self,
        reader: Reader,
        publisher: Publisher,
        topic: str,
        decode: Callable[[Message], Row | None],
        encode: Callable[[Row], bytes],
        earlier: "WritableTable[Row] | None" = None,
    ) -> None:
        super().__init__(reader, topic, decode)
        self._publisher = publisher
        self._encode = encode
        self.refresh()
        self._unsaved = False
        if earlier and earlier._is_only_copy(self._log):
            self.rows, self._unsaved = earlier.rows | self.rows, True
        # The clock outranks a predecessor that has written nothing yet.
        self._term = max([time.time_ns() // 1000, *self._log.terms.values()]) + 1
        self._stamp = [(_TERM, b"%d" % self._term)]

    def put(self, key: str, row: Row | None) -> None:
        self._publisher.send(self._topic, key, None if row is None else self._encode(row), self._stamp)
        if row is None:
            self.rows.pop(key, None)
        else:
            self.rows[key] = row

    def repair(self) -> None:
        """Write every row into a topic that was made anew, and each key that a predecessor wrote late.

        Compaction would otherwise keep the predecessor's record over ours.
        """
        messages, stale = self._log.read(), self._log.overwritten
        self._unsaved |= self._log.recreated
        for message in messages:
            term = _term_of(message)
            if term and term > self._term:
                raise BrokerError(f"another writer has taken over {self._topic}")
            if term and term < self._term:
                stale.add(_key_of(message))
        while stale:
            key = stale.pop()
            self.put(key, self.rows.get(key))
        if self._unsaved:
            log.warning("the topic %s was made anew; writing its %d rows back", self._topic, len(self.rows))
            for key, row in list(self.rows.items()):
                self.put(key, row)
            self._publisher.flush()
            self._unsaved = False

    def _is_only_copy(self, topic: ChangeLog) -> bool:
        """Whether the topic has lost our rows. Once a later writer has used it, they are out of date."""
        lost = self._unsaved or self._log.topic_id != topic.topic_id
        return lost and all(term <= self._term for term in topic.terms.values())


def _key_of(message: Message) -> str:
    return (message.key() or b"").decode(errors="replace")


def _term_of(message: Message) -> int | None:
    stamp = dict(headers_of(message)).get(_TERM) or b""
    return int(stamp) if stamp.isdigit() else None
