"""A compacted topic that holds large files in checksummed chunks, beside small named records."""

import hashlib
import time
from typing import NamedTuple

from confluent_kafka import Message

from streamclf.errors import ModelError
from streamclf.kafka.publisher import Publisher
from streamclf.kafka.reader import Reader
from streamclf.kafka.source import Source
from streamclf.kafka.table import Table

CHUNK_BYTES = 512 * 1024
# Chunks come before their manifest, so young ones without it may be a publication in progress.
_ORPHAN_SECONDS = 600


class Chunk(NamedTuple):
    source: Source
    written: float


class Stored(NamedTuple):
    chunks: int
    size: int
    sha256: str


def _row(message: Message) -> Chunk | bytes | None:
    # Only a chunk's place is kept, so memory does not grow with the number of versions.
    if (message.key() or b"").startswith(b"chunk/"):
        return Chunk(Source.of(message), message.timestamp()[1] / 1000)
    return message.value()


class ModelLog:
    def __init__(self, reader: Reader, publisher: Publisher, topic: str) -> None:
        self._reader = reader
        self._publisher = publisher
        self._topic = topic
        self._table = Table(reader, topic, _row)

    def refresh(self) -> bool:
        return self._table.refresh()

    def records(self) -> dict[str, bytes]:
        return {key: row for key, row in self._table.rows.items() if isinstance(row, bytes)}

    def put(self, key: str, value: bytes | None) -> None:
        self._publisher.send(self._topic, key, value)
        self._publisher.flush()

    def write(self, version: str, data: bytes) -> Stored:
        size = min(CHUNK_BYTES, self._publisher.room(self._topic) - 100)
        starts = range(0, len(data), size)
        for number, start in enumerate(starts):
            self._publisher.send(self._topic, f"chunk/{version}/{number}", data[start : start + size])
        self._publisher.flush()
        return Stored(len(starts), len(data), hashlib.sha256(data).hexdigest())

    def read(self, version: str, stored: Stored) -> bytes:
        places = {}
        for number in range(stored.chunks):
            chunk = self._table.rows.get(f"chunk/{version}/{number}")
            if not isinstance(chunk, Chunk):
                break
            places[chunk.source] = number
        parts = {places[Source.of(found)]: found.value() or b"" for found in self._reader.pick(places)}
        if len(parts) < stored.chunks:
            raise ModelError(f"model {version} is incomplete: {self._topic} lacks some of its chunks")
        data = b"".join(parts.pop(number) for number in range(stored.chunks))
        if hashlib.sha256(data).hexdigest() != stored.sha256:
            raise ModelError(f"model {version} is damaged: its chunks in {self._topic} fail their checksum")
        return data

    def delete_chunks(self, versions: set[str], keep: set[str]) -> None:
        """Delete the chunks of `versions`, and old ones that belong to no version in `keep`."""
        for key, row in self._table.rows.items():
            if isinstance(row, Chunk):
                version = key.split("/")[1]
                orphan = version not in keep and time.time() - row.written > _ORPHAN_SECONDS
                if version in versions or orphan:
                    self._publisher.send(self._topic, key, None)
        self._publisher.flush()
