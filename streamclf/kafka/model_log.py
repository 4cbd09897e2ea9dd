"""Large files in checksummed chunks, and small named records, in a compacted topic each.

The record `chunks/<version>` says at which offsets a file's chunks lie, so a reader fetches no others. A file
without one is of format 1, and has its chunks among the records.
"""

import hashlib
import time
from collections.abc import Iterable
from typing import NamedTuple

import msgspec
from confluent_kafka import Message

from streamclf.errors import ModelError
from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table

# Two, with their framing, fill a reader's fetch of 1 MiB. A chunk that a fetch cuts off is sent again.
CHUNK_BYTES = 511 * 1024
# Chunks come before their manifest, so young ones without it may be a publication in progress.
_ORPHAN_SECONDS = 600


class Chunk(NamedTuple):
    """One that lies among the records."""

    source: Source
    written: float


class Place(msgspec.Struct):
    chunks: int
    written: float
    spans: dict[int, OffsetRange] = {}


class Stored(NamedTuple):
    chunks: int
    size: int
    sha256: str


def _row(message: Message) -> Chunk | Place | bytes | None:
    key = message.key() or b""
    if key.startswith(b"chunk/"):
        # Only its offset is kept, so memory does not grow with the number of versions.
        return Chunk(Source.of(message), message.timestamp()[1] / 1000)
    if key.startswith(b"chunks/"):
        try:
            return msgspec.json.decode(message.value() or b"", type=Place)
        except (msgspec.DecodeError, UnicodeDecodeError):
            return None
    return message.value()


def _keys(version: str, chunks: int) -> list[str]:
    return [f"chunk/{version}/{number}" for number in range(chunks)]


class ModelLog:
    def __init__(self, reader: Reader, publisher: Publisher, topic: str, chunks_topic: str) -> None:
        self._reader = reader
        self._publisher = publisher
        self._topic, self._chunks_topic = topic, chunks_topic
        self._table = Table(reader, topic, _row)

    def refresh(self) -> bool:
        return self._table.refresh()

    def records(self) -> dict[str, bytes]:
        return {key: row for key, row in self._table.rows.items() if isinstance(row, bytes)}

    def put(self, key: str, value: bytes | None) -> None:
        self._publisher.send(self._topic, key, value)
        self._publisher.flush()

    def write(self, version: str, data: bytes) -> Stored:
        topic, spans = self._chunks_topic, self._reader.cluster.spans
        size = min(CHUNK_BYTES, self._publisher.room(topic) - 100)
        starts = range(0, len(data), size)
        place = Place(len(starts), time.time())
        if not self._chunks_among_records(version) and f"chunks/{version}" not in self._table.rows:
            # Should this writer die, the record tells a later one which chunks to delete.
            self.put(f"chunks/{version}", msgspec.json.encode(place))
        before = spans(topic)
        for key, start in zip(_keys(version, place.chunks), starts, strict=True):
            self._publisher.send(topic, key, data[start : start + size])
        self._publisher.flush()
        place.spans = {
            number: OffsetRange(before[number].end if number in before else 0, span.end)
            for number, span in spans(topic).items()
        }
        self.put(f"chunks/{version}", msgspec.json.encode(place))
        return Stored(place.chunks, len(data), hashlib.sha256(data).hexdigest())

    def read(self, version: str, stored: Stored) -> bytes:
        place, topic = self._table.rows.get(f"chunks/{version}"), self._chunks_topic
        if isinstance(place, Place):
            held = self._reader.cluster.spans(topic)
            spans = {
                number: OffsetRange(span.start, min(span.end, held[number].end))
                for number, span in place.spans.items()
                if number in held
            }
            parts = _parts(version, self._reader.read(topic, spans))
            if len(parts) < stored.chunks:
                # The offsets differ in a topic that was mirrored, or restored from a backup.
                parts = _parts(version, self._reader.read(topic, held))
        else:
            topic = self._topic
            sources = [chunk.source for chunk in self._chunks_among_records(version).values()]
            parts = _parts(version, self._reader.pick(sources))
        if len(parts) < stored.chunks or not parts.keys() >= set(keys := _keys(version, stored.chunks)):
            raise ModelError(f"model {version} is incomplete: {topic} lacks some of its chunks")
        data = b"".join(parts.pop(key) for key in keys)
        if hashlib.sha256(data).hexdigest() != stored.sha256:
            raise ModelError(f"model {version} is damaged: its chunks in {topic} fail their checksum")
        return data

    def delete_chunks(self, versions: set[str], keep: set[str]) -> None:
        """Delete the chunks of `versions`, and old ones that belong to no version in `keep`."""
        doomed = []
        for key, row in self._table.rows.items():
            if isinstance(row, bytes):
                continue
            version = key.split("/")[1]
            if version in versions or (version not in keep and time.time() - row.written > _ORPHAN_SECONDS):
                doomed.append(key)
                for chunk in _keys(version, row.chunks) if isinstance(row, Place) else ():
                    self._publisher.send(self._chunks_topic, chunk, None)
        # The chunks go first, since only their record knows of them.
        self._publisher.flush()
        for key in doomed:
            self._publisher.send(self._topic, key, None)
        self._publisher.flush()

    def _chunks_among_records(self, version: str) -> dict[str, Chunk]:
        rows, start = self._table.rows.items(), f"chunk/{version}/"
        return {key: row for key, row in rows if isinstance(row, Chunk) and key.startswith(start)}


def _parts(version: str, messages: Iterable[Message]) -> dict[str, bytes]:
    start = f"chunk/{version}/"
    found = (
        (key, m.value())
        for m in messages
        if (key := (m.key() or b"").decode(errors="replace")).startswith(start)
    )
    return {key: value for key, value in dict(found).items() if value is not None}
