"""The pool: a bounded random sample of the documents topic, spread over its offsets and its time.

Which offsets belong to it follows from the topic's bounds alone. So a restart finds the same pool, a
growing topic changes little of it, and the work does not depend on how long the topic is.
"""

import hashlib
import time
from collections.abc import Container, Mapping

from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.source import Source
from streamclf.topology.codec.decoder import DecodedDocument, Decoder
from streamclf.topology.examples import key_of
from streamclf.topology.topics import Topology

LONGEST_TEXT = 10_000
MEAN_TEXT = 1000
"""Where texts are longer than this on average, the pool holds fewer."""
# A fetch brings a megabyte, however little is wanted, so offsets are drawn in runs.
_RUNS, _INSTANTS = 200, 64
_AT_ONCE, _STEP_SECONDS = 4000, 1.0

Run = tuple[int, int]
"""A partition, and the run's number in it."""


def _draw(*numbers: int) -> int:
    return int.from_bytes(hashlib.blake2b(repr(numbers).encode(), digest_size=7).digest())


def spread(runs: Mapping[int, OffsetRange], count: int) -> list[Run]:
    """Up to `count` of these runs, evenly spread, in random order.

    One is drawn from each stretch of a power of two, by a coin for each halving. When the stretches
    double, one of every two draws stays.
    """
    level = max((sum(end - start for start, end in runs.values()) // count).bit_length() - 1, 0)
    drawn = []
    for partition, (start, end) in runs.items():
        for run in range(start >> level, -(-end >> level) if start < end else 0):
            for lower in reversed(range(level)):
                run = 2 * run + _draw(partition, lower, run) % 2
            if start <= run < end:
                drawn.append((partition, run))
    return sorted(drawn, key=lambda run: _draw(*run))[:count]


class Pool:
    """One thread calls `step`, and any may read `texts`."""

    def __init__(self, topology: Topology) -> None:
        self._topology, self._topic = topology, topology.settings.documents_topic
        self._size = topology.settings.pool_size
        self._run = min(max(self._size // _RUNS, 1), 100)
        self._decoder = Decoder(topology.settings)
        self._topic_id: str | None = None
        self._spans: dict[int, OffsetRange] = {}
        self._read: dict[Source, tuple[str, str, int] | None] = {}
        self._at_instant: dict[int, Run | None] = {}
        self._complete = False
        self.texts: dict[str, str] = {}
        """By their keys as examples, so without repeats. It is replaced, and never changed."""
        self.times: dict[str, int] = {}
        """When each was sent, in milliseconds."""
        self.sources: dict[str, Source] = {}
        self.changes = 0
        self.filled = False
        """Whether most of what belongs in it has been read."""

    def step(self, forgotten: Container[str]) -> None:
        cluster = self._topology.cluster
        spans, topic_id = cluster.spans(self._topic), cluster.topic_id(self._topic)
        shrunk = any(span.end < self._spans.get(number, span).end for number, span in spans.items())
        if shrunk or topic_id != self._topic_id:
            self._read, self._at_instant, self._complete = {}, {}, False
        if spans == self._spans and self._complete and not any(key in forgotten for key in self.texts):
            return
        self._spans, self._topic_id, self._complete = spans, topic_id, False
        wanted = self._wanted()
        missing = [source for source in wanted if source not in self._read]
        self._fetch(missing[:_AT_ONCE])
        kept = {source: self._read[source] for source in wanted if source in self._read}
        self._read = {
            at: found if found and found[0] not in forgotten else None for at, found in kept.items()
        }
        # What was just read may show more of the topic's times and sizes, and so change what is wanted.
        self._complete = not missing
        documents = sorted((*found, source) for source, found in self._read.items() if found)
        self.times = {key: sent for key, _, sent, _ in documents}
        self.sources = {key: source for key, _, _, source in documents}
        self.texts = {key: text for key, text, _, _ in documents}
        self.changes += 1
        self.filled = len(kept) >= 0.9 * len(wanted)

    def close(self) -> None:
        self._decoder.close()

    def _wanted(self) -> list[Source]:
        sizes = [len(found[1]) for found in self._read.values() if found]
        size = int(self._size * min(1, MEAN_TEXT * len(sizes) / sum(sizes))) if sizes else self._size
        run, spans = self._run, self._spans
        runs = {
            n: OffsetRange(start // run, -(-end // run)) for n, (start, end) in spans.items() if start < end
        }
        everything = sum(end - start for start, end in spans.values()) <= size
        count = sum(end - start for start, end in runs.values()) if everything else max(size // run, 1)
        chosen = spread(runs, max(count, 1))
        if not everything and not self._topology.cluster.embedded:
            # By offsets alone, one burst would crowd out weeks of ordinary traffic.
            chosen = list(dict.fromkeys(self._over_time(runs)[: count // 3] + chosen))[:count]
        return [
            Source(self._topic, partition, offset)
            for partition, number in chosen
            for offset in range(
                max(number * run, spans[partition].start), min((number + 1) * run, spans[partition].end)
            )
        ]

    def _over_time(self, runs: Mapping[int, OffsetRange]) -> list[Run]:
        """The oldest run, and those that were being written at evenly spaced instants."""
        oldest, times = (min(runs), runs[min(runs)].start), [max(f[2], 0) for f in self._read.values() if f]
        first, last = min(times, default=0), min(max(times, default=0), time.time_ns() // 10**6)
        gap = 1 << (max(last - first, 0) // _INSTANTS).bit_length()
        instants = sorted(range(first // gap * gap + gap, last, gap), key=_draw)
        self._at_instant = {
            instant: self._at_instant[instant]
            if instant in self._at_instant
            else self._run_at(instant, list(runs))
            for instant in instants
        }
        found = filter(None, self._at_instant.values())
        return [oldest, *((n, run) for n, run in found if n in runs and run >= runs[n].start)]

    def _run_at(self, instant: int, partitions: list[int]) -> Run | None:
        partition = partitions[_draw(instant) % len(partitions)]
        offset = self._topology.cluster.offset_at(self._topic, partition, instant)
        return None if offset is None else (partition, offset // self._run)

    def _fetch(self, sources: list[Source]) -> None:
        deadline = time.monotonic() + _STEP_SECONDS
        for message, document in self._decoder.fetch(self._topology.reader, sources):
            self._read[Source.of(message)] = None
            if isinstance(document, DecodedDocument):
                sent = message.timestamp()[1]
                self._read[Source.of(message)] = key_of(document.text), document.text[:LONGEST_TEXT], sent
            if time.monotonic() > deadline:
                return
        # The rest were compacted away, or mark transactions.
        self._read = dict.fromkeys(sources) | self._read
