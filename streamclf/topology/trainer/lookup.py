"""Finding a streamed document's result by its id.

There is no index to keep up or to outgrow: results are searched backwards when feedback asks, so the
cost follows the document's age, and a topology without such feedback pays nothing.
"""

from collections.abc import Collection, Mapping

from confluent_kafka import Message

from streamclf.kafka.cluster import OffsetRange
from streamclf.kafka.headers import headers_of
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
        latest: dict[bytes, Message] = {}
        for message in topology.reader.read(topology.settings.results_topic, windows):
            if (key := message.key()) in wanted and key is not None:
                newer = key not in latest or message.timestamp()[1] >= latest[key].timestamp()[1]
                if newer and CORRECTION_HEADER not in dict(headers_of(message)):
                    latest[key] = message
        for key, message in latest.items():
            try:
                found[wanted[key]] = read_result(message.value() or b"")
            except UNREADABLE:
                continue
            del wanted[key]
        budget -= sum(end - start for start, end in windows.values())
        left = {number: OffsetRange(span.start, windows[number].start) for number, span in left.items()}
        window *= 4
    return found
