"""A compacted topic as a dictionary, and the one writer that it may have at a time.

A writer that was frozen and replaced may write again when it wakes. So each writer stamps its records with
a term, higher than any before it, and a record of a lower term than its partition has seen does not count.
"""

import time
from collections.abc import Callable, Iterator
from typing import Generic, TypeVar

from confluent_kafka import Message

from streamclf.errors import BrokerError
from streamclf.kafka.cluster import Span
from streamclf.kafka.headers import headers_of
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader

_TERM = "streamclf.term"

Row = TypeVar("Row")


class Table(Generic[Row]):
    """`decode` gives a message's row, or None to pass it over."""

    def __init__(self, reader: Reader, topic: str, decode: Callable[[Message], Row | None]) -> None:
        self.rows: dict[str, Row] = {}
        self._reader = reader
        self._topic = topic
        self._decode = decode
        self._read: dict[int, int] = {}
        self._terms: dict[int | None, int] = {}
        self._overwritten: set[str] = set()

    def refresh(self) -> bool:
        """Read to the topic's present end, and say whether there was anything new."""
        changed = False
        for key, term, message in self._unread():
            changed = True
            if term is not None:
                if term < self._terms.get(message.partition(), 0):
                    self._overwritten.add(key)
                    continue
                self._terms[message.partition()] = term
            if message.value() is None:
                self.rows.pop(key, None)
            elif (row := self._decode(message)) is not None:
                self.rows[key] = row
        return changed

    def _unread(self) -> Iterator[tuple[str, int | None, Message]]:
        spans = self._reader.cluster.spans(self._topic)
        if any(span.end < self._read.get(number, 0) for number, span in spans.items()):
            self._recreated()
        unread = {n: Span(max(start, self._read.get(n, 0)), end) for n, (start, end) in spans.items()}
        for message in self._reader.read(self._topic, unread):
            stamp = dict(headers_of(message)).get(_TERM) or b""
            yield (
                (message.key() or b"").decode(errors="replace"),
                int(stamp) if stamp.isdigit() else None,
                message,
            )
        self._read = {number: span.end for number, span in spans.items()}

    def _recreated(self) -> None:
        """The topic was deleted and made again."""
        self.rows.clear()
        self._read.clear()
        self._terms.clear()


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
        self._term = max([time.time_ns() // 1000, *self._terms.values()]) + 1
        self._stamp = [(_TERM, b"%d" % self._term)]

    def put(self, key: str, row: Row | None) -> None:
        self._publisher.send(self._topic, key, None if row is None else self._encode(row), self._stamp)
        if row is None:
            self.rows.pop(key, None)
        else:
            self.rows[key] = row

    def mend(self) -> None:
        """Rewrite each key that a predecessor wrote late, before compaction keeps its record over ours."""
        for key, term, _ in self._unread():
            if term and term > self._term:
                raise BrokerError(f"another writer has taken over {self._topic}")
            if term and term < self._term:
                self._overwritten.add(key)
        while self._overwritten:
            key = self._overwritten.pop()
            self.put(key, self.rows.get(key))

    def _recreated(self) -> None:
        self._read.clear()
        self._overwritten |= self.rows.keys()
