"""A compacted topic as a dictionary, and the one writer that it may have at a time.

A writer that was frozen and replaced may write again when it wakes. So each writer stamps its records with
a term, higher than any before it, and a record of a lower term than its partition has seen does not count.
"""

import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from confluent_kafka import Message

from streamclf.errors import BrokerError
from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.tail import Tail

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
    """Reads the topic once; from then on its own rows are the truth."""

    def __init__(
        self,
        reader: Reader,
        publisher: Publisher,
        topic: str,
        decode: Callable[[Message], Row | None],
        encode: Callable[[Row], bytes],
    ) -> None:
        super().__init__(reader, topic, decode)
        self._publisher = publisher
        self._encode = encode
        self.refresh()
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
        """Rewrite each key that a predecessor wrote late, before compaction keeps its record over ours."""
        messages, stale = self._log.read(), self._log.overwritten
        if self._log.recreated:
            stale |= self.rows.keys()
        for message in messages:
            term = _term_of(message)
            if term and term > self._term:
                raise BrokerError(f"another writer has taken over {self._topic}")
            if term and term < self._term:
                stale.add(_key_of(message))
        while stale:
            key = stale.pop()
            self.put(key, self.rows.get(key))


def _key_of(message: Message) -> str:
    return (message.key() or b"").decode(errors="replace")


def _term_of(message: Message) -> int | None:
    stamp = dict(headers_of(message)).get(_TERM) or b""
    return int(stamp) if stamp.isdigit() else None
