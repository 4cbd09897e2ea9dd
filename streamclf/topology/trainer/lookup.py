"""Finding a streamed document's result by its id.

There is no index to keep up or to outgrow: results are searched backwards when feedback asks, so the
cost follows the document's age, and a topology without such feedback pays nothing.
"""

from collections.abc import Collection, Container, Iterable, Iterator, Mapping

from confluent_kafka import Message

from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.headers import headers_of
from streamclf.kafka.source import Source
from streamclf.model.results import UNREADABLE, Result, may_be_enriched, read_result
from streamclf.topology.messages import CORRECTION_HEADER
from streamclf.topology.topics import Topology

_FIRST_WINDOW = 1000


def find_results(
    topology: Topology, ids: Collection[str], spans: Mapping[int, OffsetRange]
) -> dict[str, Result]:
    """The workers' latest result for each id, among the last `lookup_depth` results in the spans.

    Where they hold none of the workers', as after a large reclassification, a later answer stands in.
    """
    wanted = {name.encode(): name for name in ids}
    found: dict[str, Result] = {}
    revised: dict[str, Result] = {}
    left, window, budget = dict(spans), _FIRST_WINDOW, topology.settings.lookup_depth
    while wanted and budget > 0 and (left := {n: span for n, span in left.items() if span.start < span.end}):
        window = min(window, budget // len(left) + 1)
        windows = {
            number: OffsetRange(max(start, end - window), end) for number, (start, end) in left.items()
        }
        first: dict[str, tuple[int, Result]] = {}
        later: dict[str, tuple[int, Result]] = {}
        for message, result in _having(
            topology.reader.read(topology.settings.results_topic, windows), wanted
        ):
            latest = later if CORRECTION_HEADER in dict(headers_of(message)) else first
            answer = message.timestamp()[1], result
            if result.id not in latest or _follows(answer, latest[result.id]):
                latest[result.id] = answer
        found |= {wanted.pop(name.encode()): result for name, (_, result) in first.items()}
        revised = {name: result for name, (_, result) in later.items()} | revised
        budget -= sum(end - start for start, end in windows.values())
        left = {number: OffsetRange(span.start, windows[number].start) for number, span in left.items()}
        window *= 4
    return revised | found


def find_sources(topology: Topology, name: str) -> set[str]:
    """Of every document that had this id, among the last `lookup_depth` results of each partition."""
    messages = topology.reader.latest(topology.settings.results_topic, topology.settings.lookup_depth)
    return {result.source for _, result in _having(messages, {name.encode()})}


def _having(messages: Iterable[Message], ids: Container[bytes | None]) -> Iterator[tuple[Message, Result]]:
    """The results with these ids. An ordinary one is keyed by its id, but an enriched one must be read."""
    for message in messages:
        value = message.value() or b""
        if message.key() in ids or may_be_enriched(value):
            try:
                result = read_result(value)
            except UNREADABLE:
                continue
            if result.id.encode() in ids:
                yield message, result


def _follows(one: tuple[int, Result], other: tuple[int, Result]) -> bool:
    """A file is answered after the texts behind it, so within a partition the documents' order decides."""
    here, there = Source.parse(one[1].source), Source.parse(other[1].source)
    return here >= there if here and there and here[:2] == there[:2] else one[0] >= other[0]
