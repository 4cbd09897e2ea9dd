"""Finding a streamed document's result by its id.

There is no index to keep up or to outgrow: results are searched backwards when feedback asks, so the
cost follows the document's age, and a topology without such feedback pays nothing.
"""

from collections.abc import Collection, Mapping
from contextlib import suppress

from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.headers import headers_of
from streamclf.kafka.source import Source
from streamclf.model.results import UNREADABLE, Result, read_result
from streamclf.topology.messages import CORRECTION_HEADER
from streamclf.topology.topics import Topology

_FIRST_WINDOW = 1000


def find_results(
    topology: Topology, ids: Collection[str], spans: Mapping[int, OffsetRange]
) -> dict[str, Result]:
    """The workers' latest result for each id, among the last `lookup_depth` results in the spans."""
    wanted = {name.encode(): name for name in ids}
    found: dict[str, Result] = {}
    left, window, budget = dict(spans), _FIRST_WINDOW, topology.settings.lookup_depth
    while wanted and budget > 0 and (left := {n: span for n, span in left.items() if span.start < span.end}):
        window = min(window, budget // len(left) + 1)
        windows = {
            number: OffsetRange(max(start, end - window), end) for number, (start, end) in left.items()
        }
        latest: dict[bytes, tuple[int, Result]] = {}
        for message in topology.reader.read(topology.settings.results_topic, windows):
            if (key := message.key()) in wanted and key is not None:
                with suppress(*UNREADABLE):
                    answer = message.timestamp()[1], read_result(message.value() or b"")
                    first = CORRECTION_HEADER not in dict(headers_of(message))
                    if first and (key not in latest or _follows(answer, latest[key])):
                        latest[key] = answer
        found |= {wanted.pop(key): result for key, (_, result) in latest.items()}
        budget -= sum(end - start for start, end in windows.values())
        left = {number: OffsetRange(span.start, windows[number].start) for number, span in left.items()}
        window *= 4
    return found


def find_sources(topology: Topology, name: str) -> set[str]:
    """Of every document that had this id, among the last `lookup_depth` results of each partition."""
    sources, key = set(), name.encode()
    for message in topology.reader.latest(topology.settings.results_topic, topology.settings.lookup_depth):
        if message.key() == key:
            with suppress(*UNREADABLE):
                sources.add(read_result(message.value() or b"").source)
    return sources


def _follows(one: tuple[int, Result], other: tuple[int, Result]) -> bool:
    """A file is answered after the texts behind it, so within a partition the documents' order decides."""
    here, there = Source.parse(one[1].source), Source.parse(other[1].source)
    return here >= there if here and there and here[:2] == there[:2] else one[0] >= other[0]
